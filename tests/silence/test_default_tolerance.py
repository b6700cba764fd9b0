"""With no `atol`, a problem in tiny units is solved as accurately as one of size 1."""

from functools import partial

import numpy as np
import pytest
import sympy as sp

import timemarch as tm
from tests.ode.stiff_problems import PROBLEMS


def with_delay(f, span, y0):
    return tm.solve_dde(lambda t, y, old: f(t, y), span, y0, [span[1] / 3])


SOLVERS = {
    **{m: partial(tm.solve, method=m) for m in ("dopri5", "bs23", "radau5", "bdf")},
    "rosenbrock23": partial(tm.solve, method="rosenbrock23"),
    "with a terminal event": partial(
        tm.solve, events=tm.Event(lambda t, y: t + 1, terminal=True)
    ),
    "delay": with_delay,
    "hybrid": lambda f, span, y0: tm.solve_hybrid({"only": tm.Mode(f)}, span, y0),
}
LN = np.log(1e12)
# The right-hand side, the end, y0, and the true y[0] there with the size of its motion.
CASES = {
    "an oscillator": (lambda t, y: [y[1], -y[0]], 20, [1e-12, 0], 1e-12 * np.cos(20)),
    "a reaction": (lambda t, y: -1e9 * y**2, 10, [1e-9], 1e-9 / 11),
    "a seed": (lambda t, y: y * (1 - y), LN, [1e-12], 0.5),
    "a seed beside a large state": (
        lambda t, y: [y[0] * (1 - y[0]), -y[1] / 100],
        2 * LN,
        [1e-24, 300],
        0.5,
    ),
    "from rest": (
        lambda t, y: [y[1], -y[0] + 1e-12 * np.sin(2 * t)],
        20,
        [0, 0],
        1e-12 * (2 * np.sin(20) - np.sin(40)) / 3,
    ),
    "from rest beside a large state": (
        lambda t, y: [y[1], -y[0] + 1e-25 * y[2] * np.sin(2 * t), 0],
        20,
        [0, 0, 300],
        3e-23 * (2 * np.sin(20) - np.sin(40)) / 3,
    ),
    "an instability that a tiny source seeds": (
        lambda t, y: (y + 1e-12) * (1 - y),
        LN,
        [0],
        0.5,
    ),
    "a tiny force that is switched on": (
        lambda t, y: [1e-15 * (t > 3) - y[0], 0.1],
        5,
        [0, 1],
        1e-15 * (1 - np.exp(-2)),
    ),
    "a large force that is switched on": (
        lambda t, y: (t > 3) - y,
        5,
        [1e-20],
        1 - np.exp(-2),
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("solver", SOLVERS)
def test_small_states_get_digits_of_their_own(solver, case):
    f, end, y0, true = CASES[case]
    found = SOLVERS[solver](f, (0, end), y0).y_final[0]
    assert found == pytest.approx(true, rel=3e-3, abs=0)


def logistic(t, y, source):
    return (y[0] + source) * (1 - y[0]), -y[1] / 100


@pytest.mark.slow
@pytest.mark.parametrize("method", ["dopri5", "radau5"])
@pytest.mark.parametrize(("seed", "source"), [(1e-12, 0.0), (0, 1e-12), (1e-24, 0.0)])
def test_so_they_do_in_compiled_code(method, seed, source):
    span, options = (0, -np.log(seed + source)), {"args": (source,), "compiled": True}
    run = tm.solve(logistic, span, [seed, 1], method, **options)
    assert run.y_final[0] == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1e-30])
@pytest.mark.parametrize("y0", [[1, 0], [0, 0]])
@pytest.mark.parametrize("method", ["dopri5", "radau5", "bdf"])
def test_the_error_is_that_of_the_same_problem_at_size_one(method, y0, unit):
    def duffing(t, y, unit):
        return y[1], unit * np.sin(2 * t) - y[0] - (y[0] / unit) ** 3 * unit

    def error(unit):
        run = tm.solve(duffing, (0, 10), unit * np.array(y0), method, args=(unit,))
        return np.abs(run(true.t) / unit - true.y).max()

    true = tm.solve(duffing, (0, 10), y0, args=(1,), rtol=1e-11, atol=1e-12)
    assert error(unit) < 3 * error(1)


def test_a_given_atol_means_what_it_says():
    run = tm.solve(lambda t, y: y * (1 - y), (0, LN), 1e-12, "radau5", atol=1e-9)
    assert run.atol == 1e-9
    assert abs(run.y_final[0] - 0.5) > 0.01


def test_fixed_radau_steps_converge_in_tiny_units():
    def f(t, y, unit):
        return unit - 100 * y**2 / unit

    large, tiny = (
        tm.solve(f, (0, 0.3), 0, "radau5", step=0.1, args=(unit,)).y / unit
        for unit in (1, 1e-14)
    )
    np.testing.assert_allclose(tiny, large, rtol=1e-5)


