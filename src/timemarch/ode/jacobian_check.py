"""Stops a run whose `jac` or `sparsity` does not fit f.

An implicit step cannot notice that itself. A matrix that is far too large shrinks the
step's change and its error estimate alike, so the state freezes. One that is too small
makes a Rosenbrock step unstable. A rough matrix does no harm, and is accepted: the test
is whether Newton's method would converge with it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from timemarch.core.checks import EPS
from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array, Matrix, Rhs

if TYPE_CHECKING:
    from timemarch.ode.jacobians import Jacobian
    from timemarch.ode.steppers import Stepper

# At a kink or a steep switch of f, a true derivative agrees with one of these.
PERTURBATIONS = 1e-6, -1e-6, 1e-3, -1e-3, 1e-9, -1e-9, 1e-12
# The largest factor by which one Newton iteration may multiply an error.
NEWTON_RATE, ROSENBROCK_RATE = 0.9, 0.1
INTERVAL = 64  # steps between two routine checks, once the first few are passed


class JacobianCheck:
    """Checks the matrix at a few steps of each block, and wherever a state freezes."""

    def __init__(self, stepper: Stepper, jacobian: Jacobian) -> None:
        self.jacobian = jacobian
        self.stepper, self._steps, self._due = stepper, 0, 0
        self._speeds = np.zeros(len(stepper.rhs.y0))

    def checked(
        self, blocks: Iterator[StepBlock], t: float, y: Array, t_end: float
    ) -> Iterator[StepBlock]:
        """The steps up to the last check that was passed."""
        try:
            for steps in blocks:
                good = 0
                for index in self._to_check(steps, steps.t[-1] == t_end):
                    start, end = steps.t[index : index + 2].tolist()
                    if cause := self._fault(end, steps.y[index + 1], end - start):
                        yield steps.first(good)
                        raise IntegrationError(cause, end, "jacobian")
                    good = index + 1
                yield steps
                t, y = float(steps.t[-1]), steps.y[-1]
        except IntegrationError as error:
            # A wrong matrix is the likeliest cause of these failures.
            if error.kind in ("newton", "underflow", "not_finite"):
                h = self.stepper.step or abs(t_end - t) / 10
                if cause := self._fault(t, y, float(np.copysign(h, t_end - t))):
                    raise IntegrationError(cause, t, "jacobian") from error
            raise

    def _to_check(self, steps: StepBlock, is_last: bool) -> list[int]:
        if not (count := len(steps)):
            return []
        indices = [count - 1] if is_last else []
        while self._due < self._steps + count:
            indices.append(self._due - self._steps)
            self._due += min(3 * self._due + 1, max(INTERVAL, self._due // 8))
        self._steps += count
        speeds = np.abs(np.diff(steps.y, axis=0) / np.diff(steps.t)[:, None])
        freezes = speeds < 1e-2 * np.vstack([self._speeds, speeds[:-1]])
        self._speeds = speeds[-1]
        indices += freezes.any(axis=1).nonzero()[0][:8].tolist()
        return sorted({i for i in indices if steps.t[i] != steps.t[i + 1]})

    def _fault(self, t: float, y: Array, h: float) -> str | None:
        """What is wrong with the matrix for a step h, if anything is."""
        stepper, f = self.stepper, self.stepper.rhs
        span = f.confined(np.inf) - f.confined(-np.inf)
        limit = ROSENBROCK_RATE if stepper.method.is_linearly_implicit else NEWTON_RATE
        # Each state is perturbed by its own size, and so one at zero is left out.
        sizes = np.abs(y) if y.any() else np.ones(len(y))
        weights = np.where(sizes > 0, 1 / sizes, 0)
        # Unequal, so that a difference of states changes; each state keeps its sign.
        direction = (
            np.where(y.real < 0, -sizes, sizes)
            * (2 + np.cos(2.4 * np.arange(len(y))))
            / 3
        )
        try:
            f0, J = f(t, y), self.jacobian(t, y)
            defect = _defect(f, J, t, y, f0, direction)
            if not defect.any():
                return None
            if y.dtype.kind == "c":  # an f that conjugates has no Jacobian matrix
                turned = _defect(f, J, t, y, f0, 1j * direction)
                if not np.allclose(turned, 1j * defect, 0.1, 0):
                    return None
            row = int(np.argmax(np.abs(defect) * weights))

            def rate(h: float) -> float:
                """The power method, on the iteration matrix of Newton's method."""
                solve, rates, residual = stepper.response(t, y, h / 4), [], defect
                for _ in range(4):
                    error = solve(residual) * (sizes > 0)
                    rates.append(np.abs(error * weights).max())
                    if not 0 < rates[-1] < np.inf:
                        return 0.0
                    residual = _defect(f, J, t, y, f0, error / rates[-1])
                return float(np.sqrt(rates[-1] * rates[-2]))

            # A huge matrix can keep the steps so short that it passes the first test.
            if rate(h) < limit and abs(rate(np.copysign(span, h)) - 1) > 0.01:
                return None
            if self.jacobian.given is None and (pattern := self.jacobian.pattern):
                # Differences can err too, at a kink. So the pattern's fault is proved.
                omitted = ~pattern.places[[row]].toarray()[0]
                if f(t, y + 1e-3 * direction * omitted)[row] == f0[row]:
                    return None
        except IntegrationError:
            return None
        if self.jacobian.given is None:
            return (
                f"sparsity is wrong: f[{row}] depends on a state for which the "
                "pattern has a zero. Correct the pattern, or leave it out."
            )
        return (
            f"jac does not agree with f: its row {row} differs from the derivative of "
            f"f[{row}] by more than this method can tolerate. Correct jac, or leave it "
            "out, and finite differences will be used."
        )


def _defect(
    f: Rhs, J: Matrix, t: float, y: Array, f0: Array, direction: Array
) -> Array:
    """(∂f/∂y - J) @ direction, with zeros where differences cannot show an error."""
    predicted, terms = J @ direction, abs(J) @ np.abs(direction)
    round_off = 100 * EPS * (np.abs(f0) + abs(J) @ np.abs(y))
    defect = np.full(len(y), np.inf, y.dtype)
    for size in PERTURBATIONS:
        try:
            found = (f(t, y + size * direction) - f0) / size - predicted
        except IntegrationError:  # outside the domain of f
            continue
        unclear = round_off / abs(size)
        is_clear = unclear < 0.1 * np.maximum(terms, np.abs(found))
        defect = np.where(is_clear & (np.abs(found) < np.abs(defect)), found, defect)
        # Where no perturbation can show a derivative, there is nothing to compare.
        defect[(np.abs(defect) <= 1e-3 * terms) | (~is_clear & (abs(size) >= 1e-6))] = 0
        if not defect.any():
            break
    return np.where(np.isfinite(defect), defect, 0)
