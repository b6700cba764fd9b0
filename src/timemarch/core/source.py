"""Defines functions from generated lines of Python, and looks into functions."""

import dis
import functools
import hashlib
import linecache
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, TypeVar

import numpy
import scipy

Function = TypeVar("Function", bound=Callable[..., Any])


def define(header: str, body: list[str]) -> Callable[..., Any]:
    """The function `def header: body`. The same text gives the same function object."""
    return _function_from("\n    ".join([f"def {header}:", *body]) + "\n")


def is_ours(function: Any) -> bool:
    """Whether the package has written or generated this plain function."""
    return function.__globals__.get("__name__", "").startswith("timemarch.")


@functools.cache
def _function_from(source: str) -> Callable[..., Any]:
    # A file name in linecache lets tracebacks and inspect.getsource show the code.
    file = f"<timemarch {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    scope = {"numpy": numpy, "scipy": scipy, "__name__": "timemarch.generated"}
    defined: dict[str, Any] = {}
    exec(compile(source, file, "exec"), scope, defined)
    return defined.popitem()[1]


def compiles_as(substitute: Function) -> Callable[[Function], Function]:
    """Name the function that compiled code calls in place of the decorated one."""

    def decorate(function: Function) -> Function:
        vars(function)["substitute"] = substitute
        return function

    return decorate


def may_read_time(function: object) -> bool:
    """False only if this function or method of (t, y) surely ignores t."""
    plain = getattr(function, "__func__", function)
    if type(plain) is not FunctionType:
        return True
    return _reads_parameter(plain.__code__, int(plain is not function))


@functools.lru_cache(maxsize=256)
def _reads_parameter(code: CodeType, index: int) -> bool:
    if code.co_argcount <= index or {"locals", "vars", "eval"} & {*code.co_names}:
        return True
    if (name := code.co_varnames[index]) in code.co_cellvars:
        return True
    operands = (step.argval for step in dis.get_instructions(code))
    return any(x == name or (type(x) is tuple and name in x) for x in operands)
