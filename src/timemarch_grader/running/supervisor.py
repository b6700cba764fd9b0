"""Starts a worker in a folder of its own, holds it to its limits, and cleans up."""

import contextlib
import json
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import matplotlib
import psutil

from timemarch_grader.running.sandbox import PACKAGE, Sandbox

_FOLDER_VARIABLE = "TIMEMARCH_GRADING_FOLDER"
_LONGEST_REPLY = 4_000_000
_PASSED_ON = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")


@dataclass(frozen=True)
class Limits:
    """For a cell: processor time (five times that by the clock), memory, output."""

    seconds: float = 20
    megabytes: int = 2000
    characters: int = 1_000_000


class Stopped(Exception):
    """The worker broke a limit or died, and is no longer usable."""


class Crashed(Stopped):
    """The worker died, which need not be the fault of the code that it ran."""


@dataclass(frozen=True)
class Outcome:
    """How a cell ended.

    Attributes:
        kind: "passed", a failed "check", "blank", a failed "lookup" of a name, module
            or file, another "error", a "limit", or "interrupted".
        frames: The cells and lines that led to the error, the innermost last.
        reports: What the checks that passed have measured.
        credit: The number with which a test ended.
        outputs: What the cell showed, as a notebook stores it.
    """

    kind: str
    type: str
    message: str
    frames: list[tuple[str, int]]
    reports: list[str]
    credit: float | None
    outputs: list[Any]

    @classmethod
    def of(cls, reply: dict[str, Any]) -> "Outcome":
        """From a worker's reply, which a student's code may have garbled."""
        return cls(
            str(reply["kind"]),
            str(reply.get("type", "")),
            str(reply.get("message", "")),
            [(str(cell), int(line)) for cell, line in reply.get("frames", [])],
            [str(report) for report in reply.get("reports", [])],
            float(reply["credit"]) if "credit" in reply else None,
            list(reply.get("outputs", [])),
        )


class Cancelled(Exception):
    """The batch is being shut down."""


class Worker:
    """One run of `classroom.worker`. Use it in a `with` block."""

    def __init__(
        self,
        limits: Limits,
        sandbox: Sandbox | None,
        cancel: threading.Event,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        self._limits, self._cancel = limits, cancel
        self._temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._folder = Path(self._temporary.name)
        for name, content in (files or {}).items():
            with contextlib.suppress(OSError, ValueError):  # the code then reports it
                path = (self._folder / name).resolve()
                path.relative_to(self._folder.resolve())
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        for fonts in Path(matplotlib.get_cachedir()).glob("fontlist*.json"):
            shutil.copy(fonts, self._folder)  # or each worker would index the fonts
        command = [sys.executable, "-P", "-m", "timemarch_grader.running.worker"]
        command += [str(limits.megabytes * 10**6), str(limits.characters)]
        self._process = psutil.Popen(
            sandbox.around(command, self._folder) if sandbox else command,
            cwd=self._folder,
            env=self._environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._family: set[psutil.Process] = set()
        self._replies: queue.Queue[bytes] = queue.Queue()
        threading.Thread(
            target=self._listen, args=(self._process.stdout,), daemon=True
        ).start()

    def _environment(self) -> dict[str, str]:
        homes = (
            "HOME",
            "USERPROFILE",
            "TMPDIR",
            "TEMP",
            "MPLCONFIGDIR",
            "IPYTHONDIR",
            _FOLDER_VARIABLE,
        )
        return {
            **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            **dict.fromkeys(homes, str(self._folder)),
            **dict.fromkeys(
                ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONUTF8"), "1"
            ),
            "PYTHONPATH": str(PACKAGE.parent),
            "PYTHONHASHSEED": "0",
            "MPLBACKEND": "module://timemarch_grader.running.backend",
        }

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            # Each order has one reply, so many of them are a flood.
            while self._replies.qsize() < 10:
                self._replies.put(line := pipe.readline(_LONGEST_REPLY))
                if not line:
                    return

    def _usage(self) -> tuple[float, int]:
        """The processor time and the memory of the worker and all that it started."""
        seconds, memory = 0.0, 0
        with contextlib.suppress(psutil.Error):
            self._family |= {self._process, *self._process.children(recursive=True)}
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:2])
                memory += process.memory_info().rss
        return seconds, memory

    def run(self, order: dict[str, Any], seconds: float) -> Outcome:
        """Run one cell and return its outcome, or raise `Stopped`."""
        used_before, deadline = self._usage()[0], time.monotonic() + 5 * seconds
        with contextlib.suppress(OSError):  # a dead worker shows as an empty reply
            self._process.stdin.write(json.dumps(order).encode() + b"\n")
            self._process.stdin.flush()
        while not self._cancel.is_set():
            try:
                return Outcome.of(json.loads(self._replies.get(timeout=0.1)))
            except (ValueError, LookupError, TypeError, OverflowError):
                raise Crashed("made Python crash or exit") from None
            except queue.Empty:
                used, memory = self._usage()
            if memory > self._limits.megabytes * 10**6:
                raise Stopped("ran out of memory")
            if used - used_before > seconds or time.monotonic() > deadline:
                raise Stopped(f"ran out of time ({seconds:g} s)")
        raise Cancelled

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *details: object) -> None:
        self._usage()
        # A process that detached itself is known only by the environment it inherited.
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(_FOLDER_VARIABLE) == str(self._folder):
                    self._family.add(process)
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._temporary.cleanup()
