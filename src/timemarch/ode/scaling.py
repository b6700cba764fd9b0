"""Measures the scale of each state during a run, for the default `atol`.

A state that begins at zero has no scale yet. Its first steps are taken with a borrowed
one, and are repeated if the state turns out far smaller. A state that holds only
round-off error must not be resolved, so that error is measured too.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from timemarch.core.checks import EPS
from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array
from timemarch.ode.control import SMALL, Tolerances, WorkSinceTest
from timemarch.ode.meshes import is_coupled, profile_peaks
from timemarch.ode.pulses import SAMPLES

if TYPE_CHECKING:
    from timemarch.ode.steppers import Stepper

TRIAL_STEPS = 16  # after which a state that has left zero is measured
STEADY_GROWTH = 20  # in the second half of that time; t⁴ grows less
MARGIN, WIDE_MARGIN = 30, 3000  # atol over the round-off error of a step

# What no parabola fits at close, irregular nodes is round-off error.
_NODES = np.sqrt([0.05, 0.11, 0.23, 0.41, 0.67, 0.97])
_PARABOLAS = np.vander(_NODES, 3)
_RESIDUAL = np.eye(len(_NODES)) - _PARABOLAS @ np.linalg.pinv(_PARABOLAS)


class ScaleReview:
    """Brings `tolerances` up to date after each block of a stepper's steps."""

    def __init__(self, stepper: Stepper, tolerances: Tolerances) -> None:
        self.stepper, self.tolerances = stepper, tolerances

    def _sizes(self, steps: StepBlock) -> Array:
        """Those of the states. A state that is about to leave zero has one too."""
        sizes, derivative = np.abs(steps.y), self.stepper.latest_derivative
        if derivative is not None:
            ahead = np.abs((steps.t[-1] - steps.t[-2]) * derivative)
            np.fmax(sizes[-1], ahead, out=sizes[-1], where=self.tolerances.is_pending)
        return sizes

    def first_moved(self, sizes: Array) -> int | None:
        """The first step in which f may have moved a state with a borrowed scale."""
        moved = sizes[1:, self.tolerances.is_pending].any(axis=1)
        # The last stage of the step before has no weight in some methods.
        return max(0, int(moved.argmax()) - 1) if moved.any() else None

    def review(self, steps: StepBlock) -> int | None:
        """Rescale. Return the first step that was too inaccurate, if there is one."""
        if self._adopt_ordinary_scales(steps):
            return None
        tolerances, sizes = self.tolerances, self._sizes(steps)
        peaks, old_atol = sizes.max(axis=0), tolerances.atol.copy()
        scale, is_new = (
            np.maximum(tolerances.scale, peaks),
            tolerances.is_pending.copy(),
        )
        if (first := self.first_moved(sizes) if is_new.any() else None) is not None:
            trial = slice(first, first + TRIAL_STEPS + 1)
            is_new &= sizes[trial].any(axis=0)
            t, y = steps.t[trial], steps.y[trial]
            scale[is_new] = self._trial_scale(t, y, sizes[trial, is_new], is_new)
            tolerances.is_pending &= ~is_new
        work = tolerances.work
        if is_due := first is not None or work.calls_for_test:
            tolerances.work = WorkSinceTest(0, 0, work.earlier_steps + work.steps)
            scale = self._without_tails(steps, scale, peaks)
        if scale.min() < SMALL:
            if is_due:
                tolerances.noise_rate = self._round_off(steps, peaks, scale < SMALL)
            noise = np.abs(np.diff(steps.t[-4:])).max() * tolerances.noise_rate
            # Newton's iteration aims far below atol, which all-noise states would slow.
            is_wide = bool(self.stepper.jacobian) & (scale < 10 * WIDE_MARGIN * noise)
            margin = np.where(is_wide, WIDE_MARGIN, MARGIN)
            tolerances.noise = np.maximum(tolerances.noise, margin * noise)
        tolerances.rescale(scale)
        if first is None:
            return None
        is_too_loose = is_new & (tolerances.atol < SMALL * old_atol)
        # Steps need no repeating for round-off error, or for the tail of a profile.
        return first if (peaks > 10 * tolerances.atol)[is_too_loose].any() else None

    def expects_no_repeat(self, span: float) -> bool:
        """Whether all the states at zero leave it so quickly that none is small."""
        tolerances, derivative = self.tolerances, self.stepper.latest_derivative
        if tolerances.has_small_states or derivative is None or self.stepper.jacobian:
            return False
        is_slow = np.abs(span * derivative) < np.minimum(tolerances.scale, 1.0)
        return not np.count_nonzero(is_slow & tolerances.is_pending)

    def _adopt_ordinary_scales(self, steps: StepBlock) -> bool:
        """A short cut for the usual run, whose states at zero grow large at once."""
        tolerances, last = self.tolerances, min(len(steps), TRIAL_STEPS)
        if tolerances.has_small_states:
            return False
        middle = np.abs(steps.t[:last] - steps.t[0]).searchsorted(
            abs(steps.t[last] - steps.t[0]) / 2
        )
        sizes = np.maximum.accumulate(np.abs(steps.y[: last + 1]))
        is_large = sizes[last] > np.minimum(tolerances.scale, 1.0) / 100
        is_ordinary = is_large & (sizes[last] < STEADY_GROWTH * sizes[middle])
        if np.count_nonzero(tolerances.is_pending & ~is_ordinary):
            return False
        scale = np.where(tolerances.is_pending, sizes[last], tolerances.scale)
        tolerances.is_pending.fill(False)
        tolerances.rescale(scale)
        return True

    def _without_tails(self, steps: StepBlock, scale: Array, peaks: Array) -> Array:
        """`scale`, in which the nodes of a profile on a mesh share its peak's."""
        tops, t, y = profile_peaks(peaks), float(steps.t[-1]), steps.y[-1]
        if not (tops.any() and is_coupled(self.stepper.rhs, t, y, tops > 0)):
            return scale
        is_found = self.tolerances.is_pending & (tops > 0)
        self.tolerances.is_pending &= ~is_found
        return np.where(is_found, tops, np.maximum(scale, tops))

    def _trial_scale(self, t: Array, y: Array, sizes: Array, is_new: Array) -> Array:
        """The `sizes` that the new states reach, less any growth by instability.

        An instability amplifies early errors as it does the state. So only the growth
        counts that time and the other states cause.
        """
        peaks, elapsed = sizes.max(axis=0), np.abs(t - t[0])
        halfway = sizes[: elapsed.searchsorted(elapsed[-1] / 2) + 1].max(axis=0)
        borrowed = np.minimum(self.tolerances.scale[is_new], 1.0)
        if ((peaks < STEADY_GROWTH * halfway) & (peaks > SMALL * borrowed)).all():
            return peaks
        held = np.where(is_new, y[0], y)
        try:
            response = self.stepper.response(float(t[-1]), y[-1], float(t[-1] - t[0]))
            forced = np.abs(
                [response(self.stepper.rhs(*point)) for point in zip(t.tolist(), held)]
            )
        except IntegrationError:  # the held states lie outside the domain of f
            return peaks
        shares = np.maximum(forced.max(axis=0)[is_new], sizes[0]) / peaks
        share = shares[shares > 0].min(initial=1.0)
        if (peaks > 1e6 * halfway).any():
            ahead = self._size_ahead(float(t[-1]), float(t[-1] - t[-2]), held[-1])
            return np.fmax(share * peaks, np.minimum(ahead[is_new], borrowed))
        return share * peaks

    def _size_ahead(self, t: float, h: float, y: Array) -> Array:
        """What a force that rises steeply, as a pulse's tail does, will add to y."""
        control, rhs = self.stepper.control, self.stepper.rhs
        assert control
        dt, sizes = np.copysign(abs(control.span) / SAMPLES, h), np.zeros(len(y))
        with suppress(IntegrationError):
            response, first = self.stepper.response(t, y, dt), rhs(t, y)
            for k in range(1, SAMPLES):
                found = np.abs(response(rhs(t + k * dt, y) - first))
                if not (found > 1.01 * sizes).any():
                    break
                sizes = np.maximum(sizes, found)
        return sizes

    def _round_off(self, steps: StepBlock, peaks: Array, is_small: Array) -> Array:
        """The round-off error that each state gains in unit time."""
        t, y, h = float(steps.t[-1]), steps.y[-1], float(steps.t[-1] - steps.t[-2])
        irregular = np.cos(
            np.outer(np.arange(len(_NODES)) ** 2, 1 + 2.4 * np.arange(len(y)))
        )
        noise, is_noise = np.zeros(len(y)), np.zeros(len(y), bool)
        try:
            response = self.stepper.response(t, y, h)
            # A state that is all noise passes it on to the states that depend on it.
            for _ in range(3):
                rough = irregular * np.minimum(noise, peaks)
                # The error can vanish over a range of y, so three steps are tried.
                for index in sorted(
                    {1 + len(steps) // 5, 1 + len(steps) // 2, len(steps)}
                ):
                    values = self._nearby_values(steps, index, rough)
                    for residual in _RESIDUAL @ (values - values[0]):
                        noise = np.maximum(noise, np.abs(response(residual)))
                signal = np.minimum(np.abs(response(values[0])), peaks)
                was_noise, is_noise = is_noise, is_noise | (noise > SMALL * signal)
                if (is_noise == was_noise).all() or is_noise[is_small].all():
                    break
        except IntegrationError:  # on the edge of the domain of f
            pass
        # A state's own round-off shrinks with it, and bounds no tolerance.
        return np.where((1e-13 * peaks < noise) & (noise < np.inf), noise, 0.0) / (
            abs(h) or 1.0
        )

    def _nearby_values(self, steps: StepBlock, index: int, offsets: Array) -> Array:
        """f at the `_NODES`, just before the point `index`, plus `offsets`."""
        t, y = float(steps.t[index]), steps.y[index]
        dt, back = 1e-6 * (float(steps.t[index - 1]) - t), steps.y[index - 1] - y
        reach = np.minimum(np.abs(back), 1e-7 * np.abs(y))
        # A state that is driven, though too weakly to move, can still change by a bit.
        reach = np.maximum(reach, 16 * EPS * np.abs(y) * (self.stepper.rhs(t, y) != 0))
        along = np.where(back == 0, 1, np.sign(back)) * reach
        along *= (2 + np.cos(2.4 * np.arange(len(y)))) / 3  # so that differences change
        points = zip(_NODES.tolist(), offsets)
        return np.array(
            [self.stepper.rhs(t + s * dt, y + s * along + e) for s, e in points]
        )

    def allow_for_jump(self, t: float, y: Array, direction: float) -> bool:
        """Loosen `atol` where f jumps by more than the shortest step can resolve.

        Return whether the step size that has underflowed may now recover.
        """
        tolerances, rhs = self.tolerances, self.stepper.rhs
        instant = direction * max(1e-13 * abs(t), 1e-290)
        try:
            f0 = rhs(t, y)
            change = np.zeros_like(y)
            for _ in range(4):  # it reaches the states that depend on those that jump
                change = instant * (rhs(t + instant, y + instant * f0 + change) - f0)
        except IntegrationError:
            return False
        old_atol = tolerances.atol.copy()
        tolerances.rescale(
            np.fmax(tolerances.scale, np.abs(change) / tolerances.factor)
        )
        return bool((tolerances.atol > 2 * old_atol).any())
