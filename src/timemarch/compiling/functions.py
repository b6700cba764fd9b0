"""Compiles a plain function together with the plain functions that it calls."""

import functools
import inspect
from collections.abc import Hashable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from timemarch.compiling import integers, small_arrays
from timemarch.compiling.calls import Bound
from timemarch.compiling.rewriting import rewritten
from timemarch.core.errors import CompilationError
from timemarch.core.source import is_ours

# The values are kept beside each dispatcher so that their ids cannot be reused.
_COMPILED: dict[Hashable, tuple[Any, list[Any]]] = {}
_LIBRARIES = ("math", "numpy", "numba", "scipy")
_NUMBERS_AND_TEXT = int, float, complex, str, np.generic
_REPLACEMENTS = small_arrays.REPLACEMENTS | integers.REPLACEMENTS


def jit(function: Any, role: str = "entry", callers: tuple[Any, ...] = ()) -> Any:
    """Numba's version of `function`; the same one for as long as it is valid.

    Numba freezes the global and enclosed values that a function reads. They are part
    of the key here, so changing one compiles again instead of giving a stale result.
    Python may call only an "entry". A "slope" returns a tuple in place of an array.
    """
    if is_constant(function):
        return _jit_once(function, role)
    if not isinstance(function, FunctionType) or function in callers:
        if is_jitted(function):
            return function
        raise CompilationError(
            f"{function!r:.60} cannot be compiled. Pass a plain function that does "
            "not call itself, or leave compiled=True out."
        )
    return _jit(function, role, callers)


jit_inner = functools.partial(jit, role="inner")


def is_constant(value: Any) -> bool:
    """Whether this is a function of the package, which reads nothing that changes."""
    return type(value) is FunctionType and not value.__closure__ and is_ours(value)


def twin(function: Any, code: CodeType, change: Any, **names: Any) -> FunctionType:
    """`function` with other code, and with `change` applied to each value it reads."""
    scope, used = function.__globals__, _names_in(function.__code__)
    names |= {name: change(scope[name]) for name in used if name in scope}
    cells = [
        CellType(change(cell.cell_contents)) for cell in function.__closure__ or ()
    ]
    names["__name__"] = function.__module__
    made = FunctionType(code, names, code.co_name, function.__defaults__, tuple(cells))
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _without_keyword_only(function: FunctionType, code: CodeType) -> None:
    """Give `function` this code, with every parameter open to a position."""
    count = code.co_argcount + code.co_kwonlyargcount
    if count > code.co_argcount and not code.co_flags & inspect.CO_VARARGS:
        names, known = (
            code.co_varnames[code.co_argcount : count],
            function.__kwdefaults__,
        )
        more = map((known or {}).get, names)
        function.__defaults__ = (*(function.__defaults__ or ()), *more)
        code = code.replace(co_argcount=count, co_kwonlyargcount=0)
    function.__code__ = code


def _jit(function: FunctionType, role: str, callers: tuple[Any, ...] = ()) -> Any:
    def compiled(value: Any) -> Any:
        return jit(value, "inner", (*callers, function)) if _is_helper(value) else value

    def bound(value: Any) -> Any:
        """Our own calls have no keywords, so they can go by address where that pays."""
        if not _is_helper(value):
            return value
        return Bound(compiled(value), compiled(value).py_func.__defaults__ or (), 0)

    code, scope = function.__code__, function.__globals__
    names, cells = _names_in(code), function.__closure__ or ()
    values = [compiled(scope[name]) for name in names if name in scope]
    values += [compiled(cell.cell_contents) for cell in cells]
    values += [function.__defaults__, *(function.__kwdefaults__ or {}).values()]
    # By identity: a code object's own hash changes under a profiler.
    key = (id(code), role, *[fingerprint(value, names) for value in values])
    if (found := _COMPILED.get(key)) is None:
        is_users = not is_ours(function)
        plain = twin(function, code, compiled if is_users else bound, **_REPLACEMENTS)
        _without_keyword_only(plain, rewritten(function, role == "slope", is_users))
        options: Any = {"error_model": "numpy", "forceinline": True}
        options["boundscheck"] = is_users
        options |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": role != "entry"}
        options["no_rewrites"] = hasattr(function, "as_written")
        if getattr(function, "may_fuse", False):
            options["fastmath"] = {"contract"}  # a * b + c as one instruction
        found = _COMPILED[key] = numba.njit(plain, **options), [code, *values]
    return found[0]


_jit_once = functools.cache(_jit)


def _is_helper(value: Any) -> bool:
    if type(value) is not FunctionType or hasattr(value, "overloaded"):
        return False
    return (value.__module__ or "").partition(".")[0] not in _LIBRARIES


@functools.lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (item for item in code.co_consts if isinstance(item, CodeType))
    return tuple(sorted(set(code.co_names).union(*map(_names_in, inner))))


def fingerprint(value: Any, attributes: tuple[str, ...] = ()) -> Any:
    """Equal for values that compile alike. Of a module, its `attributes` count."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, _NUMBERS_AND_TEXT):
        return type(value), repr(value)
    if isinstance(value, tuple):
        return type(value), *map(fingerprint, value)
    if isinstance(value, ModuleType) and value.__name__.split(".")[0] not in _LIBRARIES:
        return id(value), *(
            fingerprint(vars(value)[name], tuple(n for n in attributes if n != name))
            for name in attributes
            if name in vars(value)
        )
    if fields := getattr(type(value), "__dataclass_fields__", None):
        return (*[fingerprint(getattr(value, name)) for name in fields],)
    return id(value)
