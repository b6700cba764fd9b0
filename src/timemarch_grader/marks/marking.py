"""Marks one submission: the student's answers, between the master's own cells."""

import threading
from dataclasses import dataclass, field
from typing import Any

from timemarch_grader.intake.master import Cell, Master
from timemarch_grader.intake.submission import Submission
from timemarch_grader.running.sandbox import Sandbox
from timemarch_grader.running.schedule import schedule
from timemarch_grader.running.supervisor import (
    Crashed,
    Limits,
    Outcome,
    Stopped,
    Worker,
)

START_UP_SECONDS = 60  # for the master's own cells, which import the libraries
MOST_STOPPED_OWN_CELLS = 3
NOT_ANSWERED = "Not answered."
_START_UP = Cell("start-up", "given", "", True, "", "", 0)
# Their messages speak of types and names, so they give no hidden test away.
_REVEALING_NOTHING = ("AttributeError", "TypeError", "NameError", "IndexError")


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
        crashed: Whether a worker died, so that another run may do better.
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
    outputs: dict[str, list[Any]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    crashed: bool = False

    @property
    def status(self) -> str:
        """One line for the spreadsheet."""
        details = "; ".join([*self.doubts, *self.notes])
        if self.ungraded:
            return "; ".join(filter(None, [self.ungraded, details]))
        return ": ".join(filter(None, ["check" if self.doubts else "ok", details]))


@dataclass
class _Failures:
    """What stopped earlier runs: why each question was lost, and which crashed once."""

    lost: dict[str, str] = field(default_factory=dict)
    crashed: set[str] = field(default_factory=set)


@dataclass
class Marker:
    """Marks submissions of one assignment; several threads may share it."""

    master: Master
    limits: Limits
    sandbox: Sandbox | None
    cancel: threading.Event = field(default_factory=threading.Event)

    def mark(self, work: Submission, student_id: str) -> Marks:
        """Run the work with the numbers that belong to `student_id`."""
        cells, failures = schedule(self.master, work, student_id), _Failures()
        while (outcomes := self._run(cells, work, failures)) is None:
            pass
        marks = Marks(dict.fromkeys(self.master.points, 0.0), doubts=list(work.doubts))
        marks.written = {c.name: work.text_of(c.name) for c in self.master.by_hand}
        marks.tests = {c.name: 0.0 for c in self.master.cells if c.role == "test"}
        marks.versions = {name: work.version_of(name) for name in work.answers}
        marks.versions |= {name: work.version_of(name) for name in marks.written}
        marks.crashed = bool(failures.crashed & set(failures.lost))
        for name, reason in failures.lost.items():
            marks.doubts.append(f"{name} {reason}")
            marks.remarks[name] = [f"Your code {reason}."]
        own = {c.name for c in cells if c.role in ("answer", "written", "own")}
        untouched = {
            cell.name
            for cell in self.master.cells
            if cell.role == "answer"
            and cell.name in work.answers
            and not work.has_attempted(cell)
        }
        for cell, outcome in outcomes.items():
            if cell.question not in failures.lost:
                _record(marks, cell, outcome, own, cell.question in untouched)
        if marks.points and not any(marks.points.values()) and not marks.doubts:
            is_open = any(NOT_ANSWERED in texts for texts in marks.remarks.values())
            marks.doubts.append(
                "no test passed" + (", with questions not answered" * is_open)
            )
        return marks

    def _run(
        self, cells: list[Cell], work: Submission, failures: _Failures
    ) -> dict[Cell, Outcome] | None:
        """Run all but the lost questions. If the worker is stopped, return None."""
        outcomes: dict[Cell, Outcome] = {}
        free = self.master.answer_names()
        shown = {part.name for parts in work.parts.values() for part in parts}
        stopped_own = sum(c.role == "own" and c.name in failures.lost for c in cells)
        with Worker(self.limits, self.sandbox, self.cancel, work.files) as worker:
            for cell in [_START_UP, *cells]:
                owner, earlier = cell.question or cell.name, outcomes.get(cell)
                if (
                    owner in failures.lost
                    or (cell.role == "own" and stopped_own >= MOST_STOPPED_OWN_CELLS)
                    or (earlier and _credit(cell, earlier) == cell.points)
                ):
                    continue
                order = {"name": cell.name, "role": cell.role, "source": cell.source}
                extras = {"free": free, "is_shown": cell.name in shown}
                seconds = max(
                    self.limits.seconds, START_UP_SECONDS * (cell.role == "given")
                )
                try:
                    outcome = worker.run(
                        {**order, **extras, "visible": cell.blank}, seconds
                    )
                    if outcome.kind == "interrupted":
                        raise Crashed("was interrupted")
                    if outcome.kind == "limit":
                        raise Stopped(outcome.message[:80])
                except Stopped as stop:
                    if owner in failures.crashed or not isinstance(stop, Crashed):
                        failures.lost[owner] = str(stop)
                    else:
                        failures.crashed.add(owner)
                    return None
                if (
                    earlier is None
                    or earlier.kind in ("blank", "lookup")
                    or _credit(cell, outcome) > _credit(cell, earlier)
                ):
                    outcomes[cell] = outcome
        return outcomes


def _credit(test: Cell, outcome: Outcome) -> float:
    if outcome.kind != "passed":
        return 0.0
    if outcome.credit is None:
        return test.points
    return outcome.credit if 0 <= outcome.credit <= test.points else 0.0


def _record(
    marks: Marks, cell: Cell, outcome: Outcome, own: set[str], is_untouched: bool
) -> None:
    def add(texts: list[Any], text: Any) -> None:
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
            marks.tests[cell.name] = credit = _credit(cell, outcome)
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
        remark(_account(cell, outcome, place))
        if outcome.kind == "lookup":
            add(marks.doubts, f"{cell.question}: {outcome.type}: {outcome.message:.80}")


def _account(cell: Cell, outcome: Outcome, place: tuple[str, int] | None) -> str:
    """An error in words. The message of a hidden test's own error may be a secret."""
    arose_in_test = not place or place != outcome.frames[-1]
    is_secret = (
        cell.has_hidden_part
        and arose_in_test
        and outcome.type not in _REVEALING_NOTHING
    )
    error = f"{outcome.type:.60}" + ("." if is_secret else f": {outcome.message}")
    if place:
        return f"Line {place[1]} of {place[0]} stopped with {error}"
    return f"{'A test' if cell.role == 'test' else 'Your cell'} stopped with {error}"
