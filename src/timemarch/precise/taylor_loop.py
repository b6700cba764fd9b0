"""The inner loop of Taylor's method. It runs as it stands, or compiled.

A series knows the equation at one point only. It may have gaps, as that of exp(t³) has,
or know nothing of a pulse ahead. So each step's defect is checked: at its end, and
inside too if it is long, or much longer than the last. A step that fails is halved.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from timemarch.core.checks import EPS
from timemarch.core.types import Array
from timemarch.marching.backend import ACCEPTED, OWN, REJECTED
from timemarch.precise.recurrences import SAMPLES_AT_REST

EXPANSIONS = OWN
# Rows of `work`, with one entry for each state. The absolute tolerance is TOL times
# PEAK, the largest size so far, and at most ATOL.
TOL, ATOL, PEAK, ALLOWED, RISE, SLOPE, DEFECT, WORK_ROWS = range(8)
MAX_STEP, SPAN, LAST_STEP = range(3)  # entries of `lengths`
SAMPLES = 100  # of the defect in the span, while all states move
GOLDEN = (5**0.5 - 1) / 2
TINY = 1e-290


class Workspace(NamedTuple):
    """The loop's arrays. The last four are whole arrays even in plain Python.

    Attributes:
        c: The table of the series.
        spare: A table for the right-hand side at a point inside a step.
        Y: The states' columns of `c`.
        weighted: The same, with each state in units of its tolerance.
    """

    c: Array
    spare: Array
    work: Array
    lengths: Array
    Y: Array
    weighted: Array
    y_new: Array
    magnitudes: Array


def march_taylor(
    expand: Callable[..., None],
    magnitudes: Callable[..., None],
    step: Callable[..., None],
    controller: Callable[..., float],
    workspace: Workspace,
    p: Array,
    tol: float,
    t_end: float,
    times: Array,
    states: Array,
    terms: Array,
    stats: Array,
) -> float:
    """Step on from row 0 of `c`, and return a factor for the series' unit of time.

    The factor is 1 until the coefficients near overflow or underflow, and 0 if no step
    can be taken. `times`, `states` and `terms` are laid out as in `StepBlock`.
    """
    c, spare, work, lengths, Y, weighted, y_new, sizes = workspace
    n, degree = states.shape[1], len(c) - 1
    unit, least = c[1, n], 2.0 ** (-500 / degree)
    k, t, h, limit, halvings = 0, times[0], 0.0, lengths[MAX_STEP], 0
    while True:
        expand(c, p, degree)
        stats[EXPANSIONS] += 1
        if h != 0:  # a step to here awaits its verdict
            is_at_rest = _allow_defects(c, work, terms, k, h, unit, halvings)
            density = SAMPLES_AT_REST if is_at_rest else SAMPLES
            has_leapt = abs(h) > 2 * lengths[LAST_STEP]
            samples = max(int(abs(h) / lengths[SPAN] * density), 2 if has_leapt else 0)
            passed, table = True, c
            for sample in range(samples + 1):
                if sample > 0:
                    s, table = (sample - 1 + sample * GOLDEN % 1) / samples, spare
                    _sample_defects(expand, spare, p, work, terms, k, t, h, s)
                    stats[EXPANSIONS] += 1
                for i in range(n):
                    passed &= abs(work[DEFECT, i]) <= work[ALLOWED, i] < math.inf
                if not passed:
                    magnitudes(table, p, sizes)
                    passed = _is_round_off(work, sizes, h)
                if not passed:
                    break
            if not passed:
                for i in range(n):
                    c[0, i] = states[k, i]
                c[0, n], limit, h, halvings = t, abs(h) / 2, 0.0, halvings + 1
                stats[REJECTED] += 1
                continue
            k, t, limit, halvings = k + 1, c[0, n], lengths[MAX_STEP], 0
            times[k], stats[ACCEPTED], lengths[LAST_STEP] = t, k, abs(h)
        if k == len(times) - 1 or t == t_end:
            return 1.0

        is_finite = True
        for i in range(n):  # the controller sees each state in its own unit
            work[ALLOWED, i] = _tolerance(work, i, c[0, i], t * c[1, i] / unit)
            weight = tol / work[ALLOWED, i]
            for j in range(degree + 1):
                weighted[j, i] = weight * c[j, i]
            is_finite &= math.isfinite(weighted[degree, i] + weighted[degree - 1, i])
        reach = controller(weighted, tol) if is_finite else 0.0
        h, smallest = min(reach * unit, limit), max(1e-15 * abs(t), 1e-300)
        if reach < least and unit > smallest:
            return least
        if not h > smallest:
            return 0.0
        t_new = t_end if abs(t_end - t) <= h else t + math.copysign(h, t_end - t)
        h = t_new - t
        if abs(h) * least > unit:
            return abs(h) / unit
        s = h / unit
        step(Y, s, y_new)
        for i in range(n):
            power, order, rise = 1.0, 0.0, 0.0
            for j in range(degree + 1):
                terms[j, k, i] = term = c[j, i] * power
                power, order, rise = power * s, order + 1, rise + order * term
            work[RISE, i], work[SLOPE, i] = rise, c[1, i]
            c[0, i] = states[k + 1, i] = y_new[i]
        c[0, n] = t_new


def _tolerance(work: Array, i: int, y: float, t_times_slope: float) -> float:
    """The error allowed in a step of state `i`, which now has the value `y`."""
    work[PEAK, i] = peak = max(work[PEAK, i], abs(y))
    if peak == 0:  # no size is known yet, so the defect alone judges this step
        return work[ATOL, i]
    absolute = max(work[TOL, i] * peak, EPS * abs(t_times_slope), TINY)
    return max(min(absolute, work[ATOL, i]), work[TOL, i] * abs(y))


def _allow_defects(
    c: Array, work: Array, terms: Array, k: int, h: float, unit: float, halvings: int
) -> bool:
    """Find the defects at the end of step `k`, and their bounds. Is a state at rest?"""
    n, degree, is_at_rest = terms.shape[2], len(terms) - 1, False
    for i in range(n):
        rise, allowed = h / unit * c[1, i], work[ALLOWED, i]
        if work[PEAK, i] == 0:
            # A state that leaves zero like a high power of t has the same relative
            # error however short the step. Then a thousandth of the first try must do.
            is_flat = halvings >= 10
            for j in range(degree // 2 + 1):
                is_flat &= terms[j, k, i] == 0
            if not is_flat:
                size = max(abs(c[0, i]), abs(rise))
                allowed = min(allowed, max(work[TOL, i] * size / 10, TINY))
        speed = max(abs(work[SLOPE, i]), abs(c[1, i])) / unit
        noise = EPS * (abs(c[0, n]) * speed + abs(c[0, i]))
        work[ALLOWED, i] = 10 * (degree + 1) * (allowed + noise)
        work[DEFECT, i] = rise - work[RISE, i]
        is_at_rest |= abs(h) * speed <= work[ALLOWED, i]
    return is_at_rest


def _sample_defects(
    expand: Callable[..., None],
    spare: Array,
    p: Array,
    work: Array,
    terms: Array,
    k: int,
    t: float,
    h: float,
    s: float,
) -> None:
    """Find the defects of step `k` at the fraction `s` of its length."""
    n = terms.shape[2]
    for i in range(n):
        value = rise = 0.0
        for j in range(len(terms) - 1, -1, -1):
            value, rise = value * s + terms[j, k, i], rise * s + value
        spare[0, i], work[RISE, i] = value, rise
    spare[0, n], spare[1, n] = t + s * h, h
    expand(spare, p, 1)
    for i in range(n):
        work[DEFECT, i] = spare[1, i] - work[RISE, i]


def _is_round_off(work: Array, magnitudes: Array, h: float) -> bool:
    """Whether round-off explains each large defect. If so, the tolerances allow it."""
    for i in range(len(magnitudes)):
        noise = 100 * EPS * abs(h) * magnitudes[i]
        if not abs(work[DEFECT, i]) <= work[ALLOWED, i] + noise < math.inf:
            return False
    for i in range(len(magnitudes)):
        if abs(work[DEFECT, i]) > work[ALLOWED, i]:
            noise = EPS * abs(h) * magnitudes[i]
            work[PEAK, i] = max(work[PEAK, i], noise / work[TOL, i])
    return True


for _function in (march_taylor, _sample_defects):
    vars(_function)["may_fuse"] = True  # their sums are chains, which this halves
