"""Writes the function that fills a table with Taylor coefficients.

Row j of the table `c` holds the coefficients of s^j. Its columns are the states,
the delayed values, time, the requested outputs, and then intermediate series.

The inner terms of every convolution involve earlier rows only. So all of them share
one loop, in which the processor can overlap their independent sums.

Further reading: Jorba and Zou, Experimental Mathematics 14 (2005), 99-117.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.source import define
from timemarch.core.types import Array
from timemarch.precise.tape import Chain, Operation, Product, Quotient, Sum, Tape
from timemarch.symbolic.codegen import python_code
from timemarch.symbolic.systems import System

MAX_DEGREE = 60
SAMPLES_AT_REST = 1000  # in the span, so that a pulse is not stepped over


def checked_degree(degree: int, least: int) -> int:
    """Return `degree` as a whole number from `least` to `MAX_DEGREE`."""
    result = checks.count("degree", degree, least)
    if result > MAX_DEGREE:
        raise ValueError(f"degree must be at most {MAX_DEGREE}, not {result}")
    return result


def initial_state(y0: ArrayLike, system: System) -> Array:
    """`y0`, which must hold one number for each equation."""
    start, size = checks.state(y0), len(system.expressions)
    if len(start) != size:
        raise ValueError(f"y0 has {len(start)} values, but there are {size} equations")
    return start


class Recurrences(NamedTuple):
    """`expand(c, p, degree)`, and the shape of the table that it works on.

    It reads the states in row 0, the delayed values, time and the parameters `p`. It
    fills the states up to row `degree`, and the outputs up to the row before. Row 1
    of time's column is the unit in which s is measured.

    `magnitudes(c, p, out)` reads row 0 alike. For each equation it gives a running
    error bound: the size to which the round-off of the right-hand side is proportional.
    """

    expand: Callable[[Array, Array, int], None]
    magnitudes: Callable[[Array, Array, Array], None]
    time_column: int
    width: int

    def table(self, t: float, y: Array, degree: int) -> Array:
        """A table that is ready to be expanded about (`t`, `y`)."""
        c = np.zeros((degree + 1, self.width))
        c[0, : len(y)] = y
        c[:2, self.time_column] = t, 1.0
        return c


@functools.lru_cache(maxsize=256)
def recurrences(system: System, outputs: tuple[sp.Expr, ...] = ()) -> Recurrences:
    """Generate the recurrences of `system`, which also expand each of `outputs`."""
    if sp.Tuple(*system.expressions).has(sp.oo, -sp.oo):
        raise ValueError("equations must be real and finite")
    tape = Tape(system.variables)
    derivatives = [tape.series(f) for f in system.expressions]
    wanted = [tape.series(output) for output in outputs]
    convolved = [u for item in tape.operations.items() for u in _convolved(*item)]
    columns = [*system.variables, *wanted]
    columns += [u for u in dict.fromkeys(convolved) if u not in columns]
    writer = _Writer(tape, columns, len(system.variables), derivatives)
    values, later, bounds = writer.values(), writer.later_row(), writer.magnitudes()
    start = [
        *(f"{p} = p[{i}]" for i, p in enumerate(system.parameters)),
        *(f"{k} = {python_code(value)}" for value, k in writer.constants.items()),
        *values,
    ]
    loop = ["for j in range(1, degree):", *(f"    {line}" for line in later)]
    expand = define("expand(c, p, degree)", [*start, *writer.first_row(), *loop])
    vars(expand)["may_fuse"] = True
    magnitudes = define("magnitudes(c, p, out)", start + bounds)
    return Recurrences(expand, magnitudes, len(system.variables) - 1, len(columns))


def _convolved(u: sp.Symbol, operation: Operation) -> tuple[sp.Symbol, ...]:
    """The two series whose rows i and j - i are multiplied for row j of `u`."""
    match operation:
        case Product(a, b) | Chain(_, a, _, b):
            return a, b
        case Quotient(_, b):
            return b, u
    return ()


def _quotient(a: str, b: sp.Symbol) -> str:
    """Python's own division would raise at zero."""
    return f"numpy.float64({a}) / {b}_0"


