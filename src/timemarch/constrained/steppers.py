"""Runs a mechanism's steps, and stops at a singular position."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from timemarch.constrained import guard
from timemarch.constrained.mechanism import Mechanism
from timemarch.constrained.result import NOT_UNIQUE, ConstrainedSolution, between_steps
from timemarch.constrained.steps import constrained_rhs, project
from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.rhs import RightHandSide
from timemarch.core.types import Array
from timemarch.marching.drive import StepsRemaining
from timemarch.marching.grids import Segment
from timemarch.ode.methods import Method, embedded
from timemarch.ode.steppers import StepControl, Stepper
from timemarch.ode.tableaux import DOPRI5

SINGULAR = (
    "the constraints lose or change their rank near here. At such a singular position "
    "the mechanism can lock, or go on along more than one branch. Change a length, or "
    "use coordinates that describe one branch alone."
)
TOO_COARSE = " Or else the run is too coarse to follow the constraints."


class ConstrainedStepper(Stepper):
    """Takes the explicit steps that `name` asks for."""

    has_own_times = False

    def __init__(
        self,
        mechanism: Mechanism,
        y0: Array,
        name: str | Callable[..., Array],
        size: float | None,
        control: StepControl,
        alpha: float,
    ) -> None:
        self.mechanism, self.projects = mechanism, name != "baumgarte"
        self.refused = np.zeros(1, bool)
        self._start(y0, name, alpha, step=size, control=control)

    def _start(
        self, y0: Array, name: str | Callable[..., Array], alpha: float, **options: Any
    ) -> None:
        mechanism = self.mechanism
        shared: dict[str, Any] = {"terms": mechanism.terms, "refused": self.refused}
        if callable(name):
            method: Method = Method(partial(guard.fixed_step, step=name, **shared))
        else:
            step = partial(guard.runge_kutta, **shared, projects=self.projects)
            method = embedded(DOPRI5, step)
        f = partial(constrained_rhs, mechanism.terms, 0.0 if self.projects else alpha)
        super().__init__(
            RightHandSide(f, y0), method, backend=mechanism.backend, **options
        )

    def begin(self, t_span: tuple[float, float], t_eval: Array | None) -> None:
        """Prepare for a run with these output times."""
        self.has_own_times = t_eval is not None

    def known_multipliers(self, t: Array, t_final: float) -> Array | None:
        """λ at the output times, one to a row, if the steps have found it."""
        return None

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        mechanism = self.mechanism
        mechanism.window[:] = sorted((segment.t_start_inner, segment.t_end_inner))
        # Which of some redundant constraints serve best changes from step to step.
        is_redundant = mechanism.rank < mechanism.m
        t = segment.start
        try:
            for steps in super().march(
                segment, y, (lambda: 1) if is_redundant else steps_remaining
            ):
                t, y = float(steps.t[-1]), steps.y[-1]
                if is_redundant and len(steps):
                    self._choose_rows(steps)
                yield steps
                if len(steps.rejected) and self._is_stuck(t, y):
                    raise self._singular(t)
        except IntegrationError as error:
            if error.kind in ("underflow", "not_finite", "newton") and (
                self.refused[0] or mechanism.is_nearly_singular(t, y)
            ):
                raise self._singular(error.t) from None
            raise

    def _choose_rows(self, steps: StepBlock) -> None:
        """Also makes sure that the constraints left out are still implied."""
        mechanism, t = self.mechanism, float(steps.t[-1])
        y = project(mechanism.terms, t, steps.y[-1])
        if mechanism.choose_rows(t, y) != mechanism.rank or mechanism.broken(t, y):
            raise self._singular(float(steps.t[0]))

    def _is_stuck(self, t: float, y: Array) -> bool:
        """Whether even a step of no length would come near to being refused."""
        terms = self.mechanism.terms
        change = guard.gradient_change(terms, terms(t, y)[0], t, y)
        return change > guard.LARGEST_CHANGE / 2

    def _singular(self, t: float) -> IntegrationError:
        is_sure = self.projects and self.step is None
        return IntegrationError(SINGULAR + TOO_COARSE * (not is_sure), t, "singular")

    def work(self) -> dict[str, int]:
        return {"nfev": int(self.mechanism.calls[0])}

    def result(self, **fields: Any) -> ConstrainedSolution:
        mechanism = self.mechanism
        mechanism.window[:] = -np.inf, np.inf
        known = self.known_multipliers(fields["t"], fields["t_final"])
        run = ConstrainedSolution(**fields, mechanism=mechanism, known=known)
        if run.redundant:
            run.message += f" {NOT_UNIQUE}"
        if self.projects:
            if self.has_own_times:
                run.y = mechanism.projected(run.t, run.y.T).T
            if run.reason == "event":
                run.y_final = project(mechanism.terms, run.t_final, run.y_final)
                run.y[:, -1] = run.y_final
            run.y_events = [*map(mechanism.projected, run.t_events, run.y_events)]
            if run.interpolant is not None:
                run.interpolant = partial(between_steps, mechanism, run.interpolant)
        return run
