"""Error against time beside SciPy, CyRK and heyoka, on chaotic problems."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import CyRK
import heyoka
import numba
import numpy as np
import sympy as sp
from scipy.integrate import odeint, solve_ivp

import timemarch as tm
from benchmarks.timing import best_times, race, table, timed
from timemarch import Array
from timemarch.models import DoublePendulum

END, LONG = 10.0, 300.0
TIME = sp.Symbol("t")
LOOSE, TIGHT = list(np.logspace(-8, -12, 9)), list(np.logspace(-10, -13, 7))


def lorenz(t: Any, y: Any) -> Array:
    """Lorenz's equations, for numbers or for symbols."""
    return np.array(
        (10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2])
    )


def lorenz_in_place(slope: Any, t: float, y: Any, args: Any) -> None:
    """The same for CyRK, which passes pointers."""
    slope[0] = 10 * (y[1] - y[0])
    slope[1] = y[0] * (28 - y[2]) - y[1]
    slope[2] = y[0] * y[1] - 8 / 3 * y[2]


def pendulums_in_place(slope: Any, t: float, y: Any, args: Any) -> None:
    """The equations of `DoublePendulum()` for CyRK."""
    s, c = np.sin(y[0] - y[1]), np.cos(y[0] - y[1])
    force1 = -4 * y[3] ** 2 * s - 3 * 9.8 * np.sin(y[0])
    force2 = y[2] ** 2 * s - 9.8 * np.sin(y[1])
    slope[0], slope[1] = y[2], y[3]
    slope[2] = (force1 - 2 * c * force2) / (1 + 2 * s**2)
    slope[3] = (3 * force2 - c * force1) / (1 + 2 * s**2) / 2


@numba.njit
def cyrk_run(address: int, end: float, y0: Array, tol: float) -> Array:
    """CyRK's `RK45`, whose loop is C++. It keeps its steps, as ours does."""
    run = CyRK.nbsolve2_ivp(address, (0.0, end), y0, "RK45", rtol=tol, atol=tol)
    final = run.y[:, -1].copy()
    run.free()
    return final


def first_state(t: float, y: Array) -> float:
    """An event function that has a zero about once in unit time."""
    return y[0]


def lorenz_equations() -> dict[sp.Symbol, sp.Expr]:
    """The same in SymPy."""
    states = sp.symbols("x y z")
    return dict(zip(states, lorenz(TIME, states)))


def double_pendulum_equations() -> dict[sp.Symbol, sp.Expr]:
    """The equations of `DoublePendulum()` in SymPy."""
    theta1, theta2, omega1, omega2 = states = sp.symbols("theta1:3 omega1:3")
    s, c = sp.sin(theta1 - theta2), sp.cos(theta1 - theta2)
    force1 = -4 * omega2**2 * s - 3 * 9.8 * sp.sin(theta1)
    force2 = omega1**2 * s - 9.8 * sp.sin(theta2)
    alpha1 = (force1 - 2 * c * force2) / (1 + 2 * s**2)
    alpha2 = (3 * force2 - c * force1) / (1 + 2 * s**2) / 2
    return dict(zip(states, (omega1, omega2, alpha1, alpha2)))


class Problem:
    """One problem, posed to each solver. Each returns the final state."""

    def __init__(
        self,
        f: Any,
        y0: list[float],
        equations: Any = None,
        end: float = END,
    ) -> None:
        self.f, self.y0, self.equations, self.end = f, y0, equations, end
        self._integrators: dict[float, Any] = {}

    def _accuracy(self, tol: float) -> dict[str, Any]:
        return {"rtol": tol, "atol": tol}

    def ours(self, tol: float, **options: Any) -> Array:
        """`tm.solve`."""
        return tm.solve(
            self.f, (0, self.end), self.y0, **self._accuracy(tol), **options
        ).y_final

    def scipy(self, method: str, tol: float) -> Array:
        """`solve_ivp`."""
        return solve_ivp(
            self.f, (0, self.end), self.y0, method, **self._accuracy(tol)
        ).y[:, -1]

    def odeint(self, tol: float) -> Array:
        """`odeint`, which is LSODA."""
        return odeint(
            self.f,
            self.y0,
            [0, self.end],
            tfirst=True,
            mxstep=10**7,
            **self._accuracy(tol),
        )[-1]

    def taylor(self, tol: float) -> Array:
        """`tm.solve_taylor`, compiled."""
        options: Any = {"time": TIME, "tol": tol, "t_eval": [], "compiled": True}
        return tm.solve_taylor(
            self.equations, (0, self.end), self.y0, **options
        ).y_final

    def heyoka(self, tol: float) -> Array:
        """heyoka, whose integrator is built once for each tolerance and then reused."""
        if tol not in self._integrators:
            system = [
                tuple(map(heyoka.from_sympy, pair)) for pair in self.equations.items()
            ]
            self._integrators[tol] = heyoka.taylor_adaptive(
                system, np.array(self.y0, float), tol=tol
            )
        integrator = self._integrators[tol]
        integrator.time, integrator.state[:] = 0.0, self.y0
        integrator.propagate_until(self.end)
        return np.array(integrator.state)


