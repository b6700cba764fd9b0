"""The steps and rules of ITTI and of Taylor's method.

A step writes into an array that it is given, so that compiled code allocates nothing.
"""

from typing import NamedTuple

import numpy as np

from timemarch.core.types import Array


class Operators(NamedTuple):
    """What all steps of one size h share.

    Attributes:
        S: exp(H h) - I.
        P: The response to the force, from `forced_response`.
        W: For each node, h w exp(H (h - s)).
        C: The coefficients of the delayed values.
        s: The nodes, from 0 to h.
    """

    S: Array
    P: Array
    W: Array
    C: Array
    s: Array


def romberg_rule(m: int) -> tuple[Array, Array]:
    """The 2^m + 1 nodes in [0, 1] and their weights, after m extrapolations."""
    column = np.zeros((m + 1, 2**m + 1))
    for k in range(m + 1):  # the trapezoid rule on 2^k panels
        column[k, :: 2 ** (m - k)] = 1 / 2**k
        column[k, [0, -1]] /= 2
    for k in range(1, m + 1):  # Richardson extrapolation gives the next column
        column = (4**k * column[1:] - column[:-1]) / (4**k - 1)
    return np.linspace(0, 1, 2**m + 1), column[0]


def itti_update(y: Array, z: Array, f: Array, S: Array, P: Array, W: Array) -> Array:
    """The state after one step. f[q] is the nonlinear term at node q."""
    change = S @ y + P @ z
    for q in range(len(W)):
        change = change + W[q] @ f[q]
    return y + change  # the large term comes last, to keep round-off small


def itti_step(
    y: Array, z: Array, f: Array, lagged: Array, operators: Operators, y_new: Array
) -> None:
    """One step. f[j] multiplies s^j, and lagged[q] holds the past for node q."""
    S, P, W, C, s = operators
    remainder = np.zeros((len(s), len(y)))  # with a row for each node
    for coefficient in f[::-1]:  # Horner's rule
        remainder = remainder * s[:, None] + coefficient
    integrand = remainder + lagged[: len(s)] @ C.T
    y_new[:] = itti_update(y, z, integrand, S, P, W)


def linear_piece(
    a: float, b: float, slope_a: float, slope_b: float, h: float
) -> tuple[float, float, float, float]:
    """Coefficients of 1, θ, θ², θ³ in the straight line from a to b."""
    return a, b - a, 0.0, 0.0


def hermite_piece(
    a: float, b: float, slope_a: float, slope_b: float, h: float
) -> tuple[float, float, float, float]:
    """Coefficients of 1, θ, θ², θ³ in the cubic that also has the right slopes."""
    rise, start, end = b - a, h * slope_a, h * slope_b
    return a, start, 3 * rise - 2 * start - end, start + end - 2 * rise


def taylor_step(Y: Array, h: float, y_new: Array) -> None:
    """Sum the series whose coefficient of h^j is Y[j], by Horner's rule."""
    degree = len(Y) - 1
    for i in range(len(y_new)):  # each component has its own polynomial
        total = 0.0
        for j in range(degree, -1, -1):
            total = total * h + Y[j, i]
        y_new[i] = total


def taylor_step_size(Y: Array, allowed: float) -> float:
    """The step at which neither of the last two terms exceeds the allowed error."""
    h, degree = np.inf, len(Y) - 1
    for j in (degree - 1, degree):
        size = np.abs(Y[j]).max()
        if size > 0:
            h = min(h, (allowed / size) ** (1 / j))
    return h
