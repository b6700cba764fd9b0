"""Joins the points of a fixed-step method by straight lines."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from timemarch.core.dense import Steps
from timemarch.core.types import Array
from timemarch.marching.drive import Room

MOST_STEPS, MOST_NUMBERS = 128, 4096  # in a block, so that `t_eval` keeps memory small


def straight(t: Array, y: Array) -> Steps:
    """`Steps.straight`, with slopes that are formed only if they are needed."""
    return Steps(t, y, lambda: np.array([y[:-1], y[1:] - y[:-1]]))


def lines_through(points: Iterator[tuple[float, Array]], room: Room) -> Iterator[Steps]:
    """Blocks of steps between the `points` (t, y), of which the first is the start."""
    block = [next(points)]
    most = min(MOST_STEPS, 1 + MOST_NUMBERS // len(block[0][1]))
    while True:
        try:
            block.extend(islice(points, min(room(), most)))
        finally:  # a failure loses none of the steps before it
            if len(block) > 1:
                yield straight(*map(np.array, zip(*block)))
        if len(block) == 1:
            return
        block = block[-1:]
