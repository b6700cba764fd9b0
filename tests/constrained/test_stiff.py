"""`solve_constrained` with "radau5". test_constrained.py has the shared tests."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import timemarch as tm
from tests.constrained.slider_crank import AT_REST, rigid_slider_crank, slider_crank
from tests.constrained.test_constrained import LEVEL, PENDULUM, PERIOD, G


@pytest.mark.parametrize(
    ("k", "c", "angle"), [(1e9, 1e6, 27.393915), (1e10, 1e7, 27.393946)]
)
def test_a_stiff_slider_crank(k, c, angle):
    run = tm.solve_constrained(
        slider_crank(k, c), (0, 1), AT_REST, "radau5", dense=True
    )
    assert abs(run.y_final[0] - angle) < 5e-6 and run.nsteps < 600
    theta, x, rod, phi = np.hstack([run.y, run(np.linspace(0, 1, 50))])[:4]
    assert abs(0.1 * np.cos(theta) + rod * np.cos(phi) - x).max() < 1e-14


@pytest.mark.parametrize("options", [{}, {"step": 0.002}])
def test_between_steps_a_very_stiff_rod_carries_the_force_of_a_rigid_one(options):
    times = np.linspace(0.01, 0.6, 40)
    run = tm.solve_constrained(
        slider_crank(1e12, 1e9), (0, 0.6), AT_REST, "radau5", t_eval=times, **options
    )
    rigid = tm.solve_constrained(
        rigid_slider_crank(), (0, 0.6), [0, 0.4, 0, 0, 0, 0], t_eval=times, rtol=1e-9
    )
    allowed = 1e-3 * abs(rigid.multipliers).max()
    assert_allclose(run.multipliers, rigid.multipliers, rtol=0, atol=allowed)
    assert_allclose(run.reactions[[0, 1, 3]], rigid.reactions, rtol=0, atol=allowed)


@pytest.mark.parametrize(("k", "c"), [(1e8, 1e5), (1e12, 1e8)])
def test_the_tiny_deflection_of_a_bushing_does_not_set_the_step_size(k, c):
    t = sp.Symbol("t")
    bob, pivot = (sp.Matrix([sp.Function(n)(t) for n in ns]) for ns in ("xz", "ab"))
    v, w, rod = bob.diff(t), pivot.diff(t), bob - pivot
    system = tm.lagrange(
        (v.dot(v) + 1e-3 * w.dot(w) - k * pivot.dot(pivot)) / 2 - G * bob[1],
        [*bob, *pivot],
        forces=[0, 0, *(-c * w)],
        constraints=[(rod.dot(rod) - 1) / 2],
    )
    run = tm.solve_constrained(
        system, (0, PERIOD / 4), np.eye(8)[0], "radau5", max_steps=300
    )
    assert_allclose(run.y_final[:2], [0, -1], rtol=0, atol=1e-5)
    assert_allclose(run.multipliers[0, -1], 3 * G, rtol=1e-3)
    assert_allclose(run.y_final[3], -3 * G / k, rtol=0, atol=1e-8)


@pytest.mark.parametrize("t_eval", [None, [], np.linspace(0, PERIOD, 31)])
def test_the_tension_up_to_an_event(t_eval):
    lowest = tm.Event(lambda t, y: y[0], terminal=True)
    run = tm.solve_constrained(
        PENDULUM, (0, PERIOD), LEVEL, "radau5", events=lowest, t_eval=t_eval, rtol=1e-9
    )
    assert_allclose(run.t[-1], PERIOD / 4, rtol=1e-8)
    assert_allclose(run.multipliers, [-3 * G * run.y[1]], rtol=0, atol=1e-4)


def test_a_compiled_model_gives_the_plain_run():
    plain, compiled = (
        tm.solve_constrained(PENDULUM, (0, -1), LEVEL, "radau5", step=0.02, compiled=c)
        for c in (False, True)
    )
    assert_allclose(compiled.y, plain.y, rtol=0, atol=1e-8)
    assert_allclose(compiled.multipliers, plain.multipliers, rtol=0, atol=1e-5)
