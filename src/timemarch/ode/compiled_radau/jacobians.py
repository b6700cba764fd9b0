"""The three ways in which compiled `radau5` fills its workspace with a Jacobian."""

from collections.abc import Callable

import numpy as np

from timemarch.compiling.static_arrays import Record
from timemarch.core.checks import EPS
from timemarch.core.types import Array, Rhs

FORWARD = EPS**0.5


def difference(
    t: float, y: Array, f0: Array, f: Rhs, workspace: Record, counts: Array
) -> None:
    """Forward differences, for states of any size.

    The first sweep perturbs each state in proportion to its size. The second takes
    again the entries that were lost in rounding: with a large perturbation, and then
    with smaller ones for as long as they show that it has exaggerated the entry.
    """
    J, moved, is_open, n = (
        workspace.J_transposed,
        workspace.moved,
        workspace.flags,
        len(y),
    )
    counts[0] += 1
    large = FORWARD * max(1.0, np.max(np.maximum(abs(y), abs(f0))))
    moved[:], terms, largest = y, abs(f0) + 1e-300, 0.0 * y
    for sweep in range(2):
        rounding = EPS * terms
        least_visible = 1e5 * rounding / largest
        for j in range(n):
            old, remaining = moved[j], 0
            own = FORWARD * abs(old) if abs(old) > 1e-200 else 0.0
            for i in range(n):
                is_lost = not own >= least_visible[i] and 100 * own < large
                is_open[i] = sweep == 0 or is_lost
                remaining += is_open[i] > 0
            perturbation = large if sweep else own  # a zero waits for the second sweep
            while remaining and perturbation >= (own or 1e-60 * large):
                moved[j] = old + perturbation
                column = (f(t, np.array(moved)) - f0) / (moved[j] - old)
                moved[j] = old
                allowed = 1.01 * abs(column) + 10 * rounding / perturbation
                is_first = sweep == 0 or perturbation == large
                for i in range(n):
                    is_confirmed = column[i] == 0 or abs(J[j, i]) <= allowed[i] < np.inf
                    if is_open[i] and (is_first or not is_confirmed):
                        J[j, i] = column[i]
                    if is_open[i] and (column[i] == 0 if is_first else is_confirmed):
                        is_open[i], remaining = 0, remaining - 1
                if sweep == 0:
                    terms = terms + abs(column * old)
                    largest = np.maximum(largest, abs(column))
                    break
                perturbation /= 1e3


def call(
    t: float,
    y: Array,
    f0: Array,
    jac: Rhs,
    otherwise: Callable[..., None],
    workspace: Record,
    counts: Array,
) -> None:
    """The user's `jac`, or `otherwise` where that is not finite."""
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
        otherwise(t, y, f0)


def keep(t: float, y: Array, f0: Array, counts: Array) -> None:
    """A constant matrix, which is in place already."""
    counts[0] += 1
