"""How a cell ended, and the exceptions that grading tells apart."""

import errno
import traceback
from dataclasses import dataclass, field
from typing import Literal

from timemarch.homework import CheckFailed
from timemarch_grader import Json

Frame = tuple[str, int]  # a cell's name and a line
Kind = Literal[
    "passed", "skipped", "check", "blank", "lookup", "input", "boundary", "error",
    "limit", "disk", "interrupted", "crashed",
]  # fmt: skip
LONGEST_MESSAGE = 600
MOST_FRAMES = 20
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class LimitReached(BaseException):
    """Not an `Exception`, so that a student's `except Exception` lets it pass."""


class NoInput(BaseException):
    """Raised by `input`. Not an `Exception`, or a loop would ask again for ever."""


class Disconnected(BaseException):
    """The other process has ended, or no longer follows the protocol."""


class BoundaryError(Exception):
    """A value or an operation cannot cross between the two processes."""


@dataclass(frozen=True)
class Outcome:
    """How a cell ended.

    Attributes:
        kind: Among others, a failed "check", a "blank" answer, a failed "lookup" of a
            name, module or file, a call of "input", or a full "disk".
        frames: The cells and lines that led to the error, the innermost last.
        reports: What the checks that passed have measured.
        credit: The number with which a test ended.
        outputs: What the cell showed, as a notebook stores it.
    """

    kind: Kind
    type: str = ""
    message: str = ""
    frames: list[Frame] = field(default_factory=list)
    reports: list[str] = field(default_factory=list)
    credit: float | None = None
    outputs: list[Json] = field(default_factory=list)

    @property
    def is_verdict(self) -> bool:
        """Whether a test got as far as judging the answer."""
        return self.kind in ("passed", "check") or self.type == "AssertionError"

    def points_of(self, most: float) -> float:
        """What a test that is worth `most` earns."""
        if self.kind != "passed":
            return 0.0
        if self.credit is None:
            return most
        return self.credit if 0 <= self.credit <= most else 0.0


_KINDS: dict[type[BaseException], Kind] = {
    LimitReached: "limit",
    MemoryError: "limit",
    KeyboardInterrupt: "interrupted",
    Disconnected: "crashed",
    NoInput: "input",
    BoundaryError: "boundary",
    CheckFailed: "check",
    NotImplementedError: "blank",
    NameError: "lookup",
    ImportError: "lookup",
    FileNotFoundError: "lookup",
}


def outcome_of(error: BaseException | None) -> Outcome:
    """The outcome of a cell that raised `error`, or nothing."""
    if error is None:
        return Outcome("passed")
    kinds = (kind for base, kind in _KINDS.items() if isinstance(error, base))
    is_full = isinstance(error, OSError) and error.errno in DISK_FULL
    kind: Kind = "disk" if is_full else next(kinds, "error")
    message = "ran out of memory" if isinstance(error, MemoryError) else text_of(error)
    return Outcome(kind, type(error).__name__, message, frames_of(error))


def text_of(error: BaseException) -> str:
    """An error's message, as it was in the process that raised it."""
    return (vars(error).get("_remote_text") or str(error))[:LONGEST_MESSAGE]


def frames_of(error: BaseException) -> list[Frame]:
    """The cells and lines that led to an error in either process."""
    places: list[tuple[str | None, int | None]] = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError):
        places.append((error.filename, error.lineno))
    frames = [
        (file[len("<cell ") : -1], line)
        for file, line in places
        if line and file and file.startswith("<cell ")
    ]
    return [*frames, *vars(error).get("_remote_frames", [])][-MOST_FRAMES:]


def checked_frames(frames: list[list]) -> list[Frame]:
    """Frames from another process, with the right types."""
    return [(f"{cell!s:.200}", int(line)) for cell, line in frames[-MOST_FRAMES:]]
