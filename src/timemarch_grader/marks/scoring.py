"""A student's automatic marks, and what each cell's outcome adds to them."""

from dataclasses import dataclass, field
from typing import TypeVar

from timemarch_grader import Json
from timemarch_grader.intake.master import Cell
from timemarch_grader.running.outcomes import Outcome

Item = TypeVar("Item")
NOT_ANSWERED = "Not answered."
NO_SANDBOX = "run without a sandbox"
# Their messages speak of types and names, so they reveal no hidden test.
_SAFE_TO_SHOW = (
    "AttributeError",
    "TypeError",
    "NameError",
    "IndexError",
    "BoundaryError",
)


@dataclass
class Marks:
    """The result for one student.

    Attributes:
        points: By question; empty if the submission could not be graded.
        remarks: By question, for the student. They reveal no hidden test.
        doubts: For the lecturer, who should take a look.
        written: The answers that are left to the lecturer.
        ungraded: Why there are no points, if there are none.
        notes: Facts for the lecturer that call for no look.
        tests: The points of each test.
        measured: By question, what the checks that passed have measured.
        faults: By cell, the lines of the student's code at which an error arose.
        outputs: By cell, what the code of the written answers showed.
        versions: By question, a word that changes when the answer does.
        is_provisional: Whether the machine may be at fault, so that another run may
            do better.
        methods: Those of the answers' objects to which tests may pass values.
    """

    points: dict[str, float] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    written: dict[str, str] = field(default_factory=dict)
    ungraded: str = ""
    notes: list[str] = field(default_factory=list)
    tests: dict[str, float] = field(default_factory=dict)
    measured: dict[str, list[str]] = field(default_factory=dict)
    faults: dict[str, list[int]] = field(default_factory=dict)
    outputs: dict[str, list[Json]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    is_provisional: bool = False
    methods: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        """One line for the spreadsheet."""
        details = "; ".join([*self.doubts, *self.notes])
        if self.ungraded:
            return "; ".join(filter(None, [self.ungraded, details]))
        return ": ".join(filter(None, ["check" if self.doubts else "ok", details]))


def record(
    marks: Marks, cell: Cell, outcome: Outcome, own: set[str], is_untouched: bool
) -> None:
    """Add a cell's outcome to the marks. `own` names the student's cells."""

    def add(texts: list[Item], text: Item) -> None:
        if text not in texts:
            texts.append(text)

    def remark(text: str) -> None:
        add(marks.remarks.setdefault(cell.question, []), text)

    if outcome.outputs:
        marks.outputs[cell.name] = outcome.outputs
    for report in outcome.reports:
        add(marks.measured.setdefault(cell.question, []), report)
    if outcome.kind == "passed":
        if cell.role == "test":
            marks.tests[cell.name] = credit = outcome.points_of(cell.points)
            marks.points[cell.question] += credit
            if credit < cell.points:
                remark(f"A test gave {credit:g} of its {cell.points:g} points.")
            if outcome.credit not in (None, credit):
                marks.doubts.append(
                    f"{cell.name} ends in {outcome.credit:g}, which as partial "
                    f"credit is not from 0 to {cell.points:g}"
                )
    elif cell.role == "given":
        marks.doubts.append(f"the given cell {cell.name} raised {outcome.type}")
    elif outcome.kind == "blank" or (is_untouched and outcome.kind == "lookup"):
        remark(NOT_ANSWERED)
    elif outcome.kind == "check":
        remark(outcome.message)
    else:
        place = next((p for p in reversed(outcome.frames) if p[0] in own), None)
        if place:
            add(marks.faults.setdefault(place[0], []), place[1])
        if outcome.kind == "input":
            remark(f"Your code {outcome.message}.")
            add(marks.doubts, f"{cell.question} {outcome.message:.80}")
            return
        remark(_account(cell, outcome, place))
        if outcome.kind in ("lookup", "boundary"):
            add(marks.doubts, f"{cell.question}: {outcome.type}: {outcome.message:.80}")


def _account(cell: Cell, outcome: Outcome, place: tuple[str, int] | None) -> str:
    """An error in words. The message of a hidden test's own error may be a secret."""
    arose_in_test = not place or place != outcome.frames[-1]
    is_secret = (
        cell.has_hidden_part and arose_in_test and outcome.type not in _SAFE_TO_SHOW
    )
    error = f"{outcome.type:.60}" + ("." if is_secret else f": {outcome.message}")
    if place:
        return f"Line {place[1]} of {place[0]} stopped with {error}"
    return f"{'A test' if cell.role == 'test' else 'Your cell'} stopped with {error}"
