"""The lecturer's marks: read from `written.xlsx`, and kept between runs.

The workbook is the form, and a file in the folder's state is the record. Each row
carries a stamp of how it was issued, and only a row that differs from its stamp changes
the record. So a deleted row, or an older copy of the workbook, erases nothing.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from timemarch_grader import ClassroomError
from timemarch_grader.intake.cells import version
from timemarch_grader.intake.master import Master
from timemarch_grader.intake.tables import cell_text, folded, open_workbook, tidy
from timemarch_grader.marks.folder import Folder, replacing

FORMAT = 2  # of the marks folder; format 1 had no record
WORKBOOK = "written.xlsx"
RECORD = "hand-marks.json"
WRITTEN, OVERRIDES = "written", "overrides"
CHANGED = (
    "The answer has changed since this mark was given. "
    "Change the mark, or delete this note to keep it."
)
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)")


class Key(NamedTuple):
    """What a mark is for."""

    sheet: str
    question: str
    id: str


@dataclass(frozen=True)
class HandMark:
    """A mark or a comment, and the version of the answer that it was given for."""

    mark: float | None = None
    comment: str = ""
    version: str = ""


HandMarks = dict[Key, HandMark]


def stamp(answer_version: str, mark: float | None, comment: str, flag: str) -> str:
    """What a row says about the state in which it was issued."""
    number = "" if mark is None else f"{mark:g}"
    return f"{answer_version}/{version(f'{number}|{comment}|{bool(flag)}')}"


def read_hand_marks(folder: Folder, master: Master, ids: list[str]) -> HandMarks:
    """The record, with what the workbook changes in it. Nothing is written."""
    path, workbook = folder.state / RECORD, folder.root / WORKBOOK
    hand_marks = _stored(path) if path.exists() else {}
    books = [workbook] if workbook.exists() else []
    if not path.exists():  # format 1 set a marked workbook aside at each run
        earlier = folder.root.glob("written.edited-*.xlsx")
        books[:0] = sorted(earlier, key=lambda book: (len(book.name), book.name))
    for book in books:
        changes: HandMarks = {}
        for place, key, row in _rows(book, ids):
            new = _change(place, key, row, master, hand_marks.get(key), path.exists())
            if new and changes.setdefault(key, new) != new:
                raise ClassroomError(
                    f"{place}: {key.question} of {key.id} is marked twice, differently."
                )
        hand_marks |= changes
    hand_marks = {
        k: v for k, v in hand_marks.items() if v.mark is not None or v.comment
    }
    for key, given in hand_marks.items():
        _require_fitting(str(workbook), key, given.mark, master)
    return hand_marks


def save_hand_marks(folder: Folder, hand_marks: HandMarks) -> None:
    """Write the record."""
    marks = [key._asdict() | vars(given) for key, given in hand_marks.items()]
    with replacing(folder.state / RECORD) as file:
        file.write(json.dumps({"format": FORMAT, "marks": marks}, indent=1).encode())


def _stored(path: Path) -> HandMarks:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ClassroomError(
                f"{path} has format {stored['format']}: update timemarch"
            )
        return {
            Key(*map(entry.pop, Key._fields)): HandMark(**entry)
            for entry in stored["marks"]
        }
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        raise ClassroomError(
            f"{path} is damaged. Move it away, and the marks are read from {WORKBOOK}."
        ) from None


def _rows(path: Path, ids: list[str]) -> Iterator[tuple[str, Key, dict[str, str]]]:
    """Each row with its place, however the sheets have been sorted or rearranged."""
    has_marks = False
    for sheet, formulas in zip(open_workbook(path), open_workbook(path, formulas=True)):
        headings: list[str] = []
        for number, (cells, typed) in enumerate(zip(sheet.rows, formulas.rows), 1):
            place = f"{path}, sheet {sheet.title}, row {number}"
            # A formula that no spreadsheet has worked out must not pass for a blank.
            texts = [cell_text(c) or cell_text(t) for c, t in zip(cells, typed)]
            names = [re.sub("^(mark|comment)s$", r"\1", folded(t)) for t in texts]
            if "question" in names and {"id", "mark", "stamp"} & set(names):
                headings, has_marks = names, has_marks or "mark" in names
                if "outof" in names and not all(
                    names.count(name) == 1 for name in ("id", "mark")
                ):
                    raise ClassroomError(
                        f"{place}: there must be one column id and one column mark."
                    )
            elif {"id", "mark"} <= set(headings):
                row = dict.fromkeys(headings, "") | dict(zip(headings, texts))
                kind = OVERRIDES if "automatic" in row else WRITTEN
                key = Key(kind, tidy(row["question"]), _id(tidy(row["id"]), ids))
                if key.id or row.get("stamp"):  # else a line of the lecturer's sums
                    yield place, key, row
    if not has_marks:
        raise ClassroomError(f"{path} has lost its headings question, id and mark.")


def _id(text: str, ids: list[str]) -> str:
    """Excel turns 007 into 7 when a cell is retyped."""
    if text in ids:
        return text
    alike = [i for i in ids if i.casefold().lstrip("0") == text.casefold().lstrip("0")]
    return alike[0] if len(alike) == 1 and text else text


def _change(
    place: str,
    key: Key,
    row: dict[str, str],
    master: Master,
    recorded: HandMark | None,
    has_record: bool,
) -> HandMark | None:
    """What the lecturer has entered in a row since it was issued, if anything."""
    typed, comment = tidy(row["mark"]), row.get("comment", "").strip()
    if typed and not _NUMBER.fullmatch(typed):
        raise ClassroomError(
            f"{place}: the mark {typed!r:.40} for {key.question} of {key.id} is not "
            "a number. Nothing was changed."
        )
    mark = float(typed.replace(",", ".")) if typed else None
    is_blank, flag = mark is None and not comment, row.get("flag", "").strip()
    issued = tidy(row.get("stamp", ""))
    shown = issued.partition("/")[0] or version(row.get("answer", ""))
    if issued == stamp(shown, mark, comment, flag):
        if has_record or is_blank:
            return None
    elif is_blank:
        return HandMark() if issued else None
    _require_fitting(place, key, mark, master)
    if flag and (recorded is None or recorded.mark == mark):
        shown = recorded.version if recorded else "earlier"
    return HandMark(mark, comment, shown)


def _require_fitting(place: str, key: Key, mark: float | None, master: Master) -> None:
    by_hand = {cell.name: cell.points for cell in master.by_hand}
    most = (by_hand if key.sheet == WRITTEN else master.points).get(key.question)
    if most is None or not key.id:
        raise ClassroomError(
            f"{place}: {master.name} has no question {key.question!r:.40} for the id "
            f"{key.id!r:.40}. Give each assignment an --out of its own, or empty "
            "that row's mark and comment."
        )
    if mark is not None and not 0 <= mark <= most:
        raise ClassroomError(
            f"{place}: the mark {mark:g} for {key.question} of {key.id} is out of "
            f"range: it must be from 0 to {most:g}. Nothing was changed."
        )
