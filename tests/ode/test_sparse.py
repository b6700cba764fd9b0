"""A sparse Jacobian stays sparse, whether it is given or differenced."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import timemarch as tm
from tests.ode.test_implicit import ADAPTIVE, FIXED, robertson
from timemarch.diagnosis import problem
from timemarch.ode import jacobians
from timemarch.ode.jacobians import MOST_DENSE_STATES
from timemarch.ode.patterns import Pattern, column_groups, differenced_jacobian


def heat(n):
    """The matrix of a rod's n inner points, its slowest mode, and that mode's rate."""
    ones, x = np.ones(n), np.arange(1, n + 1) / (n + 1)
    A = sparse.diags_array([ones[1:], -2 * ones, ones[1:]], offsets=[-1, 0, 1])
    rate = -((2 * (n + 1) * np.sin(np.pi / (2 * n + 2))) ** 2)
    return (n + 1) ** 2 * A.tocsr(), np.sin(np.pi * x), rate


@pytest.mark.parametrize("given", ["matrix", "function", "pattern"])
@pytest.mark.parametrize("method", FIXED + ADAPTIVE)
def test_heat_beyond_the_dense_limit(method, given):
    A, mode, rate = heat(MOST_DENSE_STATES + 1)
    options = {"matrix": {"jac": A}, "function": {"jac": lambda t, y: A}}
    options = options.get(given, {"sparsity": A})
    options |= {"step": 0.005} if method in FIXED else {"rtol": 1e-3}
    tracemalloc.start()
    run = tm.solve(lambda t, y: A @ y, (0, 0.01), mode, method, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(run.y_final, np.exp(0.01 * rate) * mode, rtol=3e-3)
    assert peak < 100e6 and run.nfev < 500  # one dense matrix has 1,150 MB


@pytest.mark.parametrize("method", FIXED + ADAPTIVE)
def test_sparse_and_dense_runs_agree(method):
    A, mode, _ = heat(8)
    rod = (lambda t, y: A @ y - 5 * y**3 + np.roll(y, 1)), (0, 0.1), mode, method
    step = 0.01 if method in FIXED else None
    dense = tm.solve(*rod, step=step)
    pattern = A.toarray() + np.roll(np.eye(8), 1, axis=0) != 0
    grouped = tm.solve(*rod, step=step, sparsity=pattern)
    np.testing.assert_allclose(grouped.y_final, dense.y_final, rtol=1e-7)
    assert grouped.njev < 1.2 * dense.njev + 6  # the pattern is checked a few times


def test_a_step_of_ones_own_may_use_dense_algebra_up_to_the_limit():
    def linearly_implicit(f, t, y, h, jac):
        return y + np.linalg.solve(np.eye(len(y)) - h * jac(t, y), h * f(t, y))

    A, mode, rate = heat(20)
    for options in ({"jac": A}, {"jac": lambda t, y: A}, {"sparsity": A}):
        run = tm.solve(
            lambda t, y: A @ y, (0, 0.1), mode, linearly_implicit, step=0.1, **options
        )
        np.testing.assert_allclose(run.y_final, mode / (1 - 0.1 * rate), rtol=1e-5)
    A, mode, _ = heat(MOST_DENSE_STATES + 1)
    with pytest.raises(ValueError, match="dense Jacobian.*identity_like"):
        tm.solve(lambda t, y: A @ y, (0, 1), mode, linearly_implicit, step=1, jac=A)


def test_no_two_columns_of_a_group_share_a_row():
    assert column_groups(heat(50)[0].tocsc()).max() == 2
    places = np.random.default_rng(0).random((60, 60)) < 0.08
    groups = column_groups(sparse.csc_array(places))
    assert all(places[:, groups == g].sum(axis=1).max() <= 1 for g in set(groups))


@pytest.mark.parametrize(
    ("f", "y"),
    [
        (robertson, [1, 0, 0]),
        (robertson, [2e-8, 8e-14, 1]),
        (lambda t, y: np.array([0.01 * y[1], 2020 - 100 * y.sum()]), [20.2, 1e-9]),
        (lambda t, y: np.array([1e-14 - 1e14 * y[0] ** 2, 0]), [0, 1e15]),
    ],
)
def test_groups_take_the_same_care_as_single_columns(f, y):
    y = np.array(y, float)
    grouped = Pattern(np.ones((len(y), len(y)))).differenced(f, 0, y)
    np.testing.assert_allclose(grouped.toarray(), differenced_jacobian(f, 0, y))


@pytest.mark.parametrize("method", ADAPTIVE)
def test_an_infinite_sparse_slope_is_differenced(method):
    run = tm.solve(
        lambda t, y: 1 - np.sqrt(y),
        (0, 2 * np.log(2) - 1),
        [0, 0],
        method,
        jac=lambda t, y: sparse.diags_array(-0.5 / np.sqrt(y)),
    )
    np.testing.assert_allclose(run.y_final, 0.25, rtol=0, atol=2e-5)


@pytest.mark.parametrize("method", FIXED + ADAPTIVE)
def test_blow_up_is_named(method):
    step = 0.02 if method in FIXED else None
    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve(
            lambda t, y: 1 + y**2, (0, 2), 0, method, step=step, rtol=1e-2, sparsity=1
        )
    assert caught.value.kind in ("newton", "underflow")


def test_a_pattern_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="sparsity must be a 2 × 2"):
        tm.solve(lambda t, y: -y, (0, 1), [1, 2], "bdf", sparsity=sparse.eye_array(3))


@pytest.mark.parametrize(
    ("size", "unit", "given"),
    [(30, 1, "sparsity"), (150, 1 + 0j, "jac"), (150, 1, "sparsity")],
)
def test_check_keeps_a_jacobian_sparse(size, unit, given, monkeypatch):
    monkeypatch.setattr(jacobians, "MOST_DENSE_STATES", 10)
    monkeypatch.setattr(problem, "MOST_DENSE_STATES", 10)
    A, mode, _ = heat(size)
    rod = (lambda t, y: A @ y), (0, 0.5), unit * mode
    report = tm.check(*rod, rtol=1e-4, **{given: A})
    assert [finding.kind for finding in report.findings] == ["stiff"]
    assert report.curves["tighter run against Radau"][-1] < 1e-4
    with pytest.raises(ValueError, match="Give sparsity"):
        tm.check(*rod)


def test_a_run_that_a_wrong_pattern_stalls_names_it():
    A, mode, _ = heat(200)
    options = {"sparsity": sparse.triu(A), "max_steps": 30}
    with pytest.raises(tm.IntegrationError, match="check any jac or sparsity"):
        tm.solve(lambda t, y: A @ y, (0, 1), mode, "radau5", **options)
