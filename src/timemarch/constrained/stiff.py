"""Radau IIA for a stiff mechanism, on the stabilized equations of index 2.

    q' = v - Gᵀμ,   v' = a,   M a = F - Gᵀλ,   c = 0,   c' = 0

That is the form of Gear, Gupta and Leimkuhler; see Hairer and Wanner, *Solving Ordinary
Differential Equations II*, Section VII.1. Eliminating λ would be simpler, but the
projection that it needs excites the stiff mode, and the stiff force spoils λ.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from timemarch.constrained import guard
from timemarch.constrained.mechanism import Mechanism
from timemarch.constrained.steppers import ConstrainedStepper
from timemarch.constrained.steps import constrained_rhs, project
from timemarch.core.dense import StepBlock
from timemarch.core.rhs import RightHandSide
from timemarch.core.types import Array
from timemarch.marching.backend import Function
from timemarch.marching.drive import StepsRemaining
from timemarch.marching.grids import Segment
from timemarch.marching.recording import Recorder
from timemarch.ode.jacobians import Jacobian
from timemarch.ode.methods import METHODS
from timemarch.ode.patterns import differenced_jacobian
from timemarch.ode.radau import FIT, C, Matrices, Memory, radau_step
from timemarch.ode.radau_stepper import RadauStepper

_TO_START = np.linalg.inv(np.vander(C))[-1]  # extrapolates from the three stages


def stabilized(terms: Callable, weight: Array, held: int, t: float, Y: Array) -> Array:
    """The right-hand side for Y = (q, v, a, λ, μ), with `held` position constraints."""
    n = len(Y) - 2 * len(weight)
    mu = Y[2 * n + len(weight) :]
    S, balance, c, c_dot, _ = terms(t, Y[: 2 * n].copy())
    dq, dv = Y[n : 2 * n].copy(), Y[2 * n : 3 * n]
    for i in range(n):
        for j in range(len(weight)):
            balance[i] -= S[i, j] * Y[2 * n + j]
    for j in range(len(mu)):
        row = n + j
        balance[row] = c_dot[row] if weight[row] else Y[2 * n + row]
        if weight[row] and j < held:
            dq -= weight[:n] * S[:n, row] * weight[row] * mu[j]
        else:
            c[row] = mu[j]
    return np.concatenate((dq, dv, balance, c[n:]))


def _derivative(terms: Callable, t: float, y: Array) -> Array:
    return constrained_rhs(terms, 0.0, t, y)


def _finished(
    terms: Callable, refused: Array, t: float, y: Array, h: float, y_new: Array
) -> Array:
    """Newton's method has met the constraints only to the tolerance."""
    return guard.guarded(terms, refused, t, y, h, project(terms, t + h, y_new))


