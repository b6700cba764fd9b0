"""Watches a run for the zeros of event functions, in SciPy's conventions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from timemarch.core import checks
from timemarch.core.dense import StepBlock
from timemarch.core.errors import (
    ArgumentTypeError,
    IntegrationError,
)
from timemarch.core.rhs import UserFunction
from timemarch.core.source import may_read_time
from timemarch.core.types import Array
from timemarch.marching.backend import PLAIN
from timemarch.marching.crossings import locate_zero, screen, telling_samples

if TYPE_CHECKING:
    from timemarch.marching.drive import Integrator

# With nine samples in each, an event that lasts a thousandth of the span is seen.
PIECES_AT_REST = 200


@dataclass(frozen=True)
class Event:
    """An event function with its options; setting them as attributes works too.

    Attributes:
        function: `function(t, y, *args)`; the event is its arrival at zero.
        terminal: True stops the run at the first event, a number n at the nth.
        direction: +1 counts only rising crossings, -1 only falling ones, 0 both.
    """

    function: Callable[..., Any]
    terminal: bool | int = False
    direction: float = 0

    def __call__(self, t: float, y: Array, *args: object) -> Any:
        return self.function(t, y, *args)


Events = Callable[..., object] | Sequence[Callable[..., object]] | None


def as_events(events: Events) -> list[Event]:
    """`events`, which is one function or a list of them, checked."""
    if events is None or callable(events):
        events = [] if events is None else [events]
    if not isinstance(events, list | tuple):
        raise ArgumentTypeError(
            f"events must be a function or a list of them, not {events!r:.60}"
        )
    checked = []
    for i, event in enumerate(events):
        function = event.function if isinstance(event, Event) else event
        checks.function_of_time_and_state(name := f"events[{i}]", function)
        terminal = getattr(event, "terminal", None) or 0
        terminal = int(terminal) if isinstance(terminal, bool | np.bool_) else terminal
        limit = checks.count(f"{name}.terminal", terminal, least=0)
        direction = checks.number(f"{name}.direction", getattr(event, "direction", 0))
        checked.append(Event(function, limit, direction))
    return checked


def one_number(name: str, value: object, t: float) -> float:
    """What an event function or a guard has returned, as a finite number."""
    if not isinstance(value, float):
        array = np.asarray(value)
        if array.size != 1 or array.dtype.kind not in "iuf":
            raise ArgumentTypeError(
                f"{name} must return one real number that changes sign at the event, "
                f"not {value!r:.60}"
            )
        value = float(array.item())
    if not math.isfinite(value):
        raise IntegrationError(f"{name} returned {value}.", t, "not_finite")
    return value


def _is_at_rest(y: Array) -> Array:
    """For each step between these states, whether none of them moves."""
    return np.all(np.abs(y[1:] - y[:-1]) <= 1e-6 * np.abs(y).max(), axis=1)


class _Watched(UserFunction):
    """One event function, its sign so far and the zeros that it has had."""

    def __init__(
        self, name: str, event: Event, args: tuple[object, ...], counts_jumps: bool
    ) -> None:
        super().__init__(name, event.function, args)
        self.limit, self.direction = event.terminal, event.direction
        self.counts_jumps, self.longest_piece = counts_jumps, math.inf
        self.sign: float | None = None
        self.times: list[float] = []
        self.states: list[Array] = []

    def value(self, t: float, y: Array) -> float:
        try:
            raw = self.function(t, y, *self.args)
        except Exception as error:
            raise self.failure(error, t) from error
        if isinstance(raw, float) and math.isfinite(raw):
            return raw
        return one_number(self.name, raw, t)

    def _noise(self, steps: StepBlock, index: int) -> float:
        """How far the rounding errors of the states move the function in one step."""
        t = float(steps.t[index] + steps.t[index + 1]) / 2
        y = steps.within(index, t)
        # Unequal perturbations, so that a difference of two states feels them.
        moved = y * (1 + 16 * checks.EPS * np.cos(2.4 * np.arange(len(y))))
        return abs(self.value(t, moved) - self.value(t, y))

    def _jumped(self, t: float, y: Array, y_new: Array) -> Iterator[float]:
        """`t`, if the state's jump at that time crosses zero and counts as an event."""
        old, self.sign = self.sign, None
        if self.counts_jumps:
            old = np.sign(self.value(t, y)) if old is None else old
            self.sign = float(np.sign(self.value(t, y_new)))
            if old != 0 and self.sign != old and self.direction * old <= 0:
                yield t

    def polished(
        self, steps: StepBlock, index: int, t: float, correction: Array
    ) -> float:
        """The zero near `t`, once `correction` is added to the states of its step."""
        start, end = float(steps.t[index]), float(steps.t[index + 1])

        def at(t: float) -> float:
            return self.value(t, steps.within(index, t) + correction)

        near = t + 0.1 * (end - start) * np.array([-1, 1])
        a, b = near.clip(min(start, end), max(start, end)).tolist()
        return locate_zero(at, a, b, np.sign(at(a))) if at(a) * at(b) < 0 else t

    def zeros(self, steps: StepBlock, index: int) -> Iterator[float]:
        """The zeros in one step that have the wanted direction, in the order met."""
        if steps.t[index] == steps.t[index + 1]:
            yield from self._jumped(float(steps.t[index]), *steps.y[index : index + 2])
            return

        def at(t: float) -> float:
            return self.value(t, steps.within(index, t))

        def at_each(times: Array) -> Array:
            states = steps.within(index, times)
            return np.array([self.value(t, y) for t, y in zip(times.tolist(), states)])

        start, end = float(steps.t[index]), float(steps.t[index + 1])
        noise, ends = partial(self._noise, steps, index), [start, end]
        if abs(end - start) > self.longest_piece and _is_at_rest(
            steps.y[index : index + 2]
        ):
            count = math.ceil(abs(end - start) / self.longest_piece)
            ends = np.linspace(start, end, count + 1).tolist()
        samples = telling_samples(at_each, ends[0], ends[1], noise)
        for a, b in pairwise(ends[1:]):
            samples += telling_samples(at_each, a, b, noise)[1:]
        if self.sign is None:
            self.sign = float(np.sign(samples[0][1]))
        for (before, _), (after, value) in zip(samples, samples[1:]):
            old, self.sign = self.sign, float(np.sign(value))
            if old != 0 and self.sign != old and self.direction * old <= 0:
                yield locate_zero(at, before, after, old)


