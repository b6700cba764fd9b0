"""The three-stage Radau IIA method for M y' = f(t, y), as Appendix A builds it.

Further reading: Hairer and Wanner, *Solving Ordinary Differential Equations II*,
Section IV.8.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from timemarch.core.checks import EPS
from timemarch.core.types import Array, Rhs
from timemarch.ode.control import next_step_size
from timemarch.ode.sparse import factorized


def radau_constants() -> tuple[Any, ...]:
    """The nodes, the matrices that act on the three stages, and their eigenvalues."""
    c = np.array([(4 - 6**0.5) / 10, (4 + 6**0.5) / 10, 1])
    powers = np.arange(1, 4)
    fit = np.linalg.inv(c[:, None] ** powers)  # from Z to the coefficients of s, s², s³
    A_inverse = (powers * c[:, None] ** (powers - 1)) @ fit  # from Z to h u'
    values, vectors = np.linalg.eig(A_inverse)
    pair, real, _ = np.argsort(-values.imag)
    T = np.array([vectors[:, real].real, vectors[:, pair].real, -vectors[:, pair].imag])
    return c, fit, A_inverse, T.T, np.linalg.inv(T.T), values[real].real, values[pair]


C, FIT, A_INVERSE, T, T_INVERSE, GAMMA, MU = radau_constants()


class Matrices:
    """The mass matrix, the latest Jacobian, and the factors that are made of them."""

    def __init__(self, M: Any, jac: Rhs) -> None:
        self.M, self.jac = M, jac

    def mass(self, rows: Array) -> Array:
        """M times a vector, or times each of several rows."""
        return (self.M @ rows.T).T

    def linearize(self, t: float, y: Array, f0: Array) -> None:
        """Take a new Jacobian."""
        self.J = self.jac(t, y)

    def factor(self, h: float) -> None:
        """Make the two functions that solve with the real and the complex matrix."""
        self.real = factorized(GAMMA / h * self.M - self.J)
        self.pair = factorized(MU / h * self.M - self.J)


def rms(values: Array) -> float:
    """The root mean square of all the entries."""
    return (np.vdot(values, values) / np.size(values)) ** 0.5


def radau_stages(
    f: Rhs,
    t: float,
    y: Array,
    h: float,
    Z: Array,
    matrices: Matrices,
    rtol: float,
    atol: Array,
    most: int = 7,
) -> tuple[Array, int]:
    """Improve the guess Z. Return it and the iterations taken, or 0 if they fail."""
    noise = 10 * EPS / rtol
    goal = max(noise, min(0.03, rtol**0.5))
    last = Z
    for iterations in range(1, most + 1):
        Y = y + Z
        F = np.array((f(t + C[0] * h, Y[0]), f(t + C[1] * h, Y[1]), f(t + h, Y[2])))
        r = T_INVERSE @ (F - matrices.mass((A_INVERSE / h) @ Z))
        w = matrices.pair(r[1] + 1j * r[2])
        change = T @ np.array((matrices.real(r[0]), w.real, w.imag))
        Z = Z + change
        allowed = atol + rtol * np.maximum(abs(y), abs(y + Z))
        now, before = change / allowed, last / allowed
        remaining = now * now / (abs(before - now) + noise * noise / goal)
        if iterations > 1 and rms(remaining) <= goal:
            return Z, iterations
        if iterations > 1 and not rms(now) < rms(before):
            break  # it diverges, or is not finite
        last = change
    return Z, iterations if rms(remaining) <= 0.03 else 0  # round-off may bar the goal


def radau_error(
    f: Rhs, t: float, y: Array, h: float, f0: Array, P: Array, matrices: Matrices
) -> Array:
    """The error of the cubic with the coefficients P, judged from two defects."""
    middle = y + np.array((1 / 2, 1 / 4, 1 / 8)) @ P
    derivative = np.array((1 / h, 1 / h, 0.75 / h)) @ P
    at_start = matrices.real(f0 - matrices.mass(P[0] / h))
    halfway = matrices.real(f(t + h / 2, middle) - matrices.mass(derivative))
    return np.maximum(abs(at_start), abs(halfway))


@dataclass
class Memory:
    """What one attempt leaves to the next."""

    Z: Array  # of the last attempt that converged,
    t: float = 0.0  # with its start
    h: float = np.inf  # and its size
    t_jacobian: float = np.nan  # where the Jacobian was taken,
    h_jacobian: float = 0.0  # and for which step
    h_factors: float = 0.0
    was_slow: bool = True


def radau_step(
    f: Rhs,
    t: float,
    y: Array,
    h: float,
    f0: Array,
    matrices: Matrices,
    memory: Memory,
    rtol: float,
    atol: Array,
    most: int = 7,
) -> tuple[Array, Array, Array]:
    """Try a step. Return the new state, the error, and the cubic with f at its end."""
    is_stale = memory.was_slow or abs(h) > 8 * memory.h_jacobian
    if is_stale and t != memory.t_jacobian:
        matrices.linearize(t, y, f0)
        memory.t_jacobian, memory.h_jacobian, memory.h_factors = t, abs(h), 0.0
    if abs(h - memory.h_factors) > 1e-3 * abs(h):
        matrices.factor(h)
        memory.h_factors = h

    # The initial guess extrapolates the last cubic, from the fraction a of its step.
    a = (t - memory.t) / memory.h
    s = a + C * (h / memory.h)
    powers = np.transpose((s - a, s * s - a * a, s * s * s - a * a * a))
    guess = powers @ FIT @ memory.Z
    Z, iterations = radau_stages(f, t, y, h, guess, matrices, rtol, atol, most)
    memory.was_slow = iterations == 0 or iterations > 3

    y_new, P = y + Z[2], FIT @ Z
    if iterations == 0:
        return y * np.nan, y * np.nan, np.array((y, y, y, f0))
    memory.Z[:], memory.t, memory.h = Z, t, h
    error = radau_error(f, t, y, h, f0, P, matrices)
    return y_new, error, np.array((P[0], P[1], P[2], f(t + h, y_new)))


def steady_step_size(h: float, error: float, order: int) -> float:
    """`next_step_size`, except that a small gain is not worth new factors."""
    proposal = next_step_size(h, error, order)
    return h if h <= proposal <= 1.2 * h else proposal


def radau_dense(y: Array, y_new: Array, h: Array, k: Array) -> Array:
    """The collocation polynomials of a block of steps."""
    return np.array([y, k[:, 0], k[:, 1], k[:, 2]])
