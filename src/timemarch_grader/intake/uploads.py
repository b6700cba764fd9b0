"""Lists the files in a folder or a zip. Nothing is extracted or changed."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from timemarch_grader import ClassroomError

LARGEST_FILE = 50_000_000
LARGEST_ARCHIVE = 2_000_000_000  # bytes when unpacked
MOST_ENTRIES = 20_000
MOST_NESTED_ZIPS = 3  # inside the download
_SYSTEM_FILES = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
    OSError,
    EOFError,
    UnicodeError,
)


@dataclass(frozen=True)
class Upload:
    """A file, by its path inside the submissions, or the reason that it is refused."""

    path: str
    opener: Callable[[], bytes] = bytes
    refusal: str = ""

    @property
    def has_unreadable_name(self) -> bool:
        """Whether its zip wrote the name in an encoding other than UTF-8."""
        return "\ufffd" in self.path

    def read(self) -> bytes:
        """The content; a refused or damaged file raises `ClassroomError`."""
        if self.refusal:
            raise ClassroomError(self.refusal)
        try:
            return self.opener()
        except _DAMAGED as error:
            raise ClassroomError(f"it cannot be read ({error!s:.80})") from None


def list_uploads(source: Path) -> list[Upload]:
    """Every file that a student may have handed in, also inside students' own zips."""
    if source.is_dir():
        uploads = list(_in_folder(source))
    elif zipfile.is_zipfile(source):
        try:
            archive = zipfile.ZipFile(source)
            uploads = _in_archive(lambda: archive, "", _Budget(LARGEST_ARCHIVE))
        except (ClassroomError, *_DAMAGED) as error:
            raise ClassroomError(f"{source} is refused: {error}") from None
    else:
        raise ClassroomError(f"{source} is neither a folder nor a zip archive")
    files = (inner for upload in uploads for inner in _unwrapped(upload, _Budget()))
    return sorted(files, key=lambda upload: upload.path)


@dataclass
class _Budget:
    """What a zip may still unpack to, together with the zips inside it."""

    size: int = 4 * LARGEST_FILE
    entries: int = MOST_ENTRIES

    def spend(self, entries: list[zipfile.ZipInfo]) -> None:
        size = sum(entry.file_size for entry in entries)
        if len(entries) > self.entries or size > self.size:
            raise ClassroomError(
                f"it unpacks to more than {self.size // 10**6:,} MB or "
                f"{self.entries:,} files"
            )
        self.size -= size
        self.entries -= len(entries)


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
    archive: Callable[[], zipfile.ZipFile], prefix: str, budget: _Budget
) -> list[Upload]:
    entries = archive().infolist()
    budget.spend(entries)
    uploads = []
    for entry in entries:
        name = _entry_name(entry)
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


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """Names are read as UTF-8, which macOS writes without setting the zip's flag."""
    name = entry.filename
    if not entry.flag_bits & 0x800 and name == entry.orig_filename:
        name = name.encode("cp437").decode("utf-8", "replace")
    return name.replace("\\", "/")


@lru_cache(maxsize=MOST_NESTED_ZIPS)
def _opened(upload: Upload) -> zipfile.ZipFile:
    """Of the zips inside a download, only those in use are held in memory."""
    return zipfile.ZipFile(io.BytesIO(upload.read()))


def _unwrapped(upload: Upload, budget: _Budget, depth: int = 1) -> list[Upload]:
    if not upload.path.lower().endswith(".zip"):
        return [upload]
    if depth > MOST_NESTED_ZIPS:
        return [Upload(upload.path, refusal="it is a zip inside too many other zips")]
    try:
        inside = _in_archive(partial(_opened, upload), f"{upload.path}/", budget)
    except (ClassroomError, *_DAMAGED) as error:
        return [Upload(upload.path, refusal=str(error))]
    files = [file for inner in inside for file in _unwrapped(inner, budget, depth + 1)]
    return files or [upload]
