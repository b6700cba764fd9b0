"""How each method requantizes one state at an event.

Further reading: Cellier and Kofman, Continuous System Simulation (2006), Chapter 12;
and Migoni, Bortolotto, Kofman and Cellier, "Linearly implicit quantization-based
integration methods for stiff ordinary differential equations" (2013).
"""

from typing import NamedTuple, TypeAlias

import numpy as np

Band: TypeAlias = tuple[float, float]
Requantization: TypeAlias = tuple[tuple[float, float, float], Band]
"""The new q's three coefficients, and the band that y - q may stay inside."""


class Snapshot(NamedTuple):
    """One state at an event. Polynomials are in the time since that event.

    Attributes:
        y: The state's coefficients: y, y', y''/2 and y'''/6.
        q: Those of the quantized value that is about to be replaced.
        band: The band that came with that value.
        a: The state's diagonal entry of the Jacobian, measured at its
            last event, if the rule is linearly implicit; otherwise 0.
        quantum: The state's quantum.
    """

    y: tuple[float, float, float, float]
    q: tuple[float, float, float]
    band: Band
    a: float
    quantum: float


def qss1(s: Snapshot) -> Requantization:
    """Hold the present value until y is one quantum away from it."""
    return (s.y[0], 0.0, 0.0), (-s.quantum, s.quantum)


def qss2(s: Snapshot) -> Requantization:
    """Follow the tangent until y is one quantum away from it."""
    return (s.y[0], s.y[1], 0.0), (-s.quantum, s.quantum)


def qss3(s: Snapshot) -> Requantization:
    """Follow the parabola that fits y until y is one quantum away from it."""
    return (s.y[0], s.y[1], s.y[2]), (-s.quantum, s.quantum)


def moved_levels(y: float, lower: float, upper: float, quantum: float) -> Band:
    """Move a level outward if y has reached it, and inward if y is far from it."""
    if upper - y < 1e-6 * quantum:  # reached, apart from round-off error
        upper += quantum
    elif upper - y > 1.01 * quantum:
        upper -= quantum
    if y - lower < 1e-6 * quantum:
        lower -= quantum
    elif y - lower > 1.01 * quantum:
        lower += quantum
    return lower, upper


def bqss(s: Snapshot) -> Requantization:
    """Take for q the level toward which y is moving."""
    lower, upper = s.q[0] + s.band[0], s.q[0] + s.band[1]
    lower, upper = moved_levels(s.y[0], lower, upper, s.quantum)
    q = upper if s.y[1] > 0 else lower
    return (q, 0.0, 0.0), (lower - q, upper - q)


def until_meeting(g: float, quantum: float) -> Band:
    """The interval in which y - q, now g, reaches neither zero nor two quanta."""
    if abs(g) < 1e-6 * quantum:
        return -2 * quantum, 2 * quantum
    return (0.0, 2 * quantum) if g > 0 else (-2 * quantum, 0.0)


def liqss1(s: Snapshot) -> Requantization:
    """Put q one quantum ahead of y, or where y' vanishes if that is nearer."""
    y, a = s.y[0], s.a
    v = s.y[1] + a * (y - s.q[0])  # the derivative that q = y would give
    near_equilibrium = a < 0 and abs(v) <= -a * s.quantum
    q = y - v / a if near_equilibrium else y + np.sign(v) * s.quantum
    return (q, 0.0, 0.0), until_meeting(y - q, s.quantum)


def liqss2(s: Snapshot) -> Requantization:
    """Take for q a line that is parallel to y, or else one that y will touch."""
    y, a = s.y[0], min(s.a, 0.0)
    v = s.y[1] + a * (y - s.q[0])  # the derivative that q = y would give
    du = 2 * s.y[2] - a * s.q[1]
    r = a * v + du  # and the second derivative
    E = abs(r) / s.quantum - a**2
    if E <= 0:  # parallel
        g = r / a**2 if r != 0 else 0.0
        dq = v - a * g
    else:  # tangent after the time h
        g = np.sign(r) * s.quantum
        h = (np.sqrt(a**2 + 2 * E) - a) / E
        dq = (v - a * g + h * du) / (1 - h * a)
    return (y - g, dq, 0.0), until_meeting(g, s.quantum)
