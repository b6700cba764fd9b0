"""Steps beyond the limit of a conditionally stable method, and what is sound."""

import re
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.interpolate import interp1d

import timemarch as tm
from timemarch.structural.steps import newmark_step, wilson_step


def band(count, side, middle):
    entries = [side, middle, side]
    return sparse.diags_array(entries, offsets=[-1, 0, 1], shape=(count, count))


def release(M, K, **options):
    system = tm.Structure(M, 0, K)
    start = np.repeat([1.0, 0], system.size)
    return tm.solve_structure(system, (0, 1), start, step=0.001, **options)


@pytest.mark.parametrize(
    "M",
    [
        [[1, 2], [2, 5]],
        [[1e-12, 2e-6], [2e-6, 5]],
        [[1, 0], [30, 1]],  # a fluid on a solid
        [[-1, -2], [2, 5]],  # the first equation has its signs reversed
        [[-2]],
        [[1, 2], [2, 1]],  # the equations are listed in the other order
    ],
)
def test_a_sound_mass_is_accepted(M):
    run = release(M, M)  # every frequency is 1
    np.testing.assert_allclose(run.y_final[: len(M)], np.cos(1), rtol=0, atol=1e-6)


@pytest.mark.parametrize("count", [1, 300])
@pytest.mark.parametrize("damping", [0, 1.5])
@pytest.mark.parametrize(
    "method",
    [
        partial(newmark_step, beta=1 / 6),
        partial(newmark_step, beta=0.1, gamma=0.8),
        partial(newmark_step, gamma=0.6),
        partial(wilson_step, theta=1),
        partial(wilson_step, theta=1.3),
    ],
)
def test_the_named_limit_is_where_the_method_turns_unstable(method, damping, count):
    system = tm.Structure(*(np.full(count, entry) for entry in (2, damping, 3)))
    run = partial(tm.solve_structure, system, y0=np.ones(2 * count))
    with pytest.raises(ValueError, match="critical step") as caught:
        run((0, 100), method=method.func, step=100, **method.keywords)
    limit = float(re.search(r", ([\d.]+)\. ", str(caught.value))[1])

    def radius(h):
        one = tm.Structure(2, damping, 3)
        columns = [method(one, 0, [tuple(unit[:, None])], h) for unit in np.eye(3)]
        return np.abs(np.linalg.eigvals(np.squeeze(columns))).max()

    assert radius(0.999 * limit) < 1 + 1e-9 < radius(1.001 * limit)
    assert run((0, 9.99 * limit), method=method, step=limit).nsteps == 10
    with pytest.raises(ValueError, match="critical step"):
        run((0, 10.01 * limit), method=method, step=1.002 * limit)


@pytest.mark.parametrize("omega", [3, 10, 70])
def test_the_limit_itself_is_allowed(omega):
    problem = tm.Structure(1, 0, omega**2), (0, 20 / omega), [1, 0]
    run = tm.solve_structure(*problem, "central_difference", step=2 / omega)
    np.testing.assert_allclose(np.abs(run.y[0]), 1, rtol=1e-9)


def test_scaling_some_equations_of_a_large_structure_keeps_its_limit():
    scale = sparse.diags_array(np.where(np.arange(250) < 100, 1.0, 1000))
    M, K = scale @ band(250, 1 / 6, 4 / 6), scale @ band(250, -1.0, 2.0)
    run = partial(tm.solve_structure, tm.Structure(M, 0, K), y0=np.ones(500))
    assert run((0, 5.7), method="central_difference", step=0.57).nsteps == 10
    with pytest.raises(ValueError, match="method, 0.577"):
        run((0, 5.8), method="central_difference", step=0.58)


def test_the_limit_holds_in_every_stretch():
    problem = tm.Structure(1, 0, 1), (0, 101), [1, 0]
    with pytest.raises(tm.IntegrationError, match="critical step") as caught:
        tm.solve_structure(*problem, step=5, beta=0, breakpoints=[1])
    assert (caught.value.kind, caught.value.partial.t_final) == ("unstable", 1)


