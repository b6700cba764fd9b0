"""Each solver's time and memory beside those of an earlier commit.

`BASE=<commit>` chooses it. The two versions take turns, each in its own process.
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

import timemarch as tm
from benchmarks.timing import best_of_a_turn, table, timed
from timemarch import models

ROOT = Path(__file__).parents[1]
BASE = os.environ.get("BASE", "fcc990a")
ROUNDS = 7

t, x, v, w = sp.symbols("t x v w")
SPAN, START, EQUATIONS = (0, 30), [1.0, 0.0], {x: v, v: -sp.sin(x)}
PENDULUM = models.Pendulum(g=1).rhs, SPAN, START

ode, qss = partial(tm.solve, *PENDULUM), partial(tm.solve_qss, *PENDULUM)
hamiltonian = partial(
    tm.solve_hamiltonian, v**2 / 2 - sp.cos(x), SPAN, START, coordinates=x, momenta=v
)
taylor = partial(tm.solve_taylor, EQUATIONS, y0=START, time=t, tol=1e-12)
itti = partial(tm.solve_itti, EQUATIONS, SPAN, START, time=t)
ball = models.BouncingBall(restitution=0.8)

CASES: dict[str, Callable[[], Any]] = {
    "`dopri5`, compiled": partial(ode, rtol=1e-12, compiled=True),
    "`dopri5`": partial(ode, rtol=1e-9),
    "`dopri5`, an event": partial(ode, rtol=1e-8, events=lambda t, y: y[0]),
    "`rk4`": partial(ode, "rk4", step=0.05),
    "`trapezoid`": partial(ode, "trapezoid", step=0.2),
    "`rosenbrock23`": partial(ode, "rosenbrock23", rtol=1e-4),
    "`bdf`": partial(ode, "bdf"),
    "`verlet`": partial(hamiltonian, step=0.02),
    "`verlet`, compiled": partial(hamiltonian, step=1e-3, compiled=True),
    "`qss2`": partial(qss, "qss2", quantum=0.01),
    "`liqss2`, compiled": partial(qss, "liqss2", quantum=1e-5, compiled=True),
    "`mcqss`": partial(qss, "mcqss", quantum=0.05),
    "Taylor": partial(taylor, SPAN),
    "Taylor, compiled": partial(taylor, (0, 1000), compiled=True),
    "ITTI": partial(itti, step=0.1),
    "ITTI, compiled": partial(itti, step=1e-3, compiled=True),
    "Delay": partial(tm.solve_dde, lambda t, y, old: -old[0], SPAN, 1, [1.5]),
    "Hybrid": partial(tm.solve_hybrid, ball, SPAN, [10, 0]),
    "Contact": partial(tm.solve_contact, ball, SPAN, [10, 0], step=1e-3),
    "Structure": partial(
        tm.solve_structure, tm.Structure(1, 0.1, 1, np.cos), SPAN, START, step=0.05
    ),
    "Bar": partial(tm.solve_bar, models.DampedBar(), SPAN, step=0.1, cells=100),
}


def serve() -> None:
    """Answer each line "what name" with one figure."""
    for line in sys.stdin:
        what, run = line.split()[0], CASES[line.split(maxsplit=1)[1].strip()]
        if what == "memory":
            tracemalloc.start()
            run()
            print(tracemalloc.get_traced_memory()[1], flush=True)
            tracemalloc.stop()
        else:
            print(timed(run)[0] if what == "first" else best_of_a_turn(run), flush=True)


def _row(name: str, workers: list[Any]) -> list[str]:
    def ask(what: str) -> list[float]:
        figures = []
        for worker in workers:
            print(what, name, file=worker.stdin, flush=True)
            figures.append(float(worker.stdout.readline()))
        return figures

    first = ask("first")
    (old, new), memory = np.min([ask("time") for _ in range(ROUNDS)], 0), ask("memory")
    first_call = f"{first[1] / first[0]:.2f}" if "compiled" in name else ""
    held = f"{memory[1] / 1e3:,.0f}", f"{memory[1] / memory[0]:.2f}"
    return [name, f"{1e3 * new:.3g}", f"{new / old:.2f}", *held, first_call]


def main(names: list[str]) -> None:
    """Print the table."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", BASE, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        workers = [
            subprocess.Popen(
                [sys.executable, "-c", "import benchmarks.release as r; r.serve()"],
                cwd=ROOT,
                env=os.environ | {"PYTHONPATH": str(Path(top, "src"))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for top in (folder, ROOT)
        ]
        headings = ["Time (ms)", "Ratio", "Memory (kB)", "Ratio", "First call, ratio"]
        chosen = [name for name in CASES if not names or any(n in name for n in names)]
        table([f"Over {BASE}", *headings], [_row(name, workers) for name in chosen])
        for worker in workers:
            worker.communicate()


if __name__ == "__main__":
    main(sys.argv[1:])
