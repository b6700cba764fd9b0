"""Keeps students' data out of git, and so out of the class copy, and off the site."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from timemarch_grader import ClassroomError

# The site or the wheel takes files from these folders, whatever git ignores.
_PUBLISHED = ("book", "slides", "src", "_static", "_build")
_IGNORE_ALL = "# Students' data, written by timemarch.\n*\n"


def require_unpublished(*paths: Path) -> None:
    """Refuse a place for students' data from which a course would publish it."""
    for path in paths:
        for folder in (path.resolve(), *path.resolve().parents):
            if folder.name in _PUBLISHED and (folder.parent / "_toc.yml").exists():
                raise ClassroomError(
                    f"{path} lies in {folder}, which is published with the course. "
                    "Keep students' data elsewhere, such as in "
                    f"{folder.parent / 'private'}."
                )


def make_private_folder(out: Path) -> None:
    """Create `out`. Unless it holds other files, it tells git to ignore all of it."""
    out.mkdir(parents=True, exist_ok=True)
    if not any(out.iterdir()):
        (out / ".gitignore").write_text(_IGNORE_ALL, encoding="utf-8")


def keep_out_of_git(paths: Iterable[Path], say: Callable[[str], object]) -> None:
    """Have git ignore these files and folders, and name those that it tracks already.

    The rules go into the repository's own `info/exclude`, which is never committed,
    since a file's name can be a student's. A name may end in `*`.
    """
    by_folder: dict[Path, list[str]] = {}
    for path in map(Path, map(os.path.abspath, paths)):
        by_folder.setdefault(path.parent, []).append(path.name)
    for folder, names in by_folder.items():
        places = _git(
            folder, "rev-parse", "--git-path", "info/exclude", "--show-prefix"
        )
        if not places:
            continue
        exclude, prefix = places.split("\n")[:2]
        ignored = _git(folder, "check-ignore", "-z", "--stdin", names=names).split("\0")
        tracked = _git(folder, "ls-files", "-z", "--", *names).split("\0")[:-1]
        if tracked:
            say(
                f"Git already tracks {folder / tracked[0]}, so a push or a class copy "
                "would publish it. Remove students' data with `git rm -r --cached`; "
                "earlier commits still hold it."
            )
        rules = [_rule(prefix + name) for name in names if name not in ignored]
        _append(folder / exclude, rules)


def _rule(path: str) -> bytes:
    """A pattern for this path alone, from the top of the repository."""
    return os.fsencode("/" + re.sub(r"([\\\[?! ]|\*(?!$))", r"\\\1", path))


def _append(exclude: Path, rules: list[bytes]) -> None:
    known = exclude.read_bytes().splitlines() if exclude.exists() else []
    if new := [rule for rule in rules if rule not in known]:
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("ab") as file:
            file.write(b"\n" + b"\n".join(new) + b"\n")


def _git(folder: Path, *arguments: str, names: Iterable[str] = ()) -> str:
    """What git prints; nothing outside a repository, or where git is not installed."""
    if not (program := shutil.which("git")):
        return ""
    done = subprocess.run(
        [program, "-C", folder, *arguments],
        input=b"".join(os.fsencode(name) + b"\0" for name in names),
        capture_output=True,
    )
    return os.fsdecode(done.stdout) if done.returncode == 0 else ""