def test_a_tiny_pendulum_on_its_constraint():
    t = sp.Symbol("t")
    x, z = sp.Function("x")(t), sp.Function("z")(t)
    L = (x.diff(t) ** 2 + z.diff(t) ** 2) / 2 - z
    pendulum = tm.lagrange(L, [x, z], constraints=x**2 + z**2 - 1)
    run = tm.solve_constrained(pendulum, (0, 20), [1e-12, -1, 0, 0])
    assert run.y_final[0] == pytest.approx(1e-12 * np.cos(20), rel=1e-4, abs=0)


@pytest.mark.parametrize("case", ["an oscillator", "a seed", "from rest"])
def test_check_judges_small_states_by_their_own_size(case):
    f, end, y0, true = CASES[case]
    report = tm.check(f, (0, end), y0)
    assert report.solution.y_final[0] == pytest.approx(true, rel=1e-6, abs=0)
    assert report.error[-1] < 1e-4
    assert not report.resting


NODES = np.linspace(0, 1, 23)[1:-1]


def heat(t, u):
    return 22**2 * np.diff(u, 2, prepend=0, append=0)


def with_round_off(t, y):
    return y[1], -y[0], np.sin(t) ** 2 + np.cos(t) ** 2 - 1


def driven_by_round_off(t, y):
    return y[1], -y[0], y[3], -y[2] + ((y[0] + 0.1) - 0.1 - y[0])


CHEAP = {
    "a node of round-off": (heat, 0.3, np.sin(2 * np.pi * NODES)),
    "a sum of round-off": (with_round_off, 30, [1, 0, 0]),
    "an oscillator that round-off drives": (driven_by_round_off, 30, [1, 0, 0, 0]),
}


@pytest.mark.parametrize("case", CHEAP)
@pytest.mark.parametrize("method", ["dopri5", "bs23", "radau5", "bdf"])
def test_round_off_is_not_resolved(method, case):
    f, end, y0 = CHEAP[case]
    default, fixed = (tm.solve(f, (0, end), y0, method, atol=a) for a in (None, 1e-9))
    assert default.nfev < 1.5 * fixed.nfev


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("method", ["radau5", "bdf"])
def test_the_stiff_test_set_costs_little_more(method, name):
    p = PROBLEMS[name]
    method = method if p.mass is None else "radau5"
    solve = partial(tm.solve, p.f, (0, p.end), p.y0, method, mass=p.mass)
    assert solve().nfev < 1.5 * solve(atol=1e-9).nfev


@pytest.mark.parametrize("method", ["radau5", "rosenbrock23", "bdf", "dopri5"])
def test_an_equilibrium_that_holds_only_to_round_off(method):
    spring = partial(tm.solve, lambda t, y: [y[1], 0.3 - 3 * y[0]], (0, 100), [0.1, 0])
    assert spring(method).nfev < 2 * spring(method, atol=1e-9).nfev + 100


@pytest.mark.parametrize("method", ["radau5", "bdf", "bs23"])
def test_a_step_force_on_a_spring_at_rest(method):
    run = tm.solve(lambda t, y: [y[1], (t > 1) - y[0]], (0, 3), [0, 0], method)
    assert run.y_final[0] == pytest.approx(1 - np.cos(2), rel=1e-4)


@pytest.mark.parametrize("width", [0.03, 0.05, 0.3])
@pytest.mark.parametrize("method", ["radau5", "bs23"])
def test_the_far_tail_of_a_pulse_is_not_resolved(method, width):
    run = tm.solve(lambda t, y: np.exp(-(((t - 37) / width) ** 2)), (0, 100), 0, method)
    assert run.y_final[0] == pytest.approx(width * np.sqrt(np.pi), rel=1e-4)
    assert run.nsteps < 1500


MESH = np.exp(-((np.linspace(-10, 10, 101)) ** 2))


@pytest.mark.parametrize("others", [10.0 ** np.arange(-9, 10, 3), MESH, MESH[:60]])
def test_graded_neighbours_do_not_hide_a_small_state(others):
    def f(t, y):
        return [*np.zeros(len(others)), y[-1], -y[-2]]

    run = tm.solve(f, (0, 20), [*others, 1e-12, 0])
    assert run.y_final[-2] == pytest.approx(1e-12 * np.cos(20), rel=1e-3, abs=0)


@pytest.mark.parametrize("method", ["dopri5", "radau5"])
def test_many_seeds_in_one_run_are_no_profile(method):
    seeds = np.logspace(-1, -20, 40)
    run = tm.solve(lambda t, y: y * (1 - y), (0, 40), seeds, method)
    np.testing.assert_allclose(run.y_final, 1 / (1 + np.exp(-40) / seeds), rtol=1e-3)


@pytest.mark.parametrize("y0", [MESH, 0 * MESH])
@pytest.mark.parametrize("method", ["dopri5", "radau5"])
def test_the_tails_of_a_profile_are_not_resolved(method, y0):
    def f(t, u):
        return 1e3 * np.diff(u, 2, prepend=1.0 - y0.max(), append=0)

    default, fixed = (tm.solve(f, (0, 0.1), y0, method, atol=a) for a in (None, 1e-9))
    assert default.nsteps < 1.6 * fixed.nsteps


def test_check_does_not_count_the_digits_of_round_off():
    report = tm.check(lambda t, y: [y[1], np.sin(y[0])], (0, 100), [np.pi, 0])
    assert not report.kinds and report.resting == [1]
