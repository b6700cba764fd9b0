"""What the marchers of ITTI and of Taylor's method share."""

from collections.abc import Generator
from functools import partial
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.dense import NUMBERS_PER_BLOCK, PLAIN_STEPS_PER_BLOCK, StepBlock
from timemarch.core.types import Array
from timemarch.marching.backend import ACCEPTED, REJECTED, choose_backend
from timemarch.marching.drive import Integrator
from timemarch.precise.loops import EXPANSIONS, Log
from timemarch.precise.steps import itti_step
from timemarch.symbolic.systems import System

MAX_DEGREE = 60


def checked_degree(degree: Any, least: int) -> int:
    """Return `degree` as a whole number from `least` to `MAX_DEGREE`."""
    result = checks.count("degree", degree, least)
    if result > MAX_DEGREE:
        raise ValueError(f"degree must be at most {MAX_DEGREE}, not {result}")
    return result


def starting_state(y0: Any, system: System) -> Array:
    """`y0`, which must hold one number for each equation."""
    start, size = checks.state(y0), len(system.expressions)
    if len(start) != size:
        raise ValueError(f"y0 has {len(start)} values, but there are {size} equations")
    return start


# A memoryview yields Python's floats, which are much quicker than NumPy's.
def _expand_on_floats(expand: Any, c: Array, p: Array, degree: int) -> None:
    expand(c.data, p, degree)


def _itti_step_on_floats(*arguments: Any) -> None:
    y, z, f, lagged, operators, y_new = arguments
    views: Any = [part.data for part in operators]
    itti_step(y.data, z.data, f.data, lagged.data, views, y_new.data)


class SeriesIntegrator(Integrator):
    """Runs a loop that takes `expand`, `step` and `rule` first, and a `Log` last."""

    def __init__(
        self, loop: Any, expand: Any, step: Any, rule: Any, terms: int, compiled: bool
    ) -> None:
        if not compiled:
            expand = partial(_expand_on_floats, expand)
            step = _itti_step_on_floats if step is itti_step else step
        self.backend = choose_backend(compiled)
        self.loop = self.backend.loop(loop, expand, step, rule)
        self.terms, self.compiled, self.stats = terms, compiled, np.zeros(3, np.int64)

    def block(self, y: Array, room: int) -> int:
        """The steps to take in one call of the loop."""
        most = NUMBERS_PER_BLOCK // (self.terms * len(y))
        return max(1, min(room, most, most if self.compiled else PLAIN_STEPS_PER_BLOCK))

    def run(
        self, times: Array, y: Array, *more: Any
    ) -> Generator[StepBlock, None, Any]:
        """Yield one call's good steps. Return its verdict and where it has arrived."""
        states = np.empty((len(times), len(y)))
        polynomials = np.empty((self.terms, len(times) - 1, len(y)))
        states[0], self.stats[ACCEPTED] = y, 0
        log: list[Any] = [times, states, polynomials, self.stats]
        log = log if self.compiled else [part.data for part in log]
        try:
            verdict = self.loop(*more, Log(*log))
        finally:
            taken = int(self.stats[ACCEPTED])
            yield StepBlock(
                times[: taken + 1], states[: taken + 1], polynomials[:, :taken]
            )
        return verdict, float(times[taken]), states[taken]

    def work(self) -> dict[str, int]:
        """`nfev` counts the calls of the generated recurrences."""
        counts = self.stats.tolist()
        return {"nfev": counts[EXPANSIONS], "nrejected": counts[REJECTED]}
