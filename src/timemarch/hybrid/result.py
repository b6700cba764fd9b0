"""The result of a hybrid run, which knows the modes that it passed through."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.solution import Solution
from timemarch.core.types import Array


@dataclass(kw_only=True, eq=False, repr=False)
class HybridSolution(Solution):
    """A `Solution` with the history of its modes.

    `t_events` has one array for each transition, counted through the modes in
    order, then one for each of `events`, and last one for each of `time_events`.
    `y_events` holds the states just before the jumps. At a jump `t` holds the time
    twice, and `solution(t)` gives the state after it.

    Attributes:
        modes: The modes in the order visited. A jump within a mode adds none.
        t_modes: The time at which each of them began.
        t_zeno: The times at which events accumulated and a rest mode took over.
    """

    modes: list[str]
    t_modes: Array
    t_zeno: Array

    @property
    def mode_history(self) -> list[tuple[float, str]]:
        """The pairs (time of entry, mode)."""
        return list(zip(self.t_modes.tolist(), self.modes))

    def mode_at(self, t: ArrayLike) -> str | Array:
        """The mode's name at one time, or an array of names at several."""
        times = checks.numbers("t", t)
        outside = times[(times < self.t_start) | (times > self.t_final)]
        if outside.size:
            raise ValueError(
                f"t = {outside[0]} lies outside the run, "
                f"[{self.t_start}, {self.t_final}]"
            )
        names = np.array(self.modes)[np.searchsorted(self.t_modes, times, "right") - 1]
        return str(names[0]) if np.ndim(t) == 0 else names
