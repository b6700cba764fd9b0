"""The inner loop of ITTI. It runs as it stands, or compiled, and allocates nothing."""

import math
from collections.abc import Callable
from typing import NamedTuple

from timemarch.core.types import Array
from timemarch.marching.backend import ACCEPTED, OWN
from timemarch.precise.steps import Operators

EXPANSIONS = OWN
FINISHED, DIVERGED, UNRESOLVED = range(3)
# Rows of `monitor`, with one entry for each state: its initial value, and its largest
# distance from that; its largest integrand; the largest error that the remainder's
# polynomial has caused, and when; and for how long a defect acts on the state.
INITIAL, RANGE, INTEGRAND, WORST, T_WORST, DURATION, MONITOR_ROWS = range(7)
GROSS = 0.25  # of a state's range: an error that no solution would have
GOLDEN = (5**0.5 - 1) / 2


class Memory(NamedTuple):
    """The past that ITTI still needs, as one cubic for each step and delayed value.

    Attributes:
        cubics: Step k of the run reads slot k, modulo a power of two.
        source: The state that each delayed value follows.
        whole: Each delay in steps, rounded up.
        offset: What the rounding added: where a step starts within its cubic.
        h: The spacing of the grid.
    """

    cubics: Array
    source: Array
    whole: Array
    offset: Array
    h: float


class StepArguments(NamedTuple):
    """What a step is given. `y`, `z` and `f` are parts of the table of series."""

    y: Array
    z: Array
    f: Array
    lagged: Array
    operators: Operators
    y_new: Array


def march_itti(
    expand: Callable[..., None],
    step: Callable[..., None],
    piece: Callable[..., tuple[float, float, float, float]],
    arguments: StepArguments,
    memory: Memory,
    p: Array,
    first: int,
    samples: int,
    c: Array,
    spare: Array,
    monitor: Array,
    times: Array,
    states: Array,
    inputs: Array,
    stats: Array,
) -> int:
    """Step through `times`, from step `first` of the run, and say why it has ended.

    A row of `inputs` gets z, and then the coefficients of the integrand, for a step.
    """
    y, z, f, lagged, operators, y_new = arguments
    cubics, source, whole, _, h = memory
    n, lags, mask, degree = len(y), len(source), len(cubics) - 1, len(c) - 1
    clock = n + lags
    for k in range(len(times) - 1):
        slot, size = first + k, times[k + 1] - times[k]
        _read_past(memory, slot, size, operators.s, c, n, lagged)
        expand(c, p, degree)
        for i in range(n):  # before the step spreads a NaN to every component
            if not math.isfinite(c[1, i]):
                return DIVERGED
        step(y, z, f, lagged, operators, y_new)
        for i in range(len(z)):
            inputs[k, i] = z[i]
        for j in range(degree):
            for i in range(n):
                term = c[j, clock + 1 + i]
                for l in range(lags):
                    term += operators.C[i, l] * c[j, n + l]
                inputs[k, len(z) + j * n + i] = term

        # The last point is the step's end. It sees the past from before any jump there.
        is_suspect = False
        for sample in range(samples + 1):
            if sample < samples:
                s = size * (sample + (sample + 1) * GOLDEN % 1) / samples
                for i in range(clock + 1):
                    spare[0, i] = _polynomial(c, i, degree + 1, s)
            else:
                s, spare[0, clock] = size, times[k + 1]
                for i in range(n):
                    spare[0, i] = y_new[i]
                for l in range(lags):
                    spare[0, n + l] = lagged[len(lagged) - 1, l]
            expand(spare, p, 1)
            for i in range(n):
                column, worst = clock + 1 + i, monitor[WORST, i]
                defect = spare[0, column] - _polynomial(c, column, degree, s)
                error = abs(defect) * monitor[DURATION, i]
                if error > worst:
                    monitor[WORST, i], monitor[T_WORST, i] = error, times[k]
                # While the errors grow, so may the range that they are measured by.
                elif worst > GROSS * monitor[RANGE, i] and error < worst / 2:
                    is_suspect |= monitor[T_WORST, i] != times[k] and sample == samples
        stats[EXPANSIONS] += 2 + samples
        for l in range(lags):
            if whole[l] <= mask:  # a longer delay reaches past the end of the run
                i, later = source[l], (slot + whole[l]) & mask
                a0, a1, a2, a3 = piece(c[0, i], y_new[i], c[1, i], spare[1, i], h)
                cubics[later, l, 0], cubics[later, l, 1] = a0, a1
                cubics[later, l, 2], cubics[later, l, 3] = a2, a3
        for i in range(n):
            c[0, i] = states[k + 1, i] = y_new[i]
            if not math.isfinite(y_new[i] + spare[1, i]):
                c[1, i] = math.nan
                return DIVERGED
            if abs(y_new[i] - monitor[INITIAL, i]) > monitor[RANGE, i]:
                monitor[RANGE, i] = abs(y_new[i] - monitor[INITIAL, i])
            if abs(inputs[k, len(z) + i]) > monitor[INTEGRAND, i]:
                monitor[INTEGRAND, i] = abs(inputs[k, len(z) + i])
        c[0, clock], stats[ACCEPTED] = times[k + 1], k + 1
        if is_suspect:
            return UNRESOLVED
    return FINISHED


def _polynomial(c: Array, column: int, terms: int, s: float) -> float:
    total = 0.0
    for j in range(terms - 1, -1, -1):
        total = total * s + c[j, column]
    return total


def _read_past(
    memory: Memory,
    slot: int,
    size: float,
    nodes: Array,
    c: Array,
    n: int,
    lagged: Array,
) -> None:
    """Put the delayed values' series into `c`, and their values into `lagged`."""
    cubics, source, _, offset, h = memory
    mask, per_h = len(cubics) - 1, 1 / h
    for l in range(len(source)):
        now, theta = slot & mask, offset[l]
        a0, a1 = cubics[now, l, 0], cubics[now, l, 1]
        a2, a3 = cubics[now, l, 2], cubics[now, l, 3]
        c[0, n + l] = a0 + theta * (a1 + theta * (a2 + theta * a3))
        c[1, n + l] = (a1 + theta * (2 * a2 + 3 * theta * a3)) * per_h
        if len(c) > 3:
            c[2, n + l] = (a2 + 3 * theta * a3) * per_h * per_h
            c[3, n + l] = a3 * per_h * per_h * per_h
        for q in range(len(lagged)):  # the nodes, and then the end of the step
            now = slot & mask
            theta = offset[l] + (nodes[q] if q < len(nodes) else size) * per_h
            if offset[l] > 0 and theta > 1:
                now, theta = (slot + 1) & mask, theta - 1
            upper = cubics[now, l, 2] + theta * cubics[now, l, 3]
            lower = cubics[now, l, 1] + theta * upper
            lagged[q, l] = cubics[now, l, 0] + theta * lower


for _function in (march_itti, _polynomial, _read_past):
    vars(_function)["may_fuse"] = True  # their sums are chains, which this halves
