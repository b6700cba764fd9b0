"""One confined process in a temporary folder of its own, and its children."""

import contextlib
import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, NamedTuple

import matplotlib
import psutil

from timemarch_grader.running.outcomes import DISK_FULL
from timemarch_grader.running.sandbox import PACKAGE, Sandbox

_FOLDER_VARIABLE = "TIMEMARCH_GRADING_FOLDER"
_HOMES = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "MPLCONFIGDIR", "IPYTHONDIR")
_PASSED_ON = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
_WANTS_TO_RUN = (psutil.STATUS_RUNNING, psutil.STATUS_STOPPED, psutil.STATUS_DISK_SLEEP)
_PROBE = bytes(1_000_000)


class Usage(NamedTuple):
    """Processor time, memory, and whether no process has anything to do."""

    seconds: float
    memory: int
    is_idle: bool


class Process:
    """Runs a module of this package. Its standard error is a pipe."""

    def __init__(
        self, stack: contextlib.ExitStack, files: Mapping[str, bytes], backend: str
    ) -> None:
        """Prepare the folder, which `stack` removes."""
        self._stack, self._backend = stack, backend
        temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._folder = Path(stack.enter_context(temporary))
        self._family: set[psutil.Process] = set()
        for name, content in files.items():
            self._place(name, content)
        for fonts in Path(matplotlib.get_cachedir()).glob("fontlist*.json"):
            shutil.copy(fonts, self._folder)  # or each process would index the fonts

    def _place(self, name: str, content: bytes) -> None:
        try:
            path = (self._folder / name).resolve()
            path.relative_to(self._folder.resolve())
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except (OSError, ValueError) as error:
            # After an impossible name, the code that opens the file reports it.
            if getattr(error, "errno", None) in DISK_FULL:
                raise

    def start(
        self,
        arguments: list[str],
        sandbox: Sandbox | None,
        stdin: IO[bytes] | int = subprocess.PIPE,
        stdout: IO[bytes] | int = subprocess.PIPE,
    ) -> psutil.Popen:
        """Start `python -m` with these arguments. The stack ends it."""
        command = [sys.executable, "-P", "-m", *arguments]
        self._process = self._stack.enter_context(
            psutil.Popen(
                sandbox.around(command, self._folder) if sandbox else command,
                cwd=self._folder,
                env=self._environment(),
                stdin=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        )
        self._is_confined = sandbox is not None
        self._stack.callback(self.kill)
        return self._process

    def _environment(self) -> dict[str, str]:
        ones = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONUTF8")
        return {
            **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            **dict.fromkeys((*_HOMES, _FOLDER_VARIABLE), str(self._folder)),
            **dict.fromkeys(ones, "1"),
            "PYTHONPATH": str(PACKAGE.parent),
            "PYTHONUSERBASE": site.getuserbase(),  # where `pip --user` installs
            "PYTHONHASHSEED": "0",
            "MPLBACKEND": self._backend,
        }

    def find_children(self) -> None:
        """Look for new processes. This reads the system's whole list, so it is slow."""
        with contextlib.suppress(psutil.Error):
            self._family |= {self._process, *self._process.children(recursive=True)}

    def usage(self) -> Usage:
        """Of the process and the children that have been found."""
        seconds, memory, is_idle = 0.0, 0, True
        for process in self._family:
            with contextlib.suppress(psutil.Error), process.oneshot():
                seconds += sum(process.cpu_times()[:2])
                memory += process.memory_info().rss
                is_idle &= process.status() not in _WANTS_TO_RUN
        return Usage(seconds, memory, is_idle)

    def require_free_space(self) -> None:
        """Raise `OSError` if the folder's disk is full."""
        with tempfile.TemporaryFile(dir=self._folder.parent) as probe:
            probe.write(_PROBE)

    def kill(self) -> None:
        """End the process and all that it started."""
        self.find_children()
        # A process that detached itself is known only by the environment it inherited.
        for process in () if self._is_confined else psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(_FOLDER_VARIABLE) == str(self._folder):
                    self._family.add(process)
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                process.kill()
