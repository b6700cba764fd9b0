"""Notices a right-hand side that draws random numbers, or has a memory."""

from contextlib import suppress

import numpy as np

from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array, Rhs

CAUSE = (
    "f returned different values for the same t and y: it draws random numbers, or it "
    "remembers earlier calls. The result would then depend on the steps, and solve no "
    "equation. Draw the samples before the run, and let f interpolate them in t; white "
    "noise needs a method for stochastic differential equations."
)


def require_deterministic(
    f: Rhs, t: float, y: Array, span: float, calls: int = 2
) -> None:
    """Stop the run if `calls` evaluations of f at one point do not agree."""
    evaluate, values = (
        getattr(f, "evaluate", f),
        [],
    )  # not from `RightHandSide`'s memory
    with suppress(IntegrationError):  # the steps themselves report a failing f
        values = [evaluate(t, y) for _ in range(calls)]
    for value in values[1:]:
        if value.tobytes() != values[0].tobytes():
            # An iteration inside f, begun from its last result, changes a few digits.
            allowed = 1e-7 * (np.abs(value) + np.abs(y / (span or 1.0)))
            if (np.abs(value - values[0]) > allowed).any():
                raise IntegrationError(CAUSE, t, "random")
