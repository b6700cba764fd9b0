"""What a function's bytecode shows of the names and the operations that it uses."""

import dis
import functools
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias

from numba.extending import is_jitted

Dispatcher: TypeAlias = Any  # a function that Numba compiles
LIBRARIES = ("builtins", "math", "numba", "numpy", "scipy")


class Usage(NamedTuple):
    """The names that some code reads, and what else it does.

    Attributes:
        is_exact: It takes a remainder or an integer quotient, for which a float cannot
            stand in for a large integer.
        raises: It has a `raise` statement.
    """

    globals: tuple[str, ...]
    attributes: frozenset[str]
    is_exact: bool
    raises: bool


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


@functools.lru_cache(maxsize=1024)
def usage(code: CodeType) -> Usage:
    """What `code` uses, with the functions that are defined inside it."""
    steps = list(_instructions(code))

    def names(*operations: str) -> set[str]:
        return {step.argval for step in steps if step.opname in operations}

    return Usage(
        tuple(sorted(names("LOAD_GLOBAL"))),
        frozenset(names("LOAD_ATTR", "LOAD_METHOD")),
        any(
            s.opname == "BINARY_OP" and s.argrepr[:2] in ("%", "%=", "//")
            for s in steps
        ),
        bool(names("RAISE_VARARGS")),
    )


def is_library(name: str | None) -> bool:
    """Whether the module of this name is one that only Numba itself can translate."""
    return (name or "").partition(".")[0] in LIBRARIES


def is_own_module(value: object) -> bool:
    """Whether `value` is a module whose functions can be compiled as helpers."""
    return isinstance(value, ModuleType) and not is_library(value.__name__)


def values_read(function: FunctionType) -> list[Any]:
    """The global and the enclosed values of `function`."""
    scope, names = function.__globals__, usage(function.__code__).globals
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [scope[name] for name in names if name in scope] + cells


@functools.cache
def call_tree(compiled: Dispatcher) -> tuple[Dispatcher, ...]:
    """A compiled function, and the compiled functions that it can reach."""
    found = [compiled]
    for item in found:
        is_module = isinstance(item, ModuleType)
        for value in vars(item).values() if is_module else values_read(item.py_func):
            if isinstance(value, Helper):
                value = value.function
            is_copy = isinstance(value, ModuleCopy)
            if (is_jitted(value) or is_copy) and value not in found:
                found.append(value)
    return tuple(filter(is_jitted, found))


class Helper:
    """A value through which compiled code calls `function`."""

    function: Dispatcher


class ModuleCopy(ModuleType):
    """The attributes that a function reads from a user's module, ready for Numba."""
