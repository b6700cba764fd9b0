"""ITTI's solution between its steps, from the same variation of constants formula.

Within a step, the state, the force and the integrand's polynomial together obey one
linear equation u' = A u. Its exponential is as exact at any time as at the step's end.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from timemarch.core.dense import StepBlock
from timemarch.core.types import Array
from timemarch.precise.exponential import doublings_for, precise_increment

# Chebyshev's points in a step, through which compiled events get a polynomial.
_POINTS = (1 - np.cos(np.pi * np.arange(13) / 12)) / 2


@dataclass
class Flow:
    """The linear equation within a step, for an integrand with `terms` coefficients."""

    H: Array
    G: Array
    J: Array
    terms: int
    h: float

    @cached_property
    def _matrix(self) -> Array:
        """A h. The coefficient of s^j in the integrand enters u times h^(j + 1)."""
        n, known = len(self.H), len(self.H) + len(self.J)
        A = np.zeros((known + n * self.terms,) * 2)
        A[:n, :n], A[:n, n:known], A[n:known, n:known] = self.H, self.G, self.J
        A *= self.h
        A[:n, known : known + n] = np.eye(n)
        A[known:, known:] = np.kron(np.diag(np.arange(1, self.terms), 1), np.eye(n))
        return A

    @cached_property
    def _increments(self) -> list[Array]:
        """exp(A h / 2^k) - I for k from 0, until a short series can do the rest."""
        N = doublings_for(self._matrix)
        found = [precise_increment(self._matrix / 2.0**N, 0)]
        for _ in range(N):
            found.append(2 * found[-1] + found[-1] @ found[-1])
        return found[::-1][: max(N - 11, 0)]

    def is_slow(self) -> bool:
        """Whether a polynomial through `_POINTS` can follow the linear part."""
        rates = np.concatenate([np.linalg.eigvals(M) for M in (self.H, self.J)])
        return bool(np.abs(rates * self.h).max() <= 1)

    def __call__(self, y: Array, inputs: Array, s: Array) -> Array:
        """For each row, the state at the time `s` after the start of its step."""
        n, theta = len(self.H), s / self.h
        powers = np.repeat(self.h ** np.arange(1.0, self.terms + 1), n)
        u = np.hstack([y, inputs])
        u[:, -len(powers) :] *= powers
        for k, S in enumerate(self._increments):  # the binary digits of theta
            digit = theta >= 2.0**-k
            u, theta = u + digit[:, None] * (u @ S.T), theta - digit * 2.0**-k
        total = u
        for share in theta[:, None] / np.arange(18, 0, -1)[:, None, None]:
            total = u + share * (total @ self._matrix.T)
        return total[:, :n]


class IttiSteps(StepBlock):
    """Steps that give their values from a `Flow`, which no polynomial may match.

    Attributes:
        inputs: A row for each step, in blocks that are joined when first needed.
        ends: The time and the state at which each step ended, even if it is cut.
    """

    def __init__(
        self,
        flow: Flow,
        t: Array,
        y: Array,
        inputs: list[Array],
        ends: tuple | None = None,
    ) -> None:
        # `self._fitted` would be a reference cycle, which keeps old blocks in memory.
        super().__init__(t, y, lambda: IttiSteps(flow, t, y, inputs, ends)._fitted())
        self.flow, self.inputs, self.ends = flow, inputs, ends or (t[1:], y[1:])

    def __reduce__(self) -> tuple:
        return IttiSteps, (self.flow, self.t, self.y, self.inputs, self.ends)

    def _at(self, index: Array, times: Array) -> Array:
        s, width = times - self.t[index], self.ends[0][index] - self.t[index]
        if len(self.inputs) > 1:
            self.inputs = [np.concatenate(self.inputs)]
        y, inputs = (np.tile(x[index], (2, 1)) for x in (self.y, self.inputs[0]))
        inside, end = np.split(self.flow(y, inputs, np.append(s, width)), 2)
        # The step's quadrature errs a little. Spreading that makes it continuous.
        values = inside + (s / width)[:, None] * (self.ends[1][index] - end)
        return np.where((s == width)[:, None], self.ends[1][index], values)

    def _fitted(self) -> Array:
        count, times = len(self), self.t[:-1] + np.outer(_POINTS, np.diff(self.t))
        values = self._at(np.tile(np.arange(count), len(_POINTS)), times.ravel())
        powers = np.vander(_POINTS, increasing=True)
        fitted = np.linalg.solve(powers, values.reshape(len(_POINTS), -1))
        return fitted.reshape(len(_POINTS), count, self.y.shape[1])

    def __call__(self, times: Array) -> Array:
        sign = np.sign(self.flow.h)
        index = np.searchsorted(sign * self.t[1:-1], sign * times, "right")
        return self._at(index, times)

    def within(self, index: int, times: Array | float) -> Array:
        values = self._at(np.full(np.size(times), index), np.ravel(times))
        return values.reshape(*np.shape(times), -1)

    def first(self, count: int) -> IttiSteps:
        t, y = self.t[: count + 1], self.y[: count + 1]
        return IttiSteps(self.flow, t, y, self.inputs, self.ends)

    def cut(self, index: int, t: float, y: Array) -> IttiSteps:
        times, states = self.t[: index + 2].copy(), self.y[: index + 2].copy()
        times[-1], states[-1] = t, y
        return IttiSteps(self.flow, times, states, self.inputs, self.ends)
