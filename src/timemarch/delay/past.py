"""The solution so far, as a delay equation reads it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable

import numpy as np

from timemarch.core.types import Array

REWINDABLE = 256  # steps, which is more than a block holds


class Past:
    """The history, then one cubic for each accepted step, then a guess.

    Call it, as `past(t)`, for the state at any time that a delay can reach. Beyond
    the last step it follows `guess`, or else extends the last cubic.

    Attributes:
        shortest_delay: The least delay above zero. No shorter step needs a guess.
        guess: The start, size and cubic of the step that is being tried, if any.
    """

    def __init__(
        self, history: Callable[[float], Array], t0: float, y0: Array, delays: Array
    ) -> None:
        self.shortest_delay = float(delays[delays > 0].min(initial=np.inf))
        self.guess: tuple[float, float, Array] | None = None
        self._history, self._t0, self._delays = history, t0, delays.tolist()
        self._ends, self._powers = [t0], np.ones(4)
        self._pieces = [(t0, 1.0, np.outer([1, 0, 0, 0], y0))]

    def __call__(self, t: float) -> Array:
        if t < self._t0:
            return self._history(t)
        index = bisect_left(self._ends, t)
        if index < len(self._ends):
            start, h, cubic = self._pieces[index]
        else:
            start, h, cubic = self.guess or self._pieces[-1]
        s, powers = (t - start) / h, self._powers
        powers[1], powers[2], powers[3] = s, s * s, s * s * s
        return powers.dot(cubic)

    def lagged(self, t: float, y: Array) -> Array:
        """One row for each delay. A delay of zero reads the present state `y`."""
        rows = np.empty((len(self._delays), len(y)))
        for j, delay in enumerate(self._delays):
            rows[j] = self(t - delay) if delay else y
        return rows

    def append(self, t: float, t_new: float, cubic: Array) -> None:
        """Add an accepted step, and drop what no delay can reach any more."""
        self._ends.append(t_new)
        self._pieces.append((t, t_new - t, cubic))
        if len(self._ends) % (2 * REWINDABLE) == 0:
            earliest = self._ends[-REWINDABLE] - max(self._delays, default=0.0)
            stale = max(0, bisect_right(self._ends, earliest) - 1)
            del self._ends[:stale], self._pieces[:stale]

    def rewind(self, t: float) -> None:
        """Forget the steps that end after `t`, which must be among the latest."""
        # A step's end is t + h, which may differ from the solver's by round-off.
        kept = bisect_left(self._pieces, t, 1, key=lambda piece: piece[0])
        del self._ends[kept:], self._pieces[kept:]
