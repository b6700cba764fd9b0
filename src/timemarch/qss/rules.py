"""How each method requantizes one state at an event.

Further reading: Cellier and Kofman, Continuous System Simulation (2006), Chapter 12;
and Migoni, Bortolotto, Kofman and Cellier, "Linearly implicit quantization-based
integration methods for stiff ordinary differential equations" (2013).
"""

from typing import NamedTuple, TypeAlias

import numpy as np

Band: TypeAlias = tuple[float, float]
Renewal: TypeAlias = tuple[tuple[float, float, float], Band]
"""The new q's three coefficients, and the band that y - q may stay inside."""


class Snapshot(NamedTuple):
    """One state at an event. Polynomials are in the time since that event.

    Attributes:
        y: The state's coefficients: y, y', y''/2 and y'''/6.
        q: Those of the quantized value that is about to be replaced.
        band: The band that came with that value.
        a: The derivative of the state's slope by the state itself, measured at its
            last event, if the rule is linearly implicit; otherwise 0.
        quantum: The state's quantum.
    """

    y: tuple[float, float, float, float]
    q: tuple[float, float, float]
    band: Band
    a: float
    quantum: float


def qss1(s: Snapshot) -> Renewal:
    """Hold the present value until y is one quantum away from it."""
    return (s.y[0], 0.0, 0.0), (-s.quantum, s.quantum)


def qss2(s: Snapshot) -> Renewal:
    """Follow the tangent until y is one quantum away from it."""
    return (s.y[0], s.y[1], 0.0), (-s.quantum, s.quantum)


def qss3(s: Snapshot) -> Renewal:
    """Follow the parabola that fits y until y is one quantum away from it."""
    return (s.y[0], s.y[1], s.y[2]), (-s.quantum, s.quantum)


def moved_levels(y: float, lower: float, upper: float, quantum: float) -> Band:
    """Push a level that y has reached outward, and pull in one left far behind."""
    if upper - y < 1e-6 * quantum:  # reached, but for rounding
        upper += quantum
    elif upper - y > 1.01 * quantum:
        upper -= quantum
    if y - lower < 1e-6 * quantum:
        lower -= quantum
    elif y - lower > 1.01 * quantum:
        lower += quantum
    return lower, upper


def bqss(s: Snapshot) -> Renewal:
    """Take for q the level toward which y is heading."""
    lower, upper = s.q[0] + s.band[0], s.q[0] + s.band[1]
    lower, upper = moved_levels(s.y[0], lower, upper, s.quantum)
    q = upper if s.y[1] > 0 else lower
    return (q, 0.0, 0.0), (lower - q, upper - q)


def until_meeting(gap: float, quantum: float) -> Band:
    """The band in which y, now at q + gap, neither meets q nor strays two quanta."""
    if abs(gap) < 1e-6 * quantum:
        return -2 * quantum, 2 * quantum
    return (0.0, 2 * quantum) if gap > 0 else (-2 * quantum, 0.0)


def liqss1(s: Snapshot) -> Renewal:
    """Put q one quantum ahead of y, or where the slope vanishes if that is nearer."""
    y, a = s.y[0], s.a
    r = s.y[1] + a * (y - s.q[0])  # the slope that q = y would give
    can_rest = a < 0 and abs(r) <= -a * s.quantum
    q = y - r / a if can_rest else y + np.sign(r) * s.quantum
    return (q, 0.0, 0.0), until_meeting(y - q, s.quantum)


def liqss2(s: Snapshot) -> Renewal:
    """Take for q the line that y will touch, or one that y can run parallel to."""
    y, a = s.y[0], min(s.a, 0.0)
    slope = s.y[1] + a * (y - s.q[0])  # the slope that q = y would give
    u_rate = 2 * s.y[2] - a * s.q[1]
    r = a * slope + u_rate  # and the second derivative
    excess = abs(r) / s.quantum - a**2
    if excess <= 0:
        gap = r / a**2 if r != 0 else 0.0
        q_rate = slope - a * gap
    else:
        gap = np.sign(r) * s.quantum
        h = (np.sqrt(a**2 + 2 * excess) - a) / excess
        q_rate = (slope - a * gap + h * u_rate) / (1 - h * a)
    return (y - gap, q_rate, 0.0), until_meeting(gap, s.quantum)
