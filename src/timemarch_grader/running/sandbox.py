"""Wraps a command in bubblewrap: no network, and no files but Python's own."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import timemarch
from timemarch_grader import ClassroomError

PACKAGE = Path(timemarch.__file__).parent
_OURS = PACKAGE, PACKAGE.with_name("timemarch_grader")
_SYSTEM = "/usr /bin /lib /lib64 /etc/ld.so.cache /etc/alternatives /etc/fonts"
# Not the whole of an environment, which may also be the course's folder.
_IN_PREFIX = ("bin", "lib", "lib64", "share", "pyvenv.cfg")
_ISOLATION = "--unshare-all --die-with-parent --new-session --cap-drop ALL"
_INSTALL = "Install it, for example with `sudo apt install bubblewrap`."
_APPARMOR = (
    "A container or AppArmor may forbid user namespaces. On Ubuntu 24.04 and later, "
    "allow them for bubblewrap:\n"
    "  echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) "
    "{ userns, }' | sudo tee /etc/apparmor.d/bwrap\n"
    "  sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)
_ELSEWHERE = {
    "win32": "Grade in Ubuntu under WSL 2, which `wsl --install` sets up.",
    "darwin": "Grade in a Linux virtual machine or container.",
}


class NoSandbox(ClassroomError):
    """No sandbox can start here. The message says how to get one."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(
            f"Nothing was run, because there is no sandbox: {cause}. {remedy}\n"
            'See "The sandbox" in docs/grading.md. With --no-sandbox, students\' code '
            "runs with your rights: it can read and change your files, the tests and "
            "the marks, and use the network."
        )


@dataclass(frozen=True)
class Sandbox:
    """`secrets` stay hidden even if they lie inside a folder that Python needs."""

    program: str
    secrets: tuple[Path, ...]

    def around(self, command: list[str], folder: Path) -> list[str]:
        """`command`, confined to `folder`."""
        visible = _needed_by_python()
        mounts = {path: ["--ro-bind-try", str(path), str(path)] for path in visible}
        for secret in (path.resolve() for path in self.secrets if path.exists()):
            cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
            for path in visible:
                if path.resolve() in secret.parents:
                    place = path / secret.relative_to(path.resolve())
                    mounts.setdefault(place, [*cover, str(place)])
        options = [*_ISOLATION.split(), "--proc", "/proc", "--dev", "/dev"]
        options += ["--tmpfs", "/tmp"]
        for path in sorted(mounts):  # a folder before what lies inside it
            options += mounts[path]
        options += ["--bind", str(folder), str(folder), "--chdir", str(folder)]
        return [self.program, *options, "--", *command]


def _needed_by_python() -> list[Path]:
    prefixes = (sys.base_prefix, sys.prefix)
    libraries = (p for p in sys.path if p.endswith(("site-packages", "dist-packages")))
    return [
        *map(Path, [*_SYSTEM.split(), *libraries]),
        *(Path(prefix, name) for prefix in prefixes for name in _IN_PREFIX),
        *_OURS,
    ]


def with_surroundings(master: Path, *others: Path) -> tuple[Path, ...]:
    """These secrets, and the folders that may hold other masters or their history."""
    places = [path.resolve() for path in (master, *others)]
    courses = (f for path in places for f in path.parents if (f / ".git").exists())
    return (*places, places[0].parent, Path.cwd(), *courses)


def require_sandbox(secrets: tuple[Path, ...] = ()) -> Sandbox:
    """A sandbox that can start Python on this system, or else `NoSandbox`."""
    if sys.platform != "linux":
        remedy = _ELSEWHERE.get(sys.platform, _ELSEWHERE["darwin"])
        raise NoSandbox("bubblewrap runs only on Linux", remedy)
    program = shutil.which("bwrap")
    if program is None:
        raise NoSandbox("bubblewrap is not installed", _INSTALL)
    sandbox = Sandbox(program, (*secrets, Path(tempfile.gettempdir())))
    with tempfile.TemporaryDirectory() as folder:
        trial = subprocess.run(
            sandbox.around([sys.executable, "-c", ""], Path(folder)),
            capture_output=True,
            text=True,
            errors="replace",
        )
    if trial.returncode == 0:
        return sandbox
    said = trial.stderr.strip().rpartition("\n")[2] or f"status {trial.returncode}"
    is_denied = re.search("namespace|permitted|Permission denied", said)
    cause = f"bubblewrap cannot start Python ({said:.200})"
    raise NoSandbox(cause, _APPARMOR if is_denied else "")
