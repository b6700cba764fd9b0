"""A ball that bounces on a fixed floor, or on a table that vibrates."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from timemarch.core import checks
from timemarch.core.types import Array
from timemarch.hybrid.system import Mode, Transition


def _restitution(value: float) -> float:
    k = checks.number("restitution", value)
    if not 0 <= k <= 1:
        raise ValueError(f"restitution must lie between 0 and 1, not {k:g}")
    return k


def _initial_mode(y: Array, acceleration: float) -> str:
    if len(y) != 2:
        raise ValueError(f"y0 must be (height, velocity), but its length is {len(y)}")
    if y[0] < 0:
        raise ValueError(f"y0 starts below the floor: its height is {y[0]:g}")
    return "rest" if not y.any() and acceleration <= 0 else "flight"


def _height(t: float, y: Array) -> float:
    return y[0]


def _zero(t: float, y: Array) -> Array:
    return np.zeros(2)


@dataclass(frozen=True)
class BouncingBall:
    """A ball above a fixed floor, with y = (x, v) and the modes "flight" and "rest".

    In a result, `t_events[0]` holds the impacts.
    """

    restitution: float = 0.8
    g: float = 9.81

    def __post_init__(self) -> None:
        vars(self)["restitution"] = _restitution(self.restitution)
        vars(self)["g"] = checks.positive("g", self.g)

    def acceleration(self, t: float) -> float:
        """x'' in flight."""
        return -self.g

    @property
    def modes(self) -> dict[str, Mode]:
        """The hybrid system."""
        k, g = self.restitution, self.g
        impact = Transition(_height, lambda t, y: (0.0, -k * y[1]), rest="rest")
        return {
            "flight": Mode(lambda t, y: (y[1], -g), [impact]),
            "rest": Mode(_zero, enter=_zero),
        }

    def first_mode(self, t: float, y: Array) -> str:
        """The mode of an initial state, which must not lie below the floor."""
        return _initial_mode(y, -self.g)

    def energy(self, y: ArrayLike) -> Array:
        """The energy per unit mass."""
        x, v = np.asarray(y)
        return v**2 / 2 + self.g * x


@dataclass(frozen=True)
class VibratingTable:
    """A ball above a table at the height A sin ωt, with y = (d, d') for the gap d.

    In a result, `t_events[0]` holds the impacts and `t_events[1]` the releases.

    Attributes:
        gamma: The table's peak acceleration, in units of g: Γ = Aω²/g.
    """

    gamma: float = 1.5
    restitution: float = 0.5
    omega: float = 10 * math.pi
    g: float = 9.81

    def __post_init__(self) -> None:
        vars(self)["gamma"] = checks.non_negative("gamma", self.gamma)
        vars(self)["restitution"] = _restitution(self.restitution)
        for name in ("omega", "g"):
            vars(self)[name] = checks.positive(name, getattr(self, name))

    def height(self, t: ArrayLike) -> Array:
        """The table's height; add the gap to get the ball's."""
        amplitude = self.gamma * self.g / self.omega**2
        return amplitude * np.sin(self.omega * np.asarray(t))

    def acceleration(self, t: float) -> float:
        """d'' in flight."""
        return self.g * (self.gamma * math.sin(self.omega * t) - 1)

    @property
    def modes(self) -> dict[str, Mode]:
        """The hybrid system."""
        k, a = self.restitution, self.acceleration
        impact = Transition(_height, lambda t, y: (0.0, -k * y[1]), rest="rest")
        # At Γ = 1 the contact force touches zero, but the ball never leaves.
        lifts = self.gamma > 1
        release = Transition(lambda t, y: -a(t) if lifts else 1.0, target="flight")
        # At rest the state is constant, so nothing else would limit the step.
        quarter = math.pi / (2 * self.omega)
        return {
            "flight": Mode(lambda t, y: (y[1], a(t)), [impact], max_step=quarter),
            "rest": Mode(_zero, [release], enter=_zero, max_step=quarter),
        }

    def first_mode(self, t: float, y: Array) -> str:
        """The mode of an initial state, which must not lie below the table."""
        return _initial_mode(y, self.acceleration(t))
