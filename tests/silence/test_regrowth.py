"""A state that falls far below its own size, and grows again, keeps its digits."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import timemarch as tm

ADAPTIVE = ["bs23", "dopri5", "radau5", "bdf", "rosenbrock23"]


def dip(t, y):
    """y(8) = 1e-14 y(0), and y(16) = y(0)."""
    return (t - 8) * y


@pytest.mark.parametrize("method", ADAPTIVE)
@pytest.mark.parametrize(("span", "y0"), [((0, 16), 1.0), ((16, 0), -1e-12)])
def test_a_state_returns_from_a_deep_minimum(method, span, y0):
    assert_allclose(tm.solve(dip, span, y0, method).y_final, y0, rtol=3e-3)


@pytest.mark.parametrize("method", ["dopri5", "radau5"])
def test_also_when_compiled(method):
    run = tm.solve(dip, (0, 16), 1.0, method, compiled=True)
    assert_allclose(run.y_final, 1, rtol=1e-3)


@pytest.mark.parametrize("method", ["dopri5", "radau5", "bdf"])
def test_slow_passage_through_a_hopf_bifurcation(method):
    def f(t, y):
        rate = (t - 31) / 15
        return [rate * y[0] - y[1], y[0] + rate * y[1]]

    run = tm.solve(f, (1, 61), [1, 0], method)
    assert_allclose(run.y_final, [np.cos(60), np.sin(60)], rtol=0, atol=2e-3)


@pytest.mark.parametrize("method", ["dopri5", "radau5"])
def test_predator_and_prey_keep_their_invariant_through_a_collapse(method):
    def f(t, y):
        return [y[0] * (1 - y[1]), y[1] * (y[0] - 1)]

    run = tm.solve(f, (0, 150), [40, 1], method)
    assert run.y.min() < 1e-15 and np.sum(np.diff(run.y[0] > 1)) >= 4
    assert_allclose((run.y - np.log(run.y)).sum(axis=0), 41 - np.log(40), rtol=1e-3)


def test_hutchinsons_equation_agrees_with_its_logarithm():
    run = tm.solve_dde(lambda t, y, lag: 3.5 * y * (1 - lag[0]), (0, 25), 0.5, [1])
    log = tm.solve_dde(
        lambda t, x, lag: 3.5 * (1 - np.exp(lag[0])),
        (0, 25),
        np.log(0.5),
        [1],
        rtol=1e-9,
    )
    assert log.y.min() < -20
    assert_allclose(np.log(run(log.t)), log.y, rtol=0, atol=0.02)


def test_in_a_hybrid_system_and_by_taylors_method():
    hybrid = tm.solve_hybrid({"only": tm.Mode(dip)}, (0, 16), 1.0)
    t, y = sp.symbols("t y")
    taylor = tm.solve_taylor({y: (t - 8) * y}, (0, 16), [1], time=t, tol=1e-9)
    assert_allclose([hybrid.y_final, taylor.y_final], 1, rtol=1e-6)


def test_every_call_of_f_is_counted():
    calls = []
    run = tm.solve(lambda t, y: calls.append(t) or dip(t, y), (0, 16), 1.0)
    assert run.nfev == len(calls)


@pytest.mark.parametrize("method", ["dopri5", "radau5"])
@pytest.mark.parametrize(
    "f",
    [
        lambda t, y: [-y[0], -3 * y[1]],
        lambda t, y: [y[1], -100 * y[0] - 0.5 * y[1]],
        lambda t, y: [y[1], -y[0] - y[1] + np.exp(-((t - 80) ** 2))],
    ],
    ids=["decay", "damped", "driven again"],
)
def test_a_stable_state_is_not_followed_below_its_atol(f, method):
    default, given = (
        tm.solve(f, (0, 100), [1, 1], method, atol=atol) for atol in (None, 1e-9)
    )
    assert default.atol.min() == 1e-9 and default.nfev < 1.15 * given.nfev


def test_a_given_atol_is_left_alone():
    assert tm.solve(dip, (0, 16), 1.0, atol=1e-9).atol == 1e-9
