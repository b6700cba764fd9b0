"""Degrees of freedom without mass, whose equations are constraints on the others."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array
from timemarch.structural.matrices import zero_rows
from timemarch.structural.structure import Point, Structure


class Massless:
    """Finds their state from the equations, and from those equations' derivatives.

    Attributes:
        rows: Which equations hold no acceleration.
        static: Which of those hold no velocity either.
    """

    def __init__(self, structure: Structure) -> None:
        self.rows = zero_rows(structure.M)
        self.static = self.rows & zero_rows(structure.C)
        self._damped = self.rows & ~self.static
        self._solve: Callable[[Array], Array] | None = None

    def initial_point(
        self, system: Structure, t: float, x: Array, v: Array, h: float
    ) -> Point:
        """Consistent (x, v, a) at `t`. The force is read a little way towards t + h."""
        if self.rows.all() or not self.rows.any():
            return x, v, system.acceleration(system.force(t), x, v, 0, 0)
        static, damped, F = self.static, self._damped, system.force(t)
        x, solve = self._balanced(system, t, F, x, h)
        d = (t + h / 64) - t
        loads = [F, system.force(t + d), system.force(t + 2 * d)]

        def net_force() -> tuple[Array, Array, Array]:
            """F - restoring(x), and its first two derivatives at constant velocity."""
            now, soon, later = (
                load - system.restoring(x + i * d * v) for i, load in enumerate(loads)
            )
            rate = (4 * soon - 3 * now - later) / (2 * d)
            return now - system.C @ v, rate, (now - 2 * soon + later) / d**2

        now, rate, _ = net_force()
        v = v + self.rows * solve(damped * now + static * rate)
        now, rate, second = net_force()
        return x, v, solve(np.where(static, second, np.where(damped, rate, now)))

    def corrected(self, system: Structure, t: float, point: Point, h: float) -> Point:
        """The end of a step, with the static degrees of freedom made consistent.

        A step finds their velocities by a recurrence, which keeps the error from each
        kink in the force, and may change its sign at every step.
        """
        exact = self.initial_point(system, t, point[0], point[1], -h)
        return *(np.where(self.static, a, b) for a, b in zip(exact, point)), *point[3:]

    def _balanced(
        self, system: Structure, t: float, F: Array, x: Array, h: float
    ) -> tuple[Array, Callable[[Array], Array]]:
        """`x` with the static equations solved, and the solver for that state."""
        if not system.nonlinear:
            solve = self._solve = self._solve or self._solver(system, system.K)
            return x + self.rows * solve(self.static * (F - system.K @ x)), solve
        given = np.abs(x)
        for attempt in range(50):  # Newton's method
            K = system.stiffness(x, h)
            solve = self._solver(system, K)
            residual = self.static * (F - system.restoring(x))
            terms = np.abs(F) + abs(K) @ (np.abs(x) + 1e-3 * given)
            # A formula such as exp(x) - 1 has round-off that does not shrink with x.
            allowed = 1e-12 * terms if attempt < 10 else 1e-10 * terms.max()
            if (np.abs(residual) <= allowed).all():
                return x, solve
            x = x + self.rows * solve(residual)
        cause = "Newton's method cannot balance the degrees of freedom without mass."
        raise IntegrationError(cause + " Start nearer to their balance.", t, "newton")

    def _solver(
        self, system: Structure, K: sparse.csr_array
    ) -> Callable[[Array], Array]:
        """Each row has the matrix of its highest derivative."""
        matrix = system.M + system.C * self._damped[:, None] + K * self.static[:, None]
        name = "M, with C or K where it has no mass,"
        return system.factored(name, matrix, is_mass=True)
