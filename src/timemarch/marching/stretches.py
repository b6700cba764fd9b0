"""Splits a run at its breakpoints, so that f is smooth across every step."""

import math
from itertools import pairwise
from typing import NamedTuple


class Stretch(NamedTuple):
    """From `start` to `end`. f is called from `near` to `far`, just inside a jump."""

    start: float
    end: float
    near: float
    far: float

    def inside(self, t: float) -> float:
        """`t`, moved off a breakpoint to this side of it."""
        sign = self.end - self.start
        if self.near != self.start and (t - self.near) * sign < 0:
            return self.near
        return self.far if self.far != self.end and (t - self.far) * sign > 0 else t


def stretches(t0: float, jumps: list[float], t1: float) -> list[Stretch]:
    """The parts into which `jumps`, in the order of the run, cut the span."""
    if not jumps:
        return [Stretch(t0, t1, t0, t1)] if t0 != t1 else []
    one_sided = set(jumps)

    def inside(t: float, toward: float) -> float:
        return math.nextafter(t, toward) if t in one_sided else t

    ends = pairwise(dict.fromkeys([t0, *jumps, t1]))
    return [Stretch(a, b, inside(a, b), inside(b, a)) for a, b in ends]
