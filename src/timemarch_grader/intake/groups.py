"""Reads who is in which group, for a roster that does not say so itself."""

from dataclasses import replace
from pathlib import Path

from timemarch_grader import ClassroomError
from timemarch_grader.intake import platforms
from timemarch_grader.intake.headings import positions
from timemarch_grader.intake.roster import Roster, Student
from timemarch_grader.intake.tables import readings, tidy

_KEY = "canvas_user_id"
_IDS = (*platforms.NUMBER_HEADINGS, *platforms.LOGIN_HEADINGS, "login_id")


def with_groups(roster: Roster, path: Path) -> Roster:
    """The roster with the groups from Canvas's export of a group set, or a list."""
    for table in readings(path):
        rows = [[tidy(cell) for cell in row] for row in table.rows]
        for top, headings in enumerate(rows[:50]):
            groups = positions(headings, platforms.GROUP_HEADINGS)
            ids = positions(headings, [_KEY, *_IDS, *platforms.EMAIL_HEADINGS])
            if groups and ids:
                padded = (row + [""] * len(headings) for row in rows[top + 1 :])
                listed = {row[ids[0]].casefold(): row[groups[0]] for row in padded}
                return _joined(roster, listed, path, headings[ids[0]])
    raise ClassroomError(f"{path} has no header row with the columns id and group")


def _joined(roster: Roster, listed: dict[str, str], path: Path, heading: str) -> Roster:
    def group_of(student: Student) -> str:
        ids = [student.id, *student.aliases]
        ids = [*student.keys.values(), *ids] if heading == _KEY else ids
        return next((listed[i] for i in map(str.casefold, ids) if i in listed), "")

    rows = {replace(s, group=group_of(s)): row for s, row in roster.rows.items()}
    count = sum(bool(student.group) for student in rows)
    if not count:
        raise ClassroomError(f'the column "{heading}" of {path} matches no student')
    told = f"{path.name} gives the groups of {count} of {len(rows)} students."
    return replace(roster, rows=rows, account=[*roster.account, told])
