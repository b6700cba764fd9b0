"""What the driver needs to know of a method, and the methods that have names."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.dense import hermite_cubic
from timemarch.core.types import Array
from timemarch.ode import implicit, tableaux
from timemarch.ode.runge_kutta import embedded_step, runge_kutta_step
from timemarch.ode.tableaux import EmbeddedPair, Tableau


def hermite_dense(y: Array, y_new: Array, h: Array, k: Array) -> Array:
    """The cubics of a block of steps whose first and last stages are the end slopes."""
    end_slope = k[:, -1]
    if not np.isfinite(end_slope[-1]).all():
        # A method that never looks at its step's end may finish where f is singular.
        end_slope = np.where(np.isfinite(end_slope), end_slope, (y_new - y) / h)
    return hermite_cubic(y, y_new, k[:, 0], end_slope, h)


def quartic_dense(
    dense_weights: Array, y: Array, y_new: Array, h: Array, k: Array
) -> Array:
    """Hermite's cubics plus s²(1 - s)² times a weighted sum of the stages."""
    h = h.repeat(y.shape[1], axis=1)  # NumPy broadcasts slowly along short rows
    height = h * (dense_weights @ k)
    quartic = np.concatenate([hermite_dense(y, y_new, h, k), height[None]])
    quartic[2] += height
    quartic[3] -= 2 * height
    return quartic


def linear_dense(y: Array, y_new: Array, h: Array, k: Array) -> Array:
    """Straight lines, for implicit methods: a stiff f's slopes would overshoot."""
    return np.array([y, y_new - y])


@dataclass(frozen=True)
class FixedMethod:
    """A method with no error estimate.

    Attributes:
        step: `step(f, t, y, h)` returns the new state.
        dense: As for `AdaptiveMethod`; `k` holds the slopes at both ends.
    """

    step: Callable[..., Array]
    dense: Callable[..., Array] = hermite_dense


@dataclass(frozen=True)
class AdaptiveMethod:
    """A method that estimates its own error.

    Attributes:
        step: `step(f, t, y, h, slope)` returns the new state, the error estimate and
            the stages `k`, of which the last row is the slope at the new state.
        stages: The number of rows of `k`.
        error_order: The estimate shrinks like h to the power `error_order + 1`.
        dense: `dense(y, y_new, h, k)` takes a block of steps, one to a row, and
            returns their polynomials' coefficients as `StepBlock` holds them.
    """

    step: Callable[..., tuple[Array, Array, Array]]
    stages: int
    error_order: int
    dense: Callable[..., Array] = hermite_dense


def embedded(
    pair: EmbeddedPair, step: Callable[..., Any] = embedded_step
) -> AdaptiveMethod:
    """The adaptive method that runs `pair` through `step`, which may be your own."""
    dense = (
        partial(quartic_dense, pair.dense_weights)
        if pair.dense_weights.any()
        else hermite_dense
    )
    return AdaptiveMethod(
        partial(step, pair=pair), len(pair.b), pair.error_order, dense
    )


def rosenbrock(step: Callable[..., Any] = implicit.rosenbrock_step) -> AdaptiveMethod:
    """The adaptive Rosenbrock 2(3) method around `step`, which may be your own."""
    return AdaptiveMethod(step, 3, 2, implicit.rosenbrock_dense)


def is_implicit(method: FixedMethod | AdaptiveMethod) -> bool:
    """Whether the step has a parameter `jac`, by which it is given the Jacobian."""
    step = method.step
    if isinstance(step, partial):
        return "jac" not in step.keywords and "jac" in checks.parameter_names(step.func)
    return "jac" in checks.parameter_names(step)


NAMED: dict[str, Any] = {
    "euler": tableaux.EULER,
    "heun": tableaux.HEUN,
    "rk4": tableaux.RK4,
    "bs23": embedded(tableaux.BS23),
    "dopri5": embedded(tableaux.DOPRI5),
    "backward_euler": implicit.backward_euler_step,
    "trapezoid": implicit.trapezoid_step,
    "implicit_midpoint": implicit.implicit_midpoint_step,
    "rosenbrock23": rosenbrock(),
}

WITH_OWN_STEPPER = ("bdf", "radau5")
_SCIPY_NAMES = {"RK45": "dopri5", "RK23": "bs23", "BDF": "bdf", "Radau": "radau5"}


def resolve(method: Any) -> FixedMethod | AdaptiveMethod:
    """Turn a tableau, a step function or a name in `NAMED` into a method."""
    if isinstance(method, str):
        if method in _SCIPY_NAMES:
            raise ValueError(
                f"method {method!r} is called {_SCIPY_NAMES[method]!r} here"
            )
        method = NAMED[checks.choice("method", method, [*NAMED, *WITH_OWN_STEPPER])]
    if isinstance(method, FixedMethod | AdaptiveMethod):
        return method
    if isinstance(method, EmbeddedPair):
        return embedded(method)
    if isinstance(method, Tableau):
        return FixedMethod(partial(runge_kutta_step, tableau=method))
    try:
        extra = {"jac": None} if is_implicit(FixedMethod(method)) else {}
        inspect.signature(method).bind("f", "t", "y", "h", **extra)
    except (TypeError, ValueError):
        raise TypeError(
            "method must be a name, a Tableau or a function step(f, t, y, h), "
            f"not {method!r:.80}"
        ) from None
    return FixedMethod(method, linear_dense if extra else hermite_dense)
