"""A nonlinear internal force, its tangent, and Newton's method for a step with it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from timemarch.core import checks
from timemarch.core.errors import ArgumentValueError, IntegrationError
from timemarch.core.rhs import UserFunction, like_state, require_finite
from timemarch.core.types import Array
from timemarch.ode.jacobians import square_matrix
from timemarch.ode.patterns import Pattern, differenced_jacobian
from timemarch.ode.sparse import entries_of, factorized
from timemarch.structural.matrices import MatrixLike

MOST_DENSE = 40  # up to this size, dense matrices are quicker than sparse ones
MOST_ITERATIONS = 50


class InternalForce:
    """`internal(x)`, checked and counted. Errors name the time `t` of the step.

    With a `state`, every evaluation is a trial from that state, until `commit`.
    """

    def __init__(
        self,
        M: sparse.csr_array,
        C: sparse.csr_array,
        K: sparse.csr_array,
        internal: Callable[..., object],
        tangent: Callable[..., MatrixLike] | None,
        args: tuple[object, ...],
        state: Array | None,
    ) -> None:
        self.state = state
        self._internal = _of_position("internal", internal, args)
        self._tangent = None
        if tangent is not None:
            self._tangent = _of_position("tangent", tangent, args)
        self._is_small = M.shape[0] <= MOST_DENSE
        self._matrices = [A.toarray() if self._is_small else A for A in (M, C, K)]
        self._magnitudes = [abs(A) for A in self._matrices]
        self._links = sparse.eye_array(M.shape[0]) + abs(M) + abs(C) + abs(K)
        self._peaks = np.zeros(M.shape[0])
        self._latest: tuple[Array, Array, object] = np.empty(0), np.empty(0), None
        self.t, self.nfev, self.njev, self.nlu = 0.0, 0, 0, 0

    def __call__(self, x: Array) -> Array:
        value, state = self._evaluate(x, self.state)
        if self.nfev > 1:
            self._latest = x, self._internal.like(value, x, self.t), state
            return self._latest[1]
        if value is not None and np.size(value) != len(x):
            raise ArgumentValueError(
                f"internal must return {len(x)} values, not {np.size(value)}"
            )
        force = like_state("internal", value, x)
        require_finite("internal(x)", force, self.t, "Check y0.")
        return force

    def _evaluate(
        self, x: Array, state: Array | None
    ) -> tuple[ArrayLike, Array | None]:
        """The force as it was returned, and the new state."""
        self.nfev += 1
        value = self._internal(self.t, *_copies(x, state))
        if state is None:
            return value, None
        try:
            return _force_and_state(value, state)
        except ArgumentValueError as error:
            if self.nfev == 1:
                raise
            raise IntegrationError(str(error), self.t, "raised") from error

    def trial(self, x: Array, state: Array) -> Array:
        """The state after a move to `x` from this one. Nothing is committed."""
        return cast(Array, self._evaluate(x, state)[1])

    def commit(self, x: Array) -> None:
        """Accept the step that ends at `x`: later trials begin from its state."""
        if self.state is not None:
            self.latest(x)
            state = cast(Array, self._latest[2])
            require_finite("the new internal state", state.ravel(), self.t)
            self.state, self._latest = state, (np.empty(0), np.empty(0), None)

    def latest(self, x: Array) -> Array:
        """The force at the end of a step, which the step has usually evaluated."""
        return self._latest[1] if x.tobytes() == self._latest[0].tobytes() else self(x)

    def tangent(self, x: Array) -> Array | sparse.sparray:
        """The given derivative where it is finite, or else one from differences."""
        self.njev += 1
        if self._tangent:
            matrix = square_matrix(
                "tangent", self._tangent(self.t, *_copies(x, self.state)), x
            )
            if np.isfinite(entries_of(matrix)).all():
                if not self._is_small:
                    return sparse.csr_array(matrix)
                return matrix.toarray() if sparse.issparse(matrix) else matrix
        return self._differenced(x)

    def verified_tangent(self, x: Array, h: float) -> Array | sparse.sparray:
        """`tangent(x)`, or differences if a directional derivative contradicts it.

        Newton's method corrects for a wrong tangent, but a stability limit does not.
        """
        matrix = self.tangent(x)
        if not self._tangent:
            return matrix
        (M, _, K), direction = self._magnitudes, np.cos(2.4 * np.arange(len(x)))
        size = _perturbations(x) / 1e3
        force, move = self(x), size * direction
        error = np.abs(self(x + move) - force - matrix @ move)
        allowed = 1e-4 * (abs(matrix) @ size + K @ size + M @ size / h**2)
        if (error <= allowed + 1e-14 * np.abs(force)).all():
            return matrix
        self._link(abs(sparse.csr_array(matrix)))
        self.check_links(x)
        return self._differenced(x)

    def _differenced(self, x: Array) -> Array | sparse.sparray:
        differenced = (
            differenced_jacobian if self._is_small else self._pattern.differenced
        )
        return differenced(lambda t, x: self(x), self.t, x)

    @cached_property
    def _pattern(self) -> Pattern:
        return Pattern(self._links)

    def _link(self, links: sparse.sparray) -> bool:
        """Add to the sparsity pattern, and say whether it has grown."""
        known, self._links = self._links.nnz, self._links + links + links.T
        if has_grown := self._links.nnz > known:
            vars(self).pop("_pattern", None)
        return has_grown

    def _find_links(self, x: Array) -> bool:
        """Perturb each position alone, and say whether the pattern has grown."""
        force, moved, rows = self(x), x.copy(), []
        for j, perturbation in enumerate(_perturbations(x)):
            moved[j] += perturbation
            rows.append(np.flatnonzero(self(moved) != force))
            moved[j] = x[j]
        places, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
        shape = len(x), len(x)
        return self._link(sparse.csc_array((np.ones(len(places)), places, ends), shape))

    def check_links(self, x: Array) -> None:
        """Look for further links, if a trial shows that the pattern misses some."""
        if self._is_small:
            return
        force, rng = self(x), np.random.default_rng(0)
        for _ in range(8):
            chosen = rng.random(len(x)) < 1 / 4
            moved = x + chosen * _perturbations(x)
            if np.any((self(moved) != force) & (self._links @ chosen == 0)):
                self._find_links(x)
                return

    def balance(self, F: Array, x: Array, v: Array, p: float, q: float) -> Array:
        """The a for which M a + C (v + q a) + K (x + p a) + internal(x + p a) = F."""
        require_finite("the force", F, self.t)
        a = self._newton(F, x, v, p, q)
        may_miss_links = a is None and not (self._is_small or self._tangent)
        if may_miss_links and np.isfinite(self(x)).all() and self._find_links(x):
            a = self._newton(F, x, v, p, q)
        if a is None:
            # This comes last, because it is slow for a stiff spring that rotates.
            a = self._newton(F, x, v, p, q, halvings=20)
        if a is None:
            advice = "Try a smaller step" + ", and check tangent" * bool(self._tangent)
            cause = f"Newton's method found no solution. {advice}. If every step "
            cause += "size stops here, the motion may blow up."
            raise IntegrationError(cause, self.t, "newton")
        return a

    def _newton(
        self, F: Array, x: Array, v: Array, p: float, q: float, halvings: int = 0
    ) -> Array | None:
        """Newton's method, with a backtracking line search of so many `halvings`."""
        (M, C, K), (abs_M, abs_C, abs_K) = self._matrices, self._magnitudes
        linear, known = M + q * C + p * K, F - C @ v - K @ x
        a, residual = np.zeros(len(x)), known - self(x)
        for attempt in range(MOST_ITERATIONS):
            if not np.isfinite(residual).all():
                break
            tangent = self.tangent(x + p * a)
            change = factorized(linear + p * tangent)(residual)
            self.nlu += 1
            if not np.isfinite(change).all():
                break
            start, largest = a, np.abs(residual).max() if halvings else 0
            for halving in range(halvings + 1):
                a = start + change / 2**halving if halving else start + change
                force = self(x + p * a)
                residual = known - linear @ a - force
                if not halvings or np.abs(residual).max() < largest:
                    break
            # Each equation is judged by its own forces, and by what rounding leaves.
            forces = np.abs(F) + abs_M @ np.abs(a) + np.abs(force)
            reach, speed = np.abs(x) + np.abs(p * a), np.abs(v) + np.abs(q * a)
            allowed = 1e-10 * forces + 1e-14 * (abs_K @ reach + abs_C @ speed) + 1e-300
            if attempt >= 5:
                allowed += 1e-10 * self._linked_peaks(forces, tangent)
            excess = np.abs(residual) - allowed
            if (excess > 0).any() and (excess <= 1e-14 * abs(tangent) @ reach).all():
                # A tangent that is far too large must not excuse the residual.
                perturbation = 1e-10 * reach * np.cos(2.4 * np.arange(len(x)))
                excess -= np.abs(self(x + p * a + perturbation) - force)
            if (excess <= 0).all():
                self._peaks = np.maximum(self._peaks, forces)
                return a
        return None

    def _linked_peaks(self, forces: Array, tangent: Array | sparse.sparray) -> Array:
        """The largest force so far in each connected part of the structure.

        A formula such as exp(x) - 1 has rounding errors that do not shrink with x.
        """
        links = self._links + abs(sparse.csr_array(tangent))
        count, parts = connected_components(links, directed=False)
        peaks = np.zeros(count)
        np.maximum.at(peaks, parts, np.maximum(self._peaks, forces))
        return peaks[parts]


