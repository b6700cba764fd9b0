"""The energy balance stops runs that are no longer solutions, and only those."""

from functools import partial

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import timemarch as tm
from tests.structural.test_structure import METHODS
from timemarch.structural.steps import newmark_step


def wall(unit=1.0, sign=1):
    def contact(x):
        return sign * 1e6 * np.maximum(x - 0.02 * unit, 0)

    return tm.Structure(sign, 0, sign * 40, internal=contact)


def euler_step(system, t, past, h):
    x, v, a = past[-1]
    x, v = x + h * v, v + h * a
    return x, v, system.acceleration(system.force(t + h), x, v, 0, 0)


def own_newmark(system, t, past, h):
    assert system.size == 1  # so its stability cannot be computed
    return newmark_step(system, t, past, h)


@pytest.mark.parametrize(("unit", "sign"), [(1, 1), (1e-12, 1), (1, -1)])
@pytest.mark.parametrize("method", [*METHODS, own_newmark])
def test_a_stiff_wall_adds_no_energy(method, unit, sign):
    solve = partial(tm.solve_structure, wall(unit, sign), (0, 10), [-0.05 * unit, 0])
    if method == "houbolt":  # which only loses energy
        run = solve(method, step=0.01)
    else:
        with pytest.raises(tm.IntegrationError, match="energy|stiffened") as caught:
            solve(method, step=0.01)
        run = caught.value.partial
        assert run.error_kind == "unstable" and "alpha" not in run.message
    assert run.t_final > 0.3 and np.abs(run.y[0]).max() <= 0.05 * unit


def test_an_instability_can_be_watched_on_purpose():
    problem = wall(), (0, 10), [-0.05, 0]
    run = tm.solve_structure(*problem, step=0.01, check_stability=False)
    assert np.abs(run.y[0]).max() > 0.1


def follower(x):
    return np.array([x[0] ** 3 + 0.8 * np.sin(x[1]), x[1] ** 3 - 0.8 * np.sin(x[0])])


SOUND = {
    "two wells": (1, 0.2, -1, lambda t: 0.3 * np.cos(t), lambda x: x**3, [0, 0]),
    "resonance": (1, 0, 1, np.sin, lambda x: 1e-3 * x**3, [0, 0]),
    "a late load": (1, 0, 1, lambda t: max(t - 1, 0) ** 3 / 1e3, np.tanh, [0, 0]),
    "negative damping": (1, -0.3, 1, None, lambda x: 0.1 * x**3, [0.01, 0]),
    "negative stiffness": (1, 0, -0.2, None, lambda x: -0.1 * np.tanh(x), [1e-9, 0]),
    "heavy damping": (1, 20, 0, lambda t: 1, lambda x: x**3, [-1, 0]),
    "a soft floor": (1, 0, 0, lambda t: -1, lambda x: 9 * np.minimum(x, 0), [1, 0]),
    "flutter": ([1, 1], 0.1, [1, 1], None, follower, [0.01, 0, 0, 0]),
}


@pytest.mark.parametrize("name", SOUND)
@pytest.mark.parametrize("method", METHODS)
def test_a_sound_run_is_not_refused(method, name):
    M, C, K, force, internal, y0 = SOUND[name]
    C = C * np.ones_like(M)

    def f(t, y):
        x, v = np.split(y, 2)
        return np.append(v, (force(t) if force else 0) - C * v - K * x - internal(x))

    system = tm.Structure(M, C, K, force, internal=internal)
    run = tm.solve_structure(system, (0, 12), y0, method, step=0.04)
    true = solve_ivp(f, (0, 12), y0, t_eval=run.t, rtol=1e-7, atol=1e-16).y
    np.testing.assert_allclose(run.y, true, rtol=0, atol=0.2 * np.abs(true).max())


def test_coarse_load_steps_of_a_quasi_static_run_are_not_refused():
    system = tm.Structure(
        1e-6, 1e-3, 0.01, lambda t: min(t, 0.9), internal=lambda x: np.tanh(50 * x)
    )
    x = tm.solve_structure(system, (0, 5), [0, 0], "houbolt", step=0.5).y_final[0]
    assert 0.01 * x + np.tanh(50 * x) == pytest.approx(0.9, rel=1e-4)


def test_central_differences_may_run_close_to_their_limit():
    system = tm.Structure(1, 0, 1, internal=lambda x: 1e-3 * x**3)
    run = tm.solve_structure(system, (0, 1900), [0, 1], "central_difference", step=1.9)
    assert np.abs(run.y[0]).max() < 4


@pytest.mark.parametrize("method", [euler_step, partial(newmark_step, gamma=0.4)])
def test_a_weakly_unstable_method_runs_until_its_growth_matters(method):
    solve = partial(tm.solve_structure, tm.Structure(1, 0, 1, lambda t: 1), y0=[0, 0])
    run = solve((0, 1), method=method, step=0.01)
    assert run.y_final[0] == pytest.approx(1 - np.cos(1), abs=0.01)
    with pytest.raises(tm.IntegrationError, match="energy balance") as caught:
        solve((0, 1000), method=method, step=0.05)
    assert caught.value.partial.y[0].max() < 2.3


@pytest.mark.parametrize(
    ("internal", "y0", "end"),
    [
        (lambda x: -(x**3), [1, 0.5**0.5], 2**0.5),
        (lambda x: -np.exp(x), [np.log(2), 2], 1),
        (lambda x: np.sign(x) / x**2, [1, 0], np.pi / 8**0.5),
    ],
)
@pytest.mark.parametrize("method", METHODS)
def test_a_blow_up_is_not_passed(method, internal, y0, end):
    system = tm.Structure(1, 0, 0, internal=internal)
    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve_structure(system, (0, end + 0.01), y0, method, step=0.01)
    assert end - 0.06 < caught.value.partial.t_final <= end
