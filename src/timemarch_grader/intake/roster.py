"""Reads a roster as people save it, and as learning platforms export it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from timemarch_grader import ClassroomError
from timemarch_grader.intake.headings import (
    Columns,
    columns_under,
    is_summary,
    positions,
)
from timemarch_grader.intake.platforms import GROUP_HEADINGS, NUMBER_HEADINGS, WORKSHEET
from timemarch_grader.intake.tables import Table, readings, tidy

_ID = re.compile(r"[^\W_][\w.@+'-]{0,79}(?<!\.)")
_MANGLED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+|\d+\.0+", re.I)
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³])(\.|$)", re.I)


@dataclass(frozen=True)
class Student:
    """One row of the roster.

    Attributes:
        aliases: The student's other ids, such as a login and an email address.
        keys: A platform's own number for the student, by the platform's name.
        status: What the roster says about the submission, such as that it is late.
        group: The name of the student's group, if the roster has one.
        pseudonym: What the platform calls the student during blind marking.
    """

    id: str
    name: str
    aliases: tuple[str, ...] = field(default=(), compare=False)
    keys: dict[str, str] = field(default_factory=dict, compare=False)
    status: str = field(default="", compare=False)
    group: str = field(default="", compare=False)
    pseudonym: str = field(default="", compare=False)

    @property
    def file_name(self) -> str:
        """The id, in a form that Windows allows as the name of a file or folder."""
        return f"_{self.id}" if _WINDOWS_DEVICE.match(self.id) else self.id


@dataclass
class Roster:
    """The students, and the table in which their marks go back.

    Attributes:
        table: The file from its row of headings on.
        rows: Each student's position in that table.
        account: Sentences that tell the lecturer how the file was read.
    """

    path: Path
    table: Table
    columns: Columns
    rows: dict[Student, int]
    account: list[str]

    @property
    def students(self) -> list[Student]:
        """In the order of the file."""
        return list(self.rows)

    @property
    def is_for_group_work(self) -> bool:
        """Whether it is Moodle's worksheet of an assignment that groups submit."""
        return self.columns.layout is WORKSHEET and any(s.group for s in self.rows)


def read_roster(path: Path) -> list[Student]:
    """The students of a CSV or Excel file."""
    return open_roster(path).students


def open_roster(
    path: Path,
    id_column: str | None = None,
    name_columns: Sequence[str] = (),
    encoding: str | None = None,
) -> Roster:
    """Read a roster. The arguments overrule what would be detected."""
    tables = readings(path, encoding)
    for table in tables:
        rows = [[tidy(cell) for cell in row] for row in table.rows]
        for top, headings in enumerate(rows[:50]):
            body = rows[top + 1 :]
            if columns := columns_under(headings, body, id_column, name_columns):
                kept = Table(table.rows[top:], table.separator, table.encoding)
                roster = Roster(path, kept, columns, {}, [])
                _enrol(roster, rows[top:], top + 1, is_id_chosen=bool(id_column))
                return roster
    rows = [row for table in tables for row in table.rows[:50]]
    if not any(map(any, rows)):
        raise ClassroomError(f"{path} is empty")
    widest = ", ".join(max([[], *rows], key=lambda row: len(row)))
    wanted = " and ".join([id_column or "id", *(name_columns or ["name"])])
    raise ClassroomError(
        f"{path} has no header row with the columns {wanted}. It has {widest!r:.300}. "
        "Name the right ones with --id-column and --name-column."
    )


