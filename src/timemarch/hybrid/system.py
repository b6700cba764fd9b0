"""How a hybrid system is described: named modes, each a flow and its transitions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.errors import ArgumentTypeError, ArgumentValueError


@dataclass(frozen=True)
class Transition:
    """One way out of a mode. Each function takes `(t, y, *args)`.

    Attributes:
        guard: Positive while the mode may go on. The transition fires when it falls
            to zero, and at once if it is negative when the mode begins.
        reset: Returns the state after the jump; by default the state is kept.
        target: The next mode's name, or a function that chooses it from the state
            after the jump; by default the same mode starts again.
        rest: The mode that takes over when the firings accumulate.
    """

    guard: Callable[..., float]
    reset: Callable[..., ArrayLike] | None = None
    target: str | Callable[..., str] | None = None
    rest: str | None = None

    def __post_init__(self) -> None:
        checks.function_of_time_and_state("guard", self.guard)
        if self.reset is not None:
            checks.function_of_time_and_state("reset", self.reset)
        if not isinstance(self.target, str | None):
            checks.function_of_time_and_state("target", self.target)


@dataclass(frozen=True)
class Mode:
    """A smooth motion and the ways in which it can end.

    Attributes:
        flow: The right-hand side, `flow(t, y, *args)`. It must be smooth a little
            beyond the guards too, since a step passes them before it is cut.
        transitions: Of several that are due together, the first fires.
        enter: `enter(t, y, *args)` returns the state placed exactly on the mode's
            constraint, such as a velocity of zero.
        max_step: A limit for a mode whose guards vary faster than its state.
    """

    flow: Callable[..., ArrayLike]
    transitions: Sequence[Transition] = ()
    enter: Callable[..., ArrayLike] | None = None
    max_step: float | None = None

    def __post_init__(self) -> None:
        checks.function_of_time_and_state("flow", self.flow)
        if not isinstance(self.transitions, Sequence) or not all(
            isinstance(transition, Transition) for transition in self.transitions
        ):
            raise ArgumentTypeError(
                "transitions must be a list of Transition, "
                f"not {self.transitions!r:.80}"
            )
        if self.enter is not None:
            checks.function_of_time_and_state("enter", self.enter)
        if self.max_step is not None:
            checks.positive("max_step", self.max_step)


def modes_of(system: object) -> dict[str, Mode]:
    """The modes of a dictionary or of a model, with the names that they use checked."""
    modes = getattr(system, "modes", system)
    if not isinstance(modes, Mapping) or not all(
        isinstance(name, str) and isinstance(mode, Mode) for name, mode in modes.items()
    ):
        raise ArgumentTypeError(
            "system must be a dictionary from names to Mode, or have one as its "
            f"attribute modes, not {system!r:.80}"
        )
    if not modes:
        raise ArgumentValueError("system must have at least one mode")
    for name, mode in modes.items():
        for transition in mode.transitions:
            if isinstance(transition.target, str):
                checks.choice(f"a target in mode {name!r}", transition.target, modes)
            if transition.rest is not None:
                checks.choice(f"a rest in mode {name!r}", transition.rest, modes)
    return dict(modes)
