from functools import partial

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from scipy.integrate import solve_ivp

import timemarch as tm
from timemarch.ode.runge_kutta import runge_kutta_step
from timemarch.ode.tableaux import RK4
from timemarch.symplectic.driver import NAMED, solve_hamiltonian
from timemarch.symplectic.system import HamiltonianSystem

q, p, r, s, k = sp.symbols("q p r s k")
PENDULUM = p**2 / 2 - sp.cos(q)
NOT_SEPARABLE = (1 + q**2) * (1 + p**2) / 2
ORDERS = {"symplectic_euler": 1, "verlet": 2, "composition4": 4, "implicit_midpoint": 2}
solve = partial(solve_hamiltonian, coordinates=q, momenta=p)

COUPLED = HamiltonianSystem(
    sp.sqrt(1 + p**2) + s**2 / 2 - sp.cos(q) + r**2 / 2 + sp.sin(q * r) / 4,
    [q, r],
    [p, s],
)
RHS, JACOBIAN = COUPLED.rhs(), COUPLED.jacobian()


def complexified(function):
    """Carries an infinitesimal imaginary part through a real function of y."""

    def extended(y):
        tangent = JACOBIAN(0, y.real) @ y.imag
        return function(0, y.real) + 1j * tangent

    return extended


def symplectic_defect(method, y, h):
    """max |ΦᵀJΦ - J| with Φ from complex steps, which are exact to rounding."""
    f = complexified(RHS)

    def advance(y):
        if method == "rk4":
            return runge_kutta_step(lambda t, y: f(y), 0, y, h, RK4)
        if method == "implicit_midpoint":
            return NAMED[method](
                lambda t, y: f(y), 0, y, h, lambda t, y: JACOBIAN(t, y.real)
            )
        velocity, force = (
            (lambda p: f(np.r_[0, 0, p])[:2]),
            (lambda q: f(np.r_[q, 0, 0])[2:]),
        )
        return np.concatenate(NAMED[method](velocity, force, y[:2], y[2:], h))

    flow = np.transpose([advance(y + 1e-30j * unit).imag / 1e-30 for unit in np.eye(4)])
    J = np.kron([[0, 1], [-1, 0]], np.eye(2))
    return np.abs(flow.T @ J @ flow - J).max()


@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=4), st.floats(0.3, 0.6))
def test_maps_are_symplectic_to_rounding_and_rk4_is_not(y, h):
    for method in ORDERS:
        assert symplectic_defect(method, np.array(y), h) < 1e-13
    assert symplectic_defect("rk4", np.array(y), h) > 1e-8


@pytest.mark.parametrize("method", ORDERS)
def test_order(method):
    exact = tm.solve(
        lambda t, y: (y[1], -np.sin(y[0])), (0, 2), [1, 0.3], rtol=1e-13, atol=1e-14
    )
    steps = [0.04, 0.02, 0.01]
    errors = tm.work_precision(
        lambda h: solve(PENDULUM, (0, 2), [1, 0.3], method, step=h),
        steps,
        exact.y_final,
    ).errors
    assert tm.observed_order(steps, errors) == pytest.approx(ORDERS[method], abs=0.1)


@pytest.mark.parametrize("method", ["symplectic_euler", "verlet", "composition4"])
def test_splitting_refuses_what_is_not_separable(method):
    with pytest.raises(ValueError, match="not separable.*implicit_midpoint"):
        solve(NOT_SEPARABLE, (0, 1), [1, 0], method, step=0.1)


def test_midpoint_solves_what_is_not_separable():
    def hamiltons_equations(t, y):
        return y[1] * (1 + y[0] ** 2), -y[0] * (1 + y[1] ** 2)

    peer = solve_ivp(
        hamiltons_equations, (0, 1), [1, 0], "DOP853", rtol=1e-12, atol=1e-12
    )
    steps = [0.02, 0.01, 0.005]
    errors = tm.work_precision(
        lambda h: solve(NOT_SEPARABLE, (0, 1), [1, 0], "implicit_midpoint", step=h),
        steps,
        peer.y[:, -1],
    ).errors
    assert tm.observed_order(steps, errors) == pytest.approx(2, abs=0.01)


