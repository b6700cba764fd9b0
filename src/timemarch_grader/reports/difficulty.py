"""Sums up which questions and tests a class found hard."""

from dataclasses import dataclass
from statistics import fmean

from timemarch_grader.intake.cells import unmarked
from timemarch_grader.intake.master import Cell, Master
from timemarch_grader.marks.results import Result


@dataclass(frozen=True)
class Score:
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


def _hardest_first(scores: list[Score]) -> list[Score]:
    counted = [score for score in scores if score.points and score.most]
    return sorted(counted, key=lambda score: score.mean / score.most)


def scores_of_questions(results: list[Result]) -> list[Score]:
    """The questions, with the written answers that have been marked so far."""
    scores: dict[tuple[str, str], Score] = {}
    for result in results:
        for about, slots in (("tests", result.tested), ("hand", result.by_hand)):
            for name, slot in slots.items():
                score = scores.setdefault(
                    (name, about), Score(name, about, slot.most, [])
                )
                if slot.points is not None:
                    score.points.append(slot.points)
    return _hardest_first(list(scores.values()))


def scores_of_tests(master: Master, results: list[Result]) -> list[Score]:
    """The tests, before any override."""
    graded = [result.marks.tests for result in results if result.marks.tests]
    return _hardest_first(
        [
            Score(cell.name, _about(cell), cell.points, [t[cell.name] for t in graded])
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
