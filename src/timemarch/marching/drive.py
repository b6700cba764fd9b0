"""`drive` runs any family of methods. A family's `Integrator` supplies the steps."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError, is_refusal
from timemarch.core.solution import Solution
from timemarch.core.types import Array, Rhs
from timemarch.marching.backend import PLAIN, Backend, Function
from timemarch.marching.budget import Budget, check_memory, require_steps
from timemarch.marching.events import Events, EventWatch
from timemarch.marching.grids import Segment, split_at_breakpoints
from timemarch.marching.progress import NO_BAR, time_bar
from timemarch.marching.randomness import require_deterministic
from timemarch.marching.recording import Recorder

StepsRemaining = Callable[[], int]


class Integrator:
    """A family of methods, set up for one run. Only `march` must be written.

    Attributes:
        step: The fixed step size, if there is one. A run that needs more steps than
            its budget is then refused before it starts.
        max_step: The longest step, to the same end.
        rhs: f(t, y), if there is one, to tell chatter and random numbers from other
            causes of a stall.
        has_resets: Whether a jump in the state belongs to the model, as an impact
            does. Such a jump across the zero of an event function is no event.
        backend: What runs the steps, and so the events too.
    """

    step: float | None = None
    max_step = math.inf
    rhs: Rhs | None = None
    has_resets = False
    backend: Backend = PLAIN

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        """Yield blocks of steps from (`segment.start`, `y`) to exactly `segment.end`.

        Try at most `steps_remaining()` steps for a block, and evaluate the model only
        at times that `segment.clamp` leaves unchanged. Before raising, yield the
        accepted steps.
        """
        raise NotImplementedError

    def end_blocks_by(self, signs: Function) -> bool:
        """Promise to end a block where the compiled `signs(t, y)` changes, or not.

        Without that promise, a run with a terminal event takes one step at a time.
        """
        return False

    def on_constraints(self, t: float, y: Array) -> Array:
        """An interpolated state, corrected so that a new run can start from it."""
        return y

    def work(self) -> dict[str, int]:
        """Counts for the result, such as `nfev`. The driver counts the steps."""
        return {}

    def result(self, **fields: Any) -> Solution:
        """The result, for a family that adds to the driver's `fields`."""
        return Solution(**fields)


def drive(
    integrator: Integrator,
    t_span: ArrayLike,
    y0: ArrayLike,
    t_eval: ArrayLike | None = None,
    dense: bool = False,
    events: Events = (),
    breakpoints: ArrayLike = (),
    progress: bool = False,
    *,
    args: Sequence[object] = (),
    max_steps: float | None = None,
    names: Sequence[str] | None = None,
) -> Any:
    """Run `integrator`, and return its result. `solve` describes the arguments."""
    t0, t1 = checks.span(t_span)
    start = checks.state(y0, allow_complex=True)
    segments = split_at_breakpoints(t0, checks.breakpoints(breakpoints, t0, t1), t1)
    budget = Budget(
        max_steps, segments, integrator.step, integrator.rhs, integrator.backend
    )
    watch = EventWatch(events, tuple(args), t0, t1, integrator)
    labels = checks.state_names(names, len(start))
    times = checks.output_times(t_eval, t0, t1)
    longest = integrator.step or integrator.max_step
    sure = 0 if watch.can_stop else t1 - t0  # an event may end a long span early
    needed = require_steps(longest, sure, budget.limit, "max_steps")
    kept = needed if times is None or dense else 0
    check_memory(len(start), 0 if times is None else len(times), kept)
    recorder = Recorder((t0, t1), start, times, dense)
    bar = time_bar(t0, t1) if progress else NO_BAR

    def result(reason: str, message: str, kind: str | None = None) -> Solution:
        path = recorder.fields(append_final=reason == "event")
        ending = {"reason": reason, "message": message, "error_kind": kind}
        return integrator.result(
            **path | integrator.work(),
            **watch.fields(len(start)),
            **ending,
            names=labels,
        )

    try:
        # Overflow is found and explained by the families, not by NumPy's warnings.
        with np.errstate(all="ignore"), bar as move_to:
            if integrator.rhs and segments:
                require_deterministic(
                    integrator.rhs, segments[0].t_start_inner, start, t1 - t0
                )
            for steps in watched_steps(integrator, segments, start, watch, budget):
                recorder.add(steps)
                move_to(recorder.t)
            if integrator.rhs and segments:
                require_deterministic(integrator.rhs, recorder.t, recorder.y, t1 - t0)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["partial"] = result("interrupted", "Interrupted.")
        raise
    except IntegrationError as error:
        error.partial = result("failed", str(error), error.kind)
        raise
    except Exception as error:
        if is_refusal(error):
            raise
        culprit = integrator.backend.culprit
        failure = IntegrationError(f"{culprit} raised {error!r}.", recorder.t, "raised")
        failure.partial = result("failed", str(failure), failure.kind)
        raise failure from error
    if watch.stopped_by is not None:
        return result("event", f"events[{watch.stopped_by}] ended the run.")
    return result(Solution.reason, Solution.message)


def watched_steps(
    integrator: Integrator,
    segments: list[Segment],
    y: Array,
    watch: EventWatch,
    budget: Budget,
) -> Iterator[StepBlock]:
    """The steps of the segments, up to a terminal event or the end of the budget."""
    # One step at a time never calls f far beyond a terminal event.
    wary = watch.can_stop and not (
        watch.signs and integrator.end_blocks_by(watch.signs)
    )
    allowed = (lambda: 1) if wary else budget.steps_remaining
    for segment in segments:
        t = segment.start
        try:
            for steps in integrator.march(segment, y.copy(), allowed):
                yield from watch.scan(steps)
                if watch.stopped_by is not None:
                    return
                t, y = float(steps.t[-1]), steps.y[-1]
                budget.spend(steps)
        except IntegrationError as error:
            # Random numbers look like chatter, and defeat Newton's method.
            if integrator.rhs and error.kind not in ("raised", "random", "not_finite"):
                for ahead in (t, segment.clamp(t + (segment.end - t) / 100), error.t):
                    require_deterministic(integrator.rhs, ahead, y, segment.end - t, 8)
            raise
