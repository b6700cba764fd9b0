"""Stops a run of fixed steps at a blow-up, which a step could otherwise pass over.

Growth that accelerates may be a blow-up, a pulse, or a step that is too large to be
stable. Only an adaptive solver can tell which, so one is run across the doubtful steps.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array, Rhs

BEHIND, AHEAD = 8, 32  # steps around a doubtful one that the adaptive solver covers
MOST_ATTEMPTS = 3000  # of the adaptive solver, which may find the problem stiff
GROWTH = 1.3  # of the derivative from one step to the next, which they hardly resolve

AdaptiveSteps = Callable[[float, Array, float], Iterator[StepBlock]]


class BlowUpCheck:
    """Watches the fixed steps of one segment.

    `adaptive_steps(t, y, t_end)` yields the steps of the adaptive solver.
    """

    def __init__(self, f: Rhs, adaptive_steps: AdaptiveSteps, t_end: float) -> None:
        self.f, self.adaptive_steps, self.t_end = f, adaptive_steps, t_end
        self._verified: tuple[float, Array] | None = None  # where that solver stopped
        self._attempts, self._linear_until = 0, math.nan

    def checked(
        self, blocks: Iterator[StepBlock], t: float, y: Array, f0: Array
    ) -> Iterator[StepBlock]:
        """The steps that end before any blow-up."""
        sign, pole = math.copysign(1, self.t_end - t), None
        # The initial derivative enters as a step that came before the first.
        times, states = np.array([t]), y[:, None]
        records, peaks = np.abs(f0), np.zeros(len(y))
        for steps in blocks:
            kept = len(times) - 1
            times = np.concatenate([times[:-1], steps.t])
            states = np.concatenate([states[:, :-1], steps.y.T], axis=1)
            # A state that stays near its earlier sizes is not blowing up.
            sizes = np.abs(states - y[:, None]).max(axis=1)
            if pole is None and (sizes > 1.1 * peaks).any():
                peaks = np.maximum(peaks, sizes)
                is_first = times[0] == t
                doubtful, records = _doubtful(
                    times, states, f0 * is_first, records, kept
                )
                for index, which in doubtful:
                    if self._is_linear(times, states, index, which):
                        continue
                    if (pole := self._pole(times, states, index)) is not None:
                        break
            if pole is not None and sign * (steps.t[-1] - pole) >= 0:
                yield steps.first(max(0, int(np.sum(sign * (steps.t - pole) < 0)) - 1))
                cause = "the solution or its derivative blows up here."
                raise IntegrationError(cause, pole, "blow_up")
            yield steps
            times, states = times[-BEHIND:], states[:, -BEHIND:]

    def _is_linear(self, times: Array, states: Array, index: int, which: Array) -> bool:
        """Whether f is linear in y and constant in t for `which`, and so has no pole.

        That is far cheaper than an adaptive run, and clears the nodes of a mesh.
        """
        t, h = float(times[index]), float(times[index + 1] - times[index])
        if (self._linear_until - t) / h > 0:
            return True
        y, change = states[:, index].copy(), states[:, index + 1] - states[:, index]
        try:
            f0, f1, f2 = (self.f(t, y + k / 2 * change) for k in range(3))
            bend = np.abs(f2 - 2 * f1 + f0) + np.abs(self.f(t + h, y) - f0)
        except IntegrationError:
            return False
        if not (bend <= 2e-4 * np.maximum(np.abs(f0), np.abs(f2)))[which].all():
            return False
        self._linear_until = t + 3.5 * h
        return True

    def _pole(self, times: Array, states: Array, index: int) -> float | None:
        """The time of a blow-up near the step `index`, if there is one."""
        h = float(times[index + 1] - times[index])
        first = max(0, index - BEHIND)
        t, y = float(times[first]), states[:, first].copy()
        # Unstable steps have left the solution, which the last adaptive run has not.
        if self._verified and (self._verified[0] - t) / h >= 0:
            t, y = self._verified
        else:
            self._attempts = 0
        if t == self.t_end or (t - times[index]) / h > 1:
            return None
        end = float(times[index]) + AHEAD * h
        end = self.t_end if (self.t_end - end) / h < 1 else end
        t_first, y_first = t, y
        try:
            for steps in self.adaptive_steps(t, y, end):
                t, y = float(steps.t[-1]), steps.y[-1]
                self._attempts += len(steps) + len(steps.rejected)
                if self._attempts > MOST_ATTEMPTS:
                    end = self.t_end
                    break
        except IntegrationError:
            if self._has_blown_up(t_first, y_first, t, y, h):
                return t
        self._verified = end, y
        return None

    def _has_blown_up(
        self, t_first: float, y_first: Array, t: float, y: Array, h: float
    ) -> bool:
        """Whether the adaptive solver failed as f grew without bound."""
        try:
            before, after = np.abs(self.f(t_first, y_first)), np.abs(self.f(t, y))
        except IntegrationError:
            return False
        return bool((after > 1e4 * (before + np.abs(y / h))).any())


def _doubtful(
    times: Array, states: Array, f0: Array, records: Array, first: int
) -> tuple[list[tuple[int, Array]], Array]:
    """The steps from `first` on in which a record derivative jumps or reverses.

    Each comes with those states. Also the new `records`: each state's largest
    derivative so far.
    """
    rates = np.hstack([f0[:, None], np.diff(states) / np.diff(times)])
    sizes = np.abs(rates)
    highest = np.maximum(np.maximum.accumulate(sizes, axis=1), records[:, None])
    ratios = rates[:, 1:] / rates[:, :-1]
    earlier = np.hstack([np.ones((len(f0), 1)), np.abs(ratios[:, :-1])])
    # The ratios of a power of t, as from rest, fall; those of a blow-up rise.
    accelerates = (np.abs(ratios) > GROWTH) & (np.abs(ratios) > 1.01 * earlier)
    is_record = sizes[:, :-1] >= highest[:, :-1]
    round_off = 1e-13 * np.abs(states[:, 0]).max() / abs(times[-1] - times[-2])
    is_doubtful = (
        is_record & (sizes[:, :-1] > round_off) & (accelerates | (ratios.real < 0))
    )
    indices = is_doubtful.any(axis=0).nonzero()[0]
    return [(i, is_doubtful[:, i]) for i in indices.tolist() if i >= first], highest[
        :, -1
    ]
