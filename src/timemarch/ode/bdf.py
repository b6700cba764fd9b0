"""Gear's backward differentiation formulas, by way of SciPy's variable-order solver."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.rhs import RightHandSide
from timemarch.core.types import Array
from timemarch.marching.drive import Integrator, StepsRemaining
from timemarch.marching.segments import Segment
from timemarch.ode.jacobians import Jacobian
from timemarch.ode.steppers import StepControl, step_underflow

# SciPy's dense output has degree five at most, so six samples give its coefficients.
_FRACTIONS = np.linspace(0, 1, 6)
_FIT = np.linalg.inv(np.vander(_FRACTIONS, increasing=True))
MOST_STEPS, MOST_NUMBERS = 64, 1024  # in a block


class BdfStepper(Integrator):
    """Yields SciPy's steps one at a time. SciPy does not tell of rejected ones."""

    rhs: RightHandSide

    def __init__(self, jacobian: Jacobian, control: StepControl) -> None:
        self.rhs, self.jacobian, self.control = jacobian.rhs, jacobian, control
        self.max_step, self._nlu = control.max_step, 0

    def work(self) -> dict[str, int]:
        return {"nfev": self.rhs.nfev, "njev": self.jacobian.calls, "nlu": self._nlu}

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        from scipy.integrate import BDF  # slow to load, and seldom needed

        control, t0, earlier_nlu = self.control, segment.start, self._nlu
        self.rhs.confine(segment.t_start_inner, segment.t_end_inner)
        self.rhs.first_slope(t0, y)
        # Its own clock starts at zero: far from there, rounding spoils its first steps.
        t, length = t0, segment.end - t0
        solver = BDF(
            (lambda s, y: self.rhs(t0 + s, y)) if t0 else self.rhs,
            0.0,
            y,
            length,
            rtol=control.rtol,
            atol=control.atol,
            jac=lambda s, y: self.jacobian(t0 + s, y),
            max_step=min(control.max_step, control.max_blind_step),
            first_step=control.first_step and min(control.first_step, abs(length)),
        )
        most = min(MOST_STEPS, 1 + MOST_NUMBERS // len(y))
        try:
            while solver.status == "running":
                ends, states, samples = [t], [y], []
                try:
                    for _ in range(min(steps_remaining(), most)):
                        samples.append(_sampled_step(solver, t, y))
                        t = segment.end if solver.t == length else t0 + solver.t
                        ends.append(t)
                        states.append(y := solver.y.copy())
                        if solver.status != "running":
                            break
                finally:
                    self._nlu = earlier_nlu + solver.nlu
                    if len(states) > 1:
                        yield _fitted(ends, np.array(states), np.array(samples))
        finally:
            vars(solver).clear()  # it refers to itself, so its matrices would linger


def _sampled_step(solver: Any, t: float, y: Array) -> Array:
    """Take the step from (`t`, `y`). Return the states at its `_FRACTIONS`, as rows."""
    try:
        solver.step()
    except IntegrationError:
        raise
    except (ValueError, RuntimeError) as error:  # a matrix has no factors
        raise step_underflow(t, y) from error
    if solver.status == "failed":
        raise step_underflow(t, y)
    return solver.dense_output()(
        solver.t_old + (solver.t - solver.t_old) * _FRACTIONS
    ).T


def _fitted(ends: list[float], y: Array, samples: Array) -> StepBlock:
    count = len(y) - 1  # Ctrl-C may have come between the lists
    coefficients = (_FIT @ (samples[:count] - y[:-1, None])).swapaxes(0, 1)
    coefficients[0] = y[:-1]
    return StepBlock(np.array(ends[: count + 1]), y, coefficients)
