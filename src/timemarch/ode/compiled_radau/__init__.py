"""What compiled `radau5` has in place of LAPACK and `Jacobian`: short loops.

The printed functions themselves are compiled as they stand, on `StaticArray`s.
"""

import dataclasses
import functools
from collections import namedtuple
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from timemarch.compiling import bind, user_functions
from timemarch.compiling.binding import run_time_value
from timemarch.compiling.static_arrays import NUMPY, StaticArray, on_static_arrays
from timemarch.core.checks import EPS
from timemarch.core.errors import CompilationError
from timemarch.core.types import Array, Rhs
from timemarch.ode import radau
from timemarch.ode.control import error_norm
from timemarch.ode.jacobians import ROOT_EPS, Jacobian
from timemarch.ode.radau import GAMMA, MU

MOST_STATES = 32  # a block must stay near the size of the processor's registers
row = NUMPY.row  # of a record's matrix, as a block
Operations = namedtuple("Operations", "mass linearize factor real pair")


def _decompose(shift: Any, workspace: Any, lu: Any) -> None:
    """Gauss–Jordan elimination of shift M - J, whose columns become the multipliers.

    Each operation takes a whole column. Rows stay in place: `order` lists the pivots'.
    """
    columns, n = lu.columns, len(lu.order)
    for j in range(n):
        columns[j] = shift * row(workspace.M_transposed, j) - row(
            workspace.J_transposed, j
        )
        workspace.is_free[j] = 1.0
    for k in range(n):
        column = row(columns, k)
        sizes = (abs(column.real) + abs(column.imag)) * np.array(workspace.is_free)
        lu.order[k] = pivot = np.argmax(sizes)
        size, workspace.is_free[pivot] = sizes[pivot], 0.0
        unit = column[pivot] * (1 / size)  # complex division would raise at zero
        inverse = unit.conjugate() * (1 / (size * (unit * unit.conjugate()).real))
        columns[k, pivot], lu.inverses[k] = 0, inverse
        columns[k] = multipliers = inverse * row(columns, k)
        for j in range(k + 1, n):
            column = row(columns, j)
            columns[j] = column - column[pivot] * multipliers


def _factor(h: float, workspace: Any, real: Any, pair: Any, counts: Array) -> None:
    counts[1] += 2
    _decompose(GAMMA / h, workspace, real)
    _decompose(MU * (1 / h), workspace, pair)


def _substitute(right: Array, lu: Any) -> Array:
    for k in range(len(right)):
        right = right - right[lu.order[k]] * row(lu.columns, k)
    return np.take(right, lu.order) * np.array(lu.inverses)


def _unchanged(rows: Array) -> Array:
    return rows


def _times_mass(rows: Array, workspace: Any) -> Array:
    return rows @ workspace.M_transposed


def _difference(
    t: float, y: Array, slope: Array, f: Rhs, workspace: Any, counts: Array
) -> None:
    """Nudge each state by its own size, and boldly if rounding swallows the effect."""
    J, moved, n = workspace.J_transposed, workspace.moved, len(y)
    counts[0] += 1
    moved[:], floor = y, y  # the first pass finds the floor, and does not use it
    for is_bold in range(2):
        terms, largest = abs(slope) + 1e-300, 0.0 * y
        for j in range(n):
            old = moved[j]
            small = ROOT_EPS * max(abs(old), workspace.atol[j])
            if is_bold and small >= np.max(floor):
                continue
            moved[j] = old + (max(1e3 * small, workspace.atol[j]) if is_bold else small)
            column = (f(t, np.array(moved)) - slope) / (moved[j] - old)
            moved[j] = old
            for i in range(n):
                if small < floor[i] or not is_bold:
                    J[j, i] = column[i]
            terms, largest = terms + abs(column * old), np.maximum(largest, abs(column))
        # The least nudge that each row's rounding leaves visible.
        floor = 1e5 * EPS * terms / largest


