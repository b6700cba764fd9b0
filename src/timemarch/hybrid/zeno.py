"""Recognizes events that accumulate, from the intervals between them alone."""

from collections.abc import Sequence

import numpy as np

from timemarch.core.errors import IntegrationError


def time_to_accumulation(intervals: Sequence[float]) -> float:
    """The time left until the events accumulate, judged by the last three intervals."""
    if len(intervals) < 3:
        return np.inf
    first, second, third = intervals[-3:]
    if not first > second > third:
        return np.inf
    ratio = max(second / first, third / second)  # one short interval proves nothing
    return third * ratio / (1 - ratio)


class ZenoError(IntegrationError):
    """Events accumulate, and the model does not say what happens next."""

    def __init__(self, cause: str, t: float, kind: str = "zeno") -> None:
        super().__init__(cause, t, kind)

    @property
    def zeno_time(self) -> float:
        """The estimated time at which the events accumulate."""
        return self.t
