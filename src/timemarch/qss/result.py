"""The result of a quantized-state run, and the polynomial pieces behind it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from timemarch.core.solution import Solution
from timemarch.core.types import Array


@dataclass(kw_only=True, eq=False, repr=False)
class QssSolution(Solution):
    """A `Solution` whose steps are events. `nfev` counts calls of f or of a component.

    Attributes:
        event_counts: The events of each state, not counting the start. For MCQSS,
            the levels that each has reached.
        nscalar: Scalar function evaluations: a plain f counts once a state.
        t_frozen: If no state is moving at the end, the time since when; else None.
        quantizer: Gives q at an array of times, one to a row.
    """

    event_counts: Array
    nscalar: int
    t_frozen: float | None = None
    quantizer: Callable[[Array], Array] | None = None

    def quantized(self, t: ArrayLike) -> Array:
        """The quantized state q at one time, or at several as (states, times)."""
        if self.quantizer is None and self.interpolant is not None:
            raise ValueError("A synchronous method such as MCQSS has no q.")
        return replace(self, interpolant=self.quantizer)(t)


@dataclass(frozen=True, eq=False)
class Pieces:
    """Polynomial pieces for each state, on a clock that shows `sign` times the time.

    Attributes:
        rows: For each state, an array of (origin, coefficients...) rows in order.
    """

    rows: list[Array]
    sign: float

    def __call__(self, times: Array) -> Array:
        clock = self.sign * times
        values = np.empty((len(self.rows), len(clock)))
        for i, rows in enumerate(self.rows):
            piece = rows.take(np.searchsorted(rows[:, 0], clock, "right") - 1, axis=0)
            values[i] = polyval(clock - piece[:, 0], piece[:, 1:].T, tensor=False)
        return values.T
