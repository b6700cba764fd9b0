"""Refuses a run that cannot fit its budget of steps or memory, or stops it early."""

import math

import numpy as np

from timemarch.core import checks
from timemarch.core.dense import StepBlock
from timemarch.core.errors import ArgumentValueError, IntegrationError
from timemarch.core.types import Array, Rhs
from timemarch.marching.backend import PLAIN, Backend
from timemarch.marching.grids import MAX_FIXED_STEPS, Segment, affordable_steps
from timemarch.marching.randomness import require_deterministic

MOST_NUMBERS = 250_000_000  # two gigabytes
NUMBERS_PER_VALUE = 5  # a kept value, and its step's polynomial
MAX_ADAPTIVE_STEPS = 1_000_000
LONGEST_WINDOW = 16_000  # steps between two looks at the pace
RANDOM_TESTS = 8  # over a long run of fixed steps; adaptive ones test with their pace
HOPELESS = 100  # times the budget

_ADVICE = (
    "If the problem is stiff, use an implicit method, and check any jac or sparsity; "
    "otherwise loosen the tolerances or raise max_steps."
)


def require_steps(max_step: float, span: float, budget: float, name: str) -> float:
    """The fewest steps that cover `span`, which must be within the budget `name`."""
    if (needed := abs(span) / max_step) > budget + 0.5:
        raise ArgumentValueError(
            f"max_step = {max_step:g} needs at least {needed:.3g} steps, and {name} "
            f"allows {budget:,}. Take a larger max_step, or a shorter t_span."
        )
    return needed


def check_memory(states: int, outputs: int, kept_steps: float = 0) -> None:
    """Refuse output that would hold more than `MOST_NUMBERS`."""
    if states * (outputs + NUMBERS_PER_VALUE * kept_steps) > MOST_NUMBERS:
        raise ArgumentValueError(
            f"{states:,} states at {outputs + kept_steps:,.0f} times take more than "
            "2 GB of memory. Ask for fewer times with t_eval, and leave dense out."
        )


def check_memory_in_run(states: int, kept_steps: int, t: float) -> None:
    """The same in mid-run, for steps that could not be foreseen."""
    if states * NUMBERS_PER_VALUE * kept_steps > MOST_NUMBERS:
        cause = "keeping more steps would take over 2 GB of memory. Give t_eval, "
        raise IntegrationError(cause + "and leave dense out.", t, "budget")


def rhs_jumps_ahead(f: Rhs, t: float, y: Array, h: float) -> bool:
    """Whether f is discontinuous in y within a few steps h of this state.

    Bisection keeps the half in which f changes more. If f is continuous, the change
    vanishes with the interval. Each component is measured by its own first change.
    """
    f_near = f(t, y)
    near, far = y, y + 8 * h * f_near
    f_far = f(t, far)
    whole = np.abs(f_far - f_near)
    whole[whole <= 1e-6 * np.abs(f_near)] = np.inf  # too near to rounding

    def change(a: Array, b: Array) -> float:
        return float((np.abs(a - b) / whole).max())

    for _ in range(24):
        middle = (near + far) / 2
        f_middle = f(t, middle)
        if change(f_middle, f_near) > change(f_far, f_middle):
            far, f_far = middle, f_middle
        else:
            near, f_near = middle, f_middle
    return change(f_far, f_near) > 0.5


class Budget:
    """Enforces `max_steps`, and stops early when the pace cannot meet it.

    An infinite budget is for a family that counts something other than steps.
    """

    def __init__(
        self,
        max_steps: float | None,
        segments: list[Segment],
        step: float | None = None,
        f: Rhs | None = None,
        backend: Backend = PLAIN,
    ) -> None:
        if max_steps is None:
            max_steps = MAX_ADAPTIVE_STEPS if step is None else MAX_FIXED_STEPS
        elif max_steps != math.inf:
            max_steps = checks.count("max_steps", max_steps)
        needed = 0 if step is None else affordable_steps(step, segments, max_steps)
        self._random_interval = max(32, needed // RANDOM_TESTS + 1)
        t0, self._t_end = (
            (segments[0].start, segments[-1].end) if segments else (0.0, 0.0)
        )
        self._f, self.limit, self._attempts = f, max_steps, 0
        self._is_fixed = step is not None
        self._watches = step is None and max_steps != math.inf
        self._recent = self._long_ago = (0, t0)
        self._window = self._shortest = backend.steps_per_check
        self._suspicions, self._needed_before = 0, 0.0
        self._span, self._next_random_test = self._t_end - t0, self._random_interval

    def steps_remaining(self) -> int:
        """How many steps a loop may try before the next look."""
        if not self._watches:
            return MAX_FIXED_STEPS
        return int(min(self._recent[0] + self._window, self.limit)) - self._attempts

    def spend(self, steps: StepBlock) -> None:
        """Count a block, and raise if the run should be given up at its end."""
        if self._watches:
            self._attempts += len(steps) + len(steps.rejected)
            if self.steps_remaining() <= 0 and steps.t[-1] != self._t_end:
                self._look(float(steps.t[-1]), steps.y[-1])
        elif self._f and self._is_fixed:
            self._attempts += len(steps)
            while (back := self._attempts - self._next_random_test) >= 0:
                t, y = float(steps.t[-1 - back]), steps.y[-1 - back]
                require_deterministic(self._f, t, y, self._span)
                self._next_random_test += self._random_interval

    def _needed(self, since: tuple[int, float], t: float) -> float:
        covered = max(abs(t - since[1]), 1e-300)
        return (self._attempts - since[0]) * abs(self._t_end - t) / covered

    def _look(self, t: float, y: Array) -> None:
        attempts, budget = self._attempts, self.limit
        if self._f:
            require_deterministic(self._f, t, y, self._span)
        if attempts >= budget:
            cause = f"all {budget:,} steps of max_steps are used. {_ADVICE}"
            raise IntegrationError(cause, t, "budget")
        h = (t - self._recent[1]) / self._window
        if self._needed(self._recent, t) <= budget - attempts:
            self._window, self._suspicions = min(attempts, LONGEST_WINDOW), 0
        else:
            self._window = self._shortest
            self._suspicions += bool(self._f and rhs_jumps_ahead(self._f, t, y, h))
        if self._suspicions == 2:
            raise IntegrationError(
                f"the solution chatters across a jump in f, in steps of {abs(h):.1g}. "
                "Dry friction and other switches need a hybrid model, with one mode "
                "for each side of the jump and one for sticking to it.",
                t,
                "chatter",
            )
        self._recent = (attempts, t)
        if attempts - self._long_ago[0] >= budget // 20:
            needed = self._needed(self._long_ago, t)
            # Steps that keep growing, as in a reaction, may yet cover any span.
            steady = needed > self._needed_before / 2 > 0
            if steady and needed > HOPELESS * budget:
                cause = f"at this pace the run needs {needed:.1g} more steps, and "
                cause += f"max_steps is {budget:,}. {_ADVICE}"
                raise IntegrationError(cause, t, "budget")
            self._long_ago, self._needed_before = (attempts, t), needed
