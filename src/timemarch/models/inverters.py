"""A chain of logic inverters: a large, stiff system in which little moves at once."""

from dataclasses import dataclass

import numpy as np

from timemarch.core import checks
from timemarch.core.types import Array
from timemarch.qss.systems import SparseSystem


def pulse(t: float) -> float:
    """The voltage fed to the first gate: up over 5 < t < 10, down over 15 < t < 17."""
    return max(0.0, min(t - 5, 5.0, 2.5 * (17 - t)))


def gate(t: float, y: Array, i: int) -> float:
    """The derivative of gate `i`, whose input is the gate before it."""
    drive = (y[i - 1] if i > 0 else pulse(t)) - 1
    return 5 - y[i] - 100 * (max(drive, 0.0) ** 2 - max(drive - y[i], 0.0) ** 2)


@dataclass(frozen=True)
class InverterChain:
    """`gates` inverters in a row, at rest until one pulse runs down the chain."""

    gates: int
    breakpoints = (5.0, 10.0, 15.0, 17.0)

    def __post_init__(self) -> None:
        vars(self)["gates"] = checks.count("gates", self.gates)

    @property
    def y0(self) -> Array:
        """The resting voltages, alternately high and low."""
        return np.where(np.arange(self.gates) % 2, 0.006247, 5.0)

    @property
    def t_span(self) -> tuple[float, float]:
        """Time enough for the pulse to leave the last gate."""
        return 0.0, 20 + 0.22 * self.gates

    @property
    def system(self) -> SparseSystem:
        """The equations one gate at a time, for `solve_qss`."""
        reads = [range(max(i - 1, 0), i + 1) for i in range(self.gates)]
        return SparseSystem(gate, reads, timed=[0])

    def rhs(self, t: float, y: Array) -> Array:
        """The whole right-hand side, for a solver that steps in time."""
        drive = np.concatenate((np.array([pulse(t)]), y[:-1])) - 1
        currents = np.maximum(drive, 0.0) ** 2 - np.maximum(drive - y, 0.0) ** 2
        return 5 - y - 100 * currents

    @staticmethod
    def switching_times(t: Array, voltage: Array) -> Array:
        """When a gate's sampled voltage crosses 2.5, by linear interpolation."""
        k = np.flatnonzero(np.diff(voltage > 2.5))
        return t[k] + (2.5 - voltage[k]) / np.diff(voltage)[k] * np.diff(t)[k]
