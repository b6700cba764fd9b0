"""The state before a run begins, and the breaking points that the delays make."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.errors import ArgumentValueError
from timemarch.core.types import Array

History: TypeAlias = Callable[[float], ArrayLike] | ArrayLike

# A jump in y returns as one in y', y'', y''' and y''''. Order 3 sees no later one.
GENERATIONS = 4
MAX_STOPS = 1_000_000
# Many delays have very many sums, each with a weak jump that error control resolves.
MOST_PER_ORIGIN = 256


def history_function(
    history: History, size: int | None = None
) -> Callable[[float], Array]:
    """`history`, a constant or a function of t, as a function with checked values."""

    def checked(name: str, value: ArrayLike) -> Array:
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
    """`t0`, `t1`, and between them each origin plus up to four delays.

    The sums of two or more delays are left out once they are too many.
    """
    latest = origins[origins < t1]
    found, lags = [latest], np.unique(delays[delays > 0])
    if len(latest) * len(lags) > MAX_STOPS:
        raise ArgumentValueError(
            f"delays and breakpoints combine in more than {MAX_STOPS:,} ways. "
            "Use fewer."
        )
    for generation in range(GENERATIONS):
        later = np.add.outer(latest, lags).ravel()
        latest = _distinct(later[later < t1], origins.min())
        if generation and len(latest) > max(
            MOST_PER_ORIGIN * len(origins), 2 * len(lags)
        ):
            break
        found.append(latest)
        if len(latest) * len(lags) > MAX_STOPS:
            break
    times = _distinct(np.concatenate(found), origins.min())
    margin = blur(times, origins.min())
    inner = times[(times > t0 + margin) & (times < t1 - margin)]
    return list(dict.fromkeys([t0, *inner.tolist(), t1]))


def blur(times: Array, earliest: float) -> Array:
    """How far rounding may move a sum of delays that began at or after `earliest`."""
    return 8 * checks.EPS * np.maximum(np.abs(times), abs(earliest))


def _distinct(times: Array, earliest: float) -> Array:
    """Sorted `times`, in which 0.1 + 0.2 and 0.3 count as one."""
    times = np.sort(times)
    return times[np.diff(times, prepend=-np.inf) > blur(times, earliest)]
