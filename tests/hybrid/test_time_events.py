"""`solve_hybrid` acts at given and periodic times."""

import numpy as np
import pytest
from scipy.linalg import expm

import timemarch as tm
from timemarch import Mode, TimeEvent, Transition
from timemarch.models import BouncingBall

STILL = {"still": Mode(lambda t, y: 0 * y)}


def count(t, y):
    return y + 1


def counted(t_span, **when):
    return tm.solve_hybrid(STILL, t_span, 0, time_events=TimeEvent(count, **when))


@pytest.mark.parametrize("method", ["dopri5", "radau5"])
def test_a_zero_order_hold_matches_the_matrix_exponential(method):
    flow = np.array([[0, 1, 0], [-4, -0.3, 1], [0, 0, 0]])  # y = (x, v, u)
    law = np.array([[1, 0, 0], [0, 1, 0], [-2, -1, 0]])
    run = tm.solve_hybrid(
        {"on": Mode(lambda t, y, gain: flow @ y)},
        (0, 3),
        [1, 0, 0],
        time_events=TimeEvent(lambda t, y, gain: gain @ y, period=0.15),
        args=(law,),
        method=method,
    )
    period_map = expm(0.15 * flow) @ law
    exact = np.array([np.linalg.matrix_power(period_map, n)[:, 0] for n in range(21)])
    found = [*run.y_events[-1], run.y_final]
    np.testing.assert_allclose(found, exact, rtol=0, atol=1e-8)
    between = expm(0.05 * flow) @ law @ exact[:20].T
    np.testing.assert_allclose(run(run.t_events[-1] + 0.05), between, rtol=0, atol=1e-8)


def test_thousands_of_samples_do_not_drift_and_use_no_budget():
    run = tm.solve_hybrid(
        {"on": Mode(lambda t, y: (1, 0))},
        (0, 300),
        [0, 0],
        time_events=TimeEvent(lambda t, y: (y[0], y[1] + 1), period=0.1),
        max_events=1,
    )
    assert np.array_equal(run.t_events[-1], 0.1 * np.arange(3000))
    assert np.isin(run.t_events[-1], run.t).all()
    assert run.y_final[1] == 3000 and run.t_zeno.size == 0
    assert run.nfev < 30 * 3000


def test_given_times_that_accumulate_are_not_zeno_behaviour():
    times = 1 - 0.5 ** np.arange(45)
    run = counted((0, 2), times=times)
    assert np.array_equal(run.t_events[0], times) and run.t_zeno.size == 0


def test_given_times_are_sorted_and_cut_to_the_span():
    run = counted((1, 3), times=[2.5, 0, 1, 3, 2, 2, 7])
    assert run.t_events[0].tolist() == [1, 2, 2.5]
    assert run([1, 1.9, 2, 3])[0].tolist() == [1, 1, 2, 3]
    assert counted((0, 1), times=[]).y_events[0].shape == (0, 1)


@pytest.mark.parametrize(("period", "cut"), [(0.1, 0.3), (0.3, 0.9), (0.25, 0.6)])
def test_two_runs_act_as_often_as_one(period, cut):
    parts = [counted(span, period=period, start=0) for span in ((0, cut), (cut, 3))]
    assert sum(part.y_final[0] for part in parts) == round(3 / period)
    assert parts[0].t_events[0][-1] < cut - 0.01


def test_the_first_periodic_time():
    assert counted((-1.5, 1), period=1).t_events[0].tolist() == [-1.5, -0.5, 0.5]
    assert counted((0, 4), period=1, start=2.5).t_events[0].tolist() == [2.5, 3.5]
    assert counted((1e6, 1e6 + 2), period=1, start=0.5).y_final == 2
    assert counted((1, 1), period=1).y_final == 0


@pytest.mark.parametrize("periods", [(0.1, 0.3), (0.3, 0.1)])
def test_simultaneous_events_keep_their_order_despite_round_off(periods):
    calls = []
    events = [
        TimeEvent(lambda t, y, i=i: calls.append((t, i)) or y, period=period)
        for i, period in enumerate(periods)
    ]
    run = tm.solve_hybrid(STILL, (0, 6), 0, time_events=events)
    assert calls == sorted(calls) and len(calls) == 80
    assert len(np.intersect1d(*run.t_events)) == 20


