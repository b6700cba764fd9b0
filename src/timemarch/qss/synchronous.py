"""Runs the loop of MCQSS and its kin in blocks."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from timemarch.core.dense import NUMBERS_PER_BLOCK, StepBlock
from timemarch.core.rhs import require_finite
from timemarch.qss.integrator import FIRST_SAMPLE, QuantizedIntegrator, Task
from timemarch.qss.methods import SynchronousRule
from timemarch.qss.multipoint import (
    ALLOWANCE,
    MAX_RESTING_STEP,
    MAX_STEP,
    STOP,
    march_together,
)
from timemarch.qss.result import QssSolution


class SynchronousRun(QuantizedIntegrator):
    """A run in which all states step together."""

    def __init__(self, task: Task, rule: SynchronousRule) -> None:
        super().__init__(task)
        self.rule, self.y, quantum = rule, self.evaluator.y0, self.quantum
        self.levels = np.array(
            [self.y - quantum, self.y + quantum, quantum, 0 * quantum]
        )
        span, step = self.end - self.start, self.max_step
        self.limits = np.array([self.end, step, math.inf, 0, self.start, span, step])
        if self.evaluator.timed:
            self.limits[[MAX_STEP, MAX_RESTING_STEP]] = (
                self.max_timed_step,
                self.max_resting_step,
            )
            self.limits[ALLOWANCE] = max(FIRST_SAMPLE * span, 4 * math.ulp(self.start))

    @cached_property
    def _loop(self) -> Callable[..., None]:
        return self.backend.loop(march_together, self.evaluator.whole(), self.rule.step)

    def advance(self, stop: float, iterations: int) -> Iterator[StepBlock]:
        size, taken = len(self.y), np.zeros(1, np.int64)
        iterations = min(iterations, 1 + NUMBERS_PER_BLOCK // size)
        times, path = np.empty(iterations + 1), np.empty((iterations + 1, size))
        times[0], path[0], self.limits[STOP] = self.now, self.y, stop
        try:
            self._loop(self.levels, self.limits, iterations, times, path, taken)
        finally:
            good = int(taken[0]) - (not np.isfinite(path[taken[0]]).all())
            yield StepBlock.straight(self.sign * times[: good + 1], path[: good + 1])
        self.now, self.y, self.iterations = (
            times[good],
            path[good],
            self.iterations + good,
        )
        self.numbers_kept = self.keeps_path * self.iterations * (4 * size + 2)
        advice = (
            "The solution blows up or leaves the domain of f, "
            "or the method chose a step that is not positive."
        )
        require_finite("the next state", path[taken[0]], self.sign * self.now, advice)

    def result(self, **fields: Any) -> QssSolution:
        return super().result(**fields, event_counts=self.levels[3].astype(int))
