"""Compiles a plain function together with the plain functions that it calls."""

import inspect
from collections.abc import Callable, Hashable
from types import CellType, FunctionType
from typing import Any, Literal, TypeAlias

import numba
import numpy as np
from numba.extending import is_jitted

from timemarch.compiling import pipeline
from timemarch.compiling.calls import Bound
from timemarch.compiling.failures import refusal
from timemarch.compiling.inspection import (
    Dispatcher,
    ModuleCopy,
    is_library,
    is_own_module,
    usage,
    values_read,
)
from timemarch.core.source import is_ours

Role: TypeAlias = Literal["entry", "inner", "rhs"]

# The values are kept beside each dispatcher so that their ids cannot be reused.
_COMPILED: dict[Hashable, tuple[Dispatcher, list[object]]] = {}
_CONSTANT: dict[tuple[FunctionType, Role], Dispatcher] = {}
_NUMBERS_AND_TEXT = int, float, complex, str, np.generic


def jit(function: Any, role: Role = "entry", callers: tuple = ()) -> Dispatcher:
    """Numba's version of `function`; the same one for as long as it is valid.

    Numba freezes the global and enclosed values that a function reads. They are part
    of the key here, so changing one compiles again instead of giving a stale result.
    Python may call only an "entry". An "rhs" returns a tuple in place of an array.
    """
    function = getattr(function, "substitute", function)
    if type(function) is not FunctionType:
        if is_jitted(function):
            return function
        raise refusal(f"{function!r:.60}", "it is not written in Python. " + _ADVICE)
    if found := _CONSTANT.get((function, role)):
        return found
    if function in callers:
        line = function.__code__.co_firstlineno
        explanation = f"it calls itself. Write it as a loop.\nSee line {line}."
        raise refusal(function.__name__, explanation)
    found = _jit(function, role, callers)
    if is_constant(function):
        _CONSTANT[function, role] = found
    return found


_ADVICE = "Pass a function that uses only numbers, arrays, tuples, math and NumPy."


def is_constant(function: FunctionType) -> bool:
    """Whether this is a function of the package, which reads nothing that changes."""
    return not function.__closure__ and is_ours(function)


def substituted(
    function: FunctionType, change: Callable[[Any], object], **names: object
) -> FunctionType:
    """A copy of `function`, with `change` applied to each value that it reads."""
    scope, code = function.__globals__, function.__code__
    names |= {n: change(scope[n]) for n in usage(code).globals if n in scope}
    cells = [
        CellType(change(cell.cell_contents)) for cell in function.__closure__ or ()
    ]
    names["__name__"] = scope.get("__name__") or "user"
    made = FunctionType(code, names, code.co_name, function.__defaults__, tuple(cells))
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _remove_keyword_only(function: FunctionType) -> None:
    """Open every parameter of `function` to a positional argument."""
    code, known = function.__code__, function.__kwdefaults__ or {}
    count = code.co_argcount + code.co_kwonlyargcount
    if count > code.co_argcount and not code.co_flags & inspect.CO_VARARGS:
        more = map(known.get, code.co_varnames[code.co_argcount : count])
        function.__defaults__ = (*(function.__defaults__ or ()), *more)
        function.__code__ = code.replace(co_argcount=count, co_kwonlyargcount=0)


def _jit(function: FunctionType, role: Role, callers: tuple = ()) -> Dispatcher:
    code = function.__code__

    def compiled(value: Any, modules: tuple = ()) -> object:
        if value is np:  # the usual case
            return value
        if _is_helper(value):
            return jit(value, "inner", (*callers, function))
        if not is_own_module(value) or value in modules:
            return value
        copy = ModuleCopy(value.__name__)
        for name in sorted(usage(code).attributes & vars(value).keys()):
            if (item := vars(value)[name]) is not function:
                vars(copy)[name] = compiled(item, (*modules, value))
        return copy

    def bound(value: object) -> object:
        """The package's own helpers keep no array, so they can borrow theirs."""
        helper: Dispatcher = compiled(value)
        if not _is_helper(value):
            return helper
        return Bound(helper, helper.py_func.__defaults__ or (), 0)

    values = [*map(compiled, values_read(function)), function.__defaults__]
    values += (function.__kwdefaults__ or {}).values()
    # By identity: a code object's own hash changes under a profiler.
    key = (id(code), role, *map(fingerprint, values))
    if (found := _COMPILED.get(key)) is None:
        is_users = not is_ours(function)
        plain = substituted(function, compiled if is_users else bound)
        _remove_keyword_only(plain)
        options: Any = pipeline.options(is_users, role == "rhs") | {"forceinline": True}
        options |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": role != "entry"}
        if hasattr(function, "as_written"):
            options |= {"no_rewrites": True, "pipeline_class": None}
        if hasattr(function, "may_fuse"):
            options["fastmath"] = {"contract"}  # a * b + c as one instruction
        found = _COMPILED[key] = numba.njit(plain, **options), [code, *values]
    return found[0]


def _is_helper(value: object) -> bool:
    if type(value) is not FunctionType or hasattr(value, "overloaded"):
        return False
    return not is_library(value.__module__)


def fingerprint(value: object) -> object:
    """Equal for values that compile alike."""
    if value is None or value is np:
        return value
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, _NUMBERS_AND_TEXT):
        return type(value), repr(value)
    if isinstance(value, tuple):
        return type(value), *map(fingerprint, value)
    if isinstance(value, ModuleCopy):
        return (*[(name, fingerprint(item)) for name, item in vars(value).items()],)
    if fields := getattr(type(value), "__dataclass_fields__", None):
        return (*[fingerprint(getattr(value, name)) for name in fields],)
    return id(value)