def chaotic(name: str, problem: Problem, in_place: Any) -> None:
    """Runge–Kutta at a moderate error, Taylor at a small one, then long runs."""
    compiled = partial(problem.ours, compiled=True)
    callback, y0 = CyRK.cyjit(in_place), np.array(problem.y0, float)

    def cyrk(tol: float) -> Array:
        return cyrk_run(callback.address, problem.end, y0, tol)

    firsts: Any = {
        "`dopri5`": compiled,
        "`solve_taylor`": problem.taylor,
        "heyoka": problem.heyoka,
    }
    table(
        [f"{name}, first call", "Time (s)"],
        (
            [solver, f"{timed(partial(run, 1e-9))[0]:.1f}"]
            for solver, run in firsts.items()
        ),
    )
    truth = problem.heyoka(1e-18)
    runge_kutta: Any = {
        "SciPy `RK45`": (partial(problem.scipy, "RK45"), LOOSE),
        "SciPy `odeint`": (problem.odeint, LOOSE),
        "`dopri5`, plain": (problem.ours, LOOSE),
        "CyRK `RK45`": (cyrk, LOOSE),
        "`dopri5`, compiled": (compiled, LOOSE),
        "The same with an event": (partial(compiled, events=first_state), LOOSE),
    }
    taylor: Any = {
        "SciPy `DOP853`": (partial(problem.scipy, "DOP853"), TIGHT),
        "heyoka": (problem.heyoka, list(np.logspace(-7, -11, 9))),
        "`solve_taylor`, compiled": (problem.taylor, list(np.logspace(-7, -11, 9))),
    }
    settings = race(f"{name} to t = {END:g}", runge_kutta, truth, 1e-7)
    settings |= race(f"{name} to t = {END:g}", taylor, truth, 1e-9)

    # No error can be measured this far into chaos, so the same settings are kept.
    problem.end = LONG
    for solvers in (runge_kutta, taylor):
        seconds = best_times(
            *(partial(run, settings[key]) for key, (run, _) in solvers.items()),
            rounds=5,
        )
        table(
            [f"{name} to t = {LONG:g}, same settings", "Time (ms)", "Speed"],
            (
                [key, f"{1e3 * s:.4g}", f"{seconds[0] / s:.3g}×"]
                for key, s in zip(solvers, seconds)
            ),
        )


def scaling() -> None:
    """Time and memory when the run is ten times as long."""

    def measured(run: Callable[[], Any]) -> str:
        seconds = best_times(run)[0]
        tracemalloc.start()
        run()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{1e3 * seconds:.0f} ms, {peak / 1e6:.1f} MB"

    problems = [
        Problem(lorenz, [1, 1, 1], lorenz_equations(), end) for end in (500.0, 5000.0)
    ]
    runs: dict[str, Callable[[Problem], Any]] = {
        "`dopri5`, compiled, steps kept": lambda p: p.ours(1e-9, compiled=True),
        "`dopri5`, compiled, `t_eval`": lambda p: p.ours(
            1e-9, compiled=True, t_eval=[1]
        ),
        "`solve_taylor`, compiled, `t_eval`": lambda p: p.taylor(1e-12),
    }
    table(
        ["Lorenz", "To t = 500", "To t = 5000"],
        (
            [name, *(measured(partial(run, p)) for p in problems)]
            for name, run in runs.items()
        ),
    )


def main() -> None:
    """Print the tables."""
    chaotic(
        "Double pendulum",
        Problem(DoublePendulum().rhs, [1, 2, 0, 0], double_pendulum_equations()),
        pendulums_in_place,
    )
    chaotic("Lorenz", Problem(lorenz, [1, 1, 1], lorenz_equations()), lorenz_in_place)
    scaling()


if __name__ == "__main__":
    main()
