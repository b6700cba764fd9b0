"""A block on a spring, with dry friction."""

from dataclasses import dataclass

from timemarch.core import checks
from timemarch.core.types import Array
from timemarch.hybrid.system import Mode, Transition


@dataclass(frozen=True)
class DryFriction:
    """A unit mass on a spring and a belt, with y = (x, v).

    It slides "forward" or "backward" relative to the belt, or is in "stick".

    Attributes:
        friction: The force of friction while the block slides.
        stiffness: The spring's force for a unit stretch.
        belt: The belt's velocity; zero makes it a floor.
        static: The largest force that sticking withstands; by default `friction`.
    """

    friction: float = 1.0
    stiffness: float = 1.0
    belt: float = 0.0
    static: float | None = None

    def __post_init__(self) -> None:
        vars(self)["friction"] = checks.non_negative("friction", self.friction)
        vars(self)["stiffness"] = checks.positive("stiffness", self.stiffness)
        vars(self)["belt"] = checks.number("belt", self.belt)
        if self.static is not None:
            vars(self)["static"] = checks.number("static", self.static)
            if self.static < self.friction:
                raise ValueError(f"static must be at least friction, {self.friction:g}")

    @property
    def grip(self) -> float:
        """The largest force that sticking withstands."""
        return self.friction if self.static is None else self.static

    def after_stopping(self, t: float, y: Array) -> str:
        """The mode of a block that has the belt's velocity."""
        pull = -self.stiffness * y[0]
        if abs(pull) <= self.grip:
            return "stick"
        return "forward" if pull > 0 else "backward"

    @property
    def modes(self) -> dict[str, Mode]:
        """The hybrid system."""
        K, belt, grip = self.stiffness, self.belt, self.grip

        def with_belt(t: float, y: Array) -> tuple[float, float]:
            return y[0], belt

        def sliding(sign: int) -> Mode:
            stop = Transition(
                lambda t, y: sign * (y[1] - belt), with_belt, self.after_stopping
            )
            return Mode(lambda t, y: (y[1], -K * y[0] - sign * self.friction), [stop])

        breaking_loose = [
            Transition(lambda t, y: grip + K * y[0], target="forward"),
            Transition(lambda t, y: grip - K * y[0], target="backward"),
        ]
        return {
            "forward": sliding(+1),
            "backward": sliding(-1),
            "stick": Mode(lambda t, y: (belt, 0.0), breaking_loose, enter=with_belt),
        }

    def first_mode(self, t: float, y: Array) -> str:
        """The mode of an initial state."""
        if len(y) != 2:
            raise ValueError(f"y0 must be (x, v), but its length is {len(y)}")
        if y[1] == self.belt:
            return self.after_stopping(t, y)
        return "forward" if y[1] > self.belt else "backward"
