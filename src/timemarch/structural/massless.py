"""The start of a run. Degrees of freedom without mass follow the others at once."""

import numpy as np
from scipy import sparse

from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array
from timemarch.structural.structure import Structure


def without_mass(system: Structure) -> Array:
    """Which equations hold no acceleration."""
    return abs(system.M).sum(axis=1) == 0


def consistent_start(
    system: Structure, t: float, x: Array, v: Array, h: float
) -> tuple[Array, Array, Array]:
    """(x, v, a) that obey the equations, and the derivatives of those without mass."""
    massless = without_mass(system)
    if massless.all() or not massless.any():
        return x, v, system.acceleration(system.force(t), x, v, 0, 0)
    static = massless & (abs(system.C).sum(axis=1) == 0)
    damped = massless & ~static

    def solve(right: Array) -> Array:
        """Each row has the matrix of its highest derivative."""
        matrix = system.M + sparse.diags_array(1.0 * damped) @ system.C
        matrix += sparse.diags_array(1.0 * static) @ system.stiffness(x)
        name = "M, with C or K where it has no mass,"
        return system.factored(name, matrix, is_mass=True)(right)

    def net_force() -> tuple[Array, Array, Array]:
        """F - restoring(x), and its first two derivatives at a constant velocity."""
        d = h / 4
        now, soon, later = (
            system.force(t + s) - system.restoring(x + s * v) for s in (0, d, 2 * d)
        )
        rate = (4 * soon - 3 * now - later) / (2 * d)
        return now, rate, (now - 2 * soon + later) / d**2

    F, given = system.force(t), np.abs(x)
    for _ in range(50):  # Newton's method
        residual = static * (F - system.restoring(x))
        terms = np.abs(F) + abs(system.stiffness(x)) @ (np.abs(x) + 1e-3 * given)
        if (np.abs(residual) <= 1e-12 * terms).all():
            break
        x = x + massless * solve(residual)
        if not system.nonlinear:
            break
    else:
        cause = "Newton's method cannot balance the degrees of freedom without mass."
        raise IntegrationError(cause + " Start nearer to their balance.", t, "newton")
    now, rate, _ = net_force()
    v = v + massless * solve(damped * (now - system.C @ v) + static * rate)
    now, rate, bend = net_force()
    return x, v, solve(np.select([static, damped], [bend, rate], now - system.C @ v))
