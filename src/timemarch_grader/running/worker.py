"""The process that runs one submission: a cell comes in, its outcome goes out.

Cells arrive one at a time on standard input, so no hidden test is ever on its disk.
"""

import builtins
import contextlib
import json
import os
import signal
import sys

from timemarch_grader.running.screen import LimitReached, Screen, start_shell
from timemarch_grader.running.session import Session

LARGEST_FILE = 100_000_000


def no_input(prompt: object = "") -> str:
    """Stands in for `input`."""
    raise LimitReached("called input(), which no one answers during grading")


def restrict(memory: int) -> None:
    """Let the system refuse what the grader's watch would notice too late."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


def main(memory: int, output: int) -> None:
    """Serve cells until the input ends."""
    # Ctrl-C must not look like the student's error, nor be caught by their code.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    builtins.input = no_input
    session = Session(start_shell(Screen(output)))
    sys.path.append(os.getcwd())  # last, so that no file there hides a library
    restrict(memory)
    for order in map(json.loads, orders):
        print(json.dumps(session.run(order)), file=replies, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
