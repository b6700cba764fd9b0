"""The result that every solver returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.types import Array

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


@dataclass(kw_only=True, eq=False, repr=False)
class Solution:
    """Times, states, work counts and the reason for stopping.

    Call it, as `solution(t)`, for values between the steps.

    Attributes:
        t: The ends of the steps, or the times of `t_eval` that the run reached.
            A terminal event adds its own time at the end.
        y: The states at those times, of shape (states, times).
        names: A name for each state, if the solver was given any.
        t_start: Where the run began.
        t_final: Where the run stopped, whatever `t_eval` was.
        y_final: The state at `t_final`.
        reason: "end" of the span, a terminal "event", "failed" or "interrupted".
        message: The reason as a sentence.
        error_kind: For a failed run, the `kind` of its `IntegrationError`.
        t_events: For each event function, the times at which it fired.
        y_events: For each event function, the states there, one to a row as in
            SciPy. So a function that takes `y` needs `y_events[0].T`.
        atol: For an adaptive run of `solve`, the smallest `atol` that each state had.
        nfev: Calls of the right-hand side, all of them.
        njev: Jacobians evaluated.
        nlu: Matrices factored.
        nsteps: Accepted steps.
        nrejected: Rejected steps.
        rejected: The start time and size of each rejected step, one to a row.
            Like the accepted steps, they are dropped under `t_eval`.
        interpolant: Gives the states at an array of times, one to a row.
    """

    t: Array
    y: Array
    t_start: float
    t_final: float
    y_final: Array
    names: tuple[str, ...] | None = None
    reason: str = "end"
    message: str = "Reached the end of the time span."
    error_kind: str | None = None
    t_events: list[Array] = field(default_factory=list)
    y_events: list[Array] = field(default_factory=list)
    atol: Array | None = None
    nfev: int = 0
    njev: int = 0
    nlu: int = 0
    nsteps: int = 0
    nrejected: int = 0
    rejected: Array = field(default_factory=lambda: np.empty((0, 2)))
    interpolant: Callable[[Array], Array] | None = None

    @property
    def success(self) -> bool:
        """False only for the partial run that an error carries."""
        return self.reason not in ("failed", "interrupted")

    @property
    def status(self) -> int:
        """As in SciPy: 0 at the end of the span, 1 at a terminal event, else -1."""
        return {"end": 0, "event": 1}.get(self.reason, -1)

    @property
    def sol(self) -> "Solution | None":
        """As in SciPy: what to call between the steps, if they were kept."""
        return None if self.interpolant is None else self

    def __getitem__(self, name: str) -> Array:
        """The state of this name at all times, or as in SciPy an attribute."""
        if self.names and name in self.names:
            return self.y[self.names.index(name)]
        if isinstance(name, str) and hasattr(self, name):
            return getattr(self, name)
        hint = (
            f"one of {', '.join(self.names)}" if self.names else "given as names=[...]"
        )
        raise KeyError(f"{name!r:.40} is no state's name, {hint}. The states are in .y")

    __iter__ = None  # or Python would count through `__getitem__`

    def to_pandas(self) -> "pandas.DataFrame":
        """A table with one row for each time of `t`, and one column for each state."""
        try:
            import pandas
        except ModuleNotFoundError as error:
            error.add_note("to_pandas needs it: pip install pandas")
            raise
        index = pandas.Index(self.t, name="t")
        return pandas.DataFrame(self.y.T.copy(), index, self._labels())

    def _labels(self) -> Sequence[str]:
        return self.names or [f"y[{i}]" for i in range(len(self.y))]

    def __call__(self, t: ArrayLike) -> Array:
        """The state at one time, or the states at several as (states, times)."""
        if self.interpolant is None:
            raise ValueError(
                "This run was given t_eval, so its steps were not kept. "
                "Solve again with dense=True to get values between the output times."
            )
        times = checks.numbers("t", t)
        low, high = sorted((self.t_start, self.t_final))
        slack = checks.rounding_slack(low, high)
        outside = times[(times < low - slack) | (times > high + slack)]
        if outside.size:
            raise ValueError(f"t = {outside[0]} lies outside the run, [{low}, {high}]")
        values = self.interpolant(np.clip(times, low, high))
        return values[0] if np.ndim(t) == 0 else values.T

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self.y_final)} states from t = "
            f"{self.t_start:g} to {self.t_final:g}, {self.nsteps} steps, "
            f"{self.nfev} evaluations. {self.message}>"
        )

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        work = {
            "steps": self.nsteps,
            "rejected": self.nrejected,
            "evaluations": self.nfev,
            "Jacobians": self.njev,
            "factorizations": self.nlu,
            "events": sum(map(len, self.t_events)),
        }
        rows = {
            "Time": f"from {self.t_start:g} to {self.t_final:g}",
            "Last state": np.array2string(self.y_final, precision=6, threshold=8),
            "Work": ", ".join(f"{name} {n:,}" for name, n in work.items() if n),
        }
        lines = "".join(f"<br>{name}: {escape(text)}" for name, text in rows.items())
        return f"<p><b>{type(self).__name__}.</b> {escape(self.message)}{lines}</p>"

    def plot(
        self, labels: Sequence[str] | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw each state against time, and return the axes.

        Args:
            labels: A name for each state, for the legend; by default `names`.
            ax: Matplotlib axes to draw in; by default new ones.

        A complex state is drawn as its real part, and its imaginary part dashed.
        """
        import matplotlib.pyplot as plt

        names = labels or self._labels()
        if len(names) != len(self.y):
            raise ValueError(f"labels must name each of the {len(self.y)} states")
        t, y = self.t, self.y
        if self.interpolant is not None and len(t) < 1000:  # long steps look ragged
            between = np.linspace(self.t_start, self.t_final, 1000)
            between = np.setdiff1d(between, t)
            order = np.argsort(np.append(t, between), kind="stable")
            t, y = np.append(t, between)[order], np.hstack([y, self(between)])[:, order]
        ax = ax or plt.subplots()[1]
        for name, state in zip(names, y):
            (line,) = ax.plot(t, state.real, label=name)
            if np.iscomplexobj(state):
                ax.plot(t, state.imag, "--", color=line.get_color())
        ax.set(xlabel="time", ylabel="state")
        if labels or len(names) <= 8:
            ax.legend()
        return ax