class _Step(Matrices):
    """`radau_step` as a step of (q, v). It carries the other unknowns by itself."""

    def __init__(self, stepper: "StiffStepper", mechanism: Mechanism) -> None:
        self.stepper, self.mechanism, n = stepper, mechanism, mechanism.n
        loop, terms = mechanism.backend.loop, mechanism.terms
        held = len(mechanism.system.model.constraints)
        self.f = partial(loop(stabilized, terms), mechanism.weight, held)
        self.finished = partial(loop(_finished, terms), stepper.refused)
        M = np.diag(np.arange(3 * n + 2 * mechanism.m) < 2 * n).astype(float)
        super().__init__(M, partial(differenced_jacobian, self.f))
        self._weight, self._known = b"", dict[float, Array]()

    def linearize(self, t: float, y: Array, f0: Array) -> None:
        self.stepper.counts[0] += 1
        super().linearize(t, y, f0)

    def factor(self, h: float) -> None:
        self.stepper.counts[1] += 2
        super().factor(h)

    def _algebraic(self, t: float, y: Array) -> Array:
        """(a, λ, μ) at the beginning of a step, as a first guess."""
        weight = self.mechanism.weight.tobytes()
        if weight != self._weight or not self._known:
            self._weight, self._memory = weight, Memory(np.zeros((3, len(self.M))))
            unknowns = np.linalg.solve(*self.mechanism.terms(t, y)[:2])
            return np.append(unknowns, np.zeros(self.mechanism.m))
        return self._known[min(self._known, key=lambda time: abs(time - t))]

    def _speeds(self, y: Array) -> Array:
        """The mechanism's largest velocity, by kinetic energy, in each one's unit.

        A velocity is measured against it. The rate of a stiff deformation is almost
        zero, and takes up the truncation error of the others through the constraints.
        """
        unit = self.mechanism.weight[: self.mechanism.n]
        return unit * np.abs(y[len(unit) :] / unit).max()

    def __call__(
        self, f: object, t: float, y: Array, h: float, f0: Array
    ) -> tuple[Array, Array, Array]:
        stepper, size, m = self.stepper, len(y), self.mechanism.m
        Y = np.append(y, self._algebraic(t, y))
        tolerances = stepper.control.tolerances
        # The algebraic unknowns have a lower order, and no part in the error control.
        atol = np.append(tolerances.atol, np.full(len(Y) - size, np.inf))
        speeds = self._speeds(y)
        atol[size // 2 : size] += tolerances.rtol * speeds
        if tolerances.default:
            # The default atol of a stiff deformation shrinks with that deformation.
            atol[: size // 2] += tolerances.rtol * abs(h) * speeds
        settings = self, self._memory, tolerances.rtol, atol, 50 if stepper.step else 7
        Y_new, error, k = radau_step(self.f, t, Y, h, self.f(t, Y), *settings)
        self._known, y_new = {t: Y[size:]}, Y_new[:size]
        if np.isfinite(Y_new).all():
            self._known[t + h] = Y_new[size:]
            stages = (Y + self._memory.Z)[:, len(Y) - 2 * m : len(Y) - m]
            stepper.attempts[t] = stages, (self.mechanism.weight != 0).tobytes()
            y_new = self.finished(t, y, h, y_new.copy())
        relative = tolerances.rtol * np.abs(y)
        share = (tolerances.atol + relative) / (atol[:size] + relative)
        return y_new, share * error[:size], k[:, :size]


class StiffStepper(ConstrainedStepper, RadauStepper):
    """Takes those steps, and records λ. Of `compiled` code it uses only the model.

    Attributes:
        attempts: For the latest attempt from each time, λ at the stages, and the
            constraints that were in use.
        multipliers: Records those of the accepted steps.
    """

    multipliers: Recorder

    def _start(
        self, y0: Array, name: str | Callable[..., Array], alpha: float, **options: Any
    ) -> None:
        # Only the first step size and the reviews of the run need this form.
        rhs = RightHandSide(
            self.mechanism.backend.loop(_derivative, self.mechanism.terms), y0
        )
        RadauStepper.__init__(
            self, rhs, METHODS["radau5"], jacobian=Jacobian(None, rhs), **options
        )
        self.attempts: dict[float, tuple[Array, bytes]] = {}
        self._latest: StepBlock | None = None

    def _loop(self) -> tuple[Function, Callable[[Array], Any]]:
        step = _Step(self, self.mechanism)
        return self._bound_loop(self.rhs, step, self.control.norm), np.asarray

    def begin(self, t_span: tuple[float, float], t_eval: Array | None) -> None:
        super().begin(t_span, t_eval)
        self.multipliers = Recorder(t_span, np.zeros(self.mechanism.m), t_eval)

    def march(
        self, segment: Segment, y: Array, steps_remaining: StepsRemaining
    ) -> Iterator[StepBlock]:
        rows_before, end = b"", np.empty(0)
        for steps in super().march(segment, y, steps_remaining):
            cubics = []
            for t in steps.t[:-1].tolist():
                stages, rows = self.attempts.pop(t)
                # λ can jump at a breakpoint, and where other constraints take over.
                start = end if rows == rows_before else _TO_START @ stages
                cubics.append([start, *FIT @ (stages - start)])
                rows_before, end = rows, stages[-1]
            if cubics and self.mechanism.m:
                P = np.stack(cubics, 1)
                ends = np.vstack([P[0, 0], P.sum(axis=0)])
                self._latest = StepBlock(steps.t, ends, P)
                self.multipliers.add(self._latest)
            yield steps

    def known_multipliers(self, t: Array, t_final: float) -> Array | None:
        if self._latest is None:
            return None
        recorded = self.multipliers.fields()
        if self.multipliers.keeps_steps:
            return recorded["interpolant"](t)
        before = recorded["y"].T[: np.count_nonzero(t != t_final)]
        return np.vstack([before, self._latest(t[len(before) :])])

    def work(self) -> dict[str, int]:
        return RadauStepper.work(self) | super().work()
