"""Reads the invariants that a user gives, and watches them along two runs."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.types import Array
from timemarch.diagnosis.report import FAITHFUL, Finding

Invariant = Callable[[float, Array], float]


def read_invariants(
    given: Any, args: tuple[object, ...], t0: float, y0: Array
) -> dict[str, Invariant]:
    """Each conserved number as a function of (t, y), under its name in the report."""
    if isinstance(given, Mapping):
        named = {f"the invariant {name!r}": one for name, one in given.items()}
    elif isinstance(given, list | tuple):
        named = {f"invariant {i}": one for i, one in enumerate(given)}
    else:
        named = {} if given is None else {"the invariant": given}
    invariants: dict[str, Invariant] = {}
    for name, function in named.items():
        call = _of_time_and_state(checks.function("invariant", function), args)
        count = len(checks.numbers("invariant(y0)", call(t0, y0.copy())))
        for i in range(count):
            label = name if count == 1 else f"entry {i} of {name}"
            invariants[label] = _entry(call, i)
    return invariants


def _of_time_and_state(function: Any, args: tuple[object, ...]) -> Callable[..., Any]:
    """`function` may take (y) or (t, y), and either may be followed by `args`."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-in functions have none
        return lambda t, y: function(y)

    def takes(count: int) -> bool:
        try:
            signature.bind(*range(count))
        except TypeError:
            return False
        return True

    first, *rest = *signature.parameters, ""
    has_star = any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values())
    # A default of invariant(y, g=9.81) stays: f's args may mean something else.
    timeless = [(False, args), (False, ())][:: 1 if has_star else -1]
    timed = [(True, args), (True, ())]
    if first.lower() in ("t", "time", "_t", "t_", "_"):
        forms = timed + timeless
    elif first == "y" or rest[:1] == ["t"]:
        forms = timeless if rest[:1] != ["t"] else [(False, ())]
    else:
        forms = timeless + timed
    for has_time, extra in forms:
        if takes(1 + has_time + len(extra)):
            if has_time:
                return lambda t, y, extra=extra: function(t, y, *extra)
            return lambda t, y, extra=extra: function(y, *extra)
    raise TypeError(
        f"invariant takes {signature}, but it must take (y) or (t, y), and then "
        f"either nothing more or all {len(args)} of args"
    )


def _entry(call: Callable[..., Any], i: int) -> Invariant:
    def value(t: float, y: Array) -> float:
        try:
            number = np.ravel(call(t, y.copy()))[i]
        except (ArithmeticError, ValueError):  # as math.log does, where NumPy gives NaN
            return np.nan
        return np.nan if number.imag else float(number.real)

    return value


def invariant_drift(invariant: Invariant, times: Array, y: Array) -> Array:
    """The invariant's change, as a fraction of what the states could change it by.

    Its own value is no yardstick: an energy may be zero.
    """
    values = np.array([invariant(t, state) for t, state in zip(times, y.T)])
    reach = 1e-5 * abs(values[0])  # so that its own rounding is no drift
    for n in np.linspace(0, len(times) - 1, 11).astype(int).tolist():
        changes = np.empty(len(y))
        for i in range(len(y)):
            moved = y[:, n].copy()
            moved[i] *= 1 + 1e-6
            changes[i] = abs(invariant(times[n], moved) - values[n]) / 1e-6
        reach = max(reach, changes[np.isfinite(changes)].sum())
    return np.abs(values - values[0]) / max(reach, 1e-300)


def judge_drift(
    name: str, times: Array, drift: Array, tight_drift: Array, tight_rtol: float
) -> Finding | None:
    """An error of the solver shrinks with the tolerance; one of the model does not."""
    name = name[0].upper() + name[1:]
    for curve, advice in (
        (tight_drift, "even in the tighter run. Check its domain, and the model."),
        (drift, "where the solver's error leaves its domain. Tighten the tolerances."),
    ):
        if (bad := checks.first_not_finite(curve)) is not None:
            text = f"{name} is not finite at t = {times[bad]:.4g}, {advice}"
            return Finding("invariant", text, 4)
    if tight_drift.max() > max(drift.max() / 3, 10 * tight_rtol, 1e-9):
        text = (
            f"{name} changes by {tight_drift.max():.0e} of its scale however "
            "tight the run, so f does not conserve it. Check the model."
        )
        return Finding("invariant", text, 4)
    if drift.max() > FAITHFUL:
        text = (
            f"{name} drifts by {drift.max():.0e} of its scale. Tighten the "
            "tolerances, or for a long Hamiltonian run use solve_hamiltonian."
        )
        return Finding("invariant", text, 13)
    return None
