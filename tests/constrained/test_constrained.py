import pickle
from functools import partial

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad, solve_ivp
from scipy.special import ellipk

import timemarch as tm
from tests.constrained import linkage

t, rod, a = sp.symbols("t rod a")
x, z, s, w = (sp.Function(name)(t) for name in "xzsw")
G, LEVEL, TIGHT = 9.8, [1, 0, 0, 0], {"rtol": 1e-11, "atol": 1e-11}
PERIOD = 4 * ellipk(0.5) / np.sqrt(G)
CIRCLE = (x**2 + z**2 - 1) / 2
METHODS = {"projection": {}, "radau5": {}, "baumgarte": {}, "rattle": {"step": 0.002}}


def kinetic(*q):
    return sum(q_i.diff(t) ** 2 for q_i in q) / 2


def bob(*constraints, **options):
    return tm.lagrange(
        kinetic(x, z) - G * z, [x, z], constraints=constraints, **options
    )


PENDULUM = bob(CIRCLE)
CRANK = tm.lagrange(
    kinetic(x, z, s),
    [x, z, s],
    constraints=[CIRCLE, (s - x) ** 2 + z**2 - rod**2],
    parameters={rod: 2},
)


def off_the_circle(y):
    return np.abs([np.hypot(*y[:2]) - 1, y[0] * y[2] + y[1] * y[3]]).max()


def test_the_tension_of_the_pendulum():
    times = np.linspace(0, PERIOD, 50)
    run = tm.solve_constrained(PENDULUM, (0, PERIOD), LEVEL, t_eval=times, **TIGHT)
    tension = -3 * G * run.y[1]
    np.testing.assert_allclose(run.multipliers, [tension], rtol=0, atol=1e-8)
    np.testing.assert_allclose(run.reactions, -tension * run.y[:2], rtol=0, atol=1e-8)
    np.testing.assert_allclose(run.y_final, LEVEL, rtol=0, atol=1e-8)
    assert PENDULUM.equations[0] == sp.Eq(x.diff(t, 2), -sp.Symbol("lambda_0") * x)


def test_the_period_of_the_slider_crank():
    def slowness(u):
        slider = np.sin(u) * (1 + np.cos(u) / np.sqrt(4 - np.sin(u) ** 2))
        return np.sqrt(1 + slider**2)

    turn = tm.Event(lambda t, y: y[1], terminal=True, direction=1)
    run = tm.solve_constrained(CRANK, (0, 9), [1, 0, 3, 0, 1, 0], events=turn, **TIGHT)
    assert run.t_final == pytest.approx(quad(slowness, 0, 2 * np.pi)[0], abs=1e-8)


def test_the_path_of_the_rolling_disc():
    L = kinetic(x, z) + s.diff(t) ** 2 / 4 + w.diff(t) ** 2 / 8 + x
    rolling = [x.diff(t) - s.diff(t) * sp.cos(w), z.diff(t) - s.diff(t) * sp.sin(w)]
    disc = tm.lagrange(L, [x, z, s, w], rolling=rolling)
    run = tm.solve_constrained(disc, (0, 7), [0] * 7 + [1], rtol=1e-10, atol=1e-10)
    path = np.sin(run.t) ** 2 / 3, (run.t - np.sin(run.t) * np.cos(run.t)) / 3
    np.testing.assert_allclose(run.y[:2], path, rtol=0, atol=1e-8)


def test_the_constraints_hold_for_a_hundred_periods_and_between_steps():
    run = tm.solve_constrained(PENDULUM, (0, 100 * PERIOD), LEVEL, rtol=1e-4)
    assert off_the_circle(run.y) < 1e-13
    assert off_the_circle(run(np.linspace(0, 100 * PERIOD, 500))) < 1e-13


@pytest.mark.parametrize("options", [{"rtol": 1e-2}, {"method": "rattle", "step": 0.1}])
def test_outputs_and_events_lie_on_the_constraints(options):
    stop = tm.Event(lambda t, y: y[0] + 0.6, terminal=2)
    times = np.linspace(0, 3, 40)
    run = tm.solve_constrained(
        PENDULUM, (0, 3), LEVEL, t_eval=times, events=stop, **options
    )
    assert off_the_circle(run.y) < 1e-13 and off_the_circle(run.y_final) < 1e-13
    np.testing.assert_allclose(run.y_events[0][:, :2], [[-0.6, -0.8]] * 2, rtol=1e-12)


