"""A run that has stopped being a solution says so, and keeps what was good."""

import numpy as np
import pytest

import timemarch as tm
from timemarch.ode.methods import METHODS

FIXED = [name for name in METHODS if name != "bdf"]
BLOW_UPS = {  # f, y0, and the time of the blow-up
    "square": (lambda t, y: y**2, [1], 1),
    "cube": (lambda t, y: y**3, [1], 0.5),
    "tangent": (lambda t, y: 1 + y**2, [0], np.pi / 2),
    "exponential": (lambda t, y: np.exp(y), [0], 1),
    "tiny, beside a large state": (lambda t, y: [1e9 * y[0] ** 2, 1], [1e-9, 5], 1),
    "of second order": (lambda t, y: [y[1], 2 * y[0] ** 3], [1, 1], 1),
    "in time": (lambda t, y: 1 / (t - 1.00037) ** 2, [0], 1.00037),
}


@pytest.mark.parametrize("step", [0.3, 0.011])
@pytest.mark.parametrize("case", BLOW_UPS)
@pytest.mark.parametrize("method", FIXED)
def test_no_fixed_step_passes_a_blow_up(method, case, step):
    f, y0, pole = BLOW_UPS[case]
    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve(f, (0, 2), y0, method, step=step)
    assert caught.value.kind in ("blow_up", "newton", "not_finite")
    assert caught.value.partial.t_final < pole + 4 * step


@pytest.mark.parametrize("step", [1e-3, 2])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_time_of_the_blow_up_is_named(sign, step):
    with pytest.raises(tm.IntegrationError, match="blows up") as caught:
        tm.solve(lambda t, y: sign * y**2, (0, 2 * sign), 1, "rosenbrock23", step=step)
    assert caught.value.t == pytest.approx(sign, abs=1e-3)
    assert abs(caught.value.partial.t_final) <= abs(caught.value.t)


def test_an_event_before_the_blow_up_ends_the_run():
    large = tm.Event(lambda t, y: y[0] - 400, terminal=True)
    run = tm.solve(lambda t, y: y**2, (0, 2), 1, "rk4", step=1e-3, events=large)
    assert run.t_final == pytest.approx(1 - 1 / 400, abs=1e-4)


def test_an_unstable_step_is_still_shown():
    run = tm.solve(lambda t, y: -50 * y, (0, 10), 1, "euler", step=0.1)
    np.testing.assert_allclose(run.y[0], (-4.0) ** np.arange(101), rtol=1e-10)


def test_an_ignition_is_no_blow_up():
    run = tm.solve(lambda t, y: y**2 - y**3, (0, 2000), 1e-3, "rosenbrock23", step=2)
    assert run.y_final[0] == pytest.approx(1)


NOISES = {
    "white": lambda rng, t, y: rng.normal(),
    "tiny": lambda rng, t, y: 1e-20 * rng.normal(),
    "late": lambda rng, t, y: rng.normal() * (t > 5),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("method", METHODS)
def test_random_numbers_in_f_are_named(method, noise):
    rng = np.random.default_rng(0)

    def f(t, y):
        return y[1], -0.2 * y[1] - y[0] + NOISES[noise](rng, t, y)

    step = 0.05 if METHODS[method].error_order is None else None
    with pytest.raises(tm.IntegrationError, match="random numbers") as caught:
        tm.solve(f, (0, 10), [0, 0], method, step=step)
    assert caught.value.kind == caught.value.partial.error_kind == "random"


def test_the_other_adaptive_solvers_and_check_name_them_too():
    rng = np.random.default_rng(0)

    def f(t, y, *old):
        return rng.normal() - y

    assert tm.check(f, (0, 10), 1).kinds == {"random"}
    with pytest.raises(tm.IntegrationError, match="random numbers"):
        tm.solve_dde(f, (0, 10), 1, [1])
    with pytest.raises(tm.IntegrationError, match="random numbers"):
        tm.solve_hybrid({"only": tm.Mode(f)}, (0, 10), 1)


def test_an_iteration_that_starts_from_its_last_result_is_not_random():
    root = 1.0

    def f(t, y):
        nonlocal root
        while abs(root**2 - y[0]) > 1e-9:
            root = (root + y[0] / root) / 2
        root = (root + y[0] / root) / 2
        return root

    assert tm.solve(f, (0, 2), 1).y_final[0] == pytest.approx(4, rel=1e-5)


@pytest.mark.parametrize("method", ["euler", "rk4", "rosenbrock23"])
def test_nor_does_one_pass_an_infinite_derivative(method):
    with pytest.raises(tm.IntegrationError, match="derivative blows up") as caught:
        tm.solve(lambda t, y: -1 / y, (0, 1), 1, method, step=0.013)
    assert caught.value.t == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("method", ["trapezoid", "rosenbrock23"])
def test_a_front_on_a_mesh_is_cleared_cheaply(method):
    A = 1e4 * (np.eye(100, k=1) + np.eye(100, k=-1) - 2 * np.eye(100))
    heat = (lambda t, u: A @ u + 1e4 * np.eye(100)[0]), (0, 0.1), np.zeros(100)
    assert tm.solve(*heat, method, jac=A, step=0.005).nfev < 5 * 20


@pytest.mark.parametrize("seed", range(10))
def test_noise_in_a_window_and_the_toss_of_a_coin(seed):
    rng = np.random.default_rng(seed)
    for f in (
        lambda t, y: rng.normal() * (3 < t < 5) - y,
        lambda t, y: rng.choice([-1, 1]) - y,
    ):
        with pytest.raises(tm.IntegrationError, match="random numbers"):
            tm.solve(f, (0, 10), 1, "rk4", step=0.01)
