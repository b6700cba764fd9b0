"""The one reader of systems that are written in SymPy."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from timemarch.core import checks
from timemarch.core.types import Array

Expression: TypeAlias = sp.Expr | float
Expressions: TypeAlias = Expression | Sequence[Expression] | sp.MatrixBase
# A key is a symbol or its name.
Equations: TypeAlias = Mapping[sp.Expr, Expression]
Parameters: TypeAlias = Mapping[sp.Symbol | str, float]

TIME = sp.Symbol("t")


@dataclass(frozen=True, eq=False)
class System:
    """Checked expressions. Equal input gives the same object, which caches go by.

    Attributes:
        unknowns: Symbols, or functions of time such as `dynamicsymbols` makes.
        parameters: The other symbols, in an order that depends on their names alone,
            so that new values generate the same code.
    """

    expressions: tuple[sp.Expr, ...]
    unknowns: tuple[sp.Expr, ...]
    time: sp.Symbol
    parameters: tuple[sp.Symbol, ...]

    @property
    def variables(self) -> tuple[sp.Expr, ...]:
        """All that changes with time."""
        return (*self.unknowns, self.time)

    def renamed(self, **assumptions: bool) -> "System":
        """The same system in the symbols y0…, t and p0…, which Python can name."""
        return _renamed(self, **assumptions)


@functools.lru_cache(maxsize=256)
def _renamed(system: System, **assumptions: bool) -> System:
    y = sp.symbols(f"y:{len(system.unknowns)}", **assumptions)
    p = sp.symbols(f"p:{len(system.parameters)}", **assumptions)
    names = dict(zip([*system.variables, *system.parameters], [*y, TIME, *p]))
    return System(tuple(e.xreplace(names) for e in system.expressions), y, TIME, p)


def state_names(equations: Equations) -> list[str] | None:
    """The names of the states, unless two are alike. That of x'(t) is x_dot."""

    def name(state: sp.Expr) -> str:
        if isinstance(state, sp.Derivative):
            return name(state.expr) + "_dot" * state.derivative_count
        return state.name

    names = [*map(name, equations)]
    return names if len(set(names)) == len(names) else None


def listed(value: Expressions) -> list[sp.Expr]:
    """One item or several, as a list."""
    return list(value) if isinstance(value, list | tuple | sp.MatrixBase) else [value]


def expression(name: str, value: object) -> sp.Expr:
    """Return `value` as one SymPy expression. Text is never evaluated."""
    try:
        result = sp.sympify(value, strict=True)
    except sp.SympifyError:
        result = None
    if not isinstance(result, sp.Expr) or result.is_Matrix:
        raise TypeError(f"{name} must be a SymPy expression, not {value!r:.80}")
    return result


def read_system(
    name: str,
    expressions: Sequence[sp.Expr],
    unknowns: Mapping[str, Sequence[sp.Expr]],
    time: sp.Symbol | None,
    parameters: Parameters | None,
) -> tuple[System, Array]:
    """The system, and the values of its parameters.

    `name` and the keys of `unknowns` name the user's arguments, for messages. Without
    `time`, it is the argument of the unknowns, or else the system is autonomous.
    """
    if parameters is not None and not isinstance(parameters, Mapping):
        raise TypeError("parameters must be a dict, {symbol: value}")
    if time is not None and not isinstance(time, sp.Symbol):
        raise TypeError(f"time must be a SymPy symbol, not {time!r:.60}")
    for label, group in unknowns.items():
        for item in group:
            if not isinstance(item, sp.Symbol | AppliedUndef | sp.Derivative):
                raise TypeError(f"{label} must be SymPy symbols, not {item!r:.60}")
    given, groups = parameters or {}, tuple(map(tuple, unknowns.values()))
    labels = name, " and ".join(unknowns)
    system = _read(labels, tuple(expressions), sum(groups, ()), time, tuple(given))
    values = [
        checks.number(f"parameters[{s.name}]", given.get(s, given.get(s.name)))
        for s in system.parameters
    ]
    return system, np.array(values, float)


def read_equations(
    name: str,
    equations: Mapping[sp.Expr, Expression],
    time: sp.Symbol | None,
    parameters: Parameters | None,
    lags: Sequence[sp.Expr] = (),
) -> tuple[System, Array]:
    """The same for `{state: derivative}`. The unknowns are the states, then `lags`."""
    if not isinstance(equations, Mapping):
        raise TypeError(f"{name} must be a dict {{state: derivative}}, as in {{x: -x}}")
    if not equations:
        raise _Unfit(f"{name} must hold at least one equation, as in {{x: -x}}")
    # Printing y, for the sake of a message, would take as long as a short run.
    derivatives = [
        f
        if isinstance(f, sp.Expr) and not f.is_Matrix
        else expression(f"{name}[{y}]", f)
        for y, f in equations.items()
    ]
    unknowns = {f"the keys of {name}": [*equations]}
    unknowns |= {"the keys of lagged": [*lags]} if lags else {}
    return read_system(name, derivatives, unknowns, time, parameters)


class _Unfit(TypeError, ValueError):
    """Released solvers differ in which of the two they raise; callers catch either."""


@functools.lru_cache(maxsize=256)
def _read(
    labels: tuple[str, str],
    expressions: tuple[sp.Expr, ...],
    unknowns: tuple[sp.Expr, ...],
    time: sp.Symbol | None,
    given: tuple[sp.Symbol | str, ...],
) -> System:
    """Cached, because finding the symbols outlasts a short run."""
    every, hint = sp.Tuple(*expressions), ""
    if time is None:
        clocks = {s for y in unknowns if not y.is_Symbol for s in y.free_symbols}
        time = clocks.pop() if len(clocks) == 1 else sp.Dummy("t")
        hint = " If one is the time, name it as time=." * time.is_Dummy
    known = {*unknowns, time}
    if len(known) <= len(unknowns):
        raise ValueError(
            f"{labels[1]} must be all different, and time must not share a symbol "
            "with them"
        )
    if every.has(sp.I, sp.nan, sp.zoo):
        raise _Unfit(f"{labels[0]} must be real and finite: not complex, and not NaN")
    if clash := known.intersection(given):
        raise ValueError(f"parameters gives a value to {_names(clash)}, which varies")
    if strangers := every.atoms(AppliedUndef) - known:
        raise ValueError(
            f"{_names(strangers)} is neither an unknown of the problem nor a function "
            "that SymPy knows. Substitute an expression for it."
        )
    symbols = sorted(every.free_symbols - known, key=sp.default_sort_key)
    if unbound := [s for s in symbols if s not in given and s.name not in given]:
        names = {str(other) for other in (*given, *known)}
        if twins := _names(s for s in unbound if s.name in names):
            hint = f" There are two symbols {twins}, with different assumptions."
        raise ValueError(
            f"No value for {_names(unbound)}: add it to parameters={{symbol: value}}."
            + hint
        )
    return System(expressions, unknowns, time, tuple(symbols))


def _names(items: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, items)))
