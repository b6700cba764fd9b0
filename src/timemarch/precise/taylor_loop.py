"""The inner loop of Taylor's method. It runs as it stands, or compiled.

A series knows the equation at one point only. It may have gaps, as that of exp(t³) has,
or know nothing of a pulse ahead. So each step is held against the equation: at its end,
and inside too if it is long, or much longer than the last. One that fails is halved.
"""

import math
from collections.abc import Callable

from timemarch.core.checks import EPS
from timemarch.core.types import Array
from timemarch.marching.backend import ACCEPTED, REJECTED
from timemarch.precise.loops import EXPANSIONS, Log
from timemarch.precise.steps import taylor_step

# Rows of `work`, with one entry for each state; and entries of `pace`.
TOL, ATOL, ALLOWED, NEW, RISE, SLOPE = range(6)
MAX_STEP, SPACING, LAST_STEP, FIRST_ROW = range(4)
GOLDEN = (5**0.5 - 1) / 2


def march_taylor(
    expand: Callable[..., None],
    step: Callable[..., None],
    controller: Callable[..., float],
    c: Array,
    spare: Array,
    p: Array,
    work: Array,
    pace: Array,
    tol: float,
    t_end: float,
    log: Log,
) -> float:
    """Step on from row 0 of `c`, and return a factor for the series' unit of time.

    The factor is 1 until the coefficients near overflow or underflow, and 0 if no step
    can be taken.
    """
    times, states, terms, stats = log
    n, degree = states.shape[1], len(c) - 1
    unit, least = c[1, n], 2.0 ** (-500 / degree)
    Y, weighted, y_new = c[:, :n], spare[2:, :n], work[NEW]
    first_row = min(max(int(pace[FIRST_ROW]), 0), degree)  # that the controller reads
    k, t, h, limit = 0, times[0], 0.0, pace[MAX_STEP]
    while True:
        expand(c, p, degree)
        stats[EXPANSIONS] += 1
        if h != 0:  # a step to here awaits its verdict
            passed = True
            for i in range(n):
                rise = h / unit * c[1, i]
                speed = max(abs(work[SLOPE, i]), abs(c[1, i])) / unit
                noise = EPS * (abs(c[0, n]) * speed + abs(c[0, i]))
                work[ALLOWED, i] = 10 * (degree + 1) * (work[ALLOWED, i] + noise)
                passed &= abs(rise - work[RISE, i]) <= work[ALLOWED, i] < math.inf
            has_leapt = abs(h) > 2 * pace[LAST_STEP]
            looks = max(int(abs(h) / pace[SPACING]), 2 if has_leapt else 0)
            for look in range(looks):
                if passed:
                    s = (look + (look + 1) * GOLDEN % 1) / looks
                    passed = _fits(expand, spare, p, work, terms, k, t, h, s)
                    stats[EXPANSIONS] += 1
            if not passed:
                for i in range(n):
                    c[0, i] = states[k, i]
                c[0, n], limit, h = t, abs(h) / 2, 0.0
                stats[REJECTED] += 1
                continue
            k, t, limit = k + 1, c[0, n], pace[MAX_STEP]
            times[k], stats[ACCEPTED], pace[LAST_STEP] = t, k, abs(h)
        if k == len(times) - 1 or t == t_end:
            return 1.0

        is_finite = True
        for i in range(n):  # the controller sees each state in its own unit
            work[ALLOWED, i] = max(work[ATOL, i], work[TOL, i] * abs(c[0, i]))
            weight = tol / work[ALLOWED, i]
            for j in range(first_row, degree + 1):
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


def _fits(
    expand: Callable[..., None],
    spare: Array,
    p: Array,
    work: Array,
    terms: Array,
    k: int,
    t: float,
    h: float,
    s: float,
) -> bool:
    """Whether step `k` has the equation's slope at the fraction `s` of its length."""
    n = terms.shape[2]
    for i in range(n):
        value = rise = 0.0
        for j in range(len(terms) - 1, -1, -1):
            value, rise = value * s + terms[j, k, i], rise * s + value
        spare[0, i], work[RISE, i] = value, rise
    spare[0, n], spare[1, n] = t + s * h, h
    expand(spare, p, 1)
    fits = True
    for i in range(n):
        fits &= abs(spare[1, i] - work[RISE, i]) <= work[ALLOWED, i]
    return fits


for _function in (march_taylor, _fits, taylor_step):
    vars(_function)["may_fuse"] = True  # their sums are chains, which this halves
