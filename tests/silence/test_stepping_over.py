"""No solver steps over what it could have seen, or trusts an estimate that vanishes."""

from functools import partial

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad

import timemarch as tm

t, x, v = sp.symbols("t x v")


def pulse(t, y, when):
    return [y[1], -y[0] + np.exp(-((t - when) ** 2))]


def stepping(method, when):
    return tm.solve(pulse, (0, 20), [0, 0], method, args=(when,))


def taylor(when, **options):
    equations = {x: v, v: -x + sp.exp(-((t - sp.Symbol("when")) ** 2))}
    options |= {"time": t, "tol": 1e-12, "parameters": {"when": when}}
    return tm.solve_taylor(equations, (0, 20), [0, 0], **options)


def constrained(method, when):
    a, b = sp.Function("a")(t), sp.Function("b")(t)
    L = (a.diff(t) ** 2 + b.diff(t) ** 2) / 4 - a**2 / 2
    forces = {b: lambda t: np.exp(-((t - when) ** 2))}
    system = tm.lagrange(L, [a, b], forces=forces, constraints=a - b)
    return tm.solve_constrained(system, (0, 20), np.zeros(4), method)


PULSED = {
    **{
        m: partial(stepping, m)
        for m in ("bs23", "dopri5", "rosenbrock23", "bdf", "radau5")
    },
    **{m: partial(constrained, m) for m in ("projection", "baumgarte")},
    "taylor": taylor,
    "taylor compiled": partial(taylor, compiled=True),
    "dde": lambda when: tm.solve_dde(
        lambda t, y, old: pulse(t, y, when), (0, 20), [0, 0], [30]
    ),
    "hybrid": lambda when: tm.solve_hybrid(
        {"only": tm.Mode(pulse)}, (0, 20), [0, 0], args=(when,), rtol=1e-6, atol=1e-9
    ),
}


@pytest.mark.parametrize("when", [7, 10, 14.5])
@pytest.mark.parametrize("solver", PULSED)
def test_a_pulse_wakes_a_spring_at_rest(solver, when):
    duhamel = np.sqrt(np.pi) * np.exp(-1 / 4) * np.sin(20 - when)
    error = 1e-9 if "taylor" in solver else 1e-3
    assert PULSED[solver](when).y_final[0] == pytest.approx(duhamel, abs=error)


@pytest.mark.parametrize("humps", [1, 4, 300])
def test_taylor_between_points_where_the_whole_series_vanishes(humps):
    run = tm.solve_taylor({x: sp.sin(t) ** 24}, (0, humps * np.pi), 0, time=t, tol=1e-9)
    wallis = np.pi * float(sp.binomial(24, 12)) / 2**24
    assert run.y_final[0] == pytest.approx(humps * wallis, rel=1e-6)


@pytest.mark.parametrize("method", ["qss2", "qss3", "liqss2"])
@pytest.mark.parametrize("start", [-10, -13.7])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_qss_turns_back_at_a_hill_that_no_event_announces(method, start, is_sparse):
    def hill(t, y):
        return [y[1], 4 * y[0] * np.exp(-(y[0] ** 2))]

    f = {x: v, v: 4 * x * sp.exp(-(x**2))} if is_sparse else hill
    run = tm.solve_qss(f, (0, 20), [start, 1], method, quantum=0.01)
    assert run.y_final[1] == pytest.approx(-1, abs=0.1)  # the hill is 2 high


@pytest.mark.parametrize("method", ["mcqss", "qss3"])
@pytest.mark.parametrize("height", [1, 0.1])
def test_qss_is_not_in_step_with_its_forcing(method, height):
    def forcing(t, y):
        return height * np.sin(2 * np.pi * t) ** 2

    run = tm.solve_qss(forcing, (0, 100), 0, method, quantum=0.5)
    assert run.y_final[0] == pytest.approx(50 * height, abs=1)


@pytest.mark.parametrize("spans", [1, 10, 100])
@pytest.mark.parametrize("rtol", [1e-3, 1e-6])
def test_bs23_does_not_begin_where_its_estimate_vanishes(spans, rtol):
    run = tm.solve(lambda t, y: -1e9 * y, (0, spans * 1e-9), 1, "bs23", rtol=rtol)
    assert run(1e-9)[0] == pytest.approx(np.exp(-1), rel=20 * rtol)


