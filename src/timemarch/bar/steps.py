"""Steps for B u'' + C u' + L u = 0. Each returns the new displacement and velocity."""

import numpy as np

from timemarch.bar.grid import Grid
from timemarch.core.types import Array


def box_step(grid: Grid, u: Array, v: Array, h: float) -> tuple[Array, Array]:
    """The midpoint rule in space and in time; m is the velocity at mid-step."""
    m = grid.solve((1, h / 2, h**2 / 4), grid.B @ v - h / 2 * (grid.L @ u))
    return u + h * m, 2 * m - v


def implicit_euler_step(
    grid: Grid, u: Array, v: Array, h: float
) -> tuple[Array, Array]:
    """Backward Euler, with central differences in space."""
    grid = grid.lumped
    v = grid.solve((1, h, h**2), grid.B @ v - h * (grid.L @ u))
    return u + h * v, v


def explicit_euler_step(
    grid: Grid, u: Array, v: Array, h: float
) -> tuple[Array, Array]:
    """Euler's method, with central differences in space."""
    grid = grid.lumped
    return u + h * v, v - h * (grid.C @ v + grid.L @ u) / grid.B.diagonal()


def semi_implicit_euler_step(
    grid: Grid, u: Array, v: Array, h: float
) -> tuple[Array, Array]:
    """An explicit kick, then a drift with the new velocity."""
    _, v = explicit_euler_step(grid, u, v, h)
    return u + h * v, v


def conformal_box_step(grid: Grid, u: Array, v: Array, h: float) -> tuple[Array, Array]:
    """For viscous damping: a box step for φ = exp(γt) u, then the exact decay."""
    gamma = grid.modal_decay_rate()  # c / 2
    phi, rate = u, v + gamma * u
    load = grid.B @ (rate + h / 2 * gamma**2 * phi) - h / 2 * (grid.L @ phi)
    m = grid.solve((1 - (h * gamma) ** 2 / 4, 0, h**2 / 4), load)
    phi, rate = phi + h * m, 2 * m - rate
    decay = np.exp(-gamma * h)
    return decay * phi, decay * (rate - gamma * phi)
