"""`solve_itti`: the transient time integration method of Yan, Ren and colleagues.

The formulas are reconstructed from the paper's text; Chapter 11 derives them.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.dense import StepBlock
from timemarch.core.errors import (
    ArgumentTypeError,
    ArgumentValueError,
    IntegrationError,
)
from timemarch.core.solution import Solution
from timemarch.core.types import Array
from timemarch.marching import grids
from timemarch.marching.drive import StepsRemaining, drive
from timemarch.marching.segments import Segment, split_at_breakpoints
from timemarch.precise.blocks import SeriesIntegrator, checked_degree, starting_state
from timemarch.precise.exponential import (
    doublings_for,
    forced_response,
    precise_increment,
    require_digits,
)
from timemarch.precise.loops import Memory, march_itti
from timemarch.precise.memory import read_history, read_lags, remember
from timemarch.precise.recurrences import recurrences
from timemarch.precise.splitting import split
from timemarch.precise.steps import (
    Operators,
    hermite_piece,
    itti_step,
    linear_piece,
    romberg_rule,
)
from timemarch.symbolic.systems import read_equations

MAX_ROMBERG = 10
PIECES = {"hermite": hermite_piece, "linear": linear_piece}


def solve_itti(
    equations: Mapping[Any, Any],
    t_span: ArrayLike,
    y0: ArrayLike,
    *,
    time: sp.Symbol | None = None,
    step: float,
    lagged: Mapping[Any, Any] | None = None,
    history: Any = None,
    interpolation: Any = "hermite",
    parameters: Mapping[Any, Any] | None = None,
    degree: int = 3,
    romberg: int = 2,
    t_eval: ArrayLike | None = None,
    dense: bool = False,
    events: Any = (),
    breakpoints: ArrayLike = (),
    max_steps: int = grids.MAX_FIXED_STEPS,
    method: Callable[..., None] = itti_step,
    quadrature: Callable[[int], tuple[Array, Array]] = romberg_rule,
    increment: Callable[[Array, int], Array] = precise_increment,
    compiled: bool = False,
    progress: bool = False,
) -> Solution:
    """Solve equations with a linear part, a force, a nonlinear rest and delays.

    The linear part is integrated exactly, and so is a force made of polynomials,
    harmonics and exponentials. The rest is expanded in a Taylor series at each step.

    Args:
        equations: `{state: slope}` in SymPy, in the order of `y0`.
        t_span: The first and the last time. Without delays the run may go backward.
        y0: The starting state.
        time: The symbol for time, if the equations hold it.
        step: The step size. It should divide each delay, and may not exceed one.
        lagged: `{symbol: (state, delay)}` for each delayed value in `equations`.
        history: The whole state before the start: numbers, SymPy expressions or a
            function of time. By default it is `y0`, from which it may differ.
        interpolation: How the past is read: "hermite" (order 4), "linear" (order 2),
            or your own version of `hermite_piece`.
        parameters: A value for each other symbol. New values compile nothing.
        degree: The degree of the nonlinear rest's Taylor polynomial, from 0 to 60.
        romberg: Romberg's m, from 0 to 10. The rule has 2^m + 1 nodes.
        t_eval: The times to report. Between steps the values come from Hermite's
            cubic, which is only accurate if `step` resolves the motion.
        breakpoints: Times at which steps must end. With delays they must lie on the
            grid, because the past is kept at even steps.
        dense, events, max_steps, progress: As for `solve`.
        method: Your own version of `itti_step`.
        quadrature: Your own version of `romberg_rule`.
        increment: Your own version of `precise_increment`.
        compiled: Let Numba compile the recurrences, the method and the loop.

    Raises:
        IntegrationError: The run diverged; `.partial` holds what was done.

    >>> t, y, w = sp.symbols("t y w")
    >>> run = solve_itti({y: -w}, (0, 2), [1], time=t, step=0.5, lagged={w: (y, 1)})
    >>> run.y.round(12) + 0
    array([[ 1.   ,  0.5  ,  0.   , -0.375, -0.5  ]])
    """
    if lagged is not None and not isinstance(lagged, Mapping):
        raise ArgumentTypeError("lagged must be a dict, {symbol: (state, delay)}")
    if history is not None and not lagged:
        raise ArgumentValueError("history is given, but lagged names no delayed value")
    t0, t1 = checks.span(t_span, forward_only=bool(lagged))
    lagged = lagged or {}
    given, values = read_equations("equations", equations, time, parameters, [*lagged])
    start, parts = starting_state(y0, given), split(system := given.renamed())
    code = recurrences(system, parts.rest + parts.z)
    lags = read_lags(lagged, list(equations), parameters)
    matrices, rule = parts.matrices(values, len(lags)), _rule(quadrature, romberg)
    step, budget = checks.positive("step", step), checks.count("max_steps", max_steps)
    total = grids.affordable_steps(step, split_at_breakpoints(t0, [], t1), budget)
    for t in checks.breakpoints(breakpoints, t0, t1) if lags else ():
        if t != t1 and abs(math.remainder(t - t0, step)) > checks.rounding_slack(t0, t):
            raise ArgumentValueError(
                f"breakpoints holds {t}, which lies between two steps. With delays "
                "ITTI keeps the past at even steps: change step, or use tm.solve_dde."
            )
    past = start if history is None else history
    past = read_history(past, len(start), given.time, parameters)
    piece = checks.named_or_own("interpolation", interpolation, PIECES)
    functions = code.expand, checks.function("method", method), piece
    integrator = _IttiIntegrator(march_itti, *functions, terms=4, compiled=compiled)
    integrator.step, integrator.values = step, values
    integrator.table = code.table(t0, start, checked_degree(degree, 0) + 1)
    integrator.memory = remember(lags, past, t0, math.copysign(step, t1 - t0), total)
    increment = checks.function("increment", increment)
    integrator.peaks = np.array([np.abs(start), 0 * start])
    integrator.operators = cache(partial(_operators, *matrices, rule, increment))
    integrator.misses = cache(partial(_misses, matrices[0], integrator.operators))
    output = t_eval, dense, events, breakpoints, progress
    return drive(integrator, (t0, t1), start, *output, max_steps=budget)


class _IttiIntegrator(SeriesIntegrator):
    step: float
    values: Array
    table: Array
    memory: Memory
    operators: Callable[[float], Operators]
    misses: Callable[[float], Array]
    peaks: Array  # the largest sizes so far of each state, and of what pushes it
    taken = 0

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        h, c, earlier = self.memory.h, self.table, self.taken
        total = grids.step_count(segment.start, segment.end, self.step)
        last = segment.end - (segment.start + h * (total - 1))
        is_whole = abs(last - h) <= checks.rounding_slack(segment.start, segment.end)
        while (done := self.taken - earlier) < total:
            whole = total - done - (not is_whole)
            times = grids.grid_times(
                segment, self.step, done, self.block(y, min(steps_remaining(), whole))
            )
            operators = self.operators(h if whole else last)
            at_nodes = np.zeros((len(operators.s) + 1, len(self.memory.source)))
            arguments = (
                c,
                self.values,
                operators,
                self.memory,
                at_nodes,
                self.peaks,
                self.taken,
            )
            is_good, t, y = yield from self.run(times, y, *arguments)
            self.taken += len(times) - 1
            if not is_good:
                bad = int(np.argmin(np.isfinite(c[:2, : len(y)]).all(axis=0)))
                raise IntegrationError(
                    f"the run diverged: component {bad} of the state or its slope is "
                    "not finite. The solution blows up or leaves the domain of the "
                    "equations, or the step is too large: ITTI is explicit in its "
                    "nonlinear and delayed terms.",
                    t,
                    "not_finite",
                )
            self._require_resolved(h if whole else last, t)

    def _require_resolved(self, h: float, t: float) -> None:
        sizes, pushes = self.peaks
        if (bad := np.flatnonzero(self.misses(h) * pushes > 0.01 * sizes)).size:
            raise IntegrationError(
                f"step = {abs(h):g} is too long for the quadrature. The linear part is "
                f"so fast that state {bad[0]} errs by over a hundredth of its size in "
                "one step. Take a shorter step, or raise romberg.",
                t,
                "unresolved",
            )


def _rule(quadrature: Any, romberg: Any) -> tuple[Array, Array]:
    m = checks.count("romberg", romberg, 0)
    if m > MAX_ROMBERG:
        raise ArgumentValueError(f"romberg must be at most {MAX_ROMBERG}, not {m}")
    checks.function("quadrature", quadrature)
    nodes, weights = (checks.state(row, "quadrature") for row in quadrature(m))
    if len(nodes) != len(weights) or nodes.min() < 0 or nodes.max() > 1:
        raise ArgumentValueError(
            "quadrature must return nodes in [0, 1] and a weight for each"
        )
    return nodes, weights


def _operators(
    H: Array,
    G: Array,
    J: Array,
    C: Array,
    rule: tuple[Array, Array],
    increment: Callable[[Array, int], Array],
    h: float,
) -> Operators:
    N, I = doublings_for(H * h), np.eye(len(H))
    W = [h * w * (I + increment(H * h * (1 - s), N)) for s, w in zip(*rule)]
    P = forced_response(H, G, J, h, increment)
    S = increment(H * h, N)
    if increment is precise_increment:
        require_digits("the linear part over one step", H * h, I + S)
    # One layout for every problem, so that Numba sees the same types.
    parts = (S, P, W, C, h * rule[0])
    return Operators(*(np.array(segment, float, order="C") for segment in parts))


def _misses(H: Array, operators: Callable[[float], Operators], h: float) -> Array:
    """The rule's error on each state's response to a unit push, where it is gross."""
    if np.linalg.norm(H * h, 1) < 2:  # any error is then the usual one of a crude rule
        return np.zeros(len(H))
    exact = forced_response(H, np.eye(len(H)), 0 * H, h, precise_increment).diagonal()
    terms = operators(h).W.diagonal(axis1=1, axis2=2)
    miss = np.abs(terms.sum(axis=0) - exact)
    return miss * (miss > 0.02 * np.abs(terms).sum(axis=0))
