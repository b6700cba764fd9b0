"""Runs ITTI's loop in blocks, and stops a run whose steps do not resolve it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.dense import NUMBERS_PER_BLOCK, StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.solution import Solution
from timemarch.core.types import Array
from timemarch.marching import grids
from timemarch.marching.backend import ACCEPTED, PLAIN, Backend
from timemarch.marching.drive import Integrator, StepsRemaining
from timemarch.marching.grids import Segment
from timemarch.precise import itti_loop as loop
from timemarch.precise.exponential import forced_response, precise_increment
from timemarch.precise.itti_output import Flow, IttiSteps
from timemarch.precise.recurrences import Recurrences
from timemarch.precise.steps import Operators


@dataclass
class IttiIntegrator(Integrator):
    """One run of ITTI.

    Attributes:
        runner: The back end of the loop. That of the events may differ.
        operators: Gives those for a step size.
        c: The table of series, whose row 0 holds the present state.
        samples: The points inside each step at which the remainder is checked.
    """

    runner: Backend
    code: Recurrences
    values: Array
    method: Callable[..., None]
    piece: Callable[..., tuple[float, float, float, float]]
    operators: Callable[[float], Operators]
    flow: Flow
    memory: loop.Memory
    c: Array
    t_end: float
    samples: int
    keeps_steps: bool
    has_events: bool

    def __post_init__(self) -> None:
        H, h = self.flow.H, self.flow.h
        self.step, self.taken, self.stats = abs(h), 0, np.zeros(3, np.int64)
        # Compiled events need a polynomial for each step.
        self.backend = (
            PLAIN if self.has_events and not self.flow.is_slow() else self.runner
        )
        self._spare, self._inputs = self.c[:2].copy(), list[Array]()
        self._last = IttiSteps(self.flow, np.empty(1), np.empty((1, 0)), [])
        self._misses = cache(partial(_quadrature_errors, H, self.operators))
        self.monitor = np.zeros((loop.MONITOR_ROWS, len(H)))
        self.monitor[loop.INITIAL] = self.c[0, : len(H)]
        self.monitor[loop.DURATION] = abs(h) / np.maximum(1, -h * H.diagonal())

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        h, earlier = self.flow.h, self.taken
        total = grids.step_count(segment.start, segment.end, abs(h))
        last = segment.end - (segment.start + h * (total - 1))
        is_whole = abs(last - h) <= checks.rounding_slack(segment.start, segment.end)
        width = len(self.flow.J) + self.flow.terms * len(y)
        most = min(2 * self.runner.steps_per_block, NUMBERS_PER_BLOCK // width)
        bound, view = cache(self._loop), self.runner.scalar_view
        while (done := self.taken - earlier) < total:
            whole = total - done - (not is_whole)
            count, size = (
                max(1, min(most, steps_remaining(), whole)),
                h if whole else last,
            )
            times = grids.grid_times(segment, abs(h), done, count)
            states, inputs = np.empty((count + 1, len(y))), np.empty((count, width))
            states[0], self.stats[ACCEPTED] = y, 0
            tables = (
                self.c,
                self._spare,
                self.monitor,
                times,
                states,
                inputs,
                self.stats,
            )
            run = bound(size)
            try:
                verdict = run(self.taken, self.samples, *map(view, tables))
            finally:
                k = int(self.stats[ACCEPTED])
                self._last = IttiSteps(
                    self.flow, times[: k + 1], states[: k + 1], [inputs[:k]]
                )
                if self.keeps_steps:
                    self._inputs.append(inputs[:k])
                yield self._last
            t, y, self.taken = float(times[k]), states[k], self.taken + k
            if verdict == loop.DIVERGED:
                bad = int(np.argmin(np.isfinite(self.c[:2, : len(y)]).all(axis=0)))
                raise IntegrationError(
                    f"the run diverged: component {bad} of the state or its derivative "
                    "is not finite. The solution blows up or leaves the domain of the "
                    "equations, or the step is too large: ITTI is explicit in its "
                    "nonlinear and delayed terms.",
                    t,
                    "not_finite",
                )
            self._check_quadrature(size, t)
            if verdict == loop.UNRESOLVED or t == self.t_end:
                self._check_remainder()

    def _loop(self, h: float) -> Callable[..., int]:
        """The loop for steps of size `h`, with what stays the same filled in."""
        operators, c, n = self.operators(h), self.c, len(self.flow.H)
        f, z = np.split(c[:-1, self.code.time_column + 1 :], [n], axis=1)
        lagged = np.zeros((len(operators.s) + 1, len(self.memory.source)))
        parts = c[0, :n], z[0, : len(self.flow.J)], f, lagged, operators, np.empty(n)
        step = self.runner.specialize_in_place(self.method, *parts)
        run = self.runner.loop(loop.march_itti, self.code.expand, step, self.piece)
        return partial(run, loop.StepArguments(*parts), self.memory, self.values)

    def _check_quadrature(self, h: float, t: float) -> None:
        errors = self._misses(h) * self.monitor[loop.INTEGRAND]
        sizes = np.maximum(abs(self.monitor[loop.INITIAL]), self.monitor[loop.RANGE])
        if (bad := np.flatnonzero(errors > 0.01 * sizes)).size:
            raise IntegrationError(
                f"step = {abs(h):g} is too long for the quadrature. The linear part is "
                f"so fast that state {bad[0]} errs by over a hundredth of its size in "
                "one step. Take a shorter step, or raise romberg.",
                t,
                "unresolved",
            )

    def _check_remainder(self) -> None:
        """Raise if the remainder's polynomial has caused more than round-off."""
        sizes, worst = self.monitor[loop.RANGE], self.monitor[loop.WORST]
        if not (worst > loop.GROSS * sizes).any():
            return
        self.code.magnitudes(self._spare, self.values, noise := np.empty(len(sizes)))
        np.fmax(sizes, 1e4 * checks.EPS * abs(self.flow.h) * noise, out=sizes)
        if (bad := np.flatnonzero(worst > loop.GROSS * sizes)).size:
            raise IntegrationError(
                f"step = {self.step:g} does not resolve the nonlinear term of equation "
                f"{bad[0]}. The solution blows up here, or a pulse is briefer than the "
                "step, or the run has diverged. Take a shorter step.",
                self.monitor[loop.T_WORST, bad[0]],
                "unresolved",
            )

    def work(self) -> dict[str, int]:
        return {"nfev": int(self.stats[loop.EXPANSIONS])}

    def result(self, **fields: Any) -> Solution:
        if (path := fields["interpolant"]) is not None and fields["nsteps"]:
            ends = path.t[1:], path.y[1:]
            if (k := len(path) - 1 - self.taken) >= 0:  # an event may have cut it
                ends = ends[0].copy(), ends[1].copy()
                ends[0][-1], ends[1][-1] = self._last.t[k + 1], self._last.y[k + 1]
            fields["interpolant"] = IttiSteps(
                self.flow, path.t, path.y, self._inputs, ends
            )
        return super().result(**fields)


def _quadrature_errors(
    H: Array, operators: Callable[[float], Operators], h: float
) -> Array:
    """The rule's error on each state's response to a unit input, where it is gross."""
    if np.linalg.norm(H * h, 1) < 2:  # any error is then the usual one of a crude rule
        return np.zeros(len(H))
    exact = forced_response(H, np.eye(len(H)), 0 * H, h, precise_increment).diagonal()
    terms = operators(h).W.diagonal(axis1=1, axis2=2)
    miss = np.abs(terms.sum(axis=0) - exact)
    return miss * (miss > 0.02 * np.abs(terms).sum(axis=0))
