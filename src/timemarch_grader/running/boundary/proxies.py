"""Proxies for the other side's functions and objects, and what they may be asked.

A proxy is never asked to compare itself with the test's data, since that would leave
the verdict to the student's process.
"""

import copy
import inspect
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn, Protocol

import numpy as np

from timemarch_grader.running.outcomes import BoundaryError

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def _reflected(name: str) -> Callable[[object, object], object]:
    return lambda target, other: getattr(operator, name)(other, target)


def _parameters(function: Callable[..., object]) -> tuple:
    parameters = inspect.signature(function).parameters.values()
    return tuple((p.name, int(p.kind), p.default is not p.empty) for p in parameters)


# A proxy has one of these special methods only if its object has it.
SPECIAL: dict[str, Callable[..., object]] = {
    "call": operator.call,
    "len": len,
    "iter": iter,
    "next": next,
    "bool": bool,
    "float": float,
    "complex": complex,
    "int": int,
    "index": operator.index,
    "array": np.asarray,
    "getitem": operator.getitem,
    "setitem": operator.setitem,
    "neg": operator.neg,
    "abs": abs,
    "instancecheck": lambda kind, value: isinstance(value, kind),
}
OPERATIONS: dict[str, Callable[..., object]] = {
    **SPECIAL,
    **{name: getattr(operator, name) for name in (*_ARITHMETIC, *_COMPARISONS)},
    **{f"r{name}": _reflected(name) for name in _ARITHMETIC},
    "getattr": getattr,
    "setattr": setattr,
    "repr": repr,
    "str": str,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "parameters": _parameters,
}


class Link(Protocol):
    """What a proxy needs from its end of the connection."""

    def request(
        self, operation: str, handle: int, /, *args: object, **kw: object
    ) -> Any:
        """Have the other side apply an operation to one of its objects."""

    def may_pass_data_to(self, method: str) -> bool:
        """Whether a method of this name may be given this side's values."""

    def received_attribute(self, name: str, value: object) -> object:
        """What to return for an attribute of one of the other side's objects."""


class Proxy:
    """Stands for an object in the other process."""

    def __init__(self, link: Link, handle: int) -> None:
        vars(self).update(_link=link, _handle=handle)

    def _ask(self, operation: str, /, *args: object, **options: object) -> Any:
        return self._link.request(operation, self._handle, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name == "__signature__" and callable(self):
            return inspect.Signature(
                [
                    inspect.Parameter(n, kind, default=... if has else inspect._empty)
                    for n, kind, has in self._ask("parameters")
                ]
            )
        # Libraries probe for `__array_interface__`, which holds a memory address.
        if name.startswith("_") and name != "__name__":
            raise AttributeError(f"{name} is private, and does not cross to the tests")
        return self._link.received_attribute(name, self._ask("getattr", name))

    def __setattr__(self, name: str, value: object) -> None:
        if callable(self):
            vars(self)[name] = value  # such as an event's `terminal`
        else:
            self._ask("setattr", name, value)

    @property
    def _doc(self) -> str | None:
        return self._ask("getattr", "__doc__")

    def __repr__(self) -> str:
        return str(self._ask("repr"))

    def __str__(self) -> str:
        return str(self._ask("str"))

    def __hash__(self) -> int:
        return self._handle

    def __copy__(self) -> object:
        return self._ask("copy")

    def __deepcopy__(self, memo: object) -> object:
        return self._ask("deepcopy")

    def __reduce__(self) -> NoReturn:
        raise BoundaryError("a function or object of the other process cannot be saved")


def _special(name: str) -> Callable[..., object]:
    def method(self: Proxy, /, *args: object, **options: object) -> object:
        return self._ask(name, *args, **options)

    def as_array(self: Proxy, dtype: Any = None, copy: object = None) -> np.ndarray:
        return np.asarray(self._ask("array"), dtype)

    return as_array if name == "array" else method


def _binary(name: str) -> Callable[[Proxy, object], object]:
    def method(self: Proxy, other: object) -> object:
        if isinstance(other, Proxy):
            return self._ask(name, other)
        if name not in _COMPARISONS and self._link.may_pass_data_to(f"__{name}__"):
            return self._ask(name, other)
        # A polynomial converts to its coefficients, but does not compute like them.
        for conversion in () if callable(self) else ("array", "float"):
            has_it = hasattr(type(self), f"__{conversion}__")
            if has_it and isinstance(data := self._ask(conversion), np.ndarray | float):
                return OPERATIONS[name](data, other)
        return NotImplemented

    return method


def abilities_of(value: object) -> list[str]:
    """The special methods that a proxy for `value` needs."""
    kind: type = type(value)
    return list(_abilities(kind))


@lru_cache(maxsize=256)
def _abilities(kind: type) -> tuple[str, ...]:
    defined = {name for base in kind.__mro__ for name in vars(base)}
    return tuple(name for name in SPECIAL if f"__{name}__" in defined)


@lru_cache(maxsize=256)
def proxy_class(name: str, abilities: tuple[str, ...]) -> type[Proxy]:
    """A class with the object's own class name, which error messages then show."""
    operators = (*_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC), *_COMPARISONS)
    methods: dict[str, object] = {f"__{op}__": _binary(op) for op in operators}
    methods |= {f"__{op}__": _special(op) for op in abilities if op in SPECIAL}
    methods |= {"__hash__": Proxy.__hash__, "__doc__": vars(Proxy)["_doc"]}
    return type(name if name.isidentifier() else "object", (Proxy,), methods)
