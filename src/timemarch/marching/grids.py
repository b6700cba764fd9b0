"""The times of fixed steps. Multiplying, not adding, keeps rounding out of them."""

import math
from collections.abc import Iterator

import numpy as np

from timemarch.core import checks
from timemarch.core.errors import ArgumentValueError
from timemarch.core.types import Array
from timemarch.marching.segments import Segment

MAX_FIXED_STEPS = 10_000_000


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
    """Each step's start, end and size, all shortened alike to divide the stretch."""
    count = step_count(segment.start, segment.end, step)
    t, h = segment.start, (segment.end - segment.start) / count
    for n in range(1, count + 1):
        t_new = segment.end if n == count else segment.start + n * h
        yield t, t_new, h
        t = t_new
