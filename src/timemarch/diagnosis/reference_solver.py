"""A reference solution, from a solver of SciPy's that shares no code with ours."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array
from timemarch.diagnosis.problem import Problem
from timemarch.marching.grids import split_at_breakpoints


def reference_states(
    problem: Problem,
    name: str,
    rtol: float,
    atol: Array,
    times: Array,
    fewest_steps: int,
) -> Array:
    """The states by the solver `name`, at as many of `times` as it reaches."""
    elapsed, rows = np.abs(times - times[0]), [problem.start.view(float)]
    steps = _steps(
        problem, name, rtol, atol, float(times[0]), float(times[-1]), fewest_steps
    )
    # SciPy answers a Jacobian that is not finite with a ValueError.
    with (
        warnings.catch_warnings(action="ignore"),
        suppress(IntegrationError, ValueError),
    ):
        for t, origin, solver in islice(steps, problem.max_steps):
            due = times[len(rows) : elapsed.searchsorted(abs(t - times[0]), "right")]
            if due.size:
                rows.extend(solver.dense_output()(due - origin).T)
    problem.rhs.confine(*problem.span)
    return np.array(rows).view(problem.start.dtype).T


def _steps(
    problem: Problem,
    name: str,
    rtol: float,
    atol: Array,
    t0: float,
    t1: float,
    fewest_steps: int,
) -> Iterator[tuple[float, float, Any]]:
    """After each good step: its end, the zero of the solver's clock, and the solver."""
    import scipy.integrate  # slow to load

    # These solvers know no complex numbers, so they get pairs of real ones.
    kind, y = problem.start.dtype, problem.start.view(float)
    atol = atol.repeat(len(y) // len(problem.start))
    for segment in split_at_breakpoints(
        t0, checks.breakpoints(problem.breakpoints, t0, t1), t1
    ):
        problem.rhs.confine(segment.t_start_inner, segment.t_end_inner)

        def derivative(s: float, y: Array, origin: float = segment.start) -> Array:
            return problem.rhs(origin + s, np.array(y).view(kind)).view(float)

        solver = getattr(scipy.integrate, name)(
            derivative,
            0.0,  # far from zero, rounding would spoil the first steps
            y,
            segment.end - segment.start,
            rtol=rtol,
            atol=atol,
            max_step=abs(t1 - t0) / fewest_steps,
            **problem.reference_options(segment.start),
        )
        while solver.status == "running":
            solver.step()
            if solver.status == "failed" or not np.isfinite(solver.y).all():
                return
            t = segment.start + solver.t if solver.status == "running" else segment.end
            yield t, segment.start, solver
        y = solver.y
