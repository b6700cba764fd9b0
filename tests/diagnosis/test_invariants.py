import math

import numpy as np
import pytest

import timemarch as tm


def spring(t, y, k):
    return y[1], -k * y[0]


def check(invariant):
    return tm.check(spring, (0, 3), [1, 0], invariant, args=(4,))


def energy(y):
    return 4 * y[0] ** 2 + y[1] ** 2


def start(t, y, k):
    """The starting position, worked back from the present."""
    omega = np.sqrt(k)
    return y[0] * np.cos(omega * t) - y[1] / omega * np.sin(omega * t)


@pytest.mark.parametrize(
    "invariant",
    [
        energy,
        start,
        lambda t, y: start(t, y, 4),
        lambda s, u, k: start(s, u, k),
        lambda y, k: k * y[0] ** 2 + y[1] ** 2,
        lambda y, *args: args[0] * y[0] ** 2 + y[1] ** 2,
        lambda y, mass=1: 4 * y[0] ** 2 + mass * y[1] ** 2,
        lambda y: energy(y) + 1e12,
    ],
)
def test_every_way_to_write_an_invariant(invariant):
    report = check(invariant)
    assert report.findings == []
    assert report.curves["drift of the invariant"].max() < 1e-5


@pytest.mark.parametrize(
    ("several", "blamed"),
    [
        ([energy, start, sum], "Invariant 2 changes"),
        ({"energy": energy, "sum": sum}, "The invariant 'sum' changes"),
        (
            lambda y: (1e20 * energy(y), 1e-20 * y[0]),
            "Entry 1 of the invariant changes",
        ),
    ],
)
def test_of_several_invariants_the_false_one_is_named(several, blamed):
    (finding,) = check(several).findings
    assert finding.text.startswith(blamed)


@pytest.mark.parametrize("log", [np.log, math.log])
def test_an_invariant_that_turns_nan_raises_an_alarm(log):
    (finding,) = check(lambda y: energy(y) + 0 * log(y[0])).findings
    assert finding.kind == "invariant" and "not finite at t = 0.7" in finding.text


def test_a_state_near_zero_does_not_hide_a_drift():
    def hunt(t, y):
        return y[0] * (1 - y[1]), y[1] * (y[0] - 1)

    report = tm.check(hunt, (0, 30), [25, 1], lambda y: sum(y - np.log(y)), atol=1e-9)
    assert "inaccurate" in report.kinds and report.growth == "power"
    # An error of 1% in the fewest hares is 0.01 in their logarithm, against about 25.
    assert 1e-5 < report.curves["drift of the invariant"][-1] < 1e-1


def test_a_blow_up_does_not_put_the_blame_on_the_model():
    report = tm.check(lambda t, y: y**2, (0, 2), 1, lambda t, y: 1 / y + t)
    assert report.kinds == {"singular"}