def test_jacobians_and_factorizations_are_counted():
    times = []

    def midpoint(f, t, y, h, jac):
        return NAMED["implicit_midpoint"](
            f, t, y, h, lambda t, y: times.append(t) or jac(t, y)
        )

    watched = solve(NOT_SEPARABLE, (0, 1), [1, 0], midpoint, step=0.1)
    named = solve(NOT_SEPARABLE, (0, 1), [1, 0], "implicit_midpoint", step=0.1)
    assert named.njev == watched.njev == len(times) > named.nsteps
    assert named.nlu == len(times)


def test_separable_in_disguise_backward_and_between_steps():
    run = solve((q + p) ** 2 / 2 - q * p, (1, 0), (2, 0), "composition4", step=0.01)
    np.testing.assert_allclose(
        run(0.555), [2 * np.cos(0.445), 2 * np.sin(0.445)], rtol=0, atol=1e-8
    )


@pytest.mark.parametrize(
    ("method", "forces"), [("symplectic_euler", 1), ("verlet", 1), ("composition4", 3)]
)
def test_each_force_is_evaluated_once(method, forces):
    # Thirteen calls start the run, and test that its derivative is not random.
    assert solve(PENDULUM, (0, 10), [1, 0], method, step=0.1).nfev == 100 * forces + 13


def test_verlet_keeps_its_modified_energy_on_the_oscillator():
    run = solve((p**2 + q**2) / 2, (0, 500), [1, 0], step=0.5)
    assert (
        np.ptp(run.energy - 0.5**2 / 8 * run.y[0] ** 2)
        < 1e-13
        < 0.01
        < np.ptp(run.energy)
    )


def test_own_steps_and_events():
    def drift_first(velocity, force, q, p, h):
        q = q + h * velocity(p)
        return q, p + h * force(q)

    spring = partial(solve, (p**2 + q**2) / 2, (0, 0.5), [1, 1], step=0.5)
    assert spring(drift_first).y_final.tolist() == [1.5, 0.25]
    assert spring(lambda f, t, y, h: y + h * f(t, y)).y_final.tolist() == [1.5, 0.5]
    fall = solve(p**2 / 2 + 10 * q, (0, 2), [5, 0], step=0.3, events=lambda t, y: y[0])
    np.testing.assert_allclose(fall.t_events[0], [1])


@pytest.mark.parametrize("method", ORDERS)
def test_compiled_agrees_and_new_parameters_compile_nothing(method):
    def run(value, compiled):
        H = p**2 / 2 - k * sp.cos(q)
        return solve(
            H,
            (0, 3),
            [1, 0],
            method,
            step=0.1,
            parameters={k: value},
            compiled=compiled,
        )

    run(1, True)
    with event.install_recorder("numba:compile") as compilations:
        fast = run(2.5, True)
    plain = run(2.5, False)
    assert not compilations.buffer
    np.testing.assert_allclose(fast.y, plain.y, rtol=0, atol=1e-12)
    assert (fast.nfev, fast.njev) == (plain.nfev, plain.njev)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("method", "stiffness", "message"),
    [
        ("verlet", 4, "blows up"),
        ("implicit_midpoint", -1, "Newton's method found no solution"),
    ],
)
def test_failure_keeps_the_run_so_far(method, stiffness, message, compiled):
    with pytest.raises(tm.IntegrationError, match=message) as caught:
        H = (p**2 + k * q**2) / 2
        solve(
            H,
            (0, 2000),
            [1, 0],
            method,
            step=2,
            parameters={k: stiffness},
            compiled=compiled,
        )
    assert caught.value.partial.energy[0] == stiffness / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hamiltonian": "p**2"}, "hamiltonian must be a SymPy expression"),
        ({"hamiltonian": k * p**2}, "No value for k"),
        ({"hamiltonian": sp.I * p}, "hamiltonian must be real"),
        ({"y0": [1, 0, 0]}, "y0 must hold 1 coordinate"),
        ({"step": 0}, "step must be positive"),
        ({"step": None}, "step must be a real number"),
        ({"method": "leapfrog"}, "method must be one of"),
        ({"method": lambda y: y}, "method must be a name, step"),
        ({"method": lambda velocity, force, q, p, h: None}, "method returned None"),
        ({"momenta": q}, "coordinates and momenta must be all different"),
        ({"coordinates": "q"}, "coordinates must be SymPy symbols"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"hamiltonian": PENDULUM, "t_span": (0, 1), "y0": [1, 0], "step": 0.1}
    with pytest.raises((TypeError, ValueError), match=message):
        solve(**good | change)
