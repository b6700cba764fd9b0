"""What the integrators of asynchronous and of synchronous methods share."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from timemarch.core.dense import NUMBERS_PER_BLOCK, StepBlock
from timemarch.core.rhs import require_finite
from timemarch.core.types import Array
from timemarch.marching.drive import Integrator, StepsRemaining
from timemarch.marching.grids import Segment
from timemarch.qss.budget import Budget
from timemarch.qss.result import QssSolution
from timemarch.qss.systems import CALLS, EARLIEST, Evaluator

# Where f depends on time, it is sampled this often in the span at least: while all its
# states move, and while one is at rest. The irrational part keeps the samples out of
# step with an input whose period divides the span.
SAMPLES, SAMPLES_AT_REST = 100 + math.sqrt(2), 1000 + math.sqrt(2)
FIRST_SAMPLE = 1e-6


class Task(NamedTuple):
    """What `solve_qss` has been asked, whatever the method."""

    evaluator: Evaluator
    t_span: tuple[float, float]
    quantum: Array
    max_step: float | None
    budget: Budget
    keeps_path: bool


class QuantizedIntegrator(Integrator):
    """A run whose own clock, `sign` times the caller's, always runs forward.

    Attributes:
        iterations: The events and the refreshes of f so far.
        numbers_kept: About how many numbers the result would hold now.
    """

    def __init__(self, task: Task) -> None:
        self.evaluator, t_span, self.quantum, max_step, self.budget = task[:5]
        self.sign, self.backend = self.evaluator.sign, self.evaluator.backend
        self.start, self.end = (self.sign * t for t in t_span)
        self.max_step, self.keeps_path = max_step or math.inf, task.keeps_path
        self.max_timed_step = max_step or (self.end - self.start) / SAMPLES
        self.max_resting_step = max_step or (self.end - self.start) / SAMPLES_AT_REST
        if not self.evaluator.sparse:  # whose components have a check of their own
            f, sign = self.evaluator.plain().whole(), self.sign
            self.rhs = lambda t, y: sign * f(sign * t, y)
        self.now, self.iterations, self.numbers_kept = self.start, 0, 0

    def advance(self, stop: float, iterations: int) -> Iterator[StepBlock]:
        """Take at most so many `iterations` toward `stop`."""
        raise NotImplementedError

    def has_reached(self, stop: float) -> bool:
        """Whether no iteration is left before `stop`, or at it."""
        return self.now >= stop

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        evaluator, budget = self.evaluator, self.budget
        start, stop, *evaluator.rhs_state[EARLIEST:] = (self.sign * t for t in segment)
        if start == self.start:
            derivative = evaluator.check_start(start, self.end)
            advice = "Check the initial state and the domain of f."
            require_finite("f(t, y)", derivative, segment.start, advice)
        # Short blocks let the budget, the progress bar and Ctrl-C act in time.
        block = max(16, NUMBERS_PER_BLOCK // evaluator.width)
        block = block if self.backend.is_compiled else 512
        next_check = self.iterations + 100 * len(y)
        while True:
            count = min(block, steps_remaining(), budget.limit - self.iterations)
            for steps in self.advance(stop, max(1, count)):
                yield steps
                y = steps.y[-1]
            has_reached = self.has_reached(stop)
            if self.iterations >= next_check or (has_reached and stop == self.end):
                evaluator.check_dependencies(self.now, y, self.start)
                next_check = 16 * self.iterations
            if has_reached:
                return
            ends = self.sign * self.now, self.sign * self.end
            budget.check(self.iterations, *ends, self.numbers_kept)

    def result(self, **fields: Any) -> QssSolution:
        calls = int(self.evaluator.rhs_state[CALLS])
        return QssSolution(**fields, nfev=calls, nscalar=calls * self.evaluator.width)
