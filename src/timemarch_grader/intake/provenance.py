"""Tells a copy of the master from a copy of another assignment."""

from timemarch_grader import ClassroomError, Json
from timemarch_grader.intake.cells import joined, mapping, normalized
from timemarch_grader.intake.master import MARKER, Master

# Shares of the lines that were handed out.
RENAMED_SHARE = 0.9  # with these, a copy under another name is still this assignment
UNNAMED_SHARE = 0.5  # without these, a notebook with unknown cells is another one


class OtherAssignment(ClassroomError):
    """The notebook belongs to another assignment."""


def require_copy_of(master: Master, cells: list[Json], released_as: str) -> None:
    """Refuse another assignment. `released_as` is "" if an editor dropped the name."""
    if released_as == master.name:
        return
    fixed = (c for c in master.blank.cells if not _details(c).get("solution"))
    handed_out = _lines([cell.source for cell in fixed])
    found = _lines([joined(cell.get("source")) for cell in cells])
    share = len(handed_out & found) / max(len(handed_out), 1)
    if released_as and share < RENAMED_SHARE:
        raise OtherAssignment(
            f"it is another assignment: {released_as:.60}, not {master.name}"
        )
    if share < UNNAMED_SHARE and any(_is_foreign(c, master, handed_out) for c in cells):
        raise OtherAssignment(f"it is another assignment, not {master.name}")


def _details(cell: Json) -> Json:
    return mapping(mapping(cell.get("metadata")).get("nbgrader"))


def _lines(sources: list[str]) -> set[str]:
    return {line for source in sources for line in normalized(source).splitlines()}


def _is_foreign(cell: Json, master: Master, handed_out: set[str]) -> bool:
    """Whether a cell was handed out, but not with this master."""
    source = joined(cell.get("source"))
    marker = MARKER.search(source)
    name = marker[1] if marker else _details(cell).get("grade_id")
    roles = {known.name: known.role for known in master.cells}
    if not isinstance(name, str) or roles.get(name) in ("answer", "written"):
        return False
    lines = _lines([source])
    return name not in roles or len(lines & handed_out) < len(lines) / 2
