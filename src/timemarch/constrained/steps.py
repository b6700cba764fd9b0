"""The steps for a constrained mechanism.

`terms(t, y)` returns the matrix S = [[M, Gᵀ], [G, 0]] and four vectors of its size:
`load` is (F, -bias); `c` and `c_dot` hold the position and the velocity constraint
residuals, below n zeros; and `roundoff` is the round-off error of `c`. The methods
are in Hairer and Wanner, *Solving Ordinary Differential Equations II*, Chapter VII.
"""

from collections.abc import Callable

import numpy as np

from timemarch.core.types import Array


def constrained_slope(terms: Callable, alpha: float, t: float, y: Array) -> Array:
    """The derivative (q', q'') that makes c'' + 2 alpha c' + alpha² c vanish."""
    n = len(y) // 2
    S, load, c, c_dot, _ = terms(t, y)
    unknowns = np.linalg.solve(S, load - 2 * alpha * c_dot - alpha**2 * c)
    return np.concatenate((y[n:], unknowns[:n]))  # the multipliers are left behind


def project(terms: Callable, t: float, y: Array) -> Array:
    """Move the positions onto the constraints, and then the velocities."""
    n = len(y) // 2
    q, v = y[:n].copy(), y[n:].copy()
    for _ in range(30):
        S, _load, c, c_dot, roundoff = terms(t, np.concatenate((q, v)))
        if np.all(np.abs(c) <= roundoff):
            return np.concatenate((q, v - np.linalg.solve(S, c_dot)[:n]))
        q = q - np.linalg.solve(S, c)[:n]
    return y * np.nan  # Newton's method has failed


def rattle_step(terms: Callable, t: float, y: Array, h: float) -> Array:
    """Kick, drift and kick, with the constraint forces that end on the constraints."""
    n = len(y) // 2
    S_old, load, c, c_dot, roundoff = terms(t, y)
    v = y[n:] + h / 2 * np.linalg.solve(S_old, load)[:n]
    q = y[:n] + h * v
    for _ in range(30):
        S, load, c, c_dot, roundoff = terms(t + h, np.concatenate((q, v)))
        if np.all(np.abs(c) <= roundoff):
            load[n:] = 0  # the last kick has only to cancel c'
            return np.concatenate((q, v + np.linalg.solve(S, h / 2 * load - c_dot)[:n]))
        # The first kick pushes along the old gradients, until the new c is zero.
        move = np.linalg.solve(np.concatenate((S_old[:n], S[n:])), c)[:n]
        q, v = q - move, v - move / h
    return y * np.nan  # Newton's method has failed