@pytest.mark.parametrize(
    ("method", "order"), [("rattle", 2), ("projection", 5), ("radau5", 5)]
)
def test_orders(method, order):
    solve = partial(
        tm.solve_constrained, PENDULUM, (0, 0.8), LEVEL, rtol=1e-13, atol=1e-13
    )
    truth, steps = solve().y_final, [0.02, 0.01, 0.005]
    errors = [np.abs(solve(method, step=h).y_final - truth).max() for h in steps]
    assert tm.observed_order(steps, errors) == pytest.approx(order, rel=0.08)


def test_the_energy_of_rattle_does_not_drift():
    run = tm.solve_constrained(PENDULUM, (0, 20 * PERIOD), LEVEL, "rattle", step=0.04)
    first, *_, last = np.array_split(np.abs(PENDULUM.energy(run.y)), 10)
    assert last.max() == pytest.approx(first.max(), rel=0.01)


@pytest.mark.parametrize("end", [20, -20])
def test_baumgarte_damps_the_drift_in_either_direction(end):
    solve = partial(tm.solve_constrained, PENDULUM, (0, end), LEVEL, "baumgarte")
    assert off_the_circle(solve().y) < off_the_circle(solve(alpha=0).y) / 10


@pytest.mark.parametrize("method", METHODS)
def test_a_constraint_that_moves(method):
    """A bead on a turning wire flies out as cosh t, pushed by Coriolis's force."""
    wire = z * sp.cos(t) - x * sp.sin(t)
    bead = tm.lagrange(kinetic(x, z), [x, z], constraints=wire)
    run = tm.solve_constrained(bead, (0, 1), [1, 0, 0, 1], method, **METHODS[method])
    np.testing.assert_allclose(np.hypot(*run.y[:2]), np.cosh(run.t), rtol=1e-5)
    np.testing.assert_allclose(
        run.multipliers[0], -2 * np.sinh(run.t), rtol=0, atol=1e-4
    )


def test_seven_bars_in_three_loops_agree_with_sympy_and_scipy():
    system, y0 = linkage.ours()
    L, loops = linkage.lagrangian_and_loops()
    unknowns = linkage.by_sympy(L, linkage.ANGLES, loops)
    peer = solve_ivp(
        lambda t, y: [*y[7:], *unknowns(y)[:7]], (0, 1.5), y0, "DOP853", **TIGHT
    )
    run = tm.solve_constrained(system, (0, 1.5), y0, t_eval=peer.t, **TIGHT)
    assert run.y_final[0] > y0[0] + 2 * np.pi
    np.testing.assert_allclose(run.y, peer.y, rtol=0, atol=1e-7)
    theirs = -np.transpose([unknowns(y)[7:] for y in peer.y.T])  # of the other sign
    np.testing.assert_allclose(run.multipliers, theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("y0", "named"),
    [
        ([1.001, 0, 0, 0], r"constraints\[0\] is 0.001"),
        ([1, 0, 1e-3, 1], r"the rate of constraints\[0\]"),
        ([0, 0, 0, 0], r"constraints\[0\] is -0.5"),
    ],
)
def test_a_start_off_the_constraints_is_refused(y0, named):
    with pytest.raises(ValueError, match=named + r".*system.assemble\(y0, t=0.0\)"):
        tm.solve_constrained(PENDULUM, (0, 1), y0)


def test_a_start_within_the_tolerance_is_polished():
    run = tm.solve_constrained(PENDULUM, (0, 0.1), [0.7071068, -0.7071068, 0, 0])
    assert off_the_circle(run.y) < 1e-14


def test_assemble_finds_the_nearest_state():
    np.testing.assert_allclose(PENDULUM.assemble([3, 4, 1, 0]), [0.6, 0.8, 0.64, -0.48])
    held = PENDULUM.assemble([0.6, -2, 4, 0], hold=[x, x.diff(t)])
    np.testing.assert_allclose(held, [0.6, -0.8, 4, 3])
    # The nearest point of this parabola is not where Newton's method lands.
    on_parabola = bob(z - x**2).assemble([3, 0, 0, 0])
    np.testing.assert_allclose(on_parabola, [1, 1, 0, 0], rtol=0, atol=1e-6)
    for impossible in (
        lambda: PENDULUM.assemble([2, 1, 0, 0], hold=x),
        lambda: PENDULUM.assemble([1, 0, 1, 0], hold=x.diff(t)),
        lambda: bob(x, x - 1).assemble(LEVEL),
    ):
        with pytest.raises(ValueError, match="No state near this one"):
            impossible()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rtol", [1e-3, 1e-6, 1e-10])
