"""A bar of unit length, clamped at x = 0 and free at x = 1, with exact solutions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dst
from scipy.interpolate import CubicSpline

from timemarch.core import checks
from timemarch.core.types import Array

Profile: TypeAlias = Callable[..., ArrayLike] | ArrayLike

LAWS = ("mixed", "viscous", "kelvin_voigt")
SERIES_TERMS = 4000
QUADRATURE_POINTS = 2**15


def sampled(name: str, profile: Profile, x: Array) -> Array:
    """A profile at `x`: a function of x, a number, or values on an even grid."""
    if not callable(profile):
        values = checks.state(profile, name)
        return np.interp(x, np.linspace(0, 1, len(values)), values)
    try:
        result: object = profile(x.copy())
    except (TypeError, ValueError):  # written for one number at a time
        result = [profile(point) for point in x.tolist()]
    return checks.per_state(name, result, len(x))


def initial_shape(shape: Profile | None, x: Array) -> Array:
    """The displacement at `x`, which is x itself by default."""
    if shape is None:
        return x.copy()
    probe = sampled("shape", shape, np.linspace(0, 1, 101) ** 1.1)  # unevenly
    if abs(probe[0]) > 1e-12 * np.abs(probe).max():
        raise ValueError(f"shape must be 0 at the clamp, x = 0, not {probe[0]:g}")
    return sampled("shape", shape, x)


def initial_velocity(velocity: Profile | None, x: Array) -> Array:
    """The velocity at `x`, which is zero by default."""
    return sampled("velocity", 0.0 if velocity is None else velocity, x)


@dataclass(frozen=True)
class DampedBar:
    """u_tt + D = α² u_xx, with u(0, t) = 0 and u_x(1, t) = 0.

    Attributes:
        damping: The coefficient c.
        wave_speed: α.
        law: D is c u_xt ("mixed"), c u_t ("viscous") or -c u_xxt ("kelvin_voigt").

    >>> round(DampedBar(damping=2, wave_speed=1).decay_rate, 5)
    0.62323
    """

    damping: float = 2.0
    wave_speed: float = 1.0
    law: str = "mixed"

    def __post_init__(self) -> None:
        vars(self)["damping"] = checks.non_negative("damping", self.damping)
        vars(self)["wave_speed"] = checks.positive("wave_speed", self.wave_speed)
        checks.choice("law", self.law, LAWS)

    @property
    def decay_rate(self) -> float:
        """The exponential rate of the first mode; under the mixed law, of them all."""
        if self.law == "mixed":
            outward, inward = self._speeds()
            return math.log(outward / inward) / (1 / outward + 1 / inward)
        return float(-self._roots(np.array([np.pi / 2]))[0][0].real)

    def exact(
        self,
        x: ArrayLike,
        t: ArrayLike,
        shape: Profile | None = None,
        velocity: Profile | None = None,
    ) -> Array:
        """The displacement as (places, times), a time `t` after the release.

        A single number for `x` or `t` drops that axis. `shape` and `velocity` are as
        for `solve_bar`. The mixed law is solved along its characteristics. The others
        sum 4000 modes, which leaves up to 5e-5 for the default shape.
        """
        places, times = checks.state(x, "x"), checks.state(t, "t")
        if places.min() < 0 or places.max() > 1:
            raise ValueError("x must lie between 0 and 1")
        if times.min() < 0:
            raise ValueError("t must not be negative")
        solution = self._waves if self.law == "mixed" else self._modes
        u = solution(places, times, shape, velocity)
        return u[
            0 if np.ndim(x) == 0 else slice(None), 0 if np.ndim(t) == 0 else slice(None)
        ]

    def _speeds(self) -> tuple[float, float]:
        outward = self.damping / 2 + math.hypot(self.damping / 2, self.wave_speed)
        return outward, self.wave_speed**2 / outward

    def _waves(
        self, x: Array, t: Array, shape: Profile | None, velocity: Profile | None
    ) -> Array:
        """u = R(t - x/p) - R(t + x/q), where each round trip multiplies R' by -q/p."""
        p, q = self._speeds()
        round_trip, ratio = 1 / p + 1 / q, q / p
        impulse: Callable[[Array], Array] = np.zeros_like
        if velocity is not None:
            fine = np.linspace(0, 1, QUADRATURE_POINTS + 1)
            impulse = CubicSpline(
                fine, initial_velocity(velocity, fine)
            ).antiderivative()

        def first_trip(s: Array) -> Array:
            origin = np.minimum(np.where(s < 0, -p * s, q * s), 1.0)
            weight = np.where(s < 0, q, -p)
            return (weight * initial_shape(shape, origin) - impulse(origin)) / (p + q)

        rest = first_trip(np.array([1 / q, -1 / p])) @ [1, ratio] / (1 + ratio)

        def wave(s: Array) -> Array:
            trips = np.maximum(np.floor((s + 1 / p) / round_trip), 0)
            first = first_trip((s - trips * round_trip).ravel()).reshape(s.shape)
            return (-ratio) ** trips * (first - rest)

        return wave(t - x[:, None] / p) - wave(t + x[:, None] / q)

    def _roots(self, k: Array) -> tuple[Array, Array]:
        """For each wave number, the slower exponent and its distance from the other."""
        friction = self.damping * (1.0 if self.law == "viscous" else k**2)
        stiffness = (self.wave_speed * k) ** 2
        gap = np.sqrt(friction**2 - 4 * stiffness + 0j)
        return -2 * stiffness / (friction + gap), gap

    def _modes(
        self, x: Array, t: Array, shape: Profile | None, velocity: Profile | None
    ) -> Array:
        k = (np.arange(SERIES_TERMS) + 0.5) * np.pi
        fine = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
        start = [initial_shape(shape, fine), initial_velocity(velocity, fine)]
        a, rate = dst(start, type=4)[:, :SERIES_TERMS] / QUADRATURE_POINTS
        slow, gap = self._roots(k)
        double_root = gap == 0
        u, block = np.empty((len(x), len(t))), 256  # blocks bound the memory
        for j in range(0, len(t), block):
            times = t[j : j + block, None]
            spread = -np.expm1(-gap * times) / np.where(double_root, 1, gap)
            spread = np.where(double_root, times, spread)
            amplitudes = (np.exp(slow * times) * (a + (rate - slow * a) * spread)).real
            for i in range(0, len(x), block):
                sines = np.sin(x[i : i + block, None] * k)
                u[i : i + block, j : j + block] = sines @ amplitudes.T
        return u
