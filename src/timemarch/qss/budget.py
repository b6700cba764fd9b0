"""Ends a run that is getting nowhere, and says why."""

from itertools import pairwise

from timemarch.core.errors import IntegrationError
from timemarch.marching.backend import Backend

MAX_PLAIN_EVENTS = 1_000_000
MAX_COMPILED_EVENTS = 50_000_000
HOPELESS = 100  # times the budget
MAX_NUMBERS_KEPT = 125_000_000  # a gigabyte

_ADVICE = (
    "The solution may blow up here, the quantum may be too small, or the method may "
    "be chattering: try liqss2 on a stiff problem, and a hybrid model if f switches."
)


class Budget:
    """Watches the iterations that a run takes: its events, and its refreshes of f.

    Without a `limit` of the caller's own, it also gives up early: when the events
    crowd toward one instant, as they do where a solution blows up, and when their
    steady pace cannot reach the end, unless an event `may_stop` the run.
    """

    def __init__(
        self, limit: int | None, backend: Backend, size: int, may_stop: bool
    ) -> None:
        usual = MAX_COMPILED_EVENTS if backend.is_compiled else MAX_PLAIN_EVENTS
        self.limit, self._foresees, self._may_stop = limit or usual, not limit, may_stop
        self._patience = 2000 + 20 * size
        self._moved = (0, float("nan"))
        self._next_check = self._patience
        self._times: list[float] = []
        self._history: list[tuple[int, float]] = []  # iterations, and the time then

    def check(self, iterations: int, t: float, t_end: float, numbers_kept: int) -> None:
        """Raise if the run, now at `t` after these `iterations`, should not go on."""
        if t != self._moved[1]:
            self._moved = (iterations, t)
        elif iterations - self._moved[0] > self._patience:
            raise IntegrationError(
                "events keep coming, but time stands still. The rule lacks hysteresis, "
                "or a state crosses its quantum within the rounding error of t.",
                t,
                "chatter",
            )
        if iterations >= self.limit:
            raise IntegrationError(
                f"the budget of max_events = {self.limit:,} is spent. {_ADVICE}",
                t,
                "budget",
            )
        if numbers_kept > MAX_NUMBERS_KEPT:
            raise IntegrationError(
                "keeping every event would take more than a gigabyte. Give t_eval, "
                "and leave dense out.",
                t,
                "budget",
            )
        if self._foresees and iterations >= self._next_check:
            self._next_check = 2 * iterations
            self._times.append(t)
            if self._crowding(iterations, t_end):
                raise IntegrationError(
                    f"the events are crowding toward one instant. {_ADVICE} "
                    "To go on regardless, set max_events.",
                    t,
                    "zeno",
                )
        last = self._history[-1][0] if self._history else -self.limit
        if self._foresees and iterations - last >= self.limit // 200:
            self._check_pace(iterations, t, t_end)

    def _check_pace(self, iterations: int, t: float, t_end: float) -> None:
        """Compare the pace in the two halves of the run so far.

        A transient that will die away within the budget changes it by at least half
        the share of the budget that is spent.
        """
        self._history.append((iterations, t))
        if len(self._history) > 2 and not self._may_stop:
            first, middle = self._history[0], self._history[len(self._history) // 2]
            early, late = (
                abs(b[1] - a[1]) / (b[0] - a[0])
                for a, b in pairwise([first, middle, (iterations, t)])
            )
            is_steady = abs(late - early) < late * iterations / self.limit / 4
            needed = abs(t_end - t) / late if is_steady else 0.0
            if needed > HOPELESS * self.limit:
                raise IntegrationError(
                    f"at this pace the run needs {needed:.1g} more events, and "
                    f"max_events is {self.limit:,}. {_ADVICE} "
                    "To go on regardless, set max_events.",
                    t,
                    "budget",
                )

    def _crowding(self, iterations: int, t_end: float) -> bool:
        """Whether three doublings of the work have each gained less than the last."""
        times = self._times[-5:]
        gains = [abs(b - a) for a, b in pairwise(times)]
        if len(gains) < 4 or any(b > 0.75 * a for a, b in pairwise(gains)):
            return False
        return abs(t_end - times[-1]) * iterations / 2 > self.limit * gains[-1]
