"""Time stepping, and the ball under QSS2."""

import numpy as np
import pytest
from scipy.interpolate import interp1d
from scipy.optimize import brentq

import timemarch as tm
from tests.hybrid.table import table_times
from timemarch.hybrid.quantized import first_root, qss2_ball
from timemarch.models import BouncingBall, VibratingTable

PROBLEM = BouncingBall(0.8, 9.81), (0, 25), [10, 15]
ENERGY = 15**2 / 2 + 9.81 * 10


@pytest.mark.parametrize("method", ["moreau_jean", "paoli_schatzman"])
def test_first_order_with_penetration(method):
    # One error depends on where the impacts fall between the steps, so many are fitted.
    exact, steps = tm.solve_hybrid(*PROBLEM), np.geomspace(5e-2, 5e-4, 15)
    runs = [tm.solve_contact(*PROBLEM, method, step=h) for h in steps]
    errors = [np.abs(run.y[0] - exact(run.t)[0]).max() for run in runs]
    assert tm.observed_order(steps, errors) == pytest.approx(1, abs=0.1)
    # The ball sinks no deeper than it travels in a step at its highest speed.
    depths = np.array([-run.y[0].min() for run in runs])
    assert np.all((depths > 0) & (depths < steps * np.sqrt(2 * ENERGY)))
    assert abs(runs[-1].y_final[1]) < 1e-9


@pytest.mark.parametrize(
    ("method", "heights"),
    [("moreau_jean", [5, 4, 1, 0, 1, 0]), ("paoli_schatzman", [5, 4, 1, -2, -0.5, 1])],
)
def test_one_bounce_worked_from_the_formulas(method, heights):
    # At x = 1 the first turns v = -4 into 2. The second sets x to -k times its value
    # two steps earlier, until free flight lies higher.
    run = tm.solve_contact(BouncingBall(0.5, 2), (0, 5), [5, 0], method, step=1)
    assert run.y[0].tolist() == heights


def test_moreau_jean_keeps_an_elastic_balls_energy():
    ball = BouncingBall(1)
    run = tm.solve_contact(ball, (0, 25), [10, 15], step=1e-3)
    np.testing.assert_allclose(ball.energy(run.y), ENERGY, rtol=1e-11)


def test_moreau_jean_leaves_a_plastic_ball_in_the_floor():
    run = tm.solve_contact(BouncingBall(0), (0, 25), [10, 15], step=1e-3)
    # It stays where the exact parabola first predicts contact for half a step later.
    t = run.t
    predicted = 10 + 15 * t - 9.81 * t**2 / 2 + 1e-3 / 2 * (15 - 9.81 * t)
    assert run.y_final == pytest.approx([predicted[predicted < 0][0], 0], abs=1e-9)


@pytest.mark.parametrize("method", ["moreau_jean", "paoli_schatzman"])
def test_release_and_landing_on_the_table(method):
    run = tm.solve_contact(VibratingTable(1.5, 0), (0, 0.2), [0, 0], method, step=1e-5)
    moving = run.t[(np.abs(run.y[1]) > 1e-12) & (run.t > 1e-3)]
    # Each is noticed within three steps.
    assert moving[[0, -1]] == pytest.approx(table_times(1.5, 0)[:2], abs=3e-5)


def test_a_readers_scheme_that_overflows_keeps_its_start():
    def faulty(a, k, t, h, x, v):
        return np.where(t[:, None] < 1.5, [x, v], np.inf)

    with pytest.raises(tm.IntegrationError, match="the next state is inf") as caught:
        tm.solve_contact(*PROBLEM, faulty, step=1)
    assert caught.value.partial.t.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (0, "must be positive"),
        (np.nan, "must be finite"),
        (1e-12, "= 1e-12 needs 25,000,000,000,000 steps"),
    ],
)
def test_bad_steps_are_refused(step, complaint):
    with pytest.raises(ValueError, match=f"^step {complaint}"):
        tm.solve_contact(*PROBLEM, step=step)


def test_first_root():
    assert first_root(2, -3, 1) == 1 and first_root(0, 2, -1) == 2
    assert first_root(1, -2, 0) == 0.5
    assert first_root(1, 0, 1) == first_root(1, 0, 0) == np.inf
    assert first_root(1, -1e9, 1) == pytest.approx(1e-9, rel=1e-14, abs=0)


def test_qss2_is_exact_without_drag():
    assert qss2_ball(5, 0, 10, 0, 0.5, 1.0, 3) == ([1, 2, 2.5], 0)
    assert qss2_ball(5, 0, 10, 0, 0.0, 1.0, 3) == ([1], 0)


def test_qss2_error_and_work_with_drag():
    landing = brentq(lambda t: 5 - 10 * t + 10 * (1 - np.exp(-t)), 0.1, 5)
    quanta = [1e-3, 1e-4, 1e-5, 1e-6]
    impacts, work = zip(*(qss2_ball(5, 0, 10, 1, 0.5, q, 1) for q in quanta))
    errors = np.abs(np.ravel(impacts) - landing)
    assert tm.observed_order(quanta, errors) == pytest.approx(1, abs=0.05)
    assert tm.observed_order(quanta, work) == pytest.approx(-0.5, abs=0.02)


@pytest.mark.parametrize("method", ["moreau_jean", "paoli_schatzman"])
def test_the_acceleration_is_given_numpys_numbers(method):
    class Fading(BouncingBall):
        def acceleration(self, t):
            return -((0.5 - t) ** 0.5)  # of Python's floats, this turns complex

    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve_contact(Fading(), (0, 1), [1, 0], method, step=0.125)
    assert (caught.value.kind, caught.value.partial.t_final) == ("not_finite", 0.5)


class Recorded:
    """A ball whose acceleration is any function."""

    restitution, first_mode = 0.5, BouncingBall().first_mode

    def __init__(self, acceleration):
        self.acceleration = acceleration


def test_random_numbers_in_the_acceleration_are_named():
    rng = np.random.default_rng(0)
    noisy = Recorded(lambda t: rng.normal() * (t > 0.5) - 1)
    with pytest.raises(tm.IntegrationError, match="acceleration .* random numbers"):
        tm.solve_contact(noisy, (0, 1), [1, 0], step=0.1)


def test_no_scheme_reads_the_acceleration_past_the_end():
    def late(a, k, t, h, x, v):
        return np.array([(x, a(time + h)) for time in t])

    ball = Recorded(interp1d([0, 20], [0, 20]))
    assert tm.solve_contact(ball, (0, 20), [1, 0], late, step=0.01).y_final[1] == 20
