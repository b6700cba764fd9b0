"""Sums up which questions and tests a class found hard."""

from dataclasses import dataclass
from statistics import fmean

from timemarch_grader.cells import unmarked
from timemarch_grader.master import Cell, Master
from timemarch_grader.results import Result


@dataclass(frozen=True)
class Tally:
    """The points that the graded students got for a question or a test."""

    name: str
    about: str
    most: float
    points: list[float]

    @property
    def mean(self) -> float:
        """The class's mean."""
        return fmean(self.points)

    @property
    def full(self) -> int:
        """How many got every point."""
        return sum(points >= self.most for points in self.points)


def _hardest_first(tallies: list[Tally]) -> list[Tally]:
    counted = [tally for tally in tallies if tally.points and tally.most]
    return sorted(counted, key=lambda tally: tally.mean / tally.most)


def tallies_of_questions(results: list[Result]) -> list[Tally]:
    """The questions, with the written answers that have been marked so far."""
    tallies: dict[tuple[str, str], Tally] = {}
    for result in results:
        for about, slots in (("tests", result.tested), ("hand", result.by_hand)):
            for name, slot in slots.items():
                tally = tallies.setdefault(
                    (name, about), Tally(name, about, slot.most, [])
                )
                if slot.points is not None:
                    tally.points.append(slot.points)
    return _hardest_first(list(tallies.values()))


def tallies_of_tests(master: Master, results: list[Result]) -> list[Tally]:
    """The tests, before any override."""
    graded = [result.marks.tests for result in results if result.marks.tests]
    return _hardest_first(
        [
            Tally(cell.name, _about(cell), cell.points, [t[cell.name] for t in graded])
            for cell in master.cells
            if cell.role == "test"
        ]
    )


def _about(test: Cell) -> str:
    """The comment with which a test introduces itself to the student."""
    first_line = unmarked(test.blank).partition("\n")[0]
    if first_line.startswith("#"):
        return first_line.lstrip("# ")
    return "Hidden." if test.has_hidden_part else "Visible."
