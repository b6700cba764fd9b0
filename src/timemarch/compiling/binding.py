"""Makes a function, with all that it has bound, into an argument of compiled code."""

import dataclasses
import functools
import inspect
from collections import namedtuple
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from timemarch.compiling.calls import Bound
from timemarch.compiling.functions import is_constant, jit
from timemarch.core.errors import CompilationError


def bind(
    function: Any,
    role: str = "inner",
    floats: bool = False,
    arity: int = 0,
    args: Sequence[Any] = (),
) -> Bound:
    """Make a function, a `partial` or a dataclass's method callable in compiled code.

    What it has bound, its defaults, and the `args` that follow its `arity` arguments
    all stay run-time values. With `floats`, whole numbers among them become floats.
    """
    leading: tuple[Any, ...] = ()
    named: dict[str, Any] = {}
    if isinstance(function, functools.partial):
        leading, named, function = function.args, function.keywords, function.func
    if isinstance(function, MethodType):
        leading, function = (function.__self__, *leading), function.__func__
    compiled = jit(function, role)
    names, defaults = _parameters(compiled)
    given = dict(zip(names[len(leading) + arity :], args)) if args else {}
    known = defaults | named | given
    trailing = [known[name] for name in names[len(leading) :] if name in known]
    values = [run_time_value(value, floats) for value in (*leading, *trailing)]
    return Bound(compiled, tuple(values), len(leading))


_bind_once = functools.cache(bind)


@functools.cache
def _parameters(compiled: Any) -> tuple[list[str], dict[str, Any]]:
    """The names of a function's parameters, and their defaults."""
    found = inspect.signature(compiled.py_func).parameters
    for parameter in found.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise CompilationError(
                f"{compiled.__name__} takes {parameter}. Name each of its parameters, "
                "or leave compiled=True out."
            )
    return [*found], {
        n: p.default for n, p in found.items() if p.default is not p.empty
    }


@functools.cache
def _record(kind: type) -> tuple[Any, list[str]]:
    # A field that is left out of comparisons, such as a name, is not a parameter.
    names = [field.name for field in dataclasses.fields(kind) if field.compare]
    return namedtuple("Fields", names, rename=True), names  # Numba has no private ones


# The forms of further types, which `user_functions` adds.
FORMS: dict[type, Callable[[Any], Bound]] = {}


def run_time_value(value: Any, floats: bool) -> Any:
    """`value` in a form that Numba takes as an argument."""
    kind = type(value)
    if kind is float or kind is Bound or (kind is np.ndarray and not floats):
        return value
    if kind in FORMS:
        return FORMS[kind](value)
    if isinstance(value, (FunctionType, MethodType, functools.partial)):
        return _bind_once(value) if is_constant(value) else bind(value)
    if dataclasses.is_dataclass(kind):
        record, names = _record(kind)
        return record(*[run_time_value(getattr(value, n), floats) for n in names])
    if kind is tuple:
        return tuple(run_time_value(item, floats) for item in value)
    if isinstance(value, list):
        value = np.array(value)
    if floats and isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        return value.astype(float)
    is_whole = isinstance(value, (int, np.integer)) and kind is not bool
    return float(value) if floats and is_whole else value
