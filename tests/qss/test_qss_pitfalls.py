"""Inputs on which a quantized-state solver can hang, or be wrong without a word."""

import math
from functools import partial

import numpy as np
import pytest

import timemarch as tm
from timemarch.core.source import may_read_time
from timemarch.models import DoublePendulum, Pendulum
from timemarch.qss import Rule, SynchronousRule, budget
from timemarch.qss.methods import METHODS

every_method = pytest.mark.parametrize("method", METHODS)


def decay(t, y):
    return -y


def test_no_event_is_lost_to_rounding():
    # The events are 1/10, 1/9, …, 1/1 apart, which adds up to 7381/2520.
    for end in (7381 / 2520, 10):
        run = tm.solve_qss(decay, (0, end), 1, "qss1", quantum=0.1)
        assert run.nsteps == 10
        np.testing.assert_allclose(run.t[[5, 10]], [1627 / 2520, 7381 / 2520])
        np.testing.assert_allclose(run.y[0, [5, 10]], [0.5, 0], rtol=0, atol=1e-14)


@every_method
def test_a_zero_slope_is_never_due(method):
    run = tm.solve_qss(lambda t, y: [0, 1], (0, 1), [3, 0], method, quantum=0.1)
    np.testing.assert_allclose(run.y_final, [3, 1])
    assert run.event_counts[0] == 0 and run.t_frozen is None


def test_a_frozen_run_says_so():
    def stiff(t, y):
        return 0.01 * y[1], 2020 - 100 * (y[0] + y[1])

    run = tm.solve_qss(stiff, (0, 500), [0, 20], "bqss", quantum=1)
    # y₁ climbs its quanta at the slopes 0.19, 0.18, …, 0.01, while y₂ keeps up.
    assert run.t_frozen == pytest.approx(sum(100 / n for n in range(1, 20)), abs=0.1)
    assert "No state has moved since t = 354.7" in run.message


def test_a_vanishing_top_coefficient():
    heavy = DoublePendulum(1, 500, 1, 1, 9.81)
    problem = heavy.rhs, (0, 0.5), [np.pi / 2, np.pi / 2, 0, 0]
    true = tm.solve(*problem, rtol=1e-11, atol=1e-11).y_final
    run = tm.solve_qss(*problem, "qss3", quantum=1e-5)
    np.testing.assert_allclose(run.y_final[:2], true[:2], rtol=0, atol=1e-3)


@pytest.mark.parametrize("method", ["qss2", "qss3", "liqss2"])
def test_a_state_that_is_a_clock_and_never_fires(method):
    def worst(quantum):
        run = tm.solve_qss(
            lambda t, y: (1, np.sin(y[0]) ** 3),
            (0, np.pi),
            [0, 0],
            method,
            quantum=quantum,
        )
        return np.abs(run.y[1] - (2 / 3 - np.cos(run.t) + np.cos(run.t) ** 3 / 3)).max()

    # Rounding moves one error by several quanta. A slope that was never updated
    # would give an error of 4/3, whatever the quantum.
    quanta = np.geomspace(1e-3, 1e-6, 7)
    errors = [worst(quantum) for quantum in quanta]
    assert max(errors / quanta) < 30
    assert np.median(errors / quanta) < 10


@every_method
@pytest.mark.parametrize(
    "f, end, exact",
    [
        (lambda t, y: np.sin(t), 3, 1 - math.cos(3)),
        (lambda t, y: np.sin(2 * np.pi * t) ** 2 / 100, 100, 0.5),
        (lambda t, y: max(t - 5, 0), 6, 0.5),
        (lambda t, y: 1.0 * (7 <= t < 8), 20, 1),
        (
            lambda t, y: 50 * (np.sin(t) - y),
            1,
            (2500 * np.sin(1) - 50 * np.cos(1)) / 2501,
        ),
    ],
    ids=["sine", "resonant", "kink", "jumps", "stiff"],
)
def test_explicit_time_needs_no_help(method, f, end, exact):
    for quantum in (2e-2, 2e-3) if end < 100 else (2e-2,):
        run = tm.solve_qss(f, (0, end), 0, method, quantum=quantum)
        assert abs(run.y_final[0] - exact) < (12 if method == "mcqss" else 3) * quantum


@every_method
def test_a_narrow_pulse_with_breakpoints(method):
    def kick(t, y):
        return 100.0 if 7 <= t < 7.01 else 0.0

    for span, y0, end in [((0, 20), 0, 1), ((20, 0), 1, 0)]:
        run = tm.solve_qss(kick, span, y0, method, quantum=0.03, breakpoints=[7, 7.01])
        assert run.y_final[0] == pytest.approx(end, abs=1e-9)


def test_max_step_finds_a_narrow_pulse():
    run = tm.solve_qss(
        lambda t, y: 10.0 * (7 <= t < 7.1),
        (0, 99),
        0,
        "qss2",
        quantum=1e-3,
        max_step=0.09,
    )
    assert run.y_final[0] == pytest.approx(1, abs=1e-3)


def test_time_is_assumed_to_matter_unless_the_code_shows_otherwise():
    assert not may_read_time(decay) and not may_read_time(Pendulum().rhs)
    assert may_read_time(lambda t, y: y * t)
    assert may_read_time(lambda t, y: [t for _ in y])
    assert may_read_time(lambda t, y: (lambda: t)())
    assert may_read_time(lambda *both: both[0]) and may_read_time(partial(decay))


@every_method
def test_simultaneous_events_are_all_taken(method):
    three = tm.solve_qss(decay, (0, 1), [1, 1, 1], method, quantum=0.01)
    assert np.ptp(three.event_counts) <= 1 and np.ptp(three.y_final) < 1e-3
    np.testing.assert_allclose(three.y_final, math.exp(-1), rtol=0, atol=0.02)


