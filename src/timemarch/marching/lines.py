"""Joins the points of a fixed-step method by straight lines."""

from collections.abc import Iterator
from itertools import islice

from timemarch.core.dense import StepBlock
from timemarch.core.types import Array
from timemarch.marching.drive import StepsRemaining

MOST_STEPS = 128  # in a block, so that `t_eval` keeps memory small


def lines_through(
    points: Iterator[tuple[float, Array]],
    steps_remaining: StepsRemaining,
    numbers: int = 4096,
) -> Iterator[StepBlock]:
    """Blocks of steps between the `points` (t, y), of which the first is the start.

    A block holds about this many `numbers`.
    """
    block = [next(points)]
    most = min(MOST_STEPS, 1 + numbers // len(block[0][1]))
    while True:
        try:
            block.extend(islice(points, min(steps_remaining(), most)))
        finally:  # a failure loses none of the steps before it
            if len(block) > 1:
                yield StepBlock.straight(*zip(*block))
        if len(block) == 1:
            return
        block = block[-1:]
