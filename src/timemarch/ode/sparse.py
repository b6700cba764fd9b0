"""Linear algebra that takes a dense or a sparse matrix, and keeps a sparse one so."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from timemarch.core.source import compiles_as
from timemarch.core.types import Array, Matrix

_REAL, _COMPLEX = (lapack.dgetrf, lapack.dgetrs), (lapack.zgetrf, lapack.zgetrs)


def entries_of(matrix: Matrix) -> Array:
    """The numbers that a dense or a sparse matrix stores."""
    return matrix.ravel() if isinstance(matrix, np.ndarray) else matrix.data


def factorized(matrix: Matrix) -> Callable[[Array], Array]:
    """A function that solves with this matrix. If it is singular, it gives NaN."""
    if not isinstance(matrix, np.ndarray):
        try:
            return splu(sparse.csc_array(matrix)).solve
        except RuntimeError:
            return lambda right: np.nan * right
    # For a small matrix, lu_factor and lu_solve take ten times as long as LAPACK.
    factor, substitute = _COMPLEX if matrix.dtype.kind == "c" else _REAL
    lu, pivots, zero_pivot = factor(matrix)
    if zero_pivot:
        return lambda right: np.nan * right
    return lambda right: substitute(lu, pivots, right)[0]


def _dense_identity(matrix: Array) -> Array:
    return np.eye(len(matrix))


@compiles_as(_dense_identity)
def identity_like(matrix: Matrix) -> Matrix:
    """The identity matrix of this size, which is sparse if `matrix` is."""
    if isinstance(matrix, np.ndarray):
        identity = np.zeros(matrix.shape)  # np.eye takes longer than a small LU
        identity.ravel()[:: len(matrix) + 1] = 1.0
        return identity
    return sparse.eye_array(matrix.shape[0], format="csc")


def _dense_solve(matrix: Array, right: Array) -> Array:
    try:
        return np.linalg.solve(matrix, right)
    except Exception:  # singular; compiled code cannot name the exception
        return np.nan * right


@compiles_as(_dense_solve)
def linear_solve(matrix: Matrix, right: Array) -> Array:
    """The x with `matrix @ x = right`. If the matrix is singular, x is NaN."""
    return factorized(matrix.astype(complex) if right.dtype.kind == "c" else matrix)(
        right
    )
