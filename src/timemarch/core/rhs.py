"""Wraps a user's right-hand side so that methods can trust what it returns."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from timemarch.core import checks
from timemarch.core.errors import (
    ArgumentTypeError,
    ArgumentValueError,
    IntegrationError,
)
from timemarch.core.types import Array

# The record that a `RightHandSide` shares with compiled code: that code's calls of f,
# the times to which they are confined, and the time of the call that it remembers.
_NEW_RHS_STATE = np.array(
    [(0, -math.inf, math.inf, math.nan)],
    [("calls", np.int64), ("earliest", float), ("latest", float), ("t_last", float)],
)


def like_state(source: str, value: object, y: Array) -> Array:
    """Return `value`, which came from `source`, as a new array like `y`."""
    if value is None:
        raise ArgumentTypeError(
            f"{source} returned None. Is its return statement missing?"
        )
    try:
        result = np.array(value)
        if result.dtype.kind not in "biufc":
            result = result.astype(y.dtype)
    except (TypeError, ValueError):
        raise ArgumentTypeError(
            f"{source} must return one number for each state, not {value!r:.80}"
        ) from None
    if result.size != y.size or sum(length > 1 for length in result.shape) > 1:
        raise ArgumentValueError(
            f"{source} returned shape {result.shape}, but y0 has {y.size} states"
        )
    if result.dtype.kind == "c" and y.dtype.kind != "c":
        if np.any(result.imag):
            raise ArgumentTypeError(
                f"{source} returned a complex value, but y0 is real. "
                "For a complex problem give a complex y0, such as [1 + 0j]."
            )
        result = result.real
    return result.astype(y.dtype).ravel()


def require_finite(what: str, values: Array, t: float, advice: str = "") -> None:
    """Stop the run, naming the first component of `values` that is not finite."""
    if (bad := checks.first_not_finite(values)) is not None:
        cause = f"component {bad} of {what} is {values[bad]}. {advice}"
        raise IntegrationError(cause.strip(), t, "not_finite")


class UserFunction:
    """A user's function of time and more, with its `args` bound and errors named."""

    def __init__(
        self, name: str, function: Callable[..., Any], args: tuple[object, ...]
    ) -> None:
        self.name, self.function, self.args = name, function, args

    def __call__(self, t: float, *more: Any) -> Any:
        try:
            return self.function(t, *more, *self.args)
        except Exception as error:
            raise self.failure(error, t) from error

    def failure(self, error: Exception, t: float) -> IntegrationError:
        """The error that ends a run in which the function has raised."""
        return IntegrationError(f"{self.name} raised {error!r}.", t, "raised")

    def like(self, value: object, y: Array, t: float) -> Array:
        """What the function has returned in mid-run, as a new array like `y`."""
        try:
            return like_state(self.name, value, y)
        except (TypeError, ValueError) as error:
            raise IntegrationError(str(error), t, "raised") from error


class RightHandSide(UserFunction):
    """`f(t, y)` with its `args` bound, its calls counted and its results checked.

    `f` gets a copy of the state and its result is copied, so it may change its
    argument or reuse a buffer. With `remember`, a repeat of the last call is free.
    """

    def __init__(
        self,
        f: Callable[..., Any],
        y0: Array,
        args: object = (),
        *,
        remember: bool = False,
    ) -> None:
        checks.function_of_time_and_state("f", f)
        super().__init__("f", f, checks.extra_arguments(args))
        self.y0, self.remember = y0, remember
        self._calls = 0
        self._earliest, self._latest = -math.inf, math.inf
        self._last_call: tuple[float, bytes] | None = None
        self._last_value = y0
        self.rhs_state = _NEW_RHS_STATE.copy()[0]

    @property
    def nfev(self) -> int:
        """The calls so far, from plain and from compiled code."""
        return self._calls + int(self.rhs_state["calls"])

    def confine(self, near: float, far: float) -> None:
        """Clip later calls' times, so that `f` is seen from one side of a jump."""
        earliest, latest = min(near, far), max(near, far)
        self._earliest, self._latest, self._last_call = earliest, latest, None
        state = self.rhs_state
        state["earliest"], state["latest"], state["t_last"] = earliest, latest, math.nan

    def confined(self, t: float) -> float:
        """The time that `f` would be given for `t`."""
        return min(max(t, self._earliest), self._latest)

    def last_call(self) -> tuple[float, Array]:
        """The remembered time, and the state and f there as two rows."""
        t, state = self._last_call or (math.nan, self.y0.tobytes())
        return t, np.array([np.frombuffer(state, self.y0.dtype), self._last_value])

    def __call__(self, t: float, y: Array) -> Array:
        if not self.remember:
            return self.evaluate(t, y)
        y = np.asarray(y)
        call = (t, y.tobytes())
        if call != self._last_call:
            self._last_value, self._last_call = self.evaluate(t, y), call
        return self._last_value.copy()

    def evaluate(self, t: float, y: Array) -> Array:
        """Call `f`, whether or not the call is a repeat."""
        if not self._earliest <= t <= self._latest:
            t = self.confined(t)
        self._calls += 1
        try:
            value = self.function(t, y.copy(), *self.args)
        except Exception as error:
            # A typing mistake in f shows at the first call, and is best seen bare.
            if self._calls == 1 and not isinstance(error, ArithmeticError | ValueError):
                vars(error)["is_slip"] = True
                raise
            raise self.failure(error, t) from error
        try:
            derivative = np.array(value)
            if derivative.dtype is y.dtype and derivative.shape == y.shape:
                return derivative
        except ValueError:
            pass
        if self._calls == 1:
            return like_state("f", value, self.y0)
        return self.like(value, self.y0, t)

    def initial_derivative(self, t: float, y: Array) -> Array:
        """f at the initial time or after a breakpoint, which must be finite."""
        derivative = self(t, y)
        require_finite("f(t, y)", derivative, t, "Check y0 and the domain of f.")
        return derivative
