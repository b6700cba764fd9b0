"""A jump that differentiating would drop is refused, however it is written."""

import numpy as np
import pytest
import sympy as sp

import timemarch as tm

t, a = sp.symbols("t a", real=True)
x, z = sp.Function("x", real=True)(t), sp.Function("z", real=True)(t)
KINETIC = (x.diff(t) ** 2 + z.diff(t) ** 2) / 2


def barrier(condition, height=10):
    return sp.Piecewise((height, condition), (0, True))


def lagrangian(V):
    return tm.lagrange(KINETIC - V, [x, z], parameters={a: 5})


def hamiltonian(V):
    p = sp.symbols("p:2")
    return tm.solve_hamiltonian(
        (p[0] ** 2 + p[1] ** 2) / 2 + V,
        (0, 0.01),
        [0.5, 0.5, 1, 0],
        coordinates=[x, z],
        momenta=p,
        parameters={a: 5},
        step=0.01,
    )


@pytest.mark.parametrize(
    "support",
    [
        sp.asin(sp.sin(t)),
        sp.acos(sp.cos(1e9 * t + 1)),
        sp.sqrt(1 - sp.cos(t)),
        sp.sqrt(t**2 - 14 * t + 49),
        sp.Abs(t - 3),
        sp.Max(t - 1, 0),
        sp.Min(sp.sin(t), 0.5),
        sp.Piecewise((0, t < 1e3), (t - 1e3, True)),
    ],
    ids=str,
)
def test_a_kink_in_the_motion_of_a_support_is_refused(support):
    with pytest.raises(ValueError, match="impulse"):
        tm.lagrange((x + support).diff(t) ** 2 / 2 - x**2 / 2, [x])
    with pytest.raises(ValueError, match="impulse"):
        tm.lagrange(KINETIC, [x, z], constraints=z - support)


@pytest.mark.parametrize("read", [lagrangian, hamiltonian])
@pytest.mark.parametrize(
    "V",
    [
        barrier(abs(x - 5) < 1),
        barrier(abs(x - a) < 1e-6, 1e-20),
        barrier(x**2 - 10 * x + 24.9999 < 0),
        barrier(sp.exp(-1e4 * (x - 50) ** 2) > 0.5),
        barrier(sp.sin(x) > 0.99999),
        barrier((x - 5) ** 2 + (z + 7) ** 2 < 0.01),
        barrier((abs(x - 5) < 0.1) & (abs(z - 7) < 0.1)),
        barrier(x > 5, sp.oo),
        sp.sign(x - 5),
        sp.Heaviside(x - 5) - sp.Heaviside(x - 5.01),
        sp.floor(x),
        sp.Mod(x, 2),
        sp.atan2(z, x),
        sp.atan(sp.tan(x)),
        sp.atan(1 / (x - 5)),
        (x - 5) / sp.sqrt(x**2 - 10 * x + 25),
    ],
    ids=str,
)
def test_a_jump_in_the_potential_is_refused(V, read):
    with pytest.raises(ValueError, match="impulse"):
        read(V)


@pytest.mark.parametrize(
    "V",
    [
        barrier(abs(x - a) < 1, 1 - (x - a) ** 2),
        barrier(x > 0.3, x**2 - 0.6 * x + 0.09),
        barrier(x < 3, 0.1 * x) + barrier(x >= 3, 0.3),
        barrier(x**2 + z**2 < 4, (2 - sp.sqrt(x**2 + z**2)) ** 2),
        sp.Piecewise((x, x > z), (z, True)),
        sp.asin(sp.sin(x)),
        sp.atan2(z, x) ** 2,
        x / sp.sqrt(x**2 + z**2),
        -1 / abs(x - 5),
        sp.sqrt(x) / (x - 5),
        sp.tanh(1e6 * (x - 5)),
        sp.exp(-1 / x**2),
    ],
    ids=str,
)
def test_kinks_and_poles_of_the_potential_are_accepted(V):
    y = np.array([0.5, 0.5, 1, 0])
    run = tm.solve(lagrangian(V).rhs, (0, 0.01), y)
    np.testing.assert_allclose(hamiltonian(V).y_final, run.y_final, rtol=0, atol=0.02)


def test_new_parameters_are_checked_again():
    system = lagrangian(barrier(x > a, x - 5))
    with pytest.raises(ValueError, match="impulse"):
        system.with_parameters({a: 6})


def test_a_negative_mass_is_refused_but_a_negated_lagrangian_is_not():
    spring = tm.lagrange(a * x.diff(t) ** 2 - x**2, [x], parameters={a: 1})
    with pytest.raises(ValueError, match=r"x\(t\) has a negative mass"):
        spring.with_parameters({a: -1})
    negated = tm.lagrange(x**2 - x.diff(t) ** 2, [x])
    np.testing.assert_allclose(negated.rhs(0, [1, 2]), spring.rhs(0, [1, 2]))
