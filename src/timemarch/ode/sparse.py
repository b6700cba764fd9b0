"""Linear algebra that keeps a sparse matrix sparse, and Chapter 6's steps on it."""

from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs, lapack
from scipy.sparse.linalg import splu

from timemarch.core.types import Array
from timemarch.ode import implicit


def entries_of(matrix: Any) -> Array:
    """The numbers that a dense or a sparse matrix stores."""
    return matrix.data if sparse.issparse(matrix) else matrix.ravel()


def factorized(matrix: Any) -> Callable[[Array], Array]:
    """A function that solves with this matrix. If it is singular, none is finite."""
    if sparse.issparse(matrix):
        try:
            return splu(sparse.csc_array(matrix)).solve
        except RuntimeError:
            return lambda right: np.nan * right
    # For a small matrix, lu_factor and lu_solve take ten times as long as LAPACK.
    factor, substitute = get_lapack_funcs(("getrf", "getrs"), (matrix,))
    lu, pivots, _ = factor(matrix)
    return lambda right: substitute(lu, pivots, right)[0]


class _Identity:
    """An identity matrix that is as sparse as what is subtracted from it."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __sub__(self, other: Any) -> Any:
        if type(other) is not np.ndarray:
            return sparse.eye_array(self.size, format="csc") - other
        difference = np.negative(other, order="C")
        difference.ravel()[:: self.size + 1] += 1.0
        return difference


def _solution(matrix: Any, right: Array) -> Array:
    if type(matrix) is not np.ndarray:
        return splu(matrix).solve(right)
    solve = lapack.zgesv if right.dtype.kind == "c" else lapack.dgesv
    _, _, solution, zero_pivot = solve(matrix, right)
    if zero_pivot:
        raise np.linalg.LinAlgError("Singular matrix")
    return solution


def rebuilt(functions: list[Any], **names: Any) -> dict[Any, Any]:
    """Copies of one module's functions that call each other, and see other `names`."""
    scope = functions[0].__globals__ | names
    for old in functions:
        scope[old.__name__] = FunctionType(old.__code__, scope, None, old.__defaults__)
    return {old: scope[old.__name__] for old in functions}


_LINALG = SimpleNamespace(solve=_solution)
# The printed steps, whose few calls of dense linear algebra take either kind here.
SPARSE_STEPS = rebuilt(
    [
        implicit.newton,
        implicit.backward_euler_step,
        implicit.trapezoid_step,
        implicit.implicit_midpoint_step,
        implicit.rosenbrock_step,
    ],
    np=SimpleNamespace(**vars(np) | {"eye": _Identity, "abs": abs, "linalg": _LINALG}),
    lu_factor=lambda matrix, **options: factorized(matrix),
    lu_solve=lambda solve, right, **options: solve(right),
)


def takes_sparse(step: Any) -> bool:
    """Whether `step` is one of the package's own, and so in `SPARSE_STEPS`."""
    return any(step is known for known in SPARSE_STEPS)
