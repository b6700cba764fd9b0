"""What compiled `radau5` has in place of LAPACK: short loops on static arrays."""

import numpy as np

from timemarch.compiling.static_arrays import NUMPY, Record
from timemarch.core.types import Array
from timemarch.ode.radau import GAMMA, MU

row = NUMPY.row  # of a record's matrix, as a static array


def decompose(shift: complex, workspace: Record, lu: Record) -> None:
    """Gauss–Jordan elimination of shift M - J, whose columns become the multipliers.

    Each operation takes a whole column. Rows stay in place: `order` lists the pivots',
    and `flags` marks the others.
    """
    columns, n = lu.columns, len(lu.order)
    for j in range(n):
        columns[j] = shift * row(workspace.M_transposed, j) - row(
            workspace.J_transposed, j
        )
        workspace.flags[j] = 1.0
    for k in range(n):
        column = row(columns, k)
        sizes = (abs(column.real) + abs(column.imag)) * np.array(workspace.flags)
        lu.order[k] = pivot = np.argmax(sizes)
        size, workspace.flags[pivot] = sizes[pivot], 0.0
        unit = column[pivot] * (1 / size)  # complex division would raise at zero
        inverse = unit.conjugate() * (1 / (size * (unit * unit.conjugate()).real))
        columns[k, pivot], lu.inverses[k] = 0, inverse
        columns[k] = multipliers = inverse * row(columns, k)
        for j in range(k + 1, n):
            column = row(columns, j)
            columns[j] = column - column[pivot] * multipliers


def factor(
    h: float, workspace: Record, real: Record, pair: Record, counts: Array
) -> None:
    """Decompose the real and the complex matrix of a step."""
    counts[1] += 2
    decompose(GAMMA / h, workspace, real)
    decompose(MU * (1 / h), workspace, pair)


def substitute(right: Array, lu: Record) -> Array:
    """Solve with a matrix that has been decomposed."""
    for k in range(len(right)):
        right = right - right[lu.order[k]] * row(lu.columns, k)
    return np.take(right, lu.order) * np.array(lu.inverses)


def unchanged(rows: Array) -> Array:
    """The product with the identity."""
    return rows


def times_mass(rows: Array, workspace: Record) -> Array:
    """The product with the mass matrix."""
    return rows @ workspace.M_transposed