@pytest.mark.parametrize("jac", [None, lambda t, y: [-0.5 / np.sqrt(y)]])
@pytest.mark.parametrize("start", [0, 1e-300, 1e-30])
@pytest.mark.parametrize(
    ("method", "step"),
    [("rosenbrock23", None), ("bdf", None), ("radau5", None), ("trapezoid", 1e-3)],
)
def test_a_huge_jacobian_does_not_freeze_the_state(method, step, start, jac):
    run = tm.solve(
        lambda t, y: 1 - np.sqrt(y),
        (0, 2 * np.log(2) - 1),
        start,
        method,
        step=step,
        jac=jac,
    )
    assert run.y_final[0] == pytest.approx(0.25, abs=2e-5)


def test_itti_refuses_a_quadrature_that_cannot_follow_the_linear_part():
    g = 1 / (1 + t)
    solve = partial(tm.solve_itti, {x: -1000 * (x - g) + g.diff(t)}, (0, 1), 1, time=t)
    with pytest.raises(
        tm.IntegrationError, match="step = 0.1 is too long.*raise romberg"
    ):
        solve(step=0.1)
    for remedy in ({"step": 0.1, "romberg": 8}, {"step": 1e-3}):
        assert solve(**remedy).y_final[0] == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("push", [0, 1e-3])
def test_itti_takes_a_stiff_part_that_the_quadrature_barely_pushes(push):
    equations = {x: -1000 * x + 1000 + push * v**2, v: -(v**2)}
    run = tm.solve_itti(equations, (0, 1), [0, 1], step=0.1)
    np.testing.assert_allclose(run.y_final, [1, 0.5], rtol=1e-4)


@pytest.mark.parametrize("b", [1e7, 1e8, 3e8])
def test_an_exponential_without_digits_is_refused(b):
    with pytest.raises((ValueError, OverflowError), match="rounding errors"):
        tm.precise_expm([[b - 1, b], [-b, -b - 1]])


def test_large_exponentials_that_have_digits_are_kept():
    b = 1e3  # the matrix is -I plus a part whose square is zero
    found = tm.precise_expm([[b - 1, b], [-b, -b - 1]])
    np.testing.assert_allclose(found * np.e, [[1 + b, b], [-b, 1 - b]], rtol=1e-6)
    exchange = tm.precise_expm([[-1e8, 1e8], [1e8, -1e8]])
    np.testing.assert_allclose(exchange, 0.5, rtol=1e-6)


q = sp.Function("q")(t)
KINETIC = q.diff(t) ** 2 / 2


def switch(before, after, condition):
    return sp.Piecewise((before, condition), (after, True))


@pytest.mark.parametrize(
    "lagrangian",
    [
        switch(1, 4, t < 1) * KINETIC,
        switch(1e-30, 4e-30, t < 1e-9) * KINETIC,
        switch(1, 4, q < 1) * KINETIC,
        KINETIC - switch(0, 1, q**2 < 1e-4),
        KINETIC + switch(0, q.diff(t), t < 1),
    ],
)
def test_lagrange_refuses_to_differentiate_across_a_jump(lagrangian):
    with pytest.raises(ValueError, match="jumps in the state"):
        tm.lagrange(lagrangian, [q], t)


def test_a_hamiltonian_may_have_a_kink_but_no_jump():
    solve = partial(tm.solve_hamiltonian, coordinates=x, momenta=v, step=1e-3)
    with pytest.raises(ValueError, match="jumps in the state"):
        solve(v**2 / 2 + switch(0, 1, x < 1), (0, 2), [0, 1])
    wall = solve(v**2 / 2 + switch(0, x - 1, x < 1), (0, 4), [0, 1])
    np.testing.assert_allclose(wall.y_final, [0, -1], rtol=0, atol=5e-3)


