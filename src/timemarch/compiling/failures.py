"""Turns what Numba raises into the package's own error."""

import gc
import re
import textwrap
from collections.abc import Callable
from typing import Any

from numba.core import errors

from timemarch.core.errors import CompilationError


def _reason(error: Exception) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    if unknown := re.search(r"found for signature:\s+>>> (.+)", text):
        return (
            f"it knows no version of {unknown[1]}. Many NumPy functions compile only "
            "with their first few arguments, and without keywords."
        )
    lines = (line.strip() for line in text.splitlines())
    reason = next((x for x in lines if x and not x.startswith("Failed in")), "")
    return textwrap.shorten(reason, 240)


def refusal(what: str, error: Exception) -> CompilationError:
    """Numba's pages of errors, shortened to what the user needs."""
    return CompilationError(
        f"Numba cannot compile {what}: {_reason(error)}\n"
        "Keep to numbers, arrays, tuples, math and NumPy, and pass parameters "
        "through args; or leave compiled=True out."
    )


def explained(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function`, which may compile, and lay a failure at the door of `what`."""
    collecting = gc.isenabled()
    gc.disable()  # collecting garbage would take a tenth of the time of compiling
    try:
        return function(*arguments)
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        raise refusal(what, error) from None
    finally:
        if collecting:
            gc.enable()
