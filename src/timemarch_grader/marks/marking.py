"""Marks one submission: the student's answers, between the master's own cells."""

import threading
from dataclasses import dataclass, field
from functools import cached_property

from timemarch_grader import ClassroomError
from timemarch_grader.intake.master import Cell, Master
from timemarch_grader.intake.submission import Submission
from timemarch_grader.marks.scoring import NOT_ANSWERED, Marks, record
from timemarch_grader.running.outcomes import Outcome
from timemarch_grader.running.plan import Names, Plan
from timemarch_grader.running.planning import names_in, step_for
from timemarch_grader.running.sandbox import Sandbox
from timemarch_grader.running.schedule import schedule
from timemarch_grader.running.supervisor import (
    Crashed,
    Idle,
    Limits,
    MachineFault,
    Stopped,
    running,
)

START_UP_SECONDS = 60  # for the master's own cells, which import the libraries
MOST_STOPPED_OWN_CELLS = 3
_START_UP = Cell("start-up", "start", "", True, "", "", 0)
_STUDENTS = ("answer", "written", "own")


@dataclass
class _Attempts:
    """What the runs of one submission have shown so far.

    Attributes:
        lost: Why each question that broke a limit is lost.
        crashed: The questions during which a process has died.
        outcomes: Those of the last run, each cell at its best.
        revised: The questions whose answer a hidden test rejected and later accepted.
    """

    lost: dict[str, str] = field(default_factory=dict)
    crashed: set[str] = field(default_factory=set)
    is_provisional: bool = False
    outcomes: dict[Cell, Outcome] = field(default_factory=dict)
    methods: list[str] = field(default_factory=list)
    revised: set[str] = field(default_factory=set)

    def note(self, question: str, stop: Stopped) -> None:
        if isinstance(stop, Crashed) and question not in self.crashed:
            self.crashed.add(question)
        else:
            self.lost[question] = str(stop)
            self.is_provisional |= isinstance(stop, Crashed | Idle)

    def keep_best(self, cell: Cell, outcome: Outcome) -> None:
        earlier = self.outcomes.get(cell)
        if outcome.kind != "skipped" and (
            earlier is None
            or earlier.kind in ("blank", "lookup")
            or outcome.points_of(cell.points) > earlier.points_of(cell.points)
        ):
            self.outcomes[cell] = outcome
            if earlier and cell.has_hidden_part and earlier.is_verdict:
                self.revised.add(cell.question)


