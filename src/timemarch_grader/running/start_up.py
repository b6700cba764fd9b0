"""What the student's process and the tests' process both do first."""

import builtins
import contextlib
import getpass
import os
import signal
from typing import IO, NoReturn

from timemarch_grader.running.outcomes import NoInput

LARGEST_FILE = 100_000_000


def no_input(*args: object, **options: object) -> NoReturn:
    """Replaces `input`."""
    raise NoInput("called input(), which no one answers during grading")


def prepare(memory: int) -> tuple[IO[bytes], IO[bytes]]:
    """Set limits, and move the connection off the streams that a cell can print to."""
    # Ctrl-C must not look like the student's error, nor be caught by their code.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    builtins.input = getpass.getpass = no_input
    # The system then refuses what the supervisor would notice too late.
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    silence(0, 1)
    return streams


def silence(*descriptors: int) -> None:
    """Connect file descriptors to nothing."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)
