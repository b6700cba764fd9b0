"""The energy balance, which stops a run that has become unstable.

The kinetic energy and the work against the internal and the damping forces must add
up to the work of the load. See Belytschko, Liu and Moran, *Nonlinear Finite Elements
for Continua and Structures*, Chapter 6. No potential is assumed: the internal force
is integrated along each step.
"""

from collections.abc import Callable

import numpy as np

from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array
from timemarch.structural.nonlinear import MOST_DENSE
from timemarch.structural.stability import Stability
from timemarch.structural.structure import Point, Structure

LARGEST_GAIN = 0.1  # as a share of the largest term of the balance so far
QUADRATURE_TOL = 1e-4  # likewise
MOST_BISECTIONS = 200


class EnergyBalance:
    """Adds up the work of each kind of force, step by step."""

    def __init__(self, structure: Structure, stability: Stability) -> None:
        self._stability, self._internal = stability, structure.nonlinear
        self._matrices = [
            A.toarray() if structure.size <= MOST_DENSE else A
            for A in (structure.M, structure.C, structure.K)
        ]
        # An equation that was multiplied by -1 would count its energy as negative.
        self._signs = np.where(structure.M.diagonal() < 0, -1.0, 1.0)
        self._works = np.zeros(4)  # of inertia, damping, stiffness and the load
        self._scale = self._peak_kinetic = self._unresolved = 0.0
        self._moving_steps = 0

    def _terms(self, point: Point, F: Array) -> Array:
        """The momentum, and the forces: damping, linear, external and internal."""
        (M, C, K), x, v = self._matrices, point[0], point[1]
        internal = self._internal.latest(x) if self._internal else 0 * x
        return np.array([M @ v, C @ v, K @ x, F, internal])

    def begin(self, point: Point, F: Array) -> None:
        """Continue from `point`, where the load is `F`."""
        self._x, self._v, self._old = point[0], point[1], self._terms(point, F)
        kinetic = abs(float((self._signs * self._v) @ self._old[0])) / 2
        self._peak_kinetic = max(self._peak_kinetic, kinetic)
        self._scale = max(self._scale, kinetic)

    def add(self, t: float, h: float, point: Point, F: Array) -> None:
        """Count the step from `t` to `point`, and raise if it spoils the balance."""
        x, v, signs, new = point[0], point[1], self._signs, self._terms(point, F)
        move = x - self._x
        along = signs * move
        before, after = (self._old @ along).tolist(), (new @ along).tolist()
        _, damping, linear, load, internal = (
            (a + b) / 2 for a, b in zip(before, after)
        )
        inertia = float((signs * (v + self._v)) @ (new[0] - self._old[0])) / 2
        kinetic = abs(float((signs * v) @ new[0])) / 2
        stiffening = after[2] + after[4] - before[2] - before[4]

        if kinetic > self._peak_kinetic > 0 and stiffening < 0:
            self._require_resolved_growth(t, h, move, stiffening)
        self._peak_kinetic = max(self._peak_kinetic, kinetic)

        defect = 0.0  # of the trapezoid rule, for the work of the internal force
        if force := self._internal:
            scale, start = max(self._scale, self._peak_kinetic, abs(load)), self._x
            work = _integral(
                lambda s: float(force(start + s * move) @ along),
                before[4],
                after[4],
                QUADRATURE_TOL * (scale or abs(internal)),
            )
            if work is None:
                cause = "the step passes a point where internal is not finite."
                raise IntegrationError(cause, t, "singular")
            defect = work - internal
        self._works += inertia, damping, linear + internal + defect, -load
        works = self._works.tolist()
        gain, largest = sum(works), max(kinetic, *map(abs, works))
        self._scale = max(self._scale, largest - max(gain, 0))
        self._x, self._v, self._old = x, v, new

        # A linearly stable step may overshoot, but only a nonlinearity can feed it.
        self._unresolved += abs(
            defect if self._stability.is_known else stiffening + after[1] - before[1]
        )
        # A quasi-static run misjudges the load's work, but gains no kinetic energy.
        # From rest, a jump of the force spoils much of the first steps' small work.
        self._moving_steps += self._scale > 0
        allowed = max(LARGEST_GAIN, 1 / (self._moving_steps or 1)) * self._scale
        if min(gain, self._unresolved, self._peak_kinetic) > allowed > 0:
            if k := self._stability.k:  # such a step conserves a modified energy
                a = point[2]
                gain -= k * h**2 / 2 * abs((signs * a) @ (self._matrices[0] @ a))
            if gain > allowed:
                raise IntegrationError(
                    f"the energy balance fails: the method has added {gain:.3g} of "
                    f"energy that no force supplied, to the run's {self._scale:.3g}. "
                    "Take a smaller step, which resolves the stiffest motion.",
                    t,
                    "unstable",
                )

    def _require_resolved_growth(
        self, t: float, h: float, move: Array, stiffening: float
    ) -> None:
        """Stop where a negative stiffness gives a growth rate above 2 / h."""
        M, C, _ = self._matrices
        resistance = (self._signs * move) @ (4 * (M @ move) + 2 * h * (C @ move))
        if -stiffening * h**2 > abs(resistance):
            raise IntegrationError(
                "the motion grows too fast for this step, and may blow up here. If "
                "a smaller step stops at the same time, the solution ends there.",
                t,
                "blow_up",
            )


def _integral(
    f: Callable[[float], float], first: float, last: float, tol: float
) -> float | None:
    """∫ f from 0 to 1 by the adaptive Simpson rule, or None if f has a pole."""
    middle = f(0.5)
    simpson = (first + 4 * middle + last) / 6
    if abs(simpson - (first + last) / 2) <= tol:
        return simpson
    tol = max(tol, 1e-9 * max(abs(first), abs(middle), abs(last)))
    total, pending = 0.0, [(0.0, 1.0, first, middle, last)]
    for _ in range(MOST_BISECTIONS):
        start, width, a, c, e = pending.pop()
        b, d = f(start + width / 4), f(start + 3 * width / 4)
        fine = width * (a + 4 * b + 2 * c + 4 * d + e) / 12
        if abs(fine - width * (a + 4 * c + e) / 6) <= tol:
            total += fine
        elif width < 1e-12 or not np.isfinite(fine):
            return None
        else:
            half = width / 2
            pending += [(start, half, a, b, c), (start + half, half, c, d, e)]
        if not pending:
            break
    return total + sum(w * (a + 4 * c + e) / 6 for _, w, a, c, e in pending)
