"""`radau5`, plain and compiled, with and without a mass matrix."""

import numpy as np
import pytest
from scipy import sparse

import timemarch as tm
from tests.ode.stiff_problems import PROBLEMS
from tests.ode.test_sparse import heat

ALGEBRAIC = np.diag([1.0, 0.0])


def published_run(name, tol, **options):
    f, end, y0, published, floor, mass = PROBLEMS[name]
    options |= {"rtol": tol, "atol": tol * floor, "mass": mass}
    run = tm.solve(f, (0, end), y0, "radau5", **options)
    return run, np.abs(run.y_final / published - 1).max()


def logarithm(t, y):
    """With the mass ALGEBRAIC, y = (ln(1 + t), 1 / (1 + t))."""
    return np.array([y[1], y[1] - np.exp(-y[0])])


def tracking(t, y, rate):
    return -rate * (y - np.sin(t)) + np.cos(t)


@pytest.mark.parametrize("name", PROBLEMS)
def test_errors_in_published_end_values_follow_the_tolerance(name):
    tolerances = [1e-3, 1e-5, 1e-7]
    errors = [published_run(name, tol)[1] for tol in tolerances]
    assert np.all(np.array(errors) < 3 * np.array(tolerances))
    assert 0.7 < tm.observed_order(tolerances, errors) < 1.6


@pytest.mark.parametrize("name", ["Robertson", "amplifier"])
def test_compiled_runs_do_the_work_of_plain_ones(name):
    (plain, _), (compiled, error) = (
        published_run(name, 1e-5, compiled=flag) for flag in (False, True)
    )
    assert error < 3e-5
    for count in ("nsteps", "nfev", "njev", "nlu"):
        assert getattr(compiled, count) == pytest.approx(getattr(plain, count), rel=0.2)


def test_compiled_steps_allocate_nothing():
    from numba.core.runtime import _nrt_python, rtsys

    published_run("Robertson", 1e-3, compiled=True)
    _nrt_python.memsys_enable_stats()
    try:
        before = rtsys.get_allocation_stats().alloc
        run, _ = published_run("Robertson", 1e-8, compiled=True)
        made = rtsys.get_allocation_stats().alloc - before
    finally:
        _nrt_python.memsys_disable_stats()
    assert 0 < made < run.nsteps / 10  # each call from Python wraps its arrays


def test_a_compiled_jacobian_is_used_unless_it_is_infinite():
    def f(t, y, k):
        return np.array([k - np.sqrt(y[0])])

    def jac(t, y, k):
        return np.array([[-0.5 / np.sqrt(y[0])]])

    problem = f, (0, 2 * np.log(2) - 1)
    for start in (0, 1e-300):
        run = tm.solve(*problem, start, "radau5", jac=jac, args=(1,), compiled=True)
        assert run.y_final[0] == pytest.approx(0.25, abs=1e-6)


@pytest.mark.parametrize(("rate", "order"), [(1, 5), (1e6, 3)])
def test_order_at_fixed_steps_falls_to_the_stage_order(rate, order):
    steps = [0.5, 0.25, 0.125]
    runs = tm.work_precision(
        lambda h: tm.solve(tracking, (0, 1), 0, "radau5", step=h, args=(rate,)),
        steps,
        np.sin(1),
    )
    assert tm.observed_order(steps, runs.errors) == pytest.approx(order, abs=0.2)


def test_a_fixed_step_without_a_solution_is_named():
    with pytest.raises(tm.IntegrationError, match="Newton") as caught:
        tm.solve(lambda t, y: 1 + y**2, (0, 2), 0, "radau5", step=0.25)
    assert caught.value.kind == "newton" and caught.value.partial.t_final >= 1.25


@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize(("rate", "mass"), [(1, None), (1e6, None), (1, 0)])
def test_the_tolerance_holds_between_the_steps(tol, rate, mass):
    def f(t, y):
        return tracking(t, y, rate) - (mass == 0) * np.cos(t)

    run = tm.solve(f, (0, 100), 0, "radau5", rtol=tol, atol=tol, mass=mass)
    times = np.linspace(0, 100, 20_001)
    assert np.abs(run(times)[0] - np.sin(times)).max() < 4 * tol


def test_jacobians_and_factors_are_reused():
    A, mode, _ = heat(20)
    run = tm.solve(lambda t, y: A @ y, (0, 1), mode, "radau5", rtol=1e-9, atol=1e-15)
    assert run.nsteps > 200 and run.njev < 6 and run.nlu < 20


def test_a_stale_jacobian_does_not_freeze_the_state():
    def f(t, y):
        return -(1e9 if t < 1 else 1) * (y - np.cos(t)) - np.sin(t) + (t >= 1)

    run = tm.solve(f, (0, 3), 1, "radau5")
    assert run.y_final[0] == pytest.approx(np.cos(3) + 1 - np.exp(-2), abs=1e-5)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("sparsity", [None, np.ones((2, 2))])
