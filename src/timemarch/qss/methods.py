"""The two shapes that a quantized-state method can have, and the named methods."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from timemarch.core import checks
from timemarch.core.types import Array
from timemarch.qss import multipoint, rules

KINDS = ("explicit", "backward", "linearly_implicit")


@dataclass(frozen=True)
class Rule:
    """A method in which each state has events of its own.

    Attributes:
        requantize: Takes a `Snapshot`, and returns the new q and the band for y - q.
        order: The degree of the polynomials that y follows, from 1 to 3.
        kind: "explicit"; "backward", where a state that heads away from q is
            requantized at once and stands still if that does not help; or
            "linearly_implicit", where the snapshot holds the Jacobian's diagonal entry.
        weights: For order 1, the slope is this weighted mean of f at evenly spaced
            points from q to y. The default is f(q) alone.
    """

    requantize: Callable[[rules.Snapshot], rules.Requantization]
    order: int = 1
    kind: str = "explicit"
    weights: Sequence[float] = (1.0,)

    def __post_init__(self) -> None:
        if not callable(self.requantize):
            raise TypeError(
                f"requantize must be a function, not {self.requantize!r:.60}"
            )
        if checks.count("order", self.order) > 3:
            raise ValueError(f"order must be 1, 2 or 3, not {self.order}")
        checks.choice("kind", self.kind, KINDS)
        weights = checks.numbers("weights", self.weights)
        if abs(weights.sum() - 1) > 1e-12:
            raise ValueError(f"weights must add up to 1, not {weights.sum():g}")
        if self.order > 1 and (len(weights) > 1 or self.kind == "backward"):
            raise ValueError("order must be 1 for a backward rule or one with weights")


@dataclass(frozen=True)
class SynchronousRule:
    """A method in which all states step together, as in MCQSS.

    Attributes:
        step: `step(f, t, y, lower, upper, longest)` returns a step size of at most
            `longest`, and the slope to follow for that long.
    """

    step: Callable[..., tuple[float, Array]]

    def __post_init__(self) -> None:
        if not callable(self.step):
            raise TypeError(f"step must be a function, not {self.step!r:.60}")


METHODS: dict[str, Rule | SynchronousRule] = {
    "qss1": Rule(rules.qss1),
    "qss2": Rule(rules.qss2, order=2),
    "qss3": Rule(rules.qss3, order=3),
    "bqss": Rule(rules.bqss, kind="backward"),
    "liqss1": Rule(rules.liqss1, kind="linearly_implicit"),
    "liqss2": Rule(rules.liqss2, order=2, kind="linearly_implicit"),
    "mcqss": SynchronousRule(multipoint.mcqss),
    "mcqss_b": Rule(rules.bqss, kind="backward", weights=(1 / 6, 4 / 6, 1 / 6)),
}


def resolve(method: object) -> Rule | SynchronousRule:
    """The method that a name or a reader's rule stands for."""
    if isinstance(method, Rule | SynchronousRule):
        return method
    if callable(method):
        raise TypeError(
            "method is a bare function. Wrap it in Rule(requantize, order, kind) or "
            "SynchronousRule(step), both from timemarch.qss."
        )
    return METHODS[checks.choice("method", method, METHODS)]
