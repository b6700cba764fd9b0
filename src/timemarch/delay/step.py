"""One step of a delay equation, as Chapter 12 prints it."""

from collections.abc import Callable

import numpy as np

from timemarch.core.dense import hermite_cubic
from timemarch.core.types import Array, Rhs
from timemarch.delay.past import Past
from timemarch.ode.runge_kutta import embedded_step
from timemarch.ode.tableaux import BS23


def delay_step(
    f: Rhs, past: Past, t: float, y: Array, h: float, k1: Array, norm: Callable
) -> tuple[Array, Array, Array, float]:
    """Try a step. Return the new state, its derivative, the cubic and the error norm.

    `f` reads its delayed values from `past`, and k1 is f(t, y).
    """
    for _ in range(5):  # fixed-point iteration
        y_new, estimate, k = embedded_step(f, t, y, h, k1, BS23)
        cubic = hermite_cubic(y, y_new, k[0], k[-1], h)
        overlaps = h > past.shortest_delay  # then the step has read from a guess
        if not overlaps or norm(y_new - past(t + h), y, y_new) < 0.1:
            return y_new, k[-1], cubic, norm(estimate, y, y_new)
        past.guess = t, h, cubic
    return y_new, k[-1], cubic, np.inf
