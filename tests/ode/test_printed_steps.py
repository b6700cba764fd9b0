"""The steps that Chapters 2, 3, 6 and 17 print act as their named twins."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse

import timemarch as tm
from tests.test_printed_family_steps import assert_twins, printed
from timemarch.ode import tableaux
from timemarch.ode.jacobians import MOST_DENSE_STATES
from timemarch.ode.methods import METHODS


def own(name):
    """The method `name`, built from the chapters' cells as a reader builds it."""
    if name in ("euler", "heun", "rk4"):
        step = printed("02", "ode.runge_kutta")["runge_kutta_step"]
        return partial(step, tableau=getattr(tableaux, name.upper()))
    if name in ("bs23", "dopri5"):
        step = printed("03", "ode.runge_kutta")["embedded_step"]
        return tm.embedded(getattr(tableaux, name.upper()), step)
    if name == "radau5":
        return tm.radau_iia(printed("appendix-a", "ode.radau")["radau_step"])
    if name == "rosenbrock23":
        return tm.rosenbrock(printed("06", "ode.implicit")["rosenbrock_step"])
    return printed("06", "ode.implicit")[f"{name}_step"]


PRINTED = [name for name in METHODS if name != "bdf"]  # which is SciPy's
IMPLICIT = [*(name for name in PRINTED if METHODS[name].takes_jac), "radau5"]


def solver(name, f, end, y0, **options):
    step = 0.05 if METHODS[name].error_order is None else None
    return partial(tm.solve, f, (0, end), y0, **{"step": step} | options)


def pendulum(t, y):
    return y[1], -np.sin(y[0])


@pytest.mark.parametrize("name", PRINTED)
def test_a_sound_run_a_failure_and_a_refusal(name):
    assert_twins(solver(name, pendulum, 1, [1, 0]), name, own(name))
    blow_up = solver(name, lambda t, y: y**2, 2, 1, rtol=1e-3)
    assert_twins(blow_up, name, own(name), "failed")
    assert_twins(
        solver(name, pendulum, 1, [1, 0], step=1e-12), name, own(name), "refused"
    )


@pytest.mark.parametrize("given", ["jac", "sparsity"])
@pytest.mark.parametrize("name", IMPLICIT)
def test_a_problem_too_large_for_a_dense_matrix(name, given):
    size = MOST_DENSE_STATES + 1
    A = sparse.diags_array([1e3, -2e3, 1e3], offsets=[-1, 0, 1], shape=(size, size))
    run = solver(name, lambda t, y: A @ y, 0.1, np.ones(size), step=0.05)
    assert_twins(partial(run, **{given: A}), name, own(name))
    assert_twins(run, name, own(name), "refused")


@pytest.mark.parametrize("name", IMPLICIT)
def test_a_wrong_jac(name):
    run = solver(name, pendulum, 1, [1, 0], jac=-1e12 * np.eye(2))
    assert_twins(run, name, own(name), "failed")


def test_a_mass_matrix():

    run = partial(
        tm.solve, lambda t, y: [y[1], np.cos(t) - y[0] - y[1]], (0, 1), [0, 1]
    )
    assert_twins(partial(run, mass=np.diag([1, 0])), "radau5", own("radau5"))


@pytest.mark.parametrize("name", ["dopri5", "radau5"])
def test_compiled(name):
    run = solver(name, pendulum, 1, [1, 0], compiled=True)
    assert_twins(run, name, own(name))
