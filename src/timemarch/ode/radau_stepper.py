"""Runs `radau_step` in the loops of the other one-step methods."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from timemarch.core.dense import StepBlock
from timemarch.core.errors import CompilationError, IntegrationError
from timemarch.core.types import Array
from timemarch.marching.backend import Backend
from timemarch.marching.drive import StepsRemaining
from timemarch.marching.segments import Segment
from timemarch.ode import loops
from timemarch.ode.control import error_norm, next_step_size
from timemarch.ode.jacobians import Jacobian
from timemarch.ode.mass import Mass
from timemarch.ode.methods import AdaptiveMethod
from timemarch.ode.radau import (
    Matrices,
    Memory,
    radau_dense,
    radau_step,
    steady_step_size,
)
from timemarch.ode.steppers import StepControl, Stepper

RADAU5 = AdaptiveMethod(radau_step, 4, 3, radau_dense)


class _CountedMatrices(Matrices):
    """M takes the form of the Jacobian, dense or sparse. Without one it is I."""

    def __init__(self, mass: Mass | None, jacobian: Jacobian, counts: Array) -> None:
        super().__init__(mass and mass.matrix, jacobian)
        self.is_identity, self.counts = mass is None, counts

    def mass(self, rows: Array) -> Array:
        return rows if self.is_identity else super().mass(rows)

    def linearize(self, t: float, y: Array, slope: Array) -> None:
        super().linearize(t, y, slope)
        if sparse.issparse(self.J) != sparse.issparse(self.M) or self.M is None:
            M = sparse.csc_array(
                sparse.eye_array(len(y)) if self.is_identity else self.M
            )
            self.M = M if sparse.issparse(self.J) else M.toarray()

    def factor(self, h: float) -> None:
        self.counts[1] += 2
        vars(self).update(real=None, pair=None)  # so that both sets are never held
        super().factor(h)


class RadauStepper(Stepper):
    """`radau5`. At a fixed step, the tolerances of `control` only stop Newton."""

    def __init__(
        self,
        jacobian: Jacobian,
        control: StepControl,
        step: float | None,
        mass: Any,
        backend: Backend,
    ) -> None:
        if jacobian.rhs.y0.dtype.kind == "c":
            raise TypeError("radau5 needs a real y0. For a complex problem use bdf.")
        if backend.is_compiled and control.norm is not error_norm:
            raise CompilationError("compiled radau5 has its own norm: leave norm out.")
        self.mass = None if mass is None else Mass(mass, jacobian.rhs.y0)
        if control.controller is next_step_size:
            control = replace(control, controller=steady_step_size)
        self._usual_start = 1e-5 * control.max_blind_step
        if self.mass and not control.first_step:  # f is no slope, to guess a step by
            control = replace(control, first_step=self._usual_start)
        super().__init__(jacobian.rhs, RADAU5, step or control, jacobian, backend)
        self.tolerances = control.rtol, control.atol
        self._is_implicit, self._has_begun = True, False
        self._counts = np.zeros(2, np.int64)  # compiled Jacobians, and factorizations

    def work(self) -> dict[str, int]:
        njev, nlu = self._counts.tolist()
        return {"nfev": self.rhs.nfev, "njev": njev + self.jacobian.calls, "nlu": nlu}

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        self.rhs.confine(segment.t_start_inner, segment.t_end_inner)
        t, moved = segment.start, y
        if self.mass and self._has_begun:  # where f jumps, so do constrained states
            moved = self.mass.consistent(self.jacobian, t, y, *self.tolerances)
        elif self.mass:
            self.mass.require_consistent(self.jacobian, t, y, *self.tolerances)
        self._has_begun = True
        # Compiled code cannot doubt a jac on the way, so it is judged at the start.
        self._has_jac = self.backend.is_compiled and self.jacobian.is_believed(t, moved)
        while True:
            if moved is not y:
                yield StepBlock.straight([t, t], [y, y := moved])
            try:
                rest = segment._replace(start=t, t_start_inner=segment.clamp(t))
                for steps in super().march(rest, y, steps_remaining):
                    yield steps
                    t, y = float(steps.t[-1]), steps.y[-1]
                return
            except IntegrationError as error:
                moved = self._recovered(error, t, y, abs(t - rest.start))

    def _recovered(
        self, error: IntegrationError, t: float, y: Array, gone: float
    ) -> Array:
        """A state to go on from: no step can start too far off the constraints."""
        if self.step and "the next state" in error.cause:
            cause = "Newton's method found no solution. Try a smaller step."
            raise IntegrationError(cause, t, "newton") from None
        if self.mass and error.kind == "underflow":
            moved = self.mass.consistent(self.jacobian, t, y, *self.tolerances)
            # In the tiniest steps M / h swamps J, so they cannot grow again unaided.
            if moved is not y or gone > self._usual_start:
                return moved
        raise error

    def _loop(self) -> tuple[Any, Callable[[Array], Any]]:
        control, (rtol, atol) = self.control, self.tolerances
        rules = (control.norm, control.controller) if control else ()
        step: Any = radau_step
        form: Any = np.ndarray.copy
        f: Any = self.rhs
        if self.backend.is_compiled:
            from timemarch.ode import compiled_radau

            M = self.mass and self.mass.matrix
            f, matrices, memory = compiled_radau.parts(
                M, self.jacobian, self._has_jac, self._counts, atol
            )
            step, form = compiled_radau.STEP, compiled_radau.StaticArray
            rules = rules and (compiled_radau.NORM, rules[1])
        else:
            matrices = _CountedMatrices(self.mass, self.jacobian, self._counts)
            memory = Memory(np.zeros((3, len(atol))))
        step = partial(
            step, matrices=matrices, memory=memory, rtol=rtol, atol=form(atol)
        )
        if not control:  # a fixed step cannot retreat, so Newton gets more patience
            step = partial(step, most=50)
        loop = loops.march_adaptive if control else loops.march_fixed
        parts = f, step, self._signs, *rules
        return self.backend.loop(loop, *parts), form
