"""Compiled code gives what plain Python gives, or refuses."""

import math
from functools import partial
from types import ModuleType

import numpy as np
import pytest

import timemarch as tm
from timemarch.compiling import tracing
from timemarch.ode.control import error_norm
from timemarch.ode.methods import embedded
from timemarch.ode.runge_kutta import embedded_step
from timemarch.ode.tableaux import BS23, DOPRI5

THREE, TABLE = 3, np.array([1.0, 2.0, 3.0, 4.0])
euler = partial(tm.solve, t_span=(0, 1), y0=1, method="euler", step=0.125)


def assert_same(f, *problem, **options):
    plain = tm.solve(f, *problem, **options)
    fast = tm.solve(f, *problem, **options, compiled=True)
    np.testing.assert_allclose(fast.y_final, plain.y_final, rtol=1e-11, atol=1e-12)
    assert (fast.nfev, fast.nsteps) == (plain.nfev, plain.nsteps)
    return fast


def upwind(t, y):
    flux = 1.0 * y
    flux[1:] -= flux[:-1]
    return -flux


def test_overlapping_slices_are_read_before_they_are_written():
    run = assert_same(upwind, (0, 1), [1, 0, 0])
    assert run.y_final[2] == pytest.approx(0.18394, abs=1e-5)


def doubled(a):
    a *= 2
    return a


def aliased(t, y):
    before = np.array(y)
    y[::1].ravel()[0] = 0.3
    return np.sin((y + before) * doubled(y))


def test_views_and_helpers_that_change_their_argument():
    assert_same(aliased, (0, 1), [0.1, 0.5, 0.8], "euler", step=0.25)


def counted_in_a_loop(t, y):
    count = False
    for x in y:
        count += x > 0
    return count * y


@pytest.mark.parametrize(
    "f",
    [
        lambda t, y: ((y[0] > 0) + (y[1] > 0)) * y,
        lambda t, y: ((y[0] > 0) * (t < 2) + (y[1] > 0) * (t < 2)) * y,
        lambda t, y: ~(t > 0) * y,
        counted_in_a_loop,
    ],
)
def test_arithmetic_that_depends_on_the_kind_of_boolean_is_refused(f):
    with pytest.raises(tm.CompilationError, match=r"(?s)int\(a\) \+ int\(b\).*line \d"):
        euler(f, y0=[1, 1], compiled=True)


def test_a_negative_power_of_a_whole_number():
    run = assert_same(lambda t, y: -1000 * 10**-THREE * y, (0, 1), 1)
    assert run.y_final[0] == pytest.approx(np.exp(-1))


LOST_DIGITS = """
def f(t, y, case):
    total, power, big = 0, 1 - THREE, 2**62
    for k in range(4):
        total += big * (case == 0)
    if case == 1:
        total = sum([big for _ in range(4)])
    if case == 2:
        total = -big - big - THREE
    if case == 3:
        total = big * THREE
    if case == 4:
        total = THREE**50
    if case == 5:
        total = 10**power
    if case == 6:
        total = THREE << 70
    if case == 7:
        total = math.floor(1e30 * y[0])
    return 1e-30 * total
"""
exec(LOST_DIGITS, scope := {"THREE": THREE, "math": math})  # so that it has no source


@pytest.mark.parametrize("case", range(8))
def test_integers_that_do_not_fit_are_refused(case):
    with pytest.raises(tm.IntegrationError, match="as a float, such as 10.0"):
        euler(scope["f"], args=(case,), compiled=True)


def test_an_integer_parameter_keeps_its_last_digit():
    assert_same(lambda t, y, k: k**37 % 7, (0, 1), 0, "euler", step=0.5, args=(3,))


def looked_up(t, y, pace):
    return TABLE[int(pace * t)]


@pytest.mark.parametrize("pace", [8, 1e10, -1e10])
def test_an_index_out_of_range_ends_the_run_as_in_python(pace):
    partials = []
    for compiled in (False, True):
        with pytest.raises(tm.IntegrationError, match="IndexError") as caught:
            euler(looked_up, args=(pace,), compiled=compiled)
        partials.append(caught.value.partial.y.tolist())
    assert partials[0] == partials[1]


def test_a_value_deep_in_a_module_is_not_stale():
    lab = ModuleType("lab")
    lab.params = ModuleType("lab.params")
    for lab.params.k in (1.0, 2.0):
        run = euler(lambda t, y: -lab.params.k * y, compiled=True)
        assert run.y_final[0] == pytest.approx((1 - lab.params.k / 8) ** 8)


def test_keyword_only_parameters():
    def decay(t, y, *, k=1.0):
        return -k * y

    for f, k in (decay, 1), (partial(decay, k=2.0), 2):
        assert euler(f, compiled=True).y_final[0] == pytest.approx((1 - k / 8) ** 8)


def test_a_call_that_numba_lacks_is_named_whole():
    def f(t, y):
        return np.interp(t, TABLE, TABLE, left=0, right=0)

    with pytest.raises(
        tm.CompilationError, match=r"interp\(.*right=.*without keywords"
    ):
        euler(f, compiled=True)


def spring(t, y):
    return np.array([y[1], -y[0]])


def halved_estimate(f, t, y, h, slope, pair):
    y_new, estimate, k = embedded_step(f, t, y, h, slope, pair)
    return y_new, estimate / 2, k


def branching(f, t, y, h, slope, pair):
    y_new, estimate, k = embedded_step(f, t, y, h, slope, pair)
    return y_new, estimate / 2 if y[0] > 0 else estimate, k


@pytest.mark.parametrize(("step", "is_traced"), [(halved_estimate, 1), (branching, 0)])
def test_a_readers_step_is_written_out_unless_it_looks_at_its_data(step, is_traced):
    method = embedded(BS23, step)
    assert bool(tracing.step_and_norm(method.step, error_norm, 2, 4)) == is_traced
    assert_same(spring, (0, 5), [1, 0], method)


def test_a_tableau_that_is_edited_in_place_is_written_out_again():
    tableau = tm.Tableau([[]], [1])
    for tableau.b[0] in (1.0, 2.0):
        run = euler(lambda t, y: -y, method=tableau, compiled=True)
        assert run.y_final[0] == pytest.approx((1 - tableau.b[0] / 8) ** 8)


def test_a_large_system_is_not_written_out():
    step = embedded(DOPRI5).step
    assert tracing.step_and_norm(step, error_norm, tracing.MOST_STATES, 7)
    assert tracing.step_and_norm(step, error_norm, 300, 7) is None
    assert_same(lambda t, y: -y * y[::-1], (0, 1), np.linspace(1, 2, 300))


def test_compiled_events_find_pairs_of_zeros_and_stop_at_the_right_one():
    grazing = tm.Event(lambda t, y: y[0] + 0.99999, terminal=3)
    options = {"events": grazing, "rtol": 1e-10, "atol": 1e-12, "compiled": True}
    run = tm.solve(spring, (0, 100), [1, 0], **options)
    first = np.arccos(-0.99999)
    expected = [first, 2 * np.pi - first, 2 * np.pi + first]
    np.testing.assert_allclose(run.t_events[0], expected, rtol=1e-6)
    assert run.reason == "event"
