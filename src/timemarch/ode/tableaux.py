"""Butcher tableaux of explicit Runge–Kutta methods.

The pairs are those of Bogacki and Shampine (1989) and of Dormand and Prince (1980).
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.types import Array

Rows = Iterable[ArrayLike]  # or a SymPy matrix


@dataclass(frozen=True, eq=False, init=False)
class Tableau:
    """The coefficients of an explicit Runge–Kutta method.

    Args:
        A: The stage weights, as a square matrix or as rows that stop at the diagonal.
        b: The weights of the step.
        c: The stage times; by default the row sums of `A`.

    >>> midpoint = Tableau(A=[[], [1 / 2]], b=[0, 1])
    >>> midpoint.c
    array([0. , 0.5])
    """

    A: Array
    b: Array
    c: Array

    def __init__(self, A: Rows, b: ArrayLike, c: ArrayLike | None = None) -> None:
        weights = checks.state(b, "b")
        matrix = _square(A, len(weights))
        times = matrix.sum(axis=1) if c is None else _per_stage("c", c, len(weights))
        if times[0] != 0:
            raise ValueError("c must start with 0: the first stage is f at t")
        vars(self).update(A=matrix, b=weights, c=times)


@dataclass(frozen=True, eq=False, init=False)
class EmbeddedPair(Tableau):
    """A tableau with a second row of weights, which estimates the error.

    The last stage is f at the new point, which the next step reuses (FSAL). A pair
    that lacks such a stage is given one.

    Args:
        A, b, c: As for `Tableau`; `b` advances the solution.
        b_hat: The weights of the comparison method.
        error_order: The lower of the two methods' orders.
        dense_weights: Stage weights d such that adding s²(1 - s)² h Σ dᵢkᵢ to the
            Hermite cubic raises the order of the dense output. By default, zeros.
    """

    b_hat: Array
    error_order: int
    dense_weights: Array

    def __init__(
        self,
        A: Rows,
        b: ArrayLike,
        c: ArrayLike | None = None,
        *,
        b_hat: ArrayLike,
        error_order: int,
        dense_weights: ArrayLike | None = None,
    ) -> None:
        base = Tableau(A, b, c)
        A, b, c, stages = base.A, base.b, base.c, len(base.b)
        b_hat = _per_stage("b_hat", b_hat, stages)
        if np.array_equal(b, b_hat):
            raise ValueError("b_hat must differ from b, or it estimates no error")
        dense_weights = (
            np.zeros(stages)
            if dense_weights is None
            else _per_stage("dense_weights", dense_weights, stages)
        )
        if not np.array_equal(A[-1], b):
            A = np.pad(np.vstack([A, b]), [(0, 0), (0, 1)])
            b, b_hat, dense_weights = (
                np.append(row, 0.0) for row in (b, b_hat, dense_weights)
            )
            c = np.append(c, 1.0)
        error_order = checks.count("error_order", error_order)
        vars(self).update(
            A=A,
            b=b,
            c=c,
            b_hat=b_hat,
            error_order=error_order,
            dense_weights=dense_weights,
        )


def _per_stage(name: str, values: ArrayLike, stages: int) -> Array:
    row = checks.numbers(name, values)
    if len(row) != stages:
        raise ValueError(f"{name} has {len(row)} entries, but b has {stages}")
    return row


def _square(A: Rows, stages: int) -> Array:
    listed = A.tolist() if hasattr(A, "tolist") else A
    rows = [checks.numbers("A", row) for row in listed]
    if len(rows) != stages or any(len(row) > stages for row in rows):
        raise ValueError(
            f"A must have {stages} rows of at most {stages} entries, like b"
        )
    matrix = np.array([np.pad(row, (0, stages - len(row))) for row in rows])
    if np.any(np.triu(matrix)):
        raise ValueError(
            "A must be zero on and above its diagonal, or the method is implicit"
        )
    return matrix


EULER = Tableau(A=[[]], b=[1])

HEUN = Tableau(A=[[], [1]], b=[1 / 2, 1 / 2])

RK4 = Tableau(A=[[], [1 / 2], [0, 1 / 2], [0, 0, 1]], b=[1 / 6, 1 / 3, 1 / 3, 1 / 6])

BS23 = EmbeddedPair(
    A=[[], [1 / 2], [0, 3 / 4], [2 / 9, 1 / 3, 4 / 9]],
    b=[2 / 9, 1 / 3, 4 / 9, 0],
    c=[0, 1 / 2, 3 / 4, 1],
    b_hat=[7 / 24, 1 / 4, 1 / 3, 1 / 8],
    error_order=2,
)

# fmt: off
DOPRI5 = EmbeddedPair(
    A=[
        [],
        [1/5],
        [3/40, 9/40],
        [44/45, -56/15, 32/9],
        [19372/6561, -25360/2187, 64448/6561, -212/729],
        [9017/3168, -355/33, 46732/5247, 49/176, -5103/18656],
        [35/384, 0, 500/1113, 125/192, -2187/6784, 11/84],
    ],
    b=[35/384, 0, 500/1113, 125/192, -2187/6784, 11/84, 0],
    c=[0, 1/5, 3/10, 4/5, 8/9, 1, 1],
    b_hat=[5179/57600, 0, 7571/16695, 393/640, -92097/339200, 187/2100, 1/40],
    error_order=4,
    dense_weights=[
        -12715105075/11282082432, 0, 87487479700/32700410799,
        -10690763975/1880347072, 701980252875/199316789632,
        -1453857185/822651844, 69997945/29380423,
    ],
)
# fmt: on
