"""The two kinds of right-hand side, plain and sparse, behind one interface."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.errors import (
    ArgumentTypeError,
    ArgumentValueError,
    IntegrationError,
)
from timemarch.core.rhs import RightHandSide, UserFunction, like_state
from timemarch.core.source import may_read_time
from timemarch.core.types import Array, Rhs
from timemarch.marching.backend import PLAIN, Backend
from timemarch.qss.expansion import Slopes
from timemarch.qss.tables import POINT

CALLS, SIGN, EARLIEST, LATEST = range(4)


class SparseSystem:
    """A right-hand side that is evaluated one component at a time.

    Args:
        component: `component(t, y, i, *args)` returns the slope of state `i`.
        reads: For each component, the indices of the states that it uses.
        timed: The components that use `t`. By default all do, or none if
            `component` never mentions its first parameter.
    """

    is_declared = True  # and so to be checked, unlike dependencies that are derived

    def __init__(
        self,
        component: Callable[..., float],
        reads: Iterable[Iterable[int]],
        timed: Iterable[int] | None = None,
    ) -> None:
        checks.function_of_time_and_state("component", component)
        if not isinstance(reads, Iterable):
            raise ArgumentTypeError(
                "reads must hold a list of indices for each component"
            )
        rows = list(reads)
        self.component = component
        self.reads = [_indices(f"reads[{i}]", r, len(rows)) for i, r in enumerate(rows)]
        if timed is None:
            timed = range(len(rows) if may_read_time(component) else 0)
        self.timed = _indices("timed", timed, len(rows))


def _indices(name: str, values: Iterable[int], size: int) -> list[int]:
    if not isinstance(values, Iterable):
        raise ArgumentTypeError(f"{name} must be a list of indices, not {values!r:.60}")
    found = sorted({checks.count(name, value, least=0) for value in values})
    if found and found[-1] >= size:
        raise ArgumentValueError(
            f"{name} holds {found[-1]}, but there are {size} states"
        )
    return found


class _Watched(np.ndarray):
    """An array that notes which of its entries are asked for."""

    seen: set[int] | None = None  # and None in a copy, which notes nothing
    numbering: Array

    def __getitem__(self, index: Any) -> Any:
        if self.seen is not None:
            asked = self.numbering[index]
            self.seen.update(asked.ravel().tolist() if asked.ndim else [int(asked)])
        return np.asarray(self)[index]


class Evaluator:
    """Gives the loops their slopes, checked and counted, on a clock that runs forward.

    Attributes:
        width: The states whose slopes one call computes.
        reads: For each such group, the states that it uses.
        timed: The groups that may depend on time.
        rhs_state: The count of calls, the direction of time, and the window that times
            are clipped to, so that f is seen from one side of a breakpoint.
    """

    def __init__(
        self,
        f: Callable[..., object] | SparseSystem,
        y0: Array,
        args: Sequence[object],
        sign: float,
        backend: Backend,
    ) -> None:
        self.backend = backend
        self.args, self.y0, self.sign = checks.extra_arguments(args), y0, sign
        self.rhs_state = np.array([0.0, sign, -math.inf, math.inf])
        self.sparse = f if isinstance(f, SparseSystem) else None
        self.reads: Sequence[Sequence[int]]
        if not isinstance(f, SparseSystem):
            self._given: Any = RightHandSide(f, y0, args)
            self.width, self.reads = len(y0), [range(len(y0))]
            self.timed = [0] if may_read_time(f) else []
        else:
            self._given = UserFunction("component", f.component, self.args)
            self.width, self.reads, self.timed = 1, f.reads, f.timed
            if len(f.reads) != len(y0):
                raise ArgumentValueError(
                    f"y0 has {len(y0)} states, but the system has {len(f.reads)}"
                )

    def check_start(self, t: float, t_end: float) -> Array:
        """f at the start, from plain Python, where mistakes are explained."""
        if self.sparse is None:
            return self._given(_note_call(t, self.rhs_state), self.y0)
        derivative, fault = self._components(t, self.y0, t_end)
        if fault:
            raise ArgumentValueError(fault)
        return derivative

    def check_dependencies(self, t: float, y: Array, t_start: float) -> None:
        """Raise if a sparse system has come to use more than it declares."""
        if self.sparse and self.sparse.is_declared:
            _, fault = self._components(t, y, t_start)
            if fault:
                raise IntegrationError(f"{fault}.", self.sign * t)

    def _components(self, t: float, y: Array, t_far: float) -> tuple[Array, str]:
        """f at (t, y), and what is wrong with `reads` or `timed`, if anything.

        Each component is called again with other values for all that it does not
        declare: NaN for a state, and a time on the way to `t_far`.
        """
        assert self.sparse is not None
        watched, blank = y.copy().view(_Watched), np.full(len(y), np.nan)
        watched.flags.writeable, watched.numbering = False, np.arange(len(y))
        derivative, timed = np.empty(len(y)), set(self.timed)
        t_other = self.sign * (t + 0.618 * (t_far - t))

        def component(i: int, y: Array, at: float | None = None) -> float:
            now = _note_call(t, self.rhs_state)
            try:
                value = self._given.function(
                    now if at is None else at, y, i, *self.args
                )
            except (ArithmeticError, ValueError) as error:
                raise self._named(i).failure(error, now) from error
            except Exception as slip:
                vars(slip)["is_slip"] = True
                raise
            if isinstance(value, float):
                return value
            return like_state(f"component {i}", value, derivative[:1])[0]

        for i, declared in enumerate(self.reads):
            watched.seen = set()
            derivative[i] = value = component(i, watched)
            if extra := watched.seen.difference(declared):
                fault = f"uses y[{min(extra)}], which reads[{i}] leaves out"
                return derivative, f"component {i} {fault}"
            if not (self.sparse.is_declared and math.isfinite(value)):
                continue
            for k in declared:
                blank[k] = y[k]
            if component(i, blank, None if i in timed else t_other) != value:
                if component(i, watched) != value:
                    fault = "does not repeat its value, as if it drew random numbers"
                elif component(i, blank) != value:
                    fault = f"uses a state that reads[{i}] leaves out"
                else:
                    fault = "uses t, but timed leaves it out"
                return derivative, f"component {i} {fault}"
            for k in declared:
                blank[k] = np.nan
        return derivative, ""

    def _real_component(self, t: float, y: Array, i: int) -> float:
        try:
            value = self._given.function(t, y, i, *self.args)
        except Exception as error:
            raise self._named(i).failure(error, t) from error
        if isinstance(value, float | int):
            return value
        return float(self._named(i).like(value, self.y0[:1], t)[0])

    def _named(self, i: int) -> UserFunction:
        return UserFunction(f"component {i}", self._given.function, self.args)

    def slopes(self) -> Slopes:
        """The function through which the event loop evaluates one group."""
        fill: Any = _fill_all if self.sparse is None else _fill_one
        f = self._given
        if not self.backend.is_compiled:
            f = self._real_component if self.sparse else f.evaluate
        return partial(fill, f=f, rhs_state=self.backend.scalar_view(self.rhs_state))

    def plain(self) -> "Evaluator":
        """The same in plain Python, with the same count and the same window."""
        other = copy.copy(self)
        other.backend = PLAIN
        return other

    def whole(self) -> Rhs:
        """All the slopes as one function of (t, y)."""
        if not (self.sparse or self.backend.is_compiled):
            f, rhs_state = (
                self._given.evaluate,
                self.backend.scalar_view(self.rhs_state),
            )
            return lambda t, y: self.sign * f(_note_call(t, rhs_state), np.asarray(y))
        work, count = np.empty((2, len(self.y0))), len(self.reads)
        return partial(_assemble, slopes=self.slopes(), groups=count, work=work)


def _note_call(t: float, rhs_state: Array) -> float:
    """Count a call of f, and return the time to show it: NumPy's, which allows 1/0."""
    rhs_state[CALLS] += 1
    if not rhs_state[EARLIEST] <= t <= rhs_state[LATEST]:
        t = min(max(t, rhs_state[EARLIEST]), rhs_state[LATEST])
    return np.float64(rhs_state[SIGN] * t)


def _fill_all(
    g: int, t: float, work: Array, row: int, f: Rhs, rhs_state: Array
) -> None:
    sign, slope = rhs_state[SIGN], f(_note_call(t, rhs_state), np.asarray(work)[POINT])
    for i in range(len(slope)):
        work[row, i] = sign * slope[i]


def _fill_one(
    g: int, t: float, work: Array, row: int, f: Callable[..., float], rhs_state: Array
) -> None:
    work[row, g] = rhs_state[SIGN] * f(
        _note_call(t, rhs_state), np.asarray(work)[POINT], g
    )


def _assemble(t: float, y: Array, slopes: Slopes, groups: int, work: Array) -> Array:
    for i in range(len(y)):
        work[POINT, i] = y[i]
    for g in range(groups):
        slopes(g, t, work, 1)
    return work[1].copy()
