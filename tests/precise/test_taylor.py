import inspect
import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import timemarch as tm
from timemarch.precise.recurrences import recurrences
from timemarch.precise.tape import SMOOTH_FUNCTIONS
from timemarch.precise.taylor import taylor_coefficients
from timemarch.symbolic.systems import read_equations

t, x, v, a = sp.symbols("t x v a")
INNER = x * v / 2 + t / 5


def solve(equations, t_span, y0, **options):
    return tm.solve_taylor(equations, t_span, y0, time=t, **{"tol": 1e-14} | options)


def assert_series_matches_differentiation(slope, degree):
    equations, point = {x: v, v: slope}, {t: 0.3, x: 0.7, v: 0.4, a: 1.7}
    derivative, expected = v, []
    for j in range(degree + 1):
        expected.append(float(derivative.xreplace(point)) / math.factorial(j))
        if j < degree:
            along = sum(derivative.diff(y) * f for y, f in equations.items())
            derivative = derivative.diff(t) + along
    Y = taylor_coefficients(
        equations, 0.3, [0.7, 0.4], time=t, degree=degree, parameters={a: 1.7}
    )
    np.testing.assert_allclose(Y[:, 1], expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    "slope",
    [
        *(function(INNER) for function in SMOOTH_FUNCTIONS),
        *(x**7, x**-3, x**2.0, x**a, x**v, 2**x, sp.sqrt(1 + x), 1 / sp.sqrt(x)),
        *(a * x * v * t / (1 + x**2) / v**2, sp.sin(a) * x - sp.pi, a, sp.S.Zero),
        (x + a) * (x - a) - sp.exp(-x) * sp.exp(v + 1),
    ],
    ids=str,
)
def test_each_recurrence(slope):
    assert_series_matches_differentiation(slope, 4)


@given(
    st.recursive(
        st.sampled_from([x, v, t, a, sp.Rational(3, 2)]),
        lambda inner: st.one_of(
            st.builds(lambda p, q: p - q, inner, inner),
            st.builds(lambda p, q: p * q, inner, inner),
            st.builds(lambda p, q: p / (2 + q**2), inner, inner),
            st.builds(sp.cos, inner),
        ),
        max_leaves=4,
    )
)
def test_random_expressions(slope):
    assert_series_matches_differentiation(slope, 3)


def test_shared_subexpressions_are_computed_once():
    s = sp.sin(x - v)
    system, _ = read_equations(
        "equations", {x: s**2 + sp.cos(x - v), v: 3 * s**2 + s}, t, None
    )
    source = inspect.getsource(recurrences(system.renamed()).expand)
    assert source.count("numpy.sin") == source.count("numpy.cos") == 1
    assert source.count("+=") == 3  # sine, cosine and one square


def test_reference_values_and_dense_output():
    run = solve({x: v, v: -x - 1.5 * x**3 - 3 * sp.sin(x)}, (0, 50), [1, 0])
    # From mpmath.odefun at 18 digits.
    expected = [-0.08437930326512, 0.93732405467964, -0.63614655404491]
    np.testing.assert_allclose(run([5, 20, 50])[0], expected, atol=1e-11, rtol=0)
    assert run.nsteps < 400 and run.nrejected == 0


@pytest.mark.parametrize("degree", [3, 6])
def test_order_is_the_degree(degree):
    def error(h):
        options = {"degree": degree, "tol": 0.1, "controller": lambda Y, allowed: h}
        return abs(solve({x: -x}, (0, 2), 1, **options).y_final[0] - np.exp(-2))

    steps = [0.1, 0.05]
    order = tm.observed_order(steps, [error(h) for h in steps])
    assert order == pytest.approx(degree, abs=0.1)


@pytest.mark.parametrize("tol", [1e-4, 1e-8, 1e-12])
def test_error_follows_the_tolerance(tol):
    peer = solve_ivp(
        lambda t, y: (y[1], -np.sin(y[0])),
        (0, 9),
        [2, 0],
        "DOP853",
        rtol=3e-14,
        atol=1e-15,
    )
    run = solve({x: v, v: -sp.sin(x)}, (0, 9), [2, 0], tol=tol)
    assert np.abs(run.y_final - peer.y[:, -1]).max() < 30 * tol


