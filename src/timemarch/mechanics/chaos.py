"""How fast a perturbation grows: the largest Lyapunov exponent."""

from collections.abc import Callable

import numpy as np

from timemarch.core.types import Array


def stretching_rates(
    advance: Callable[[Array, float], Array],
    y: Array,
    interval: float,
    count: int,
    gap: float = 1e-7,
) -> Array:
    """The growth rate of a perturbation of size `gap` over `count` intervals.

    `advance(y, interval)` returns the state one interval later. The mean of the
    rates tends to the largest Lyapunov exponent.
    """
    direction = np.ones(len(y)) / np.sqrt(len(y))
    rates = np.empty(count)
    for i in range(count):
        neighbour = advance(y + gap * direction, interval)
        y = advance(y, interval)
        distance = np.linalg.norm(neighbour - y)
        rates[i] = np.log(distance / gap) / interval
        direction = (neighbour - y) / distance  # renormalize, keeping the direction
    return rates
