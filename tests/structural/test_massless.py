"""Degrees of freedom without mass follow the others."""

from functools import partial

import numpy as np
import pytest

import timemarch as tm
from timemarch.structural import steps

IMPLICIT = ["newmark", "wilson", "houbolt", "generalized_alpha"]
# A cantilever of one element: the deflection and the slope of its tip.
BEAM = np.array([[12.0, -6], [-6, 4]])


def exact(t):
    return np.array([np.cos(t), np.sin(2 * t + 1), -np.sin(t), 2 * np.cos(2 * t + 1)])


@pytest.mark.parametrize(("damping", "cubic"), [(0, 0), (0.1, 0), (0, 1)])
@pytest.mark.parametrize("method", IMPLICIT)
def test_order_in_every_state(method, damping, cubic):
    def force(t):
        x, v = np.split(exact(t), 2)
        return [-x[0], 0] + BEAM @ (x + damping * v) + cubic * x**3

    internal = (lambda x: x**3) if cubic else None
    system = tm.Structure([1, 0], damping * BEAM, BEAM, force, internal=internal)
    start = exact(0) * [1, bool(damping), 1, 0]  # what follows the rest is left out
    sizes = [0.01, 0.005]
    runs = [tm.solve_structure(system, (0, 0.5), start, method, step=h) for h in sizes]
    misses = [np.abs(run.y - exact(run.t)) for run in runs]
    # Wilson's extrapolated load jolts the massless velocity at the start, by O(h).
    errors = [miss[: 3 if method == "wilson" else 4].max() for miss in misses]
    assert tm.observed_order(sizes, errors) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("method", IMPLICIT)
def test_a_sudden_moment_turns_the_tip_at_once(method):
    beam = tm.Structure([1, 0], 0, BEAM, lambda t: [0, 2.0 * (t >= 0.5)])
    condensed = tm.Structure(1, 0, 3, lambda t: 3.0 * (t >= 0.5))
    solve = partial(tm.solve_structure, method=method, step=0.05, breakpoints=[0.5])
    run, (x, v) = solve(beam, (0, 1), [1, 0, 0, 0]), solve(condensed, (0, 1), [1, 0]).y
    slope = 1.5 * x + 0.5 * (run.t > 0.5)
    np.testing.assert_allclose(run.y, [x, slope, v, 1.5 * v], rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("K", "method", "named"),
    [
        (BEAM, "central_difference", "needs a mass in every row"),
        ([1, 0], "newmark", "where it has no mass, is singular"),
    ],
)
def test_what_cannot_follow_is_refused(K, method, named):
    with pytest.raises(ValueError, match=named):
        tm.solve_structure(tm.Structure([1, 0], 0, K), (0, 1), exact(0), method, step=1)


@pytest.mark.parametrize(
    ("method", "constants"), [("newmark", {"beta": 1 / 6}), ("wilson", {"theta": 1.3})]
)
def test_constants_that_limit_the_step_are_refused(method, constants):
    beam = tm.Structure([1, 0], 0, BEAM)
    with pytest.raises(ValueError, match="needs a mass in every row"):
        tm.solve_structure(beam, (0, 1), exact(0), method, step=1e-3, **constants)


@pytest.mark.parametrize("angle", [np.pi / 4, 0.3, 0.4, 1.1])
@pytest.mark.parametrize("method", [*IMPLICIT, "central_difference"])
def test_a_motion_without_mass_is_not_hidden_by_rounding(method, angle):
    along = [np.cos(angle), np.sin(angle)]
    skew = tm.Structure(3 * np.outer(along, along), 0, BEAM)
    with pytest.raises(ValueError, match="M is singular. Make each motion"):
        tm.solve_structure(skew, (0, 1), [1, 0, 0, 0], method, step=0.01)


def test_nor_is_it_hidden_beside_a_row_of_zeros():
    M = np.outer([0.6, 0.8, 0], [0.6, 0.8, 0])
    with pytest.raises(ValueError, match="no mass, is singular"):
        tm.solve_structure(tm.Structure(M, 0, [1, 2, 3]), (0, 1), np.ones(6), step=0.1)


def test_very_unequal_masses_are_not_singular():
    M = np.array([[2, 1], [1, 2]]) * np.outer([1e-12, 1e6], [1e-12, 1e6])
    start = [1e12, 1e-6, 0, 0]
    run = tm.solve_structure(tm.Structure(M, 0, M), (0, 1), start, step=0.01)
    np.testing.assert_allclose(run.y_final[:2] / start[:2], np.cos(1), rtol=1e-4)


@pytest.mark.parametrize("internal", [None, lambda x: 0 * x])
@pytest.mark.parametrize("kink", [0.5, 0.503])
@pytest.mark.parametrize("method", IMPLICIT)
def test_a_kink_in_the_load_leaves_no_ringing(method, kink, internal):
    def force(t):
        return [0, min(t / kink, 1)]

    def step(system, t, past, h):
        if t > 0.6:
            accelerations.append(past[-1][2])
        return getattr(steps, f"{method}_step")(system, t, past, h)

    accelerations = []
    system = tm.Structure([1, 0], 0, [[2, -1], [-1, 1]], force, internal=internal)
    run = tm.solve_structure(system, (0, 1), np.zeros(4), step, step=0.01)
    late = run.t > 0.6
    speed = (np.cos(run.t[late] - kink) - np.cos(run.t[late])) / kink
    np.testing.assert_allclose(run.y[2:, late], [speed, speed], rtol=0, atol=1e-3)
    np.testing.assert_allclose(*np.transpose(accelerations), rtol=0, atol=1e-3)
