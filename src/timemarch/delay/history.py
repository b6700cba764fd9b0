"""The state before a run begins, and the times at which its kinks come back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.errors import ArgumentValueError
from timemarch.core.types import Array

# A jump in y returns as one in y', y'', y''' and y''''. Order 3 sees no later one.
GENERATIONS = 4
MAX_STOPS = 1_000_000


def history_function(history: Any, size: int | None = None) -> Callable[[float], Array]:
    """`history`, a constant or a function of t, as a function with checked values."""

    def checked(name: str, value: Any) -> Array:
        state = checks.state(value, name)
        if size is not None and len(state) != size:
            raise ArgumentValueError(
                f"{name} must hold all {size} states, not {len(state)}"
            )
        return state

    if callable(history):
        return lambda t: checked(f"history({t:g})", history(t))
    constant = checked("history", history)
    return lambda t: constant


def discontinuities(origins: Array, delays: Array, t0: float, t1: float) -> list[float]:
    """The start, the end, and between them each origin plus up to four delays."""
    latest = origins[origins < t1]
    found, lags = [latest], np.unique(delays[delays > 0])
    for _ in range(GENERATIONS):
        if len(latest) * len(lags) > MAX_STOPS:
            raise ArgumentValueError(
                f"delays and breakpoints combine in more than {MAX_STOPS:,} ways. "
                "Use fewer, or make them multiples of one number."
            )
        later = np.add.outer(latest, lags).ravel()
        latest = _distinct(later[later < t1], origins.min())
        found.append(latest)
    times = _distinct(np.concatenate(found), origins.min())
    gap = blur(times, origins.min())
    inner = times[(times > t0 + gap) & (times < t1 - gap)]
    return list(dict.fromkeys([t0, *inner.tolist(), t1]))


def blur(times: Array, earliest: float) -> Array:
    """How far rounding may move a sum of delays that began at or after `earliest`."""
    return 8 * checks.EPS * np.maximum(np.abs(times), abs(earliest))


def _distinct(times: Array, earliest: float) -> Array:
    """Sorted `times`, in which 0.1 + 0.2 and 0.3 count as one."""
    times = np.sort(times)
    return times[np.diff(times, prepend=-np.inf) > blur(times, earliest)]
