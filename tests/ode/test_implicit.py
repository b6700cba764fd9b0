import numpy as np
import pytest
from scipy import sparse
from scipy.integrate import solve_ivp

import timemarch as tm
from tests.ode.counting import factorizations
from timemarch.ode.patterns import differenced_jacobian

FIXED = ["backward_euler", "trapezoid", "implicit_midpoint"]
ADAPTIVE = ["rosenbrock23", "bdf", "radau5"]


def robertson(t, y):
    slow, fast, fastest = 0.04 * y[0], 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
    return np.array([fast - slow, slow - fast - fastest, fastest])


def robertson_jacobian(t, y):
    first, last = (
        np.array([-0.04, 1e4 * y[2], 1e4 * y[1]]),
        np.array([0, 6e7 * y[1], 0]),
    )
    return np.array([first, -first - last, last])


def oregonator(t, y):
    return (
        77.27 * (y[1] + y[0] * (1 - 8.375e-6 * y[0] - y[1])),
        (y[2] - (1 + y[0]) * y[1]) / 77.27,
        0.161 * (y[0] - y[2]),
    )


def forced(t, y, rate):
    return -rate * (y - np.cos(t)) - np.sin(t)


@pytest.mark.parametrize(
    ("method", "order"), list(zip([*FIXED, "rosenbrock23"], [1, 2, 2, 2]))
)
def test_order_when_f_depends_on_time(method, order):
    def worst(run):
        times = np.linspace(0, 3, 998)
        return np.abs(run(times)[0] - 1 / (2 - np.sin(times))).max()

    steps = [0.02, 0.01, 0.005]
    runs = tm.work_precision(
        lambda h: tm.solve(lambda t, y: np.cos(t) * y**2, (0, 3), 0.5, method, step=h),
        steps,
        worst,
    )
    assert tm.observed_order(steps, runs.errors) == pytest.approx(order, abs=0.1)


def test_rosenbrock_keeps_its_order_on_a_stiff_forced_problem():
    # Without the ∂f/∂t term the order here is 1.
    steps = [0.1, 0.05, 0.025]
    runs = tm.work_precision(
        lambda h: tm.solve(forced, (0, 1), 1, "rosenbrock23", step=h, args=(1e6,)),
        steps,
        np.cos(1),
    )
    assert tm.observed_order(steps, runs.errors) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("method", "factor"), list(zip(FIXED, [1 / 101, -49 / 51, -49 / 51]))
)
def test_one_large_step_of_the_test_equation(method, factor):
    run = tm.solve(lambda t, y: -100 * y, (0, 1), 1, method, step=1)
    assert run.y_final[0] == pytest.approx(factor, abs=1e-13)
    assert np.abs(run(np.linspace(0, 1, 9))).max() <= 1


@pytest.mark.parametrize("method", ["rosenbrock23", "bdf"])
@pytest.mark.parametrize(
    ("f", "end", "y0", "floor"),
    [(robertson, 1e11, [1, 0, 0], 1e-14), (oregonator, 360, [1, 2, 3], 1e-3)],
)
def test_chemistry_errors_follow_the_tolerance(method, f, end, y0, floor):
    # The error at one time may cancel, so the worst of many is taken.
    times = np.geomspace(1, end, 30)
    exact = solve_ivp(f, (0, end), y0, "LSODA", times, rtol=1e-11, atol=1e-11 * floor).y
    tolerances = np.geomspace(1e-3, 1e-6, 4)
    runs = [
        tm.solve(f, (0, end), y0, method, rtol=tol, atol=tol * floor)
        for tol in tolerances
    ]
    errors = [np.abs(run(times) / exact - 1).max() for run in runs]
    # Control of the error per step gives the slope p / (p + 1) at order p, from 2 up.
    assert 0.5 < tm.observed_order(tolerances, errors) < 1.1
    assert np.abs(runs[-1].y_final / exact[:, -1] - 1).max() < 2e-3
    assert runs[-1].nsteps < 10_000


