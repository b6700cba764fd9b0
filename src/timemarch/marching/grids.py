"""Where steps must end: at breakpoints, and on the grid of a fixed step size.

Grid times are multiplied out and not added up, which keeps round-off out of them.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from timemarch.core import checks
from timemarch.core.errors import ArgumentValueError
from timemarch.core.types import Array

MAX_FIXED_STEPS = 10_000_000


class Segment(NamedTuple):
    """The time from one breakpoint to the next.

    f is called from `t_start_inner` to `t_end_inner`. At a breakpoint these lie one
    rounding error inside the segment, so that f gives its one-sided limit.
    """

    start: float
    end: float
    t_start_inner: float
    t_end_inner: float

    def clamp(self, t: float) -> float:
        """`t`, moved into the times at which f may be called."""
        low, high = sorted((self.t_start_inner, self.t_end_inner))
        return low if t < low else high if t > high else t


def split_at_breakpoints(t0: float, jumps: list[float], t1: float) -> list[Segment]:
    """The segments into which `jumps`, in the order of the run, cut the span."""
    if not jumps:
        return [Segment(t0, t1, t0, t1)] if t0 != t1 else []
    one_sided = set(jumps)

    def inner(t: float, toward: float) -> float:
        return math.nextafter(t, toward) if t in one_sided else t

    ends = pairwise(dict.fromkeys([t0, *jumps, t1]))
    return [Segment(a, b, inner(a, b), inner(b, a)) for a, b in ends]


def step_count(t0: float, t1: float, step: float) -> int:
    """The steps that cover the span; rounding alone never adds one."""
    rounding = 4 * math.ulp(max(abs(t0), abs(t1)))
    exact = min((abs(t1 - t0) - rounding) / step, 1e300)
    return max(int(t0 != t1), math.ceil(exact * (1 - 1e-14)))


def affordable_steps(step: float, segments: list[Segment], max_steps: float) -> int:
    """The steps that cover the `segments`, which must be within the budget."""
    if segments and step < checks.rounding_slack(segments[0].start, segments[-1].end):
        raise ArgumentValueError(
            f"step = {step:g} is lost in the rounding error of t_span"
        )
    needed = sum(step_count(segment.start, segment.end, step) for segment in segments)
    if needed > max_steps:
        raise ArgumentValueError(
            f"step = {step:g} needs {needed:,} steps, and max_steps is {max_steps:,}. "
            "Take a larger step or raise max_steps."
        )
    return needed


def grid_times(segment: Segment, step: float, done: int, steps_remaining: int) -> Array:
    """The ends of the next steps after `done`. The last is shortened to land."""
    total = step_count(segment.start, segment.end, step)
    h, last = (
        math.copysign(step, segment.end - segment.start),
        min(done + steps_remaining, total),
    )
    times = segment.start + h * np.arange(done, last + 1)
    if last == total:
        times[-1] = segment.end
    return times


def even_steps(segment: Segment, step: float) -> Iterator[tuple[float, float, float]]:
    """Each step's start, end and size, all shortened alike to divide the segment."""
    count = step_count(segment.start, segment.end, step)
    t, h = segment.start, (segment.end - segment.start) / count
    for n in range(1, count + 1):
        t_new = segment.end if n == count else segment.start + n * h
        yield t, t_new, h
        t = t_new
