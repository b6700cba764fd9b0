"""A slider-crank whose rod, of length l and without mass, is a spring and a dashpot."""

import sympy as sp

import timemarch as tm

t = sp.Symbol("t")
theta, x, rod, phi = (sp.Function(name)(t) for name in ("theta", "x", "l", "phi"))
AT_REST = [0, 0.4, 0.3, 0, 0, 0, 0, 0]


T = (0.01 * theta.diff(t) ** 2 + x.diff(t) ** 2 + 0.001 * phi.diff(t) ** 2) / 2
TORQUE = 1 - 0.01 * theta.diff(t)


def loop(length):
    return [
        0.1 * sp.cos(theta) + length * sp.cos(phi) - x,
        0.1 * sp.sin(theta) - length * sp.sin(phi),
    ]


def slider_crank(k, c):
    L, forces = T - k * (rod - 0.3) ** 2 / 2, [TORQUE, 0, -c * rod.diff(t), 0]
    return tm.lagrange(L, [theta, x, rod, phi], forces=forces, constraints=loop(rod))


def rigid_slider_crank():
    return tm.lagrange(T, [theta, x, phi], forces=[TORQUE, 0, 0], constraints=loop(0.3))
