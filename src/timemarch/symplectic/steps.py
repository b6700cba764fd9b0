"""Splitting methods for H = T(p) + V(q): `velocity(p)` is ∇T and `force(q)` is -∇V.

See Hairer, Lubich and Wanner, *Geometric Numerical Integration*, Chapters I and II.
"""

from collections.abc import Callable
from typing import TypeAlias

from timemarch.core.types import Array

Gradient: TypeAlias = Callable[[Array], Array]


def symplectic_euler_step(
    velocity: Gradient, force: Gradient, q: Array, p: Array, h: float
) -> tuple[Array, Array]:
    """A kick, then a drift with the new momentum."""
    p = p + h * force(q)
    q = q + h * velocity(p)
    return q, p


def verlet_step(
    velocity: Gradient, force: Gradient, q: Array, p: Array, h: float
) -> tuple[Array, Array]:
    """Half a kick, a drift, and half a kick."""
    p = p + h / 2 * force(q)
    q = q + h * velocity(p)
    p = p + h / 2 * force(q)
    return q, p


def composition4_step(
    velocity: Gradient, force: Gradient, q: Array, p: Array, h: float
) -> tuple[Array, Array]:
    """Three Verlet steps, the middle one backward, whose leading errors cancel."""
    gamma = 1 / (2 - 2 ** (1 / 3))
    for weight in (gamma, 1 - 2 * gamma, gamma):
        q, p = verlet_step(velocity, force, q, p, weight * h)
    return q, p
