"""By default, Taylor's method and ITTI are right, or say why they are not."""

import pickle

import numpy as np
import pytest
import sympy as sp

import timemarch as tm

t, x, v, z, u, w = sp.symbols("t x v z u w")
PULSE = sp.exp(-(((t - u) / 0.03) ** 2))  # it lasts about a thousandth of (0, 100)
PULSE_AREA = 0.03 * np.sqrt(np.pi)


def taylor(equations, end, y0, **options):
    return tm.solve_taylor(equations, (0, end), y0, time=t, **{"tol": 1e-9} | options)


def itti(equations, end, y0, step, **options):
    return tm.solve_itti(equations, (0, end), y0, time=t, step=step, **options)


@pytest.mark.parametrize("unit", [1, 1e-12, 1e-40])
@pytest.mark.parametrize(
    ("equations", "end", "y0", "exact"),
    [
        ({x: v, v: -x}, 100, [1, 0], np.cos(100)),
        ({x: -(x**2) / u}, 10, [1], 1 / 11),
        (
            {x: v, v: u * sp.sin(2 * t) - x},
            50,
            [0, 0],
            (2 * np.sin(50) - np.sin(100)) / 3,
        ),
        ({x: u * sp.sin(t) ** 24}, np.pi, [0], np.pi * 2704156 / 2**24),
    ],
)
def test_taylor_is_as_accurate_in_tiny_units(equations, end, y0, exact, unit):
    run = taylor(equations, end, unit * np.array(y0), parameters={u: unit})
    assert run.y_final[0] / unit == pytest.approx(exact, abs=2e-8)


def test_taylor_follows_a_tiny_seed_beside_a_large_state():
    run = taylor({x: x * (1 - x), v: -v / 100}, np.log(1e12), [1e-12, 1])
    assert run.y_final[0] == pytest.approx(0.5, abs=1e-8)


@pytest.mark.parametrize(
    "noise",
    [sp.sin(x) ** 2 + sp.cos(x) ** 2 - 1, (x + v) ** 2 - x**2 - 2 * x * v - v**2],
)
@pytest.mark.parametrize("y0", [[1, 0.3, 0], [0, 0, 0]])
def test_a_state_of_round_off_costs_taylor_little(noise, y0):
    equations = {x: v, v: sp.sin(2 * t) - x, z: noise}
    default, absolute = (taylor(equations, 50, y0, atol=atol) for atol in (None, 1e-9))
    assert default.nfev <= 1.5 * absolute.nfev
    assert abs(itti(equations, 5, y0, 0.01).y_final[2]) < 1e-13


@pytest.mark.parametrize("when", [12.34, 37, 81.05])
@pytest.mark.parametrize("level", [0, 1])
def test_a_brief_pulse_is_found_at_rest(when, level):
    problem, options = ({x: PULSE}, 100, level), {"parameters": {u: when}}
    for run in taylor(*problem, **options), itti(*problem, 0.01, **options):
        assert run.y_final[0] - level == pytest.approx(PULSE_AREA, rel=1e-3)


@pytest.mark.parametrize("step", [0.5, 4, 100])
@pytest.mark.parametrize("level", [0, 1])
def test_itti_refuses_a_pulse_within_a_step(step, level):
    with pytest.raises(tm.IntegrationError, match="briefer than the step") as caught:
        itti({x: PULSE}, 100, level, step, parameters={u: 37.27})
    assert caught.value.t == pytest.approx(37.27, abs=step)


@pytest.mark.parametrize("derivative", [x**2, (t - 1) ** -2, 1 / (1 - t)], ids=str)
@pytest.mark.parametrize("end", [1.01, 2])
def test_a_blow_up_is_not_stepped_over(derivative, end):
    for solve in taylor, lambda *problem: itti(*problem, 0.0073):
        with pytest.raises(tm.IntegrationError, match="blows up") as caught:
            solve({x: derivative}, end, 1)
        assert caught.value.t == pytest.approx(1, abs=0.03)
        assert caught.value.partial.t_final == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("end", [1, -1])
def test_itti_is_exact_between_exact_steps(compiled, end):
    times = end * np.array([0.025, 0.33, 0.9999])
    stop = tm.Event(lambda t, y: y[0], terminal=30)
    options = {"t_eval": times, "dense": True, "events": stop, "compiled": compiled}
    run = itti({x: v, v: -1e4 * x}, end, [1, 0], 0.1, **options)
    np.testing.assert_allclose(run.y[0], np.cos(100 * run.t), rtol=0, atol=1e-11)
    zeros = end * np.pi * (np.arange(30) + 0.5) / 100
    np.testing.assert_allclose(run.t_events[0], zeros, rtol=1e-11)
    kept, times = pickle.loads(pickle.dumps(run)), np.linspace(0, run.t_final, 77)
    np.testing.assert_allclose(kept(times)[0], np.cos(100 * times), rtol=0, atol=1e-11)


def test_itti_follows_a_stiff_transient_and_a_fast_force_within_a_step():
    run = itti({x: -1e6 * (x - 1), v: 50 * sp.cos(50 * t)}, 2, [0, 0], 1)
    times = np.array([1e-7, 2e-6, 0.4, 1.7])
    exact = -np.expm1(-1e6 * times), np.sin(50 * times)
    np.testing.assert_allclose(run(times), exact, rtol=0, atol=1e-9)


@pytest.mark.parametrize("compiled", [False, True])
def test_itti_keeps_a_high_order_between_steps(compiled):
    options = {"events": lambda t, y: y[0] - 0.7, "compiled": compiled}
    run = itti({x: -(x**2)}, 1, 1, 0.05, degree=8, romberg=4, **options)
    times = np.linspace(0, 1, 333)
    at_steps = np.abs(run.y[0] - 1 / (1 + run.t)).max()
    assert np.abs(run(times)[0] - 1 / (1 + times)).max() < 2 * at_steps < 1e-11
    assert run.t_events[0] == pytest.approx([3 / 7], abs=1e-10)


def test_the_states_are_named_after_their_symbols():
    q = sp.Function("q")(t)
    equations = {q: q.diff(t), q.diff(t): -q}
    quantized = tm.solve_qss(equations, (0, 1), [1, 0], "qss2", quantum=0.1)
    for run in taylor(equations, 1, [1, 0]), itti(equations, 1, [1, 0], 0.5), quantized:
        assert run.names == ("q", "q_dot")