def test_ties_go_to_the_lower_index():
    seen = []

    def spy(s):
        seen.append(s.quantum)
        return (s.y[0], 0, 0), (-s.quantum, s.quantum)

    rates = [4, 1, 2]
    tm.solve_qss(lambda t, y: rates, (0, 2), [0, 0, 0], Rule(spy), quantum=rates)
    assert seen == rates * 3


def test_hysteresis_makes_a_switching_model_legitimate():
    run = tm.solve_qss(
        lambda t, y: 0.5 - np.floor(y), (0, 10), 0, "qss1", quantum=0.125
    )
    # At a speed of 1/2 it crosses a quantum of 1/8 four times in unit time.
    assert run.nsteps == 40 and np.all(np.abs(run(np.linspace(2, 10)) - 1) <= 0.125)


def test_a_rule_without_hysteresis_is_stopped():
    def plain_rounding(s):
        below = np.floor(s.y[0]) if s.y[1] >= 0 else np.ceil(s.y[0]) - 1
        return (below, 0, 0), (-1e-300, 1)

    with pytest.raises(tm.IntegrationError, match="time stands still") as caught:
        tm.solve_qss(lambda t, y: 0.5 - y, (0, 9), 0, Rule(plain_rounding), quantum=1)
    assert caught.value.partial.t_final == pytest.approx(2)


def test_dry_friction_sticks_to_within_the_quantum():
    def f(t, y):
        return y[1], -y[0] - np.sign(y[1])

    run = tm.solve_qss(f, (0, 10), [4.5, 0], "qss1", quantum=2e-3)
    np.testing.assert_allclose(run([np.pi, 10])[0], [-2.5, 0.5], rtol=0, atol=0.05)


@every_method
def test_the_budget_keeps_the_work_so_far(method):
    with pytest.raises(tm.IntegrationError, match="max_events = 50") as caught:
        tm.solve_qss(decay, (0, 5), 1, method, quantum=1e-8, max_events=50)
    partial_run = caught.value.partial
    assert 0 < partial_run.nsteps <= 50 and not partial_run.success
    np.testing.assert_allclose(
        partial_run.y[0], np.exp(-partial_run.t), rtol=0, atol=1e-7
    )


@pytest.mark.parametrize("method", ["qss1", "qss3", "liqss2", "mcqss"])
def test_blow_up(method):
    with pytest.raises(
        tm.IntegrationError, match="crowding toward one instant.*may blow up"
    ) as caught:
        tm.solve_qss(lambda t, y: 1 + y**2, (0, 2), 0, method, quantum=0.01)
    assert caught.value.t == pytest.approx(np.pi / 2, abs=0.03)
    assert caught.value.partial(1.0)[0] == pytest.approx(math.tan(1), abs=0.05)


def test_a_path_too_long_to_keep(monkeypatch):
    monkeypatch.setattr(budget, "MAX_NUMBERS_KEPT", 1000)
    with pytest.raises(tm.IntegrationError, match="Give t_eval"):
        tm.solve_qss(decay, (0, 1), 1, "qss1", quantum=1e-4)
    assert tm.solve_qss(decay, (0, 1), 1, "qss1", quantum=1e-4, t_eval=[1]).success


def test_lucky_grids():
    def stiff(t, y):
        return 0.01 * y[1], 2020 - 100 * (y[0] + y[1])

    lucky, unlucky = (
        tm.solve_qss(stiff, (0, 500), [0, 20], "qss1", quantum=q) for q in (0.1, 0.07)
    )
    # y₂ rests where y₁ + y₂ = 20.2. On the lucky grid that is a level, and each
    # state merely crosses its 200 quanta.
    assert lucky.nsteps == pytest.approx(400, abs=10)
    # Otherwise it lies a fraction φ between two levels, and y₂ crosses that quantum
    # in 1 / (100 φ) and back in 1 / (100 (1 - φ)). Each event of y₁ adds up to one.
    phi = (20.2 - 20) / 0.07 % 1
    slow, fast = unlucky.event_counts.tolist()
    assert fast == pytest.approx(500 * 200 * phi * (1 - phi), abs=slow)


def test_liqss_sees_only_the_diagonal():
    def events(A):
        return tm.solve_qss(
            lambda t, y: A @ y + [0.3, 0.7], (0, 10), [1, 0], "liqss1", quantum=0.013
        ).nsteps

    assert events(np.array([[0, 100], [-100, -10]])) > 10 * events(-100 * np.eye(2))


@pytest.mark.parametrize("h", [0.0, -1.0, math.nan])
def test_a_synchronous_step_must_be_positive(h):
    rule = SynchronousRule(lambda f, t, y, lower, upper, longest: (h, -y))
    with pytest.raises(tm.IntegrationError, match="not positive"):
        tm.solve_qss(decay, (0, 1), 1, rule, quantum=0.1)


def test_a_readers_rule_may_divide_by_zero_as_in_numpy():
    def hold(s):
        band = min(s.quantum, abs(s.quantum / s.a))  # a is 0 for an explicit rule
        return (s.y[0], 0.0, 0.0), (-band, band)

    runs = [
        tm.solve_qss(lambda t, y: -y, (0, 5), 1, method, quantum=0.25)
        for method in (Rule(hold), "qss1")
    ]
    np.testing.assert_array_equal(runs[0].t, runs[1].t)


def test_an_overflow_in_the_rule_is_not_blamed_on_f():
    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve_qss(
            lambda t, y: -1e200 * y, (0, 2), [1e-200, 0], "liqss2", quantum=1e-202
        )
    assert caught.value.kind == "not_finite"
