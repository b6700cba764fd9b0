"""A system's constraints in one run: their scales, their rank and their forces."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import null_space, svdvals

from timemarch.constrained.steps import project
from timemarch.core.errors import ArgumentValueError
from timemarch.core.types import Array
from timemarch.marching.backend import Backend
from timemarch.mechanics.accelerations import saddle_terms
from timemarch.mechanics.assembly import DEPENDENT, Terms, geometry, unit_weights
from timemarch.mechanics.lagrangian import LagrangianSystem


class Mechanism:
    """Gives the steps their `terms`, with each row multiplied by its `weight`.

    Attributes:
        weight: Takes the units out of a row, so that pivoting is fair. A constraint
            that repeats the others has the weight zero, and gets no multiplier.
        window: The earliest and the latest time at which the model is evaluated.
        calls: The count of its evaluations, in an array that compiled code shares.
    """

    def __init__(
        self, system: LagrangianSystem, rtol: float, atol: Array, backend: Backend
    ) -> None:
        self.system, self.rtol, self.atol, self.backend = system, rtol, atol, backend
        self.m, self.n = system.model.G.shape
        self.weight, self.rank = np.ones(self.n + self.m), self.m
        self.window, self.calls = np.array([-np.inf, np.inf]), np.zeros(1)

    @property
    def terms(self) -> Terms:
        """`terms(t, y)`, which follows later changes of `weight` and `window`."""
        shared = self.weight, np.maximum(self.atol, 1e-290), self.window, self.calls
        return partial(saddle_terms(self.system.model), *self.system.arguments, *shared)

    def _unscaled(self, t: float, y: Array) -> tuple[Array, ...]:
        return geometry(self.system.model, self.system.arguments[0])(t, y)

    def broken(self, t: float, y: Array) -> str:
        """Names a constraint that `y` misses by more than the tolerances explain."""
        _, _, c, c_dot, roundoff = self._unscaled(t, y)
        residuals, allowed = np.array([c, c_dot]), np.array([roundoff, 0 * roundoff])
        for perturbation in np.diag(self.atol + max(self.rtol, 1e-13) * np.abs(y)):
            allowed += np.abs(self._unscaled(t, y + perturbation)[2:4] - residuals)
        for is_rate, row in np.argwhere(~(np.abs(residuals) <= allowed))[:1]:
            j, count = row - self.n, len(self.system.model.constraints)
            name = f"{'the rate of ' * is_rate}constraints[{j}]"
            name = name if j < count else f"rolling[{j - count}]"
            return f"{name} is {residuals[is_rate, row]:.3g}, not zero"
        return ""

    def choose_rows(self, t: float, y: Array) -> int:
        """Weight the constraints that are most independent here. Return their count."""
        n, S, count = (
            self.n,
            self._unscaled(t, y)[0],
            len(self.system.model.constraints),
        )
        unit = unit_weights(S, n)
        remainder, kept = (unit[:, None] * S * unit)[n:, :n], np.zeros(self.m, bool)
        # Positions go first, for no rolling constraint can hold one in place.
        for group in (np.arange(self.m) < count, np.arange(self.m) >= count):
            while (sizes := group * np.linalg.norm(remainder, axis=1)).max(
                initial=0
            ) > DEPENDENT:
                kept[j := sizes.argmax()] = True
                row = remainder[j] / sizes[j]
                remainder = remainder - np.outer(remainder @ row, row)
        self.weight[:] = unit * np.append(np.ones(n), kept)
        return int(kept.sum())

    def is_nearly_singular(self, t: float, y: Array) -> bool:
        """Whether the constraints in use are almost dependent, so that steps fail."""
        n, S = self.n, self._unscaled(t, y)[0]
        unit = unit_weights(S, n)
        G = (unit[:, None] * S * unit)[n:, :n][self.weight[n:] != 0]
        return bool(G.size and np.isfinite(G).all() and svdvals(G).min() < 1e-4)

    def initial_state(self, t: float, y: Array) -> Array:
        """`y`, moved onto the constraints if it is within the tolerances of them."""
        if len(y) != 2 * self.n:
            raise ArgumentValueError(
                f"y0 must hold {self.n} coordinates, then their rates"
            )
        if fault := self.broken(t, y):
            raise ArgumentValueError(
                f"y0 is off the constraints: {fault}. "
                f"system.assemble(y0, t={t!r}) gives the nearest state that is on them."
            )
        y = self.system.assemble(y, t)
        self.rank, n = self.choose_rows(t, y), self.n
        S = self.weight[:, None] * self._unscaled(t, y)[0] * self.weight
        motions = null_space(S[n:, :n]) if self.m else np.eye(n)
        if np.any(np.abs(np.linalg.eigvalsh(motions.T @ S[:n, :n] @ motions)) < 1e-14):
            raise ArgumentValueError(
                "At y0, a motion that the constraints allow has no kinetic energy. "
                "Look for a zero mass or a missing constraint."
            )
        return y

    def _each(
        self, loop: Callable[..., None], times: Array, states: Array, out: Array
    ) -> Array:
        """Let `loop` fill a row of `out` for each row of `states`."""
        times, states = np.array(times, float), np.array(states, order="C")
        if len(times) and self.rank == self.m:
            self.backend.loop(loop, self.terms)(times, states, out)
        for i in range(len(times) if self.rank < self.m else 0):
            self.choose_rows(times[i], states[i])
            loop(self.terms, times[i : i + 1], states[i : i + 1], out[i : i + 1])
        return out

    def projected(self, times: Array, states: Array) -> Array:
        """The `states`, one to a row, each moved onto the constraints."""
        return self._each(_project_each, times, states, np.empty(states.shape))

    def forces(
        self, times: Array, states: Array, known: Array | None = None
    ) -> tuple[Array, Array]:
        """The multipliers and the reactions, with a column for each row of `states`.

        The multipliers follow from the states, unless they are `known`.
        """
        n, terms = self.n, self.terms
        multipliers, reactions = (
            np.empty((self.m, len(times))),
            np.empty((n, len(times))),
        )
        for i, (t, y) in enumerate(zip(times, states)):
            if self.rank < self.m:
                self.choose_rows(t, y)
            S, whole = terms(t, y)[:2], self._unscaled(t, y)[0]
            multipliers[:, i] = np.linalg.solve(*S)[n:] if known is None else known[i]
            reactions[:, i] = -whole[:n, n:] @ multipliers[:, i]
            if self.rank < self.m:  # share the load as evenly as can be
                unit = unit_weights(whole, n)
                G = (unit[:, None] * whole * unit)[:n, n:]
                shares = np.linalg.lstsq(G, -unit[:n] * reactions[:, i], DEPENDENT)[0]
                multipliers[:, i] = unit[n:] * shares
        return multipliers, reactions


def _project_each(terms: Callable, times: Array, states: Array, out: Array) -> None:
    for i in range(len(times)):
        out[i] = project(terms, times[i], states[i])
