"""`solve`: checks the arguments, and chooses a stepper."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.errors import CompilationError
from timemarch.core.rhs import RightHandSide
from timemarch.core.solution import Solution
from timemarch.core.types import Array
from timemarch.marching.backend import PLAIN, Backend, choose_backend
from timemarch.marching.drive import drive
from timemarch.ode import methods
from timemarch.ode.bdf import BdfStepper
from timemarch.ode.control import error_norm, next_step_size
from timemarch.ode.jacobians import Jacobian, check_dense_memory
from timemarch.ode.radau_stepper import RadauStepper
from timemarch.ode.sparse import takes_sparse
from timemarch.ode.steppers import StepControl, Stepper


def solve(
    f: Callable[..., Any],
    t_span: ArrayLike,
    y0: ArrayLike,
    method: Any = "dopri5",
    *,
    step: float | None = None,
    rtol: float = 1e-6,
    atol: ArrayLike = 1e-9,
    t_eval: ArrayLike | None = None,
    dense: bool = False,
    args: Sequence[Any] = (),
    jac: Any = None,
    mass: Any = None,
    sparsity: Any = None,
    events: Any = (),
    breakpoints: ArrayLike = (),
    first_step: float | None = None,
    max_step: float = math.inf,
    max_steps: int | None = None,
    norm: Callable[..., float] = error_norm,
    controller: Callable[..., float] = next_step_size,
    compiled: bool = False,
    progress: bool = False,
) -> Solution:
    """Solve y' = f(t, y) from y(t_span[0]) = y0.

    Args:
        f: The right-hand side, `f(t, y, *args)`.
        t_span: The first and the last time; the run may go backward.
        y0: The starting state. Make it complex for a complex problem.
        method: "euler", "heun" or "rk4", which need `step`; the adaptive "bs23" or
            "dopri5"; a `Tableau` or an `EmbeddedPair`; your own function
            `step(f, t, y, h)`; or an `AdaptiveMethod`. For stiff problems:
            "backward_euler", "trapezoid" or "implicit_midpoint", which need `step`;
            the adaptive "radau5", "rosenbrock23" or "bdf" (SciPy's); or your own
            `step(f, t, y, h, jac)`.
        step: A fixed step size, which is positive in either direction. It switches
            an adaptive method's control off.
        rtol: The relative error allowed in each adaptive step.
        atol: The absolute error allowed, for all states or for each.
        t_eval: The times to report. They do not change the steps taken.
        dense: Keep the steps although `t_eval` is given, for `solution(t)`.
        args: Further arguments for `f` and the events.
        jac: The Jacobian for implicit methods, as `jac(t, y, *args)` or a constant
            matrix. By default it is differenced, and `nfev` includes those calls.
            A sparse one stays sparse, except for a step of your own.
        mass: For "radau5", the constant matrix M of M y' = f(t, y), dense or sparse.
            If it is singular, the index must be 1 and `y0` must meet the constraints.
        sparsity: A matrix that is zero wherever the Jacobian always is. Differences
            then take a few calls of `f`, and give a sparse matrix.
        events: Functions `g(t, y, *args)` whose zeros are located. See `Event`.
        breakpoints: Times at which `f` jumps. Steps end there, and see one side only.
        first_step: The first adaptive step to try; by default it is estimated.
        max_step: The largest adaptive step. A pulse shorter than a tenth of the span
            can be missed without it, or without `breakpoints`.
        max_steps: The budget of steps, rejected ones included: by default one
            million adaptive or ten million fixed steps.
        norm: Your own version of `error_norm`.
        controller: Your own version of `next_step_size`.
        compiled: Let Numba compile `f`, the events, the method and the loop.
        progress: Show a progress bar.

    Raises:
        IntegrationError: The run could not finish; `.partial` holds what was done.

    >>> decay = solve(lambda t, y: -y, (0, 1), 1.0, "euler", step=0.1)
    >>> decay.nsteps, decay.y_final.round(10)
    (10, array([0.34867844]))
    """
    start = checks.state(y0, allow_complex=True)
    t0, t1 = checks.span(t_span)
    control = StepControl(
        t1 - t0,
        *checks.tolerances(rtol, atol, len(start)),
        checks.step_limit(max_step),
        None if first_step is None else checks.positive("first_step", first_step),
        checks.function("norm", norm),
        checks.function("controller", controller),
    )
    step = None if step is None else checks.positive("step", step)
    matrices = jac, mass, sparsity
    backend = choose_backend(compiled)
    stepper = stepper_for(f, start, args, method, control, step, *matrices, backend)
    output = t_eval, dense, events, breakpoints, progress
    extra = stepper.rhs.args
    return drive(stepper, t_span, start, *output, args=extra, max_steps=max_steps)


def stepper_for(
    f: Callable[..., Any],
    y0: Array,
    args: Any,
    method: Any,
    control: StepControl,
    step: float | None = None,
    jac: Any = None,
    mass: Any = None,
    sparsity: Any = None,
    backend: Backend = PLAIN,
) -> Stepper | BdfStepper:
    """The marcher for a method of `solve`, under `control` or at a fixed `step`."""
    name = method if isinstance(method, str) else None
    scheme = None if name in methods.WITH_OWN_STEPPER else methods.resolve(method)
    implicit = scheme is None or methods.is_implicit(scheme)
    is_fixed = isinstance(scheme, methods.FixedMethod)
    compiled = backend.is_compiled
    rhs = RightHandSide(f, y0, args, remember=(implicit and not compiled) or is_fixed)
    jacobian = Jacobian(jac, rhs, sparsity)
    if implicit and not (
        jacobian.may_be_sparse and (scheme is None or takes_sparse(scheme.step))
    ):
        check_dense_memory(len(y0))
    if name == "radau5":
        return RadauStepper(jacobian, control, step, mass, backend)
    if mass is not None:
        raise ValueError('mass needs the method "radau5"')
    if compiled and (implicit or y0.dtype.kind == "c"):
        raise CompilationError(
            "compiled=True needs an explicit method or radau5, and a real y0. "
            "Leave it out."
        )
    if scheme is not None:
        if is_fixed and step is None:
            raise ValueError("step is needed: this method has no error estimate")
        return Stepper(rhs, scheme, step or control, jacobian, backend)
    if step or (control.norm, control.controller) != (error_norm, next_step_size):
        raise ValueError(
            "bdf controls its own steps: leave out step, norm and controller"
        )
    return BdfStepper(jacobian, control)
