"""Gives splitting and implicit steps the shape that the loop of `solve` runs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from timemarch.core.errors import (
    ArgumentTypeError,
    IntegrationError,
)
from timemarch.core.types import Array, Rhs
from timemarch.marching.backend import Function
from timemarch.ode.implicit import linear_dense
from timemarch.ode.loops import without_derivatives
from timemarch.ode.methods import AdaptiveMethod
from timemarch.symplectic.steps import Gradient


def splitting_method(
    step: Function, velocity: Gradient, force: Gradient
) -> AdaptiveMethod:
    """The method for `step(velocity, force, q, p, h)`."""
    advance = partial(_split_step, step=step, velocity=velocity, force=force)
    return AdaptiveMethod(advance, stages=2, error_order=0)


def implicit_method(step: Function, jacobian: Rhs, calls: Array) -> AdaptiveMethod:
    """The method for `step(f, t, y, h, jac)`. It counts the Jacobians in `calls`."""
    advance = partial(step, jac=partial(_counted, jacobian=jacobian, calls=calls))
    return AdaptiveMethod(
        partial(without_derivatives, step=advance), 2, 0, linear_dense
    )


def _counted(t: float, y: Array, jacobian: Rhs, calls: Array) -> Array:
    calls[0] += 1
    return jacobian(t, y)


def _split_step(
    f: Rhs,
    t: float,
    y: Array,
    h: float,
    f0: Array,
    step: Callable[..., tuple[Array, Array] | None],
    velocity: Gradient,
    force: Gradient,
) -> tuple[Array, Array, Array]:
    n = len(y) // 2
    returned = step(velocity, force, y[:n].copy(), y[n:].copy(), h)
    if returned is None:
        raise ArgumentTypeError("method returned None. It must return q and p.")
    q, p = returned
    if len(q) != n or len(p) != n:
        cause = "method must return q and p at their full length."
        raise IntegrationError(cause, t, "raised")
    y_new, k = np.empty(2 * n), np.empty((2, 2 * n))
    k[0] = f0
    q_rate, p_rate = velocity(p), force(q)
    for i in range(n):
        y_new[i], y_new[n + i] = q[i], p[i]
        k[1, i], k[1, n + i] = q_rate[i], p_rate[i]
    return y_new, f0, k
