"""Starts the student's process and the tests', and holds them to their limits."""

import contextlib
import json
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO

from timemarch_grader.running.outcomes import Outcome, checked_frames
from timemarch_grader.running.plan import PLAN_FILE, Plan
from timemarch_grader.running.process import Process
from timemarch_grader.running.sandbox import Sandbox

POLL_SECONDS = 0.1
SEARCH_SECONDS = 0.5  # between two searches for child processes
LONGEST_POLL = 0.5  # if one takes longer, the grader itself was paused
IDLE_FACTOR, CLOCK_FACTOR = 5, 15  # times the limit of processor time
_PACKAGE = "timemarch_grader.running"


@dataclass(frozen=True)
class Limits:
    """For a cell: processor time, memory and printed output."""

    seconds: float = 20
    megabytes: int = 2000
    characters: int = 1_000_000


class Stopped(Exception):
    """A process broke a limit or died, so the run cannot go on."""


class Crashed(Stopped):
    """A process died, which need not be the fault of the code that it ran."""


class Idle(Stopped):
    """The code waited too long, which another run may not repeat."""


class MachineFault(Exception):
    """The machine kept the work from being graded."""


class Cancelled(Exception):
    """The batch is being shut down."""


class Run:
    """The two processes that carry out a plan.

    Attributes:
        methods: The methods of students' objects that tests may pass values to.
    """

    def __init__(
        self, student: Process, tester: Process, limits: Limits, cancel: threading.Event
    ) -> None:
        self._student, self._tester = student, tester
        self._limits, self._cancel = limits, cancel
        self._reports: queue.Queue[bytes] = queue.Queue()
        self._other_lines: list[bytes] = []
        self._outcomes, self._next_search = 0, 0.0
        self.methods: list[str] = []

    def start(self, sandbox: Sandbox | None) -> None:
        """Start both processes, each with its output as the other's input."""
        memory, output = self._limits.megabytes * 10**6, self._limits.characters
        arguments = [f"{_PACKAGE}.worker", str(memory), str(output)]
        student = self._student.start(arguments, sandbox)
        with student.stdin, student.stdout:
            arguments = [f"{_PACKAGE}.tester", str(memory)]
            tester = self._tester.start(
                arguments, sandbox, student.stdout, student.stdin
            )
        self._student_errors = student.stderr
        threading.Thread(target=self._listen, args=[tester.stderr], daemon=True).start()

    def _listen(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(ValueError, OSError):  # the run may close the pipe
            for line in pipe:
                if line.startswith(b'{"outcome"') and line.endswith(b"\n"):
                    self._reports.put(line)
                else:
                    self._other_lines.append(line)
        self._reports.put(b"")

    def next_outcome(self, seconds: float) -> Outcome:
        """Wait for the next step to end, or raise `Stopped` or `MachineFault`."""
        processes = self._student, self._tester
        self._find_children_now_and_then()
        before = [process.usage().seconds for process in processes]
        idle = waited = 0.0
        while not self._cancel.is_set():
            start = time.monotonic()
            with contextlib.suppress(queue.Empty):
                return self._outcome(self._reports.get(timeout=POLL_SECONDS))
            self._find_children_now_and_then()
            usages = [process.usage() for process in processes]
            elapsed = min(time.monotonic() - start, LONGEST_POLL)
            waited += elapsed
            idle += elapsed * all(usage.is_idle for usage in usages)
            if max(usage.memory for usage in usages) > self._limits.megabytes * 10**6:
                raise Stopped("ran out of memory")
            if any(now.seconds - then > seconds for now, then in zip(usages, before)):
                raise Stopped(f"ran out of time ({seconds:g} s)")
            if idle > IDLE_FACTOR * seconds:
                raise Idle(f"ran out of time (it waited for {idle:.0f} s)")
            if waited > CLOCK_FACTOR * seconds:
                raise MachineFault("the machine was paused or overloaded")
        raise Cancelled

    def _find_children_now_and_then(self) -> None:
        # In a sandbox, Python itself is a child, which exists by the first outcome.
        if self._outcomes <= 1 or time.monotonic() > self._next_search:
            self._student.find_children()
            self._tester.find_children()
            self._next_search = time.monotonic() + SEARCH_SECONDS

    def _outcome(self, line: bytes) -> Outcome:
        self._outcomes += 1
        report = json.loads(line or b'{"outcome": {"kind": "crashed"}}')
        stated, self.methods = report["outcome"], report.get("methods", [])
        if stated["kind"] == "crashed":
            raise Crashed("made Python crash or exit")
        if stated["kind"] == "interrupted":
            raise Crashed("was interrupted")
        if stated["kind"] == "limit":
            raise Stopped(stated["message"][:80])
        if stated["kind"] == "disk":
            raise MachineFault(
                "the temporary disk is full, or the notebook's code raises that error"
            )
        return Outcome(**stated | {"frames": checked_frames(stated["frames"])})

    def start_up_error(self) -> str:
        """The last line that a process printed as it failed to start, if any."""
        self._student.kill()
        said = b"".join([*self._other_lines, self._student_errors.read(100_000)])
        return said.decode(errors="replace").strip().rpartition("\n")[2][:300]


@contextlib.contextmanager
def running(
    plan: Plan,
    files: Mapping[str, bytes],
    limits: Limits,
    sandbox: Sandbox | None,
    cancel: threading.Event,
) -> Iterator[Run]:
    """A run of `plan`, in which the student's code finds `files`."""
    try:
        with contextlib.ExitStack() as stack:
            student = Process(stack, files, f"module://{_PACKAGE}.backend")
            tester = Process(stack, {PLAN_FILE: plan.encoded()}, "agg")
            run = Run(student, tester, limits, cancel)
            run.start(sandbox)
            yield run
            # A full disk can surface as any error, or be caught by the student's code.
            student.require_free_space()
    except OSError as error:
        raise MachineFault(f"the machine failed: {error.strerror or error}") from None