def read_state(name: str, value: object) -> Array:
    """An internal state, as a new array of real numbers."""
    with suppress(TypeError, ValueError):
        state = np.array(value)
        if state.dtype.kind in "biuf" and state.size:
            return state.astype(float)
    raise ArgumentValueError(
        f"{name} must be a real number or an array of them, not {value!r:.60}"
    )


def _force_and_state(value: object, state: Array) -> tuple[ArrayLike, Array]:
    if not (isinstance(value, tuple | list) and len(value) == 2):
        raise ArgumentValueError(
            f"with a state, internal must return (force, new state), not {value!r:.60}"
        )
    new = read_state("the state that internal returns", value[1])
    if new.squeeze().shape != state.squeeze().shape:
        raise ArgumentValueError(
            f"internal returned a state of shape {new.shape}, but was given one of "
            f"shape {state.shape}"
        )
    return value[0], new.reshape(state.shape)


def _copies(x: Array, state: Array | None) -> tuple[Array, ...]:
    """The arguments of a user's function, which may change them."""
    return (x.copy(),) if state is None else (x.copy(), state.copy())


def _perturbations(x: Array) -> Array:
    return 1e-4 * (np.abs(x) + (np.abs(x).max() or 1))


def _of_position(
    name: str, function: Callable[..., object], args: tuple[object, ...]
) -> UserFunction:
    checks.function(name, function)
    return UserFunction(name, partial(_timeless, function), args)


def _timeless(function: Callable[..., object], t: float, *given: object) -> object:
    return function(*given)  # unlike a lambda, this lets a sweep pickle the structure
