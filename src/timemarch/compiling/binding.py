"""Makes a function, with all that it has bound, into an argument of compiled code."""

import functools
import inspect
from collections.abc import Callable, Sequence
from enum import Enum
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np
from numba import typeof
from numba.core.errors import NumbaError
from numba.extending import models, register_model, typeof_impl

from timemarch.compiling.aliasing import FromList
from timemarch.compiling.calls import Bound
from timemarch.compiling.failures import refusal
from timemarch.compiling.functions import Dispatcher, Role, is_constant, jit
from timemarch.compiling.inspection import call_tree, is_library, usage
from timemarch.core.rhs import UserFunction

# An object with one of these would not behave like the tuple that stands for it.
_OPERATORS = "__getitem__", "__len__", "__iter__", "__bool__", "__add__", "__mul__"


class _Parameters(NamedTuple):
    """A compiled function's parameters, and what it and its helpers do with them."""

    names: list[str]
    defaults: dict[str, object]
    attributes: frozenset[str]
    is_exact: bool


@functools.cache
def _parameters(compiled: Dispatcher) -> _Parameters:
    found = inspect.signature(compiled.py_func).parameters
    for parameter in found.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            explanation = f"it takes {parameter}. Name each of its parameters."
            raise refusal(compiled.__name__, explanation)
    uses = [usage(f.py_func.__code__) for f in call_tree(compiled)]
    return _Parameters(
        [*found],
        {n: p.default for n, p in found.items() if p.default is not p.empty},
        frozenset().union(*(use.attributes for use in uses)),
        any(use.is_exact for use in uses),
    )


class Binder(NamedTuple):
    """Converts functions and values to the forms that Numba takes as arguments.

    Attributes:
        user_function: Converts a `UserFunction`.
        floats: Integers become floats, so that 10 and 10.5 share one compilation.
        attributes: Those that the code reads, and so those that an object needs.
        path: The objects and methods being converted, so that a cycle ends.
    """

    user_function: Callable[[UserFunction], Bound]
    floats: bool = False
    attributes: frozenset[str] = frozenset()
    path: tuple[object, ...] = ()

    def bind(
        self,
        function: Any,
        role: Role = "inner",
        arity: int = 0,
        args: Sequence[object] = (),
    ) -> Bound:
        """Make a function, a `partial`, a method or an object callable when compiled.

        What it has bound, its defaults, and the `args` that follow its `arity`
        arguments all stay run-time values.
        """
        leading: tuple[object, ...] = ()
        named: dict[str, object] = {}
        if isinstance(function, functools.partial):
            leading, named, function = function.args, function.keywords, function.func
        if type(function) is not FunctionType:
            if _is_plain_object(function) and callable(function):
                function = function.__call__
            if isinstance(function, MethodType):
                leading, function = (function.__self__, *leading), function.__func__
        compiled = jit(function, role)
        names, known, attributes, is_exact = _parameters(compiled)
        if named or args:
            known = known | named | dict(zip(names[len(leading) + arity :], args))
        floats = self.floats and not is_exact
        convert = Binder(self.user_function, floats, attributes, self.path).value
        values = [*map(convert, leading, names)]
        values += [convert(known[n], n) for n in names[len(leading) :] if n in known]
        return Bound(compiled, tuple(values), len(leading))

    def value(self, value: Any, name: str = "a parameter") -> object:
        """`value`, which a message would call `name`, as a run-time value."""
        kind = type(value)
        if kind is float or kind is Bound or kind is np.void:
            return value
        if kind is np.ndarray and value.dtype.kind != "O":
            return value
        if kind is FunctionType and is_constant(value):
            return _bind_once(self.user_function, value)
        if isinstance(value, UserFunction):
            return self.user_function(value)
        if isinstance(value, FunctionType | MethodType | functools.partial):
            return self.bind(value)
        if isinstance(value, int | np.integer) and kind is not bool:
            if abs(int(value)) >= 2**63:
                explanation = "it exceeds 64 bits. Write it as a float, such as 10.0."
                raise refusal(f"the parameter {name}", explanation)
            return float(value) if self.floats and abs(int(value)) < 2**53 else value
        if isinstance(value, tuple):
            items = [self.value(item, name) for item in value]
            return kind._make(items) if hasattr(kind, "_make") else tuple(items)
        if _is_plain_object(value):
            return self._record(value)
        try:
            value = np.array(value).view(_ListArray) if kind is list else value
            typeof(value)
        except (ValueError, NumbaError):
            raise refusal(
                f"the parameter {name}",
                f"it is a {kind.__name__}. Pass its numbers and arrays one by one, or "
                "as the attributes of an object such as a dataclass.",
            ) from None
        return value

    def _record(self, owner: Any) -> tuple:
        """A named tuple of an object's floats and arrays, and all else that is read."""
        stored = getattr(owner, "__dict__", {})
        fields: dict[str, object] = {
            name: item
            for name, item in stored.items()
            if type(item) is float or (type(item) is np.ndarray and item.dtype == float)
        }
        for name in _attributes_of(owner.__class__, self.attributes, tuple(stored)):
            if name not in fields and (step := (id(owner), name)) not in self.path:
                inner = Binder(*self[:3], (*self.path, step))
                fields[name] = inner.value(getattr(owner, name), name)
        return _record_class(type(owner).__name__, tuple(fields))(fields.values())


@functools.cache
def _bind_once(user_function: Callable[..., Bound], function: FunctionType) -> Bound:
    return Binder(user_function).bind(function)


def _is_plain_object(value: object) -> bool:
    """Whether `value` is an instance that a tuple of its attributes can stand for."""
    kind: Any = type(value)
    return _is_plain_class(kind) and not hasattr(value, "_numba_type_")


@functools.cache
def _is_plain_class(kind: type) -> bool:
    is_special = any(hasattr(kind, name) for name in _OPERATORS)
    return not (is_special or is_library(kind.__module__) or issubclass(kind, Enum))


@functools.cache
def _attributes_of(
    kind: type, read: frozenset[str], stored: tuple[str, ...]
) -> list[str]:
    return sorted(name for name in read if name in stored or hasattr(kind, name))


@functools.cache
def _record_class(name: str, fields: tuple[str, ...]) -> type:
    """To Numba this is a named tuple. Unlike one, it can have private fields."""
    return type(name, (tuple,), {"_fields": fields, "_asdict": dict, "_make": tuple})


class _ListArray(np.ndarray):
    """A list of numbers, as an array that compiled code may only read."""


@typeof_impl.register(_ListArray)
def _typeof_list(array: _ListArray, context: object) -> FromList:
    return FromList(typeof(np.asarray(array)).dtype, array.ndim, "C", readonly=True)


register_model(FromList)(models.ArrayModel)
