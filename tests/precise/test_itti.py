import gc
import tracemalloc

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import timemarch as tm
from timemarch.precise.splitting import split
from timemarch.precise.steps import itti_step, romberg_rule
from timemarch.symbolic.systems import read_equations

t, x, v, w, u, a = sp.symbols("t x v w u a")
OSCILLATOR = {x: v, v: -x - 1.5 * x**3 - 3 * sp.sin(x)}


def solve(equations, t_span, y0, step, **options):
    return tm.solve_itti(equations, t_span, y0, time=t, step=step, **options)


def order(error, steps):
    return tm.observed_order(steps, [error(h) for h in steps])


def test_split():
    slope = a * (1 - x**2) * v - 4 * x + 3 * sp.cos(2 * t) - 5 * w + w * x + 1 / (1 + t)
    system, values = read_equations("equations", {x: v, v: slope}, t, {a: 7}, [w])
    parts = split(system.renamed())
    H, G, J, C = parts.matrices(values, 1)
    assert H.tolist() == [[0, 1], [-4, 7]] and C.tolist() == [[0], [-5]]
    assert G.tolist() == [[0, 0], [3, 0]] and J.tolist() == [[0, -2], [2, 0]]
    assert parts.remainder[0] == 0 and len(parts.remainder[1].args) == 3


@pytest.mark.parametrize("m", range(5))
def test_romberg_is_exact_to_its_degree_and_no_further(m):
    nodes, weights = romberg_rule(m)
    misses = [abs(weights @ nodes**k - 1 / (k + 1)) for k in range(2 * m + 3)]
    rounding = len(nodes) * np.finfo(float).eps  # of a sum whose terms add up to 1
    assert max(misses[:-1]) < rounding < 1e-9 < misses[-1]


@pytest.mark.parametrize(
    ("stiffness", "exact"),
    [
        (1, t * sp.sin(t) / 2),  # resonance
        (0, (t - 3) ** 5 / 100 + t),  # H is singular
        (4, t * sp.exp(-t / 5) * sp.cos(3 * t + 1) + sp.sin(t) ** 2 + 2),
    ],
    ids=str,
)
def test_force_is_exact_for_any_step(stiffness, exact):
    force = exact.diff(t, 2) + stiffness * exact
    y0 = [exact.subs(t, 0), exact.diff(t).subs(t, 0)]
    run = solve({x: v, v: force - stiffness * x}, (0, 47), y0, 10)
    assert run.t.tolist() == [0, 10, 20, 30, 40, 47]
    np.testing.assert_allclose(run.y[0], sp.lambdify(t, exact)(run.t), 1e-11, 1e-11)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"degree": p}, p + 1) for p in (0, 2, 3, 4)] + [({"romberg": 0}, 2)],
)
def test_orders(options, expected):
    true = tm.solve_taylor(OSCILLATOR, (0, 4), [1, 0], time=t, tol=1e-16)

    def error(h):
        run = solve(OSCILLATOR, (0, 4), [1, 0], h, **options)
        return np.abs(run.y - true(run.t)).max()

    assert order(error, [0.02, 0.01]) == pytest.approx(expected, abs=0.1)


@pytest.mark.filterwarnings("ignore:The delay")
@pytest.mark.parametrize("per_delay", [20, 20.37])
@pytest.mark.parametrize(("interpolation", "expected"), [("linear", 2), ("hermite", 4)])
def test_orders_with_a_smooth_delay(interpolation, expected, per_delay):
    # sin t solves it, with the delayed value inside the nonlinear rest.
    equations = {x: -w + (w**2 + x**2 - 1) / 4}
    options = {"lagged": {w: (x, sp.pi / 2)}, "history": sp.sin(t)}

    def error(h):
        run = solve(equations, (0, 6), 0, h, interpolation=interpolation, **options)
        return np.abs(run.y[0] - np.sin(run.t)).max()

    steps = [np.pi / 2 / (per_delay + more) for more in (20, 60)]
    assert order(error, steps) == pytest.approx(expected, abs=0.15)


@given(st.sampled_from([1, 2, 3, 7, 10, 49]), st.floats(-50, 50))
def test_method_of_steps_is_exact_on_the_grid(n, t0):
    run = solve({x: -w}, (t0, t0 + 4), 1, 1 / n, lagged={w: (x, 1)})
    # The solution at t0 + m is the sum of (-1)ᵏ (m - k + 1)ᵏ / k! up to k = m.
    np.testing.assert_allclose(
        run.y[0, ::n], [1, 0, -1 / 2, -1 / 6, 5 / 24], rtol=0, atol=1e-12
    )


@pytest.mark.parametrize("interpolation", ["linear", "hermite"])
def test_jump_at_the_start_is_not_smeared(interpolation):
    options = {"lagged": {w: (x, 1)}, "history": 0, "interpolation": interpolation}
    run = solve({x: -w}, (0, 3), 1, 0.25, **options)
    np.testing.assert_allclose(
        run([1, 1.1, 2, 3])[0], [1, 0.9, 0, -0.5], rtol=0, atol=1e-14
    )


