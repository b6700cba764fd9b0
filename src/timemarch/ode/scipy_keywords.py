"""Lets `solve` take the keywords of SciPy's `solve_ivp`, or name their equivalents."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from timemarch.core.errors import ArgumentTypeError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

SYNONYMS = {"fun": "f", "dense_output": "dense", "jac_sparsity": "sparsity"}
_BAND = "Give the band as a pattern, with sparsity=scipy.sparse.diags_array(...)."
# Each with the value that asks for nothing and so is accepted.
WITHOUT_SYNONYM = {
    "vectorized": (False, "f gets one state at a time. For speed, try compiled=True."),
    "lband": (None, _BAND),
    "uband": (None, _BAND),
    "min_step": (0, "To bound the work, give max_steps."),
    "time_events": (None, "They belong to solve_hybrid."),
}
_KEYWORDS = SYNONYMS.keys() | WITHOUT_SYNONYM.keys()


def takes_scipy_keywords(
    solve: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """`solve`, with the same signature on show."""

    @functools.wraps(solve)
    def translated(*args: Any, **options: Any) -> Result:
        for theirs in _KEYWORDS & options.keys():
            value = options.pop(theirs)
            if (ours := SYNONYMS.get(theirs)) is None:
                default, advice = WITHOUT_SYNONYM[theirs]
                if value != default:
                    raise ArgumentTypeError(f"solve has no {theirs}. {advice}")
            elif ours in options:
                raise ArgumentTypeError(
                    f"{theirs} is SciPy's name for {ours}; give one"
                )
            else:
                options[ours] = value
        return solve(*args, **options)

    return translated
