"""Finds every zero of an event function inside one step.

Comparing signs at the ends of a step misses a pair of zeros. So the function is
sampled at nine Chebyshev points, and the turning points of the polynomial through
the samples are tested too: two zeros always have a turning point between them.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from scipy.optimize import brentq

from timemarch.core.checks import EPS
from timemarch.core.types import Array

DEGREE = 8
MOST_HALVINGS = 10
GOOD_FIT = 1e-4  # the last two coefficients, relative to the largest

_NODES = chebyshev.chebpts2(DEGREE + 1)
_FRACTIONS = (_NODES + 1) / 2
_FIT = np.linalg.inv(chebyshev.chebvander(_NODES, DEGREE))
_FIT_DERIVATIVE = np.ascontiguousarray(chebyshev.chebder(_FIT))


def telling_samples(
    g: Callable[[Array], Array],
    a: float,
    b: float,
    noise: Callable[[], float] = float,
    halvings: int = 0,
) -> list[tuple[float, float]]:
    """Pairs (t, g(t)) from `a` to `b`, with at most one zero between neighbours.

    `noise()` is the rounding error of g, which no halving can fit.
    """
    times = a + (b - a) * _FRACTIONS
    times[-1] = b
    values = g(times)
    sizes = np.abs(_FIT @ values)
    tail = sizes[-2] + sizes[-1]
    if sizes[0] > sizes[1:].sum() + 20 * tail:  # the fit keeps well clear of zero
        return [(a, values[0]), (b, values[-1])]
    middle = (a + b) / 2
    can_halve = halvings < MOST_HALVINGS and a != middle != b
    if can_halve and tail > GOOD_FIT * sizes.max() and tail > noise():
        first_half = telling_samples(g, a, middle, noise, halvings + 1)
        return first_half + telling_samples(g, middle, b, noise, halvings + 1)[1:]
    turns = a + (b - a) * _turning_fractions(_FIT_DERIVATIVE @ values)
    if turns.size:
        times, values = np.append(times, turns), np.append(values, g(turns))
    order = np.argsort(times * np.sign(b - a), kind="stable")
    return list(zip(times[order].tolist(), values[order].tolist()))


def _turning_fractions(derivative: Array) -> Array:
    sizes = np.abs(derivative)
    if sizes[0] >= sizes[1:].sum():  # monotonic
        return np.empty(0)
    roots = chebyshev.chebroots(chebyshev.chebtrim(derivative, 1e-11 * sizes.max()))
    inside = roots[(np.abs(roots.imag) < 1e-3) & (np.abs(roots.real) < 1)]
    return (inside.real + 1) / 2


def _value(t: float, g: Callable[[float], float]) -> float:
    return g(t)


def locate_zero(
    g: Callable[[float], float], a: float, b: float, sign_before: float
) -> float:
    """The time in (a, b] at which `g`, of sign `sign_before` at `a`, has just crossed.

    The answer is never short of the zero, so a run that restarts there does not
    meet the same crossing again.
    """
    if g(b) * sign_before >= 0:
        return b
    resolution = max(EPS * abs(b - a), 1e-300)
    t = a
    if g(a) * sign_before > 0:
        # SciPy keeps its function in a reference cycle, and g holds a block of steps.
        t = brentq(_value, a, b, (g,), resolution, 4 * EPS, maxiter=500, disp=False)
    increment = max(np.spacing(abs(t)), resolution)
    while t == a or g(t) * sign_before > 0:
        t = min(t + increment, b) if b > a else max(t - increment, b)
        increment *= 2
    return float(t)


def screen(
    g: Callable[[float, Array], float],
    t: Array,
    coefficients: Array,
    sign: float,
    direction: float,
    zeros: Array,
    signs: Array,
) -> None:
    """Settle the easy steps of a block, in a form that Numba compiles.

    For each step it writes the sign of `g` at its end, and its zero: NaN for none,
    and infinity where the fit may turn near zero, and `telling_samples` must look.
    """
    y, values = np.empty(coefficients.shape[2]), np.empty(DEGREE + 1)

    def at(k: int, time: float, s: float) -> float:
        for i in range(len(y)):
            total = 0.0
            for j in range(len(coefficients) - 1, -1, -1):
                total = total * s + coefficients[j, k, i]
            y[i] = total
        return g(time, y)

    for k in range(len(zeros)):
        a, b = t[k], t[k + 1]
        for j in range(DEGREE + 1):
            s = _FRACTIONS[j]
            values[j] = at(k, a + (b - a) * s if j < DEGREE else b, s)
        old, sign = sign, np.sign(values[DEGREE])
        zeros[k], signs[k] = np.nan, sign
        mean, rest, tail = _sizes(_FIT, values)
        if not mean > rest + 20 * tail:
            slope, bend, _ = _sizes(_FIT_DERIVATIVE, values)
            if not (slope >= bend and tail <= GOOD_FIT * rest / DEGREE):
                zeros[k] = np.inf
                continue
        if old != 0 and sign != old and direction * old <= 0:
            for _ in range(60):
                middle = (a + b) / 2
                if at(k, middle, (middle - t[k]) / (t[k + 1] - t[k])) * old > 0:
                    a = middle
                elif middle != a:
                    b = middle
            zeros[k] = b


def _sizes(fit: Array, values: Array) -> tuple[float, float, float]:
    """The size of the first coefficient, of all the others, and of the last two."""
    first = rest = tail = 0.0
    for row in range(len(fit)):
        total = 0.0
        for j in range(DEGREE + 1):
            total += fit[row, j] * values[j]
        first += abs(total) * (row == 0)
        rest += abs(total) * (row > 0)
        tail += abs(total) * (row >= len(fit) - 2)
    return first, rest, tail