def test_two_delays_agree_with_the_adaptive_solver():
    def history(t):
        return np.cos(t), t

    run = solve(
        {x: v - u, v: -x * w**2 - x},
        (0, 3.003),
        [0.5, 1],
        0.01,
        lagged={w: (v, a), u: (x, 0.7)},
        history=history,
        parameters={a: 0.3},
    )
    peer = tm.solve_dde(
        lambda t, y, past: (y[1] - past[1, 0], -y[0] * past[0, 1] ** 2 - y[0]),
        (0, 3.003),
        history,
        [0.3, 0.7],
        y0=[0.5, 1],
        rtol=1e-9,
    )
    np.testing.assert_allclose(run.y, peer(run.t), rtol=0, atol=1e-6)


def test_delay_longer_than_the_run():
    run = solve({x: w}, (0, 1), 0, 0.25, lagged={w: (x, 1e12)}, history=2)
    assert run.y_final[0] == pytest.approx(2)


def test_delay_off_the_grid_names_a_better_step():
    with pytest.warns(UserWarning, match=r"step=1.325/14\b") as caught:
        solve({x: -w}, (0, 1), 1, 0.1, lagged={w: (x, 1.325)})
    assert caught[0].filename == __file__


def test_backward_empty_and_sampled_runs():
    assert solve({x: -x}, (2, 0), 1, 0.3).y_final[0] == pytest.approx(
        np.exp(2), rel=1e-14, abs=0
    )
    assert solve({x: -x}, (2, 2), 1, 0.3).y.tolist() == [[1]]
    run = solve({x: -(x**2)}, (0, 1), 1, 0.001, t_eval=[0.33333])
    assert run.y[0, 0] == pytest.approx(1 / 1.33333, abs=1e-11)
    assert run.interpolant is None and (run.nsteps, run.nfev) == (1000, 2000)


def test_own_rules_are_used():
    def ends(**options):
        return solve({x: -x - w**2}, (0, 2), 1, 0.5, lagged={w: (x, 1)}, **options).y

    trapezoid = ends(quadrature=lambda m: ([0, 1], [0.5, 0.5]))
    assert np.array_equal(trapezoid, ends(romberg=0))
    lines = ends(interpolation=lambda a, b, *_: (a, b - a, 0, 0))
    assert np.array_equal(lines, ends(interpolation="linear"))
    assert np.abs(ends(increment=lambda A, N: A) - ends()).max() > 0.01


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_exception_in_an_own_step_loses_nothing(error):
    def faulty(y, *others):
        if y[0] > 2:
            raise error
        itti_step(y, *others)

    with pytest.raises((KeyboardInterrupt, tm.IntegrationError)) as caught:
        solve({x: x}, (0, 1), 1, 0.1, method=faulty)
    assert caught.value.partial.y_final[0] == pytest.approx(np.exp(0.7))


def test_divergence_is_an_error():
    stiff = {x: v, v: 1000 * (sp.cos(t) - v - x - x**3)}
    with pytest.raises(tm.IntegrationError, match="diverged") as caught:
        solve(stiff, (0, 10), [1, 0], 0.02)
    assert caught.value.partial.nsteps and np.isfinite(caught.value.partial.y).all()
    with pytest.raises(tm.IntegrationError, match="t = 0: .* component 1"):
        solve({x: 1, v: sp.sqrt(v - 2)}, (0, 1), [0, 1], 0.1)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        (
            {"equations": {x: sp.sign(x) - w}},
            ValueError,
            "equations holds sign, which has no Taylor",
        ),
        (
            {"equations": {x: w / a}, "parameters": {a: 0}},
            ValueError,
            "parameters make a coefficient .* not finite",
        ),
        ({"step": 2}, ValueError, "longer than the delay"),
        ({"step": 1e-9}, ValueError, "step = 1e-09 needs .* max_steps is"),
        ({"step": -1}, ValueError, "step must be positive"),
        ({"t_span": (1, 0)}, ValueError, "t_span must run forward"),
        ({"lagged": {w: 1}}, TypeError, r"lagged\[w\] must be a pair"),
        ({"lagged": {w: (v, 1)}}, ValueError, "not a state"),
        ({"lagged": {w: (x, 0)}}, ValueError, r"delay of lagged\[w\] must be positive"),
        ({"lagged": None}, ValueError, "No value for w"),
        (
            {"lagged": None, "history": 1},
            ValueError,
            "history is given, but lagged names no",
        ),
        ({"history": [1, 2]}, ValueError, "history must hold all 1"),
        ({"history": lambda t: np.nan}, ValueError, r"history\(.*\) must be finite"),
        (
            {"interpolation": "hermit"},
            ValueError,
            "interpolation .* Did you mean 'hermite'",
        ),
        ({"romberg": 40}, ValueError, "romberg must be at most"),
        (
            {"quadrature": lambda m: ([2], [1])},
            ValueError,
            "quadrature must return nodes in",
        ),
    ],
)
def test_refusals(options, error, words):
    usual = {"equations": {x: -w}, "t_span": (0, 1), "y0": 1, "step": 0.1}
    with pytest.raises(error, match=words):
        solve(**usual | {"lagged": {w: (x, 1)}} | options)


def test_old_blocks_are_freed_without_the_garbage_collector():
    def peak(end):
        tracemalloc.start()
        tm.solve_itti({x: v, v: -x}, (0, end), [1, 0], step=0.01, t_eval=[end])
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)  # the first run imports the solver
    gc.disable()
    try:
        assert peak(40) < peak(10) + 50_000
    finally:
        gc.enable()
