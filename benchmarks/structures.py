"""`solve_structure` on a chain of masses: beside a bare SciPy loop, and as it grows."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

import timemarch as tm
from benchmarks.timing import best_times, table
from timemarch import Array
from timemarch.datasets import el_centro

SIZES, STEP, CUBIC = (2_000, 20_000), 0.5, 10.0


class Chain:
    """Unit masses and unit springs, fixed to a wall, with all of them in motion."""

    def __init__(self, size: int) -> None:
        shape = size, size
        self.D = sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=shape).tocsr()
        self.M, self.K = sparse.eye_array(size, format="csr"), self.D.T @ self.D
        self.K = self.K.tocsr()
        self.C = 0.01 * self.K
        self.y0 = np.append(np.zeros(size), 0.3 * np.sin(np.arange(size)))

    def internal(self, x: Array) -> Array:
        stretch = self.D @ x
        return self.D.T @ (CUBIC * stretch * stretch * stretch)

    def tangent(self, x: Array) -> Any:
        return self.D.T @ sparse.diags_array(3 * CUBIC * (self.D @ x) ** 2) @ self.D

    def packaged(self, steps: int, method: str = "newmark", **forces: Any) -> Array:
        system, end = tm.Structure(self.M, self.C, self.K, **forces), steps * STEP
        return tm.solve_structure(
            system, (0, end), self.y0, method, step=STEP, t_eval=[end]
        ).y_final

    def bare(self, steps: int, is_linear: bool = True) -> Array:
        """Average acceleration, with no checks and no output but the last state."""
        p, q = STEP**2 / 4, STEP / 2
        x, v = np.split(self.y0, 2)
        a, matrix = -(self.C @ v), self.M + q * self.C + p * self.K
        solve = splu(matrix.tocsc()).solve
        for _ in range(steps):
            x, v = x + STEP * v + p * a, v + q * a
            known = -(self.C @ v) - self.K @ x
            a = solve(known) if is_linear else self.newton(matrix, known, x, p)
            x, v = x + p * a, v + q * a
        return np.append(x, v)

    def newton(self, matrix: Any, known: Array, x: Array, p: float) -> Array:
        a = np.zeros(len(x))
        while True:
            residual = known - matrix @ a - self.internal(x + p * a)
            if np.abs(residual).max() < 1e-10:
                return a
            a += splu((matrix + p * self.tangent(x + p * a)).tocsc()).solve(residual)


def peak_megabytes(run: Callable[[], Any]) -> float:
    """What Python and NumPy allocate; SuperLU's own memory is not seen."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rows(size: int) -> list[list[str]]:
    """Each kind of run: its time for a step, the peer's, and its memory."""
    chain, found = Chain(size), []
    forces = {"internal": chain.internal}
    cases: dict[str, tuple[int, dict[str, Any]]] = {
        "Linear": (500, {}),
        "Nonlinear, `tangent` given": (10, forces | {"tangent": chain.tangent}),
        "Nonlinear, differenced": (10, forces),
    }
    for name, (steps, given) in cases.items():
        ours = partial(chain.packaged, steps, **given)
        peer = partial(chain.bare, steps, is_linear=not given)
        np.testing.assert_allclose(ours(), peer(), rtol=0, atol=1e-7)
        mine, theirs = 1e3 * best_times(ours, peer) / steps
        figures = mine, theirs, mine / theirs, peak_megabytes(ours)
        found.append([name, f"{size:,}", *(f"{figure:.3g}" for figure in figures)])
    return found


def yielding_frame() -> None:
    """Three storeys in the El Centro earthquake, by the central difference method."""
    (t, ground), D, h = el_centro(), np.eye(3) - np.eye(3, k=-1), 0.002

    def storeys(x: Array, plastic: Array) -> tuple[Array, Array]:
        elastic = np.clip(D @ x - plastic, -0.01, 0.01)
        return D.T @ (800 * (0.95 * elastic + 0.05 * D @ x)), D @ x - elastic

    def force(time: float) -> Array:
        return np.full(3, -9.81 * np.interp(time, t, ground))

    def ours() -> Array:
        M, rest = np.ones(3), np.zeros(3)
        frame = tm.Structure(M, 1.2 * M, 0, force, internal=storeys, state=rest)
        run = tm.solve_structure(
            frame, (0, 10), np.zeros(6), "central_difference", step=h
        )
        return run.y_final[:3]

    def bare() -> Array:
        x, v, a, plastic = np.zeros((4, 3))
        for n in range(1, 5001):
            v = v + h / 2 * a
            x = x + h * v
            restoring, plastic = storeys(x, plastic)
            a = (force(n * h) - restoring - 1.2 * v) / (1 + 0.6 * h)
            v = v + h / 2 * a
        return x

    np.testing.assert_allclose(ours(), bare(), rtol=0, atol=1e-9)
    times = 1e3 * best_times(ours, bare) / 5000
    table(["Step with a state (ms)", "Bare loop (ms)"], [[f"{x:.3g}" for x in times]])


if __name__ == "__main__":
    yielding_frame()
    table(
        ["Chain", "Masses", "Step (ms)", "Bare loop (ms)", "Ratio", "Memory (MB)"],
        sorted((row for size in SIZES for row in rows(size)), key=lambda row: row[0]),
    )
