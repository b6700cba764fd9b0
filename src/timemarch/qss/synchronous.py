"""Runs the loop of MCQSS and its kin in blocks."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from timemarch.core.dense import NUMBERS_PER_BLOCK, StepBlock
from timemarch.core.rhs import require_finite
from timemarch.qss.integrator import FIRST_LOOK, QuantizedIntegrator
from timemarch.qss.methods import SynchronousRule
from timemarch.qss.multipoint import march_together
from timemarch.qss.result import QssSolution


class SynchronousRun(QuantizedIntegrator):
    """A run in which all states step together."""

    def __init__(self, rule: SynchronousRule, keeps_path: bool, *task: Any) -> None:
        super().__init__(*task)
        self.rule, self.keeps_path = rule, keeps_path
        self.now, self.turns, self.numbers_kept = self.start, 0, 0
        self.y, quantum = self.evaluator.y0, self.quantum
        self.levels = np.array(
            [self.y - quantum, self.y + quantum, quantum, 0 * quantum]
        )
        span = self.end - self.start
        self.limits = np.array([self.end, self.max_step, math.inf, 0, self.start, span])
        if self.evaluator.timed:
            first = max(FIRST_LOOK * span, 4 * math.ulp(self.start))
            self.limits[1:3] = self.max_timed_step, first

    @cached_property
    def _loop(self) -> Any:
        functions = self.evaluator.whole(), self.rule.step
        return self.backend.loop(march_together, *functions)

    def advance(self, stop: float, turns: int) -> Iterator[StepBlock]:
        size, taken = len(self.y), np.zeros(1, np.int64)
        turns = min(turns, 1 + NUMBERS_PER_BLOCK // size)
        times, path = np.empty(turns + 1), np.empty((turns + 1, size))
        times[0], path[0], self.limits[0] = self.now, self.y, stop
        try:
            self._loop(self.levels, self.limits, turns, times, path, taken)
        finally:
            good = int(taken[0]) - (not np.isfinite(path[taken[0]]).all())
            yield StepBlock.straight(self.sign * times[: good + 1], path[: good + 1])
        self.now, self.y, self.turns = times[good], path[good], self.turns + good
        self.numbers_kept = self.keeps_path * self.turns * (4 * size + 2)
        advice = (
            "The solution blows up or leaves the domain of f, "
            "or the method chose a step that is not positive."
        )
        require_finite("the next state", path[taken[0]], self.sign * self.now, advice)

    def result(self, **fields: Any) -> QssSolution:
        return super().result(**fields, event_counts=self.levels[3].astype(int))
