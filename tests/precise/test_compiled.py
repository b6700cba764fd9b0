import numpy as np
import pytest
import sympy as sp
from numba.core import event

import timemarch as tm
from tests.compiling.interrupting import ctrl_c_after

t, x, v, w, c = sp.symbols("t x v w c")
DUFFING = {x: v, v: -0.04 * v + 0.2 * x - c * x**3 + 0.4 * sp.cos(0.32 * t) - 1.51 * w}
VAN_DER_POL = {x: v, v: -5 * (x**2 - 1) * v - x + 5 * sp.cos(2.466 * t) + 3.5 * w}
OSCILLATOR = {x: v, v: -x - c * x**3 - 3 * sp.sin(x)}


def itti(end=5, y0=(0, 1), cubic=0.53, delay=0.5, equations=DUFFING, **options):
    usual = {"step": 0.01, "lagged": {w: (v, delay)}, "parameters": {c: cubic}}
    return tm.solve_itti(equations, (0, end), y0, time=t, **usual | options)


def taylor(end=5, y0=(0, 1), cubic=1.5, equations=OSCILLATOR, **options):
    usual = {"tol": 1e-12, "parameters": {c: cubic}}
    return tm.solve_taylor(equations, (0, end), y0, time=t, **usual | options)


# From a Taylor method of steps of degree 20, in quadruple precision. RK4 by the
# method of steps, in extended precision with steps of 1/4000, agrees to 1e-10.
@pytest.mark.parametrize(
    ("equations", "delay", "past", "end", "expected"),
    [
        (DUFFING, 1.325, 1, 150, [1.0910091044, -5.4776267891, 0.3950190952]),
        (DUFFING, 1.325, 0, 150, [2.2377395394, 0.1646391835, 6.0546562542]),
        (DUFFING, 0.5, 1, 150, [0.7919823519, -0.2341918140, -0.6841593855]),
        (DUFFING, 0.5, 0, 150, [0.8141684602, -0.2341862222, -0.6841593855]),
        (VAN_DER_POL, 1.5, 1, 600, [2.0142865063, 1.0159801646, 2.4281290918]),
        (VAN_DER_POL, 1.5, 0, 600, [1.5654069185, -2.4398758585, 2.1357241777]),
    ],
)
def test_delayed_reference_values(equations, delay, past, end, expected):
    options = {"history": [0, past], "t_eval": [5, 50, end], "step": 0.001}
    run = itti(end, equations=equations, delay=delay, compiled=True, **options)
    np.testing.assert_allclose(run.y[0], expected, atol=1e-8, rtol=0)


def test_undelayed_reference_values():
    options = {"lagged": None, "t_eval": [5, 20, 50], "step": 0.001}
    run = itti(50, [1, 0], 1.5, equations=OSCILLATOR, compiled=True, **options)
    # From mpmath.odefun at 18 digits.
    expected = [-0.0843793033, 0.9373240547, -0.6361465540]
    np.testing.assert_allclose(run.y[0], expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize(
    ("solve", "changes"),
    [
        (itti, {"step": 0.007, "delay": 0.7}),
        (itti, {"history": lambda t: (t, np.cos(t))}),
        (taylor, {"tol": 1e-6}),
    ],
)
def test_agrees_with_the_plain_run_and_compiles_once(solve, changes):
    plain = solve(3, [1, 0.5], 2, **changes)
    solve(compiled=True)
    with event.install_recorder("numba:compile") as compilations:
        fast = solve(3, [1, 0.5], 2, compiled=True, **changes)
    assert not compilations.buffer
    assert (fast.nsteps, fast.nfev) == (plain.nsteps, plain.nfev)
    np.testing.assert_allclose(fast(plain.t), plain.y, atol=1e-12, rtol=0)


@pytest.mark.parametrize(
    ("solve", "equations"), [(itti, DUFFING), (taylor, {x: v, v: -c * x**3})]
)
def test_blow_up_fails_as_in_the_plain_run(solve, equations):
    failures = []
    for compiled in (False, True):
        with pytest.raises(tm.IntegrationError) as caught:
            solve(5, [3, 0], -1, equations=equations, compiled=compiled)
        failures.append(caught.value)
    assert failures[1].t == pytest.approx(failures[0].t)
    np.testing.assert_allclose(failures[1].partial(0.3), failures[0].partial(0.3))


@pytest.mark.parametrize("solve", [itti, taylor])
def test_ctrl_c_keeps_the_run_so_far(solve):
    expected = solve(compiled=True).y_final
    with pytest.raises(KeyboardInterrupt) as caught, ctrl_c_after(0.5):
        solve(1e9, t_eval=[5], max_steps=10**12, compiled=True)
    assert caught.value.partial.reason == "interrupted"
    np.testing.assert_allclose(
        caught.value.partial.y[:, 0], expected, rtol=0, atol=1e-10
    )


def test_rule_that_cannot_be_compiled_gets_a_short_message():
    sizes = {"h": 0.1}
    with pytest.raises(tm.CompilationError, match="leave compiled=True out"):
        taylor(controller=lambda Y, allowed: sizes["h"], compiled=True)
