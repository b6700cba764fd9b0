"""Splits a run at its breakpoints, so that f is smooth across every step."""

import math
from itertools import pairwise
from typing import NamedTuple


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
