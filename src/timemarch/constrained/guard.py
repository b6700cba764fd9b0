"""Steps that refuse to cross a singular position, where branches of motion meet.

A refused step ends in NaN. An adaptive run then tries a shorter one, and so closes in
on the position; a run with fixed steps stops.
"""

from collections.abc import Callable

import numpy as np

from timemarch.constrained.steps import project
from timemarch.core.types import Array, Rhs
from timemarch.ode.runge_kutta import embedded_step
from timemarch.ode.tableaux import EmbeddedPair

LARGEST_CHANGE = 0.25


def gradient_change(terms: Callable, S_old: Array, t: float, y: Array) -> float:
    """Σ (μ - 1)² over the factors μ that take the gradients at `y` to the old ones.

    No choice of units alters them, and one turns negative across a loss of rank. The
    gradients are read a little way off `y`, further than drift and rounding reach, so
    that a trajectory which bends round the singular position is noticed too.
    """
    n = len(y) // 2
    S, _, c, _, roundoff = terms(t, y)
    for j in range(n, len(S)):  # unevenly, so that no symmetry cancels it
        roundoff[j] = 10 * c[j] + 1e4 * roundoff[j] * np.sin(j + 1.0)
    perturbation, probe = np.linalg.solve(S, roundoff), y.copy()
    for i in range(n):
        probe[i] -= perturbation[i]
    S = terms(t, probe)[0]
    if not np.isfinite(S.sum()):
        return np.inf
    factors, total = np.linalg.solve(S, S_old[:, n:].copy())[n:], 0.0
    for i in range(len(factors)):  # the trace of (factors - I)²
        total += 1 - 2 * factors[i, i]
        for j in range(len(factors)):
            total += factors[i, j] * factors[j, i]
    return abs(total)


def guarded(
    terms: Callable, refused: Array, t: float, y: Array, h: float, y_new: Array
) -> Array:
    """`y_new`, or NaN. The verdict is noted in `refused`."""
    S_old = terms(t, y)[0]
    if len(S_old) == len(y) // 2 or not np.isfinite(y_new.sum()):
        return y_new
    refused[0] = not gradient_change(terms, S_old, t + h, y_new) < LARGEST_CHANGE
    return y_new * np.nan if refused[0] else y_new


def runge_kutta(
    f: Rhs,
    t: float,
    y: Array,
    h: float,
    f0: Array,
    pair: EmbeddedPair,
    terms: Callable,
    refused: Array,
    projects: bool,
) -> tuple[Array, Array, Array]:
    """A step of `pair`, as `AdaptiveMethod` takes it."""
    y_new, estimate, k = embedded_step(f, t, y, h, f0, pair)
    if projects:
        y_new = project(terms, t + h, y_new)
    return guarded(terms, refused, t, y, h, y_new), estimate, k


def fixed_step(
    f: Rhs,
    t: float,
    y: Array,
    h: float,
    step: Callable,
    terms: Callable,
    refused: Array,
) -> Array:
    """A step such as RATTLE's, as `Method` takes it."""
    return guarded(terms, refused, t, y, h, step(terms, t, y, h))
