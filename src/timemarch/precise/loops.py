"""The inner loop of ITTI. It runs as it stands, or compiled.

It fills a `Log` and returns, and allocates nothing on the way.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from timemarch.core.types import Array
from timemarch.marching.backend import ACCEPTED, OWN
from timemarch.precise.steps import Operators, hermite_piece

EXPANSIONS = OWN


class Log(NamedTuple):
    """Room for a block of steps, laid out as in `StepBlock`. Row 0 is its start."""

    t: Array
    y: Array
    coefficients: Array
    stats: Array


class Memory(NamedTuple):
    """The past that ITTI still needs, as one cubic for each step and delayed value.

    Attributes:
        ring: Step k of the run reads the cubic in slot k, modulo a power of two.
        source: The state that each delayed value follows.
        whole: Each delay in steps, rounded up.
        offset: What the rounding added: where a step starts within its cubic.
        h: The spacing of the grid.
    """

    ring: Array
    source: Array
    whole: Array
    offset: Array
    h: float


def march_itti(
    expand: Callable[..., None],
    step: Callable[..., None],
    piece: Callable[..., Any],
    c: Array,
    p: Array,
    operators: Operators,
    memory: Memory,
    lagged: Array,
    peaks: Array,
    first: int,
    log: Log,
) -> bool:
    """Step through `log.t`, from step `first` of the run. False means divergence."""
    ring, source, whole, offset, h = memory
    times, states, cubics, stats = log
    n, lags, mask, nodes = states.shape[1], len(source), len(ring) - 1, operators.s
    clock, degree, per_h = n + lags, len(c) - 1, 1 / h
    f = c[:degree, clock + 1 : clock + 1 + n]
    z = c[0, clock + 1 + n : clock + 1 + n + operators.P.shape[1]]
    y, y_new, slope = c[0, :n], c[0, :n].copy(), c[0, :n].copy()
    for k in range(len(times) - 1):
        slot, size = first + k, times[k + 1] - times[k]
        for l in range(lags):
            now, theta = slot & mask, offset[l]
            a0, a1 = ring[now, l, 0], ring[now, l, 1]
            a2, a3 = ring[now, l, 2], ring[now, l, 3]
            c[0, n + l] = a0 + theta * (a1 + theta * (a2 + theta * a3))
            c[1, n + l] = (a1 + theta * (2 * a2 + 3 * theta * a3)) * per_h
            if degree > 2:
                c[2, n + l] = (a2 + 3 * theta * a3) * per_h * per_h
                c[3, n + l] = a3 * per_h * per_h * per_h
            for q in range(len(lagged)):  # the nodes, and then the end of the step
                now = slot & mask
                theta = offset[l] + (nodes[q] if q < len(nodes) else size) * per_h
                if offset[l] > 0 and theta > 1:
                    now, theta = (slot + 1) & mask, theta - 1
                upper = ring[now, l, 2] + theta * ring[now, l, 3]
                lower = ring[now, l, 1] + theta * upper
                lagged[q, l] = ring[now, l, 0] + theta * lower
        expand(c, p, degree)
        for i in range(n):  # before the step spreads a NaN to every component
            if not math.isfinite(c[1, i]):
                return False
        step(y, z, f, lagged, operators, y_new)

        # The slope at the end sees the past from the left, in case it jumps there.
        for i in range(n):
            slope[i], c[0, i], states[k + 1, i] = c[1, i], y_new[i], y_new[i]
            push = f[0, i]
            for l in range(lags):
                push += operators.C[i, l] * lagged[0, l]
            if abs(y_new[i]) > peaks[0, i]:
                peaks[0, i] = abs(y_new[i])
            if abs(push) > peaks[1, i]:
                peaks[1, i] = abs(push)
        for l in range(lags):
            c[0, n + l] = lagged[len(nodes), l]
        c[0, clock] = times[k + 1]
        expand(c, p, 1)
        stats[EXPANSIONS] += 2
        for i in range(n):
            cubic = hermite_piece(states[k, i], y_new[i], slope[i], c[1, i], size)
            if not math.isfinite(cubic[3]):
                return False
            for j in range(4):
                cubics[j, k, i] = cubic[j]
        for l in range(lags):
            if whole[l] <= mask:  # a longer delay reaches past the end of the run
                i, later = source[l], (slot + whole[l]) & mask
                a0, a1, a2, a3 = piece(states[k, i], y_new[i], slope[i], c[1, i], h)
                ring[later, l, 0], ring[later, l, 1] = a0, a1
                ring[later, l, 2], ring[later, l, 3] = a2, a3
        stats[ACCEPTED] = k + 1
    return True