def _enrol(
    roster: Roster, rows: list[list[str]], first_line: int, is_id_chosen: bool
) -> None:
    path, columns, headings = roster.path, roster.columns, rows[0]
    listed = {
        index: row + [""] * (len(headings) - len(row))
        for index, row in enumerate(rows)
        if index and _is_a_student(row, headings, columns)
    }
    if not listed:
        raise ClassroomError(f"{path} lists no students")
    filled = [
        c for c in columns.ids if any(_bare(r[c], columns) for r in listed.values())
    ]
    ids = columns.ids[:1] if is_id_chosen or not filled else filled
    for column in (ids[0], *columns.names):
        if [h.casefold() for h in headings].count(headings[column].casefold()) > 1:
            raise ClassroomError(f"{path} has two columns called {headings[column]}")
    roster.account.append(
        f"Read {path.name} as {columns.layout.name}, with the ids in the column "
        f'"{headings[ids[0]]}". --id-column names another.'
    )
    seen: set[str] = set()
    for index, row in listed.items():
        column = next((c for c in ids if _bare(row[c], columns)), ids[0])
        student = _student(row, column, columns)
        problem = _problem(student, overflows=any(row[len(headings) :]))
        if student.id.casefold() in seen:
            problem = f"the id {student.id} appears twice"
        if problem:
            raise ClassroomError(f"{path}, line {first_line + index}: {problem}")
        if column != ids[0]:
            roster.account.append(
                f'{student.name} has no "{headings[ids[0]]}", so the id is '
                f'{student.id}, from "{headings[column]}".'
            )
        seen.add(student.id.casefold())
        roster.rows[student] = index
    if not roster.table.encoding.startswith(("utf", "ascii")):
        names = [s.name for s in roster.rows if not s.name.isascii()]
        roster.account.append(
            f"Its encoding was taken to be {roster.table.encoding}. If names are "
            f"garbled ({'; '.join(names[:4]) or 'none has an accent'}), name another "
            "with --encoding."
        )


def _is_a_student(row: list[str], headings: list[str], columns: Columns) -> bool:
    if not any(row) or [c.casefold() for c in row] == [h.casefold() for h in headings]:
        return False
    if columns.layout.platform and is_summary(row):
        return False
    if columns.of(columns.layout.key) is None:
        return True
    cells = dict(enumerate(row))
    name = ", ".join(cells.get(column, "") for column in reversed(columns.names))
    numbers = positions(columns.headings, NUMBER_HEADINGS)
    is_dummy = name == columns.layout.dummy != "" and not any(map(cells.get, numbers))
    return any(map(cells.get, columns.ids)) and not is_dummy


def _bare(cell: str, columns: Columns) -> str:
    return cell.removeprefix(columns.layout.prefix).removeprefix("'")


def _student(row: list[str], id_column: int, columns: Columns) -> Student:
    layout, keys, pseudonym = columns.layout, {}, ""
    ids = {column: _bare(row[column], columns) for column in columns.ids}
    name = " ".join(filter(None, (row[column] for column in columns.names)))
    if layout.platform and (key := columns.of(layout.key)) is not None:
        ids[key] = keys[layout.platform.name] = re.sub(r"^\D*|[.,]0+$", "", row[key])
        pseudonym = re.sub(r"[\d.]+$", "", row[key])
        name = name if columns.names else row[key]
    status, groups = (
        columns.of(layout.status),
        positions(columns.headings, GROUP_HEADINGS),
    )
    return Student(
        ids[id_column],
        name,
        tuple(text for text in ids.values() if text and text not in keys.values()),
        keys,
        "" if status is None else row[status],
        row[groups[0]] if groups else "",
        pseudonym,
    )


def _problem(student: Student, overflows: bool) -> str:
    if overflows:
        return "there are more cells than headings. Put a name with a comma in quotes."
    for number in (student.id, *student.keys.values()):
        if _MANGLED_NUMBER.fullmatch(number):
            return (
                f"a spreadsheet has turned an id into the number {number}. "
                "Format the column as text."
            )
    if not _ID.fullmatch(student.id):
        return (
            f"{student.id!r:.40} cannot be an id, which also names a folder. "
            "Use letters, digits and . _ @ + -"
        )
    if "\n" in student.name:
        return "the name runs over several lines. Is a quotation mark missing?"
    return "" if student.name else f"the id {student.id} has no name"
