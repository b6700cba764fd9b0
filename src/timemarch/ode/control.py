"""Step control: how large an error is, and which step to try next."""

import math

import numpy as np

from timemarch.core.types import Array, Rhs


def error_norm(error: Array, y: Array, y_new: Array, rtol: float, atol: Array) -> float:
    """The size of an error estimate, in units of the tolerance: 1 just passes."""
    allowed = atol + rtol * np.maximum(np.abs(y), np.abs(y_new))
    ratio = np.abs(error) / allowed
    return (float(ratio @ ratio) / len(y)) ** 0.5


def next_step_size(h: float, error: float, order: int) -> float:
    """The step that should just pass, given that a step h had this error norm."""
    if not error < np.inf:  # overflow or NaN: retreat
        return 0.2 * h
    factor = 0.9 * max(error, 1e-16) ** (-1 / (order + 1))
    return h * min(10.0, max(0.2, factor))


def first_step_size(
    f: Rhs,
    t: float,
    y: Array,
    slope: Array,
    reach: float,
    order: int,
    rtol: float,
    atol: Array,
) -> float:
    """Guess the first step size from the first two derivatives of the solution.

    `reach` is the signed time that is left. The guess costs one call of `f`. Further
    reading: Hairer, Nørsett and Wanner, *Solving Ordinary Differential Equations I*,
    Section II.4.
    """
    allowed = atol + rtol * np.abs(y)

    def norm(vector: Array) -> float:
        ratio = vector / allowed
        return (float(np.vdot(ratio, ratio).real) / len(y)) ** 0.5

    size, speed = norm(y), norm(slope)
    usable = size > 1e-5 and 1e-5 < speed < np.inf
    trial = min(0.01 * size / speed if usable else 1e-6, abs(reach))
    h = math.copysign(trial, reach)
    turn = norm(f(t + h, y + h * slope) - slope) / trial
    if not (turn < np.inf and speed < np.inf):
        return float(trial)
    largest = max(speed, turn)
    guess = (0.01 / largest) ** (1 / (order + 1)) if largest > 1e-15 else 1e-6
    if turn > 0:
        # That guess depends on the unit of time. f must not change much either.
        guess = min(guess, max(0.5 * speed / turn, turn**-0.5))
    return float(min(100 * trial, guess, abs(reach)))
