"""`solve_constrained`: checks `y0`, and integrates along the constraints."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from timemarch.constrained import guard
from timemarch.constrained.mechanism import Mechanism
from timemarch.constrained.result import NOT_UNIQUE, ConstrainedSolution, between_steps
from timemarch.constrained.steps import constrained_slope, project, rattle_step
from timemarch.core import checks
from timemarch.core.dense import StepBlock
from timemarch.core.errors import (
    ArgumentTypeError,
    ArgumentValueError,
    IntegrationError,
)
from timemarch.core.rhs import RightHandSide
from timemarch.core.types import Array
from timemarch.marching.backend import choose_backend
from timemarch.marching.drive import StepsRemaining, drive
from timemarch.marching.events import Events, as_events
from timemarch.marching.grids import Segment
from timemarch.mechanics.lagrangian import LagrangianSystem
from timemarch.ode.control import Tolerances
from timemarch.ode.methods import Method, embedded
from timemarch.ode.regrowth import repeats_after_regrowth
from timemarch.ode.steppers import StepControl, Stepper
from timemarch.ode.tableaux import DOPRI5

SINGULAR = (
    "the constraints lose or change their rank near here. At such a singular position "
    "the mechanism can lock, or go on along more than one branch. Change a length, or "
    "use coordinates that describe one branch alone."
)
TOO_COARSE = " Or else the run is too coarse to follow the constraints."


@repeats_after_regrowth
def solve_constrained(
    system: LagrangianSystem,
    t_span: ArrayLike,
    y0: ArrayLike,
    method: str | Callable[..., Array] = "projection",
    *,
    rtol: float = 1e-6,
    atol: ArrayLike | None = None,
    step: float | None = None,
    alpha: float | None = None,
    t_eval: ArrayLike | None = None,
    dense: bool = False,
    events: Events = (),
    breakpoints: ArrayLike = (),
    max_step: float = math.inf,
    max_steps: int | None = None,
    compiled: bool = False,
    progress: bool = False,
) -> ConstrainedSolution:
    """Follow a mechanism along its constraints. The state is y = (q…, q'…).

    Args:
        system: What `lagrange` returns.
        t_span: The first and the last time; the run may go backward.
        y0: A state that meets the constraints to within the tolerances.
            `system.assemble` makes one from a guess.
        method: "projection" takes Dormand–Prince steps, and moves every state that it
            reports onto the constraints. "baumgarte" only damps their drift. "rattle"
            is symplectic; it needs `step`, a constant mass matrix, forces that do not
            depend on the velocities, and no `rolling`. So does your own version of
            `rattle_step(terms, t, y, h)`.
        alpha: For "baumgarte", the rate at which a drift decays. By default it is 100
            over the span, and at most half of 1 / `step`.
        rtol, atol, step, max_step, max_steps, breakpoints: As for `solve`.
        t_eval, dense, events, compiled, progress: As for `solve`.

    Raises:
        IntegrationError: The run could not finish; `.partial` holds what was done.
            At a singular position its `kind` is "singular".

    >>> import sympy as sp
    >>> from timemarch import lagrange
    >>> t = sp.Symbol("t")
    >>> x, z = sp.Function("x")(t), sp.Function("z")(t)
    >>> L = (x.diff(t) ** 2 + z.diff(t) ** 2) / 2 - 10 * z
    >>> pendulum = lagrange(L, [x, z], constraints=[(x**2 + z**2 - 1) / 2])
    >>> lowest = lambda t, y: y[0]
    >>> run = solve_constrained(pendulum, (0, 1), [1, 0, 0, 0], events=lowest)
    >>> run.y_events[0].round(3) + 0
    array([[ 0.   , -1.   , -4.472,  0.   ]])
    """
    if not isinstance(system, LagrangianSystem):
        raise ArgumentTypeError(
            f"system must be what lagrange returns, not {system!r:.60}"
        )
    if not callable(method):
        checks.choice("method", method, ["projection", "baumgarte", "rattle"])
        method = rattle_step if method == "rattle" else method
    (t0, t1), given = checks.span(t_span), checks.state(y0)
    tolerances = Tolerances(rtol, atol, given)
    control = StepControl(t1 - t0, tolerances, checks.step_limit(max_step))
    size = None if step is None else checks.positive("step", step)
    if callable(method):
        _require_fit_for_rattle(system, size)
    if alpha is not None and method != "baumgarte":
        raise ArgumentValueError('alpha belongs to method="baumgarte"')
    if alpha is None:
        alpha = 1 / max(abs(t1 - t0) / 100, 2 * (size or 0), 1e-100)
    rate = math.copysign(checks.non_negative("alpha", alpha), t1 - t0)
    mechanism = Mechanism(
        system, tolerances.rtol, tolerances.coarse_atol, choose_backend(compiled)
    )
    start = mechanism.initial_state(t0, given)
    integrator = _ConstrainedStepper(mechanism, start, method, size, control, rate)
    integrator.has_own_times = t_eval is not None
    if integrator.projects:
        events = [
            replace(e, function=partial(_on_constraints, mechanism.terms, e.function))
            for e in as_events(events)
        ]
    return drive(
        integrator,
        t_span,
        start,
        t_eval=t_eval,
        dense=dense,
        events=events,
        breakpoints=breakpoints,
        progress=progress,
        names=system.state_names,
        max_steps=max_steps,
    )


def _require_fit_for_rattle(system: LagrangianSystem, step: float | None) -> None:
    model = system.model
    if step is None:
        raise ArgumentValueError("step is needed: rattle has no error estimate")
    varies = not model.M.free_symbols <= set(model.p)
    if (
        varies
        or model.F.has(*model.y[model.M.rows :])
        or model.velocity_constraints[len(model.constraints) :]
    ):
        raise ArgumentValueError(
            "rattle needs a constant mass matrix, forces that do not depend on the "
            'velocities, and no rolling. Use method="projection".'
        )


def _on_constraints(terms: Callable, event: Callable, t: float, y: Array) -> float:
    return event(t, project(terms, t, y))


class _ConstrainedStepper(Stepper):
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
        self._refused = np.zeros(1, bool)
        shared: dict[str, Any] = {"terms": mechanism.terms, "refused": self._refused}
        if callable(name):
            method: Method = Method(partial(guard.fixed_step, step=name, **shared))
        else:
            step = partial(guard.runge_kutta, **shared, projects=self.projects)
            method = embedded(DOPRI5, step)
        f = partial(constrained_slope, mechanism.terms, 0.0 if self.projects else alpha)
        super().__init__(
            RightHandSide(f, y0),
            method,
            step=size,
            control=control,
            backend=mechanism.backend,
        )

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        mechanism = self.mechanism
        mechanism.window[:] = sorted((segment.t_start_inner, segment.t_end_inner))
        # Which of some redundant constraints serve best changes from step to step.
        is_redundant = mechanism.rank < mechanism.m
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
            if self._refused[0] and error.kind in ("underflow", "not_finite"):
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
        run = ConstrainedSolution(**fields, mechanism=mechanism)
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
