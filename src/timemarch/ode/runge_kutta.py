"""One step of an explicit Runge–Kutta method, and its dense output.

Further reading: Hairer, Nørsett and Wanner, *Solving Ordinary Differential Equations
I*, Sections II.1 (the methods), II.4 and II.5 (embedded pairs) and II.6 (dense output).
"""

import numpy as np

from timemarch.core.dense import hermite_cubic
from timemarch.core.types import Array, Rhs
from timemarch.ode.tableaux import EmbeddedPair, Tableau


def runge_kutta_step(f: Rhs, t: float, y: Array, h: float, tableau: Tableau) -> Array:
    """Advance y from t to t + h with the method that the tableau describes."""
    A, b, c = tableau.A, tableau.b, tableau.c
    k = np.zeros((len(b), len(y)), y.dtype)  # one row for each stage derivative
    for i in range(len(b)):
        k[i] = f(t + c[i] * h, y + h * (A[i] @ k))
    return y + h * (b @ k)


def embedded_step(
    f: Rhs, t: float, y: Array, h: float, f0: Array, pair: EmbeddedPair
) -> tuple[Array, Array, Array]:
    """Try a step. Return the new state, its error estimate and the stages."""
    A, b, c, b_hat = pair.A, pair.b, pair.c, pair.b_hat
    k = np.zeros((len(b), len(y)), y.dtype)
    k[0] = f0  # first same as last (FSAL): the last stage of the step before
    for i in range(1, len(b)):
        k[i] = f(t + c[i] * h, y + h * (A[i] @ k))
    return y + h * (b @ k), h * ((b - b_hat) @ k), k


def hermite_dense(y: Array, y_new: Array, h: Array, k: Array) -> Array:
    """The cubics of a block of steps whose first and last stages are f at the ends."""
    f_end = k[:, -1]
    if not np.isfinite(f_end[-1]).all():
        # A method that never looks at its step's end may finish where f is singular.
        f_end = np.where(np.isfinite(f_end), f_end, (y_new - y) / h)
    return hermite_cubic(y, y_new, k[:, 0], f_end, h)


def quartic_dense(weights: Array, y: Array, y_new: Array, h: Array, k: Array) -> Array:
    """Hermite's cubics plus s²(1 - s)² times a weighted sum of the stages."""
    h = h.repeat(y.shape[1], axis=1)  # NumPy broadcasts slowly along short rows
    height = h * (weights @ k)
    quartic = np.concatenate([hermite_dense(y, y_new, h, k), height[None]])
    quartic[2] += height
    quartic[3] -= 2 * height
    return quartic
