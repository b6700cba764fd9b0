import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import lambertw

import timemarch as tm
from timemarch.delay.history import discontinuities
from timemarch.delay.step import delay_step

TIGHT = {"rtol": 1e-9, "atol": 1e-9}


def feedback(t, y, lagged):
    return -lagged[0]


def duffing(t, y, lagged):
    x, v = y
    force = 0.4 * np.cos(0.32 * t) - 1.51 * lagged[0, 1]
    return v, force - 0.04 * v + 0.2 * x - 0.53 * x**3


def van_der_pol(t, y, lagged):
    x, v = y
    return v, 5 * np.cos(2.466 * t) + 3.5 * lagged[0, 1] - 5 * (x**2 - 1) * v - x


def by_steps(t, delay):
    """The solution of y' = -y(t - delay) with history 1."""
    terms = range(min(int(t / delay) + 2, 40))
    return sum(
        (-1) ** k * (t - (k - 1) * delay) ** k / math.factorial(k) for k in terms
    )


@pytest.mark.parametrize("others", [[], [0.1, 2.7], np.linspace(0, 4, 333)])
def test_start_of_the_solution_whatever_the_output_grid(others):
    times = np.union1d([0.5, 1, 2, 3, 4], others)
    run = tm.solve_dde(feedback, (0, 4), 1, [1], t_eval=times, **TIGHT)
    np.testing.assert_allclose(
        run.y[0], [by_steps(t, 1) for t in times], rtol=0, atol=1e-8
    )
    assert run.y_final == tm.solve_dde(feedback, (0, 4), 1, [1], **TIGHT).y_final


@pytest.mark.parametrize(
    ("delay", "exact"),
    [(1, lambda t: by_steps(t, 1)), (0, lambda t: np.exp(-t))],
    ids=["delayed", "ordinary"],
)
def test_error_follows_the_tolerance(delay, exact):
    def worst(tol):
        # Without a delay the history must not matter.
        run = tm.solve_dde(
            feedback, (0, 6), 1 if delay else 7, [delay], y0=1, rtol=tol, atol=tol
        )
        return np.abs(run.y[0] - [exact(t) for t in run.t]).max()

    tolerances = np.geomspace(1e-5, 1e-9, 5)
    errors = [worst(tol) for tol in tolerances]
    assert tm.observed_order(tolerances, errors) == pytest.approx(1, abs=0.1)
    assert np.median(errors / tolerances) < 10


def test_delay_shorter_than_the_step():
    tight = tm.solve_dde(feedback, (0, 1), 1, [0.01], rtol=1e-12, atol=1e-12)
    assert tight.y_final[0] == pytest.approx(by_steps(1, 0.01), abs=1e-11)
    usual = tm.solve_dde(feedback, (0, 1), 1, [0.01])
    assert usual.y_final[0] == pytest.approx(by_steps(1, 0.01), abs=3e-6)
    assert np.diff(usual.t).max() > 0.02


@given(st.floats(1e-6, 1.5), st.floats(-100, 100))
def test_any_delay_and_start(delay, t0):
    run = tm.solve_dde(feedback, (t0, t0 + 2), 1, delay, rtol=1e-6, atol=1e-6)
    assert run.y_final[0] == pytest.approx(by_steps(2, delay), abs=2e-5)


def test_step_longer_than_the_delay_agrees_with_its_own_cubic():
    mismatches = []

    def watched(f, past, t, y, h, slope, norm):
        y_new, slope_new, cubic, error = delay_step(f, past, t, y, h, slope, norm)
        if error <= 1 and h > 0.01:
            past.guess = t, h, cubic
            mismatches.append(norm(h * (f(t + h, y_new) - slope_new), y, y_new))
        return y_new, slope_new, cubic, error

    tm.solve_dde(feedback, (0, 5), 1, 1e-3, rtol=1e-3, method=watched)
    assert mismatches and max(mismatches) < 0.1


def test_zero_delay_is_the_ordinary_equation():
    run = tm.solve_dde(feedback, (0, 1), 7, [0], y0=1, **TIGHT)
    assert run.y_final[0] == pytest.approx(np.exp(-1), abs=1e-8)


@pytest.mark.parametrize("delay", [0.3, 1e-5])
def test_third_order(delay):
    def exact(t):
        return np.exp(lambertw(-delay).real / delay * t)

    def error(h):
        run = tm.solve_dde(feedback, (0, 6), exact, delay, rtol=1e-3, max_step=h)
        return np.abs(run.y[0] - exact(run.t)).max()

    steps = [0.005, 0.0025]  # for the short delay the h⁴ term shows above these
    order = tm.observed_order(steps, [error(h) for h in steps])
    assert order == pytest.approx(3, abs=0.15)


# From RK4 by the method of steps, in extended precision with steps of 1/4000.
@pytest.mark.parametrize(
    ("f", "delay", "past", "expected"),
    [
        (duffing, 1.325, 1, 1.0910091044),
        (duffing, 1.325, 0, 2.2377395394),
        (duffing, 0.5, 1, 0.7919823519),
        (duffing, 0.5, 0, 0.8141684602),
        (van_der_pol, 1.5, 1, 2.0142865063),
        (van_der_pol, 1.5, 0, 1.5654069185),
    ],
)
def test_reference_values(f, delay, past, expected):
    run = tm.solve_dde(f, (0, 5), [0, past], [delay], y0=[0, 1], **TIGHT)
    assert run.y_final[0] == pytest.approx(expected, abs=1e-7)