def _call(
    t: float,
    y: Array,
    slope: Array,
    jac: Any,
    otherwise: Any,
    workspace: Any,
    counts: Array,
) -> None:
    workspace.moved[:] = y
    J, total, n = jac(t, workspace.moved), 0.0, len(y)
    if len(J) != n:
        raise ValueError("jac must have a row for each state")
    for i in range(n):
        if len(J[i]) != n:
            raise ValueError("jac must have a column for each state")
        for j in range(n):
            workspace.J_transposed[j, i] = entry = J[i][j]
            total += abs(entry)
    if total < np.inf:
        counts[0] += 1
    else:
        otherwise(t, y, slope)


def _keep(t: float, y: Array, slope: Array, counts: Array) -> None:
    counts[0] += 1


_CONSTANTS = {
    k: StaticArray(v) for k, v in vars(radau).items() if isinstance(v, np.ndarray)
}
_PRINTED = [radau.rms, radau.radau_stages, radau.radau_error, radau.radau_step]
STEP = on_static_arrays(_PRINTED, **_CONSTANTS)[radau.radau_step]
NORM = on_static_arrays([error_norm])[error_norm]
_LOOPS = on_static_arrays(
    [_decompose, _factor, _substitute, _times_mass, _difference, _call]
)


@functools.cache
def _records(n: int) -> list[Any]:
    """Records with arrays inside, whose shapes compiled code then knows."""
    vectors = [(name, float, (n,)) for name in ("moved", "atol", "is_free")]
    workspace = [
        ("J_transposed", float, (n, n)),
        ("M_transposed", float, (n, n)),
        *vectors,
    ]
    real, pair = (
        [("columns", kind, (n, n)), ("inverses", kind, (n,)), ("order", np.intp, (n,))]
        for kind in (float, complex)
    )
    numbers = dataclasses.fields(radau.Memory)[1:]
    memory = [*((f.name, f.type) for f in numbers), ("Z", float, (3, n))]
    made = [
        np.zeros(1, np.dtype(x, align=True)) for x in (workspace, real, pair, memory)
    ]
    made[0]["M_transposed"] = np.eye(n)
    for field in numbers:
        made[3][field.name] = field.default
    return made


def parts(
    M: Any, jacobian: Jacobian, has_jac: bool, counts: Array, atol: Array
) -> tuple[Any, ...]:
    """The compiled forms of f, of `Matrices` and of `Memory`."""
    if (
        (n := len(atol)) > MOST_STATES
        or jacobian.pattern
        or sparse.issparse(jacobian.given)
    ):
        raise CompilationError(
            f"compiled radau5 is for dense problems of at most {MOST_STATES} states. "
            "Leave compiled=True out: the time of a larger one goes into LAPACK."
        )
    workspace, real, pair, memory = (record.copy()[0] for record in _records(n))
    workspace["atol"] = atol
    if M is not None:
        workspace["M_transposed"] = sparse.csr_array(M).toarray().T
    rhs, shared = jacobian.rhs, {"workspace": workspace, "counts": counts}
    f = run_time_value(rhs, False)
    linearize = partial(_LOOPS[_difference], f=f, **shared)
    if has_jac and callable(jacobian.given):
        jac = user_functions.matrix(jacobian.function, rhs.rhs_state)
        linearize = partial(_LOOPS[_call], jac=jac, otherwise=linearize, **shared)
    elif has_jac:
        workspace["J_transposed"] = jacobian.given.T
        linearize = partial(_keep, counts=counts)
    operations = (
        _unchanged if M is None else partial(_LOOPS[_times_mass], workspace=workspace),
        linearize,
        partial(_LOOPS[_factor], real=real, pair=pair, **shared),
        partial(_LOOPS[_substitute], lu=real),
        partial(_LOOPS[_substitute], lu=pair),
    )
    return f, Operations(*map(bind, operations)), memory
