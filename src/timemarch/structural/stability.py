"""The linear stability of any step, from its amplification matrix.

The step is applied to the test equation x'' + ξ x' + Ω² x = 0 with h = 1, as in
Hughes, *The Finite Element Method*, Chapter 9.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from timemarch.core.errors import ArgumentValueError
from timemarch.core.types import Array
from timemarch.structural.matrices import no_eigenvalue_above_one
from timemarch.structural.structure import Point, Step, Structure

SQUARES = np.append(0, np.geomspace(1.1e-4, 1.1e6, 16))  # the values of Ω²
DAMPINGS = np.array([0, 0.3, 30])  # the values of ξ
LARGEST_RADIUS = 1 + 1e-6  # round-off splits a double eigenvalue by about 1e-8


@dataclass(frozen=True)
class Stability:
    """A step is stable while M + c h C - k h² K is positive definite.

    Attributes:
        c, k: Those weights. Both are zero if the step has no critical size.
        is_known: Whether that condition is both necessary and sufficient. It is not
            for a step that lets some modes grow a little at every step size.
        allows_massless: Whether the highest frequencies are not known to grow.
    """

    c: float = 0.0
    k: float = 0.0
    is_known: bool = False
    allows_massless: bool = True

    def stable_step(
        self, M: sparse.csr_array, C: sparse.csr_array, K: sparse.csr_array, h: float
    ) -> float:
        """`h` if it is below the critical step, and otherwise the critical step."""

        def is_stable(h: float) -> bool:
            A = self.k * h**2 * K
            return no_eigenvalue_above_one(M, A - self.c * h * C if self.c else A)

        if (C.nnz and not self.is_known) or is_stable(h * (1 - 1e-9)):
            return h
        low, high = h * 1e-30, h
        while high > low * (1 + 1e-8):
            middle = low * float(np.sqrt(high / low))
            low, high = (middle, high) if is_stable(middle) else (low, middle)
        return low


def stability_of(step: Step) -> Stability:
    """Analyse `step`, and refuse it if it is not zero-stable."""
    squares, dampings = np.meshgrid(SQUARES, DAMPINGS)
    try:
        if not _solves_the_test_equation(step):
            return Stability()
        stable = _spectral_radii(step, squares, dampings) <= LARGEST_RADIUS
    except (ZeroDivisionError, np.linalg.LinAlgError):
        stable = np.zeros(squares.shape, bool)
    except Exception:
        return Stability()  # the step is written for one particular structure
    if not stable[0, 0]:
        raise ArgumentValueError(
            "this method is unstable at every step size: it is not zero-stable. Check "
            "its constants. For example, rho must lie from 0 to 1."
        )
    c = k = 0.0
    if not stable[0].all():
        critical = _critical_square(step, stable[0], 0)
        if _spectral_radii(step, np.array(0.8 * critical), np.array(0)) < 1 + 1e-8:
            k = 1 / critical
            c = (k * _critical_square(step, stable[1], DAMPINGS[1]) - 1) / DAMPINGS[1]
            c = float(c) if abs(c) > 1e-6 else 0.0
    is_known = np.array_equal(stable, k * squares <= 1 + c * dampings)
    return Stability(c, k, is_known, bool(stable[0, -1]))


def _critical_square(step: Step, stable: Array, damping: float) -> float:
    """The least unstable Ω², refined from the verdicts for `SQUARES`."""
    squares = SQUARES
    for _ in range(8):
        first = max(int(stable.argmin()), 1)
        squares = np.linspace(squares[first - 1], squares[first], 13)
        stable = _spectral_radii(step, squares, np.array(damping)) <= LARGEST_RADIUS
    return float(squares[stable.argmin()])


def _solves_the_test_equation(step: Step) -> bool:
    """Whether the step reads its forces from the system that it is given."""
    squares, ones = np.array([0, 1e-3, 2e-3]), np.ones(3)
    past: list[Point] = [(ones, 0 * ones, -squares)]
    velocity = step(_Modes(squares, 0 * ones), 0.0, past, 1.0)[1]
    return bool(np.ptp(velocity) != 0)


def _spectral_radii(step: Step, squares: Array, dampings: Array) -> Array:
    """The spectral radius of the amplification matrix, for each Ω² and ξ."""
    squares, dampings = np.broadcast_arrays(squares, dampings)
    one = np.ones(1)
    width = len(step(_Modes(one, one), 0.0, [(one, one, one)], 1.0))
    size = 3 * width  # the numbers in `past`; each mode is started from each of them
    modes = _Modes(squares.repeat(size), dampings.repeat(size))
    units = np.tile(np.eye(size), squares.size).reshape(3, width, -1)
    new = step(modes, 0.0, [tuple(point) for point in units.copy()], 1.0)
    matrices = np.concatenate([*units[1:], new]).reshape(size, -1, size).swapaxes(0, 1)
    # Numbers that the step never reads add only zero eigenvalues, and much work.
    while not (is_read := matrices.any(axis=(0, 1))).all():
        matrices = matrices[:, is_read][:, :, is_read]
    return np.abs(np.linalg.eigvals(matrices)).max(axis=1).reshape(squares.shape)


class _Modes(Structure):
    """Uncoupled unit masses, which need no factorization."""

    def __init__(self, squares: Array, dampings: Array) -> None:
        self._squares, self._dampings, self.size = squares, dampings, len(squares)
        self._force = self.internal = self.tangent = self.nonlinear = None
        self.nlu = 0

    M = cached_property(lambda self: sparse.eye_array(self.size, format="csr"))
    C = cached_property(lambda self: sparse.diags_array(1.0 * self._dampings).tocsr())
    K = cached_property(lambda self: sparse.diags_array(self._squares).tocsr())

    def acceleration(self, F: Array, x: Array, v: Array, p: float, q: float) -> Array:
        net_force = F - self._dampings * v - self._squares * x
        return net_force / (1 + q * self._dampings + p * self._squares)
