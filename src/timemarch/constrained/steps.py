"""The steps for a constrained mechanism.

`terms(t, y)` returns the matrix S = [[M, Gᵀ], [G, 0]] and four vectors of its size:
`load` is (F, -bias); `c` and `c_dot` hold the position and the velocity constraint
residuals, below n zeros; and `roundoff` is the round-off error of `c`. The methods
are in Hairer and Wanner, *Solving Ordinary Differential Equations II*, Chapter VII.
"""

from collections.abc import Callable

import numpy as np

from timemarch.core.types import Array


def constrained_rhs(terms: Callable, alpha: float, t: float, y: Array) -> Array:
    """The derivative (q', q'') that makes c'' + 2 alpha c' + alpha² c vanish."""
    n = len(y) // 2
    S, load, c, c_dot, _ = terms(t, y)
    unknowns = np.linalg.solve(S, load - 2 * alpha * c_dot - alpha**2 * c)
    return np.concatenate((y[n:], unknowns[:n]))  # without the multipliers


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
    """A Störmer–Verlet step, with the reactions that end it on the constraints."""
    n = len(y) // 2
    q0, v0 = y[:n], y[n:]
    S0, load0, c, c_dot, roundoff = terms(t, y)
    # The first guess of λ is the multiplier at the beginning of the step.
    v_half = v0 + h / 2 * np.linalg.solve(S0, load0)[:n]
    q1 = q0 + h * v_half
    for _ in range(30):
        S1, load1, c, c_dot, roundoff = terms(t + h, np.concatenate((q1, v_half)))
        if np.all(np.abs(c) <= roundoff):
            load1[n:] = 0  # which leaves (F1, 0)
            v1 = v_half + np.linalg.solve(S1, h / 2 * load1 - c_dot)[:n]
            return np.concatenate((q1, v1))
        delta = np.linalg.solve(np.concatenate((S0[:n], S1[n:])), c)[:n]
        q1, v_half = q1 - delta, v_half - delta / h
    return y * np.nan  # Newton's method has failed
