"""The inner loops. They run as they stand, or compiled: there is no other version.

A loop fills a `Log` and returns: when that is full, or when `signs(t, y)` changes. It
only passes its vectors on, so they may be arrays or tuples.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from timemarch.core.types import Array, Rhs
from timemarch.marching.backend import ACCEPTED, OWN, REJECTED

LAST_WAS_REJECTED = OWN
BLIND = 1e-4  # an error norm this small says nothing of what lies ahead


class Log(NamedTuple):
    """The arrays for a block of steps. Row 0 of `t` and `y` is where it starts."""

    t: Array
    y: Array
    k: Array
    rejected: Array
    stats: Array


def with_end_derivatives(
    f: Rhs, t: float, y: Array, h: float, f0: Array, step: Callable[..., Array]
) -> tuple[Array, Array, Array]:
    """Give a plain `step(f, t, y, h)` the shape of an adaptive one.

    f at the end costs nothing, because `f` remembers it for the next step.
    """
    y_new = step(f, t, y.copy(), h)
    k = np.empty((2, len(y)), y.dtype)
    k[0] = f0
    k[1] = f(t + h, y_new)
    return y_new, f0, k


def without_derivatives(
    f: Rhs, t: float, y: Array, h: float, f0: Array, step: Callable[..., Array]
) -> tuple[Array, Array, Array]:
    """The same for an implicit step, whose dense output needs no derivatives."""
    return step(f, t, y.copy(), h), f0, np.zeros((2, len(y)), y.dtype)


def no_signs(t: float, y: Array) -> float:
    """Lets a loop run until its log is full."""
    return 0.0


def march_fixed(
    f: Rhs,
    step: Callable[..., Any],
    signs: Callable[..., float],
    y: Array,
    f0: Array,
    log: Log,
) -> None:
    """Step through the times that are already in `log.t`."""
    t = float(log.t[0])
    before = signs(t, y)
    for i in range(len(log.k)):
        t_new = float(log.t[i + 1])
        y, _, k = step(f, t, y, t_new - t, f0)
        t, f0 = t_new, k[-1]
        log.y[i + 1] = y
        log.k[i] = k
        log.stats[ACCEPTED] = i + 1
        if signs(t, y) != before:
            break


def march_adaptive(
    f: Rhs,
    step: Callable[..., Any],
    signs: Callable[..., float],
    norm: Callable[..., float],
    controller: Callable[..., float],
    y: Array,
    f0: Array,
    order: int,
    rtol: float,
    atol: Array,
    max_step: float,
    max_blind_step: float,
    t_end: float,
    h: float,
    log: Log,
) -> float:
    """Try steps of size about `h` > 0 until `log` is full, and return the next size.

    It returns 0 when a step that time can barely resolve has been rejected.
    """
    t, attempts = float(log.t[0]), len(log.k)
    before = signs(t, y)
    direction = 1.0 if t_end > t else -1.0
    accepted, rejected, retrying = 0, 0, log.stats[LAST_WAS_REJECTED] == 1
    while accepted + rejected < attempts and t != t_end:
        smallest = max(1e-15 * abs(t), 1e-300)
        h = max(min(h, max_step), smallest)
        # Land on the end exactly, and leave no sliver for rounding's sake.
        t_new = t_end if abs(t_end - t) <= h * (1 + 1e-9) else t + direction * h
        y_new, estimate, k = step(f, t, y, t_new - t, f0)
        error = float(norm(estimate, y, y_new, rtol, atol))
        tried = abs(t_new - t)
        proposal = float(controller(tried, error, order))
        if error <= 1:
            t, y, f0 = t_new, y_new, k[-1]
            log.k[accepted] = k
            accepted += 1
            log.t[accepted] = t
            log.y[accepted] = y
            log.stats[ACCEPTED] = accepted
            h = min(proposal, tried) if retrying else proposal
            if error < BLIND:
                h = min(h, max_blind_step)
            retrying = False
            if signs(t, y) != before:
                break
        else:
            log.rejected[rejected, 0], log.rejected[rejected, 1] = t, t_new - t
            rejected += 1
            log.stats[REJECTED] = rejected
            if h <= smallest:
                return 0.0
            h, retrying = proposal, True
    log.stats[LAST_WAS_REJECTED] = 1 if retrying else 0
    return h
