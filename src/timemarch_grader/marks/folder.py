"""The marks folder: its reports, and what it remembers between runs."""

import contextlib
import hashlib
import itertools
import json
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from timemarch_grader import ClassroomError
from timemarch_grader.marks.scoring import Marks


class Folder:
    """The output folder. A file that someone has edited is set aside, not lost."""

    def __init__(self, root: Path, say: Callable[[str], object]) -> None:
        self.root, self.say = root, say
        self.state = root / ".timemarch"
        self.state.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, content: bytes) -> None:
        """Write a report."""
        with self.writing(name) as file:
            file.write(content)

    @contextlib.contextmanager
    def writing(self, name: str, edited_to: str = "") -> Iterator[IO[bytes]]:
        """Write a report piece by piece. It replaces the old one only when whole.

        Args:
            edited_to: The subfolder that takes an edited file; by default its own.
        """
        path = self.root / name
        receipt = self.state / f"{name.replace('/', '-')}.sha256"
        with replacing(path) as file:
            yield file
            file.flush()
            digest = _digest(Path(file.name))
            ours = (digest, receipt.read_bytes() if receipt.exists() else b"")
            if path.exists() and _digest(path) not in ours:
                self._set_aside(path, path.parent / edited_to)
        with replacing(receipt) as file:
            file.write(digest)

    def _set_aside(self, path: Path, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        names = (f"{path.stem}.edited-{n}{path.suffix}" for n in itertools.count(1))
        kept = next(folder / name for name in names if not (folder / name).exists())
        kept.write_bytes(path.read_bytes())
        self.say(
            f"{path} had been edited, and is kept as {kept.relative_to(self.root)}."
        )

    def require_closed(self, name: str) -> None:
        """Refuse to go on while a spreadsheet program holds a lock on a report."""
        for lock in (f"~${name}", f".~lock.{name}#"):
            if (self.root / lock).exists():
                raise ClassroomError(
                    f"{self.root / name} is open in Excel or a like program. Save and "
                    "close it, and run the command again; nothing is lost. If it is "
                    f"not open, delete the hidden file {lock} beside it."
                )

    def remember(self, key: str, marks: Marks) -> None:
        """Keep a finished result for a batch that is run again."""
        with replacing(self.state / f"{key}.json") as file:
            file.write(json.dumps(vars(marks)).encode())

    def recall(self, key: str) -> Marks | None:
        """The result kept under `key`, if there is a readable one."""
        try:
            return Marks(**json.loads((self.state / f"{key}.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A draft that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{threading.get_ident()}.part")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except PermissionError:
        raise ClassroomError(
            f"{path} cannot be written. If it is open in Excel, save and close it, "
            "and run the command again; nothing is lost."
        ) from None
    finally:
        draft.unlink(missing_ok=True)
