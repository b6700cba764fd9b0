"""The Jacobian of a right-hand side: the user's, or one from differences."""

import math
from typing import NoReturn

import numpy as np
from scipy import sparse

from timemarch.core import checks
from timemarch.core.errors import ArgumentTypeError, ArgumentValueError
from timemarch.core.rhs import RightHandSide, UserFunction
from timemarch.core.types import Array, Matrix
from timemarch.ode.patterns import FullPattern, Pattern
from timemarch.ode.sparse import entries_of

MOST_DENSE_STATES = 12_000  # a gigabyte for each matrix


def square_matrix(name: str, value: Matrix, y: Array) -> Matrix:
    """`value` as a dense or a CSC matrix, with a row and a column for each state."""
    # `todense` gives a np.matrix, whose products keep two dimensions.
    is_sparse = sparse.issparse(value)
    matrix = sparse.csc_array(value) if is_sparse else np.atleast_2d(np.asarray(value))
    size, kinds = len(y), "biufc" if name == "sparsity" else "iufc"
    if matrix.shape != (size, size) or matrix.dtype.kind not in kinds:
        raise ArgumentValueError(
            f"{name} must be a {size} × {size} matrix of numbers, not {value!r:.60}"
        )
    if matrix.dtype.kind == "c" and y.dtype.kind != "c":
        raise ArgumentTypeError(f"{name} is complex, but y0 is real")
    return matrix


def check_dense_memory(size: int) -> None:
    """Refuse to make a dense Jacobian that would fill memory."""
    if size > MOST_DENSE_STATES:
        raise ArgumentValueError(
            f"y0 has {size:,} states, and the dense Jacobian of an implicit method is "
            f"limited to {MOST_DENSE_STATES:,}. Give sparsity or a sparse jac."
        )


class _KeptSparse(sparse.csc_array):
    """A matrix too large to be made dense, as `np.eye(n) - h * J` in a step would."""

    def toarray(self, *args: object, **options: object) -> NoReturn:
        raise ArgumentValueError(
            f"the method makes a dense Jacobian, which is limited to "
            f"{MOST_DENSE_STATES:,} states. Write it with identity_like and factorized "
            "from timemarch.ode.sparse, as Chapter 6 does."
        )


class Jacobian:
    """`jac(t, y)`, checked and counted. It is sparse if `given` or `sparsity` is.

    `given` is a function `jac(t, y, *args)`, a constant matrix, or None for
    differences, whose calls of f are counted by `rhs`. They also replace a matrix that
    is not finite, as the derivative of a square root is at zero.

    Attributes:
        is_given: Whether it rests on `jac` or `sparsity`, which may be wrong.
        is_central: Whether to take central differences, which have more digits.
        calls: The matrices evaluated, of which `calls_by_steps` by `for_step`.
    """

    def __init__(
        self, given: Matrix, rhs: RightHandSide, sparsity: Matrix = None
    ) -> None:
        self.given, self.rhs, self.calls, self.calls_by_steps = given, rhs, 0, 0
        self.function = UserFunction("jac", given, rhs.args)
        self.is_given, self.is_central = (
            given is not None or sparsity is not None,
            False,
        )
        self._latest: Matrix = None
        self.pattern = None
        if sparsity is not None:
            self.pattern = Pattern(square_matrix("sparsity", sparsity, rhs.y0))
        if callable(given):
            checks.function_of_time_and_state("jac", given)
        elif given is not None:
            self.given = self._matrix(given)
            checks.numbers("jac", entries_of(self.given), allow_complex=True)
        self.may_be_sparse = (
            callable(given) or sparse.issparse(given) or sparsity is not None
        )

    def __call__(self, t: float, y: Array) -> Matrix:
        self.calls, self._latest = self.calls + 1, None
        matrix, pattern = self.given, self.pattern
        if callable(matrix):
            matrix = self._matrix(self.function(self.rhs.confined(t), y.copy()))
        if matrix is None or not np.isfinite(entries_of(matrix)).all():
            if sparse.issparse(matrix):
                pattern = pattern or Pattern(matrix)
            matrix = (pattern or FullPattern()).differenced(
                self.rhs, t, y, self.is_central
            )
        self._latest = matrix
        return matrix

    def for_step(self, t: float, y: Array) -> Matrix:
        """The same, as the `jac` that a step is given."""
        self.calls_by_steps += 1
        matrix = self(t, y)
        return _KeptSparse(matrix) if len(y) > MOST_DENSE_STATES else matrix

    def latest(self, t: float, y: Array) -> Matrix:
        """The matrix that was evaluated last, or else the one at (`t`, `y`)."""
        return self(t, y) if self._latest is None else self._latest

    def trusted_step(self, t: float, y: Array) -> float:
        """A bound on the first step. A huge Jacobian that soon falls would stall it."""
        if not callable(self.given):
            return math.inf
        return 100 / max(float(np.abs(self(t, y).diagonal()).max()), 1e-300)

    def _matrix(self, value: Matrix) -> Matrix:
        y0, size = self.rhs.y0, len(self.rhs.y0)
        is_plain = type(value) is np.ndarray and value.dtype is y0.dtype
        if not (is_plain and value.shape == (size, size)):
            value = square_matrix("jac", value, y0).astype(y0.dtype)
        if type(value) is np.ndarray:
            check_dense_memory(size)
        return value
