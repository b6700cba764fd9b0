"""The stiff solvers beside SciPy and CyRK: small problems, then a large sparse one."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from scipy import sparse
from scipy.integrate import odeint, solve_ivp

import timemarch as tm
from benchmarks.timing import best_times, race, table, timed
from tests.ode.stiff_problems import PROBLEMS, Problem
from timemarch import Array

ERROR = 1e-7  # relative, in every state


def robertson_in_place(slope: Any, t: float, y: Any, args: Any) -> None:
    """For CyRK, which passes pointers."""
    first, last = -0.04 * y[0] + 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
    slope[0], slope[1], slope[2] = first, -first - last, last


def van_der_pol_in_place(slope: Any, t: float, y: Any, args: Any) -> None:
    """The same."""
    slope[0], slope[1] = y[1], 1000 * (1 - y[0] ** 2) * y[1] - y[0]


def hires_in_place(slope: Any, t: float, y: Any, args: Any) -> None:
    """The same."""
    bound = 280 * y[5] * y[7]
    slope[0] = -1.71 * y[0] + 0.43 * y[1] + 8.32 * y[2] + 0.0007
    slope[1] = 1.71 * y[0] - 8.75 * y[1]
    slope[2] = -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4]
    slope[3] = 8.32 * y[1] + 1.71 * y[2] - 1.12 * y[3]
    slope[4] = -1.745 * y[4] + 0.43 * (y[5] + y[6])
    slope[5] = -bound + 0.69 * y[3] + 1.71 * y[4] - 0.43 * y[5] + 0.69 * y[6]
    slope[6], slope[7] = bound - 1.81 * y[6], 1.81 * y[6] - bound


def small(name: str, problem: Problem, in_place: Any) -> None:
    """Each solver differences its own Jacobian. All but `odeint` keep their steps."""
    import CyRK  # here, to stay out of the processes whose memory is measured
    import numba

    f, span, y0 = problem.f, (0.0, float(problem.end)), np.array(problem.y0, float)
    callback, published = CyRK.cyjit(in_place), np.array(problem.published)

    @numba.njit
    def cyrk(address: int, y0: Array, rtol: float, atol: float) -> Array:
        run = CyRK.nbsolve2_ivp(address, span, y0, "Radau", rtol=rtol, atol=atol)
        final = run.y[:, -1].copy()
        run.free()
        return final

    def ours(method: str, **options: Any) -> Array:
        return tm.solve(f, span, y0, method, **options).y_final

    def scipy(method: str, **options: Any) -> Array:
        return solve_ivp(f, span, y0, method, **options).y[:, -1]

    def lsoda(**options: Any) -> Array:
        return odeint(f, y0, span, tfirst=True, mxstep=10**7, **options)[-1]

    def entry(solver: Any, loosest: float) -> tuple[Any, list[float]]:
        def run(tol: float) -> Array:
            return solver(rtol=tol, atol=tol * problem.floor) / published

        return run, list(loosest * np.logspace(0, -3, 16))

    solvers = {
        "SciPy `Radau`": entry(partial(scipy, "Radau"), 1e-4),
        "SciPy `odeint`": entry(lsoda, 1e-7),
        "CyRK `Radau`": entry(partial(cyrk, callback.address, y0), 1e-4),
        "`radau5`, plain": entry(partial(ours, "radau5"), 1e-4),
        "`radau5`, compiled": entry(partial(ours, "radau5", compiled=True), 1e-4),
    }
    race(name, solvers, 1.0, ERROR, rounds=5)
    fastest = {
        "CyRK `Radau`": entry(partial(cyrk, callback.address, y0), 1e-7),
        "`radau5`, compiled": entry(partial(ours, "radau5", compiled=True), 1e-7),
    }
    race(name, fastest, 1.0, 1e-10)
    if name == "Robertson":  # the methods of lower order, at an error that suits them
        solvers = {"SciPy `BDF`": entry(partial(scipy, "BDF"), 3e-4)}
        for method, loosest in (
            ("bdf", 3e-4),
            ("rosenbrock23", 3e-3),
            ("radau5", 1e-2),
        ):
            solvers[f"`{method}`"] = entry(partial(ours, method), loosest)
        race(name, solvers, 1.0, 1e-4, rounds=3)


def first_call(name: str, method: str) -> float:
    """The time of the first compiled call, which includes importing Numba."""
    f, _, y0, *_ = PROBLEMS[name]
    return timed(partial(tm.solve, f, (0, 1e-3), y0, method, compiled=True))[0]


def brusselator(unknowns: int, method: str) -> Array:
    """Two species that react and diffuse on a line, to t = 10. Capitals are SciPy's."""
    points = unknowns // 2
    diffusion, x = (points + 1) ** 2 / 50, np.arange(1, points + 1) / (points + 1)

    def f(t: float, y: Array) -> Array:
        both = np.concatenate([[1, 3], y, [1, 3]])
        slope, u, v = diffusion * (both[:-4] - 2 * y + both[4:]), y[::2], y[1::2]
        slope[::2] += 1 + u * u * v - 4 * u
        slope[1::2] += 3 * u - u * u * v
        return slope

    y0 = np.column_stack([1 + np.sin(2 * np.pi * x), np.full(points, 3)]).ravel()
    band = sparse.diags_array([1.0] * 5, offsets=range(-2, 3), shape=(unknowns,) * 2)
    options: Any = {"rtol": 1e-6, "atol": 1e-6, "t_eval": np.linspace(0, 10, 11)}
    if method.islower():
        return tm.solve(f, (0, 10), y0, method, sparsity=band, **options).y
    return solve_ivp(f, (0, 10), y0, method, jac_sparsity=band, **options).y


def peak_memory(unknowns: int, method: str) -> float:
    """The megabytes of the whole process, as Linux counts them."""
    brusselator(unknowns, method)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def in_a_new_process(function: Any, *arguments: Any) -> float:
    """What `function` returns, with nothing compiled or allocated before it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def first_calls(name: str) -> list[str]:
    """Those of `dopri5` and `radau5`, the best of four rounds."""
    rounds = [
        [in_a_new_process(first_call, name, m) for m in ("dopri5", "radau5")]
        for _ in range(4)
    ]
    return [f"{seconds:.2f}" for seconds in np.min(rounds, axis=0)]


def large(unknowns: int) -> None:
    """Time and memory at equal tolerances."""
    methods = ["Radau", "radau5", "BDF", "bdf"]
    memory = [in_a_new_process(peak_memory, unknowns, method) for method in methods]
    runs = [partial(brusselator, unknowns, method) for method in methods]
    table(
        [f"Brusselator, {unknowns:,} unknowns", "Time (s)", "Peak (MB)"],
        (
            [f"`{method}`", f"{seconds:.2f}", f"{peak:.0f}"]
            for method, seconds, peak in zip(
                methods, best_times(*runs, rounds=2), memory
            )
        ),
    )


def main() -> None:
    """Print the tables."""
    for unknowns in (2000, 20_000):  # first, since a new process inherits the peak
        large(unknowns)
    in_place = {
        "Robertson": robertson_in_place,
        "van der Pol": van_der_pol_in_place,
        "HIRES": hires_in_place,
    }
    table(
        ["First compiled call (s)", "`dopri5`", "`radau5`"],
        ([name, *first_calls(name)] for name in in_place),
    )
    for name, function in in_place.items():
        small(name, PROBLEMS[name], function)


if __name__ == "__main__":
    main()
