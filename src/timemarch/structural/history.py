"""The history of a structure's internal state, such as its plastic deformations."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from timemarch.core.solution import Solution
from timemarch.core.types import Array
from timemarch.marching.budget import check_memory, check_memory_in_run
from timemarch.marching.lines import MOST_STEPS
from timemarch.structural.nonlinear import InternalForce


@dataclass(kw_only=True, eq=False, repr=False)
class StructureSolution(Solution):
    """The `Solution` of a `Structure` that has an internal `state`.

    Attributes:
        state: The internal state at the times `t`, which run along its last axis.
        state_final: The one at `t_final`. With `y_final`, it continues the run.
    """

    state: Array
    state_final: Array


class StateHistory:
    """Records the state that `force` commits, at the steps' ends or at `t_eval`.

    Within a step the state is that of a trial from the step's beginning. Interpolation
    would spoil a state that is a flag or a count.
    """

    def __init__(
        self, force: InternalForce, t0: float, t1: float, t_eval: Array | None
    ) -> None:
        assert force.state is not None
        self._force, self._sign = force, 1.0 if t1 >= t0 else -1.0
        self._size = force.state.size
        self._t_eval, self._outputs = t_eval, []
        if t_eval is not None:
            check_memory(self._size, len(t_eval), 0)
            self._outputs = [force.state] * np.count_nonzero(t_eval == t0)
        # A run can end anywhere in the latest block of steps.
        most = None if t_eval is None else MOST_STEPS + 1
        self._steps = deque([(t0, force.state)], most)

    def add(self, t: float, x: Array, t_new: float, x_new: Array) -> None:
        """Record the step that has just been committed."""
        if self._t_eval is None:
            check_memory_in_run(self._size, len(self._steps), t)
        assert self._force.state is not None
        before = self._steps[-1][1]
        self._steps.append((t_new, self._force.state))
        for time in () if self._t_eval is None else self._t_eval[len(self._outputs) :]:
            if self._sign * (time - t_new) > 0:
                break
            between = x + (time - t) / (t_new - t) * (x_new - x)
            state = self._force.state
            self._outputs.append(
                state if time == t_new else self._force.trial(between, before)
            )

    def fields(self, t: Array, t_final: float, x_final: Array) -> dict[str, Array]:
        """What `StructureSolution` adds to a result with the output times `t`."""
        time, final = next(
            step
            for step in reversed(self._steps)
            if self._sign * (step[0] - t_final) <= 0
        )
        if time != t_final:
            final = self._force.trial(x_final, final)
        states = [z for _, z in self._steps] if self._t_eval is None else self._outputs
        states = states[: np.count_nonzero(t != t_final)]
        states += [final] * (len(t) - len(states))
        history = np.reshape(states, (len(t), *final.shape))
        return {"state": np.moveaxis(history, 0, -1), "state_final": final.copy()}
