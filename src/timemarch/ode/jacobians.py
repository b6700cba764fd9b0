"""The Jacobian of a right-hand side: the user's, or one from differences."""

from typing import Any

import numpy as np
from scipy import sparse

from timemarch.core import checks
from timemarch.core.checks import EPS
from timemarch.core.errors import ArgumentTypeError, ArgumentValueError
from timemarch.core.rhs import RightHandSide, UserFunction
from timemarch.core.types import Array, Rhs
from timemarch.ode.overstatement import Audit
from timemarch.ode.patterns import Pattern
from timemarch.ode.sparse import entries_of

MOST_DENSE_STATES = 12_000  # a gigabyte for each matrix
ROOT_EPS = EPS**0.5


def differenced_jacobian(f: Rhs, t: float, y: Array) -> Array:
    """∂f/∂y by forward differences, for states of very different sizes.

    Each state is first nudged in proportion to its own size, which a trace species in
    a reaction needs. Entries that this loses in rounding are taken again more boldly.
    """
    slope, sizes = f(t, y), np.abs(y)
    bold = ROOT_EPS * max(sizes.max(), 1.0)
    is_zero, nudges = sizes <= 1e-200, ROOT_EPS * sizes
    nudges[is_zero] = bold

    def column(j: int, nudge: float) -> Array:
        moved = y.copy()
        moved[j] += nudge
        return (f(t, moved) - slope) / (moved[j] - y[j])

    def refined(j: int, entries: Array, rows: Array) -> Array:
        """A bold nudge may be huge in this state's unit, and exaggerate a slope."""
        nudge, least = bold, 1e-30 * bold if is_zero[j] else nudges[j]
        while (rows := rows & (entries != 0)).any() and (nudge := nudge / 1e3) > least:
            finer = column(j, nudge)
            slack = 1e-2 * np.abs(finer) + 10 * rounding / nudge
            rows &= (finer != 0) & ~(np.abs(entries) <= np.abs(finer) + slack)
            entries = np.where(rows, finer, entries)
        return entries

    J = np.array([column(j, nudge) for j, nudge in enumerate(nudges.tolist())]).T
    rounding = EPS * (np.abs(slope) + np.abs(J) @ sizes)
    for j in is_zero.nonzero()[0].tolist():
        J[:, j] = refined(j, J[:, j], np.full(len(y), True))
    lost = rounding[:, None] > 1e-5 * np.abs(J).max(axis=1)[:, None] * nudges
    if not np.count_nonzero(lost):
        return J
    for j in (lost.any(axis=0) & (bold > 100 * nudges)).nonzero()[0].tolist():
        J[lost[:, j], j] = refined(j, column(j, bold), lost[:, j])[lost[:, j]]
    return J


def square_matrix(name: str, value: Any, y: Array) -> Any:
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
            f"limited to {MOST_DENSE_STATES:,}. Give solve a method by name, and "
            "sparsity or a sparse jac."
        )


class Jacobian:
    """`jac(t, y)`, checked and counted. It is sparse if `given` or `sparsity` is.

    `given` is a function `jac(t, y, *args)`, a constant matrix, or None for
    differences, whose calls of f are counted by `rhs`. They also replace a matrix
    that is not finite, or far too large.
    """

    def __init__(self, given: Any, rhs: RightHandSide, sparsity: Any = None) -> None:
        self.given, self.rhs, self.calls = given, rhs, 0
        self._ahead: tuple[float, bytes, Any] | None = None
        self.function, self._audit = UserFunction("jac", given, rhs.args), Audit(rhs)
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

    def _given_at(self, t: float, y: Array) -> Any:
        if not callable(self.given):
            return self.given
        return self._matrix(self.function(self.rhs.confined(t), y.copy()))

    def is_believed(self, t: float, y: Array) -> bool:
        """Whether a matrix was given that would not be replaced here."""
        return self.given is not None and self._audit.passes(self._given_at(t, y), t, y)

    def __call__(self, t: float, y: Array) -> Any:
        ahead, self._ahead = self._ahead, None
        if ahead is not None and ahead[:2] == (t, y.tobytes()):
            return ahead[2]
        self.calls += 1
        matrix, pattern = self._given_at(t, y), self.pattern
        # An infinite slope, as of a root at zero, or a false one stops every update.
        if matrix is not None and self._audit.passes(matrix, t, y):
            return matrix
        if sparse.issparse(matrix):
            pattern = pattern or Pattern(matrix)
        return (pattern.differenced if pattern else differenced_jacobian)(
            self.rhs, t, y
        )

    def dense(self, t: float, y: Array) -> Array:
        """The matrix for a reader's own step, which may know only NumPy's arrays."""
        matrix = self(t, y)
        return matrix.toarray() if sparse.issparse(matrix) else matrix

    def trusted_step(self, t: float, y: Array) -> float:
        """A bound on the first step. A huge Jacobian that soon falls would stall it."""
        if not callable(self.given):
            return np.inf
        self._ahead = t, y.tobytes(), (matrix := self(t, y))
        return 100 / max(float(np.abs(matrix.diagonal()).max()), 1e-300)

    def _matrix(self, value: Any) -> Any:
        y0, size = self.rhs.y0, len(self.rhs.y0)
        is_plain = type(value) is np.ndarray and value.dtype is y0.dtype
        if not (is_plain and value.shape == (size, size)):
            value = square_matrix("jac", value, y0).astype(y0.dtype)
        if type(value) is np.ndarray:
            check_dense_memory(size)
        return value
