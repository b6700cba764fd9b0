"""The constraints that a singular mass matrix hides in M y' = f(t, y).

Further reading: Hairer and Wanner, *Solving Ordinary Differential Equations II*,
Chapter VI, and on damping Deuflhard, *Newton Methods for Nonlinear Problems*.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from timemarch.core import checks
from timemarch.core.checks import EPS
from timemarch.core.errors import (
    ArgumentTypeError,
    ArgumentValueError,
    IntegrationError,
)
from timemarch.core.rhs import UserFunction
from timemarch.core.types import Array, Matrix
from timemarch.ode.control import Tolerances
from timemarch.ode.jacobians import Jacobian, square_matrix
from timemarch.ode.sparse import entries_of

LARGEST_BLOCK = 1000  # more rows than this that share states are taken as independent
CLEAR_PIVOT = 1e-5  # a smaller one may be the error of forward differences

Solve = Callable[[Array], Array]


def _inverse_of(sizes: Matrix) -> Matrix:
    sizes = sizes.toarray().ravel()
    return sparse.diags_array(1 / np.where(sizes > 0, sizes, 1))


def _recombination(M: Matrix) -> tuple[Matrix, Array]:
    """A matrix Q that turns the dependent rows of M into zeros, and which those are."""
    scale = _inverse_of(abs(M).max(axis=1))
    rows = sparse.csr_array(scale @ M)
    is_zero = abs(rows).sum(axis=1) == 0
    _, labels = connected_components(abs(rows) @ abs(rows).T, directed=False)
    counts, Q = np.bincount(labels), sparse.eye_array(len(labels), format="lil")
    for label in np.flatnonzero((counts > 1) & (counts <= LARGEST_BLOCK)):
        block = rows[members := np.flatnonzero(labels == label)]
        block = block[:, np.unique(block.indices)]
        U, values, _ = np.linalg.svd(
            (block @ _inverse_of(abs(block).max(axis=0))).toarray()
        )
        rank = np.sum(values > 10 * EPS * len(members) * values[0])
        if rank < len(members):
            Q[np.ix_(members, members)], is_zero[members[rank:]] = U.T, True
    return sparse.csr_array(Q @ scale), is_zero


class Mass:
    """A constant mass matrix. `constraints @ f` must vanish all along a solution."""

    def __init__(self, given: Matrix, jacobian: Jacobian) -> None:
        if callable(given):
            raise ArgumentTypeError("mass must be a constant matrix, not a function")
        self.jacobian, self.f = jacobian, jacobian.rhs
        self.matrix = square_matrix("mass", given, self.f.y0).astype(float)
        checks.numbers("mass", entries_of(self.matrix))
        self._Q, is_zero = _recombination(M := sparse.csr_array(self.matrix))
        self.constraints = sparse.diags_array(1.0 * is_zero) @ self._Q
        self._differential = sparse.diags_array(1.0 - is_zero) @ self._Q @ M
        self.is_singular, self._is_checked = bool(is_zero.any()), False

    def _linearized(self, t: float, y: Array) -> Solve | None:
        """Solves for the change in y that changes the constraints, and M y, as asked.

        There is no such function if the index is above 1.
        """
        J = sparse.csr_array(self.jacobian(t, y))
        # Scaled by the terms before they cancel, a small pivot hints at dependence.
        terms = abs(self._differential) + abs(self.constraints) @ abs(J)
        rows = _inverse_of(terms.max(axis=1))
        columns = _inverse_of((rows @ terms).max(axis=0))
        matrix = self._differential + self.constraints @ J
        try:
            lu = splu((rows @ matrix @ columns).tocsc())
            pivot = np.abs(lu.U.diagonal()).min()
        except RuntimeError:
            pivot = 0.0

        def solve(right: Array) -> Array:
            return columns @ lu.solve(rows @ right)

        if pivot >= CLEAR_PIVOT:
            return solve
        if self.jacobian.given is None and not self.jacobian.is_central:
            self.jacobian.is_central = True
            return self._linearized(t, y)
        # Resistances of very different sizes give a small pivot too, but a true one.
        weakest = pivot > 0 and columns @ lu.solve(np.cos(2.4 * np.arange(len(y))))
        return solve if pivot > 0 and self._inverts_f(solve, t, y, weakest) else None

    def _inverts_f(self, solve: Solve, t: float, y: Array, direction: Array) -> bool:
        """Whether `solve` finds a change along `direction` from its effect on f."""
        unit = direction * (max(np.abs(y).max(), 1.0) / np.abs(direction).max())
        for change in np.outer([1e-2, 1e-4, 1e-7], unit):
            with suppress(IntegrationError):
                effect = (self.f(t, y + change) - self.f(t, y - change)) / 2
                found = solve(self._differential @ change + self.constraints @ effect)
                if np.abs(found - change).max() < 0.3 * np.abs(change).max():
                    return True
        return False

    def _residual(self, t: float, y: Array) -> Array:
        return self.constraints @ self.f(t, y)

    def consistent(
        self, t: float, y: Array, tolerances: Tolerances, always: bool = False
    ) -> Array:
        """The state that meets the constraints and has the same M y.

        Unless `always`, that is `y` itself if it is within the tolerances.
        """
        if not self.is_singular:
            return y
        for iteration in range(200):
            residual = self.constraints @ self.f.initial_derivative(t, y)
            if (solve := self._linearized(t, y)) is None:
                break
            change = -solve(residual)
            allowed = tolerances.atol + tolerances.rtol * np.abs(y)
            if np.all(np.abs(change) <= allowed):
                return y + change if iteration or always else y
            if (damped := self._damped(solve, t, y, change, allowed)) is None:
                # A correction that no longer shrinks may be round-off.
                if np.all(np.abs(change) <= allowed + tolerances.coarse_atol):
                    return y
                break
            y = y + damped
        cause = "the constraints have no solution near this state, or lose index 1."
        raise IntegrationError(cause, t, "newton")

    def _damped(
        self, solve: Solve, t: float, y: Array, change: Array, allowed: Array
    ) -> Array | None:
        """The longest part of Newton's `change` after which the next one is shorter."""
        weights = 1 / (allowed + np.abs(y) + np.abs(change))
        length = np.linalg.norm(weights * change)
        for fraction in 0.5 ** np.arange(60):
            with suppress(IntegrationError):  # such as the overflow of a diode's law
                following = solve(self._residual(t, y + fraction * change))
                if np.linalg.norm(weights * following) < (1 - fraction / 4) * length:
                    return fraction * change
        return None

    def check_initial_condition(
        self, t: float, y0: Array, tolerances: Tolerances, span: float
    ) -> None:
        """Refuse a higher index, or a `y0` that misses by more than a run's output."""
        if self._is_checked or not self.is_singular:
            return
        self._is_checked, f0 = True, self.f.initial_derivative(t, y0)
        if (solve := self._linearized(t, y0)) is None:
            raise ArgumentValueError(
                "mass and f have an index above 1 at y0: the constraints do not "
                "determine the states that have no derivative. Differentiate the "
                "constraints until they do."
            )
        residual, J = self.constraints @ f0, self.jacobian.latest(t, y0)
        # A state that passes through zero has an error in proportion to its motion.
        dt = (t + 1e-6 * span) - t or span
        drift = (self._residual(t + dt, y0) - residual) / dt
        velocity = solve(self._Q @ f0 - residual - drift)
        sizes = np.abs(y0) + np.abs(velocity * span) / 10
        errors = tolerances.coarse_atol + max(tolerances.rtol, 1e-6) * sizes
        allowed = 100 * (abs(self.constraints @ J) @ errors)
        if (np.abs(residual) > allowed).any() and not self._held_before(
            t, y0, span, allowed
        ):
            change = -solve(residual)
            worst = int((np.abs(change) / errors).argmax())
            raise ArgumentValueError(
                "y0 is inconsistent: it breaks a constraint of the singular mass "
                f"matrix. y0[{worst}] is {y0[worst]:.9g}, and Newton's method would "
                f"move it to {y0[worst] + change[worst]:.9g}."
            )
        self._initial = t, y0

    def _held_before(self, t: float, y: Array, span: float, allowed: Array) -> bool:
        """Whether y met the constraints just before `t`, where f then jumps."""
        before = t - math.copysign(2 * math.ulp(t), span)
        with suppress(IntegrationError):
            f = self.f.like(UserFunction.__call__(self.f, before, y.copy()), y, t)
            return bool((np.abs(self.constraints @ f) <= allowed).all())
        return False

    def check_index(self, t: float, y: Array) -> None:
        """Name the cause of a failure at (`t`, `y`), if it is that the index rises.

        The constraints then hardly determine some state: a change in them moves it far
        more than it did at the initial time.
        """
        if not self.is_singular:
            return
        probe = self.constraints @ np.cos(2.4 * np.arange(len(y)))
        first, now = self._linearized(*self._initial), self._linearized(t, y)
        if now is None or (
            first and np.abs(now(probe)).max() > 300 * np.abs(first(probe)).max()
        ):
            raise IntegrationError(
                "the constraints lose index 1 here: their derivative with respect to "
                "the algebraic states is singular, so the solution has an infinite "
                "derivative, or jumps, or ends. Regularize the constraint, or give its "
                "state a small mass.",
                t,
                "singular",
            )
