"""What `check` found, as text and as a figure."""

import textwrap
from dataclasses import dataclass, field
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from timemarch.core.solution import Solution
from timemarch.core.types import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USABLE_ERROR = 1e-2
FAITHFUL = 1e-3  # a larger relative error raises an alarm


@dataclass(frozen=True)
class Finding:
    """One alarm.

    Attributes:
        kind: "switching", "singular", "undefined" (f has no finite value ahead),
            "unfinished", "stiff", "chaotic" (or unstable), "inaccurate",
            "disagreement", "invariant", "random" (f is) or "jacobian" (`jac` or
            `sparsity` is wrong).
        text: What was seen, and what to try next.
        chapter: The chapter that explains it.
    """

    kind: str
    text: str
    chapter: int


def _few(items: list[str]) -> str:
    more = f" and {len(items) - 3} more" if len(items) > 3 else ""
    return ", ".join(items[:3]) + more


@dataclass(eq=False)
class Report:
    """The verdict on one problem at one tolerance. Print it, or call `show()`.

    Attributes:
        method: The method that was judged, and that suits the problem.
        solution: A run of it a thousand times tighter, or at least ten times where
            rounding forbids that. It is the one to use.
        times: The times at which the runs were compared.
        error: The estimated relative error of the judged run up to each time. Each
            state's error is divided by the largest size that it has had so far, or by
            its typical size, the median over the run, if that is larger.
        curves: What was measured at those times, by label.
        findings: The alarms; none for a problem without trouble.
        growth: How a perturbation of y0 grows, relative to the states: "bounded",
            "power" (of t), "exponential", or "unclear" if the span does not tell
            those two apart. None if the run did not finish.
        time_per_digit: For exponential growth, the time for a factor of ten.
        below_atol: For each state that falls below `atol`, by index, the time.
        resting: The states that cannot be told from zero, and so have no digits.
    """

    method: str
    solution: Solution
    times: Array
    error: Array
    curves: dict[str, Array] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    growth: str | None = None
    time_per_digit: float | None = None
    below_atol: dict[int, float] = field(default_factory=dict)
    resting: list[int] = field(default_factory=list)

    @property
    def kinds(self) -> set[str]:
        """The kinds of the findings."""
        return {finding.kind for finding in self.findings}

    @property
    def trusted_until(self) -> float:
        """The last time at which two digits can be believed."""
        usable = int(np.searchsorted(self.error, USABLE_ERROR))
        return float(self.times[max(usable - 1, 0)])

    def digits_until(self, t: float) -> int:
        """The digits of each state, relative to its size, that hold up to time `t`."""
        elapsed = np.abs(self.times - self.times[0])
        index = int(np.searchsorted(elapsed, abs(t - self.times[0])))
        if index == len(elapsed):
            return 0
        return max(0, int(-np.log10(max(self.error[index], 1e-15))))

    @property
    def digits(self) -> int:
        """The digits that hold as far as the run got."""
        return self.digits_until(self.times[-1])

    def _summary(self) -> str:
        end = self.times[-1]
        if len(self.times) == 1:
            return "The run could not start."
        if self.trusted_until == end:
            return (
                f"With {self.method}, believe {self.digits} digits up to t = {end:.6g}."
            )
        return (
            f"With {self.method}, believe 2 digits up to t = {self.trusted_until:.4g}, "
            f"and {self.digits} at t = {end:.6g}."
        )

    def _notes(self) -> list[str]:
        """What the digits mean, and what else is worth knowing but no alarm."""
        if len(self.times) == 1:
            return []
        notes = [
            "Digits are relative to each state's largest size so far, or its typical "
            "size."
        ]
        if self.below_atol:
            falls = [f"y[{i}] at t = {t:.3g}" for i, t in self.below_atol.items()]
            notes.append(
                f"Fell below atol: {_few(falls)}. Down there a value is only known to "
                "be small; for digits of its own, lower atol."
            )
        if self.resting:
            names = _few([f"y[{i}]" for i in self.resting])
            notes.append(
                f"Not told from zero at this atol, so without digits: {names}."
            )
        if self.growth == "unclear":
            notes.append(
                "A perturbation of y0 grows quickly, but this span does not show "
                "whether it grows exponentially."
            )
        return notes

    def __repr__(self) -> str:
        alarms = [f"- {x.text} See Chapter {x.chapter}." for x in self.findings]
        verdict = alarms or ["No sign of trouble was found."]
        lines = [self._summary(), *self._notes(), *verdict]
        return "\n".join(textwrap.fill(x, 80, subsequent_indent="  ") for x in lines)

    def figure(self) -> "Figure":
        """The solution above the measured errors, shaded beyond its horizon."""
        import matplotlib.pyplot as plt

        figure, (top, bottom) = plt.subplots(
            2, sharex=True, figsize=(7, 4.4), layout="constrained"
        )
        for i, state in enumerate(self.solution(self.times).real[:6]):
            top.plot(
                self.times, state, ["-", "--", ":"][i % 3], lw=1.1, label=f"y[{i}]"
            )
        for (label, curve), style in zip(
            self.curves.items(), cycle(["-", "--", ":", "-."])
        ):
            bottom.plot(self.times, np.clip(curve, 1e-13, 10), style, label=label)
        for ax in (top, bottom):
            ax.axvspan(self.trusted_until, self.times[-1], color="0.9", lw=0, zorder=0)
            if ax.lines:
                ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
        top.set(ylabel="state")
        bottom.set(
            xlabel="time", ylabel="relative size", yscale="log", ylim=(1e-12, 20)
        )
        return figure

    def show(self, *, number: str | None = None) -> None:
        """Display the text, and the figure with its `number` if any, in a notebook."""
        from timemarch.display.figures import show

        print(self)
        ends = ", ".join(f"{label}: {y[-1]:.0e}" for label, y in self.curves.items())
        alt = f"The states against time, above relative errors that end at {ends}."
        caption = "The states, above the differences that the report rests on."
        if self.trusted_until != self.times[-1]:
            caption += " Where it is shaded, fewer than two digits hold."
        show(self.figure(), caption, alt, number=number)