def test_a_singular_position_is_reported_on_the_first_branch(method, rtol):
    options = {"step": 3e-2 + 10 * rtol} if method == "rattle" else {"rtol": rtol}
    folding = CRANK.with_parameters({rod: 1})
    with pytest.raises(tm.IntegrationError, match="singular position") as caught:
        tm.solve_constrained(folding, (0, 9), [1, 0, 2, 0, 1, 0], method, **options)
    y = caught.value.partial.y
    assert caught.value.kind == "singular" and y[1, -1] > 0.98
    np.testing.assert_allclose(y[2], 2 * y[0], rtol=0, atol=0.01)


@pytest.mark.parametrize("centre", [0, 1])
def test_a_gradient_that_vanishes_is_reported(centre):
    cross = (x - centre) * (z - centre)
    bead = tm.lagrange(kinetic(x, z), [x, z], constraints=cross)
    with pytest.raises(tm.IntegrationError, match="singular") as caught:
        tm.solve_constrained(bead, (0, 3), [centre - 1, centre, 1, 0])
    assert caught.value.t == pytest.approx(1, abs=1e-4)


def test_a_narrow_pass_is_not_singular():
    near = CRANK.with_parameters({rod: 1 + 1e-6})
    run = tm.solve_constrained(near, (0, 4), [1, 0, 2 + 1e-6, 0, 1, 0], rtol=1e-8)
    assert run.y[0].min() < -0.5 and np.all(run.y[2] > run.y[0])
    np.testing.assert_allclose(near.energy(run.y), 0.5, rtol=1e-4)


@pytest.mark.parametrize(
    ("system", "y0"),
    [
        (CRANK.with_parameters({rod: 1}), [0, 1, 0, -1, 0, -2]),
        (bob(x, x - t**3), [0, 0, 0, 0]),
    ],
)
def test_what_is_redundant_at_the_start_alone_is_reported(system, y0):
    with pytest.raises(tm.IntegrationError, match="singular"):
        tm.solve_constrained(system, (0, 1), y0)


@pytest.mark.parametrize("method", METHODS)
def test_a_doubled_rod(method):
    solve = partial(tm.solve_constrained, t_span=(0, 0.6), y0=LEVEL, method=method)
    options = METHODS[method] | {"t_eval": [0.3, 0.6], "atol": 1e-9}
    if method == "radau5":  # or Newton's method would stop at other iterates
        options |= {"step": 0.01, "rtol": 1e-12}
    one, two = solve(PENDULUM, **options), solve(bob(CIRCLE, CIRCLE), **options)
    assert (one.redundant, two.redundant) == (0, 1) and "not unique" in two.message
    np.testing.assert_allclose(two.y, one.y, rtol=0, atol=1e-9)
    np.testing.assert_allclose(two.reactions, one.reactions, rtol=0, atol=1e-8)
    with pytest.warns(UserWarning, match="not unique"):
        np.testing.assert_allclose(two.multipliers, one.multipliers[[0, 0]] / 2)


def test_a_third_crank_carries_a_parallelogram_through_its_flat_positions():
    """No one set of these constraints is independent all the way round."""
    pins = [(-1, 0), (1, 0), (0, 1)]
    cranks = [
        (x + u * sp.cos(w) - v * sp.sin(w) - u) ** 2
        + (z + u * sp.sin(w) + v * sp.cos(w) - v) ** 2
        - 1
        for u, v in pins
    ]
    plate = tm.lagrange(kinetic(x, z, w), [x, z, w], constraints=cranks)
    run = tm.solve_constrained(
        plate, (0, 7), [0.6, 0.8000001, 0, -0.8, 0.6, 0], atol=1e-6
    )
    angle = np.arctan2(4, 3) + run.t
    assert run.redundant == 1
    np.testing.assert_allclose(
        run.y[:3], [np.cos(angle), np.sin(angle), 0 * angle], rtol=0, atol=1e-4
    )


def test_a_pivot_far_from_the_origin():
    far, y0 = bob(CIRCLE.subs(x, x - 1e6)), [1e6 + 1, 0, 0, 0]
    run = tm.solve_constrained(far, (0, PERIOD), y0, rtol=1e-12, atol=1e-8)
    np.testing.assert_allclose(run.y_final, y0, rtol=0, atol=1e-5)


def test_a_coordinate_without_mass():
    angled = [x - sp.sin(w), z + sp.cos(w)]
    L, y0 = kinetic(x, z) - G * z, [1, 0, np.pi / 2, 0, 0, 0]
    run = tm.solve_constrained(
        tm.lagrange(L, [x, z, w], constraints=angled), (0, PERIOD / 2), y0
    )
    assert run.y_final[2] == pytest.approx(-np.pi / 2, abs=1e-5)
    with pytest.raises(ValueError, match="no kinetic energy"):
        tm.solve_constrained(tm.lagrange(L, [x, z, w], constraints=CIRCLE), (0, 1), y0)


