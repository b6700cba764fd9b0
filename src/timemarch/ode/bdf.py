"""Gear's backward differentiation formulas, by way of SciPy's variable-order solver."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from timemarch.core.dense import StepBlock
from timemarch.core.errors import ArgumentValueError, CompilationError, IntegrationError
from timemarch.core.types import Array
from timemarch.marching.drive import StepsRemaining
from timemarch.marching.grids import Segment
from timemarch.ode.control import error_norm
from timemarch.ode.steppers import NOT_COMPILED, Stepper, step_underflow

if TYPE_CHECKING:
    from scipy.integrate import BDF

# SciPy's dense output has degree five at most, so six samples give its coefficients.
_FRACTIONS = np.linspace(0, 1, 6)
_FIT = np.linalg.inv(np.vander(_FRACTIONS, increasing=True))


class BdfStepper(Stepper):
    """Yields SciPy's steps. SciPy does not report the rejected ones."""

    needs_jacobian = True
    _factorizations = 0

    def _nlu(self) -> int:
        return self._factorizations

    def advance(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        control = self.control
        if self.backend.is_compiled:
            raise CompilationError(NOT_COMPILED)
        if not control or control.controller or control.norm is not error_norm:
            raise ArgumentValueError(
                "bdf controls its own steps: leave out step, norm and controller"
            )
        return self._steps(segment, y)

    def _steps(self, segment: Segment, y: Array) -> Iterator[StepBlock]:
        from scipy.integrate import BDF  # slow to load, and seldom needed

        control, jacobian = self.control, self.jacobian
        assert control and jacobian
        t = t0 = segment.start
        length, earlier = segment.end - t0, self._factorizations
        f0, first_step = self.rhs.initial_derivative(t0, y), control.first_step
        if not first_step and control.tolerances.atol.min() < 1e-100:
            # SciPy's own guess would overflow.
            first_step = self._first_step(control, segment, y, f0)
        # Its own clock starts at zero: far from there, round-off spoils its steps.
        solver = BDF(
            (lambda s, y: self.rhs(t0 + s, y)) if t0 else self.rhs,
            0.0,
            y,
            length,
            rtol=control.tolerances.rtol,
            atol=control.tolerances.atol,
            jac=lambda s, y: jacobian(t0 + s, y),
            max_step=min(control.max_step, control.max_blind_step),
            first_step=first_step and min(first_step, abs(length)),
        )
        try:
            while solver.status == "running":
                solver.atol = control.tolerances.atol  # the default one can change
                try:
                    _step(solver, t, y)
                finally:
                    self._factorizations = earlier + solver.nlu
                ends = np.array(
                    [t, segment.end if solver.t == length else t0 + solver.t]
                )
                states = np.array([y, solver.y])
                yield StepBlock(ends, states, _polynomial(solver, y))
                t, y = float(ends[1]), states[1]
        finally:
            vars(solver).clear()  # it refers to itself, so its matrices would linger


def _step(solver: BDF, t: float, y: Array) -> None:
    """Take the step from (`t`, `y`)."""
    try:
        solver.step()
    except IntegrationError:
        raise
    except (ValueError, RuntimeError) as error:  # a matrix has no factors
        raise step_underflow(t, y) from error
    if solver.status == "failed":
        raise step_underflow(t, y)


def _polynomial(solver: BDF, y: Array) -> Array:
    """The coefficients of the latest step, which began at `y`."""
    times = solver.t_old + (solver.t - solver.t_old) * _FRACTIONS
    coefficients = _FIT @ (solver.dense_output()(times).T - y)
    coefficients[0] = y
    return coefficients[:, np.newaxis]