@dataclass
class Marker:
    """Marks submissions of one assignment; several threads may share it.

    Attributes:
        methods: From the marks of the model answers; see `TrustedSide`.
    """

    master: Master
    limits: Limits
    sandbox: Sandbox | None
    methods: list[str] = field(default_factory=list)
    cancel: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def _names(self) -> Names:
        return names_in(self.master)

    def mark(self, work: Submission, student_id: str) -> Marks:
        """Run the work with the numbers that belong to `student_id`."""
        try:
            return self._marks(work, *self._attempts(work, student_id, self.methods))
        except MachineFault as fault:
            ungraded = f"not graded: {fault}; run the command again"
            return Marks(ungraded=ungraded, is_provisional=True)

    def mark_model(self, student_id: str) -> Marks:
        """Run the model answers, and refuse the master unless they get full marks.

        A missing library or a faulty test must not become a zero for the whole class.
        """
        work = Submission({cell.name: cell.source for cell in self.master.cells})
        try:
            cells, attempts = self._attempts(work, student_id, None)
        except MachineFault as fault:
            raise ClassroomError(f"The master could not be run: {fault}.") from None
        marks = self._marks(work, cells, attempts)
        if marks.points != self.master.points or marks.doubts:
            failures = [_failure(*pair, cells) for pair in attempts.outcomes.items()]
            raise ClassroomError(
                "The master's own answers do not get full marks here, so nothing was "
                "released or graded.\n"
                + "\n".join(filter(None, [*failures, *marks.doubts]))
                + "\nTests run in a process of their own, and get only data from the "
                'answers: see "Writing a master" in docs/grading.md.'
            )
        return marks

    def _attempts(
        self, work: Submission, student_id: str, methods: list[str] | None
    ) -> tuple[list[Cell], _Attempts]:
        """Run the work, and after each stop again without the question that is lost."""
        cells, attempts = schedule(self.master, work, student_id), _Attempts()
        shown = {part.name for parts in work.parts.values() for part in parts}
        while True:
            left = [_START_UP, *_not_lost(cells, attempts)]
            steps = [step_for(cell, student_id, cell.name in shown) for cell in left]
            if self._run(left, Plan(steps, self._names, methods), work, attempts):
                return cells, attempts

    def _run(
        self, cells: list[Cell], plan: Plan, work: Submission, attempts: _Attempts
    ) -> bool:
        """Say whether the run reached its end."""
        attempts.outcomes, has_begun = {}, False
        with running(plan, work.files, self.limits, self.sandbox, self.cancel) as run:
            for cell in cells:
                has_begun |= cell.role in _STUDENTS
                least = START_UP_SECONDS * (cell.role in ("start", "given"))
                try:
                    outcome = run.next_outcome(max(self.limits.seconds, least))
                except Stopped as stop:
                    if not has_begun:
                        cause = run.start_up_error() or f"{cell.name} {stop}"
                        raise MachineFault(f"start-up failed: {cause}") from None
                    attempts.note(cell.question or cell.name, stop)
                    return False
                attempts.keep_best(cell, outcome)
            attempts.methods = run.methods
        return True

    def _marks(self, work: Submission, cells: list[Cell], attempts: _Attempts) -> Marks:
        marks = Marks(dict.fromkeys(self.master.points, 0.0), doubts=list(work.doubts))
        marks.written = {c.name: work.text_of(c.name) for c in self.master.by_hand}
        marks.tests = {c.name: 0.0 for c in self.master.cells if c.role == "test"}
        marks.versions = {name: work.version_of(name) for name in work.answers}
        marks.versions |= {name: work.version_of(name) for name in marks.written}
        marks.is_provisional, marks.methods = attempts.is_provisional, attempts.methods
        for name, reason in attempts.lost.items():
            marks.doubts.append(f"{name} {reason}")
            marks.remarks[name] = [f"Your code {reason}."]
        # A correction cannot be told from a second guess, so the lecturer decides.
        for name in sorted(attempts.revised - set(attempts.lost)):
            marks.doubts.append(f"{name} has two answers, and the later one counts")
        own = {c.name for c in cells if c.role in _STUDENTS}
        untouched = {
            cell.name
            for cell in self.master.cells
            if cell.role == "answer"
            and cell.name in work.answers
            and not work.has_attempted(cell)
        }
        for cell, outcome in attempts.outcomes.items():
            if cell.question not in attempts.lost:
                record(marks, cell, outcome, own, cell.question in untouched)
        if marks.points and not any(marks.points.values()) and not marks.doubts:
            is_open = any(NOT_ANSWERED in texts for texts in marks.remarks.values())
            marks.doubts.append(
                "no test passed" + (", with questions not answered" * is_open)
            )
        return marks


def _not_lost(cells: list[Cell], attempts: _Attempts) -> list[Cell]:
    stopped = sum(cell.role == "own" and cell.name in attempts.lost for cell in cells)
    return [
        cell
        for cell in cells
        if (cell.question or cell.name) not in attempts.lost
        and not (cell.role == "own" and stopped >= MOST_STOPPED_OWN_CELLS)
    ]


def _failure(cell: Cell, outcome: Outcome, cells: list[Cell]) -> str:
    """For the lecturer: the line of the master at which a cell failed, if it did."""
    if outcome.kind == "passed":
        earned = outcome.points_of(cell.points)
        is_short = cell.role == "test" and earned < cell.points
        return f"{cell.name} gives {earned:g} of {cell.points:g} points." * is_short
    sources = {c.name: c.source.split("\n") for c in cells}
    lines = [
        f"{name}, line {line}: {sources[name][line - 1].strip()}"
        for name, line in outcome.frames
        if 0 < line <= len(sources.get(name, []))
    ]
    error = f"{outcome.type}: {outcome.message}".removesuffix(": ")
    return "\n  ".join([*(lines or [cell.name]), error])
