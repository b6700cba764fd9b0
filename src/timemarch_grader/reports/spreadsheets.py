"""Writes the marks as spreadsheets, and the form for the marks by hand."""

from collections.abc import Callable

from timemarch_grader.intake.master import Master
from timemarch_grader.intake.roster import Student
from timemarch_grader.intake.submission import Submission
from timemarch_grader.intake.tables import (
    Rows,
    Value,
    csv_bytes,
    storable,
    workbook_bytes,
)
from timemarch_grader.marks import handmarks
from timemarch_grader.marks.folder import Folder
from timemarch_grader.marks.results import Result, Slot, result_of
from timemarch_grader.marks.scoring import Marks
from timemarch_grader.reports import pages

SPREADSHEETS = (handmarks.WORKBOOK, "grades.xlsx", "grades.csv")
_SUMS = ("total", "written", "final")
_BY_HAND = ("out of", "mark", "comment", "flag", "stamp")


def write_reports(
    folder: Folder,
    master: Master,
    results: dict[Student, Marks],
    unmatched: Rows,
    work_of: Callable[[Student], Submission | None] = lambda student: None,
) -> list[Result]:
    """Take in the lecturer's marks, and write every report of a batch."""
    for name in SPREADSHEETS:
        folder.require_closed(name)
    ids = [student.id for student in results]
    hand_marks = handmarks.read_hand_marks(folder, master, ids)
    joined = [result_of(*pair, master, hand_marks) for pair in results.items()]
    handmarks.save_hand_marks(folder, hand_marks)
    with folder.writing(handmarks.WORKBOOK, edited_to="earlier") as file:
        file.write(workbook_bytes(_form(master, joined)))
    if unknown := sorted({key.id for key in hand_marks} - set(ids)):
        folder.say(
            f"The marks by hand for {', '.join(unknown)} are kept, but the roster "
            "has no such id."
        )
    grades = _grades(master, joined)
    folder.write("grades.csv", csv_bytes(grades))
    folder.write("grades.xlsx", workbook_bytes({"Sheet": grades}))
    folder.write("unmatched.csv", csv_bytes([["file", "reason"], *unmatched]))
    pages.write_pages(folder, master, joined, work_of)
    return joined


def _grades(master: Master, results: list[Result]) -> Rows:
    questions = [f"{q} (question)" if q in _SUMS else q for q in master.points]
    rows: Rows = [["id", "name", "status", *questions, *_SUMS]]
    for result in results:
        student, sums = result.student, [result.total, result.written, result.final]
        points = [slot.points for slot in result.tested.values()]
        rows.append([student.id, student.name, result.marks.status, *points, *sums])
    return rows


def _form(master: Master, results: list[Result]) -> dict[str, Rows]:
    written: Rows = [["question", "id", "name", "answer", "rubric", *_BY_HAND]]
    for cell in master.by_hand:
        for result in results:
            who = [cell.name, result.student.id, result.student.name]
            texts = [result.marks.written.get(cell.name, ""), cell.rubric]
            written.append([*who, *texts, *_entries(result.by_hand[cell.name])])
    overrides: Rows = [["question", "id", "name", "automatic", *_BY_HAND]]
    for result in results:
        for question, slot in result.tested.items():
            who = [question, result.student.id, result.student.name]
            overrides.append([*who, slot.automatic, *_entries(slot)])
    return {handmarks.WRITTEN: written, handmarks.OVERRIDES: overrides}


def _entries(slot: Slot) -> list[Value]:
    mark, comment = slot.given.mark, storable(slot.given.comment)
    flag = handmarks.CHANGED if slot.is_stale else ""
    stamp = handmarks.stamp(slot.version, mark, comment, flag)
    return [slot.most, mark, comment, flag, stamp]
