"""Turns what Numba raises into an error that names the line and what to change."""

import gc
import linecache
import os
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numba
from numba.core import errors, ir

from timemarch.core.errors import CompilationError

Result = TypeVar("Result")

READ_ONLY = (
    "it writes into a global array or a list, which compiled code holds as a constant. "
    "Create the array inside the function, or pass a NumPy array through args."
)
_GENERAL = "Keep to numbers, arrays, tuples, math and NumPy."
# Patterns in Numba's messages, each with its explanation. The first that fits is used.
_EXPLANATIONS = {
    r"timemarch: (.+)": "{}",
    r">>> (?:set_?item|set_entry)\(.*readonly|Cannot modify readonly": READ_ONLY,
    r"Untyped global name '(\w+)'": "compiled code cannot read the global {}. "
    "Pass numbers, arrays or an object that holds them through args, and call "
    "only plain functions and those of math and NumPy.",
    r"reflected (list|set)\S* as a compile-time constant": "it reads a global {}. "
    "Make that a NumPy array or a tuple.",
    r"Unknown attribute '(\w+)' of type (?:Module\(<module ')?([\w.]+)": "the "
    "attribute {} of {} cannot be compiled. " + _GENERAL,
    r"use of yield in a closure": "it has a generator expression. Put that in square "
    "brackets, or write a loop.",
    r"Int value is too large": "an integer exceeds 64 bits. Write it as a float, such "
    "as 10.0.",
    r"Cannot unify (.+) and (.+) for '(\w+)": "{2} is {0} in one place and {1} in "
    "another. Give each its own name.",
    r"Can't unify return type": "it returns different types in different places. "
    "Return the same kind of array or tuple, of floats, everywhere.",
    r"found for signature:\s+>>> (.+)": "it knows no version of {}. Many NumPy "
    "functions compile only with their first few arguments, and without keywords.",
}
_LIBRARIES = (
    f"{Path(numba.__file__).parent}{os.sep}",
    f"{Path(__file__).parents[1]}{os.sep}",
)


class Unsupported(errors.TypingError):
    """Numba could compile this line, but the result might differ from Python's."""

    def __init__(self, explanation: str, loc: ir.Loc | None = None) -> None:
        super().__init__(f"timemarch: {explanation}", loc)


def _explanation(text: str) -> str:
    for pattern, explanation in _EXPLANATIONS.items():
        if found := re.search(pattern, text):
            return explanation.format(*found.groups())
    lines = (line.strip() for line in text.splitlines())
    reason = next((x for x in lines if x and not x.startswith("Failed in")), "")
    return f"{textwrap.shorten(reason, 240).rstrip('.')}. {_GENERAL}"


def _place(text: str) -> str:
    """The innermost line that the message names in a user's code."""
    for file, number in re.findall(r'File "(.+?)", line (\d+)', text):
        path = os.path.abspath(file)
        if not (path.startswith(_LIBRARIES) or file.startswith("<timemarch")):
            source = linecache.getline(path, int(number)) or linecache.getline(
                file, int(number)
            )
            return f"\nSee line {number} of {Path(file).name}: {source.strip()}".rstrip(
                ": "
            )
    return ""


def refusal(what: str, explanation: str) -> CompilationError:
    """The error for something that cannot be compiled."""
    return CompilationError(
        f"Numba cannot compile {what}: {explanation}\n"
        "Change that, or leave compiled=True out."
    )


def explained(what: str, function: Callable[..., Result], *arguments: object) -> Result:
    """Call `function`, which may compile, and report a failure as one of `what`."""
    collecting = gc.isenabled()
    gc.disable()  # collecting garbage would take a tenth of the time of compiling
    try:
        return function(*arguments)
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        raise refusal(what, _explanation(text) + _place(text)) from None
    finally:
        if collecting:
            gc.enable()
