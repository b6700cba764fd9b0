"""Expands f along q as a polynomial in time, and decides how long to trust it.

Events alone do not keep that polynomial fresh: f may depend on time, or a vanishing
top coefficient may mean that no event ever comes. So each group is also *refreshed*,
after an interval that is tested by evaluating f at its far end.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

from timemarch.core.types import Array
from timemarch.qss.tables import (
    DIAGONAL,
    EVALUATED,
    HORIZON,
    JUMP,
    LINEARLY_IMPLICIT,
    PACE,
    POINT,
    QUANTUM,
    SLOPE,
    SPARE,
    TIMED,
    TQ,
    Q,
    Settings,
    Y,
    q_at,
    y_at,
)

Slopes: TypeAlias = Callable[[int, float, Array, int], None]
"""`slopes(group, t, work, row)` puts f(t, work[POINT]) into `work[row]`."""

GROWTH = 4.0


def set_point(
    states: Array, links: Array, work: Array, g: int, t: float, toward_y: float
) -> None:
    """Put q(t), or a point between it and y(t), where group `g` will read it."""
    for link in range(links[g], links[g + 1]):
        k = links[link]
        s = t - states[k, TQ]
        value = states[k, Q] + s * (states[k, Q + 1] + s * states[k, Q + 2])
        if toward_y != 0:
            value += toward_y * (y_at(states, k, t)[0] - value)
        work[POINT, k] = value


def pace_of_inputs(states: Array, links: Array, g: int, t: float) -> float:
    """About how many quanta in unit time the fastest q that `g` reads moves."""
    pace = 0.0
    for link in range(links[g], links[g + 1]):
        k = links[link]
        (_, rate, bend), quantum = q_at(states, k, t), states[k, QUANTUM]
        pace = max(pace, abs(rate) / quantum, math.sqrt(abs(bend) / quantum))
    return pace


def proposed_interval(
    groups: Array, settings: Settings, g: int, t: float, pace: float, refresh: bool
) -> float:
    """How long the new expansion might serve. It is infinite if f cannot change."""
    if groups[g, TIMED]:
        return min(groups[g, HORIZON], settings.max_timed_step)
    if pace == 0:
        return math.inf
    h = groups[g, HORIZON]
    if not refresh:
        # Trust it, untested, while the inputs travel a few times as far as lately.
        lately = max(GROWTH * (t - groups[g, EVALUATED]), h / 2) * groups[g, PACE]
        h = max(lately, 1.0) / pace
    # A state that moves on a line meets no event, but may carry f over a bump.
    spacing = max(settings.max_timed_step, 1 / pace)
    return min(h, spacing, settings.span, settings.max_step)


def expand(
    slopes: Slopes,
    states: Array,
    links: Array,
    work: Array,
    settings: Settings,
    g: int,
    t: float,
    h: float,
) -> float:
    """Put the Taylor coefficients of f into `work`; return the differences' spacing."""
    terms = settings.order if h < math.inf else 1
    d = (t + max(h * (1e-2 if terms == 3 else 1e-4), 1e-15 * abs(t), 1e-100)) - t
    for k in range(terms):
        ahead = t + k * d if k else t
        set_point(states, links, work, g, ahead, 0.0)
        slopes(g, ahead, work, SLOPE + k)
    for i in range(g * settings.width, (g + 1) * settings.width):
        first = (work[SLOPE + 1, i] - work[SLOPE, i]) if terms > 1 else 0.0
        second = (work[SLOPE + 2, i] - work[SLOPE + 1, i]) - first if terms > 2 else 0.0
        work[SLOPE + 1, i] = (first - second / 2) / d
        work[SLOPE + 2, i] = second / (2 * d * d)
    return d


def staleness(
    states: Array, work: Array, settings: Settings, g: int, h: float
) -> float:
    """The expansion's miss at the far end, in units of what is allowed.

    A miss is allowed if it would cost one quantum over the whole run, or if it is
    smaller than the jumps that quantizing causes in the slope anyway.
    """
    worst = 0.0
    for i in range(g * settings.width, (g + 1) * settings.width):
        expected = work[SLOPE, i] + h * (work[SLOPE + 1, i] + h * work[SLOPE + 2, i])
        miss, quantum = abs(work[SPARE, i] - expected), states[i, QUANTUM]
        if not math.isfinite(miss):
            return math.inf
        allowed = max(
            quantum / settings.span,
            min(states[i, JUMP] / 2, quantum / h),
            1e-6 * quantum / h,  # lets a short enough interval cross a jump in f
        )
        worst = max(worst, miss / allowed)
    return worst


