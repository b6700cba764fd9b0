"""Notices a function of the user's that draws random numbers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core.errors import IntegrationError


def require_repeatable(name: str, call: Callable[[], ArrayLike], t: float) -> None:
    """Stop the run if two identical calls of the function `name` differ."""
    first, second = np.array(call()), np.array(call())
    if first.tobytes() == second.tobytes():
        return
    # A sum that several threads share may be rounded differently each time.
    if (np.abs(first - second) > 1e-13 * np.abs(first).max()).any():
        raise IntegrationError(
            f"{name} gives different values for the same arguments. If it draws "
            "random numbers, draw them once before the run, and interpolate them.",
            t,
            "random",
        )