@given(st.floats(0.01, 10), st.floats(-100, 100))
def test_jump_at_the_start_costs_no_accuracy(delay, t0):
    run = tm.solve_dde(feedback, (t0, t0 + 3 * delay), 0, delay, y0=1)
    assert run.y_final[0] == pytest.approx(1 - 2 * delay + delay**2 / 2, abs=1e-9)
    assert run.nrejected == 0


def test_breakpoints_in_the_history_and_in_f():
    def f(t, y, lagged, height):
        return lagged[0] + (height if 0.8 <= t < 0.81 else 0)

    options = {"y0": 0, "args": (100,), "breakpoints": [-0.3, 0.8, 0.81]}
    run = tm.solve_dde(f, (0, 1), lambda t: float(t < -0.3), [1], **options)
    # The history adds an area of 0.7, and the pulse one of 1.
    assert run.y_final[0] == pytest.approx(1.7, abs=1e-12)


@pytest.mark.parametrize(("history", "y0"), [(1, None), (0, 1)])
def test_many_delays_cost_few_more_steps(history, y0):
    def solve(count, **options):
        delays = np.random.default_rng(0).uniform(0.5, 1.5, count)
        return tm.solve_dde(mean_feedback, (0, 5), history, delays, y0=y0, **options)

    def mean_feedback(t, y, lagged):
        return -lagged.mean(axis=0)

    run = solve(20)
    assert run.nsteps < 5 * solve(2).nsteps
    np.testing.assert_allclose(run.y, solve(20, **TIGHT)(run.t), rtol=0, atol=2e-6)


def test_discontinuities_that_differ_by_rounding_are_one():
    stops = discontinuities(np.zeros(1), np.array([0.1, 0.3, 0]), 0, 0.9)
    np.testing.assert_allclose(stops, np.arange(10) / 10)


def test_long_run_reads_the_right_past():
    run = tm.solve_dde(feedback, (0, 20), np.sin, np.pi / 2, t_eval=[20], **TIGHT)
    assert run.nsteps > 2000
    assert run.y[0, 0] == pytest.approx(np.sin(20), abs=1e-7)


def test_f_may_change_its_arguments():
    def f(t, y, lagged):
        lagged *= -1
        y[:] = lagged[0]
        return y

    assert tm.solve_dde(f, (0, 2), [1.0], [1]).y_final[0] == pytest.approx(
        by_steps(2, 1)
    )


def test_failures_keep_the_run_so_far():
    with pytest.raises(tm.IntegrationError, match="blows up") as caught:
        tm.solve_dde(lambda t, y, lagged: lagged[0] + y**2, (0, 2), 1, [5], y0=0)
    assert caught.value.t == pytest.approx(np.pi / 2, rel=1e-4)
    assert caught.value.partial(1.0)[0] == pytest.approx(np.tan(1), rel=1e-4)
    with pytest.raises(tm.IntegrationError, match="t = 0: component 0"):
        tm.solve_dde(lambda t, y, lagged: np.sqrt(y - 2), (0, 1), 1, [1])
    with pytest.raises(tm.IntegrationError, match="all 50 steps of max_steps"):
        tm.solve_dde(feedback, (0, 1000), 1, [1.5], max_steps=50)


def test_ctrl_c_keeps_the_run_so_far():
    def f(t, y, lagged):
        if t > 3.5:
            raise KeyboardInterrupt
        return -lagged[0]

    with pytest.raises(KeyboardInterrupt) as caught:
        tm.solve_dde(f, (0, 9), 1, [1])
    assert caught.value.partial(3.25)[0] == pytest.approx(by_steps(3.25, 1), abs=1e-5)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"delays": [-1]}, ValueError, "delays must not be negative"),
        ({"delays": lambda t: t}, TypeError, "delays must hold numbers"),
        (
            {
                "delays": np.linspace(0.1, 1, 2000),
                "breakpoints": np.linspace(0, 1, 999),
            },
            ValueError,
            "delays and breakpoints combine in more",
        ),
        ({"t_span": (1, 0)}, ValueError, "t_span must run forward"),
        ({"history": "one"}, TypeError, "history must hold numbers"),
        ({"y0": [1, 2]}, ValueError, "history must hold all 2"),
        (
            {"history": lambda t: 1 if t == 0 else np.nan},
            ValueError,
            r"history\(-1\) must be finite",
        ),
        ({"f": lambda y, t, lagged: -y}, TypeError, "f takes .* odeint's order"),
        ({"f": lambda t, y, lagged: (1, 2)}, ValueError, r"f returned shape \(2,\)"),
        ({"method": "bs23"}, TypeError, "method must be a function"),
    ],
)
def test_refusals(options, error, words):
    usual = {"f": feedback, "t_span": (0, 1), "history": 1, "delays": [1]}
    with pytest.raises(error, match=words):
        tm.solve_dde(**usual | options)
