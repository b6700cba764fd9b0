"""The arrays in which an asynchronous run keeps its state.

A *group* is a set of states whose slopes one call computes: all of them for a plain
`f(t, y)`, and a single one in a sparse system.
"""

from typing import Any, NamedTuple

from timemarch.core.types import Array

# Columns of `states`. Y starts four coefficients about TY, and Q three about TQ.
TY, Y, TQ, Q, LOW, HIGH, QUANTUM = 0, 1, 5, 6, 9, 10, 11
JUMP = 12  # by how much the last event changed the slope
REVERSED = 13  # when a backward rule last turned round
UNSTARTED = 14  # the requantizations still needed to give q all its coefficients
EVENTS = 15
DIAGONAL = 16  # the derivative of the slope by the state, at its last event
TOUCH = 17  # when y will come closest to q, if nothing disturbs it
MOVED = 18  # when y was last in motion
STATE_COLUMNS = 19

# Columns of `groups`.
HORIZON, PACE, EVALUATED, TIMED = 0, 1, 2, 3

# Rows of `work`: the point at which f is called, the slope's coefficients, a spare.
POINT, SLOPE, SPARE = 0, 1, 4

# Entries of `clock`.
NOW, STOP, ITERATIONS, LOGGED, WRITTEN, FAULTY, ARRIVED = range(7)

EXPLICIT, BACKWARD, LINEARLY_IMPLICIT = range(3)


class Settings(NamedTuple):
    """What stays fixed in a run. `width` is the number of states in a group."""

    order: int
    kind: int
    width: int
    span: float
    max_step: float
    max_timed_step: float
    max_resting_step: float


class Tables(NamedTuple):
    """Everything that the event loop reads and writes.

    Attributes:
        links: Lists packed into one array, with list k at `links[k]:links[k + 1]`.
            First come the states that each group reads, and then the groups that
            read each state. The entries of `due` and `heap` have the same order.
        log: A state's TY and y, its TQ and q, and its index, whenever they change.
            It has no rows if the path is not kept.
    """

    settings: Settings
    states: Array
    groups: Array
    links: Array
    due: Array
    heap: Array
    work: Array
    weights: Array
    clock: Array
    log: Array
    t_eval: Array
    outputs: Array


def y_at(states: Array, i: int | slice, t: float) -> tuple[Any, Any, Any, Any]:
    """The coefficients of state `i`, or of a slice of them, about the time `t`."""
    s = t - states[i, TY]
    c1, c2, c3 = states[i, Y + 1], states[i, Y + 2], states[i, Y + 3]
    value = states[i, Y] + s * (c1 + s * (c2 + s * c3))
    return value, c1 + s * (2 * c2 + 3 * s * c3), c2 + 3 * s * c3, c3


def q_at(states: Array, i: int, t: float) -> tuple[float, float, float]:
    """The coefficients of its quantized value about the time `t`."""
    s = t - states[i, TQ]
    c1, c2 = states[i, Q + 1], states[i, Q + 2]
    return states[i, Q] + s * (c1 + s * c2), c1 + 2 * s * c2, c2
