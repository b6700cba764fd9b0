"""A priority queue of fixed size, in which an entry's time can be changed.

`heapq` cannot move an entry, and leaving stale ones in it would let memory grow.
"""

import numpy as np

from timemarch.core.types import Array

ENTRY, PLACE = 0, 1


def new_heap(due: Array) -> Array:
    """Row ENTRY lists the entries as a binary heap; row PLACE finds each in it."""
    order = np.argsort(due, kind="stable")
    return np.array([order, np.argsort(order)])


def reschedule(due: Array, heap: Array, entry: int, time: float) -> None:
    """Give `entry` a new time. Of equal times, the lower entry comes first."""
    due[entry] = time
    place = heap[PLACE, entry]
    while place > 0:
        above = (place - 1) // 2
        other = heap[ENTRY, above]
        if (due[other], other) < (time, entry):
            break
        heap[ENTRY, place], heap[PLACE, other] = other, place
        place = above
    while 2 * place + 1 < len(due):
        below = 2 * place + 1
        other = heap[ENTRY, below]
        if below + 1 < len(due):
            sibling = heap[ENTRY, below + 1]
            if (due[sibling], sibling) < (due[other], other):
                below, other = below + 1, sibling
        if (time, entry) < (due[other], other):
            break
        heap[ENTRY, place], heap[PLACE, other] = other, place
        place = below
    heap[ENTRY, place], heap[PLACE, entry] = entry, place
