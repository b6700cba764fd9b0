import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.integrate
from scipy.special import ellipk

import timemarch as tm
from tests.diagnosis import problems
from timemarch.models import DoublePendulum, Pendulum

UNIT = Pendulum(1, 1)
TEN_PERIODS = (0, 40 * ellipk(np.sin(3 / 2) ** 2))  # of a swing of 3 rad


def oscillator(t, y):
    return y[1], -y[0]


@pytest.mark.parametrize("span", [(0, 10), (10, 0)])
def test_easy_problem_raises_no_alarm_and_its_digits_are_true(span):
    start = [np.cos(span[0]), -np.sin(span[0])]
    report = tm.check(oscillator, span, start, lambda y: y @ y - 1)
    assert report.findings == [] and report.trusted_until == span[1]
    error = np.abs(
        tm.solve(oscillator, span, start)(report.times)[0] - np.cos(report.times)
    )
    assert 10.0 ** -(report.digits + 2) < error.max() < 10.0**-report.digits
    assert "No sign of trouble" in str(report)


@pytest.mark.parametrize(
    ("f", "span", "y0"),
    [
        (lambda t, y: y, (0, 30), 1),
        (lambda t, y: 0 * y, (0, 1), 0),
        (lambda t, y: 1 - y, (0, 100), 0),
    ],
)
def test_growth_rest_and_settling_are_no_trouble(f, span, y0):
    assert tm.check(f, span, y0).findings == []


def test_loose_defaults():
    report = tm.check(UNIT.rhs, TEN_PERIODS, [3, 0], UNIT.energy, rtol=1e-3, atol=1e-6)
    assert report.kinds == {"inaccurate", "invariant"}
    assert report.digits == 0 and report.trusted_until < TEN_PERIODS[1] / 10
    assert np.abs(report.solution.y[0]).max() < np.pi


def test_blow_up():
    report = tm.check(lambda t, y: 1 + y**2, (0, 2), 0)
    assert report.kinds == {"singular"} and "blows up near t = 1.5708" in str(report)
    assert report.digits_until(1.5) >= 4 and report.digits_until(2) == 0


def test_dry_friction():
    report = tm.check(lambda t, y: (y[1], -y[0] - np.sign(y[1])), (0, 10), [4.5, 0])
    assert report.kinds == {"switching"} and "solve_hybrid" in str(report)
    assert report.trusted_until == pytest.approx(2 * np.pi, abs=0.01)


def test_stiff_problem():
    report = tm.check(
        lambda t, y, k: -k * (y - np.cos(t)) - np.sin(t),
        (0, 2),
        1,
        args=(1e6,),
        rtol=1e-4,
    )
    assert report.kinds == {"stiff"} and report.method == "bdf" and report.digits >= 3


def test_chaos():
    model = DoublePendulum()
    report = tm.check(model.rhs, (0, 30), [1, 2, 0, 0], model.energy)
    assert report.kinds == {"chaotic"} and 5 < report.trusted_until < 14
    figure = report.figure()
    assert len(figure.axes[1].lines) == 4
    plt.close(figure)


def test_a_quantity_that_is_not_conserved_points_at_the_model():
    report = tm.check(
        lambda t, y: (y[1], -y[0] - 0.01 * y[1]), (0, 5), [1, 0], lambda y: y @ y
    )
    assert "Check the model" in str(report)


