"""Wraps a command in bubblewrap: no network, and no files but Python's own."""

import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import timemarch

PACKAGE = Path(timemarch.__file__).parent
OURS = PACKAGE, PACKAGE.with_name("timemarch_grader")
_SYSTEM = (
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/etc/fonts",
)


@dataclass(frozen=True)
class Sandbox:
    """`secrets` stay hidden even if they lie inside Python's own folders."""

    program: str
    secrets: tuple[Path, ...]

    def around(self, command: list[str], folder: Path) -> list[str]:
        """`command`, confined to `folder`."""
        libraries = [
            entry
            for entry in sys.path
            if entry.endswith(("site-packages", "dist-packages"))
        ]
        visible = dict.fromkeys(
            [*_SYSTEM, sys.base_prefix, sys.prefix, *libraries, *map(str, OURS)]
        )
        options = [
            "--unshare-all",
            "--die-with-parent",
            "--new-session",
            "--cap-drop",
            "ALL",
        ]
        options += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        for path in visible:
            options += ["--ro-bind-try", path, path]
        for secret in (path.resolve() for path in self.secrets if path.exists()):
            if any(secret.is_relative_to(Path(path).resolve()) for path in visible):
                cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", "/dev/null"]
                options += [*cover, str(secret)]
        options += ["--bind", str(folder), str(folder), "--chdir", str(folder)]
        return [self.program, *options, "--", *command]


def find_sandbox(secrets: tuple[Path, ...]) -> Sandbox | None:
    """A sandbox, if bubblewrap is installed and can start Python on this system."""
    program = shutil.which("bwrap")
    return Sandbox(program, secrets) if program and not obstacle(secrets) else None


def obstacle(secrets: tuple[Path, ...]) -> str:
    """Why no sandbox can start here, or "" if one can."""
    program = shutil.which("bwrap")
    if program is None:
        if sys.platform == "linux":
            return "bubblewrap is not installed"
        return "bubblewrap runs only on Linux"
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "import numpy"]
        trial = subprocess.run(
            Sandbox(program, secrets).around(command, Path(folder)),
            capture_output=True,
            text=True,
            errors="replace",
        )
    if trial.returncode == 0:
        return ""
    said = trial.stderr.strip().rpartition("\n")[2] or f"status {trial.returncode}"
    is_denied = re.search("namespace|permitted|Permission denied", said)
    hint = "; a container or AppArmor may forbid user namespaces" if is_denied else ""
    return f"bubblewrap cannot start Python ({said:.200}){hint}"
