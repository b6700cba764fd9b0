"""The problem under examination: its runs, and every use of its Jacobian."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from timemarch.core.errors import IntegrationError
from timemarch.core.rhs import RightHandSide
from timemarch.core.solution import Solution
from timemarch.core.types import Array, Matrix
from timemarch.ode.control import ScaledAtol
from timemarch.ode.driver import solve
from timemarch.ode.jacobians import MOST_DENSE_STATES, Jacobian
from timemarch.ode.sparse import entries_of

TIGHTEST_RTOL = 3e-14  # SciPy's solvers go no lower
MOST_FOR_ALL_EIGENVALUES = 100


@dataclass(frozen=True)
class Tolerance:
    """A relative tolerance, and an absolute one for each state."""

    rtol: float
    atol: Array | ScaledAtol

    def times(self, factor: float) -> "Tolerance":
        """Both multiplied by `factor`, as far as double precision allows."""
        factor = max(factor, TIGHTEST_RTOL / self.rtol)
        if isinstance(self.atol, ScaledAtol):
            return Tolerance(self.rtol * factor, ScaledAtol(self.atol.factor * factor))
        return Tolerance(self.rtol * factor, self.atol * factor)


def atol_of(run: Solution) -> Array:
    """The smallest `atol` that each state had in a run of `Problem.run`."""
    assert run.atol is not None
    return run.atol


@dataclass
class Problem:
    """The arguments that all the runs of one check share."""

    f: Callable[..., ArrayLike]
    span: tuple[float, float]
    start: Array
    args: tuple[object, ...]
    jac: Matrix | Callable[..., Matrix]
    breakpoints: ArrayLike
    max_steps: int
    sparsity: Matrix = None

    def __post_init__(self) -> None:
        self.rhs = RightHandSide(self.f, self.start, self.args)
        self.jacobian = Jacobian(self.jac, self.rhs, self.sparsity)
        self._first: Matrix = None
        if self.jacobian.may_be_sparse:
            with suppress(IntegrationError):  # the runs will meet it, and explain it
                self._first = self.jacobian(self.span[0], self.start)
        self.is_sparse = sparse.issparse(self._first)
        if len(self.start) > MOST_DENSE_STATES and not self.is_sparse:
            raise ValueError(
                f"y0 has {len(self.start):,} states, and check with a dense "
                f"Jacobian is limited to {MOST_DENSE_STATES:,}. Give sparsity or a "
                "sparse jac, or check a smaller version of the model."
            )

    def run(
        self,
        method: str,
        tolerance: Tolerance,
        start: Array | None = None,
        max_steps: int | None = None,
    ) -> Solution:
        """A run of `solve`, as far as it gets."""
        try:
            return solve(
                self.f,
                self.span,
                self.start if start is None else start,
                method,
                rtol=tolerance.rtol,
                atol=tolerance.atol,
                args=self.args,
                jac=self.jac,
                sparsity=self.sparsity,
                breakpoints=self.breakpoints,
                max_steps=max_steps or self.max_steps,
            )
        except IntegrationError as error:
            return error.partial

    def fast_eigenvalues(self, t: float, y: Array) -> Array:
        """The Jacobian's eigenvalues; of a large one, only the largest."""
        from scipy.sparse.linalg import ArpackError, eigs

        J = self.jacobian(t, y)
        if not np.isfinite(entries_of(J)).all():
            return np.empty(0)
        if len(y) <= MOST_FOR_ALL_EIGENVALUES:
            return np.linalg.eigvals(J.toarray() if sparse.issparse(J) else J)
        first = np.random.default_rng(0).normal(size=len(y))
        try:
            return eigs(1.0 * J, 4, v0=first, tol=0.01, return_eigenvectors=False)
        except ArpackError:  # then the diagonal has to stand in for a sparse matrix
            return J.diagonal() if sparse.issparse(J) else np.linalg.eigvals(J)

    def reference_options(self, origin: float) -> dict[str, Any]:
        """The Jacobian for a real solver of SciPy's, whose clock starts at `origin`."""
        if np.iscomplexobj(self.start):
            if not self.is_sparse:
                return {}
            return {"jac_sparsity": sparse.kron(self._first != 0, np.ones((2, 2)))}
        return {"jac": lambda s, y: self.jacobian(origin + s, y)}
