"""NumPy arrays and sparse matrices, as a type, a shape and raw bytes."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from timemarch_grader.running.boundary import Node, require

if TYPE_CHECKING:
    import scipy.sparse

KINDS = "biufcUS"  # no pointers, as the object kind has
_FORMATS = ("csr", "csc", "coo", "bsr", "dia", "dok", "lil")


@lru_cache(maxsize=64)
def dtype_of(code: str) -> np.dtype:
    """The type with a code such as `<f8`."""
    require(re.fullmatch(rf"[<>|][{KINDS}]\d{{1,7}}", code), "array")
    return np.dtype(code)


def encode_array(array: np.ndarray) -> list[Node]:
    """An array whose kind is one of `KINDS`."""
    return [array.dtype.str, list(array.shape), array.tobytes()]


def decode_array(code: str, shape: list[int], data: bytes) -> np.ndarray:
    """A new array. It is never larger than the bytes that were sent."""
    return np.frombuffer(data, dtype_of(code)).reshape(shape).copy()


def encode_sparse(matrix: "scipy.sparse.sparray") -> list[Node]:
    """As coordinates, whose constructor checks the bounds of the indices."""
    from scipy import sparse

    entries = matrix.tocoo()
    arrays = [encode_array(array) for array in (entries.data, *entries.coords)]
    return [matrix.format, sparse.isspmatrix(matrix), list(matrix.shape), *arrays]


def decode_sparse(
    form: str, is_matrix: bool, shape: list[int], *arrays: list
) -> "scipy.sparse.sparray":
    """A new sparse array or matrix."""
    from scipy import sparse

    require(form in _FORMATS, "sparse matrix")
    data, *coordinates = (decode_array(*array) for array in arrays)
    kind = sparse.coo_matrix if is_matrix else sparse.coo_array
    return kind((data, tuple(coordinates)), shape=tuple(shape)).asformat(form)
