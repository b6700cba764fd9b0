"""The loop that all asynchronous methods share. It runs as it stands, or compiled."""

import math
from collections.abc import Callable

import numpy as np

from timemarch.core.types import Array
from timemarch.qss.crossing import time_to_leave
from timemarch.qss.event_queue import ENTRY, reschedule
from timemarch.qss.expansion import Slopes, evaluate
from timemarch.qss.rules import Requantization, Snapshot
from timemarch.qss.tables import (
    ARRIVED,
    BACKWARD,
    DIAGONAL,
    EVENTS,
    FAULTY,
    HIGH,
    ITERATIONS,
    JUMP,
    LINEARLY_IMPLICIT,
    LOGGED,
    LOW,
    MOVED,
    NOW,
    QUANTUM,
    REVERSED,
    SLOPE,
    STOP,
    TOUCH,
    TQ,
    TY,
    UNSTARTED,
    WRITTEN,
    Q,
    Settings,
    Tables,
    Y,
    q_at,
    y_at,
)

LONG_AGO = -1e300


def march(
    slopes: Slopes,
    rule: Callable[[Snapshot], Requantization],
    run: Tables,
    iterations: int,
) -> None:
    """Take up to `iterations` entries from the queue: events, and groups to refresh."""
    settings, states, groups, links, due, heap, work = run[:7]
    weights, clock, log = run.weights, run.clock, run.log
    t_eval, outputs = run.t_eval, run.outputs
    stop, width = clock[STOP], settings.width
    for _ in range(iterations):
        entry = heap[ENTRY, 0]
        t = max(clock[NOW], min(due[entry], stop))
        if len(t_eval):
            write_outputs(states, t_eval, outputs, clock, t)
        clock[NOW] = t
        if due[entry] > stop + 2e-15 * abs(stop):  # rounding loses no event at the end
            clock[ARRIVED] = 1
            return
        if len(log) and clock[LOGGED] + len(states) >= len(log):
            return
        clock[ITERATIONS] += 1
        fired = entry - len(groups)  # negative for a refresh
        first, last = 0, 1
        if fired >= 0:
            if not _requantize(rule, states, fired, t):
                clock[FAULTY] = fired
                return
            first, last = links[entry], links[entry + 1]
        waiting = fired >= 0
        for link in range(first, last):
            g = links[link] if fired >= 0 else entry
            until = evaluate(
                slopes,
                states,
                groups,
                links,
                work,
                weights,
                settings,
                g,
                t,
                stop,
                fired,
            )
            reschedule(due, heap, g, until)
            for i in range(g * width, (g + 1) * width):
                if not _take_slope(states, work, width, i, t, fired >= 0):
                    clock[FAULTY] = i
                    return
                when = _next_event(states, settings, i, t, i == fired)
                reschedule(due, heap, len(groups) + i, when)
                _record(states, log, clock, settings.order, i)
                waiting = waiting and i != fired
        if waiting:  # its own slope does not depend on it
            reschedule(due, heap, entry, _next_event(states, settings, fired, t, True))
            _record(states, log, clock, settings.order, fired)


def _requantize(
    rule: Callable[[Snapshot], Requantization], states: Array, i: int, t: float
) -> bool:
    """Give state `i` its new q, unless the rule's answer is not finite."""
    y, band = y_at(states, i, t), (states[i, LOW], states[i, HIGH])
    # The square of Python's own float would raise at an overflow.
    a, quantum = np.float64(states[i, DIAGONAL]), states[i, QUANTUM]
    q, (low, high) = rule(Snapshot(y, q_at(states, i, t), band, a, quantum))
    if not math.isfinite(q[0] + q[1] + q[2]):
        return False
    if y[1] != 0 and t > states[i, TY]:
        states[i, MOVED] = t
    states[i, Y], states[i, Y + 1], states[i, Y + 2] = y[0], y[1], y[2]
    states[i, Q], states[i, Q + 1], states[i, Q + 2] = q[0], q[1], q[2]
    states[i, LOW], states[i, HIGH], states[i, TY], states[i, TQ] = low, high, t, t
    if states[i, UNSTARTED]:
        states[i, UNSTARTED] -= 1
    else:
        states[i, EVENTS] += 1
    return True


def _take_slope(
    states: Array, work: Array, width: int, i: int, t: float, jumped: bool
) -> bool:
    """Restart the polynomial of state `i` at `t`, unless it would not be finite."""
    value, old_slope, _, _ = y_at(states, i, t)
    c1, c2, c3 = work[SLOPE, i], work[SLOPE + 1, i] / 2, work[SLOPE + 2, i] / 3
    if not math.isfinite(value + c1 + c2 + c3):
        return False
    # A refresh, or a plain f, evaluates undisturbed states, which keep their plans.
    jump = abs(c1 - old_slope)
    shift = jump * (states[i, TOUCH] - t)
    if (width == 1 and jumped) or shift > 1e-6 * states[i, QUANTUM]:
        states[i, TOUCH] = math.inf
    if jumped:
        states[i, JUMP] = jump
    if old_slope != 0 and t > states[i, TY]:
        states[i, MOVED] = t
    states[i, TY], states[i, Y] = t, value
    states[i, Y + 1], states[i, Y + 2], states[i, Y + 3] = c1, c2, c3
    return True


def _next_event(
    states: Array, settings: Settings, i: int, t: float, requantized: bool
) -> float:
    """When state `i` is next due. A backward rule may bring it to a halt here."""
    if states[i, UNSTARTED]:
        return LONG_AGO * states[i, UNSTARTED]
    q0, q1, q2 = q_at(states, i, t)  # y has just been restarted, and is about t
    c0, c1, c2 = states[i, Y] - q0, states[i, Y + 1] - q1, states[i, Y + 2] - q2
    if settings.kind == BACKWARD and c0 * c1 > 0:
        if not requantized and states[i, REVERSED] != t:
            states[i, REVERSED] = t
            return t
        states[i, Y + 1] = 0.0
        return math.inf
    if requantized:
        # y may be meant to touch q, which the least error would turn into a near miss.
        states[i, TOUCH] = math.inf
        if settings.kind == LINEARLY_IMPLICIT and c1 * c2 < 0:
            closest = -c1 / (2 * c2)
            if c0 * c1 < 0 and abs(c1) * closest > states[i, QUANTUM] / 10:
                states[i, TOUCH] = t + closest
    gap = c0, c1, c2, states[i, Y + 3]
    wait = time_to_leave(gap, states[i, LOW], states[i, HIGH], settings.span)
    when = t + wait
    shortfall = (wait - (when - t)) * abs(c1) if wait < math.inf else 0.0
    if shortfall > 1e-7 * states[i, QUANTUM] and (when > t or not requantized):
        when += 2.3e-16 * abs(when)  # far from t = 0, rounding must not make it early
    return min(when, states[i, TOUCH])


def _record(states: Array, log: Array, clock: Array, order: int, i: int) -> None:
    if len(log):
        row = int(clock[LOGGED])
        for k in range(order + 2):
            log[row, k] = states[i, TY + k]
        for k in range(order + 1):
            log[row, order + 2 + k] = states[i, TQ + k]
        log[row, -1] = i
        clock[LOGGED] = row + 1


def write_outputs(
    states: Array, t_eval: Array, outputs: Array, clock: Array, t: float
) -> None:
    """Fill in the states at the output times up to `t`."""
    row = int(clock[WRITTEN])
    while row < len(t_eval) and t_eval[row] <= t:
        for i in range(len(states)):
            outputs[row, i] = y_at(states, i, t_eval[row])[0]
        row += 1
        clock[WRITTEN] = row