@pytest.mark.parametrize(
    "mixing", [np.eye(2), np.array([[1, 2], [3, -1]]), np.diag([1e-15, 1e12])]
)
def test_mixing_the_equations_changes_nothing(form, sparsity, mixing):
    def solve(f, y0):
        options = {"mass": form(mixing @ ALGEBRAIC), "sparsity": sparsity}
        return tm.solve(lambda t, y: mixing @ f(t, y), (0, 3), y0, "radau5", **options)

    run = solve(logarithm, [0, 1])
    np.testing.assert_allclose(run.y_final, [np.log(4), 1 / 4], rtol=1e-6)
    with pytest.raises(ValueError, match=r"inconsistent.*y0\[1\] is 1.001,.* to 1"):
        solve(logarithm, [0, 1.001])
    with pytest.raises(ValueError, match="index above 1"):
        solve(lambda t, y: np.array([y[1], y[0] - np.sin(t)]), [0, 1])


def test_the_pendulum_on_a_rod_has_too_high_an_index():
    def f(t, y):
        return [*y[2:4], -y[4] * y[0], -9.8 - y[4] * y[1], y[:2] @ y[:2] - 1]

    with pytest.raises(ValueError, match="index above 1"):
        tm.solve(f, (0, 1), [1, 0, 0, 0, 0], "radau5", mass=np.diag([1, 1, 1, 1, 0]))


def test_a_constrained_state_jumps_with_f_at_a_breakpoint():
    def f(t, y):
        return [y[1], y[1] + y[1] ** 3 - (2 if t < 1 else 10)]

    run = tm.solve(f, (0, 2), [0, 1], "radau5", mass=ALGEBRAIC, breakpoints=[1])
    np.testing.assert_allclose(
        run([0.999, 1, 2]), [[0.999, 1, 3], [1, 2, 2]], rtol=1e-6
    )


def test_finite_elements_with_a_constraint_stay_sparse():
    n = 20_000
    A, mode, rate = heat(n)
    M = sparse.block_diag([sparse.eye_array(n) + A / (6 * (n + 1) ** 2), [[0]]])
    J = sparse.block_array([[A, None], [sparse.eye_array(1, n, k=n // 2), [[-1]]]])
    y0 = np.append(mode, mode[n // 2])
    run = tm.solve(lambda t, y: J @ y, (0, 0.1), y0, "radau5", jac=J, mass=M, rtol=1e-4)
    np.testing.assert_allclose(run.y_final, np.exp(0.1 * rate) * y0, rtol=1e-4)


def test_it_serves_a_hybrid_system():
    ball = tm.models.BouncingBall(restitution=0.5, g=10)
    run = tm.solve_hybrid(ball, (0, 4), [5, 0], method="radau5")
    assert run.t_zeno[0] == pytest.approx(3, abs=1e-7) and run.nlu > 0


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"mass": np.eye(3)}, "mass must be a 2 × 2"),
        ({"mass": [[1, 0], [0, np.nan]]}, "mass must be finite"),
        ({"mass": 1j * np.eye(2)}, "mass is complex"),
        ({"mass": lambda t: np.eye(2)}, "constant matrix"),
        ({"mass": np.eye(2), "method": "bdf"}, 'mass needs the method "radau5"'),
        ({"y0": [1j, 0]}, "real y0"),
        ({"y0": np.ones(33), "compiled": True}, "at most 32 states"),
        ({"sparsity": np.eye(2), "compiled": True}, "dense problems"),
    ],
)
def test_bad_arguments(options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        tm.solve(
            lambda t, y: -y, (0, 1), **{"y0": [1, 2], "method": "radau5"} | options
        )


@pytest.mark.parametrize("tol", [3e-2, 1e-2, 3e-3, 1e-9])
def test_a_high_gain_stalls_no_loose_or_tight_run(tol):
    assert published_run("amplifier", tol, compiled=True)[1] < 3 * tol


def test_a_constraint_that_loses_its_root_ends_the_run_there():
    def f(t, y):
        return [1, y @ y - 1]

    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve(f, (0, 2), [0, 1], "radau5", mass=ALGEBRAIC)
    assert caught.value.partial.t_final == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_constrained_state_that_jumps_over_zero_is_an_event(compiled):
    def f(t, y):
        return np.array([y[1], (1.0 if t > 1 else 0.0) - y[0] - 2 * y[1]])

    options = {"mass": ALGEBRAIC, "breakpoints": [1], "compiled": compiled}
    level = tm.Event(lambda t, y: y[1] - 0.25, terminal=2)
    run = tm.solve(f, (0, 3), [0, 0], "radau5", events=level, **options)
    np.testing.assert_allclose(run.t_events[0], [1, 1 + 2 * np.log(2)], rtol=1e-5)


def test_a_mass_matrix_from_todense():
    mass = sparse.csr_matrix(ALGEBRAIC).todense()
    run = tm.solve(logarithm, (0, 1), [0, 1], "radau5", mass=mass)
    np.testing.assert_allclose(run.y_final, [np.log(2), 0.5], rtol=1e-5)