@pytest.mark.parametrize("method", METHODS)
def test_a_force_that_jumps_at_a_breakpoint(method):
    forces = {x: lambda t: 2.0 * (t >= 0.5)}
    pair = tm.lagrange(kinetic(x, z), [x, z], forces=forces, constraints=x - z)
    options = METHODS[method] | {"breakpoints": [0.5]}
    run = tm.solve_constrained(pair, (0, 1), np.zeros(4), method, **options)
    np.testing.assert_allclose(run.y_final, [0.125, 0.125, 0.5, 0.5], rtol=1e-12)


def test_compiled_rattle_is_the_plain_one():
    solve = partial(tm.solve_constrained, PENDULUM, (0, 2), LEVEL, "rattle", step=0.01)
    np.testing.assert_allclose(solve(compiled=True).y, solve().y, rtol=0, atol=1e-11)


def test_a_system_and_a_run_can_be_kept():
    run = tm.solve_constrained(pickle.loads(pickle.dumps(PENDULUM)), (0, 1), LEVEL)
    kept = pickle.loads(pickle.dumps(run))
    assert kept.multipliers.tolist() == run.multipliers.tolist()


def test_a_system_without_constraints():
    run = tm.solve_constrained(bob(), (0, 1), LEVEL)
    assert run.y_final[1] == pytest.approx(-G / 2) and not run.reactions.any()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"constraints": x.diff(t)}, "belong in rolling"),
        ({"constraints": t - 1}, "restrains nothing"),
        ({"rolling": x}, "restrains nothing"),
        ({"rolling": x.diff(t) ** 2 - 1}, "linear in the velocities"),
        ({"constraints": sp.Eq(x, z)}, "write a = b as a - b"),
        ({"rolling": x.diff(t) == z.diff(t)}, "write a = b as a - b"),
        ({"constraints": z - abs(x)}, "Smooth any Heaviside, sign or Abs"),
        ({"constraints": "x"}, "constraints must be a SymPy expression"),
        ({"constraints": z - sp.Piecewise((0, x < 0), (x, True))}, "impulse"),
        ({"constraints": x - a, "parameters": {a: np.sin}}, "forces only"),
    ],
)
def test_bad_constraints_are_named(options, named):
    with pytest.raises((ValueError, TypeError), match=named):
        tm.lagrange(kinetic(x, z), [x, z], **options)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"system": PENDULUM.rhs}, "system must be what lagrange returns"),
        ({"y0": [1, 0]}, "y0 must hold 2 coordinates"),
        ({"method": "ratle"}, "Did you mean 'rattle'"),
        ({"method": "rattle"}, "step is needed"),
        ({"alpha": 1}, "alpha belongs"),
        ({"method": "baumgarte", "alpha": -1}, "alpha must not be negative"),
        (
            {
                "system": bob(CIRCLE, forces={x: -x.diff(t)}),
                "method": "rattle",
                "step": 1,
            },
            "rattle needs",
        ),
    ],
)
def test_bad_arguments_are_named(options, named):
    usual = {"system": PENDULUM, "t_span": (0, 1), "y0": LEVEL}
    with pytest.raises((ValueError, TypeError), match=named):
        tm.solve_constrained(**usual | options)


def test_other_solvers_refuse_constraints():
    for solve in (
        partial(tm.solve, PENDULUM.rhs),
        partial(tm.solve_taylor, PENDULUM, tol=1e-9),
        partial(tm.solve_hamiltonian, PENDULUM, step=0.1),
    ):
        with pytest.raises((ValueError, TypeError), match="solve_constrained"):
            solve((0, 1), LEVEL)


def test_a_coordinate_held_at_zero_is_not_stirred_by_the_rounding_of_others():
    loop = [0.4 * f(x) + rod * f(z) - 0.9 * f(s) - f(0) for f in (sp.cos, sp.sin)]
    options = {"constraints": [*loop, x], "parameters": {rod: 1}}
    four_bar = tm.lagrange(kinetic(x, x + z, s), [x, z, s], **options)
    for length in np.linspace(1, 1.3, 40):
        y = four_bar.with_parameters({rod: length}).assemble([0, 0.8, 1.3, 0, 0, 0])
        angle = np.arccos((length**2 - 0.45) / (1.2 * length))
        np.testing.assert_allclose(y[:2], [0, angle], rtol=0, atol=1e-13)
