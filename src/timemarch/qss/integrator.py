"""What the marchers of asynchronous and of synchronous methods share."""

import math
from collections.abc import Iterator
from typing import Any

from timemarch.core.dense import NUMBERS_PER_BLOCK, StepBlock
from timemarch.core.rhs import require_finite
from timemarch.core.types import Array
from timemarch.marching.backend import choose_backend
from timemarch.marching.drive import Integrator, StepsRemaining
from timemarch.marching.segments import Segment
from timemarch.qss.budget import Budget
from timemarch.qss.result import QssSolution
from timemarch.qss.systems import CALLS, EARLIEST, Evaluator

# Where f depends on time, it is looked at this often at least. The odd number keeps
# the looks out of step with an input whose period divides the span.
LOOKS = 100 + math.sqrt(2)
FIRST_LOOK = 1e-6


class QuantizedIntegrator(Integrator):
    """A run whose own clock, `sign` times the caller's, always runs forward.

    Attributes:
        turns: The events and the refreshes of f so far.
        numbers_kept: About how many numbers the result would hold now.
    """

    now: float
    turns: int
    numbers_kept: int

    def __init__(
        self,
        evaluator: Evaluator,
        t_span: tuple[float, float],
        quantum: Array,
        max_step: float | None,
        budget: Budget,
    ) -> None:
        self.evaluator, self.quantum, self.budget = evaluator, quantum, budget
        self.sign, self.compiled = evaluator.sign, evaluator.compiled
        self.backend = choose_backend(self.compiled)
        self.start, self.end = (self.sign * t for t in t_span)
        self.max_step = max_step or math.inf
        self.max_timed_step = max_step or (self.end - self.start) / LOOKS

    def advance(self, stop: float, turns: int) -> Iterator[StepBlock]:
        """Take up to `turns` turns toward `stop`."""
        raise NotImplementedError

    def has_reached(self, stop: float) -> bool:
        """Whether no turn is left before `stop`, or at it."""
        return self.now >= stop

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        evaluator, budget = self.evaluator, self.budget
        start, stop, *evaluator.ledger[EARLIEST:] = (self.sign * t for t in segment)
        if start == self.start:
            advice = "Check the start and the domain of f."
            require_finite(
                "f(t, y)", evaluator.check_start(start), segment.start, advice
            )
        # Short blocks leave room for the budget, the progress bar and Ctrl-C.
        block = max(16, NUMBERS_PER_BLOCK // evaluator.width) if self.compiled else 512
        while True:
            turns = min(block, steps_remaining(), budget.limit - self.turns)
            yield from self.advance(stop, max(1, turns))
            if self.has_reached(stop):
                return
            ends = self.sign * self.now, self.sign * self.end
            budget.check(self.turns, *ends, self.numbers_kept)

    def result(self, **fields: Any) -> QssSolution:
        calls = int(self.evaluator.ledger[CALLS])
        return QssSolution(**fields, nfev=calls, nscalar=calls * self.evaluator.width)
