"""The two kinds of right-hand side, plain and sparse, behind one interface."""

import dis
import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.errors import ArgumentTypeError, ArgumentValueError
from timemarch.core.rhs import RightHandSide, UserFunction, like_state
from timemarch.core.types import Array, Rhs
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
            timed = range(len(rows) if mentions_time(component) else 0)
        self.timed = _indices("timed", timed, len(rows))


def _indices(name: str, values: Any, size: int) -> list[int]:
    if not isinstance(values, Iterable):
        raise ArgumentTypeError(f"{name} must be a list of indices, not {values!r:.60}")
    found = sorted({checks.count(name, value, least=0) for value in values})
    if found and found[-1] >= size:
        raise ArgumentValueError(
            f"{name} holds {found[-1]}, but there are {size} states"
        )
    return found


def mentions_time(function: Callable[..., Any]) -> bool:
    """False only if the code of `function` shows that it ignores its first argument."""
    position = int(inspect.ismethod(function))
    plain = getattr(function, "__func__", function)
    if not inspect.isfunction(plain) or plain.__code__.co_argcount <= position:
        return True
    code = plain.__code__
    name = code.co_varnames[position]
    if name in code.co_cellvars or {"locals", "vars", "eval"} & set(code.co_names):
        return True
    operands = (step.argval for step in dis.get_instructions(code))
    return any(name in (x if isinstance(x, tuple) else (x,)) for x in operands)


class _Watched(np.ndarray):
    """An array that notes which of its entries are asked for."""

    seen: set[int]
    numbering: Array

    def __getitem__(self, index: Any) -> Any:
        self.seen.update(np.ravel(self.numbering[index]).tolist())
        return np.asarray(self)[index]


class Evaluator:
    """Gives the loops their slopes, checked and counted, on a clock that runs forward.

    Attributes:
        width: The states whose slopes one call computes.
        reads: For each such group, the states that it uses.
        timed: The groups that may depend on time.
        ledger: The count of calls, the direction of time, and the window that times
            are clipped to, so that f is seen from one side of a breakpoint.
    """

    def __init__(
        self, f: Any, y0: Array, args: Any, sign: float, compiled: bool
    ) -> None:
        self.compiled = compiled
        self.args, self.y0, self.sign = checks.extra_arguments(args), y0, sign
        self.ledger = np.array([0.0, sign, -math.inf, math.inf])
        self.sparse = f if isinstance(f, SparseSystem) else None
        self.reads: Sequence[Sequence[int]]
        if self.sparse is None:
            self._given: Any = RightHandSide(f, y0, args)
            self.width, self.reads = len(y0), [range(len(y0))]
            self.timed = [0] if mentions_time(f) else []
        else:
            self._given = UserFunction("component", f.component, self.args)
            self.width, self.reads, self.timed = 1, f.reads, f.timed
            if len(f.reads) != len(y0):
                raise ArgumentValueError(
                    f"y0 has {len(y0)} states, but the system has {len(f.reads)}"
                )

    def check_start(self, t: float) -> Array:
        """The slopes at the start, from plain Python, where mistakes are explained."""
        t = self.sign * min(max(t, self.ledger[EARLIEST]), self.ledger[LATEST])
        self.ledger[CALLS] += len(self.reads)
        if self.sparse is None:
            return self._given(t, self.y0)
        y = self.y0.copy().view(_Watched)
        y.flags.writeable, y.numbering = False, np.arange(len(y))
        slopes = np.empty(len(y))
        for i, declared in enumerate(self.reads):
            y.seen = set()
            try:
                value = self._given.function(t, y, i, *self.args)
            except (ArithmeticError, ValueError) as error:
                raise self._named(i).failure(error, t) from error
            except Exception as slip:
                vars(slip)["is_slip"] = True
                raise
            slopes[i] = like_state(f"component {i}", value, slopes[:1])[0]
            if extra := y.seen.difference(declared):
                raise ArgumentValueError(
                    f"component {i} uses y[{min(extra)}], which reads[{i}] leaves out"
                )
        return slopes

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

    def slopes(self) -> Any:
        """The function through which the event loop evaluates one group."""
        fill: Any = _fill_all if self.sparse is None else _fill_one
        if self.compiled:
            return partial(fill, f=self._given, ledger=self.ledger)
        f = self._real_component if self.sparse else self._given.evaluate
        return partial(fill, f=f, ledger=self.ledger.data)

    def whole(self) -> Any:
        """All the slopes as one function of (t, y)."""
        if not (self.sparse or self.compiled):
            f, ledger = self._given.evaluate, self.ledger.data
            return lambda t, y: self.sign * f(_note_call(t, ledger), np.asarray(y))
        work, count = np.empty((2, len(self.y0))), len(self.reads)
        return partial(_assemble, slopes=self.slopes(), groups=count, work=work)


def _note_call(t: float, ledger: Any) -> float:
    """Count a call of f, and return the time to show it: NumPy's, which allows 1/0."""
    ledger[CALLS] += 1
    if not ledger[EARLIEST] <= t <= ledger[LATEST]:
        t = min(max(t, ledger[EARLIEST]), ledger[LATEST])
    return np.float64(ledger[SIGN] * t)


def _fill_all(g: int, t: float, work: Array, row: int, f: Rhs, ledger: Array) -> None:
    sign, slope = ledger[SIGN], f(_note_call(t, ledger), np.asarray(work)[POINT])
    for i in range(len(slope)):
        work[row, i] = sign * slope[i]


def _fill_one(
    g: int, t: float, work: Array, row: int, f: Callable[..., float], ledger: Array
) -> None:
    work[row, g] = ledger[SIGN] * f(_note_call(t, ledger), np.asarray(work)[POINT], g)


def _assemble(t: float, y: Array, slopes: Slopes, groups: int, work: Array) -> Array:
    for i in range(len(y)):
        work[POINT, i] = y[i]
    for g in range(groups):
        slopes(g, t, work, 1)
    return work[1].copy()