def test_a_run_that_cannot_start():
    report = tm.check(lambda t, y: np.sqrt(y - 2), (0, 1), 1)
    assert "could not start" in str(report) and "component 0" in " ".join(
        str(report).split()
    )


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"rtol": 1e-13}, "rtol must be at least"),
        ({"invariant": lambda y: "energy"}, r"invariant\(y0\) must hold numbers"),
        ({"invariant": [sum, 3]}, "invariant must be a function"),
        ({"invariant": lambda y, t: 0}, r"must take \(y\) or \(t, y\)"),
        ({"invariant": lambda y, k: 0}, r"must take \(y\) or \(t, y\)"),
        ({"jac": np.eye(3)}, "jac must be a 2 × 2 matrix"),
    ],
)
def test_bad_arguments(options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        tm.check(oscillator, (0, 1), [1, 0], **options)


def words(report):
    return " ".join(str(report).split())


def test_an_eccentric_orbit_needs_a_tighter_tolerance_and_gets_well_with_one():
    loose, tight = (
        tm.check(
            problems.kepler, (0, 40), problems.pericentre(0.9), rtol=r, atol=r / 1e3
        )
        for r in (1e-6, 1e-9)
    )
    assert loose.kinds == {"inaccurate"} and "like a power of t" in words(loose)
    assert tight.kinds == set() and loose.growth == tight.growth == "power"


def test_an_exponential_that_has_barely_begun_is_not_called_a_power():
    report = tm.check(lambda t, y: y * (1 - y), (0, 6), 0)
    assert report.growth == "unclear" and "does not show" in words(report)


def test_no_digit_of_an_unstable_spin_outlasts_rounding():
    report = tm.check(problems.rigid_body, (0, 40), [0, 2, 0])
    assert report.digits == 0 and report.resting == [0, 2]
    assert report.trusted_until == pytest.approx(np.log(1e-2 / 2.2e-16) / 1.155, abs=1)


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_an_uncoupled_state_hides_no_instability(size):
    def f(t, y):
        return *problems.pendulum(t, y), y[3], -y[2]

    report = tm.check(
        f, (0, 10), [np.pi, 0, size, 0], atol=[1e-9] * 2 + [size / 1e9] * 2
    )
    assert report.time_per_digit == pytest.approx(0.735, rel=0.02)


def test_a_start_on_the_edge_of_the_domain_is_nudged_inward():
    report = tm.check(lambda t, y: (y - 1) + 0 * np.sqrt(1 - y), (0, 20), 1)
    assert report.time_per_digit == pytest.approx(np.log(10), rel=0.02)


def test_the_report_says_what_its_digits_are_relative_to():
    report = tm.check(lambda t, y: -y, (0, 50), 1)
    assert report.below_atol == {0: pytest.approx(np.log(1e9), abs=0.1)}
    assert "largest size so far" in words(report)
    assert "Fell below atol: y[0] at t = 20." in words(report)
    assert tm.check(lambda t, y: -y, (0, 50), 1, atol=1e-30).below_atol == {}
    assert tm.check(oscillator, (0, 50), [1, 0]).below_atol == {}


@pytest.mark.parametrize(
    ("f", "y0"),
    [
        (oscillator, [1e-14, 0]),
        (lambda t, y: (y[1], 1e-14 * np.cos(2 * t) - y[0]), [0, 0]),
        (lambda t, y: (y[1], -y[0], 0), [1e-14, 0, 1]),
    ],
)
def test_a_motion_far_below_atol_is_inaccurate(f, y0):
    assert tm.check(f, (0, 30), y0, atol=1e-9).kinds == {"inaccurate"}


def test_pure_relative_tolerance():
    report = tm.check(problems.rigid_body, (0, 10), [2, 0, 0], atol=0)
    assert report.findings == []


@pytest.mark.parametrize("rtol", [1e-11, 1e-12])
@pytest.mark.parametrize("rate", [1, 1e6])
def test_the_tightest_tolerances(rtol, rate):
    def f(t, y):
        return -rate * (y - np.cos(t)) - np.sin(t)

    report = tm.check(f, (0, 1), 1, rtol=rtol, atol=rtol)
    assert report.kinds <= {"stiff"} and report.digits >= 9


@pytest.mark.parametrize("root", [np.sqrt, math.sqrt])
def test_the_edge_of_the_domain_is_no_blow_up(root):
    report = tm.check(lambda t, y: -root(y[0]), (0, 3), 1)
    assert report.kinds == {"undefined"} and "blows up" not in words(report)


def test_a_blow_up_is_found_in_any_unit():
    report = tm.check(lambda t, y: 1e30 * y**2, (0, 2), 1e-30, atol=1e-40)
    assert "blows up near t = 1." in words(report)


def test_overflow_is_no_blow_up():
    report = tm.check(lambda t, y: y, (0, 100), 1e290)
    assert "outgrows double precision" in words(report)


def test_a_given_jacobian_saves_evaluations():
    def jac(t, u):
        return np.array([problems.heat(t, row) for row in np.eye(len(u))])

    given, differenced = (
        tm.check(problems.heat, (0, 0.1), np.ones(120), jac=choice, rtol=1e-4)
        for choice in (jac, None)
    )
    assert given.kinds == differenced.kinds == {"stiff"}
    assert given.solution.nfev < differenced.solution.nfev - 100


def test_a_complex_stiff_problem():
    report = tm.check(lambda t, y: (-1e5 + 1e3j) * (y - np.cos(t)), (0, 1), 1 + 0j)
    assert report.kinds == {"stiff"}
    assert report.curves["tighter run against Radau"][-1] < 1e-5


@pytest.mark.parametrize("span", [(0, 20), (20, 0)])
def test_the_rival_heeds_breakpoints(span):
    report = tm.check(
        lambda t, y: 1e3 * (7 < t < 7.001), span, 2, breakpoints=[7, 7.001]
    )
    assert report.findings == []
    assert report.curves["tighter run against LSODA"][-1] < 1e-8


def test_a_second_method_that_disagrees_raises_an_alarm(monkeypatch):
    class Biased(scipy.integrate.LSODA):
        def dense_output(self):
            true = super().dense_output()
            return lambda t: true(t) + 0.1 * (t > 0.5)

    monkeypatch.setattr(scipy.integrate, "LSODA", Biased)
    report = tm.check(lambda t, y: -y, (0, 1), 1)
    assert report.kinds == {"disagreement"}
    assert report.trusted_until == pytest.approx(0.5, abs=0.01)


def test_a_spent_budget_and_an_empty_span():
    assert tm.check(oscillator, (0, 100), [1, 0], max_steps=50).kinds == {"unfinished"}
    assert tm.check(oscillator, (0, 0), [1, 0]).findings == []


def test_a_hopeless_size_is_refused_before_f_is_called():
    with pytest.raises(ValueError, match="100,000 states"):
        tm.check(lambda t, y: pytest.fail("f was called"), (0, 1), np.ones(100_000))


def test_a_relaxation_jump_is_neither_singular_nor_chaotic():
    report = tm.check(
        problems.van_der_pol(1000), (0, 900), [2, 0], rtol=1e-8, atol=1e-11
    )
    assert report.kinds - {"inaccurate"} == {"stiff"}


def test_the_pace_does_not_depend_on_how_long_the_run_goes_on():
    report = tm.check(problems.pendulum, (0, 200), [np.pi, 0])
    assert report.time_per_digit == pytest.approx(0.735, rel=0.03)


def test_stiffness_that_sets_in_late_is_found():
    def f(t, y):
        return y[1], -1e4 * y[0] - 1e7 * (t > 2) * y[1]

    report = tm.check(f, (0, 10), [1, 0], breakpoints=[2], rtol=1e-5)
    assert report.method == "bdf" and "unfinished" not in report.kinds
