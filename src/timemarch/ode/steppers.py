"""Runs a one-step method's loop, plain or compiled, and yields its steps in blocks."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from timemarch.core.dense import NUMBERS_PER_BLOCK, StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.rhs import RightHandSide, like_state, require_finite
from timemarch.core.types import Array, Rhs
from timemarch.marching.backend import ACCEPTED, PLAIN, REJECTED, Backend
from timemarch.marching.drive import Integrator, StepsRemaining
from timemarch.marching.grids import grid_times
from timemarch.marching.segments import Segment
from timemarch.ode import loops
from timemarch.ode.control import error_norm, first_step_size, next_step_size
from timemarch.ode.jacobians import Jacobian
from timemarch.ode.methods import AdaptiveMethod, FixedMethod, is_implicit
from timemarch.ode.runge_kutta import embedded_step
from timemarch.ode.sparse import SPARSE_STEPS, takes_sparse

UNSTABLE = (
    "The solution blows up or leaves the domain of f, "
    "or the step is too large for the method to be stable."
)


@dataclass
class StepControl:
    """The settings of an adaptive run, which `solve` describes, and its `span`."""

    span: float
    rtol: float
    atol: Array
    max_step: float = math.inf
    first_step: float | None = None
    norm: Callable[..., float] = error_norm
    controller: Callable[..., float] = next_step_size

    @property
    def max_blind_step(self) -> float:
        """The longest step to take on no evidence: at the start, or while at rest."""
        return abs(self.span) / 10


def step_underflow(t: float, y: Array) -> IntegrationError:
    """The error for an adaptive step that has shrunk to nothing at (`t`, `y`)."""
    largest = int(np.argmax(np.abs(y)))
    return IntegrationError(
        "the step size fell to the rounding error of t. The solution blows up "
        f"here (the largest state is y[{largest}] = {y[largest]:.3g}), or f is not "
        "finite just ahead, or f jumps and needs a hybrid model or breakpoints, or "
        "the tolerance is too tight for this method, or a jac or sparsity is wrong.",
        t,
        "underflow",
    )


def _checked_step(step: Any, f: Rhs, t: float, y: Array, h: float) -> Array:
    y_new = step(f, t, y, h)
    if type(y_new) is np.ndarray and y_new.shape == y.shape and y_new.dtype == y.dtype:
        return y_new
    return like_state("method", y_new, y)


class Stepper(Integrator):
    """Takes fixed steps of the size `pace`, or lets a `StepControl` choose them."""

    rhs: RightHandSide

    def __init__(
        self,
        rhs: RightHandSide,
        method: FixedMethod | AdaptiveMethod,
        pace: float | StepControl,
        jacobian: Jacobian | None = None,
        backend: Backend = PLAIN,
    ) -> None:
        self.rhs, self.method, self.backend = rhs, method, backend
        self.jacobian = jacobian or Jacobian(None, rhs)
        self.control = pace if isinstance(pace, StepControl) else None
        self.step = None if isinstance(pace, StepControl) else pace
        self.max_step = self.control.max_step if self.control else math.inf
        self.next_step: float | None = None
        self._is_implicit = is_implicit(method)
        self._signs: Any = loops.no_signs
        self._stages = method.stages if isinstance(method, AdaptiveMethod) else 2
        most = NUMBERS_PER_BLOCK // (self._stages * len(rhs.y0))
        self._block = max(1, min(most, backend.steps_per_block))
        self._stats = np.zeros(3, np.int64)

    def end_blocks_by(self, signs: Any) -> bool:
        self._signs = signs
        return True

    def work(self) -> dict[str, int]:
        njev = self.jacobian.calls  # a step factors one matrix for each Jacobian
        return {"nfev": self.rhs.nfev, "njev": njev, "nlu": njev}

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        self.rhs.confine(segment.t_start_inner, segment.t_end_inner)
        t, done, slope = segment.start, 0, self.rhs.first_slope(segment.start, y)
        loop, form = self._loop()
        if control := self.control:
            assert isinstance(self.method, AdaptiveMethod)
            order, rtol, atol = self.method.error_order, control.rtol, control.atol
            settings = (
                order,
                rtol,
                form(atol),
                control.max_step,
                control.max_blind_step,
                segment.end,
            )
            self.next_step = control.first_step or min(
                first_step_size(
                    self.rhs, t, y, slope, segment.end - t, order, rtol, atol
                ),
                control.max_blind_step,
                self.jacobian.trusted_step(t, y) if self._is_implicit else math.inf,
            )
        while t != segment.end:
            count = min(self._block, steps_remaining())
            more: tuple[Any, ...]
            if self.step is None:
                times, more = np.empty(count + 1), (*settings, self.next_step)
            else:
                times, more = grid_times(segment, self.step, done, count), ()
            log = self._new_log(times, t, y)
            try:
                self.next_step = loop(form(y), form(slope), *more, log)
            finally:
                yield from self._good_steps(log)
            if taken := int(log.stats[ACCEPTED]):
                t, y, slope = float(times[taken]), log.y[taken], log.k[taken - 1, -1]
                done += taken
            if self.control and not self.next_step > 0:
                raise step_underflow(t, y)

    def _loop(self) -> tuple[Any, Callable[[Array], Any]]:
        """The loop with its functions filled in, and the form that it gives vectors."""
        step: Any = self.method.step
        adapter: Any = loops.with_end_slopes
        if self._is_implicit:
            jac: Any = self.jacobian.dense
            if takes_sparse(step):
                step, jac = SPARSE_STEPS[step], self.jacobian
            step, adapter = partial(step, jac=jac), loops.without_slopes
        if isinstance(self.method, FixedMethod):
            checked = step if self.backend.is_compiled else partial(_checked_step, step)
            step = partial(adapter, step=checked)
        rhs, control, compiled = self.rhs, self.control, self.backend.is_compiled
        step, norm, form = self.backend.specialize(
            step, control.norm if control else None, len(rhs.y0), self._stages
        )
        f: Any = rhs
        if not (rhs.remember or compiled):
            is_ours = getattr(step, "func", None) is embedded_step
            f = (lambda t, y: rhs.evaluate(t, y, False)) if is_ours else rhs.evaluate
        loop: Any = loops.march_adaptive if control else loops.march_fixed
        rules = (norm, control.controller) if control else ()
        parts = f, step, self._signs, *rules
        return self.backend.loop(loop, *parts), form

    def _new_log(self, times: Array, t: float, y: Array) -> loops.Log:
        count = len(times) - 1
        states = np.empty((count + 1, len(y)), y.dtype)
        times[0], states[0], self._stats[: REJECTED + 1] = t, y, 0
        stages = np.empty((count, self._stages, len(y)), y.dtype)
        return loops.Log(times, states, stages, np.empty((count, 2)), self._stats)

    def _good_steps(self, log: loops.Log) -> Iterator[StepBlock]:
        """Yield what the loop has logged, up to a state that is not finite."""
        logged, rejected, _ = log.stats.tolist()
        good, new = logged, log.y[1 : logged + 1]
        if not abs(np.vdot(new, new)) < math.inf:  # the quickest look at them all
            good = int(np.argmin(np.append(np.isfinite(new).all(axis=1), False)))
        t, y, k = log.t[: good + 1], log.y[: good + 1], log.k[:good]
        if 2 * good < len(log.k):  # a view would keep the unused room alive
            t, y, k = t.copy(), y.copy(), k.copy()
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
