"""Joins the points of a fixed-step method by straight lines."""

from collections.abc import Iterator
from itertools import islice

from timemarch.core.dense import Steps
from timemarch.core.types import Array
from timemarch.marching.drive import Room

MOST_STEPS, MOST_NUMBERS = 128, 4096  # in a block, so that `t_eval` keeps memory small


def lines_through(points: Iterator[tuple[float, Array]], room: Room) -> Iterator[Steps]:
    """Blocks of steps between the `points` (t, y), of which the first is the start."""
    block = [next(points)]
    most = min(MOST_STEPS, 1 + MOST_NUMBERS // len(block[0][1]))
    while True:
        try:
            block.extend(islice(points, min(room(), most)))
        finally:  # a failure loses none of the steps before it
            if len(block) > 1:
                yield Steps.straight(*zip(*block))
        if len(block) == 1:
            return
        block = block[-1:]
