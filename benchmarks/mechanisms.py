"""Deriving a long pendulum, and running a linkage, beside SymPy's mechanics module.

Name a checkout of another version as an argument, to time its derivation too.
"""

import os
import subprocess
import sys
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from sympy.physics import mechanics

import timemarch as tm

LINKS = 10
t = mechanics.dynamicsymbols._t
ANGLES = mechanics.dynamicsymbols(f"a:{LINKS}")
STATE = np.linspace(0.1, 2, 2 * LINKS)


def chain_lagrangian() -> sp.Expr:
    """Unit masses on unit rods, written from their positions and not simplified."""
    across = down = L = 0
    for angle in ANGLES:
        across, down = across + sp.sin(angle), down + sp.cos(angle)
        L += (across.diff(t) ** 2 + down.diff(t) ** 2) / 2 + down
    return L


def by_lagrange() -> Any:
    return tm.lagrange(chain_lagrangian(), ANGLES, t).rhs(0.0, STATE)[LINKS:]


def by_lagranges_method() -> Any:
    method = mechanics.LagrangesMethod(chain_lagrangian(), ANGLES)
    method.form_lagranges_equations()
    return accelerations(method, [a.diff(t) for a in ANGLES])


def by_kanes_method() -> Any:
    rates, ground = (
        mechanics.dynamicsymbols(f"u:{LINKS}"),
        mechanics.ReferenceFrame("N"),
    )
    joint, bobs = mechanics.Point("O"), []
    joint.set_vel(ground, 0)
    for i, (angle, rate) in enumerate(zip(ANGLES, rates)):
        rod = ground.orientnew(f"R{i}", "Axis", [angle, ground.z])
        rod.set_ang_vel(ground, rate * ground.z)
        above, joint = joint, joint.locatenew(f"P{i}", -rod.y)
        joint.v2pt_theory(above, ground, rod)
        bobs.append(mechanics.Particle(f"B{i}", joint, 1))
    kinematics = [angle.diff(t) - rate for angle, rate in zip(ANGLES, rates)]
    method = mechanics.KanesMethod(ground, ANGLES, rates, kinematics)
    method.kanes_equations(bobs, [(bob.point, -ground.y) for bob in bobs])
    return accelerations(method, rates)


def accelerations(method: Any, rates: Any) -> Any:
    both = method.mass_matrix, method.forcing
    M, F = sp.lambdify([[*ANGLES, *rates]], both, cse=True)(STATE)
    return np.linalg.solve(M, F[:, 0])


DERIVE = """
import runpy, sys, time
import timemarch as tm
route = runpy.run_path(sys.argv[1])[sys.argv[2]]
tm.lagrange
start = time.process_time()
found = route()
print(time.process_time() - start, *found)
"""


def derivations(others: list[str]) -> None:
    """Each in a new process, because SymPy remembers its results."""
    from benchmarks.timing import table

    routes: dict[str, tuple[str, dict[str, str]]] = {
        "`lagrange`": ("by_lagrange", {}),
        "SymPy's `LagrangesMethod`": ("by_lagranges_method", {}),
        "SymPy's `KanesMethod`": ("by_kanes_method", {}),
    }
    for path in others:
        routes[f"`lagrange` in {path}"] = "by_lagrange", {"PYTHONPATH": f"{path}/src"}
    rows = []
    for route, settings in routes.values():
        command = [sys.executable, "-c", DERIVE, __file__, route]
        said = subprocess.check_output(command, env=os.environ | settings)
        rows.append(np.array(said.split(), float))
        np.testing.assert_allclose(rows[-1][1:], rows[0][1:], rtol=1e-9)
    table(
        [f"Deriving {LINKS} links", "Time (s)"],
        ([name, f"{row[0]:.2f}"] for name, row in zip(routes, rows)),
    )


def runs() -> None:
    from scipy.integrate import solve_ivp

    from benchmarks.timing import race, timed
    from tests.constrained import linkage

    (system, y0), span = linkage.ours(), (0, 10)
    L, loops = linkage.lagrangian_and_loops()
    unknowns = linkage.by_sympy(L, linkage.ANGLES, loops)

    def slope(t: float, y: Any) -> Any:
        return np.concatenate([y[7:], unknowns(y)[:7]])

    def theirs(method: str, tol: float) -> Any:
        return solve_ivp(slope, span, y0, method, rtol=tol, atol=tol).y[:, -1]

    def ours(compiled: bool, tol: float) -> Any:
        options: Any = {"rtol": tol, "atol": tol, "compiled": compiled}
        return tm.solve_constrained(system, span, y0, **options).y_final

    print(f"Compiling takes {timed(partial(ours, True, 1e-3))[0]:.0f} s.\n")
    truth = ours(True, 1e-14)
    doubt = np.abs(theirs("DOP853", 3e-14) - truth).max()
    print(f"SciPy's tightest run is {doubt:.0e} from the reference.\n")
    for error, tolerances in [
        (1e-4, np.logspace(-6.5, -9.5, 7)),
        (1e-6, np.logspace(-8.5, -11, 6)),
    ]:
        solvers: Any = {
            "SymPy and DOP853": (partial(theirs, "DOP853"), tolerances),
            "SymPy and RK45": (partial(theirs, "RK45"), tolerances),
            "`solve_constrained`": (partial(ours, False), tolerances),
            "compiled": (partial(ours, True), tolerances),
        }
        race("Seven bars for 10 s", solvers, truth, error, rounds=3)


def stiff_runs() -> None:
    """Beside SciPy's Radau on the same equations, with the multipliers eliminated."""
    from scipy.integrate import solve_ivp

    from benchmarks.timing import table, timed
    from tests.constrained.slider_crank import AT_REST, slider_crank
    from timemarch.constrained.mechanism import Mechanism
    from timemarch.constrained.steps import constrained_rhs
    from timemarch.marching.backend import PLAIN
    from timemarch.ode.patterns import differenced_jacobian

    rows = []
    for k in (1e6, 1e9):
        system, span = slider_crank(k, k / 1000), (0, 1)
        ours: Any = partial(tm.solve_constrained, system, span, AT_REST, "radau5")
        f = partial(constrained_rhs, Mechanism(system, 0, np.zeros(8), PLAIN).terms, 0)
        jac = partial(differenced_jacobian, f)  # SciPy's own differences overflow
        angle = ours(rtol=1e-9).y[0, -1]
        solvers = {
            '`"radau5"`': ours,
            "SciPy's `Radau`": partial(
                solve_ivp, f, span, AT_REST, "Radau", rtol=1e-6, atol=1e-9, jac=jac
            ),
        }
        for name, solver in solvers.items():
            seconds, run = timed(solver)
            error = abs(run.y[0, -1] - angle)
            rows.append(
                [
                    f"{k:g}",
                    name,
                    f"{len(run.t) - 1:,}",
                    f"{seconds:.2g}",
                    f"{error:.0e}",
                ]
            )
    table(["Stiffness", "Solver", "Steps", "Time (s)", "Error"], rows)


if __name__ == "__main__":
    derivations(sys.argv[1:])
    runs()
    stiff_runs()
