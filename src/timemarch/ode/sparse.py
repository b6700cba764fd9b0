"""Linear algebra that takes a dense or a sparse matrix, and keeps a sparse one so."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs
from scipy.sparse.linalg import splu

from timemarch.core.source import compiles_as
from timemarch.core.types import Array, Matrix


def entries_of(matrix: Matrix) -> Array:
    """The numbers that a dense or a sparse matrix stores."""
    return matrix.ravel() if isinstance(matrix, np.ndarray) else matrix.data


def factorized(matrix: Matrix) -> Callable[[Array], Array]:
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


def _dense_identity(matrix: Array) -> Array:
    return np.eye(len(matrix))


@compiles_as(_dense_identity)
def identity_like(matrix: Matrix) -> Matrix:
    """The identity matrix of this size, which is sparse if `matrix` is."""
    if isinstance(matrix, np.ndarray):
        return _dense_identity(matrix)
    return sparse.eye_array(matrix.shape[0], format="csc")


def _dense_solve(matrix: Array, right: Array) -> Array:
    try:
        return np.linalg.solve(matrix, right)
    except Exception:  # singular; compiled code cannot name the exception
        return np.nan * right


@compiles_as(_dense_solve)
def linear_solve(matrix: Matrix, right: Array) -> Array:
    """The x with `matrix @ x = right`. If the matrix is singular, x is not finite."""
    return factorized(matrix.astype(np.result_type(matrix.dtype, right)))(right)
