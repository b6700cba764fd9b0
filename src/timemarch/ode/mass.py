"""The constraints that a singular mass matrix hides in M y' = f(t, y)."""

from typing import Any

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
from timemarch.core.types import Array
from timemarch.ode.jacobians import Jacobian, square_matrix
from timemarch.ode.sparse import entries_of

LARGEST_BLOCK = 1000  # more rows than this that share states are taken as independent
SMALLEST_PIVOT = 1e-7  # what differences can tell from zero


def _inverse_of(sizes: Any) -> Any:
    sizes = sizes.toarray().ravel()
    return sparse.diags_array(1 / np.where(sizes > 0, sizes, 1))


def _recombination(M: Any) -> tuple[Any, Array]:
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

    def __init__(self, given: Any, y0: Array) -> None:
        if callable(given):
            raise ArgumentTypeError("mass must be a constant matrix, not a function")
        self.matrix = square_matrix("mass", given, y0).astype(float)
        checks.numbers("mass", entries_of(self.matrix))
        Q, is_zero = _recombination(M := sparse.csr_array(self.matrix))
        self.constraints = sparse.diags_array(1.0 * is_zero) @ Q
        self._rest = sparse.diags_array(1.0 - is_zero) @ Q @ M
        self.is_singular = bool(is_zero.any())

    def _correction(self, jacobian: Jacobian, t: float, y: Array) -> Array | None:
        """Newton's change towards the constraints, which leaves M y as it is."""
        slope, J = jacobian.rhs.first_slope(t, y), sparse.csr_array(jacobian(t, y))
        # Scaled by the terms before they cancel, a small pivot means dependence.
        terms = abs(self._rest) + abs(self.constraints) @ abs(J)
        rows = _inverse_of(terms.max(axis=1))
        columns = _inverse_of((rows @ terms).max(axis=0))
        try:
            lu = splu((rows @ (self._rest + self.constraints @ J) @ columns).tocsc())
        except RuntimeError:
            return None
        if np.abs(lu.U.diagonal()).min() < SMALLEST_PIVOT:
            return None
        return -(columns @ lu.solve(rows @ (self.constraints @ slope)))

    def consistent(
        self, jacobian: Jacobian, t: float, y: Array, rtol: float, atol: Array
    ) -> Array:
        """`y` itself if it meets the constraints, or else the state that does."""
        if not self.is_singular:
            return y
        for attempt in range(50):
            if (change := self._correction(jacobian, t, y)) is None:
                break
            if np.all(np.abs(change) <= atol + rtol * np.abs(y)):
                return y + change if attempt else y
            y = y + change
        cause = "the constraints have no solution near this state, or lose index 1."
        raise IntegrationError(cause, t, "newton")

    def require_consistent(
        self, jacobian: Jacobian, t: float, y0: Array, rtol: float, atol: Array
    ) -> None:
        """Refuse a start that breaks a constraint, or a problem of higher index."""
        if not self.is_singular:
            return
        if (change := self._correction(jacobian, t, y0)) is None:
            raise ArgumentValueError(
                "mass and f have an index above 1 at y0: the constraints do not "
                "determine the states that have no derivative. Differentiate the "
                "constraints until they do."
            )
        excess = np.abs(change) / (atol + rtol * np.abs(y0))
        if not excess[worst := int(excess.argmax())] <= 1:
            raise ArgumentValueError(
                "y0 is inconsistent: it breaks a constraint of the singular mass "
                f"matrix. y0[{worst}] is {y0[worst]:.9g}, and Newton's method would "
                f"move it to {y0[worst] + change[worst]:.9g}."
            )