@pytest.mark.parametrize(
    ("lagrangian", "end"),
    [
        (KINETIC - switch(0, (q - 1) ** 2 / 2, q < 1), 1 + np.sin(1)),
        (KINETIC - switch(0, 1e6 * (q - 1), q < 1), 2e-6),
        (KINETIC + q * switch(0, 1, t < 1), 2.5),
        (switch(1, t, t < 1) * KINETIC, 1 + quad(lambda t: 1 / t, 1, 2)[0]),
    ],
)
def test_lagrange_keeps_what_is_continuous(lagrangian, end):
    system = tm.lagrange(lagrangian, [q], t)
    run = tm.solve(system.rhs, (0, 2), [0, 1], rtol=1e-9)
    assert run.y_final[0] == pytest.approx(end, abs=1e-3)


BRIEF = {  # each lasts a thousandth of the span, and has this area
    "bell": (lambda s: np.exp(-((s / 0.1) ** 2)), 0.1 * np.sqrt(np.pi)),
    "box": (lambda s: 1.0 * (abs(s) < 0.05), 0.1),
}
AT_REST = {
    **{m: partial(tm.solve, method=m) for m in ("bs23", "dopri5", "bdf", "radau5")},
    "rosenbrock23": partial(tm.solve, method="rosenbrock23"),
    "dde": lambda f, span, y0: tm.solve_dde(lambda t, y, old: f(t, y), span, y0, [30]),
    "hybrid": lambda f, *more: tm.solve_hybrid({"only": tm.Mode(f)}, *more),
}


@pytest.mark.parametrize(("level", "height"), [(0, 1), (2, 1), (0, 1e-15)])
@pytest.mark.parametrize("shape", BRIEF)
@pytest.mark.parametrize("solver", AT_REST)
def test_a_solver_at_rest_finds_brief_pulses(solver, shape, level, height):
    form, area = BRIEF[shape]

    def f(t, y):
        return height * (form(t - 37) + form(t - 81.234))

    found = AT_REST[solver](f, (0, 100), [level]).y_final[0]
    assert found - level == pytest.approx(2 * height * area, rel=2e-3, abs=0)


def decay_and_pulse(t, y):
    return (-y[0] + np.exp(-(((t - 77) / 0.1) ** 2)),)


@pytest.mark.parametrize(
    "compiled", [False, pytest.param(True, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("method", ["bs23", "dopri5", "radau5"])
def test_so_does_one_that_has_come_to_rest(method, compiled):
    run = tm.solve(decay_and_pulse, (0, 100), 1, method, compiled=compiled)
    duhamel = 0.1 * np.sqrt(np.pi) * np.exp(0.1**2 / 4 - 1)
    assert run(78)[0] == pytest.approx(duhamel, rel=1e-4)


def test_a_pulse_is_found_backward_in_time_and_in_a_constraint():
    form, area = BRIEF["bell"]
    back = tm.solve(lambda t, y: form(t - 37), (100, 0), 1)
    assert back.y_final[0] == pytest.approx(1 - area, rel=1e-5)

    def f(t, y):
        return y[1], 1e-12 * (form(t - 37) - y[1])

    run = tm.solve(f, (0, 100), [1, 0], "radau5", mass=np.diag([1, 0]))
    assert run.y_final[0] == pytest.approx(1 + area, rel=1e-5)


def briefly_negative(t, y):
    return abs(t - 37.0123) - 0.05 if abs(t - 37.0123) < 0.06 else 0.01


@pytest.mark.parametrize("compiled", [False, True])
def test_a_brief_event_is_found_at_rest(compiled):
    options = {"events": briefly_negative, "compiled": compiled}
    run = tm.solve(lambda t, y: 0 * y, (0, 100), 1, **options)
    np.testing.assert_allclose(run.t_events[0], [36.9623, 37.0623], rtol=1e-12)


def test_so_is_a_brief_guard():
    counted = tm.Transition(briefly_negative, lambda t, y: y + 1, "after")
    modes = {
        "before": tm.Mode(lambda t, y: 0, [counted]),
        "after": tm.Mode(lambda t, y: 0),
    }
    assert tm.solve_hybrid(modes, (0, 100), 0).y_final == 1


def test_check_believes_a_pulse_that_was_found():
    report = tm.check(lambda t, y: 1.0 * (37 < t < 37.1), (0, 100), 0)
    assert not report.kinds and report.error[-1] < 1e-3
