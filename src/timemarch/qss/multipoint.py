"""MCQSS, reconstructed from its published description, and the loop that runs it.

The publication gives the outline: BQSS's levels, a first slope, three corrections
combined into one slope, and a step of distance over slope. The stage positions, the
weights and the cap on the step are this package's choices.
"""

from collections.abc import Callable

import numpy as np

from timemarch.core.types import Array, Rhs
from timemarch.qss.rules import moved_levels

# Entries of `limits`. ALLOWANCE follows the recent steps, if it is finite. Without it,
# a first slope of zero would spread the stages far beyond the step. RESOLVED is a step
# that is known to resolve the forcing, until the time RETEST.
STOP, MAX_STEP, ALLOWANCE, RESOLVED, RETEST, SPAN, MAX_RESTING_STEP = range(7)


def time_to_level(y: Array, F: Array, lower: Array, upper: Array) -> float:
    """How soon the first state reaches a level, if y' = F."""
    soonest = np.inf
    for i in range(len(y)):
        if F[i] != 0:
            level = upper[i] if F[i] > 0 else lower[i]
            soonest = min(soonest, (level - y[i]) / F[i])
    return soonest


def mcqss(
    f: Rhs, t: float, y: Array, lower: Array, upper: Array, longest: float
) -> tuple[float, Array]:
    """A reconstruction of MCQSS: the next step size, and the mean derivative."""
    k1 = f(t, y)
    h0 = min(time_to_level(y, k1, lower, upper), longest)
    k2 = f(t + h0 / 2, y + h0 / 2 * k1)
    k3 = f(t + h0, y + h0 * (2 * k2 - k1))
    F = (k1 + 4 * k2 + k3) / 6
    return min(time_to_level(y, F, lower, upper), 2 * h0, longest), F


def resolved_interval(
    f: Rhs, t: float, y: Array, h: float, quantum: Array, span: float
) -> float:
    """Shorten h until three samples of f, at a fixed state, predict a fourth."""
    s, start = 0.381966, f(t, y)  # the golden section keeps in step with no period
    while h > 1e-15 * abs(t):
        middle, end, between = f(t + h / 2, y), f(t + h, y), f(t + s * h, y)
        is_resolved = True
        for i in range(len(y)):
            a, b, c = middle[i] - start[i], end[i] - start[i], between[i] - start[i]
            miss = abs(4 * s * (1 - s) * a + s * (2 * s - 1) * b - c)
            harmless = quantum[i] * max(0.1 / span, 1e-6 / h)
            if miss > max(0.02 * max(abs(a), abs(b)), harmless):
                is_resolved = False
        if is_resolved:
            return h
        h *= 0.6
    # Only a jump in f may remain. At a pole, a state would cross quanta in no time.
    later = f(t + h, y)
    for i in range(len(y)):
        if h * abs(later[i] - start[i]) > quantum[i]:
            return np.nan
    return h


def march_together(
    f: Rhs,
    step: Callable[..., tuple[float, Array]],
    levels: Array,
    limits: Array,
    iterations: int,
    times: Array,
    path: Array,
    taken: Array,
) -> None:
    """Fill `times` and `path` from their first rows, counting the steps in `taken`.

    The rows of `levels` are the lower and upper levels, the quanta and the arrivals.
    """
    stop, max_step = limits[STOP], limits[MAX_STEP]
    lower, upper, quantum, arrivals = levels[0], levels[1], levels[2], levels[3]
    for n in range(iterations):
        t = times[n]
        if t >= stop:
            return
        longest = min(stop - t, max_step, limits[ALLOWANCE])
        if limits[ALLOWANCE] < np.inf and (
            longest > limits[RESOLVED] or t >= limits[RETEST]
        ):
            tried = min(2 * longest, stop - t, max_step)
            limits[RESOLVED] = resolved_interval(
                f, t, path[n], tried, quantum, limits[SPAN]
            )
            longest, limits[RETEST] = min(limits[RESOLVED], longest), t + max_step
        h, slope = step(f, t, path[n].copy(), lower, upper, longest)
        if not 0 < h <= longest:
            h = longest if h > longest else np.nan
        limits[ALLOWANCE] = max(4 * h, limits[ALLOWANCE] / 8)
        for i in range(len(lower)):
            if abs(slope[i]) * max_step <= quantum[i] and limits[ALLOWANCE] < np.inf:
                limits[ALLOWANCE] = min(limits[ALLOWANCE], limits[MAX_RESTING_STEP])
                limits[RETEST] = t
        times[n + 1] = stop if h >= stop - t else t + h
        for i in range(len(lower)):
            y = path[n + 1, i] = path[n, i] + h * slope[i]
            low, high = moved_levels(y, lower[i], upper[i], quantum[i])
            if low < lower[i] or high > upper[i]:
                arrivals[i] += 1
            if not low < y < high:  # the step leapt over a level
                low, high = y - quantum[i], y + quantum[i]
            lower[i], upper[i] = low, high
        taken[0] = n + 1
        for i in range(len(lower)):
            if not np.isfinite(path[n + 1, i]):
                return
