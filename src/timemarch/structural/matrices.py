"""Reads a structure's matrices, and tests their signs without making them dense."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import eigvals
from scipy.sparse.linalg import splu

from timemarch.core import checks
from timemarch.core.errors import ArgumentValueError
from timemarch.core.types import Array

MatrixLike: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix

MOST_DENSE = 200  # degrees of freedom for which all eigenvalues are computed


def read_matrix(
    name: str, value: MatrixLike, size: int | None = None
) -> sparse.csr_array:
    """`value` as a square sparse matrix. A vector is its diagonal."""
    if not sparse.issparse(value):
        entries = checks.numbers(name, np.ravel(value))
        if size and np.ndim(value) == 0 and value == 0:
            return sparse.csr_array((size, size))
        is_diagonal = np.ndim(value) < 2
        value = (
            sparse.diags_array(entries)
            if is_diagonal
            else entries.reshape(np.shape(value))
        )
    matrix = sparse.csr_array(value)
    checks.numbers(name, matrix.data)
    size = size or matrix.shape[0]
    if matrix.shape != (size, size):
        raise ArgumentValueError(
            f"{name} must be {size} × {size}, but its shape is {matrix.shape}"
        )
    return matrix.astype(float)


def zero_rows(matrix: sparse.csr_array) -> Array:
    """Which rows hold only zeros."""
    return np.diff(np.append(0, np.cumsum(matrix.data != 0))[matrix.indptr]) == 0


def has_positive_mass(M: sparse.csr_array) -> bool:
    """Whether no motion has a negative kinetic energy.

    A non-symmetric matrix defines no energy, and is judged by its diagonal.
    """
    masses = M.diagonal()
    if (masses < 0).any():
        return False
    if M.nnz == np.count_nonzero(masses) or not _is_symmetric(M):
        return True
    shift = sparse.diags_array(1e-9 * masses + zero_rows(M))
    return bool((abs(M).sum(axis=1) <= 2 * masses).all()) or _is_definite(M + shift)


def refuse_negative_mass(
    M: sparse.csr_array, C: sparse.csr_array, K: sparse.csr_array
) -> None:
    """Refuse M, unless the equations are only negated or listed in another order."""
    restoring = np.where(K.diagonal() != 0, K.diagonal(), C.diagonal())
    is_negated = (M.diagonal() < 0) & (restoring < 0)
    if has_positive_mass(sparse.diags_array(1.0 - 2 * is_negated).tocsr() @ M):
        return
    if M.shape[0] <= MOST_DENSE and np.isfinite(K.data).all():
        squares = eigvals(K.toarray(), M.toarray())
        squares = squares[np.isfinite(squares)].real  # of the natural frequencies
        zero = 1e-12 * np.abs(squares).max(initial=0)
        # In a symmetric system, a free motion may be the one with the negative mass.
        is_symmetric = _is_symmetric(M) and _is_symmetric(K)
        if (squares > zero if is_symmetric else squares >= -zero).all():
            return
    raise ArgumentValueError(
        "M has a negative mass: some motion has a negative kinetic energy. Check its "
        "signs. Write a negative stiffness with a positive M and a negative K."
    )


def no_eigenvalue_above_one(M: sparse.csr_array, A: sparse.csr_array) -> bool:
    """Whether no eigenvalue of M⁻¹ A is above 1."""
    masses = M.diagonal()
    is_lumped = M.count_nonzero() == np.count_nonzero(masses)
    if is_lumped and (abs(A).sum(axis=1) <= np.abs(masses)).all():
        return True  # by Gershgorin's theorem
    if len(masses) <= MOST_DENSE:
        ratios = np.linalg.eigvals(np.linalg.solve(M.toarray(), A.toarray()))
        return bool(ratios.real.max() <= 1)
    # The highest frequencies of a mesh lie too close together for Lanczos's method.
    margin = (M - A) * np.sign(masses)[:, None]
    # Scaled rows, or a fluid on a solid, make M unsymmetric. The pivots still tell.
    return _is_definite(margin + margin.T if _is_symmetric(M) else margin)


def _is_symmetric(matrix: sparse.csr_array) -> bool:
    return bool(abs(matrix - matrix.T).max() <= 1e-10 * abs(matrix).max())


def _is_definite(matrix: sparse.sparray) -> bool:
    """Elimination without exchanges meets only positive pivots, if it is."""
    try:
        factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
    except RuntimeError:
        return False
    is_in_order = (factors.perm_r == factors.perm_c).all()
    return bool(is_in_order and (factors.U.diagonal() > 0).all())
