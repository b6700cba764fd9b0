"""Runs `radau_step` in the loops of the other one-step methods."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from timemarch.core.dense import StepBlock
from timemarch.core.errors import ArgumentTypeError, CompilationError, IntegrationError
from timemarch.core.types import Array
from timemarch.marching.backend import Function
from timemarch.marching.drive import StepsRemaining
from timemarch.marching.grids import Segment
from timemarch.ode.control import error_norm
from timemarch.ode.jacobians import Jacobian
from timemarch.ode.mass import Mass
from timemarch.ode.radau import Matrices, Memory
from timemarch.ode.steppers import StepControl, Stepper

FIRST_STEP = 1e-6  # of the span, for M y' = f, where f is no derivative to guess it by
ILL_CONDITIONED = (
    "the constraints are so ill-conditioned that their round-off error exceeds the "
    "tolerance. Loosen rtol, or write f so that it subtracts nearly equal states "
    "before it multiplies them by a large coefficient."
)


class _CountedMatrices(Matrices):
    """M takes the form of the Jacobian, dense or sparse. Without one it is I."""

    def __init__(self, mass: Mass | None, jacobian: Jacobian, counts: Array) -> None:
        super().__init__(mass and mass.matrix, jacobian)
        self.is_identity, self.counts = mass is None, counts

    def mass(self, rows: Array) -> Array:
        return rows if self.is_identity else super().mass(rows)

    def linearize(self, t: float, y: Array, f0: Array) -> None:
        super().linearize(t, y, f0)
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
    """`radau5`. At a fixed step, the tolerances only end Newton's iteration."""

    needs_jacobian = needs_tolerances = takes_mass = True

    control: StepControl
    jacobian: Jacobian

    @cached_property
    def counts(self) -> Array:
        """The Jacobians that `jacobian` has not counted, and the factorizations."""
        return np.zeros(2, np.int64)

    def work(self) -> dict[str, int]:
        work = super().work()
        return work | {"njev": work["njev"] + int(self.counts[0])}

    def _nlu(self) -> int:
        return int(self.counts[1])

    def on_constraints(self, t: float, y: Array) -> Array:
        if not (self.mass and self.mass.is_singular):
            return y
        return self.mass.consistent(t, y, self.control.tolerances, always=True)

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        if y.dtype.kind == "c":
            raise ArgumentTypeError(
                "radau5 needs a real y0. For a complex problem use bdf."
            )
        self.rhs.confine(segment.t_start_inner, segment.t_end_inner)
        t, moved, mass = segment.start, y, self.mass
        if mass:  # where f jumps, so do the algebraic states
            mass.check_initial_condition(
                t, y, self.control.tolerances, self.control.span
            )
            moved = mass.consistent(t, y, self.control.tolerances)
        while True:
            if moved is not y:
                yield StepBlock.straight([t, t], [y, y := moved])
            rest = segment._replace(start=t, t_start_inner=segment.clamp(t))
            try:
                for steps in super().march(rest, y, steps_remaining):
                    yield steps
                    t, y = float(steps.t[-1]), steps.y[-1]
                return
            except IntegrationError as error:
                moved = self._recovered(error, t, y, abs(t - rest.start))

    def advance(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        try:
            yield from super().advance(segment, y, steps_remaining)
        except IntegrationError as error:
            if self.step and "the next state" in error.cause:  # `radau_step` gave up
                cause = "Newton's method found no solution. Try a smaller step."
                raise IntegrationError(cause, error.t, "newton") from None
            raise

    def _recovered(
        self, error: IntegrationError, t: float, y: Array, gone: float
    ) -> Array:
        """A state to go on from: no step can start too far off the constraints."""
        if self.mass and error.kind in ("underflow", "newton"):
            self.mass.check_index(t, y)
        if self.mass and error.kind == "underflow":
            moved = self.mass.consistent(t, y, self.control.tolerances)
            # In the tiniest steps M / h swamps J, so they cannot grow again unaided.
            if moved is not y or gone > FIRST_STEP * abs(self.control.span):
                return moved
            if self.jacobian.is_central:
                raise IntegrationError(ILL_CONDITIONED, t, "singular") from error
        raise error

    def _first_step(
        self, control: StepControl, segment: Segment, y: Array, f0: Array
    ) -> float:
        if self.mass:
            return FIRST_STEP * abs(control.span)
        return super()._first_step(control, segment, y, f0)

    def _loop(self) -> tuple[Function, Callable[[Array], Any]]:
        rtol, atol = self.control.tolerances.rtol, self.control.tolerances.atol
        f: object = self.rhs
        step, norm = self.method.step, self.control.norm
        assert step is not None
        form: Callable[[Array], Any] = np.asarray
        if self.backend.is_compiled:
            from timemarch.ode import compiled_radau

            if norm is not error_norm:
                raise CompilationError(
                    "compiled radau5 has its own norm: leave norm out."
                )
            M = self.mass and self.mass.matrix
            f, matrices, memory = compiled_radau.parts(M, self.jacobian, self.counts)
            step, norm = compiled_radau.static_step(step), compiled_radau.NORM
            form = compiled_radau.StaticArray
        else:
            matrices = _CountedMatrices(self.mass, self.jacobian, self.counts)
            memory = Memory(np.zeros((3, len(atol))))
        step = partial(
            step, matrices=matrices, memory=memory, rtol=rtol, atol=form(atol)
        )
        if self.step:  # a fixed step cannot be reduced, so Newton gets more iterations
            step = partial(step, most=50)
        return self._bound_loop(f, step, norm), form