@pytest.mark.parametrize("y", [[1, 0, 0], [0.7, 1e-5, 0.3], [2e-8, 8e-14, 1]])
def test_differences_resolve_a_trace_species(y):
    y = np.array(y, float)
    # A nudge of √ε from zero misjudges the slope of 3e7 y² by 3e7 √ε = 0.447.
    atol = 0.5 if y[1] == 0 else 1e-7
    np.testing.assert_allclose(
        differenced_jacobian(robertson, 0, y),
        robertson_jacobian(0, y),
        rtol=1e-4,
        atol=atol,
    )


def test_differences_resolve_a_small_state_among_large_terms():
    A = np.array([[0, 0.01], [-100, -100]])
    J = differenced_jacobian(lambda t, y: A @ y + [0, 2020], 0, np.array([20.2, 1e-9]))
    np.testing.assert_allclose(J, A, rtol=1e-5)


@pytest.mark.parametrize("method", FIXED + ADAPTIVE)
def test_jacobians_are_used_and_counted(method):
    calls = {"f": 0, "jac": 0}

    def f(t, y, rate):
        calls["f"] += 1
        return forced(t, y, rate)

    def jac(t, y, rate):
        calls["jac"] += 1
        return -rate * sparse.eye_array(3)

    options = {"args": (50,), "step": 0.01 if method in FIXED else None}
    with factorizations() as factored:
        given = tm.solve(f, (0, 1), np.ones(3), method, jac=jac, **options)
    assert given.nfev == calls["f"] and given.njev == calls["jac"] > 0
    assert given.nlu == len(factored) > 0
    differenced = tm.solve(f, (0, 1), np.ones(3), method, **options)
    assert differenced.nfev == calls["f"] - given.nfev > given.nfev
    constant = tm.solve(f, (0, 1), np.ones(3), method, jac=-50 * np.eye(3), **options)
    for run in (given, differenced, constant):
        np.testing.assert_allclose(run.y_final, np.cos(1), rtol=0, atol=1e-3)


@pytest.mark.parametrize("method", ADAPTIVE)
def test_driver_features(method):
    assert tm.solve(lambda t, y: -y, (2, 0), 1, method, t_eval=[1]).y[
        0, 0
    ] == pytest.approx(np.e, rel=1e-3)
    pulse = tm.solve(
        lambda t, y: 100.0 * (7 <= t < 7.01), (0, 20), 0, method, breakpoints=[7, 7.01]
    )
    assert pulse.y_final[0] == pytest.approx(1, abs=1e-9)
    throw = tm.solve(
        lambda t, y: (y[1], -10),
        (0, 2),
        [0, 10],
        method,
        events=lambda t, y: y[0] - 4.95,
    )
    np.testing.assert_allclose(throw.t_events[0], [0.9, 1.1], rtol=0, atol=1e-4)


@pytest.mark.parametrize("method", FIXED + ADAPTIVE)
def test_blow_up_and_nan(method):
    step = 0.01 if method in FIXED else None
    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve(lambda t, y: 1 + y**2, (0, 2), 0, method, step=step, rtol=1e-4)
    assert caught.value.partial.t_final == pytest.approx(np.pi / 2, abs=0.1)
    with pytest.raises(tm.IntegrationError, match=r"component 0 of f\(t, y\) is nan"):
        tm.solve(lambda t, y: np.sqrt(y - 2), (0, 1), 1, method, step=step)


@pytest.mark.parametrize("method", ADAPTIVE)
def test_dry_friction_ends_in_an_error_near_the_sticking_time(method):
    with pytest.raises(
        tm.IntegrationError, match="jump.* needs? a hybrid model"
    ) as caught:
        tm.solve(lambda t, y: (y[1], -y[0] - np.sign(y[1])), (0, 10), [4.5, 0], method)
    assert caught.value.t == pytest.approx(2 * np.pi, abs=0.05)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"method": "rosenbrock23", "jac": np.eye(3)}, "jac must be a 2 × 2"),
        ({"method": "bdf", "jac": lambda t, y: [1, 2]}, "jac must be a 2 × 2"),
        ({"method": "bdf", "step": 0.1}, "leave out step"),
        ({"method": "rosenbrock23", "compiled": True}, "explicit method"),
    ],
)
def test_bad_arguments(options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        tm.solve(lambda t, y: -y, (0, 1), [1, 2], **options)
