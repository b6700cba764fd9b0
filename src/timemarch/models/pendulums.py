"""Point masses on massless rods. Angles are measured from the downward vertical."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.types import Array
from timemarch.mechanics.periods import period_by_event


@dataclass(frozen=True)
class Pendulum:
    """The simple pendulum, with y = (θ, ω).

    >>> round(Pendulum(length=1, g=9.8).period(1.0), 9)
    2.140228719
    """

    length: float = 1.0
    g: float = 9.8

    def __post_init__(self) -> None:
        for name in ("length", "g"):
            vars(self)[name] = checks.positive(name, getattr(self, name))

    def rhs(self, t: float, y: Array) -> Array:
        """The derivative (θ', ω')."""
        theta, omega = y
        return np.array((omega, -self.g / self.length * np.sin(theta)))

    def energy(self, y: ArrayLike) -> Array | float:
        """The energy per unit mass, with height measured from the pivot."""
        theta, omega = np.asarray(y)
        return (self.length * omega) ** 2 / 2 - self.g * self.length * np.cos(theta)

    def period(self, amplitude: ArrayLike) -> Array | float:
        """The period after release from rest, by integration; for one angle or many."""
        angles = np.abs(checks.numbers("amplitude", amplitude))
        if np.any(angles >= math.pi):
            raise ValueError("amplitude must be less than π; it is in radians")
        small_swing = 2 * math.pi * math.sqrt(self.length / self.g)
        # At 1e-9 rad the period already equals its limit to the last digit.
        periods = [
            period_by_event(self.rhs, max(angle, 1e-9), 20 * small_swing)
            for angle in angles
        ]
        return periods[0] if np.ndim(amplitude) == 0 else np.array(periods)


@dataclass(frozen=True)
class DoublePendulum:
    """The double pendulum, with y = (θ1, θ2, ω1, ω2).

    Each method also takes an array of shape (4, n), which holds n states.
    """

    m1: float = 1.0
    m2: float = 2.0
    l1: float = 1.0
    l2: float = 2.0
    g: float = 9.8

    def __post_init__(self) -> None:
        for name in ("m1", "m2", "l1", "l2"):
            vars(self)[name] = checks.positive(name, getattr(self, name))
        vars(self)["g"] = checks.non_negative("g", self.g)

    def rhs(self, t: float, y: Array) -> Array:
        """The right-hand side, with the 2 × 2 mass matrix inverted by hand."""
        theta1, theta2, omega1, omega2 = y
        m1, m2, l1, l2, g = self.m1, self.m2, self.l1, self.l2, self.g
        s, c = np.sin(theta1 - theta2), np.cos(theta1 - theta2)
        force1 = -m2 * l2 * omega2**2 * s - (m1 + m2) * g * np.sin(theta1)
        force2 = l1 * omega1**2 * s - g * np.sin(theta2)
        determinant = m1 + m2 * s**2
        alpha1 = (force1 - m2 * c * force2) / (l1 * determinant)
        alpha2 = ((m1 + m2) * force2 - c * force1) / (l2 * determinant)
        return np.array((omega1, omega2, alpha1, alpha2))

    def energy(self, y: ArrayLike) -> Array | float:
        """Kinetic plus potential energy, with height measured from the pivot."""
        theta1, theta2, omega1, omega2 = np.asarray(y)
        v1, v2 = self.l1 * omega1, self.l2 * omega2
        coupling = self.m2 * v1 * v2 * np.cos(theta1 - theta2)
        kinetic = (self.m1 + self.m2) * v1**2 / 2 + self.m2 * v2**2 / 2 + coupling
        _, height1, _, height2 = self.positions(y)
        return kinetic + self.g * (self.m1 * height1 + self.m2 * height2)

    def positions(self, y: ArrayLike) -> Array:
        """The bobs' coordinates (x1, y1, x2, y2), from the pivot with y upward."""
        theta1, theta2 = np.asarray(y)[:2]
        x1, y1 = self.l1 * np.sin(theta1), -self.l1 * np.cos(theta1)
        return np.array(
            (x1, y1, x1 + self.l2 * np.sin(theta2), y1 - self.l2 * np.cos(theta2))
        )
