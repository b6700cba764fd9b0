"""Differential-algebraic equations as circuits give them."""

import math
from functools import partial

import numpy as np
import pytest

import timemarch as tm

dae = partial(tm.solve, method="radau5", mass=np.diag([1, 0]))


def charging(t, y):
    return y[1], np.cos(t) - y[0] - y[1]


def saturating(t, y):
    return y[1], np.cos(t) - np.sinh(y[1])


@pytest.mark.parametrize("rtol", [1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize(
    ("f", "y0"), [(charging, [0, 1]), (saturating, [0, np.arcsinh(1)])]
)
def test_a_run_restarts_from_its_own_output(f, y0, rtol):
    solve, reversal = partial(dae, f, rtol=rtol), tm.Event(lambda t, y: y[1], True)
    whole, first = solve((0, 3), y0), solve((0, 3), y0, events=reversal)
    assert first.reason == "event"
    # The same event does not fire again.
    second = solve((first.t_final, 3), first.y_final, events=reversal)
    third = solve((first.t_final, 3), whole(first.t_final))
    for run in (second, third):
        np.testing.assert_allclose(run.y_final, whole.y_final, rtol=0, atol=10 * rtol)
    if f is charging:
        assert second.y_final[0] == pytest.approx(-0.449330, abs=1e-6 + 10 * rtol)


@pytest.mark.parametrize("expm1", [np.expm1, math.expm1])
@pytest.mark.parametrize(("source", "expected"), [(5, 4.455559), (230, None)])
def test_consistent_values_survive_a_diode(source, expected, expm1):
    def f(t, y):
        v, u = y
        diode = 1e-12 * expm1((u - v) / 0.025)
        return diode - v / 1e4, (source * (t >= 1e-3) - u) / 100 - diode

    options = {"mass": np.diag([1e-6, 0]), "breakpoints": [1e-3]}
    v, u = dae(f, (0, 2e-3), [0, 0], **options).y_final
    assert abs(f(2e-3, [v, u])[1]) < 1e-4 * v / 1e4
    assert v == pytest.approx(expected or 227.1, rel=1e-6 if expected else 1e-3)


@pytest.mark.parametrize("is_matrix", [False, True])
@pytest.mark.parametrize("wire", [1.0, 1e-2, 1e-3])
def test_resistances_of_very_different_sizes_are_no_high_index(wire, is_matrix):
    g, G = 1e-6, 1 / wire
    nodal = np.array([[g + G, -G, 0], [-G, G + g, -g], [0, -g, g]])

    def f(t, v):
        if is_matrix:
            return [g, 0, 0] - nodal @ v
        currents = g * (1 - v[0]), G * (v[0] - v[1]), g * (v[1] - v[2])
        return currents[0] - currents[1], currents[1] - currents[2], currents[2]

    current = 1 / (2e6 + wire)
    y0 = [1 - 1e6 * current, 1e6 * current, 0]
    try:
        run = dae(f, (0, 1), y0, mass=np.diag([0, 0, 0.5e-6]))
    except tm.IntegrationError as error:  # f's round-off is as large as the tolerance
        assert is_matrix and wire < 1e-2 and "ill-conditioned" in error.cause
        return
    assert run.y_final[2] == pytest.approx(0.632121, abs=3e-6)
    assert run.nsteps < 100 or wire < 1e-2


def test_a_hidden_high_index_is_still_refused():
    def f(t, y):  # the two constraints fix the sum of y[1] and y[2] twice
        total = 0.3 * y[1] + 0.7 * y[2]
        return y[1] - y[2], np.exp(total) - 1 - y[0] - t, np.sin(total) + y[0]

    with pytest.raises(ValueError, match="index above 1"):
        dae(f, (0, 1), [0, 0.7, -0.3], mass=np.diag([1, 0, 0]))


@pytest.mark.parametrize("rtol", [1e-3, 1e-4, 1e-6, 1e-8, 1e-10])
@pytest.mark.parametrize("law", [lambda q: q * abs(q), lambda q: q**3])
def test_a_lost_index_gives_the_solution_or_is_named(law, rtol):
    try:
        run = dae(
            lambda t, y: [y[1], law(y[1]) - np.cos(t)], (0, np.pi), [0, 1], rtol=rtol
        )
    except tm.IntegrationError as error:
        assert error.kind == "singular" and "lose index 1" in error.cause
        assert error.partial.t_final == pytest.approx(np.pi / 2, abs=1e-3)
    else:
        np.testing.assert_allclose(run.y_final, [0, -1], rtol=0, atol=100 * rtol)


def test_an_impasse_point_is_named():
    with pytest.raises(tm.IntegrationError, match="lose index 1") as caught:
        dae(lambda t, y: [-1, y[1] ** 2 - y[0]], (0, 2), [1, 1])
    assert caught.value.t == pytest.approx(1, abs=1e-4)


def battery(t, y):
    current = 1.0 if t < 10 else 4.0
    return -current / 100, 3 + y[0] - 0.1 * current - y[1]


def voltage(t, y):
    return y[1] - 3.6


@pytest.mark.parametrize(
    "compiled", [False, pytest.param(True, marks=pytest.mark.slow)]
)
def test_a_jump_across_the_zero_of_an_event_is_an_event(compiled):
    solve = partial(
        dae, battery, (0, 20), [1, 3.9], breakpoints=[10], compiled=compiled
    )
    run = solve(events=tm.Event(voltage, terminal=True))
    assert (run.reason, run.t_final) == ("event", 10)
    np.testing.assert_allclose([run.y_final, *run.y_events[0]], [[0.9, 3.5]] * 2)
    watched = solve(events=[voltage, tm.Event(voltage, direction=1)])
    assert [times.tolist() for times in watched.t_events] == [[10], []]


def test_a_balanced_bridge_does_not_resolve_its_round_off():
    def f(t, y):
        source = 1 + np.sin(t)
        return source - y[0], y[0] * 0.1 * 3 - y[0] * 0.3 - y[1]

    assert dae(f, (0, 20), [1, 0]).nfev < 1.5 * dae(f, (0, 20), [1, 0], atol=1e-9).nfev


@pytest.mark.parametrize("breakpoints", [[], [10]])
def test_a_run_restarts_where_a_constraint_jumps(breakpoints):
    first = dae(battery, (0, 10), [1, 3.9], breakpoints=[10])
    second = dae(battery, (10, 20), first.y_final, breakpoints=breakpoints)
    np.testing.assert_allclose(second.y_final, [0.5, 3.1], rtol=1e-9)
