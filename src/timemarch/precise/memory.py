"""Reads ITTI's delayed terms, and fills its memory from the history."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.errors import ArgumentTypeError, ArgumentValueError
from timemarch.core.types import Array
from timemarch.delay.history import history_function
from timemarch.precise.itti_loop import Memory
from timemarch.symbolic.systems import (
    Expression,
    Expressions,
    Parameters,
    expression,
    read_system,
)

Lagged: TypeAlias = Mapping[sp.Symbol, tuple[sp.Expr, Expression]]
History: TypeAlias = Expressions | Array | Callable[[float], ArrayLike] | None

# Chebyshev's points lie inside a step, so a history may jump at the grid's times.
_POINTS = (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4)) / 2
_FIT = np.linalg.inv(np.vander(_POINTS, increasing=True))


def _with_values(
    name: str,
    entries: Iterable[Expression],
    time: sp.Symbol,
    parameters: Parameters | None,
) -> list[sp.Expr]:
    entries = [expression(name, entry) for entry in entries]
    system, values = read_system(name, entries, {}, time, parameters)
    return list(sp.Tuple(*entries).subs(dict(zip(system.parameters, values))))


def read_lags(
    lagged: Lagged, states: list[sp.Expr], parameters: Parameters | None
) -> list[tuple[int, float]]:
    """For each delayed value, the position of its state and its delay."""
    lags = []
    for symbol, pair in lagged.items():
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise ArgumentTypeError(f"lagged[{symbol}] must be a pair (state, delay)")
        state, delay = pair
        if state not in states:
            raise ArgumentValueError(
                f"lagged[{symbol}] delays {state}, which is not a state"
            )
        if isinstance(delay, sp.Expr):
            (delay,) = _with_values("lagged", [delay], sp.Dummy(), parameters)
        name = f"the delay of lagged[{symbol}]"
        lags.append((states.index(state), checks.positive(name, delay)))
    return lags


def read_history(
    history: History, size: int, time: sp.Symbol, parameters: Parameters | None
) -> Callable[[float], Array] | Array:
    """`history` as a constant state or as a checked function of time."""
    if isinstance(history, sp.Expr) and not history.is_Matrix:
        history = [history]
    given: Any = history
    listed = isinstance(given, list | tuple | sp.MatrixBase)
    if listed and any(isinstance(entry, sp.Expr) for entry in given):
        given = sp.lambdify(time, _with_values("history", given, time, parameters))
    function = history_function(given, size)
    return function if callable(given) else function(0.0)


def remember(
    lags: list[tuple[int, float]],
    history: Callable[[float], Array] | Array,
    t0: float,
    h: float,
    steps: int,
) -> Memory:
    """The memory at the start of a run of `steps` steps."""
    places = list(map(_place_on_grid, [delay for _, delay in lags], [h] * len(lags)))
    needed = min(max((whole for whole, _ in places), default=0), steps + 1)
    slots = 2 ** needed.bit_length()
    cubics = np.zeros((slots, len(lags), 4))
    for l, ((state, _), (whole, _)) in enumerate(zip(lags, places)):
        count = min(whole, steps + 1)
        if callable(history):
            times = t0 + h * (np.arange(count)[:, None] - float(whole) + _POINTS)
            samples = np.reshape([history(t)[state] for t in times.flat], times.shape)
            cubics[:count, l] = samples @ _FIT.T
        else:
            cubics[:count, l, 0] = history[state]
    return Memory(
        cubics,
        np.array([state for state, _ in lags], np.int64),
        np.array([min(whole, slots) for whole, _ in places], np.int64),
        np.array([offset for _, offset in places], float),
        h,
    )


def _place_on_grid(delay: float, h: float) -> tuple[int, float]:
    """The delay in steps, rounded up, and the fraction that the rounding added."""
    ratio = min(delay / h, 1e300)
    if math.isclose(ratio, round(ratio), rel_tol=1e-12):
        return round(ratio), 0.0
    if ratio < 1:
        raise ArgumentValueError(
            f"step = {h:g} is longer than the delay {delay:g}. Shorten it, or use "
            "tm.solve_dde."
        )
    whole = math.ceil(ratio)
    warnings.warn(
        f"The delay {delay:g} is {ratio:.6g} steps, so breaking points fall "
        f"inside steps and the order drops. Use step={delay!r}/{whole}.",
        stacklevel=4,
    )
    return whole, whole - ratio