class _Writer:
    """In its code, u_0 is row 0 of the series u, u_i row i, u_m row j - i, u row j."""

    def __init__(
        self,
        tape: Tape,
        columns: list[sp.Symbol],
        given: int,
        derivatives: list[sp.Symbol],
    ) -> None:
        self.operations, self.derivatives = tape.operations, derivatives
        self.given = list(enumerate(columns))[:given]
        self.stored = list(enumerate(columns))[given:]
        self.column = {u: k for k, u in enumerate(columns)}
        self.constants: dict[sp.Expr, str] = {}

    def values(self) -> list[str]:
        lines = [f"{u}_0 = c[0, {k}]" for k, u in self.given]
        for u, operation in self.operations.items():
            lines.append(f"{u}_0 = {self._value(operation)}")
            if isinstance(operation, Quotient):
                lines.append(f"{u}_over = {_quotient('1.0', operation.b)}")
        return lines

    def magnitudes(self) -> list[str]:
        lines = [f"{u}_size = abs({u}_0)" for _, u in self.given]
        lines += [
            f"{u}_size = {self._size(u, op)}" for u, op in self.operations.items()
        ]
        return lines + [f"out[{k}] = {u}_size" for k, u in enumerate(self.derivatives)]

    def _size(self, u: sp.Symbol, operation: Operation) -> str:
        match operation:
            case Sum(_, terms):
                parts = [f"abs({self._times(w)}{a}_size)" for w, a in terms]
                return " + ".join([f"abs({u}_0)", *parts])
            case Product(a, b):
                return f"abs({a}_0) * {b}_size + abs({b}_0) * {a}_size"
            case Quotient(a, b):
                return f"({a}_size + abs({u}_0) * {b}_size) * abs({u}_over)"
        _, a, scale, g = operation
        return f"abs({u}_0) + abs({self._times(scale)}{g}_0) * {a}_size"

    def first_row(self) -> list[str]:
        lines = [f"c[0, {k}] = {u}_0" for k, u in self.stored]
        lines.append(f"unit = c[1, {len(self.given) - 1}]")
        return lines + [
            f"c[1, {k}] = unit * {u}_0" for k, u in enumerate(self.derivatives)
        ]

    def later_row(self) -> list[str]:
        lines = ["over_j, over_next = 1.0 / j, unit / (j + 1)", *self._inner_sums()]
        lines += [f"{u} = c[j, {k}]" for k, u in self.given]
        lines += [f"{u} = {self._term(u, op)}" for u, op in self.operations.items()]
        lines += [f"c[j, {k}] = {u}" for k, u in self.stored]
        derivatives = enumerate(self.derivatives)
        return lines + [f"c[j + 1, {k}] = {u} * over_next" for k, u in derivatives]

    def _inner_sums(self) -> list[str]:
        starts, loads, sums = [], {}, []
        for u, operation in self.operations.items():
            if pair := _convolved(u, operation):
                a, b = pair
                loads[f"{a}_i"] = f"c[i, {self.column[a]}]"
                loads[f"{b}_m"] = f"c[m, {self.column[b]}]"
                weight = "i * " if isinstance(operation, Chain) else ""
                starts.append(f"{u}_sum = 0.0")
                sums.append(f"    {u}_sum += {weight}{a}_i * {b}_m")
        if not sums:
            return []
        reads = [f"    {name} = {entry}" for name, entry in loads.items()]
        return [*starts, "for i in range(1, j):", "    m = j - i", *reads, *sums]

    def _value(self, operation: Operation) -> str:
        match operation:
            case Sum(offset, terms):
                parts = [f"{self._times(weight)}{a}_0" for weight, a in terms]
                offsets = [self._constant(offset)] if offset != 0 or not parts else []
                return " + ".join(parts + offsets)
            case Product(a, b):
                return f"{a}_0 * {b}_0"
            case Quotient(a, b):
                return _quotient(f"{a}_0", b)
            case Chain(value, a, _, _) if value.is_Pow:
                return f"numpy.power({a}_0, {self._constant(value.exp)})"
        start = sp.Symbol(f"{operation.a}_0")
        return python_code(operation.value.xreplace({operation.a: start}))

    def _term(self, u: sp.Symbol, operation: Operation) -> str:
        match operation:
            case Sum(_, terms):
                return " + ".join(f"{self._times(w)}{a}" for w, a in terms) or "0.0"
            case Product(a, b):
                return f"{u}_sum + {a}_0 * {b} + {a} * {b}_0"
            case Quotient(a, b):
                return f"({a} - {u}_sum - {b} * {u}_0) * {u}_over"
        _, a, scale, g = operation
        return f"{self._times(scale)}({u}_sum * over_j + {a} * {g}_0)"

    def _times(self, weight: sp.Expr) -> str:
        return {1: "", -1: "-"}.get(weight, f"{self._constant(weight)} * ")

    def _constant(self, value: sp.Expr) -> str:
        if value.is_Number:
            return repr(float(value))
        return self.constants.setdefault(value, f"k{len(self.constants)}")
