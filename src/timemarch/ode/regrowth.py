"""Finds a state that has fallen to its default `atol`, and then grows by instability.

Its error grows with it, as when a population recovers from a collapse. No solver can
know that in advance, so the run is repeated with relative error control for that state.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

import numpy as np

from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.solution import Solution
from timemarch.core.types import Array, Rhs
from timemarch.ode.control import ScaledAtol

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result", bound=Solution)

UNRESOLVED = 1000  # a state below this many times its atol has under three digits
MOST_STATES = 12  # whose Jacobian is differenced
SAMPLES = 10  # over the span, since an implicit method can suppress the growth


class Regrowth(IntegrationError):
    """Asks for the run to be repeated with this `atol`."""

    atol: ScaledAtol


def repeats_after_regrowth(
    solver: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """`solver`, run again as often as it raises `Regrowth`. All calls of f count."""

    @functools.wraps(solver)
    def repeating(*args: Any, **options: Any) -> Result:
        nfev = 0
        while True:
            try:
                run = solver(*args, **options)
            except Regrowth as regrowth:
                options["atol"], nfev = regrowth.atol, nfev + regrowth.partial.nfev
            else:
                run.nfev += nfev
                return run

    return repeating


class RegrowthCheck:
    """Watches one run, whose `default` gives `atol()` for each state."""

    def __init__(
        self, f: Rhs, default: ScaledAtol, atol: Callable[[], Array], span: float
    ) -> None:
        self.f, self.default, self.atol, self.span = f, default, atol, span
        self._was_resolved: Array | bool = False
        self._has_lost, self._period = False, np.inf

    def checked(self, blocks: Iterator[StepBlock]) -> Iterator[StepBlock]:
        """The `blocks`, up to one in which an unresolved state is unstable."""
        for steps in blocks:
            # No default atol exceeds the factor, so one comparison usually decides.
            smallest = np.abs(steps.y[0 if self._has_lost else 1 :]).min(initial=np.inf)
            if smallest < UNRESOLVED * self.default.factor:
                self._examine(steps)
            elif len(steps):
                self._was_resolved, self._has_lost = True, False
            yield steps

    def _examine(self, steps: StepBlock) -> None:
        is_resolved = np.abs(steps.y) >= UNRESOLVED * self.atol()
        was_resolved = np.logical_or.accumulate(is_resolved) | self._was_resolved
        self._was_resolved = was_resolved[-1]
        is_lost = was_resolved & ~is_resolved & (steps.y != 0)
        is_lost[:, list(self.default.relative)] = False
        self._has_lost = bool(is_lost[-1].any())
        if not is_lost.any():
            return
        # An oscillation about that size returns all the time; only the first counts.
        returns = np.flatnonzero((is_lost[:-1] & is_resolved[1:]).any(axis=1))
        for n in returns[np.diff(returns, prepend=-np.inf) > 4]:
            self._require_stable(float(steps.t[n]), steps.y[n], is_lost[n])
        lost = np.flatnonzero(is_lost.any(axis=1))
        periods = np.floor(SAMPLES * (steps.t[lost] / self.span))
        for n in lost[np.diff(periods, prepend=self._period) != 0]:
            self._require_stable(float(steps.t[n]), steps.y[n], is_lost[n], True)
        self._period = periods[-1]

    def _require_stable(
        self, t: float, y: Array, is_lost: Array, only_if_growing: bool = False
    ) -> None:
        (states,) = np.nonzero(is_lost)
        if len(states) > MOST_STATES:
            return
        try:
            # In units of each state's present size, so that the matrix is well scaled.
            rates = self.f(t, y)[states] / y[states]
            weights = np.abs(y[states] / self.atol()[states])
            growth = (weights / weights.max()) ** 2 @ rates.real * self.span
            if only_if_growing and not growth > 0:
                return
            halved = np.where(states[:, None] == np.arange(len(y)), y / 2, y)
            columns = [rates - self.f(t, z)[states] / y[states] for z in halved]
        except IntegrationError:  # outside the domain of f
            return
        J = 2 * np.transpose(columns)
        if not np.isfinite(J).all():
            return
        forcing = weights * (rates - J.sum(axis=1))
        if np.abs(forcing).max() > np.abs(weights * rates).max() / 2:
            return
        values, vectors = np.linalg.eig(J)
        if (growing := values.real * self.span > 1).any():
            found = states[np.abs(vectors[:, growing]).max(axis=1) > 1e-6].tolist()
            regrowth = Regrowth(f"y[{found[0]}] grows from below its atol.", t)
            relative = (*self.default.relative, *found)
            regrowth.atol = replace(self.default, relative=relative)
            raise regrowth