@pytest.mark.parametrize(
    ("slope", "y0", "end"),
    [
        (5 * t**4 * x, 1, np.exp(1.2**5)),  # both last terms vanish at the start
        (41 * t**40, 0, 1.2**41),  # the whole series does
        (2 * t, 0, 1.44),
        (sp.S.Zero, 3, 3),
    ],
    ids=str,
)
def test_series_with_gaps(slope, y0, end):
    run = solve({x: slope}, (0, 1.2), y0, degree=18)
    assert run.y_final[0] == pytest.approx(end, rel=1e-11, abs=0)


def test_backward_empty_and_late_spans():
    assert solve({x: -x}, (2, 0), 1).y_final[0] == pytest.approx(
        np.exp(2), rel=1e-12, abs=0
    )
    assert solve({x: -x}, (2, 2), 1).y.tolist() == [[1]]
    late = solve({x: sp.cos(3 * t)}, (1e7, 1e7 + 10), np.sin(3e7) / 3, tol=1e-16)
    assert late.y_final[0] == pytest.approx(np.sin(3e7 + 30) / 3, abs=1e-7)
    assert late.nsteps < 100


def test_functions_of_time_as_states():
    q = sp.Function("q")(t)
    run = solve({q: q.diff(t), q.diff(t): -q}, (0, 1), [2, 0])
    np.testing.assert_allclose(run.y_final, [2 * np.cos(1), -2 * np.sin(1)], 1e-12)


def test_failures_keep_the_run_so_far():
    with pytest.raises(tm.IntegrationError, match="blows up") as caught:
        solve({x: 1 + x**2}, (0, 2), 0)
    assert caught.value.t == pytest.approx(np.pi / 2)
    assert caught.value.partial(1.0)[0] == pytest.approx(np.tan(1), rel=1e-13, abs=0)
    with pytest.raises(tm.IntegrationError, match="t = 0: component 0"):
        solve({x: sp.sqrt(x - 2)}, (0, 1), 1)
    with pytest.raises(
        tm.IntegrationError, match="all 10 steps of max_steps"
    ) as caught:
        solve({x: v, v: -x}, (0, 1e3), [1, 0], max_steps=10)
    assert caught.value.partial.nsteps == 10


def test_series_is_not_followed_past_a_root():
    # The series of an emptying tank, (1 - t/2)², would fill it again after t = 2.
    with pytest.raises(tm.IntegrationError) as caught:
        solve({x: -sp.sqrt(x)}, (0, 4), 1)
    assert caught.value.t == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize(
    ("equations", "options", "error", "words"),
    [
        ({x: sp.Abs(x)}, {}, ValueError, "equations holds Abs, which has no Taylor"),
        (
            {x: sp.Piecewise((1, t < 1), (0, True))},
            {},
            ValueError,
            "equations holds Piecewise, which has no Taylor",
        ),
        ({x: sp.Function("g")(x)}, {}, ValueError, r"g\(x\) is neither an unknown"),
        ({x: a * x}, {}, ValueError, "No value for a"),
        ({x: sp.I * x}, {}, ValueError, "equations must be real"),
        ({x: "x"}, {}, TypeError, r"equations\[x\] must be a SymPy expression"),
        ({"x": x}, {}, TypeError, "equations must be SymPy symbols"),
        ([x], {}, TypeError, "equations must be a dict"),
        ({t: 1}, {}, ValueError, "time must not share a symbol"),
        ({x: v, v: x}, {}, ValueError, "y0 has 1"),
        ({x: x}, {"tol": 1e-30}, ValueError, "^tol must be from"),
        ({x: x}, {"degree": 10**6}, ValueError, "degree must be at most"),
        ({x: x}, {"method": "rk4"}, TypeError, "method must be a function"),
    ],
)
def test_refusals(equations, options, error, words):
    with pytest.raises(error, match=words):
        solve(equations, (0, 1), 1, **options)


def test_a_series_that_overflows_in_every_unit_of_time_ends_the_run():
    with pytest.raises(tm.IntegrationError, match="allows no further step"):
        tm.solve_taylor({x: sp.sin(x) / x}, (0, 2), [1e-200], tol=1e-9)
