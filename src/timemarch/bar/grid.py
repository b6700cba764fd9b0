"""The bar on an even grid: B u'' + C u' + L u = 0 for the nodes 1…N."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from timemarch.core.errors import ArgumentValueError
from timemarch.core.types import Array
from timemarch.models.bar import DampedBar

KEPT_FACTORIZATIONS = 8


class Grid:
    """What a step needs. The clamped node 0 is left out of its vectors.

    Attributes:
        bar: The `DampedBar`.
        dx: The length of a cell.
        B, C, L: The tridiagonal mass, damping and stiffness matrices.
        checks_stability: Whether to refuse a step that may be unstable.
    """

    checks_stability = False

    def __init__(self, bar: DampedBar, cells: int, *, lump: bool = False) -> None:
        self.bar, self.cells, self.dx = bar, cells, 1 / cells
        right, left = sparse.eye_array(cells), sparse.eye_array(cells, k=-1)
        A, D = (right + left) / 2, (right - left) / self.dx
        B = sparse.diags_array(self._node_masses) if lump else self.dx * A.T @ A
        curvature = self.dx * D.T @ D
        friction = {"mixed": self.dx * A.T @ D, "viscous": B, "kelvin_voigt": curvature}
        self.B = B.todia()
        self.C = (bar.damping * friction[bar.law]).todia()
        self.L = (bar.wave_speed**2 * curvature).todia()
        self._factors: dict[tuple[float, ...], list[Array]] = {}
        self._nlu = 0

    @property
    def _node_masses(self) -> Array:
        return np.append(np.full(self.cells - 1, self.dx), self.dx / 2)

    @cached_property
    def lumped(self) -> "Grid":
        """The same grid with the mass gathered at the nodes, so that B is diagonal."""
        return Grid(self.bar, self.cells, lump=True)

    @property
    def nlu(self) -> int:
        """The matrices factored so far."""
        return self._nlu + (self.lumped.nlu if "lumped" in vars(self) else 0)

    def modal_decay_rate(self) -> float:
        """The rate at which every mode decays, for a bar that has one such rate."""
        bar, critical = self.bar, np.pi * self.bar.wave_speed
        if bar.law != "viscous":
            raise ArgumentValueError(
                f'a scheme with one decay rate needs law="viscous", not {bar.law!r}'
            )
        if self.checks_stability and bar.damping >= critical:
            raise ArgumentValueError(
                "a scheme with one decay rate needs damping below π × wave_speed = "
                f"{critical:g}; beyond that it may be unstable."
            )
        return bar.damping / 2

    def solve(self, weights: tuple[float, float, float], load: Array) -> Array:
        """Solve (w₀ B + w₁ C + w₂ L) x = load. The matrix is factored only once."""
        key = tuple(weights)
        if key not in self._factors:
            if len(self._factors) == KEPT_FACTORIZATIONS:
                self._factors.clear()
            self._factors[key] = self._factored(*key)
        padded = np.concatenate([load, [0.0]])
        return lapack.dgttrs(*self._factors[key], padded, overwrite_b=True)[0][:-1]

    def _factored(self, mass: float, damping: float, stiffness: float) -> list[Array]:
        matrix = mass * self.B + damping * self.C + stiffness * self.L
        # SciPy's wrapper needs three unknowns, so every system gets a dummy last one.
        bands = (np.append(matrix.diagonal(k), float(k == 0)) for k in (-1, 0, 1))
        self._nlu += 1
        return lapack.dgttrf(*bands)[:-1]

    def energy(self, u: Array, v: Array) -> float:
        """Kinetic plus strain energy."""
        return float((v * (self.B @ v) + u * (self.L @ u)).sum()) / 2