class EventWatch:
    """Looks through each block of steps, and cuts it at a terminal event.

    A zero at the very start is no event: that is where the last run stopped.

    Attributes:
        can_stop: Whether any event is terminal.
        stopped_by: The index of the event that ended the run, if one has.
        signs: If the events are compiled, a function of (t, y) whose value changes
            with the sign of any terminal one.
    """

    def __init__(
        self,
        events: Events,
        args: tuple[object, ...],
        t0: float,
        t1: float,
        integrator: Integrator | None = None,
    ) -> None:
        listed = enumerate(as_events(events))
        counts_jumps = not (integrator and integrator.has_resets)
        self._events = [
            _Watched(f"events[{i}]", e, args, counts_jumps) for i, e in listed
        ]
        self._integrator = integrator
        for event in self._events:
            if may_read_time(event.function):
                event.longest_piece = abs(t1 - t0) / PIECES_AT_REST
        self._t0, self._sign = t0, math.copysign(1, t1 - t0)
        self._blind = 16 * checks.EPS * max(abs(t0), min(1.0, abs(t1 - t0)))
        self.can_stop = any(event.limit for event in self._events)
        self.stopped_by: int | None = None
        stops = [event for event in self._events if event.limit]
        backend = integrator.backend if integrator else PLAIN
        self._screens, self.signs = backend.screens(screen, self._events, stops)

    def scan(self, steps: StepBlock) -> Iterator[StepBlock]:
        """Note the events in `steps`, and yield what precedes a stop or a failure."""
        if self._events and len(steps):
            try:
                for index, zeros in self._zeros(steps):
                    if (stop := self._note(steps, index, zeros)) is not None:
                        steps = self._ending(steps, index, stop)
                        break
            except (IntegrationError, KeyboardInterrupt):
                yield steps.first(self._index)
                raise
        yield steps

    def _ending(self, steps: StepBlock, index: int, t: float) -> StepBlock:
        """The steps up to a terminal event, ending where a new run can start."""
        if steps.t[index] == steps.t[index + 1]:
            return steps.first(index + 1)
        y = steps.within(index, t)
        event, integrator = self._events[self.stopped_by or 0], self._integrator
        for _ in range(4):  # the correction changes with t, though very little
            if not integrator or (moved := integrator.on_constraints(t, y)) is y:
                break
            correction = moved - steps.within(index, t)
            t = event.times[-1] = event.polished(steps, index, t, correction)
            y = event.states[-1] = steps.within(index, t) + correction
        return steps.cut(index, t, y)

    def _zeros(self, steps: StepBlock) -> Iterator[tuple[int, list[list[float]]]]:
        """The steps that may hold zeros, and those of each event function there."""
        self._index = 0
        if (screened := self._screened(steps)) is None:
            for self._index in range(len(steps)):
                yield (
                    self._index,
                    [[*e.zeros(steps, self._index)] for e in self._events],
                )
            return
        times, signs = screened
        for self._index in np.flatnonzero(~np.isnan(times).all(axis=0)).tolist():
            k, zeros = self._index, []
            for event, t, sign in zip(self._events, times[:, k].tolist(), signs[:, k]):
                event.sign = sign
                zeros.append([*event.zeros(steps, k)] if t == math.inf else [t])
            yield k, zeros
        for event, sign in zip(self._events, signs[:, -1]):
            event.sign = sign

    def _screened(self, steps: StepBlock) -> tuple[Array, Array] | None:
        """From compiled code, each event's zero in each step and its signs between."""
        if not self._screens or (steps.t[1:] == steps.t[:-1]).any():  # a jump
            return None
        times = np.empty((len(self._events), len(steps)))
        signs = np.empty((len(self._events), len(steps) + 1))
        path = steps.t, np.ascontiguousarray(steps.coefficients)
        for event, run, zeros, sign in zip(self._events, self._screens, times, signs):
            if event.sign is None:
                event.sign = np.sign(event.value(float(steps.t[0]), steps.y[0].copy()))
            sign[0] = event.sign
            try:
                run(*path, sign[0], event.direction, zeros, sign[1:])
            except Exception:  # plain Python meets it again, and says where
                return None
            if event.longest_piece < math.inf:
                is_long = np.abs(np.diff(steps.t)) > event.longest_piece
                zeros[is_long & _is_at_rest(steps.y)] = math.inf
        return times, signs

    def _note(
        self, steps: StepBlock, index: int, zeros: list[list[float]]
    ) -> float | None:
        """Record the zeros of one step. Return the time of a stop, if there is one."""
        found = sorted(
            (self._sign * t, number, t)
            for number, times in enumerate(zeros)
            for t in times
            if abs(t - self._t0) > self._blind
        )
        stop = None
        for _, number, t in found:
            if stop is not None and t != stop:
                break
            event = self._events[number]
            event.times.append(t)
            event.states.append(steps.within(index, t))
            if stop is None and len(event.times) == event.limit:
                stop, self.stopped_by = t, number
        return stop

    def fields(self, states: int) -> dict[str, Any]:
        """The arguments of `Solution` that describe the events."""
        return {
            "t_events": [np.array(event.times) for event in self._events],
            "y_events": [
                np.array(event.states).reshape(-1, states) for event in self._events
            ],
        }
