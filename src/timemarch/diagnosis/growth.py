"""How a perturbation of y0 grows: not at all, like a power of t, or exponentially."""

from dataclasses import dataclass

import numpy as np

from timemarch.core.solution import Solution
from timemarch.core.types import Array
from timemarch.diagnosis.problem import Problem, Tolerance, atol_of
from timemarch.diagnosis.symptoms import sample_times

PERTURBATION = 1e-7
SATURATED = 0.1  # of a state's size: beyond this, a gap has no room to grow


def gap_levels(elapsed: Array, gap: Array, end: float) -> Array:
    """log10 of the gap in each tenth of the time up to `end`, and never falling.

    A median ignores the spike that a small delay makes in a quick passage.
    """
    evenly = np.interp(np.linspace(0, end, 400), elapsed, gap)
    medians = np.median(evenly.reshape(10, 40), axis=1)
    return np.maximum.accumulate(np.log10(medians))


def time_per_digit(levels: Array, end: float) -> float | None:
    """How long the gap takes to grow tenfold, or None if it is not exponential.

    The last tenth is about twice as late as the fifth, so between them t**p gains
    little more than 2**p. A gain of 40 is beyond every power up to the fourth.
    """
    if levels[9] - levels[4] < np.log10(40):
        return None
    first = max(2, np.count_nonzero(levels < levels[0] + 0.1) - 1)  # skip a calm start
    times = (np.arange(10) + 0.5) * end / 10
    return float(1 / np.polyfit(times[first:], levels[first:], 1)[0])


@dataclass(frozen=True)
class Growth:
    """What a perturbation of the initial condition did.

    Attributes:
        law: "bounded", "power", "unclear" or "exponential".
        pace: For exponential growth, the time in which it gains a factor of ten.
        elapsed: The times since the start at which the runs were compared.
        gap: The largest relative gap up to each of them.
    """

    law: str
    pace: float | None
    elapsed: Array
    gap: Array


def measure_growth(
    problem: Problem, method: str, tolerance: Tolerance, base: Solution, resting: Array
) -> Growth | None:
    """Repeat the run `base` from a perturbed initial condition, if possible."""
    sizes = _starting_sizes(base, tolerance, resting)
    # Uneven shares keep the perturbation off the directions that a symmetry protects.
    shares = 1 - (np.arange(len(sizes)) * 0.618034 % 1) / 2
    for sign in (1, -1):  # upward first, for a concentration; f may forbid one side
        start = problem.start + sign * PERTURBATION * shares * sizes
        perturbed = problem.run(method, tolerance, start)
        if perturbed.nsteps:
            break
    times = sample_times(perturbed, base)
    if len(times) == 1:
        return None
    # An instability may be over in a small part of the span.
    length = times[-1] - times[0]
    elapsed = np.union1d(
        abs(times - times[0]), abs(length) * np.geomspace(1e-4, 1, 500)
    )
    times = times[0] + np.sign(length) * elapsed
    states = base(times)
    scale = np.maximum(np.maximum.accumulate(np.abs(states), axis=1), sizes[:, None])
    apart = np.abs(perturbed(times) - states)
    gaps = apart / scale
    present = np.where(resting[:, None], scale, np.abs(states) + atol_of(base)[:, None])
    # Each state is judged alone, so that no other can hide or mimic its growth.
    verdicts = [_verdict(elapsed, *row) for row in zip(gaps, apart / present, resting)]
    _, _, law, pace = max(verdicts, key=lambda verdict: verdict[:2])
    return Growth(law, pace, elapsed, np.maximum.accumulate(gaps.max(axis=0)))


def _starting_sizes(base: Solution, tolerance: Tolerance, resting: Array) -> Array:
    """A state that starts at zero takes the size that it soon has, or atol/rtol."""
    soon = np.linspace(base.t_start, base.t_start + (base.t_final - base.t_start) / 50)
    least = np.maximum(atol_of(base) / tolerance.rtol, 1e-100)
    early = np.where(resting, least, np.maximum(np.abs(base(soon)).max(axis=1), least))
    start = np.abs(base.y[:, 0])
    return np.where(start > atol_of(base), start, early)


def _verdict(
    elapsed: Array, gap: Array, present_gap: Array, is_resting: bool
) -> tuple[int, float, str, float | None]:
    """Two numbers that rank one state's verdict, then its law and its pace."""
    # Below this lie the errors of the two runs.
    gap, present_gap = np.maximum([gap, present_gap], PERTURBATION / 10)

    def outruns_the_state(end: float) -> bool:
        """A state that recovers from a deep trough carries its gap up with it."""
        levels = gap_levels(elapsed, present_gap, end)
        return bool(levels[9] - levels[4] > 1)

    # A resting state has no size of its own at which the gap must level off.
    top = gap.max() / 3 if is_resting else min(gap.max() / 3, SATURATED)
    if end := elapsed[np.argmax(gap >= top)]:
        levels = gap_levels(elapsed, gap, end)
        if (pace := time_per_digit(levels, end)) and outruns_the_state(end):
            # The first to take off sets the pace: others may follow its square.
            return 3, -elapsed[np.argmax(gap > 1000 * gap[0])], "exponential", pace
    levels = gap_levels(elapsed, gap, elapsed[-1])
    has_saturated = not is_resting and levels[9] > max(
        np.log10(SATURATED), levels[0] + 1
    )
    if has_saturated or (levels[9] - levels[4] > 1 and outruns_the_state(elapsed[-1])):
        return 2, 0, "unclear", None
    keeps_growing = levels[9] - levels[2] > 0.3 and levels[9] - levels[4] > 0.15
    return (1, 0, "power", None) if keeps_growing else (0, 0, "bounded", None)
