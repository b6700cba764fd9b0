"""Runs a one-step method's loop, plain or compiled, and yields its steps in blocks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from timemarch.core.dense import NUMBERS_PER_BLOCK, StepBlock
from timemarch.core.errors import CompilationError, IntegrationError
from timemarch.core.rhs import RightHandSide, like_state, require_finite
from timemarch.core.solution import Solution
from timemarch.core.types import Array, Rhs
from timemarch.marching.backend import ACCEPTED, PLAIN, REJECTED, Backend, Function
from timemarch.marching.drive import Integrator, StepsRemaining
from timemarch.marching.grids import Segment, grid_times
from timemarch.ode import loops
from timemarch.ode.blow_up import BlowUpCheck
from timemarch.ode.control import Tolerances, error_norm, first_step_size
from timemarch.ode.jacobian_check import JacobianCheck
from timemarch.ode.jacobians import Jacobian
from timemarch.ode.regrowth import RegrowthCheck
from timemarch.ode.restarts import Reviewer
from timemarch.ode.sparse import factorized, identity_like

if TYPE_CHECKING:
    from timemarch.ode.mass import Mass
    from timemarch.ode.methods import Method

Norm = Callable[..., float]  # with the parameters of `error_norm`
Controller = Callable[[float, float, int], float]

UNSTABLE = (
    "The solution blows up or leaves the domain of f, "
    "or the step is too large for the method to be stable."
)
NOT_COMPILED = (
    "compiled=True needs an explicit method or radau5, and a real y0. Leave it out."
)


@dataclass
class StepControl:
    """The settings of an adaptive run, which `solve` describes, and its `span`."""

    span: float
    tolerances: Tolerances
    max_step: float = math.inf
    first_step: float | None = None
    norm: Norm = error_norm
    controller: Controller | None = None

    @property
    def max_blind_step(self) -> float:
        """The longest step where the error estimate is too small to limit it."""
        return abs(self.span) / 10


def step_underflow(t: float, y: Array) -> IntegrationError:
    """The error for an adaptive step that has shrunk to nothing at (`t`, `y`)."""
    largest = int(np.argmax(np.abs(y)))
    return IntegrationError(
        "the step size fell to the rounding error of t. The solution blows up "
        f"here (the largest state is y[{largest}] = {y[largest]:.3g}), or f is not "
        "finite just ahead, or f jumps and needs a hybrid model or breakpoints, or "
        "the tolerance is too tight for this method.",
        t,
        "underflow",
    )


def _checked_step(step: Function, f: Rhs, t: float, y: Array, h: float) -> Array:
    y_new = step(f, t, y, h)
    if type(y_new) is np.ndarray and y_new.shape == y.shape and y_new.dtype == y.dtype:
        return y_new
    return like_state("method", y_new, y)


class Stepper(Integrator):
    """Takes steps of the fixed size `step`, or else lets `control` choose them.

    An implicit method is given a `jacobian`. A subclass that takes its steps in another
    way overrides `advance` or `_loop`, and says below what it needs.
    """

    needs_jacobian = False  # even though the step has no parameter `jac`
    needs_tolerances = False  # even at a fixed step size
    takes_mass = False

    rhs: RightHandSide

    def __init__(
        self,
        rhs: RightHandSide,
        method: Method,
        *,
        step: float | None = None,
        control: StepControl | None = None,
        jacobian: Jacobian | None = None,
        mass: Mass | None = None,
        backend: Backend = PLAIN,
    ) -> None:
        self.rhs, self.method, self.backend = rhs, method, backend
        self.step, self.jacobian, self.mass = step, jacobian, mass
        self.control = control if step is None or self.needs_tolerances else None
        self.max_step = control.max_step if control and step is None else math.inf
        self.next_step: float | None = None
        self.latest_derivative: Array | None = None
        self._reviewer = Reviewer(self, self.control) if self.control else None
        self._jacobian_check = self._regrowth_check = None
        if control and (default := control.tolerances.default) and not (step or mass):
            self._regrowth_check = RegrowthCheck(
                rhs, default, lambda: control.tolerances.atol, control.span
            )
        if jacobian and jacobian.is_given:
            self._jacobian_check = JacobianCheck(self, jacobian)
        self._signs: Function = loops.no_signs
        most = NUMBERS_PER_BLOCK // (method.stages * len(rhs.y0))
        self._block = max(1, min(most, backend.steps_per_block))
        self._stats, self._extra_lu = np.zeros(3, np.int64), 0

    def end_blocks_by(self, signs: Function) -> bool:
        self._signs = signs
        return True

    def work(self) -> dict[str, int]:
        njev = self.jacobian.calls if self.jacobian else 0
        return {
            "nfev": self.rhs.nfev,
            "njev": njev,
            "nlu": self._nlu() + self._extra_lu,
        }

    def result(self, **fields: Any) -> Solution:
        return Solution(
            **fields, atol=self.control.tolerances.tightest if self.control else None
        )

    def _nlu(self) -> int:
        """A step factors one matrix for each Jacobian that it asks for."""
        return self.jacobian.calls_by_steps if self.jacobian else 0

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        """`advance`, and the checks that its steps are still a solution."""
        self.rhs.confine(segment.t_start_inner, segment.t_end_inner)
        t, t_end = segment.start, segment.end
        source = self._reviewer.march if self._reviewer else self.advance
        blocks = source(segment, y, steps_remaining)
        if self._regrowth_check:
            blocks = self._regrowth_check.checked(blocks)
        if self._jacobian_check:
            blocks = self._jacobian_check.checked(blocks, t, y, t_end)
        if self.step:
            check = BlowUpCheck(self.rhs, self._adaptive_steps, t_end)
            blocks = check.checked(blocks, t, y, self._first_derivative(t, y))
        return blocks

    def advance(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        """Yield the method's steps as they come, with no review."""
        t, done, f0 = segment.start, 0, self.rhs.initial_derivative(segment.start, y)
        self.latest_derivative = None if self.mass else f0
        control, order = None if self.step else self.control, self.method.error_order
        if control:
            self.next_step = control.first_step or self._first_step(
                control, segment, y, f0
            )
        (loop, form), atol = self._loop(), self._held_atol()
        while t != segment.end:
            if atol != self._held_atol():
                (loop, form), atol = self._loop(), self._held_atol()
            count = min(self._block, steps_remaining())
            settings: tuple[object, ...] = ()
            if control:
                times, tolerances = np.empty(count + 1), control.tolerances
                settings = order, tolerances.rtol, form(tolerances.atol)
                settings += control.max_step, control.max_blind_step
                settings += segment.end, self.next_step
            else:
                assert self.step
                times = grid_times(segment, self.step, done, count)
            log = self._new_log(times, t, y)
            try:
                self.next_step = loop(form(y), form(f0), *settings, log)
            finally:
                yield from self._good_steps(log)
            if taken := int(log.stats[ACCEPTED]):
                t, y, f0 = float(times[taken]), log.y[taken], log.k[taken - 1, -1]
                done += taken
            if control and not self.next_step > 0:
                raise step_underflow(t, y)

    def response(self, t: float, y: Array, h: float) -> Callable[[Array], Array]:
        """How a change in f changes the state in a step h: about (M / h - J)⁻¹."""
        if self.jacobian is None:
            return lambda change: h * change
        # Compiled steps keep their Jacobians to themselves.
        J = (self.jacobian if self.backend.is_compiled else self.jacobian.latest)(t, y)
        M = identity_like(J) if self.mass is None else self.mass.matrix
        self._extra_lu += 1
        return factorized(M / h - J)

    def _held_atol(self) -> bytes:
        """A compiled step holds its `atol` by value, and the default one can change."""
        is_held = self.needs_tolerances and self.backend.is_compiled
        return (
            self.control.tolerances.atol.tobytes() if is_held and self.control else b""
        )

    def _first_derivative(self, t: float, y: Array) -> Array:
        f0 = self.rhs.initial_derivative(t, y)
        return f0 if self.mass is None else np.zeros_like(y)

    def _first_step(
        self, control: StepControl, segment: Segment, y: Array, f0: Array
    ) -> float:
        t, order = segment.start, self.method.error_order or 0
        rtol, atol = control.tolerances.rtol, control.tolerances.atol
        return min(
            first_step_size(self.rhs, t, y, f0, segment.end - t, order, rtol, atol),
            control.max_blind_step,
            self.jacobian.trusted_step(t, y) if self.jacobian else math.inf,
        )

    def _adaptive_steps(self, t: float, y: Array, t_end: float) -> Iterator[StepBlock]:
        """The same problem by an adaptive method, for `BlowUpCheck`."""
        from timemarch.ode.methods import METHODS  # which imports this module

        is_real = y.dtype.kind != "c"
        method = METHODS[
            "dopri5" if not self.jacobian else "radau5" if is_real else "bdf"
        ]
        control = StepControl(t_end - t, Tolerances(1e-6, None, y))
        stepper = method.stepper(
            self.rhs, method, control=control, jacobian=self.jacobian, mass=self.mass
        )
        steps = Reviewer(stepper, control).march(
            Segment(t, t_end, t, t_end), y, lambda: 50
        )
        yield from steps
        self._extra_lu += stepper._nlu() + stepper._extra_lu

    def _loop(self) -> tuple[Function, Callable[[Array], Any]]:
        """The loop with its functions filled in, and the form that it gives vectors."""
        method, control, backend = self.method, self.control, self.backend
        assert method.step is not None
        step: Function = method.step
        if self.jacobian:
            if backend.is_compiled:
                raise CompilationError(NOT_COMPILED)
            step = partial(step, jac=self.jacobian.for_step)
        if method.error_order is None:
            adapter = (
                loops.without_derivatives
                if self.jacobian
                else loops.with_end_derivatives
            )
            checked = step if backend.is_compiled else partial(_checked_step, step)
            step = partial(adapter, step=checked)
        step, norm, form = backend.specialize(
            step, control.norm if control else None, len(self.rhs.y0), method.stages
        )
        is_direct = not (self.rhs.remember or backend.is_compiled)  # one call fewer
        return self._bound_loop(
            self.rhs.evaluate if is_direct else self.rhs, step, norm
        ), form

    def _bound_loop(self, f: object, step: Function, norm: Function | None) -> Function:
        if self.step or not self.control:
            return self.backend.loop(loops.march_fixed, f, step, self._signs)
        controller = self.control.controller or self.method.controller
        return self.backend.loop(
            loops.march_adaptive, f, step, self._signs, norm, controller
        )

    def _new_log(self, times: Array, t: float, y: Array) -> loops.Log:
        count = len(times) - 1
        states = np.empty((count + 1, len(y)), y.dtype)
        times[0], states[0], self._stats[: REJECTED + 1] = t, y, 0
        stages = np.empty((count, self.method.stages, len(y)), y.dtype)
        return loops.Log(times, states, stages, np.empty((count, 2)), self._stats)

    def _good_steps(self, log: loops.Log) -> Iterator[StepBlock]:
        """Yield what the loop has logged, up to a state that is not finite."""
        logged, rejected, _ = log.stats.tolist()
        good, new = logged, log.y[1 : logged + 1]
        if not abs(np.vdot(new, new)) < math.inf:  # the quickest look at them all
            good = int(np.argmin(np.append(np.isfinite(new).all(axis=1), False)))
        t, y, k = log.t[: good + 1], log.y[: good + 1], log.k[:good]
        if 2 * good < len(log.k):  # a view would keep the unused rows alive
            t, y, k = t.copy(), y.copy(), k.copy()
        if good and self.mass is None:
            self.latest_derivative = k[-1, -1]
        # Compiled steps take less time than their polynomials, which may go unused.
        later = partial(_polynomials, self.method.dense, t, y, k)
        polynomials = later if self.backend.is_compiled else later()
        yield StepBlock(t, y, polynomials, log.rejected[:rejected].copy())
        if good < logged:
            require_finite("the next state", log.y[good + 1], log.t[good], UNSTABLE)


def _polynomials(dense: Callable[..., Array], t: Array, y: Array, k: Array) -> Array:
    if not len(k):
        return np.empty((1, 0, y.shape[1]), y.dtype)
    return dense(y[:-1], y[1:], (t[1:] - t[:-1])[:, None], k)
