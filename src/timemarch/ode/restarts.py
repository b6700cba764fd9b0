"""Reviews each block of steps before it is kept, and takes it again if it must be.

There are two reasons: the default `atol` was too loose for a state that has just left
zero (`ode.scaling`), or a step at rest has passed over a pulse (`ode.pulses`).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array
from timemarch.marching.drive import StepsRemaining
from timemarch.marching.grids import Segment
from timemarch.ode.pulses import missed_pulse
from timemarch.ode.scaling import TRIAL_STEPS, ScaleReview

if TYPE_CHECKING:
    from timemarch.ode.steppers import StepControl, Stepper


class Reviewer:
    """Stands between a stepper's `advance` and the driver, for one run."""

    def __init__(self, stepper: Stepper, control: StepControl) -> None:
        self.stepper, self.control = stepper, control
        self.tolerances = control.tolerances
        self.scales = ScaleReview(stepper, control.tolerances)
        self._attempts, self._has_restarted = 0, False

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        """The reviewed steps of one segment."""
        t, stops = segment.start, [segment.end]
        direction = math.copysign(1, segment.end - t)
        while t != segment.end:
            stop = stops[-1]
            blocks = self._blocks(
                segment._replace(start=t, end=stop), y, steps_remaining
            )
            for steps, failure in blocks:
                self.tolerances.work.steps += len(steps)
                self.tolerances.work.rejections += len(steps.rejected)
                repeat = self._first_to_repeat(steps, stops) if len(steps) else None
                if repeat is not None:
                    steps = steps.rejecting_from(repeat)
                yield steps
                t, y = float(steps.t[-1]), steps.y[-1]
                if failure and repeat is None:
                    may_recover = (
                        getattr(failure, "kind", None) == "underflow"
                        and self.tolerances.may_change
                        and self.scales.allow_for_jump(t, y, direction)
                    )
                    if not may_recover:
                        raise failure
                if failure or repeat is not None:
                    self._attempts, self._has_restarted = 0, True
                    break
            else:
                stops.pop()

    def _first_to_repeat(self, steps: StepBlock, stops: list[float]) -> int | None:
        """A pulse adds its time to the `stops`, at which a step must end."""
        may_change, is_adaptive = self.tolerances.may_change, not self.stepper.step
        if is_adaptive and (pulse := missed_pulse(self.stepper, self.control, steps)):
            stops.append(pulse[1])
            # A state is measured by the pulse itself, and not by its far tail.
            moved = self.scales.first_moved(steps.y)
            return pulse[0] if moved is None else min(pulse[0], moved)
        return self.scales.review(steps) if may_change else None

    def _blocks(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[tuple[StepBlock, BaseException | None]]:
        """Blocks that are long enough to review. A failure comes with the last."""
        held: list[StepBlock] = []
        count, t = 0, segment.start

        def allowed() -> int:
            is_first = self._attempts == 0 and self.tolerances.may_change
            is_safe = not self.tolerances.may_change or (
                is_first and self.scales.expects_no_repeat(self.control.span)
            )
            if is_safe and not self._has_restarted:
                return steps_remaining() - count
            # Blocks begin short and then double, so that a restart loses little.
            return min(steps_remaining(), max(self._attempts, TRIAL_STEPS)) - count

        try:
            for steps in self.stepper.advance(segment, y, allowed):
                held.append(steps)
                count += len(steps) + len(steps.rejected)
                t, y = float(steps.t[-1]), steps.y[-1]
                is_trial = self.tolerances.may_change and count < TRIAL_STEPS
                if not (is_trial and t != segment.end and allowed() > 0):
                    block, held = StepBlock.join(held), []
                    self._attempts, count = self._attempts + count, 0
                    yield block, None
        except IntegrationError as error:
            nothing = StepBlock.straight([t], y[np.newaxis])
            yield StepBlock.join(held or [nothing]), error
        except (Exception, KeyboardInterrupt):
            if held:
                yield StepBlock.join(held), None
            raise
