"""What each method must achieve on problems with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

import timemarch as tm
from timemarch.models import DoublePendulum
from timemarch.qss import Rule, SynchronousRule
from timemarch.qss.bounds import error_bound
from timemarch.qss.multipoint import time_to_level

STIFF = np.array([[0, 0.01], [-100, -100]]), np.array([0, 2020.0]), [0, 20]


def linear(t, y, A, b):
    return A @ y + b


def oscillator(t, y):
    return y[1], -y[0]


def linear_errors(A, b, y0, end, method, quantum):
    run = tm.solve_qss(linear, (0, end), y0, method, quantum=quantum, args=(A, b))
    times, rest = np.linspace(0, end, 2001), -np.linalg.solve(A, b)
    rates, V = np.linalg.eig(A)
    modes = np.linalg.solve(V, y0 - rest)[:, None] * np.exp(np.outer(rates, times))
    return run, np.abs(run(times) - rest[:, None] - (V @ modes).real).max(axis=1)


def test_qss1_chatters_on_the_stiff_test_within_the_bound():
    run, errors = linear_errors(*STIFF, 500, "qss1", 1)
    # y₁ climbs 20 quanta. y₂ rises a quantum in 1/20 and falls it in 1/80, which makes
    # 32 events in unit time; each event of y₁ disturbs one such cycle.
    assert run.event_counts[0] == 20
    assert run.event_counts[1] == pytest.approx(32 * 500, abs=20)
    # The rows of |V| |V⁻¹|, for eigenvalues with the sum -100 and the product 1.
    bound = np.array([100 + 0.02, 200 + 100]) / np.sqrt(100**2 - 4)
    np.testing.assert_allclose(error_bound(STIFF[0], 1), bound, rtol=1e-10)
    assert np.all(errors <= bound)


@pytest.mark.parametrize("method", ["bqss", "liqss1", "liqss2"])
def test_stiff_methods_do_not_chatter(method):
    run, errors = linear_errors(*STIFF, 500, method, 1)
    assert run.nsteps < 50
    assert np.all(errors <= 2 * error_bound(STIFF[0], 1))


def test_mcqss_is_accurate_on_the_stiff_test_but_pays_for_the_stiffness():
    A, b, y0 = STIFF
    scales = [0.125, 0.25, 0.5, 1]
    runs, errors = zip(
        *(linear_errors(A * [[1], [s]], b * s, y0, 100, "mcqss", 1) for s in scales)
    )
    steps = [run.nsteps for run in runs]
    assert tm.observed_order(scales, steps) == pytest.approx(1, abs=0.1)
    # Its three stages are stable up to |λ| h = 2.51, and here |λ| = 100.
    assert 1 < 100 * (100 / steps[-1]) < 2.51 and errors[-1][0] < 1e-3


def test_the_other_reading_of_mcqss_is_cheap_and_only_as_good_as_the_quantum():
    run, errors = linear_errors(*STIFF, 490, "mcqss_b", 1)
    assert run.nsteps < 50
    assert np.all((errors > 0.1) & (errors < error_bound(STIFF[0], 1)))


@pytest.mark.parametrize(
    "method, reach",
    [("qss1", 1), ("qss2", 1), ("qss3", 1), ("liqss1", 2), ("liqss2", 2)],
)
@given(seed=st.integers(0, 2**32), pairs=st.integers(0, 1), reals=st.integers(1, 2))
def test_linear_error_bound(method, reach, seed, pairs, reals):
    rng = np.random.default_rng(seed)
    spirals = [[[-a, b], [-b, -a]] for a, b in rng.uniform(0.3, 3, (pairs, 2))]
    modal = block_diag(*spirals, *-rng.uniform(0.2, 5, reals))
    size = len(modal)
    rotations = [np.linalg.qr(rng.normal(size=(size, size)))[0] for _ in range(2)]
    V = rotations[0] * rng.uniform(0.5, 2, size) @ rotations[1]
    A, quantum = V @ modal @ np.linalg.inv(V), rng.uniform(0.03, 0.2, size)
    run, errors = linear_errors(A, *rng.normal(size=(2, size)), 5, method, quantum)
    times = np.linspace(0, 5, 500)
    gaps = np.abs(run(times) - run.quantized(times)).max(axis=1)
    assert np.all(gaps <= reach * quantum * (1 + 1e-9))
    assert np.all(errors <= reach * error_bound(A, quantum) * (1 + 1e-6))


def test_the_bound_needs_a_stable_matrix():
    with pytest.raises(ValueError, match="A must be stable"):
        error_bound(np.array([[0.0, 1], [-1, 0]]), 0.1)


@pytest.mark.parametrize(
    "method, order",
    [("qss1", 1), ("qss2", 2), ("qss3", 3), ("bqss", 1), ("liqss1", 1), ("liqss2", 2)],
)
def test_events_grow_as_a_root_and_the_error_follows_the_quantum(method, order):
    def pendulum(t, y):
        return y[1], -np.sin(y[0])

    quanta = 10.0 ** -(order + 0.5 * np.arange(1, 4))
    true = tm.solve(pendulum, (0, 4), [1, 0], rtol=1e-12, atol=1e-12)
    runs = [tm.solve_qss(pendulum, (0, 4), [1, 0], method, quantum=q) for q in quanta]
    errors = [np.abs(run.y - true(run.t)).max() for run in runs]
    events = [run.nsteps for run in runs]
    assert tm.observed_order(quanta, events) == pytest.approx(-1 / order, abs=0.04)
    assert tm.observed_order(quanta, errors) == pytest.approx(1, abs=0.15)


def oscillator_order(method, quanta):
    curve = tm.work_precision(
        lambda q: tm.solve_qss(oscillator, (0, 10), [1, 0], method, quantum=q),
        quanta,
        [np.cos(10), -np.sin(10)],
    )
    return tm.observed_order(quanta, curve.errors)


def test_orders_of_the_two_readings_of_mcqss():
    assert 1.8 < oscillator_order("mcqss", [1e-2, 1e-3, 1e-4]) < 2.4
    assert oscillator_order("mcqss_b", [1e-1, 1e-2, 1e-3]) == pytest.approx(1, abs=0.15)


def test_mcqss_holds_the_heavy_pendulums_energy():
    model, start = DoublePendulum(1, 500, 1, 1, 9.81), [np.pi / 2, np.pi / 2, 0, 0]

    def drift(end, quantum):
        options = {"t_eval": np.linspace(0, end, 20_000 * end + 1), "compiled": True}
        run = tm.solve_qss(
            model.rhs, (0, end), start, "mcqss", quantum=quantum, **options
        )
        return np.abs(model.energy(run.y)).max() / (1001 * 9.81)

    # The order is fitted before chaos parts the runs. Later, rounding moves a single
    # drift severalfold, and only the typical one is judged.
    quanta = np.geomspace(1e-2, 3e-4, 5)
    early = [drift(2, q) for q in quanta]
    assert tm.observed_order(quanta, early) == pytest.approx(2, abs=0.3)
    assert np.median([drift(10, q) / q for q in (1e-2, 3e-3, 1e-3)]) < 0.1


def test_each_state_has_its_own_quantum():
    run = tm.solve_qss(lambda t, y: [1, 1], (0, 1), [0, 0], "qss1", quantum=[0.1, 0.01])
    assert run.event_counts.tolist() == [10, 100]


def test_a_readers_own_rule():
    def halved(s):
        return (s.y[0], 0, 0), (-s.quantum / 2, s.quantum / 2)

    own = tm.solve_qss(oscillator, (0, 3), [1, 0], Rule(halved), quantum=0.1)
    named = tm.solve_qss(oscillator, (0, 3), [1, 0], "qss1", quantum=0.05)
    np.testing.assert_array_equal(own.y, named.y)


def test_a_readers_own_synchronous_step():
    def euler(f, t, y, lower, upper, longest):
        slope = f(t, y)
        return min(time_to_level(y, slope, lower, upper), longest), slope

    run = tm.solve_qss(lambda t, y: -y, (0, 1), 1, SynchronousRule(euler), quantum=0.1)
    # The steps last 1/10, 1/9, and so on.
    assert run.t[5] == pytest.approx(1627 / 2520)
    assert run.nfev == run.nsteps + 1 + 4  # four calls test that f is not random
