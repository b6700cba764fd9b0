"""The measurements behind `check`. None of them needs the true solution."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from timemarch.core.errors import IntegrationError
from timemarch.core.solution import Solution
from timemarch.core.types import Array
from timemarch.diagnosis.problem import Problem
from timemarch.marching.budget import rhs_jumps_ahead


def relative_gap(times: Array, y: Array, better: Array) -> Array:
    """At each time, the largest gap so far, as a fraction of its own state's size."""
    sizes = np.abs(better)
    elapsed = np.abs(times - times[0])
    evenly = np.searchsorted(elapsed, np.linspace(0, elapsed[-1], 101))
    typical = np.median(sizes[:, evenly], axis=1, keepdims=True)
    scale = np.maximum(np.maximum.accumulate(sizes, axis=1), typical)
    gap = np.abs(y - better) / np.maximum(scale, 1e-300)
    return np.maximum.accumulate(gap.max(axis=0))


def sample_times(run: Solution, other: Solution) -> Array:
    """Times that both runs reached: even ones, and more where `run` is quick."""
    t0 = run.t_start
    end = min(run.t_final, other.t_final, key=lambda t: abs(t - t0))
    own = run.t[:: max(1, run.nsteps // 1000)]
    times = np.union1d(np.linspace(t0, end, 400), own[abs(own - t0) <= abs(end - t0)])
    return times if end >= t0 else times[::-1]


def is_stiff(problem: Problem, run: Solution) -> bool:
    """Whether stability, not accuracy, has limited most steps of an explicit run.

    Such a step has h λ near the edge of the region, -3.3, for a strongly damped mode.
    """
    if run.nsteps <= 300:  # a short run is cheap, whatever has limited its steps
        return False
    # Of a run that was given up, the last steps tell what held it back.
    first = max(0, run.nsteps - 1000) if run.error_kind == "budget" else 0
    pace, limited = float(np.diff(run.t[-100:]).mean()), 0
    try:
        if rhs_jumps_ahead(problem.rhs, run.t_final, run.y_final, pace):
            return False  # differences across a jump look like a huge eigenvalue
        for n in np.linspace(first, run.nsteps - 1, 20).astype(int).tolist():
            h = run.t[n + 1] - run.t[n]
            z = h * problem.fast_eigenvalues(run.t[n], run.y[:, n])
            limited += bool(np.any((np.abs(z) > 2) & (z.real < -0.5)))
    except IntegrationError:
        return False
    return limited > 10


def resting_states(judged: Solution, tight: Solution, atol: Array) -> Array:
    """Which states cannot be told from zero: they have no size, and so no digits.

    Such a state stays below `atol`, or shrinks with the tolerance as noise does.
    """
    size, rough_size = (np.abs(run.y).max(axis=1) for run in (tight, judged))
    is_noise = (size < rough_size / 100) & judged.success & tight.success
    return (tight.y[:, 0] == 0) & ((size <= atol) | is_noise)


def falls_below(run: Solution, end: float, atol: Array) -> dict[int, float]:
    """For each state that sinks below `atol` and stays a while, the time of it."""
    times = np.linspace(run.t_start, end, 1001)
    below = np.abs(run(times)) < atol[:, None]
    stays = np.asarray(sliding_window_view(below, 20, axis=1).all(axis=2))
    falls = stays[:, 1:] & ~below[:, : stays.shape[1] - 1]
    return {
        i: float(times[1 + np.flatnonzero(row)[-1 if below[i, -1] else 0]])
        for i, row in enumerate(falls)
        if row.any()
    }
