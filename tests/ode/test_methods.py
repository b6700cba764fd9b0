from functools import partial

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import ellipj, ellipk

import timemarch as tm
from timemarch.models import Pendulum
from timemarch.ode import tableaux
from timemarch.ode.control import next_step_size
from timemarch.ode.runge_kutta import runge_kutta_step

RANDOM_TESTS = 4  # f is called twice more at each end, to see that it is not random


def riccati(t, y):
    """Nonlinear and time-dependent, so that no order condition holds by luck."""
    return np.cos(t) * y**2


def exact(t):
    return 1 / (2 - np.sin(t))


def measured_order(method, steps):
    def worst(run):
        return np.abs(run.y[0] - exact(run.t)).max()

    runs = tm.work_precision(
        lambda h: tm.solve(riccati, (0, 4), 0.5, method, step=h), steps, worst
    )
    return tm.observed_order(steps, runs.errors)


@pytest.mark.parametrize(
    ("method", "order"),
    [("euler", 1), ("heun", 2), ("bs23", 3), ("rk4", 4)],
)
def test_fixed_step_order(method, order):
    steps = [1 / 128, 1 / 256, 1 / 512]
    assert measured_order(method, steps) == pytest.approx(order, abs=0.1)


def test_dopri5_order():
    # On the Riccati equation rounding takes over before the fifth order shows.
    pendulum, steps = Pendulum(), [1 / 128, 1 / 256]
    k, rate = np.sin(0.5), np.sqrt(9.8)
    sn, cn, _, _ = ellipj(ellipk(k**2) - 2 * rate, k**2)
    runs = tm.work_precision(
        lambda h: tm.solve(pendulum.rhs, (0, 2), [1, 0], "dopri5", step=h),
        steps,
        [2 * np.arcsin(k * sn), -2 * k * rate * cn],
    )
    assert tm.observed_order(steps, runs.errors) == pytest.approx(5, abs=0.1)


def test_own_tableau_has_its_order():
    kutta = tm.Tableau([[0, 0, 0], [1 / 2, 0, 0], [-1, 2, 0]], [1 / 6, 2 / 3, 1 / 6])
    assert measured_order(kutta, [0.01, 0.005]) == pytest.approx(3, abs=0.1)


def test_own_step_may_work_in_place_and_costs_no_extra_calls():
    def euler(f, t, y, h):
        y += h * f(t, y)
        return list(y)

    own = tm.solve(riccati, (0, 1), 0.5, euler, step=0.1)
    named = tm.solve(riccati, (0, 1), 0.5, "euler", step=0.1)
    np.testing.assert_allclose(own.y, named.y, rtol=1e-15)
    assert own.nfev == named.nfev == 11 + RANDOM_TESTS


def test_printed_step_is_the_named_method():
    own = tm.solve(
        riccati, (0, 1), 0.5, partial(runge_kutta_step, tableau=tableaux.RK4), step=0.1
    )
    np.testing.assert_array_equal(
        own.y, tm.solve(riccati, (0, 1), 0.5, "rk4", step=0.1).y
    )


def test_own_pair_without_a_shared_last_stage_is_adaptive():
    heun_euler = tm.EmbeddedPair([[], [1]], [0.5, 0.5], b_hat=[1, 0], error_order=1)
    tolerances = np.geomspace(1e-3, 1e-6, 4)
    runs = [tm.solve(riccati, (0, 4), 0.5, heun_euler, rtol=tol) for tol in tolerances]
    errors = [np.abs(run.y[0] - exact(run.t)).max() for run in runs]
    assert tm.observed_order(tolerances, errors) == pytest.approx(1, abs=0.2)


def test_own_controller_is_used():
    def timid(h, error, order):
        return min(next_step_size(h, error, order), 0.01)

    assert (
        np.diff(tm.solve(riccati, (0, 1), 0.5, controller=timid).t)[1:].max() < 0.0101
    )


@pytest.mark.parametrize(("ours", "theirs"), [("dopri5", "RK45"), ("bs23", "RK23")])
def test_pairs_take_the_steps_of_scipy(ours, theirs):
    a = tm.solve(riccati, (0, 10), [0.5], ours, atol=1e-9)
    b = solve_ivp(
        riccati, (0, 10), [0.5], theirs, rtol=1e-6, atol=1e-9, dense_output=True
    )
    assert a.nfev == b.nfev + RANDOM_TESTS
    np.testing.assert_allclose(a.t, b.t, rtol=1e-7)
    times = np.linspace(0, 10, 301)
    np.testing.assert_allclose(a(times), b.sol(times), rtol=0, atol=1e-11)


@pytest.mark.parametrize(("method", "order"), [("rk4", 4), ("dopri5", 5)])
def test_dense_output_error_in_one_step(method, order):
    steps = [0.04, 0.02, 0.01]
    runs = [tm.solve(riccati, (1, 1 + h), exact(1), method, step=h) for h in steps]
    errors = [abs(run(1 + h / 2)[0] - exact(1 + h / 2)) for run, h in zip(runs, steps)]
    assert tm.observed_order(steps, errors) == pytest.approx(order, abs=0.25)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"A": [[1]], "b": [1]}, "A must be zero on and above its diagonal"),
        ({"A": [[]], "b": [0.5, 0.5]}, "A must have 2 rows"),
        ({"A": [[], [1]], "b": [0.5, 0.5], "c": [0]}, "c has 1"),
        ({"A": [[], [np.nan]], "b": [0.5, 0.5]}, "A must be finite"),
    ],
)
def test_bad_tableau(arguments, named):
    with pytest.raises(ValueError, match=named):
        tm.Tableau(**arguments)
