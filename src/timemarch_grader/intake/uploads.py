"""Lists the files in a folder or a zip. Nothing is extracted or changed."""

import contextlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from timemarch_grader import ClassroomError
from timemarch_grader.intake.tables import words

LARGEST_FILE = 50_000_000
LARGEST_ARCHIVE = 2_000_000_000  # bytes when unpacked
MOST_ENTRIES = 20_000
_SYSTEM_FILES = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
# A zip may leave the encoding of its names unsaid: macOS's, then those of Windows.
_NAME_ENCODINGS = ("utf-8", "cp850", "gbk", "cp852", "cp866", "cp932", "cp949", "big5")
_DAMAGED = (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError)


@dataclass(frozen=True)
class Upload:
    """A file, by its path inside the submissions, or the reason that it is refused."""

    path: str
    opener: Callable[[], bytes] = bytes
    refusal: str = ""

    def read(self) -> bytes:
        """The content; a refused or damaged file raises `ClassroomError`."""
        if self.refusal:
            raise ClassroomError(self.refusal)
        try:
            return self.opener()
        except _DAMAGED as error:
            raise ClassroomError(f"it cannot be read ({error!s:.80})") from None


def list_uploads(source: Path, names: Collection[str] = ()) -> list[Upload]:
    """Every file that a student may have handed in, also inside students' own zips.

    Args:
        names: The students' names, which show how an archive's paths are encoded.
    """
    known = {word for name in names if not name.isascii() for word in words(name)}
    if source.is_dir():
        uploads = list(_in_folder(source))
    elif zipfile.is_zipfile(source):
        try:
            archive = zipfile.ZipFile(source)
            uploads = _in_archive(lambda: archive, "", LARGEST_ARCHIVE, known)
        except (ClassroomError, *_DAMAGED) as error:
            raise ClassroomError(f"{source} is refused: {error}") from None
    else:
        raise ClassroomError(f"{source} is neither a folder nor a zip archive")
    return sorted(
        (inner for u in uploads for inner in _unwrapped(u, known)), key=lambda u: u.path
    )


def _is_system_file(part: str) -> bool:
    return part in _SYSTEM_FILES or (part.startswith(".") and part not in (".", ".."))


def _sized(path: str, size: int, opener: Callable[[], bytes]) -> Upload:
    too_large = f"it is over the limit of {LARGEST_FILE // 10**6} MB"
    return Upload(path, opener, too_large if size > LARGEST_FILE else "")


def _in_folder(root: Path) -> Iterator[Upload]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not _is_system_file(name)]
        for file in (Path(folder, name) for name in names if not _is_system_file(name)):
            path = file.relative_to(root).as_posix()
            if file.is_symlink() or not file.is_file():
                yield Upload(path, refusal="it is a link, not a file")
            else:
                yield _sized(path, file.stat().st_size, file.read_bytes)


def _in_archive(
    archive: Callable[[], zipfile.ZipFile], prefix: str, limit: int, known: set[str]
) -> list[Upload]:
    entries = archive().infolist()
    if len(entries) > MOST_ENTRIES or sum(entry.file_size for entry in entries) > limit:
        raise ClassroomError(
            f"it unpacks to more than {limit // 10**6:,} MB or {MOST_ENTRIES:,} files"
        )
    uploads = []
    for entry in entries:
        name = _entry_name(entry, known)
        parts = name.split("/")
        if ".." in parts or name.startswith("/") or parts[0].endswith(":"):
            uploads.append(
                Upload(prefix + name, refusal="its path leads outside the archive")
            )
        elif not name.endswith("/") and not any(map(_is_system_file, parts)):
            uploads.append(
                _sized(prefix + name, entry.file_size, partial(_entry, archive, entry))
            )
    return uploads


def _entry(archive: Callable[[], zipfile.ZipFile], entry: zipfile.ZipInfo) -> bytes:
    with archive().open(entry) as file:
        return file.read(LARGEST_FILE)  # should the archive understate the size


def _entry_name(entry: zipfile.ZipInfo, known: set[str]) -> str:
    """Where the zip names no encoding, the reading that spells most known words."""

    def merit(reading: str) -> tuple[bool, int]:
        return "\ufffd" not in reading, len(known.intersection(words(reading)))

    name = entry.filename
    if not (entry.flag_bits & 0x800 or name.isascii()):
        with contextlib.suppress(UnicodeError):  # Python has found a Unicode name
            raw = name.encode("cp437")
            name = max((raw.decode(e, "replace") for e in _NAME_ENCODINGS), key=merit)
    return name.replace("\\", "/")


@lru_cache(maxsize=1)
def _opened(upload: Upload) -> zipfile.ZipFile:
    """Of the zips inside a download, only the one in use is held in memory."""
    return zipfile.ZipFile(io.BytesIO(upload.read()))


def _unwrapped(upload: Upload, known: set[str]) -> list[Upload]:
    archive = partial(_opened, upload)
    if not upload.path.lower().endswith(".zip"):
        return [upload]
    try:
        inside = _in_archive(archive, f"{upload.path}/", 4 * LARGEST_FILE, known)
    except (ClassroomError, *_DAMAGED) as error:
        return [Upload(upload.path, refusal=str(error))]
    return inside or [upload]
