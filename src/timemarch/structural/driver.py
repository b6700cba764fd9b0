"""`solve_structure`: even steps of a structural method."""

import copy
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.dense import NUMBERS_PER_BLOCK, StepBlock
from timemarch.core.errors import (
    ArgumentTypeError,
    ArgumentValueError,
    IntegrationError,
)
from timemarch.core.rhs import require_finite
from timemarch.core.solution import Solution
from timemarch.core.types import Array
from timemarch.marching.drive import Integrator, StepsRemaining, drive
from timemarch.marching.grids import MAX_FIXED_STEPS, even_steps
from timemarch.marching.lines import lines_through
from timemarch.marching.segments import Segment
from timemarch.structural import steps
from timemarch.structural.critical import is_worth_a_look, limit_weights, stable_step
from timemarch.structural.massless import consistent_start, without_mass
from timemarch.structural.structure import Structure

NAMED: dict[str, Callable[..., Any]] = {
    "newmark": steps.newmark_step,
    "wilson": steps.wilson_step,
    "houbolt": steps.houbolt_step,
    "generalized_alpha": steps.generalized_alpha_step,
    "central_difference": steps.central_difference_step,
}


def solve_structure(
    structure: Structure,
    t_span: ArrayLike,
    y0: ArrayLike,
    method: str | Callable[..., Any] = "newmark",
    *,
    step: float,
    t_eval: ArrayLike | None = None,
    dense: bool = False,
    events: Any = (),
    breakpoints: ArrayLike = (),
    max_steps: int = MAX_FIXED_STEPS,
    progress: bool = False,
    **constants: float,
) -> Solution:
    """Solve M x'' + C x' + K x + internal(x) = F(t). The state is y = (x…, x'…).

    Args:
        structure: The matrices and the forces.
        t_span: The first and the last time.
        y0: The starting positions, then the velocities. Those without mass are
            replaced by the values that balance the forces.
        method: "newmark", "wilson", "houbolt", "generalized_alpha", your own
            `step(system, t, past, h)`, or the explicit "central_difference". That
            refuses a step above its limit, as do Newmark's method with `beta` below
            `gamma` / 2, and Wilson's with `theta` below 1.37.
        step: The step size. It is shortened until it evenly divides the span, or
            each stretch between breakpoints.
        t_eval, dense, events, breakpoints, max_steps, progress: As for `solve`.
        constants: For the method: `beta` and `gamma` (Newmark), `theta` (Wilson), or
            `rho` (generalized-α), the share of an unresolved mode that survives a
            step, from 0 to 1.

    `nfev` counts the calls of `force` and `internal`, and `njev` the tangents. Between
    steps the solution is linear.

    >>> run = solve_structure(Structure(M=1, C=0, K=1), (0, 1), [1, 0], step=0.001)
    >>> run.y_final.round(4)
    array([ 0.5403, -0.8415])
    """
    if not isinstance(structure, Structure):
        raise ArgumentTypeError(f"structure must be a Structure, not {structure!r:.60}")
    structure.refresh()
    advance = checks.named_or_own("method", method, NAMED)
    if constants:
        try:
            inspect.signature(advance).bind_partial(**constants)
        except TypeError as error:
            raise ArgumentTypeError(
                f"solve_structure(), with this method, {error}"
            ) from None
    constants = {name: checks.non_negative(name, c) for name, c in constants.items()}
    if constants.get("theta", 1) < 1:
        raise ArgumentValueError("theta must be at least 1")
    if method == "generalized_alpha" and constants.get("rho", 0) > 1:
        raise ArgumentValueError(f"rho must lie from 0 to 1, not {constants['rho']:g}")
    start = checks.state(y0)
    if len(start) != 2 * structure.size:
        raise ArgumentValueError(
            f"y0 must hold {structure.size} positions, then as many velocities"
        )
    size = checks.positive("step", step)
    integrator = _StructureIntegrator(structure, partial(advance, **constants), size)
    if integrator.weights and without_mass(structure).any():
        raise ArgumentValueError(
            "this method needs a mass in every row of M. Take one that is stable at "
            "every step size, such as generalized_alpha."
        )
    output = t_eval, dense, events, breakpoints, progress
    return drive(integrator, t_span, start, *output, max_steps=max_steps)


class _StructureIntegrator(Integrator):
    step: float

    def __init__(self, structure: Structure, advance: Any, step: float) -> None:
        self.structure, self.advance, self.step = structure, advance, step
        self._earlier = structure.nfev, structure.nlu
        self.weights = limit_weights(advance)
        self._longest = 0.0  # of the steps so far

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        return lines_through(
            self._points(segment, y), steps_remaining, NUMBERS_PER_BLOCK // 2
        )

    def _points(self, segment: Segment, y: Array) -> Iterator[tuple[float, Array]]:
        """The time and the state, at the start and after each step."""
        system = structure = self.structure
        if (segment.t_start_inner, segment.t_end_inner) != (segment.start, segment.end):
            system = copy.copy(structure)  # whose force is seen from one side
            vars(system)["force"] = lambda t: structure.force(segment.clamp(t))
            vars(system)["acceleration"] = structure.acceleration
            vars(system)["factored"] = structure.factored
        x, v = np.split(y.copy(), 2)
        if nonlinear := structure.nonlinear:
            nonlinear.t = segment.start
            if not self._longest:
                nonlinear.check_links(x)
        t, _, h = next(even_steps(segment, self.step))
        past = [consistent_start(system, t, x, v, h)]
        if abs(h) > self._longest and (excess := self._excess(x, h)):
            if self._longest:
                raise IntegrationError(excess, t, "unstable")
            raise ArgumentValueError(excess)
        self._longest = max(self._longest, abs(h))
        yield t, np.concatenate(past[-1][:2])
        for n, (t, t_new, h) in enumerate(even_steps(segment, self.step), 1):
            if nonlinear:
                nonlinear.t = t
                is_due = self.weights and is_worth_a_look(n, past, h)
                if is_due and (excess := self._excess(past[-1][0], h)):
                    cause = f"the structure has stiffened, and {excess}"
                    raise IntegrationError(cause, t, "unstable")
            past = [*past[-2:], self.advance(system, t, past, h)]
            y = np.concatenate(past[-1][:2], dtype=float)
            require_finite("the next state", y, t, "The step may be unstable.")
            yield t_new, y

    def _excess(self, x: Array, h: float) -> str:
        """What to say if the step `h` is past the method's limit at `x`."""
        if not self.weights:
            return ""
        M, C, K = self.structure.M, self.structure.C, self.structure.stiffness(x)
        if not np.isfinite(K.data).all():
            return ""  # the next state will not be finite either
        if (limit := stable_step(M, C, K, *self.weights, abs(h))) == abs(h):
            return ""
        name = self.advance.func.__name__.removesuffix("_step")
        return (
            f"step = {self.step:g} is above the critical step of {name}, "
            f"{limit:.6g}. Take a smaller step, or a method that is stable at every "
            "step size, such as generalized_alpha."
        )

    def work(self) -> dict[str, int]:
        nfev, nlu = self._earlier
        work = {"nfev": self.structure.nfev - nfev, "nlu": self.structure.nlu - nlu}
        for name in ("nfev", "njev", "nlu") if self.structure.nonlinear else ():
            work[name] = work.get(name, 0) + getattr(self.structure.nonlinear, name)
        return work
