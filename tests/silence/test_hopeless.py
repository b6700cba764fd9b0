"""A run that could never end, or never fit in memory, is refused before it starts."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
import scipy.integrate

import timemarch as tm
from timemarch.marching import budget

# Each would take hours or a hundred gigabytes, and must fail within the caps below.
HOPELESS = {
    "tm.solve(f, (0, 1), 1, max_step=1e-12)": "max_step = 1e-12 needs at least 1e+12",
    "tm.solve(f, (0, 1), 1, 'bdf', max_step=1e-12)": "max_step = 1e-12",
    "tm.solve_dde(lambda t, y, old: -y, (0, 1), 1, [1], max_step=1e-12)": "max_step =",
    "tm.solve_taylor({x: -x}, (0, 1), 1, tol=1e-9, max_step=1e-12)": "max_step =",
    "tm.solve_qss(f, (0, 1), 1, 'qss2', quantum=0.1, max_step=1e-12)": "max_events",
    "tm.solve_hybrid({'a': tm.Mode(f)}, (0, 1), 1, max_step=1e-12)": "max_step =",
    "tm.solve_constrained(tied, (0, 1), [0, 0], max_step=1e-12)": "max_step =",
    "tm.solve_constrained(tied, (0, 1), [0, 0], 'rattle', step=1e-12)": "max_steps",
    "tm.solve(f, (0, 1), many, 'euler', step=1e-5)": "2 GB of memory",
    "tm.solve(f, (0, 1), many, max_step=1e-5)": "2 GB of memory",
    "tm.solve(f, (0, 1), many, t_eval=many.cumsum() / 1e5)": "2 GB of memory",
    "tm.solve_qss(f, (0, 1), many, 'qss1', quantum=0.1, t_eval=many)": "2 GB of memory",
    "tm.solve(f, (0, 1), many, 'rosenbrock23')": "dense Jacobian",
    "tm.solve(f, (0, 1), many, 'radau5')": "dense Jacobian",
    "tm.solve(f, (0, 1), 1, 'radau5', max_step=1e-12)": "max_step = 1e-12",
    "tm.solve(f, (0, 1), many, 'bdf')": "dense Jacobian",
    "tm.solve_hybrid({'a': tm.Mode(f)}, (0, 1), many, method='bdf')": "dense Jacobian",
}
CAPPED = """
import resource, sys
import numpy as np, sympy, timemarch as tm
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
f, x, many = lambda t, y: -y, sympy.Symbol("x"), np.ones(100_000)
q = sympy.Function("q")(x)
tied = tm.lagrange(q.diff() ** 2, q, constraints=q - x**2)
for call in sys.argv[1:]:
    try:
        print(eval(call))
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are those of Linux")
def test_hopeless_runs_are_refused_under_a_cap_on_time_and_memory():
    output = subprocess.check_output(
        [sys.executable, "-c", CAPPED, *HOPELESS], text=True
    )
    for line, words in zip(output.splitlines(), HOPELESS.values(), strict=True):
        assert words in line


def test_a_terminal_event_may_end_a_span_that_is_too_long():
    half = tm.Event(lambda t, y: y[0] - 0.5, terminal=True)
    run = tm.solve(lambda t, y: -y, (0, 1e12), 1, max_step=0.1, events=half)
    assert run.t_final == pytest.approx(np.log(2))


def test_steps_that_fill_memory_in_mid_run_end_it_and_are_kept(monkeypatch):
    monkeypatch.setattr(budget, "MOST_NUMBERS", 2000)
    problem = (lambda t, y: [y[1], -y[0]]), (0, 200), [1, 0]
    with pytest.raises(tm.IntegrationError, match="Give t_eval") as caught:
        tm.solve(*problem)
    assert caught.value.kind == "budget"
    assert caught.value.partial(1.0)[0] == pytest.approx(np.cos(1), abs=1e-5)
    assert tm.solve(*problem, t_eval=[200]).success


def test_bdf_frees_the_matrices_of_each_stretch_at_once(monkeypatch):
    matrices, most = [], 0

    class Watched(scipy.integrate.BDF):
        def __init__(self, *args, **options):
            nonlocal most
            super().__init__(*args, **options)
            matrices.append(weakref.ref(self.I))
            most = max(most, sum(matrix() is not None for matrix in matrices))

    monkeypatch.setattr(scipy.integrate, "BDF", Watched)
    gc.disable()
    try:
        tm.solve(lambda t, y: -y, (0, 1), 1, "bdf", breakpoints=np.arange(10) / 10)
    finally:
        gc.enable()
    assert (len(matrices), most) == (10, 1)


def test_a_run_that_exits_loses_no_other_run_of_a_sweep():
    found = tm.sweep(lambda n: sys.exit(3) if n == 1 else n, range(3))
    assert found.results == [0, None, 2]
    assert found.failures[1].code == 3
