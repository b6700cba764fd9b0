"""Delay, hybrid, Hamiltonian and constrained runs that are no solution say so."""

import numpy as np
import pytest
import sympy as sp
from scipy.interpolate import interp1d

import timemarch as tm
from timemarch.models import BouncingBall, DryFriction, Thermostat

t, q, p = sp.symbols("t q p")
x, z = sp.Function("x")(t), sp.Function("z")(t)
KINETIC = (x.diff(t) ** 2 + z.diff(t) ** 2) / 2
RANDOM = np.random.default_rng(0)


def failure(solve, *arguments, **options):
    with pytest.raises(tm.IntegrationError) as caught:
        solve(*arguments, **options)
    return caught.value


def pendulum(length=1, force=0):
    rod = x**2 + z**2 - length**2
    return tm.lagrange(KINETIC - length * z, [x, z], constraints=rod, forces={x: force})


@pytest.mark.parametrize(
    ("V", "y0", "end"),
    [(-(q**4) / 4, [1, 0.5**0.5], 2**0.5), (-1 / abs(q), [1, 0], np.pi / 8**0.5)],
)
@pytest.mark.parametrize("method", ["verlet", "composition4", "implicit_midpoint"])
def test_a_hamiltonian_run_stops_at_a_blow_up(method, V, y0, end):
    problem = p**2 / 2 + V, (0, end + 0.01), y0, method
    error = failure(tm.solve_hamiltonian, *problem, coordinates=q, momenta=p, step=0.01)
    assert end - 0.05 < error.partial.t_final <= end


@pytest.mark.parametrize("method", ["projection", "baumgarte", "rattle"])
def test_a_constrained_run_stops_at_a_blow_up(method):
    system = tm.lagrange(KINETIC + x**4 / 2, [x, z], constraints=x - z)
    y0 = [1, 1, 0.5**0.5, 0.5**0.5]
    error = failure(tm.solve_constrained, system, (0, 1.42), y0, method, step=0.01)
    assert (error.kind, error.t) == ("blow_up", pytest.approx(2**0.5, abs=1e-3))


def sawtooth(flow=0.0, guard=0.0):
    refill = tm.Transition(
        lambda t, y: y[0] - 0.5 + guard * RANDOM.normal(), lambda t, y: [1]
    )
    return {"only": tm.Mode(lambda t, y: -y + flow * RANDOM.normal(), [refill])}


@pytest.mark.parametrize(
    ("name", "solve", "arguments"),
    [
        ("guard", tm.solve_hybrid, (sawtooth(guard=1e-3), (0, 3), [1])),
        ("f", tm.solve_hybrid, (sawtooth(flow=1e-5), (0, 3), [1])),
        (
            "history",
            tm.solve_dde,
            (lambda t, y, old: -old[0], (0, 3), lambda t: RANDOM.normal(), [1]),
        ),
        (
            "f",
            tm.solve_constrained,
            (pendulum(force=lambda t: RANDOM.normal()), (0, 1), [1, 0, 0, 0]),
        ),
    ],
)
def test_random_numbers_are_named(name, solve, arguments):
    error = failure(solve, *arguments)
    assert error.partial.error_kind == "random" and f"{name} returned" in str(error)


def test_a_reset_may_draw_random_numbers():
    refill = tm.Transition(lambda t, y: y[0], lambda t, y: [RANDOM.uniform(0.5, 1)])
    run = tm.solve_hybrid({"only": tm.Mode(lambda t, y: [-1], [refill])}, (0, 5), [1])
    assert 4 <= len(run.t_events[0]) <= 9


def test_a_hopeless_hybrid_run_stops_early():
    error = failure(tm.solve_hybrid, Thermostat(), (0, 1e12), [20], max_events=20_000)
    assert "at this pace" in str(error) and sum(map(len, error.partial.t_events)) <= 600


def test_many_events_that_end_in_rest_are_not_hopeless():
    run = tm.solve_hybrid(BouncingBall(0.96), (0, 1e12), [1, 0], max_events=1000)
    assert run.modes == ["flight", "rest"] and len(run.t_events[0]) > 400


def test_a_hopeless_delay_run_stops_early():
    problem = lambda t, y, old: 2 * y * (1 - old[0]), (0, 1e12), 0.5, [1]
    error = failure(tm.solve_dde, *problem, max_steps=20_000)
    assert "at this pace" in str(error) and error.partial.nsteps <= 4000


@pytest.mark.parametrize("method", ["projection", "rattle"])
def test_a_mechanism_reads_no_force_past_the_end(method):
    system = pendulum(force=interp1d([0, 0.3], [0, 1]))
    assert tm.solve_constrained(
        system, (0, 0.3), [1, 0, 0, 0], method, step=0.1
    ).success


def test_a_delay_run_reads_nothing_past_the_ends():
    force, history = interp1d([0, 0.3], [0, 0.3]), interp1d([-0.7, 0], [1, 1])
    run = tm.solve_dde(lambda t, y, old: force(t) - old[0], (0, 0.3), history, [0.7])
    assert run.y_final[0] == pytest.approx(0.745)


@pytest.mark.parametrize("unit", [1e-12, 1e-25])
def test_tiny_units_change_nothing(unit):
    def runs(u):
        system = pendulum(u)
        y0 = system.assemble(u * np.array([1.2, -0.5, 1, 1]))
        block = tm.solve_hybrid(DryFriction(u), (0, 20), [7.5 * u, 0])
        ball = tm.solve_contact(BouncingBall(0.5, u), (0, 2), [u, 0], step=0.01)
        swing = tm.solve_constrained(system, (0, 2), y0)
        return np.concatenate([run.y_final for run in (block, ball, swing)]) / u

    np.testing.assert_allclose(runs(unit), runs(1), rtol=0, atol=1e-4)


def test_symbolic_systems_name_their_states():
    spring = tm.lagrange(x.diff(t) ** 2 - x**2, [x])
    runs = [
        tm.solve(spring.rhs, (0, 1), [1, 0]),
        tm.solve_hamiltonian(spring, (0, 1), [1, 0], step=1),
        tm.solve_hamiltonian(p**2, (0, 1), [1, 0], coordinates=q, momenta=p, step=1),
        tm.solve_constrained(pendulum(), (0, 0.1), [1, 0, 0, 0]),
    ]
    assert [run.names for run in runs] == [
        ("x", "x_dot"),
        ("x", "p_x"),
        ("q", "p"),
        ("x", "z", "x_dot", "z_dot"),
    ]
