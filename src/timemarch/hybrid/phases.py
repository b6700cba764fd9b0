"""Follows one mode until a guard falls to zero, with the steppers of `solve`.

Each phase has its own clock, which starts at zero. A flight of 1e-10 s is then
resolved as well at t = 20 as at t = 0.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core.checks import EPS
from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.rhs import RightHandSide
from timemarch.core.types import Array
from timemarch.hybrid.system import Mode
from timemarch.marching.budget import Budget
from timemarch.marching.drive import watched_steps
from timemarch.marching.events import Event, EventWatch, one_number
from timemarch.marching.grids import split_at_breakpoints
from timemarch.marching.randomness import require_deterministic, require_repeatable
from timemarch.ode.driver import stepper_for
from timemarch.ode.methods import Method
from timemarch.ode.steppers import StepControl

Guard = Callable[[float, Array], float]

# Longer than the moment after a start in which `solve` reports no event.
INSTANT = 64 * EPS
COUNTS = ("nfev", "njev", "nlu", "nsteps", "nrejected")
REPEATED_VISITS = {8**n for n in range(7)}  # of a mode, to look for random numbers
HELD_STEPS = 256  # a phase that lasts longer is reported in parts


@dataclass(frozen=True)
class Phase:
    """What happened in one stay in a mode.

    Attributes:
        y: The state at the end; after a located event, just past the guard's zero.
        steps: The path on the phase's own clock, or None if no time passed.
        fired: The place in the mode of the transition that ended the phase.
        overdue: Whether its guard was clearly negative from the start.
        overshoot: How far below zero that guard was otherwise.
        failure: What cut the phase short, on the phase's own clock.
        goes_on: Whether these steps are only a part of the phase.
    """

    y: Array
    steps: StepBlock | None = None
    fired: int | None = None
    overdue: bool = False
    overshoot: float = 0.0
    failure: BaseException | None = None
    goes_on: bool = False


class PhaseSolver:
    """Solves phases with one set of options, and adds up their work."""

    def __init__(
        self, method: Method, control: StepControl, args: tuple[object, ...]
    ) -> None:
        self.method, self.control, self.args = method, control, args
        self.work: dict[str, int] = dict.fromkeys(COUNTS, 0)
        self._visits: Counter[int] = Counter()
        self._unit = min(1.0, control.span)
        # Unequal weights, so that a guard such as y[0] - y[1] feels the perturbation.
        self._uneven = np.cos(2.4 * np.arange(len(control.tolerances.atol)))

    def follow(
        self,
        mode: Mode,
        clock: Callable[[float], float],
        length: float,
        y: Array,
        first_step: float | None,
        overshoots: dict[int, float],
    ) -> Iterator[Phase]:
        """Follow `mode` for at most `length`; `clock` turns its time into the run's.

        `overshoots` holds, by place, how far the last event left a guard below zero.
        A `length` of zero only asks whether a transition is due within round-off.
        """

        def flow(tau: float, y: Array) -> ArrayLike:
            return mode.flow(clock(tau), y, *self.args)

        guards = [self._guard(way.guard, clock) for way in mode.transitions]
        try:
            rhs = RightHandSide(flow, y)
            instant = INSTANT * max(self._unit, abs(clock(0.0)))
            # Two evaluations, so that a body at rest moves within the instant too.
            soon = y + instant * rhs(
                instant, y + instant * rhs.initial_derivative(0.0, y)
            )
            self._visits[id(mode)] += 1
            if self._visits[id(mode)] in REPEATED_VISITS:
                require_deterministic(rhs, 0.0, y, self.control.span)
                for guard in guards:
                    require_repeatable("a guard", partial(guard, 0.0, y), 0.0)
            self.work["nfev"] += rhs.nfev
            starts = [guard(0.0, y) for guard in guards]
            bands = [
                self._band(guard, start, instant, y, soon)
                + 2 * overshoots.get(place, 0.0)
                for place, (guard, start) in enumerate(zip(guards, starts))
            ]
        except IntegrationError as error:
            yield Phase(y, failure=error)
            return
        for place, (start, band) in enumerate(zip(starts, bands)):
            if start < -band:
                yield Phase(y, fired=place, overdue=True)
                return

        if length == 0:
            for place, (guard, start) in enumerate(zip(guards, starts)):
                if guard(instant, soon) < min(start, 0.0):
                    yield Phase(y, fired=place, overshoot=abs(start))
                    return
            yield Phase(y)
            return

        # A guard that starts on zero fires by rising and coming back. If it sinks
        # through the band without rising, it was due at the start.
        sinking = [i for i, band in enumerate(bands) if starts[i] <= band]
        events = [_falling(guard, min(s, 0.0)) for guard, s in zip(guards, starts)]
        levels = {i: min(starts[i], 0.0) - bands[i] for i in sinking}
        events += [
            _falling(self._late(guards[i], starts[i]), levels[i]) for i in sinking
        ]
        longest = min(mode.max_step or math.inf, self.control.max_step)
        control = replace(self.control, first_step=first_step, max_step=longest)
        watch = EventWatch(events, (), 0.0, length)
        for phase in self._flow(flow, y, length, control, watch):
            if phase.goes_on or watch.stopped_by is None or phase.steps is None:
                yield phase
                continue
            place, steps, end = watch.stopped_by, phase.steps, float(phase.steps.t[-1])
            if place >= len(guards):
                place, middle = sinking[place - len(guards)], end / 2
                # After a long flight, rounding may put this root before the true one.
                if steps.t[0] == 0 and (
                    middle < INSTANT * self._unit
                    or guards[place](middle, steps(np.array([middle]))[0])
                    < starts[place]
                ):
                    yield Phase(y, fired=place, overshoot=abs(starts[place]))
                    return
            overshoot = abs(guards[place](end, phase.y))
            inside = _ending_inside(steps, events[place])
            yield Phase(phase.y, inside, place, overshoot=overshoot)

    def _flow(
        self,
        flow: Callable[[float, Array], ArrayLike],
        y: Array,
        length: float,
        control: StepControl,
        watch: EventWatch,
    ) -> Iterator[Phase]:
        """The path up to an event, a failure or the end; a long one comes in parts."""
        stepper = stepper_for(flow, y, self.method, control)
        segments = split_at_breakpoints(0.0, [], length)
        budget, before = Budget(None, segments, f=stepper.rhs), dict(self.work)
        held: list[StepBlock] = []
        failure, count = None, 0

        def so_far(**details: Any) -> Phase:
            for name, work in stepper.work().items():
                self.work[name] = before[name] + work
            path = StepBlock.join(held) if held else None
            return Phase(y if path is None else path.y[-1].copy(), path, **details)

        try:
            for steps in watched_steps(stepper, segments, y, watch, budget):
                self.work["nsteps"] += len(steps)
                self.work["nrejected"] += len(steps.rejected)
                if len(steps) and count >= HELD_STEPS:
                    yield so_far(goes_on=True)
                    held, count = [], 0
                held, count = held + [steps] * bool(len(steps)), count + len(steps)
        except (Exception, KeyboardInterrupt) as error:
            failure = error
        yield so_far(failure=failure)

    def _guard(
        self, function: Callable[..., float], clock: Callable[[float], float]
    ) -> Guard:
        def guard(tau: float, y: Array) -> float:
            try:
                value = function(clock(tau), y, *self.args)
            except (ArithmeticError, ValueError) as error:
                cause = f"a guard raised {error!r}."
                raise IntegrationError(cause, tau, "raised") from error
            if isinstance(value, float) and math.isfinite(value):
                return value
            return one_number("a guard", value, tau)

        return guard

    def _late(self, guard: Guard, start: float) -> Guard:
        """`guard`, held at its first value for the instant in which no event counts."""
        return lambda tau, y: guard(tau, y) if tau > INSTANT * self._unit else start

    def _band(
        self, guard: Guard, start: float, instant: float, y: Array, soon: Array
    ) -> float:
        """How much the guard changes within an instant, or within the tolerances."""
        tolerances = self.control.tolerances
        allowed = tolerances.atol + tolerances.rtol * np.abs(y)
        nearby = (
            guard(instant, soon),
            guard(0.0, y + allowed),
            guard(0.0, y + allowed * self._uneven),
        )
        return max(1e-300, *(abs(value - start) for value in nearby))


def _falling(guard: Guard, level: float) -> Event:
    """The terminal event of `guard` falling to `level`."""
    function = guard if level == 0 else lambda t, y: guard(t, y) - level
    return Event(function, terminal=True, direction=-1)


def _ending_inside(steps: StepBlock, guard: Guard) -> StepBlock:
    """The path less its last few roundings, which lie on the wrong side of the guard.

    The times are kept, so that the event is not moved.
    """
    last, end = len(steps) - 1, float(steps.t[-1])
    retreat = 8 * EPS * end
    while 0 < 2 * retreat < end - steps.t[last]:
        if guard(end - retreat, steps.within(last, end - retreat)) >= 0:
            t = end - 2 * retreat
            short = steps.cut(last, t, steps.within(last, t))
            return StepBlock(steps.t, short.y, short.coefficients)
        retreat *= 4
    return steps
