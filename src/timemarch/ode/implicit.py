"""Steps for stiff problems. Each takes `jac(t, y)`, the Jacobian matrix of f.

Further reading: Hairer and Wanner, *Solving Ordinary Differential Equations II*,
Sections IV.3 and IV.7, and for this Rosenbrock pair Shampine and Reichelt, *The MATLAB
ODE Suite*.
"""

import numpy as np

from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array, Rhs
from timemarch.ode.sparse import factorized, identity_like, linear_solve


def newton(f: Rhs, jac: Rhs, t: float, known: Array, weight: float, Y: Array) -> Array:
    """Solve Y = known + weight * f(t, Y), starting from the given Y."""
    for iteration in range(50):
        residual = known + weight * f(t, Y) - Y
        J = jac(t, Y)
        matrix = identity_like(J) - weight * J
        change = linear_solve(matrix, residual)
        if not np.isfinite(change).all():  # the matrix is singular
            break
        # Convergence is so fast that after a change this small only round-off is left.
        converged = np.abs(change) <= 1e-10 * np.abs(Y)  # each state by its own size
        if iteration >= 5:  # a state near zero: is its residual all round-off?
            terms = np.abs(matrix) @ np.abs(Y) + np.abs(known)
            converged |= np.abs(residual) <= 1e-14 * terms
        Y = Y + change
        if converged.all():
            return Y
    cause = "Newton's method found no solution. Try a smaller step."
    raise IntegrationError(cause, t, "newton")


def backward_euler_step(f: Rhs, t: float, y: Array, h: float, jac: Rhs) -> Array:
    """y_new = y + h f(t + h, y_new)"""
    return newton(f, jac, t + h, y, h, y)


def trapezoid_step(f: Rhs, t: float, y: Array, h: float, jac: Rhs) -> Array:
    """y_new = y + h (f(t, y) + f(t + h, y_new)) / 2"""
    return newton(f, jac, t + h, y + h / 2 * f(t, y), h / 2, y)


def implicit_midpoint_step(f: Rhs, t: float, y: Array, h: float, jac: Rhs) -> Array:
    """y_new = y + h f(t + h/2, (y + y_new) / 2), solved for the midpoint."""
    return 2 * newton(f, jac, t + h / 2, y, h / 2, y) - y


def rosenbrock_step(
    f: Rhs, t: float, y: Array, h: float, f_start: Array, jac: Rhs
) -> tuple[Array, Array, Array]:
    """Try a step. Return the new state, its error estimate and the stages."""
    d = 1 / (2 + np.sqrt(2))
    J = jac(t, y)
    solve = factorized(identity_like(J) - h * d * J)  # one LU factorization of W
    dt = (t + 1e-8 * h * np.sqrt(1 + abs(t / h))) - t or h
    time_term = h * d * (f(t + dt, y) - f_start) / dt  # h d ∂f/∂t

    k1 = solve(f_start + time_term)
    f_middle = f(t + h / 2, y + h / 2 * k1)
    k2 = solve(f_middle - k1) + k1
    y_new = y + h * k2

    f_end = f(t + h, y_new)
    mismatch = (6 + np.sqrt(2)) * (k2 - f_middle) + 2 * (k1 - f_start)
    k3 = solve(f_end - mismatch + time_term)
    return y_new, h / 6 * (k1 - 2 * k2 + k3), np.array([k1, k2, f_end])


def rosenbrock_dense(y: Array, y_new: Array, h: Array, k: Array) -> Array:
    """Parabolas built from the stages: a stiff f's own values would overshoot."""
    bend = h * (k[:, 1] - k[:, 0]) / (np.sqrt(2) - 1)
    return np.array([y, y_new - y - bend, bend])


def linear_dense(y: Array, y_new: Array, h: Array, k: Array) -> Array:
    """Straight lines, for a step that returns no stages: a stiff f would overshoot."""
    return np.array([y, y_new - y])
