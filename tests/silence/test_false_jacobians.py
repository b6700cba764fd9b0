"""A wrong `jac` or `sparsity` gives the right answer, or an error that names it."""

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


def assert_right_or_named(solve, name, **wrong):
    true = solve()
    try:
        run = solve(**wrong)
    except tm.IntegrationError as error:
        assert error.kind == "jacobian" and error.cause.startswith(name)
        run = error.partial
    np.testing.assert_allclose(run.y, true(run.t), rtol=0, atol=3e-3)
    return run


@pytest.mark.parametrize("jac", FALSE)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("y0", [[1, 0.5], [0, 0]])
def test_a_jac_that_is_too_large(method, jac, y0):
    problem = (lambda t, y: A @ y + 1), (0, 3), y0, method
    solve = partial(tm.solve, *problem, **METHODS[method])
    assert not assert_right_or_named(solve, "jac", jac=FALSE[jac]).success


def forced(t, y, start, end):
    return 1 + y[1] - y[0], 1 - y[0] - y[1] / 2


def false_for_a_while(t, y, start, end):
    return A * (1e20 if start < t < end else 1.0)


@pytest.mark.parametrize(
    "compiled", [False, pytest.param(True, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("window", [(-1.0, 9.0), (0.2, 9.0), (0.2, 2.0)])
def test_radau_is_not_frozen_by_one_that_turns_false(window, compiled):
    options = {"args": window, "compiled": compiled}
    solve = partial(tm.solve, forced, (0, 3), [1, 0.5], "radau5", **options)
    assert_right_or_named(solve, "jac", jac=false_for_a_while)


@pytest.mark.parametrize(
    "wrong", [{"sparsity": [[0]]}, {"jac": [[0]]}, {"jac": [[500]]}]
)
@pytest.mark.parametrize("method", METHODS)
def test_a_matrix_that_misses_the_stiffness(method, wrong):
    step = None if method == "bdf" else 0.01
    solve = partial(tm.solve, lambda t, y: -500 * (y - 1), (0, 1), 0, method, step=step)
    assert_right_or_named(solve, next(iter(wrong)), **wrong)


def test_a_pattern_that_omits_a_band_is_named():
    def heat(t, u):
        return 1e3 * np.diff(u, 2, prepend=0, append=0)

    pattern = sparse.eye_array(50) + sparse.eye_array(50, k=1)
    with pytest.raises(tm.IntegrationError, match="sparsity is wrong"):
        tm.solve(heat, (0, 1), np.ones(50), "rosenbrock23", step=0.01, sparsity=pattern)


@pytest.mark.parametrize("factor", [0.7, 2])
@pytest.mark.parametrize("method", ["radau5", "bdf"])
def test_a_rough_jac_serves_newtons_method(method, factor):
    run = tm.solve(
        lambda t, y: -1e3 * (y - np.cos(t)) - np.sin(t),
        (0, 3),
        1,
        method,
        jac=[[-1e3 * factor]],
    )
    assert run.y_final[0] == pytest.approx(np.cos(3), abs=1e-4)


@pytest.mark.parametrize(
    ("f", "slope", "y0"),
    [
        (lambda t, y: -1e6 * (y - np.cos(t)), lambda y: -1e6, 1),
        (lambda t, y: 1e6 * (2 - y**2), lambda y: -2e6 * y, 1),  # comes to rest
        (lambda t, y: -1e6 * np.minimum(y, 0), lambda y: -1e6, 0),  # on a kink
        (lambda t, y: -np.tanh(1e10 * (y - 1)), lambda y: -1e10, 1),
    ],
)
def test_a_true_jac_is_kept_at_little_cost(f, slope, y0):
    method = "backward_euler"
    run = tm.solve(f, (0, 10), y0, method, step=0.1, jac=lambda t, y: slope(y))
    assert run.nfev < 2 * run.njev  # differences would take a call for each


def test_a_true_jac_is_kept_for_an_f_of_few_digits():
    def f(t, y):
        return 1e3 * (2 - y.astype(np.float32))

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


@pytest.mark.parametrize("method", ["radau5", "rosenbrock23"])
def test_a_true_jac_is_kept_for_states_of_very_different_sizes(method):
    def f(t, y):
        return 1e5 - y[0], 1e-12 - 1e3 * y[1] - 1e18 * y[1] ** 2

    def jac(t, y):
        return [[-1, 0], [0, -1e3 - 2e18 * y[1]]]

    run = tm.solve(f, (0, 5), [2e5, 0], method, jac=jac)
    assert run.y_final[1] == pytest.approx((5**0.5 - 1) / 2 * 1e-15, rel=1e-5, abs=0)


@pytest.mark.parametrize("method", ["bdf", "rosenbrock23"])
def test_a_true_pattern_is_not_blamed_for_the_error_of_differences(method):
    tank = (lambda t, y: -np.sqrt(y * (y > 0) + 1e-30)), (0, 3), 1
    assert abs(tm.solve(*tank, method, sparsity=[[1]]).y_final[0]) < 1e-8