def test_a_structure_that_stiffens_beyond_the_limit_stops_the_run():
    system = tm.Structure(1, 0.1, 1, force=lambda t: t**2, internal=lambda x: x**3)
    with pytest.raises(tm.IntegrationError, match="has stiffened"):
        tm.solve_structure(system, (0, 100), [0, 0], step=0.25, beta=1 / 6)


@pytest.mark.parametrize(
    ("M", "K"),
    [
        (-1, 1),
        (-1e-20, 0),
        ([1, -1], [[2, -1], [-1, 1]]),
        ([[1, 2], [2, 1]], [1, 1]),
        ([[-1, 0], [3, 1]], [1, 1]),
        (np.append(np.ones(299), -1), band(300, -1.0, 2.0)),
        (band(300, 0.6, 1.0), band(300, -1.0, 2.0)),
    ],
)
def test_a_negative_mass_is_refused(M, K):
    with pytest.raises(ValueError, match="negative mass"):
        release(M, K)


@pytest.mark.parametrize(
    ("M", "K"),
    [
        ([[2, 1], [1, 1]], [[0, 0], [0, 1]]),  # a cart, free to roll, with a pendulum
        (np.eye(2), [[1, -1], [-1, 1]]),
        (band(300, 1 / 6, 4 / 6), band(300, -1.0, 2.0)),
    ],
)
def test_an_equation_may_be_negated(M, K):
    M, K = sparse.csr_array(M), sparse.csr_array(K)
    signs = sparse.diags_array(np.where(np.arange(M.shape[0]) == 0, -1.0, 1))
    negated = release(signs @ M, signs @ K)
    np.testing.assert_allclose(negated.y, release(M, K).y, rtol=0, atol=1e-9)


def test_the_limit_of_a_runge_kutta_step_is_computed_too():
    def rk4(system, t, past, h):
        def f(t, y):
            return np.array([y[1], system.acceleration(system.force(t), *y, 0, 0)])

        y = np.array(past[-1][:2])
        k1 = f(t, y)
        k2 = f(t + h / 2, y + h / 2 * k1)
        k3 = f(t + h / 2, y + h / 2 * k2)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + f(t + h, y + h * k3))
        return *y, f(t + h, y)[1]

    with pytest.raises(ValueError, match="critical step of this method, 2.8284"):
        tm.solve_structure(tm.Structure(1, 0, 1), (0, 30), [1, 0], rk4, step=3)


@pytest.mark.parametrize("count", [1, 50])
@pytest.mark.parametrize("factor", [0, 1e6])
def test_a_wrong_tangent_does_not_move_the_limit(factor, count):
    wrong = factor * sparse.eye_array(count)
    system = tm.Structure(
        np.ones(count), 0, 0, internal=lambda x: x, tangent=lambda x: wrong
    )
    problem = system, (0, 25), np.ones(2 * count), "central_difference"
    assert tm.solve_structure(*problem, step=1).nsteps == 25
    with pytest.raises(ValueError, match="critical step of this method, 2. "):
        tm.solve_structure(*problem, step=2.5)


@pytest.mark.parametrize("name", ["force", "internal"])
def test_random_numbers_are_named(name):
    rng = np.random.default_rng(0)
    system = tm.Structure(1, 0.2, 1, **{name: lambda _: rng.normal()})
    with pytest.raises(tm.IntegrationError, match=f"{name} returned .* random numbers"):
        tm.solve_structure(system, (0, 1), [1, 0], step=0.1)


def test_the_force_is_not_read_past_the_end():
    system = tm.Structure(1, 0, 1, interp1d([0, 20], [0, 20]))
    run = tm.solve_structure(system, (0, 20), [0, 0], step=0.01)
    assert run.y_final[0] == pytest.approx(20 - np.sin(20), abs=1e-3)