@pytest.mark.parametrize("period", [1, 0.5, 0.25, 0.1, 0.05, 1 / 6])
def test_an_impact_at_a_sample_comes_first_and_happens_once(period):
    ball = BouncingBall(restitution=0.5, g=10)
    run = tm.solve_hybrid(ball, (0, 4), [5, 0], time_events=TimeEvent(period=period))
    np.testing.assert_allclose(run.t_events[0][:4], [1, 2, 2.5, 2.75], rtol=1e-13)
    np.testing.assert_allclose(run.t_zeno, [3], rtol=1e-12)
    seen = run.y_events[-1][[round(1 / period), round(2 / period)], 1]
    np.testing.assert_allclose(seen, [5, 2.5], rtol=1e-12)
    assert len(run.t_events[-1]) == round(4 / period)


@pytest.mark.parametrize("amount", [1, 2])
def test_a_reset_can_make_a_transition_due_again(amount):
    tip = Transition(lambda t, y: 1 - y[0], lambda t, y: 0)
    fill = TimeEvent(lambda t, y: amount, times=1)
    bucket = {"filling": Mode(lambda t, y: 1, [tip])}
    run = tm.solve_hybrid(bucket, (0, 2.5), 0, time_events=fill)
    np.testing.assert_allclose(run.t_events[0], [1, 1, 2], rtol=1e-12)


def test_a_time_event_can_end_a_rest():
    kick = TimeEvent(lambda t, y: (0, 5), times=4, target="flight")
    run = tm.solve_hybrid(BouncingBall(0.5, 10), (0, 7), [5, 0], time_events=kick)
    assert run.modes == ["flight", "rest", "flight", "rest"]
    np.testing.assert_allclose(run.t_modes, [0, 3, 4, 6], rtol=1e-11)


def test_breakpoints_outputs_and_a_terminal_event_beside_samples():
    run = tm.solve_hybrid(
        {"on": Mode(lambda t, y: (1 if t < 0.3 else 2, 0))},
        (0, 1e12),
        [0, 0],
        time_events=TimeEvent(lambda t, y: (y[0], y[1] + 1), period=0.1),
        events=tm.Event(lambda t, y: y[0] - 1, terminal=True),
        breakpoints=[0.3, 0.5],
        t_eval=[0, 0.25, 0.5],
    )
    np.testing.assert_allclose(run.t_events[0], [0.65], rtol=1e-9)
    assert run.y[1].tolist() == [1, 3, 6, 7] and len(run.t_events[1]) == 7


@pytest.mark.parametrize(
    ("bad", "words"),
    [(np.nan, "after reset"), ([1, 2], "reset returned shape"), (None, "return stat")],
)
def test_a_failed_reset_keeps_the_run_so_far(bad, words):
    spoil = TimeEvent(lambda t, y: y if t < 2 else bad, period=1)
    with pytest.raises(tm.IntegrationError, match=words) as caught:
        tm.solve_hybrid(STILL, (0, 5), 1, time_events=spoil)
    assert caught.value.partial.t_final == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "either period or times"),
        ({"period": 1, "times": [1]}, "either period or times"),
        ({"period": 0}, "period must be positive"),
        ({"period": np.nan}, "period must be finite"),
        ({"period": "1"}, "period must be a real number"),
        ({"period": 1e-9}, "Take a longer period"),
        ({"period": 1, "start": -1e17}, "lost in the rounding"),
        ({"period": 1, "start": np.inf}, "start must be finite"),
        ({"times": [1], "start": 0}, "start belongs to period"),
        ({"times": [0, np.nan]}, "times must be finite"),
        ({"period": 1, "reset": 0.1}, "reset must be a function"),
        ({"period": 1, "reset": lambda y, t: y}, "odeint's order"),
        ({"period": 1, "target": "stil"}, "Did you mean 'still'"),
    ],
)
def test_bad_time_events_are_named(arguments, words):
    with pytest.raises((ValueError, TypeError), match=words):
        tm.solve_hybrid(STILL, (0, 1), 0, time_events=TimeEvent(**arguments))


@pytest.mark.parametrize("given", [0.1, [0.1, 0.2], count, np.arange(3)])
def test_bare_times_or_functions_are_refused(given):
    with pytest.raises(TypeError, match="must be a TimeEvent"):
        tm.solve_hybrid(STILL, (0, 1), 0, time_events=given)
