"""The ball and the table against their closed forms."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import timemarch as tm
from tests.hybrid.table import table_times
from timemarch.models import BouncingBall, VibratingTable

V1 = np.sqrt(15**2 + 2 * 9.81 * 10)  # the speed of the first impact from (10, 15)
FIRST = (15 + V1) / 9.81
T_STAR = FIRST + 2 * V1 / 9.81 * 0.8 / (1 - 0.8)
# Impacts are resolved until less than the default zeno_tol, 1e-9, is left.
IMPACTS = 1 + int(np.ceil(np.log(1e-9 / (T_STAR - FIRST)) / np.log(0.8)))


def exact_impacts(x0, v0, g, k, count):
    """The first impact times, and their limit."""
    v1 = np.sqrt(v0**2 + 2 * g * x0)
    limit = (v0 + v1 * (1 + k) / (1 - k)) / g
    return limit - 2 * v1 * k ** np.arange(1, count + 1) / (g * (1 - k)), limit


def lowest(run):
    """The least height on a fine grid and in the last roundings before each impact."""
    impacts = run.t_events[0]
    close = (impacts - np.spacing(impacts) * np.arange(4)[:, None]).ravel()
    grid = np.linspace(run.t_start, run.t_final, 5001)
    return min(run.y[0].min(), run(np.append(grid, close[close >= 0]))[0].min())


@pytest.fixture(scope="module")
def run():
    return tm.solve_hybrid(BouncingBall(0.8, 9.81), (0, 25), [10, 15])


def test_every_impact_and_the_limit(run):
    times, _ = exact_impacts(10, 15, 9.81, 0.8, IMPACTS)
    np.testing.assert_allclose(run.t_events[0], times, rtol=0, atol=1e-11)
    np.testing.assert_allclose(run.t_zeno, [T_STAR], rtol=0, atol=1e-11)
    assert run.mode_history == [(0, "flight"), (run.t_zeno[0], "rest")]


def test_rest_is_exact_and_nothing_is_under_the_floor(run):
    assert not run(np.linspace(run.t_zeno[0], 25, 100)).any()
    assert lowest(run) == 0


def test_a_jump_has_both_sides(run):
    first = run.t_events[0][0]
    np.testing.assert_allclose(run.y[1, run.t == first], [-V1, 0.8 * V1], rtol=1e-12)
    np.testing.assert_allclose(run(first), [0, 0.8 * V1], rtol=1e-12)
    np.testing.assert_allclose(run.y_events[0][0], [0, -V1], rtol=0, atol=1e-11)


def test_a_plastic_ball_rests_at_its_first_impact():
    run = tm.solve_hybrid(BouncingBall(0), (0, 25), [10, 15])
    np.testing.assert_allclose([run.t_events[0], run.t_zeno], FIRST, 1e-12)
    assert len(run.t_events[0]) == 1 and not run.y_final.any()


def test_an_elastic_ball_never_rests():
    run = tm.solve_hybrid(BouncingBall(1), (0, 25), [10, 15])
    np.testing.assert_allclose(np.diff(run.t_events[0]), [2 * V1 / 9.81] * 5, 1e-12)
    # Parabolas are integrated exactly. Each stage leaves only its rounding, which the
    # weights of the step and of the dense output magnify.
    rounding = 100 * run.nfev * np.finfo(float).eps
    np.testing.assert_allclose(BouncingBall().energy(run.y), V1**2 / 2, rtol=rounding)
    assert run.modes == ["flight"]


@pytest.mark.parametrize(("v0", "first"), [(15, [30 / 9.81]), (-15, [0]), (0, [])])
def test_starts_on_the_floor(v0, first):
    _, rest = exact_impacts(0, v0, 9.81, 0.8, 0)
    run = tm.solve_hybrid(BouncingBall(), (0, 25), [0, v0])
    np.testing.assert_allclose(run.t_events[0][:1], first, rtol=1e-12)
    assert run.mode_history[-1] == (pytest.approx(rest, abs=1e-11), "rest")
    assert lowest(run) == 0


@pytest.mark.parametrize("height", [1e-12, 1e6, 1e12])
def test_the_scale_does_not_matter(height):
    times, limit = exact_impacts(height, 0, 9.81, 0.8, 20)
    run = tm.solve_hybrid(BouncingBall(), (0, 2 * limit), [height, 0])
    np.testing.assert_allclose([*run.t_events[0][:20], *run.t_zeno], [*times, limit])


def test_a_late_start_loses_no_impact():
    run = tm.solve_hybrid(BouncingBall(), (1e6, 1e6 + 25), [10, 15])
    assert len(run.t_events[0]) == IMPACTS and np.all(np.diff(run.t) >= 0)
    assert run.t_zeno[0] - 1e6 == pytest.approx(T_STAR, abs=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    x0=st.floats(0, 1e3),
    v0=st.floats(-100, 100),
    g=st.floats(0.1, 100),
    k=st.floats(0, 0.99),
)
@example(x0=1.0, v0=0.0, g=1.0, k=1e-10)  # a flight far shorter than its step
@example(x0=0.0, v0=1e-123, g=1.0, k=0.0)  # and one far shorter than an instant
@example(x0=1e-53, v0=0.0, g=1.0, k=0.0)
def test_any_ball_rests_at_its_zeno_time(x0, v0, g, k):
    _, limit = exact_impacts(x0, v0, g, k, 0)
    run = tm.solve_hybrid(BouncingBall(k, g), (0, 1.1 * limit + 1), [x0, v0])
    times, _ = exact_impacts(x0, v0, g, k, len(run.t_events[0]))
    np.testing.assert_allclose(run.t_events[0], times, rtol=0, atol=1e-11 * (1 + limit))
    assert run.mode_history[-1] == (pytest.approx(limit, rel=1e-11, abs=1e-10), "rest")
    assert not run.y_final.any() and lowest(run) == 0


def test_the_liveliest_ball_of_that_range():
    run = tm.solve_hybrid(BouncingBall(0.99, 10), (0, 200), [5, 0])
    _, limit = exact_impacts(5, 0, 10, 0.99, 0)
    assert run.t_zeno == pytest.approx([limit], abs=1e-8) and lowest(run) == 0


def test_work_is_proportional_to_the_events():
    few, many = (
        tm.solve_hybrid(BouncingBall(1, 10), (0, 2 * n), [5, 0]) for n in (100, 1000)
    )
    assert len(many.t_events[0]) == 1000 and many.nfev <= 10 * few.nfev


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_a_gentle_table_never_lets_go(gamma):
    run = tm.solve_hybrid(VibratingTable(gamma), (0, 2), [0, 0])
    assert run.modes == ["rest"] and not run.y.any()


@pytest.mark.parametrize(("gamma", "k"), [(1.5, 0), (1.2, 0.5)])
def test_release_and_landing(gamma, k):
    release, landing, rest = table_times(gamma, k)
    run = tm.solve_hybrid(VibratingTable(gamma, k), (0, 1), [0, 0])
    cycles = 0.2 * np.arange(5)
    np.testing.assert_allclose(run.t_events[1], release + cycles, rtol=0, atol=1e-12)
    assert run.t_events[0][0] == pytest.approx(landing, abs=1e-11)
    np.testing.assert_allclose(run.t_zeno, rest + cycles, rtol=0, atol=1e-9)
    assert run.modes == ["rest", "flight"] * 5 + ["rest"]
    assert lowest(run) > -1e-15


def test_a_table_that_barely_lets_go():
    run = tm.solve_hybrid(VibratingTable(1 + 1e-8), (0, 1), [0, 0])
    release = np.arcsin(1 / (1 + 1e-8)) / (10 * np.pi)
    np.testing.assert_allclose(run.t_events[1], release + 0.2 * np.arange(5))


@pytest.mark.parametrize("model", [BouncingBall, VibratingTable])
@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("restitution", -0.1, "lie between 0 and 1"),
        ("restitution", 1.1, "lie between 0 and 1"),
        ("restitution", np.nan, "be finite"),
        ("g", 0, "be positive"),
        ("g", np.inf, "be finite"),
    ],
)
def test_bad_parameters_are_named(model, name, value, complaint):
    with pytest.raises(ValueError, match=f"^{name} must {complaint}"):
        model(**{name: value})


@pytest.mark.parametrize(
    ("y0", "words"),
    [([-1e-9, 1], "below the floor"), ([np.nan, 0], "finite"), ([1], "length")],
)
def test_bad_starts_are_named(y0, words):
    with pytest.raises(ValueError, match=f"y0 .*{words}"):
        tm.solve_hybrid(BouncingBall(), (0, 1), y0)
