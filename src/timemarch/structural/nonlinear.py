"""A nonlinear internal force, its tangent, and Newton's method for a step with it."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from timemarch.core import checks
from timemarch.core.errors import (
    ArgumentValueError,
    IntegrationError,
)
from timemarch.core.rhs import UserFunction, like_state, require_finite
from timemarch.core.types import Array
from timemarch.ode.jacobians import differenced_jacobian, square_matrix
from timemarch.ode.patterns import Pattern
from timemarch.ode.sparse import entries_of, factorized

MOST_DENSE = 40  # up to this size, dense matrices are quicker than sparse ones
MOST_ITERATIONS = 50


class InternalForce:
    """`internal(x)`, checked and counted. Errors name the time `t` of the step."""

    def __init__(
        self, M: Any, C: Any, K: Any, internal: Any, tangent: Any, args: tuple[Any, ...]
    ) -> None:
        self._internal = _of_position("internal", internal, args)
        self._tangent = None
        if tangent is not None:
            self._tangent = _of_position("tangent", tangent, args)
        self._is_small = M.shape[0] <= MOST_DENSE
        self._matrices = [A.toarray() if self._is_small else A for A in (M, C, K)]
        self._magnitudes = [abs(A) for A in self._matrices]
        self._links = sparse.eye_array(M.shape[0]) + abs(M) + abs(C) + abs(K)
        self._peaks = np.zeros(M.shape[0])
        self.t, self.nfev, self.njev, self.nlu = 0.0, 0, 0, 0

    def __call__(self, x: Array) -> Array:
        self.nfev += 1
        value = self._internal(self.t, x.copy())
        if self.nfev > 1:
            return self._internal.like(value, x, self.t)
        if value is not None and np.size(value) != len(x):
            raise ArgumentValueError(
                f"internal must return {len(x)} values, not {np.size(value)}"
            )
        force = like_state("internal", value, x)
        require_finite("internal(x)", force, self.t, "Check the start.")
        return force

    def tangent(self, x: Array) -> Any:
        """The given derivative where it is finite, or else one from differences."""
        self.njev += 1
        if self._tangent:
            matrix = square_matrix("tangent", self._tangent(self.t, x.copy()), x)
            if np.isfinite(entries_of(matrix)).all():
                if not self._is_small:
                    return sparse.csr_array(matrix)
                return matrix.toarray() if sparse.issparse(matrix) else matrix
        differenced = (
            differenced_jacobian if self._is_small else self._pattern.differenced
        )
        return differenced(lambda t, x: self(x), self.t, x)

    @cached_property
    def _pattern(self) -> Pattern:
        return Pattern(self._links)

    def find_links(self, x: Array) -> bool:
        """Nudge each position alone. Does the force link any that were not linked?"""
        if self._is_small or self._tangent:
            return False
        force, moved, rows = self(x), x.copy(), []
        for j, nudge in enumerate(1e-4 * (np.abs(x) + (np.abs(x).max() or 1))):
            moved[j] += nudge
            rows.append(np.flatnonzero(self(moved) != force))
            moved[j] = x[j]
        places, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
        found = sparse.csc_array((np.ones(len(places)), places, ends), (len(x),) * 2)
        known, self._links = self._links.nnz, self._links + found + found.T
        vars(self).pop("_pattern", None)
        return self._links.nnz > known

    def check_links(self, x: Array) -> None:
        """Look for further links, if a trial shows that those of M, C, K miss some."""
        if self._is_small or self._tangent:
            return
        force, rng = self(x), np.random.default_rng(0)
        for _ in range(8):
            nudged = rng.random(len(x)) < 1 / 4
            moved = x + 1e-4 * nudged * (np.abs(x) + (np.abs(x).max() or 1))
            if np.any((self(moved) != force) & (self._links @ nudged == 0)):
                self.find_links(x)
                return

    def balance(self, F: Array, x: Array, v: Array, p: float, q: float) -> Array:
        """The a for which M a + C (v + q a) + K (x + p a) + internal(x + p a) = F."""
        require_finite("the force", F, self.t)
        a = self._newton(F, x, v, p, q)
        if a is None and np.isfinite(self(x)).all() and self.find_links(x):
            a = self._newton(F, x, v, p, q)
        if a is None:
            advice = "Try a smaller step" + ", and check tangent" * bool(self._tangent)
            cause = f"Newton's method found no solution. {advice}."
            raise IntegrationError(cause, self.t, "newton")
        return a

    def _newton(self, F: Array, x: Array, v: Array, p: float, q: float) -> Array | None:
        (M, C, K), (abs_M, abs_C, abs_K) = self._matrices, self._magnitudes
        linear, known = M + q * C + p * K, F - C @ v - K @ x
        a, residual = np.zeros(len(x)), known - self(x)
        for attempt in range(MOST_ITERATIONS):
            if not np.isfinite(residual).all():
                break
            tangent = self.tangent(x + p * a)
            a = a + factorized(linear + p * tangent)(residual)
            self.nlu += 1
            if not np.isfinite(a).all():
                break
            force = self(x + p * a)
            residual = known - linear @ a - force
            # Each equation is judged by its own forces, and by what rounding leaves.
            forces = np.abs(F) + abs_M @ np.abs(a) + np.abs(force)
            reach, speed = np.abs(x) + np.abs(p * a), np.abs(v) + np.abs(q * a)
            allowed = 1e-10 * forces + 1e-14 * (abs_K @ reach + abs_C @ speed) + 1e-300
            if attempt >= 5:
                allowed += 1e-10 * self._linked_peaks(forces, tangent)
            excess = np.abs(residual) - allowed
            if (excess > 0).any() and (excess <= 1e-14 * abs(tangent) @ reach).all():
                # A tangent that is far too large must not excuse the residual.
                nudge = 1e-10 * reach * np.cos(2.4 * np.arange(len(x)))
                excess -= np.abs(self(x + p * a + nudge) - force)
            if (excess <= 0).all():
                self._peaks = np.maximum(self._peaks, forces)
                return a
        return None

    def _linked_peaks(self, forces: Array, tangent: Any) -> Array:
        """The largest force so far in each connected part of the structure.

        A formula such as exp(x) - 1 has rounding errors that do not shrink with x.
        """
        links = self._links + abs(sparse.csr_array(tangent))
        count, parts = connected_components(links, directed=False)
        peaks = np.zeros(count)
        np.maximum.at(peaks, parts, np.maximum(self._peaks, forces))
        return peaks[parts]


def _of_position(name: str, function: Any, args: tuple[Any, ...]) -> UserFunction:
    checks.function(name, function)
    return UserFunction(name, partial(_timeless, function), args)


def _timeless(function: Any, t: float, *given: Any) -> Any:
    return function(*given)  # unlike a lambda, this lets a sweep pickle the structure
