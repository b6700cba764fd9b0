"""A room whose heater is switched by a thermostat."""

from dataclasses import dataclass

from timemarch.core import checks
from timemarch.core.types import Array
from timemarch.hybrid.system import Mode, Transition


@dataclass(frozen=True)
class Thermostat:
    """A room with y = (temperature,) and the modes "on" and "off".

    Attributes:
        low: The temperature at which the heater comes on.
        high: The temperature at which it goes off.
        outside: The temperature to which the unheated room tends.
        heating: How much warmer the heated room would become.
        time_constant: The time in which a difference of temperature falls by e.
    """

    low: float = 19.5
    high: float = 20.5
    outside: float = 5.0
    heating: float = 30.0
    time_constant: float = 1.0

    def __post_init__(self) -> None:
        for name in ("low", "high", "outside"):
            vars(self)[name] = checks.number(name, getattr(self, name))
        for name in ("heating", "time_constant"):
            vars(self)[name] = checks.positive(name, getattr(self, name))
        if self.high < self.low:
            raise ValueError(f"high must be at least low, {self.low:g}")

    @property
    def modes(self) -> dict[str, Mode]:
        """The hybrid system."""
        warm, cold, tau = self.outside + self.heating, self.outside, self.time_constant
        too_warm = Transition(lambda t, y: self.high - y[0], target="off")
        too_cold = Transition(lambda t, y: y[0] - self.low, target="on")
        return {
            "on": Mode(lambda t, y: (warm - y) / tau, [too_warm]),
            "off": Mode(lambda t, y: (cold - y) / tau, [too_cold]),
        }

    def first_mode(self, t: float, y: Array) -> str:
        """The heater starts on, unless the room is warm enough."""
        if len(y) != 1:
            raise ValueError(f"y0 must be one temperature, but its length is {len(y)}")
        return "on" if y[0] < self.high else "off"
