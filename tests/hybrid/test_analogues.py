"""The four runs of the Simulink analogues."""

import numpy as np
import pytest

import timemarch as tm
from timemarch.hybrid.analogues import narrow_bracket
from timemarch.models import BouncingBall, VibratingTable

# The flights form a geometric series: t* = (v₀ + v₁ (1 + k) / (1 - k)) / g.
T_STAR = (15 + 9 * np.sqrt(15**2 + 2 * 9.81 * 10)) / 9.81
PROBLEM = BouncingBall(0.8, 9.81), (0, 25), [10, 15]

any_step = pytest.mark.parametrize("max_step", [0.5, 0.1, 0.01])


@any_step
def test_two_integrators_stop_just_after_the_limit(max_step):
    with pytest.raises(tm.IntegrationError, match="1000 consecutive") as caught:
        tm.simulink_analogue(*PROBLEM, "two_integrators", max_step=max_step)
    window = caught.value.partial.t_events[0][[-500, -1]] - T_STAR
    # Consecutive impacts lie within ten brackets, each of 128 roundings of t.
    longest = 500 * 10 * 128 * np.finfo(float).eps * T_STAR
    assert 0 < window[0] < longest and 0 < window[1] - window[0] < longest


@any_step
def test_two_integrators_chatter_when_adaptive(max_step):
    run = tm.simulink_analogue(
        *PROBLEM, "two_integrators", "adaptive", max_step=max_step
    )
    # A fall to a depth d turns a height H into k² (H + d), and d is at most 1e-3.
    # That bounds the height, and with it the time between impacts.
    highest = 1e-3 * 0.64 / 0.36
    longest = np.sqrt(2 * highest / 9.81) + np.sqrt(2 * (highest + 1e-3) / 9.81)
    assert 1e-4 < run(np.linspace(21, 25, 9999))[0].max() < highest
    impacts = run.t_events[0]
    assert np.diff([21, *impacts[impacts > 21], 25]).max() < longest


@any_step
@pytest.mark.parametrize(
    ("algorithm", "early"), [("nonadaptive", 1e-8), ("adaptive", 0.35)]
)
def test_second_order_rests_early(max_step, algorithm, early):
    run = tm.simulink_analogue(*PROBLEM, "second_order", algorithm, max_step=max_step)
    rest = run.t_events[0][-1]
    assert 0 < T_STAR - rest < early and not run(np.linspace(rest, 25, 50)).any()


def test_a_readers_rule_and_locator_are_used():
    options = {"model": lambda *_: 0.0, "locate": lambda x, a, b, *_: (a, b)}
    assert tm.simulink_analogue(*PROBLEM, **options).t_events[0].tolist() == [4.0]


@pytest.mark.parametrize("v0", [15, -15])
def test_starts_on_the_floor(v0):
    rest = (v0 + 9 * abs(v0)) / 9.81  # as for T_STAR
    run = tm.simulink_analogue(BouncingBall(), (0, 25), [0, v0], "second_order")
    assert run.t_events[0][-1] == pytest.approx(rest, abs=1e-8)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="Did you mean 'adaptive'"):
        tm.simulink_analogue(*PROBLEM, "second_order", "Adaptive")
    with pytest.raises(TypeError, match="ball must be a BouncingBall"):
        tm.simulink_analogue(VibratingTable(), (0, 1), [1, 0], "second_order")
    with pytest.raises(ValueError, match="below the floor"):
        tm.simulink_analogue(BouncingBall(), (0, 1), [-1, 0], "second_order")


def test_a_width_below_round_off_is_an_error_and_no_endless_loop():
    with pytest.raises(RuntimeError, match="cannot be narrowed"):
        narrow_bracket(lambda t: 2 - t**2, 1, 2, width=0, threshold=0)