def tested_interval(
    slopes: Slopes,
    states: Array,
    links: Array,
    work: Array,
    settings: Settings,
    g: int,
    t: float,
    h: float,
) -> tuple[float, float]:
    """Shorten `h` until the expansion holds at its end; propose the next one too."""
    shortest = max(1e-15 * abs(t), 1e-30 * settings.span)
    while True:
        h = max(h, shortest)
        set_point(states, links, work, g, t + h, 0.0)
        slopes(g, t + h, work, SPARE)
        miss = staleness(states, work, settings, g, h)
        factor = min(GROWTH, max(0.1, 0.8 * max(miss, 1e-9) ** (-1 / settings.order)))
        if h == shortest:  # a pole: the state would cross quanta in no time
            for i in range(g * settings.width, (g + 1) * settings.width):
                if h * abs(work[SPARE, i] - work[SLOPE, i]) > states[i, QUANTUM]:
                    work[SLOPE, i] = math.inf
        if miss <= 1 or h == shortest:
            return h, h * factor
        h *= factor


def evaluate(
    slopes: Slopes,
    states: Array,
    groups: Array,
    links: Array,
    work: Array,
    weights: Array,
    settings: Settings,
    g: int,
    t: float,
    stop: float,
    fired: int,
) -> float:
    """Put the new slopes of group `g` into `work`, and say when to refresh them."""
    timed = groups[g, TIMED] != 0
    pace = pace_of_inputs(states, links, g, t) if settings.order > 1 else 0.0
    h = horizon = proposed_interval(groups, settings, g, t, pace, fired < 0)
    if timed:
        h = min(h, stop - t)
        for i in range(g * settings.width, (g + 1) * settings.width):
            if abs(states[i, Y + 1]) * settings.max_timed_step <= states[i, QUANTUM]:
                h = min(h, settings.max_resting_step)
    d = expand(slopes, states, links, work, settings, g, t, h)
    if settings.kind == LINEARLY_IMPLICIT and fired // settings.width == g:
        states[fired, DIAGONAL] = diagonal(slopes, states, links, work, g, fired, t, d)
    if (timed or fired < 0) and 0 < h < math.inf:
        h, horizon = tested_interval(slopes, states, links, work, settings, g, t, h)
    groups[g, HORIZON] = min(horizon, settings.span)
    groups[g, PACE], groups[g, EVALUATED] = pace, t
    for k in range(1, len(weights)):
        set_point(states, links, work, g, t, k / (len(weights) - 1))
        slopes(g, t, work, SPARE)
        for i in range(g * settings.width, (g + 1) * settings.width):
            so_far = work[SLOPE, i] * (weights[0] if k == 1 else 1.0)
            work[SLOPE, i] = so_far + weights[k] * work[SPARE, i]
    # A component that reads a state which it has not declared must find no number.
    for link in range(links[g], links[g + 1]):
        work[POINT, links[link]] = math.nan
    if timed and h >= stop - t:
        return math.inf
    return t + max(h, 4e-15 * abs(t))


def diagonal(
    slopes: Slopes,
    states: Array,
    links: Array,
    work: Array,
    g: int,
    i: int,
    t: float,
    d: float,
) -> float:
    """The derivative of slope `i` by state `i`, just after `expand` with spacing `d`.

    The state is perturbed as far as it moved there, so that the errors of the two
    differences cancel in the drift that LIQSS2 deduces. Otherwise no state could rest.
    """
    q, rate, _ = q_at(states, i, t)
    least = 1e-9 * abs(q) + 1e-7 * states[i, QUANTUM]
    perturbation = rate * d if rate != 0 and abs(rate * d) > least else 10 * least
    set_point(states, links, work, g, t, 0.0)
    work[POINT, i] = q + perturbation
    slopes(g, t, work, SPARE)
    a = (work[SPARE, i] - work[SLOPE, i]) / ((q + perturbation) - q)
    return a if math.isfinite(a) else 0.0
