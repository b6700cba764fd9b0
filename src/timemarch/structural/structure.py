"""A structure, and the one equation that every structural method solves."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from timemarch.core import checks
from timemarch.core.errors import ArgumentTypeError, ArgumentValueError
from timemarch.core.rhs import UserFunction, like_state
from timemarch.core.types import Array
from timemarch.structural.matrices import MatrixLike, read_matrix
from timemarch.structural.nonlinear import InternalForce, read_state

SMALLEST_PIVOT = 1e-13  # of the terms that cancelled in it

Point: TypeAlias = tuple[Array, ...]  # x, v, a, and whatever else a method carries
Step: TypeAlias = Callable[["Structure", float, list[Point], float], Point]


class Structure:
    """M x'' + C x' + K x + internal(x) = force(t).

    Args:
        M, C, K: Square matrices, dense or sparse; a vector is a diagonal, and a
            number serves one degree of freedom. C and K may be 0. Some degrees of
            freedom may have no mass, but none a negative one.
        force: `force(t, *args)`; by default there is none.
        args: Further arguments for `force`, `internal` and `tangent`.
        internal: `internal(x, *args)`, a nonlinear restoring force.
        tangent: `tangent(x, *args)`, the matrix of its derivatives, dense or sparse.
            By default it is taken from differences.
        state: The initial internal state z of a force with memory, such as the plastic
            deformations: a number or an array. Then `internal(x, z, *args)` returns
            the force and the new state after a move to x from the state z, and
            `tangent(x, z, *args)` takes z too. z changes once for each accepted step.
    """

    M: sparse.csr_array
    C: sparse.csr_array
    K: sparse.csr_array

    def __init__(
        self,
        M: MatrixLike,
        C: MatrixLike,
        K: MatrixLike,
        force: Callable[..., ArrayLike] | None = None,
        args: Sequence[object] = (),
        internal: Callable[..., object] | None = None,
        tangent: Callable[..., MatrixLike] | None = None,
        state: ArrayLike | None = None,
    ) -> None:
        self.M, self.C, self.K = M, C, K
        self.internal, self.tangent, self.state = internal, tangent, state
        if force is not None and not callable(force):
            raise ArgumentTypeError(f"force must be a function of t, not {force!r:.60}")
        self._args = checks.extra_arguments(args)
        self._force = (
            None if force is None else UserFunction("force", force, self._args)
        )
        self.nfev = self.nlu = 0
        self.refresh()

    def refresh(self) -> None:
        """Check the matrices, and forget any earlier run. Each run begins with this."""
        self.M = read_matrix("M", self.M)
        self.size: int = self.M.shape[0]
        self.C = read_matrix("C", self.C, self.size)
        self.K = read_matrix("K", self.K, self.size)
        self._factors: dict[tuple[float, float], Callable[[Array], Array]] = {}
        self.nonlinear: InternalForce | None = None
        if self.internal is not None:
            state = None if self.state is None else read_state("state", self.state)
            if state is not None:
                checks.numbers("state", state.ravel())
            given = self.internal, self.tangent, self._args, state
            self.nonlinear = InternalForce(self.M, self.C, self.K, *given)
        elif self.state is not None:
            raise ArgumentValueError(
                "state is the memory of internal, which is missing"
            )
        elif self.tangent is not None:
            raise ArgumentValueError(
                "tangent is the derivative of internal, which is missing"
            )

    def force(self, t: float) -> Array:
        """F(t)."""
        if self._force is None:
            return np.zeros(self.size)
        self.nfev += 1
        value = self._force(t)
        if value is not None and np.size(value) != self.size:
            raise ArgumentValueError(
                f"force must return {self.size} values, not {np.size(value)}"
            )
        return like_state("force", value, np.empty(self.size))

    def restoring(self, x: Array) -> Array:
        """K x + internal(x)."""
        return self.K @ x + self.nonlinear(x) if self.nonlinear else self.K @ x

    def commit(self, x: Array) -> None:
        """Accept a step that ends at `x`, so that `internal` remembers it.

        `solve_structure` does this. Only a loop of your own needs to call it.
        """
        if self.nonlinear:
            self.nonlinear.commit(x)

    def stiffness(self, x: Array, h: float = np.inf) -> sparse.csr_array:
        """The derivative of `restoring`, as accurately as steps of size `h` need."""
        if self.nonlinear:
            return self.K + sparse.csr_array(self.nonlinear.verified_tangent(x, h))
        return self.K

    def acceleration(self, F: Array, x: Array, v: Array, p: float, q: float) -> Array:
        """The a for which M a + C (v + q a) + restoring(x + p a) = F.

        If that is linear in a, M + q C + p K is factored once for each (p, q).
        """
        if self.nonlinear and p != 0:
            return self.nonlinear.balance(F, x, v, p, q)
        if (p, q) not in self._factors:
            if len(self._factors) >= 8:
                self._factors.clear()
            name = "M" if p == q == 0 else f"M + {q:g} C + {p:g} K"
            matrix = self.M + q * self.C + p * self.K
            self._factors[p, q] = self.factored(name, matrix, is_mass=p == q == 0)
        load = F - self.C @ v if self.C.nnz else F
        return self._factors[p, q](load - self.restoring(x))

    def factored(
        self, name: str, matrix: sparse.sparray, is_mass: bool = False
    ) -> Callable[[Array], Array]:
        """A function that solves with `matrix`, which must not be singular.

        A mass that only rounding keeps regular would give huge false accelerations.
        """
        self.nlu += 1
        with suppress(RuntimeError):
            lu = splu(matrix.tocsc())
            if not (is_mass and _has_lost_a_pivot(lu)):
                return lu.solve
        advice = ". Make each motion without mass a degree of freedom of its own."
        raise ArgumentValueError(f"{name} is singular{advice * is_mass}")


def _has_lost_a_pivot(lu: SuperLU) -> bool:
    terms = np.ravel(abs(lu.L.multiply(lu.U.T)).sum(axis=1))
    return bool((np.abs(lu.U.diagonal()) < SMALLEST_PIVOT * terms).any())
