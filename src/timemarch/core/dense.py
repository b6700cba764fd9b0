"""Values between steps: one polynomial for each step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core.types import Array

NUMBERS_PER_BLOCK = 2**16  # what a loop may fill before it returns to its driver
PLAIN_STEPS_PER_BLOCK = 200  # enough to hide the driver's work, unless it is compiled


def hermite_cubic(
    y0: Array, y1: Array, f0: Array, f1: Array, h: Array | float
) -> Array:
    """Coefficients of 1, s, s², s³ in the cubic through both ends of a step."""
    rise = y1 - y0
    return np.array(
        [y0, h * f0, 3 * rise - h * (2 * f0 + f1), h * (f0 + f1) - 2 * rise]
    )


NO_REJECTIONS = np.empty((0, 2))


class StepBlock:
    """Consecutive steps, each with its polynomial in s = (t - t[i]) / (t[i+1] - t[i]).

    Attributes:
        t: The m + 1 ends of the m steps, rising or falling. A jump takes no time.
        y: The states there, of shape (m + 1, states).
        coefficients: Those of 1, s, s², …, of shape (degree + 1, m, states). They may
            be given as a function, which is called if they are ever needed.
        rejected: The start and size of each step that was tried in vain on the way.
    """

    __slots__ = "_coefficients", "rejected", "t", "y"

    def __init__(
        self,
        t: Array,
        y: Array,
        coefficients: Array | Callable[[], Array],
        rejected: Array = NO_REJECTIONS,
    ) -> None:
        self.t, self.y, self.rejected = t, y, rejected
        self._coefficients = coefficients

    @property
    def coefficients(self) -> Array:
        if callable(self._coefficients):
            self._coefficients = self._coefficients()
        return self._coefficients

    def __reduce__(self) -> tuple[type, tuple[Array, ...]]:
        return StepBlock, (self.t, self.y, self.coefficients, self.rejected)

    def __len__(self) -> int:
        return len(self.t) - 1

    def __call__(self, times: Array) -> Array:
        """The states at `times`, as rows. At a jump this gives the later value."""
        sign = 1.0 if self.t[-1] >= self.t[0] else -1.0
        index = np.searchsorted(
            self.t[:: int(sign)], times, "right" if sign > 0 else "left"
        )
        index = index - 1 if sign > 0 else len(self) - index
        index = np.clip(index, 0, len(self) - 1)
        width = self.t[index + 1] - self.t[index]
        s = ((times - self.t[index]) / np.where(width == 0, 1.0, width))[:, None]
        values = self.coefficients[-1, index]
        for coefficient in self.coefficients[-2::-1]:
            values = values * s + coefficient[index]
        values[times == self.t[-1]] = self.y[-1]
        return values

    def within(self, index: int, times: Array | float) -> Array:
        """The polynomial of step `index` at one time, or at several as rows."""
        start, end = self.t[index], self.t[index + 1]
        if start == end:  # a jump
            return self.y[index + 1] + np.zeros_like(times, float)[..., None]
        s = np.asarray((times - start) / (end - start))
        powers = s[..., None] ** np.arange(len(self.coefficients))
        return powers @ self.coefficients[:, index]

    def first(self, count: int) -> StepBlock:
        """The first `count` steps."""
        t, y = self.t[: count + 1], self.y[: count + 1]
        return StepBlock(t, y, self.coefficients[:, :count], self.rejected)

    def rejecting_from(self, index: int) -> StepBlock:
        """The steps before `index`. The others join the rejected ones."""
        kept, t = self.first(index), self.t[index:]
        kept.rejected = np.vstack(
            [self.rejected, np.column_stack([t[:-1], np.diff(t)])]
        )
        return kept

    def cut(self, index: int, t: float, y: Array) -> StepBlock:
        """The steps up to the point (`t`, `y`), which lies in step `index`."""
        kept = self.first(index + 1)
        times, states, coefficients = map(np.array, (kept.t, kept.y, kept.coefficients))
        fraction = (t - times[-2]) / (times[-1] - times[-2])
        coefficients[:, -1] *= fraction ** np.arange(len(coefficients))[:, None]
        times[-1], states[-1] = t, y
        return StepBlock(times, states, coefficients, self.rejected)

    @staticmethod
    def straight(t: ArrayLike, y: ArrayLike) -> StepBlock:
        """Straight lines through the states `y`, one to a row, at the times `t`."""
        y = np.asarray(y)
        return StepBlock(np.asarray(t), y, lambda: np.array([y[:-1], y[1:] - y[:-1]]))

    @staticmethod
    def join(blocks: Sequence[StepBlock]) -> StepBlock:
        """One block from several, each of which starts where the one before ended."""
        if len(blocks) == 1:
            return blocks[0]
        t = np.concatenate([blocks[0].t[:1], *(block.t[1:] for block in blocks)])
        y = np.concatenate([blocks[0].y[:1], *(block.y[1:] for block in blocks)])
        later = partial(_joined_coefficients, tuple(blocks))
        polynomials = later if callable(blocks[0]._coefficients) else later()
        rejected = [block.rejected for block in blocks if len(block.rejected)]
        return StepBlock(
            t, y, polynomials, np.vstack(rejected) if rejected else NO_REJECTIONS
        )


def _joined_coefficients(blocks: Sequence[StepBlock]) -> Array:
    parts = [block.coefficients for block in blocks]
    terms = max(map(len, parts))
    padded = [
        c if len(c) == terms else np.pad(c, [(0, terms - len(c)), (0, 0), (0, 0)])
        for c in parts
    ]
    return np.concatenate(padded, axis=1)
