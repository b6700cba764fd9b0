"""Joins a student's automatic marks with the lecturer's."""

from dataclasses import dataclass, replace

from timemarch_grader.intake.cells import version
from timemarch_grader.intake.master import Master
from timemarch_grader.intake.roster import Student
from timemarch_grader.marks.handmarks import (
    OVERRIDES,
    WRITTEN,
    HandMark,
    HandMarks,
    Key,
)
from timemarch_grader.marks.scoring import Marks


@dataclass(frozen=True)
class Slot:
    """A place for a mark by hand: a written answer, or an automatic mark to overrule.

    Attributes:
        version: That of the answer as it is now.
    """

    most: float
    version: str
    given: HandMark
    automatic: float | None = None

    @property
    def is_stale(self) -> bool:
        """Whether the mark was given to an answer that has since changed."""
        return self.given.mark is not None and self.given.version != self.version

    @property
    def points(self) -> float | None:
        """What the question counts for."""
        return self.automatic if self.given.mark is None else self.given.mark


def _sum(slots: dict[str, Slot]) -> float | None:
    points = [slot.points for slot in slots.values() if slot.points is not None]
    return round(float(sum(points)), 9) if len(points) == len(slots) else None


@dataclass(frozen=True)
class Result:
    """All that is known of one student's assignment.

    Attributes:
        marks: With the lecturer's overrides in its points and its status.
    """

    student: Student
    marks: Marks
    tested: dict[str, Slot]
    by_hand: dict[str, Slot]

    @property
    def total(self) -> float | None:
        """The points of the questions that tests mark."""
        return None if self.marks.ungraded and not self.tested else _sum(self.tested)

    @property
    def written(self) -> float | None:
        """The points of the written answers, once each has its mark."""
        is_open = any(slot.is_stale for slot in self.by_hand.values())
        is_absent = self.marks.ungraded and not self.by_hand and self.total is None
        return None if is_open or is_absent else _sum(self.by_hand)

    @property
    def final(self) -> float | None:
        """All the points, once the marking is complete."""
        total, written = _sum(self.tested), self.written
        is_open = any(slot.is_stale for slot in self.tested.values())
        if total is None or written is None or is_open:
            return None
        return round(total + written, 9)


def result_of(
    student: Student, marks: Marks, master: Master, hand_marks: HandMarks
) -> Result:
    """Look up the lecturer's marks for one student."""

    def slot(sheet: str, question: str, most: float) -> Slot:
        given = hand_marks.get(Key(sheet, question, student.id), HandMark())
        now = marks.versions.get(question) or version(marks.written.get(question, ""))
        if sheet == WRITTEN:
            return Slot(most, now, given)
        automatic = marks.points.get(question)
        return Slot(most, version(f"{now} {automatic}"), given, automatic)

    tested = {name: slot(OVERRIDES, name, most) for name, most in master.points.items()}
    by_hand = {c.name: slot(WRITTEN, c.name, c.points) for c in master.by_hand}
    stale = [name for name, s in (*tested.items(), *by_hand.items()) if s.is_stale]
    overruled = [name for name, s in tested.items() if s.given.mark is not None]
    joined = replace(
        marks,
        points={name: s.points for name, s in tested.items() if s.points is not None},
        doubts=marks.doubts + [f"{n} has changed since it was marked" for n in stale],
        notes=marks.notes + [f"{name} is overridden" for name in overruled],
    )
    return Result(student, joined, tested, by_hand)
