"""The loop of a hybrid run: flow, jump, and watch for jumps that accumulate."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.rhs import UserFunction, require_finite
from timemarch.core.types import Array
from timemarch.hybrid.phases import Phase, PhaseSolver
from timemarch.hybrid.result import HybridSolution
from timemarch.hybrid.system import Mode, Transition
from timemarch.hybrid.time_events import Schedule, TimeEvent
from timemarch.hybrid.zeno import ZenoError
from timemarch.marching.budget import HOPELESS
from timemarch.marching.drive import Integrator, StepsRemaining
from timemarch.marching.grids import Segment
from timemarch.ode.regrowth import Regrowth

INTERVALS_KEPT = 8
MOST_JUMPS_AT_ONCE = 1000
LEAST_WINDOW = 200  # events between two looks at their pace
AT_ONCE = 1e-3  # of zeno_tol: rounding leaves tiny gaps between bodies that touch


@dataclass(frozen=True)
class Limits:
    """When to stop resolving events; `solve_hybrid` describes these."""

    zeno_rule: Callable[[Sequence[float]], float]
    zeno_tol: float
    max_events: int


@dataclass
class _Firings:
    """The record of one transition."""

    transition: Transition
    times: list[float] = field(default_factory=list)
    states: list[Array] = field(default_factory=list)
    intervals: deque[float] = field(
        default_factory=lambda: deque(maxlen=INTERVALS_KEPT)
    )
    latest: tuple[float, float] | None = None  # the time, and its rounding error
    outcome: Array = field(default_factory=lambda: np.empty(0))  # of the last reset
    serial: int = 0  # the run's count of events at the latest firing


class Execution(Integrator):
    """A run in progress."""

    has_resets = True

    def __init__(
        self,
        modes: dict[str, Mode],
        mode: str,
        t_span: tuple[float, float],
        solver: PhaseSolver,
        limits: Limits,
        schedule: Schedule,
    ) -> None:
        self.modes, self.mode, (self.t, self._t_end) = modes, mode, t_span
        self.solver, self.limits, self.schedule = solver, limits, schedule
        self._t_scheduled: list[list[float]] = [[] for _ in schedule.events]
        self._y_scheduled: list[list[Array]] = [[] for _ in schedule.events]
        self._lost = 0.0  # what rounding has dropped from the sum of the phases
        self._firings = {
            (name, place): _Firings(transition)
            for name, mode in modes.items()
            for place, transition in enumerate(mode.transitions)
        }
        self._history = [(self.t, mode)]
        self._accumulations: list[float] = []
        self._step_sizes: dict[str, float] = {}
        self._overshoots: dict[int, float] = {}
        self._events = self._jumps_at_once = 0
        self._last_look, self._last_pace = self.t, 0.0

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        self.y, (_, segment_end, earliest, latest) = y, segment

        def clock(tau: float) -> float:
            t = start + tau
            return earliest if t < earliest else latest if t > latest else t

        while (start := self.t) < segment_end:
            end = min(segment_end, self.schedule.next_time)
            self._jumps_at_once += 1  # until time passes
            mode, first_step = self.modes[self.mode], self._step_sizes.get(self.mode)
            longest, stay = 0.0, (clock, end - start, self.y, first_step)
            for phase in self.solver.follow(mode, *stay, self._overshoots):
                if phase.steps is not None:
                    longest = max(longest, float(np.diff(phase.steps.t).max()))
                    self._step_sizes[self.mode] = 1.25 * longest
                    yield self._advance(phase, phase.steps, start, end)
            if isinstance(failure := phase.failure, Regrowth):
                raise failure  # unchanged, so that the run is repeated
            if isinstance(failure, IntegrationError):
                cause = f"in mode {self.mode!r}, {failure.cause}"
                raise IntegrationError(cause, self.t, failure.kind) from failure
            if failure is not None:
                raise failure
            if phase.fired is not None:
                path: list[StepBlock] = []
                try:
                    self._fire(phase, self._firings[self.mode, phase.fired], path, end)
                finally:
                    yield from path
            elif start == self.schedule.next_time:  # and no transition is due first
                yield from self._act_on_schedule()

    def _act_on_schedule(self) -> list[StepBlock]:
        place = self.schedule.pop()
        event = self.schedule.events[place]
        self._t_scheduled[place].append(self.t)
        self._y_scheduled[place].append(self.y)
        mode, y = self.mode, self._apply("reset", event.reset, self.y)
        path: list[StepBlock] = []
        self._enter_target(event, y, path)
        if self.mode != mode:
            self._overshoots = {}
        # The jump may change the motion, so earlier intervals predict nothing.
        self._forget_intervals()
        return path

    def _advance(
        self, phase: Phase, steps: StepBlock, start: float, end: float
    ) -> StepBlock:
        """Move to the end of a phase's steps, and return them on the run's clock."""
        self._jumps_at_once, self.y = 0, steps.y[-1]
        if phase.fired is None and steps.t[-1] == end - start:
            self.t, self._lost = end, 0.0
        elif not phase.goes_on:
            self._add_time(float(steps.t[-1]), end)
        times = np.minimum(start + steps.t, end if phase.goes_on else self.t)
        times[-1] = times[-1] if phase.goes_on else self.t
        return StepBlock(times, steps.y, steps.coefficients)

    def _add_time(self, duration: float, end: float) -> None:
        parts = (self.t, self._lost, duration)
        self.t = min(max(math.fsum(parts), self.t), end)
        self._lost = math.fsum((*parts, -self.t))

    def _fire(
        self, phase: Phase, firings: _Firings, path: list[StepBlock], end: float
    ) -> None:
        self._check_budgets()
        is_link = False
        if firings.latest is not None:
            t, lost = firings.latest
            interval = (self.t - t) + (self._lost - lost)
            at_once = interval <= AT_ONCE * self.limits.zeno_tol and not phase.overdue
            if not (is_link := at_once and self._changes_the_motion(firings, phase)):
                firings.intervals.append(interval)
        previous, self._events = firings.serial, self._events + 1
        firings.latest, firings.serial = (self.t, self._lost), self._events
        may_pile_up = not (phase.overdue or is_link)
        if may_pile_up and firings.intervals and firings.intervals[-1] <= 0:
            # The jump led straight back to itself: this is no new event.
            self._come_to_rest(firings, previous, 0.0, path, end)
            return
        firings.times.append(self.t)
        firings.states.append(self.y)
        firings.outcome = self._apply("reset", firings.transition.reset, phase.y)
        self._jump(firings.transition, phase, firings.outcome, path)
        remaining = self.limits.zeno_rule(list(firings.intervals))
        if may_pile_up and remaining <= self.limits.zeno_tol:
            self._come_to_rest(firings, previous, max(remaining, 0.0), path, end)

    def _changes_the_motion(self, firings: _Firings, phase: Phase) -> bool:
        """Whether firing again at once is a further link in a chain of impacts."""
        control, flow = self.solver.control, self.modes[self.mode].flow
        pair = firings.outcome, self._apply("reset", firings.transition.reset, phase.y)
        if np.allclose(*pair, control.tolerances.rtol, control.tolerances.atol):
            return False
        self.solver.work["nfev"] += 2  # a count of impacts changes, but moves nothing
        before, now = (self._apply("flow", flow, y) for y in pair)
        return not np.array_equal(before, now)

    def _check_budgets(self) -> None:
        if self._jumps_at_once > MOST_JUMPS_AT_ONCE:
            raise IntegrationError(
                f"{MOST_JUMPS_AT_ONCE} transitions fired without any time passing. "
                "A guard must be positive while its mode lasts: check its sign, the "
                "reset and y0. Bodies that collapse into one need a mode.",
                self.t,
                "zeno",
            )
        if self._events >= self.limits.max_events:
            raise IntegrationError(
                f"all {self._events:,} events of max_events are used. If they are "
                "accumulating, raise zeno_tol; otherwise raise max_events.",
                self.t,
                "budget",
            )
        window = max(self.limits.max_events // 100, LEAST_WINDOW)
        if self._events and self._events % window == 0:
            self._check_pace(window)

    def _check_pace(self, window: int) -> None:
        """Stop early if the last `window` events show that the end is out of reach."""
        pace, budget = (self.t - self._last_look) / window, self.limits.max_events
        # Intervals that shrink may end in rest, and ones that grow may cover any span.
        is_steady = 0.95 * self._last_pace < pace < 1.1 * self._last_pace
        if is_steady and (needed := (self._t_end - self.t) / pace) > HOPELESS * budget:
            raise IntegrationError(
                f"at this pace the run needs {needed:.1g} more events, and max_events "
                f"is {budget:,}. Take a shorter t_span, or raise max_events.",
                self.t,
                "budget",
            )
        self._last_look, self._last_pace = self.t, pace

    def _enter_target(
        self, cause: Transition | TimeEvent, y: Array, path: list[StepBlock]
    ) -> None:
        target = cause.target
        if callable(target):
            chosen = UserFunction("target", target, self.solver.args)(self.t, y.copy())
            target = checks.choice("the result of target", chosen, self.modes)
        name = target or self.mode
        self._go_to(name, self._apply("enter", self.modes[name].enter, y), self.t, path)

    def _jump(
        self, transition: Transition, phase: Phase, y: Array, path: list[StepBlock]
    ) -> None:
        self._enter_target(transition, y, path)
        self._overshoots = {
            place: phase.overshoot
            for place, way in enumerate(self.modes[self.mode].transitions)
            if way.guard == transition.guard
        }

    def _come_to_rest(
        self,
        firings: _Firings,
        previous: int,
        remaining: float,
        path: list[StepBlock],
        end: float,
    ) -> None:
        cycle = [firings, *(f for f in self._firings.values() if f.serial > previous)]
        rest = next((f.transition.rest for f in cycle if f.transition.rest), None)
        if rest is None:
            raise ZenoError(
                f"the events of mode {self.mode!r} accumulate here (Zeno behaviour). "
                "Say what follows: add a mode, and name it as the transition's rest.",
                self.t + remaining,
            )
        start = self.t
        y = self._apply("enter", self.modes[rest].enter, self.y)
        self._add_time(remaining, end)
        self._go_to(rest, y, start, path)
        self._accumulations.append(self.t)
        self._step_sizes.clear()
        self._overshoots = {}
        self._forget_intervals()

    def _forget_intervals(self) -> None:
        for record in self._firings.values():
            record.intervals.clear()
            record.latest = None

    def _go_to(self, mode: str, y: Array, since: float, path: list[StepBlock]) -> None:
        """Draw a straight line to (now, `y`), which for a jump has no width."""
        path.append(StepBlock.straight([since, self.t], [self.y, y]))
        if mode != self.mode:
            self._history.append((self.t, mode))
        self.mode, self.y = mode, y

    def _apply(
        self, name: str, function: Callable[..., object] | None, y: Array
    ) -> Array:
        if function is None:
            return y
        given = UserFunction(name, function, self.solver.args)
        result = given.like(given(self.t, y.copy()), y, self.t)
        require_finite(f"the state after {name}", result, self.t)
        return result

    def result(self, **fields: Any) -> HybridSolution:
        records, size = self._firings.values(), len(fields["y_final"])
        fields["t_events"][:0] = [np.array(record.times) for record in records]
        fields["y_events"][:0] = [np.reshape(r.states, (-1, size)) for r in records]
        fields["t_events"] += [np.array(times) for times in self._t_scheduled]
        fields["y_events"] += [np.reshape(y, (-1, size)) for y in self._y_scheduled]
        fields.update(self.solver.work)
        return HybridSolution(
            **fields,
            modes=[name for _, name in self._history],
            t_modes=np.array([t for t, _ in self._history]),
            t_zeno=np.array(self._accumulations),
        )
