"""A `jac` that is far too large must not freeze the state."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse

import timemarch as tm

A = np.array([[-1.0, 1], [-1, -0.5]])
METHODS = {
    "rosenbrock23": {"rtol": 1e-4},
    "backward_euler": {"step": 0.05},
    "trapezoid": {"step": 0.05},
    "implicit_midpoint": {"step": 0.05},
    "radau5": {},
    "bdf": {},
}
FALSE = {
    "a thousand times": lambda t, y: 1e3 * A,
    "huge": lambda t, y: 1e12 * A,
    "constant": -1e20 * A,
    "sparse": lambda t, y: sparse.csr_array(1e12 * A),
    "one entry": A * [[1, 1], [1, 1e12]],
    "later on": lambda t, y: A * (1e12 if t > 1 else 1),
}


@pytest.mark.parametrize("jac", FALSE)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("y0", [[1, 0.5], [0, 0]])
def test_differences_replace_it(method, jac, y0):
    run = partial(
        tm.solve, lambda t, y: A @ y + 1, (0, 3), y0, method, **METHODS[method]
    )
    found, expected = run(jac=FALSE[jac]).y_final, run(jac=A).y_final
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3)


def test_compiled_radau_doubts_it_too():
    run = partial(tm.solve, lambda t, y: A @ y + 1, (0, 3), [1, 0.5], "radau5")
    found = run(jac=FALSE["constant"], compiled=True).y_final
    np.testing.assert_allclose(found, run(jac=A).y_final, rtol=0, atol=1e-5)


def test_a_stiffness_that_has_passed_costs_one_step():
    def f(t, y):
        return -(1e12 if t < 1 else 1) * (y - 1) + 1

    run = tm.solve(f, (0, 3), 1, "backward_euler", step=0.01, jac=[[-1e12]])
    assert run.y_final[0] == pytest.approx(2 - np.exp(-2), abs=0.01)


@pytest.mark.parametrize(
    ("f", "slope", "y0"),
    [
        (lambda t, y: -1e6 * (y - np.cos(t)), lambda y: -1e6, 1),
        (lambda t, y: 1e6 * (2 - y**2), lambda y: -2e6 * y, 1),  # comes to rest
        (lambda t, y: -1e6 * np.minimum(y, 0), lambda y: -1e6, 0),  # on a kink
        (lambda t, y: -np.tanh(1e10 * (y - 1)), lambda y: -1e10, 1),
    ],
)
def test_a_true_jac_is_kept_at_little_cost(f, slope, y0, monkeypatch):
    monkeypatch.delattr("timemarch.ode.jacobians.differenced_jacobian")
    method = "backward_euler"
    run = tm.solve(f, (0, 10), y0, method, step=0.1, jac=lambda t, y: slope(y))
    assert run.nfev <= run.njev + 10


def test_a_true_jac_is_kept_for_an_f_of_few_digits(monkeypatch):
    def f(t, y):
        return 1e3 * (2 - y.astype(np.float32))

    monkeypatch.delattr("timemarch.ode.jacobians.differenced_jacobian")
    run = tm.solve(f, (0, 10), 1, "rosenbrock23", rtol=1e-3, jac=[[-1e3]])
    assert run.y_final[0] == pytest.approx(2, abs=1e-3)


def test_a_rough_jac_is_kept_for_an_f_that_is_not_analytic():
    def f(t, y):
        return -1e3 * y.real + 1j * np.cos(t)

    run = tm.solve(f, (0, 1), 1j, "implicit_midpoint", step=0.01, jac=[[-500]])
    assert run.y_final[0] == pytest.approx(1j * (1 + np.sin(1)), abs=1e-3)


@pytest.mark.parametrize("method", ["rosenbrock23", "trapezoid"])
def test_a_real_jac_serves_a_complex_state(method):
    run = tm.solve(lambda t, y: -y, (0, 1), 1j, method, step=0.01, jac=[[-1]])
    assert run.y_final[0] == pytest.approx(1j / np.e, abs=1e-5)
