"""Notices a `jac` that is far too large, which an implicit step cannot notice itself.

Such a matrix shrinks the step's change and its error estimate alike, so the state
freezes and all seems well. One that is too small makes Newton's method diverge.
"""

import math
from typing import Any

import numpy as np

from timemarch.core.checks import EPS
from timemarch.core.errors import IntegrationError
from timemarch.core.rhs import RightHandSide
from timemarch.core.types import Array
from timemarch.ode.sparse import entries_of

LEEWAY = 10  # a rough Jacobian is allowed
STIFF = 100  # a smaller rate, times the span, can freeze nothing
NUDGES = 1e-4, -1e-4, 1e-8, -1e-8, 1e-12  # a kink or a steep switch agrees with one


def overstates(matrix: Any, f: RightHandSide, t: float, y: Array) -> bool:
    """Whether some row promises far more change than f shows, for every nudge."""
    # Unequal, so that a difference of states feels them; at first they keep each sign.
    direction = np.where(y == 0, np.abs(y).max() or 1, -y)
    direction = direction * (1 + np.cos(2.4 * np.arange(len(y))) / 2)
    slope, promised = f(t, y), np.abs(matrix @ direction)
    rows = NUDGES[0] * promised > 100 * EPS * np.abs(slope)
    for nudge in NUDGES:
        if not rows.any():
            break
        try:
            shown = np.abs(f.evaluate(t, y + nudge * direction) - slope)
        except IntegrationError:  # outside the domain of f
            continue
        rows &= ~(np.isfinite(shown) & (abs(nudge) * promised <= LEEWAY * shown))
    return bool(rows.any())


class Audit:
    """Spends a call of f on a matrix only if it has grown, or a state is stuck."""

    def __init__(self, rhs: RightHandSide) -> None:
        self.rhs, self._trusted = rhs, 0.0
        self._t, self._y, self._slope = math.nan, rhs.y0, rhs.y0

    def passes(self, matrix: Any, t: float, y: Array) -> bool:
        """Whether `matrix` is finite, and not far larger than ∂f/∂y."""
        entries = entries_of(matrix)
        size, rhs = math.sqrt(abs(np.vdot(entries, entries))), self.rhs
        if not size < math.inf:
            return False
        if y.dtype.kind == "c":  # an f that conjugates has no true jac to compare with
            return True
        if not size * (rhs.confined(math.inf) - rhs.confined(-math.inf)) > STIFF:
            return True
        is_doubtful = size > self._trusted
        if t != self._t:
            is_doubtful |= self._is_stuck(t, y)
            self._t, self._y = t, y
        self._slope = rhs(t, y)  # the step needs it too, so it is remembered
        if is_doubtful:
            self._trusted = 0.0 if overstates(matrix, rhs, t, y) else LEEWAY * size
        return size <= self._trusted

    def _is_stuck(self, t: float, y: Array) -> bool:
        """Whether a state moved less than a thousandth of what its slope asks for."""
        least = 1e-3 * abs(t - self._t) * np.abs(self._slope)
        if not np.count_nonzero(is_slow := np.abs(y - self._y) < least):
            return False
        return bool((least > 1e-12 * np.abs(y))[is_slow].any())  # beyond rounding
