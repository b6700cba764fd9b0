"""Writes the marks back into the roster, for a learning platform to import."""

import re
from dataclasses import dataclass

from timemarch_grader import ClassroomError
from timemarch_grader.intake.headings import is_summary, positions
from timemarch_grader.intake.master import Master
from timemarch_grader.intake.platforms import CANVAS, GROUP_HEADINGS, MOODLE
from timemarch_grader.intake.roster import Roster
from timemarch_grader.intake.tables import Rows, csv_bytes, tidy, workbook_bytes
from timemarch_grader.marks.folder import Folder
from timemarch_grader.marks.results import Result


@dataclass(frozen=True)
class Target:
    """The roster's column for the marks, and those of other assignments.

    A `column` past the roster's last is added to it; None means that none is clear.
    """

    column: int | None
    competing: list[int]


def find_target(roster: Roster, chosen: str | None) -> Target:
    """The column whose heading holds `chosen`, or else the only one for marks."""
    layout, headings = roster.columns.layout, roster.columns.headings
    own = [tidy(heading) for heading in roster.table.rows[0]]
    found = [
        i for i, h in enumerate(headings) if h and re.fullmatch(layout.marks, h, re.I)
    ]
    if chosen:
        taken = (*roster.columns.ids, *roster.columns.names)
        free = {i: h.casefold() for i, h in enumerate(own) if i not in taken}
        exact = [i for i in free if free[i] == chosen.casefold()]
        whole = rf"(?<!\w){re.escape(chosen.casefold())}(?!\w)"
        fitting = exact or [
            i for i in found or free if re.search(whole, free.get(i, ""))
        ]
        if len(fitting) != 1:
            raise ClassroomError(
                f"--marks-column {chosen!r} fits {len(fitting)} columns of "
                f"{roster.path}, which has: {_listed(roster, found or list(free))}"
            )
        return Target(fitting[0], [i for i in found if i != fitting[0]])
    if layout.platform is None:
        return Target(len(headings), [])
    return Target(found[0], []) if len(found) == 1 else Target(None, found)


def _listed(roster: Roster, columns: list[int]) -> str:
    return "; ".join(roster.table.rows[0][column] for column in columns)


def write_import_file(
    folder: Folder,
    master: Master,
    roster: Roster,
    target: Target,
    results: list[Result],
) -> None:
    """The roster with the final marks in it. Other assignments' columns are left out,
    since their marks may be out of date."""
    table, column = roster.table, target.column
    if column is None:
        advice = "Export it again, with this assignment's column."
        if target.competing:
            advice = (
                f"Choose with --marks-column from: {_listed(roster, target.competing)}"
            )
        folder.say(f"No file to import: the column for the marks is unclear. {advice}")
        return
    width = max(len(table.rows[0]), column + 1)
    padded = [(row + [""] * width)[:width] for row in table.rows]
    rows: Rows = [list(row) for row in padded]
    rows[0][column] = rows[0][column] or master.name
    stated = _maximum(roster, padded, column)
    point = _decimal_mark(roster, stated, [column, *target.competing])
    finals = {r.student: r.final for r in results if r.final is not None}
    for student, final in finals.items():
        text = f"{final:g}".replace(".", point)
        rows[roster.rows[student]][column] = text if table.separator else final
    platform, key = (
        roster.columns.layout.platform,
        roster.columns.of(roster.columns.layout.key),
    )
    if key is not None:  # a spreadsheet may have turned 48213 into 48213.0
        for index in roster.rows.values():
            rows[index][key] = re.sub(r"[.,]0+$", "", table.rows[index][key])
    left_out = list(target.competing)
    if platform is CANVAS:  # it would import a column of groups as an assignment
        left_out += positions(roster.columns.headings, GROUP_HEADINGS)
    rows = [
        [cell for i, cell in enumerate(row) if i not in left_out]
        for row, original in zip(rows, table.rows)
        if any(original) and not (platform and is_summary(original))
    ]
    if table.separator:
        name = "upload/marks" + (".xls" if roster.path.suffix == ".xls" else ".csv")
        # Platforms import Unicode, and Excel needs the signature to recognize it.
        other = "utf-8" if roster.columns.layout.platform else "utf-8-sig"
        is_kept = table.encoding in ("utf-8-sig", "utf-16")
        content = csv_bytes(rows, table.separator, table.encoding if is_kept else other)
    else:
        name, content = "upload/marks.xlsx", workbook_bytes({"marks": rows})
    folder.write(name, content)
    heading = (*table.rows[0], master.name)[column]
    folder.say(
        f"{folder.root / name} has the final marks of {len(finals)} of {len(results)} "
        f'students under "{heading}".'
    )
    most = sum(master.points.values()) + sum(cell.points for cell in master.by_hand)
    if (
        re.fullmatch(r"\d+([.,]\d+)?", stated)
        and float(stated.replace(",", ".")) != most
    ):
        folder.say(
            f"That column is out of {stated}, but the assignment is out of {most:g}. "
            "Marks are not scaled: change the maximum there, and export again."
        )


def _decimal_mark(roster: Roster, maximum: str, columns: list[int]) -> str:
    """That of the file's own numbers. Moodle takes a point in every language."""
    cells = [row[c] for row in roster.table.rows[1:] for c in columns if c < len(row)]
    for text in (maximum, *cells):
        if found := re.fullmatch(r"\d+([.,])\d+", text.strip()):
            return found[1]
    is_moodle = roster.columns.layout.platform is MOODLE
    return "," if roster.table.separator == ";" and not is_moodle else "."


def _maximum(roster: Roster, rows: list[list[str]], column: int) -> str:
    """The most points, which a platform states in a column, a row or the heading."""
    layout = roster.columns.layout
    if (beside := roster.columns.of(layout.maximum)) is not None:
        return tidy(rows[min(roster.rows.values())][beside])
    for row in rows[1:4]:
        if layout.maximum and tidy(row[0]) == layout.maximum:
            return tidy(row[column])
    found = re.fullmatch(layout.marks, [*roster.columns.headings, ""][column])
    return found[1] if found and found.lastindex else ""
