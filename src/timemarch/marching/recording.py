"""Turns the steps of a run into its result, keeping only what was asked for."""

from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np

from timemarch.core.dense import NO_REJECTIONS, StepBlock
from timemarch.core.types import Array
from timemarch.marching.budget import check_memory_in_run

LEAST_BLOCK = 32  # steps; a block of one takes ten times the memory of its numbers


class Recorder:
    """Collects blocks of steps. With `t_eval` its memory does not grow with them."""

    def __init__(
        self,
        t_span: tuple[float, float],
        y0: Array,
        t_eval: Array | None = None,
        dense: bool = False,
    ) -> None:
        self.t_start = self.t = t_span[0]
        self.y = y0
        self.nsteps = self.nrejected = 0
        self.keeps_steps = t_eval is None or dense
        self._sign = 1.0 if t_span[1] >= t_span[0] else -1.0
        self._blocks: list[StepBlock] = []
        self._pieces: list[StepBlock] = []  # of the next block
        self._rejected = [NO_REJECTIONS]
        self._t_eval = t_eval
        if t_eval is not None:
            self._rising_t_eval = t_eval if self._sign > 0 else -t_eval
            self._outputs = np.empty((len(t_eval), len(y0)), y0.dtype)
            self._reached = self._count_up_to(self.t)
            self._outputs[: self._reached] = y0

    def _count_up_to(self, t: float) -> int:
        return bisect_right(self._rising_t_eval, self._sign * t)

    def add(self, steps: StepBlock) -> None:
        """Record a block that starts where the last one ended."""
        self.nrejected += len(steps.rejected)
        if self.keeps_steps and len(steps.rejected):
            self._rejected.append(steps.rejected)
        if len(steps) == 0:
            return
        if self.keeps_steps:
            check_memory_in_run(len(self.y), self.nsteps, self.t)
            self._pieces.append(steps)
            if (self.nsteps % LEAST_BLOCK) + len(steps) >= LEAST_BLOCK:
                self._blocks.append(StepBlock.join(self._pieces))
                self._pieces = []
        self.t, self.y = float(steps.t[-1]), steps.y[-1]
        self.nsteps += len(steps)
        if self._t_eval is not None:
            if steps.t[0] == steps.t[-1]:  # an output at a jump is the state after it
                self._reached = bisect_left(self._rising_t_eval, self._sign * self.t)
            due = slice(self._reached, self._count_up_to(self.t))
            if due.stop > due.start:
                self._outputs[due] = steps(self._t_eval[due])
                self._reached = due.stop

    def fields(self, *, append_final: bool = False) -> dict[str, Any]:
        """The arguments of `Solution` that describe the path so far.

        `append_final` adds the last point to the outputs of `t_eval`.
        """
        steps = self._path() if self.keeps_steps else None
        if self._t_eval is None:
            assert steps is not None
            t, y = steps.t[: self.nsteps + 1], steps.y[: self.nsteps + 1]
        else:
            t, y = self._t_eval[: self._reached], self._outputs[: self._reached]
            if append_final and (t.size == 0 or t[-1] != self.t):
                t, y = np.append(t, self.t), np.vstack([y, self.y])
        return {
            "t": t.copy(),
            "y": y.T.copy(),
            "t_start": self.t_start,
            "t_final": self.t,
            "y_final": self.y.copy(),
            "nsteps": self.nsteps,
            "nrejected": self.nrejected,
            "rejected": np.concatenate(self._rejected),
            "interpolant": steps,
        }

    def _path(self) -> StepBlock:
        if self._blocks or self._pieces:
            self._blocks, self._pieces = (
                [StepBlock.join(self._blocks + self._pieces)],
                [],
            )
            return self._blocks[0]
        return StepBlock.straight([self.t] * 2, np.array([self.y] * 2))
