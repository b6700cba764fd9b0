"""How far a run is from the three local balance laws, for each cell and step.

Fields are arrays of shape (fields, nodes, times), and z = (u, v, w) with w = u_x.
"""

from collections.abc import Callable

import numpy as np

from timemarch.bar.driver import BarSolution
from timemarch.core.types import Array


def box_divergence(
    density: Callable[..., Array],
    flux: Callable[..., Array],
    z: Array,
    dx: float,
    h: float,
) -> Array:
    """The discrete ∂t density + ∂x flux, from the midpoints of each box's edges."""
    densities = density(*(z[:, 1:] + z[:, :-1]) / 2)  # bottom and top
    fluxes = flux(*(z[:, :, 1:] + z[:, :, :-1]) / 2)  # left and right
    return np.diff(densities, axis=1) / h + np.diff(fluxes, axis=0) / dx


def three_fields(run: BarSolution) -> Array:
    """z at the nodes. w is 0 at the tip, and its mean over a cell is the strain."""
    strain = np.diff(run.y, axis=0) / run.x[1]
    w = np.zeros_like(run.y)
    for node in reversed(range(len(strain))):
        w[node] = 2 * strain[node] - w[node + 1]
    return np.array([run.y, run.velocities, w])


def energy_residual(run: BarSolution) -> Array:
    """∂t (v² + α²w²)/2 + ∂x (cv²/2 - α²vw) = 0; with viscous damping, = -cv²."""
    alpha2, mixed, viscous = _coefficients(run)
    z = three_fields(run)
    return (
        box_divergence(
            lambda u, v, w: (v**2 + alpha2 * w**2) / 2,
            lambda u, v, w: mixed * v**2 / 2 - alpha2 * v * w,
            z,
            run.x[1],
            run.step,
        )
        + viscous * _centres(z)[1] ** 2
    )


def momentum_residual(run: BarSolution) -> Array:
    """∂t (vw + cw²/2) - ∂x (v² + α²w²)/2 = 0; with viscous damping, = -cvw."""
    alpha2, mixed, viscous = _coefficients(run)
    z = three_fields(run)
    return box_divergence(
        lambda u, v, w: v * w + mixed * w**2 / 2,
        lambda u, v, w: -(v**2 + alpha2 * w**2) / 2,
        z,
        run.x[1],
        run.step,
    ) + viscous * _centres(z)[1:].prod(axis=0)


def symplectic_residual(run: BarSolution, other: BarSolution) -> Array:
    """∂t (zᵀMy) + ∂x (zᵀKₐy) = yᵀKₛz_x - zᵀKₛy_x, for two runs z and y.

    With viscous damping the right side is -c zᵀMy.
    """
    alpha2, mixed, viscous = _coefficients(run)
    same_grid = run.y.shape == other.y.shape and np.array_equal(run.t, other.t)
    if run.bar != other.bar or not same_grid:
        raise ValueError("other must be a run of the same bar on the same grid")
    both = np.concatenate([three_fields(run), three_fields(other)])

    def density(u: Array, v: Array, w: Array, U: Array, V: Array, W: Array) -> Array:
        return v * U - u * V

    def flux(u: Array, v: Array, w: Array, U: Array, V: Array, W: Array) -> Array:
        return alpha2 * (u * W - w * U) + mixed / 2 * (v * U - u * V)

    u, v, _, U, V, _ = centres = _centres(both)
    mid_step = (both[:, :, 1:] + both[:, :, :-1]) / 2
    u_x, v_x, _, U_x, V_x, _ = np.diff(mid_step, axis=1) / run.x[1]
    source = mixed / 2 * (u * V_x + v * U_x - U * v_x - V * u_x)
    source -= viscous * density(*centres)
    return box_divergence(density, flux, both, run.x[1], run.step) - source


def _centres(z: Array) -> Array:
    return (z[:, 1:, 1:] + z[:, 1:, :-1] + z[:, :-1, 1:] + z[:, :-1, :-1]) / 4


def _coefficients(run: BarSolution) -> tuple[float, float, float]:
    """α², and the coefficients of u_xt and of u_t, for a run that the laws fit."""
    bar = run.bar
    if bar.law == "kelvin_voigt":
        raise ValueError('the local laws need law="mixed" or law="viscous"')
    if len(run.t) < 2 or not np.allclose(np.diff(run.t), run.step, rtol=1e-6, atol=0):
        raise ValueError("run must hold consecutive steps: solve without t_eval")
    mixed = bar.damping if bar.law == "mixed" else 0.0
    return bar.wave_speed**2, mixed, bar.damping - mixed
