"""Turns SymPy equations into a sparse system, dependencies included.

Equations that differ only in their states and their numbers share one line of code,
so a chain of a thousand gates compiles as quickly as a chain of three.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import sympy as sp

from timemarch.core.source import define
from timemarch.core.types import Array
from timemarch.qss.systems import SparseSystem
from timemarch.symbolic.codegen import python_code
from timemarch.symbolic.systems import Equations, Parameters, read_equations


@dataclass
class _Blanks:
    """What one equation puts into the blanks of its shape, in reading order."""

    states: list[int] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    timed: bool = False


def sparse_system(
    equations: Equations, time: sp.Symbol | None, parameters: Parameters | None
) -> tuple[SparseSystem, tuple[Array, ...]]:
    """The system for `{state: derivative}`, and the `args` that its component needs."""
    read, given = read_equations("f", equations, time, parameters)
    slopes, time = read.expressions, read.time
    values = dict(zip(read.parameters, given))
    index = {state: i for i, state in enumerate(equations)}

    def shape(expr: sp.Basic, blanks: _Blanks) -> Hashable:
        if expr in index:
            blanks.states.append(index[expr])
            return "state"
        if expr.is_Number or expr in values:
            blanks.numbers.append(float(values.get(expr, expr)))
            return "number"
        if expr == time:
            blanks.timed = True
            return "time"
        if isinstance(expr, sp.Derivative | sp.Integral | sp.Sum):
            raise ValueError(f"f holds {expr!s:.60}; work it out first, with doit()")
        if expr.is_Pow and expr.exp.is_Number:
            return sp.Pow, shape(expr.base, blanks), expr.exp
        if isinstance(expr, sp.Heaviside):
            return sp.Heaviside, shape(expr.args[0], blanks), expr.args[1]
        return (
            (expr.func, *(shape(x, blanks) for x in expr.args)) if expr.args else expr
        )

    filled = [_Blanks() for _ in slopes]
    shapes: dict[Hashable, int] = {}
    kinds = [
        shapes.setdefault(shape(*pair), len(shapes)) for pair in zip(slopes, filled)
    ]
    body = []
    for known, kind in shapes.items():
        code = python_code(_formula(known, count(), count()))
        body += [f"if kinds[i] == {kind}:", f"    return {code}"]
    component = define(
        "component(t, y, i, kinds, states, numbers)", [*body, "return numpy.nan"]
    )
    system = SparseSystem(
        component,
        [blanks.states for blanks in filled],
        [i for i, blanks in enumerate(filled) if blanks.timed],
    )
    system.is_declared = False
    states = _padded([blanks.states for blanks in filled], int)
    numbers = _padded([blanks.numbers for blanks in filled], float)
    return system, (np.array(kinds), states, numbers)


def _formula(
    shape: Hashable, states: Iterator[int], numbers: Iterator[int]
) -> sp.Basic:
    """The expression of this shape, with symbols whose names look up the blanks."""
    if isinstance(shape, tuple):
        return shape[0](*(_formula(part, states, numbers) for part in shape[1:]))
    if not isinstance(shape, str):
        return shape
    if shape == "state":
        return sp.Symbol(f"y[states[i, {next(states)}]]")
    return sp.Symbol("t" if shape == "time" else f"numbers[i, {next(numbers)}]")


def _padded(rows: Sequence[Sequence[float]], dtype: type) -> Array:
    width = max(1, *map(len, rows))
    return np.array([[*row] + [0] * (width - len(row)) for row in rows], dtype)
