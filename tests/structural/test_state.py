"""An internal force with memory: the state changes once for each accepted step."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import timemarch as tm
from timemarch.datasets import el_centro
from timemarch.structural.driver import NAMED
from timemarch.structural.steps import newmark_step

every_method = pytest.mark.parametrize("method", NAMED)


def yielding(x, plastic):
    """An elastic, perfectly plastic spring of unit stiffness, which yields at 1."""
    force = np.clip(x - plastic, -1, 1)
    return force, x - force


def spring(**more):
    return tm.Structure(1, 0, 0, internal=yielding, state=[0], **more)


def thrown(t):
    """From x = 0 at speed 2: elastic, then plastic until it stops, then elastic."""
    t_yield, speed = np.pi / 6, 3**0.5
    s = np.clip(t - t_yield, 0, speed)
    plastic = speed * s - s**2 / 2
    elastic = np.where(t < t_yield, 2 * np.sin(t), np.cos(t - t_yield - s))
    return elastic + plastic, plastic


@every_method
@pytest.mark.parametrize("t_eval", [None, np.linspace(0, 9, 41)])
def test_a_thrown_mass_keeps_its_plastic_deformation(method, t_eval):
    run = tm.solve_structure(spring(), (0, 9), [0, 2], method, step=0.02, t_eval=t_eval)
    assert_allclose([run.y[0], run.state[0]], thrown(run.t), rtol=0, atol=5e-3)
    assert_allclose(run.state_final, [1.5], rtol=2e-3)


@every_method
def test_the_state_is_committed_once_for_each_step(method):
    def counting(x, z):
        z += 1  # in place, which must reach no committed state
        return x**3, z

    structure = tm.Structure(1, 0, 1, internal=counting, state=0)
    for _ in range(2):  # a run leaves the structure as it was
        run = tm.solve_structure(
            structure, (0, 2), [1, 0], method, step=0.1, breakpoints=[1]
        )
        assert_array_equal(run.state, np.arange(21))


@pytest.mark.slow
def test_a_three_storey_frame_in_the_el_centro_earthquake():
    (t, ground), drifts = el_centro(), np.eye(3) - np.eye(3, k=-1)

    def storeys(x, plastic):
        shear, new = yielding(drifts @ x / 0.01, plastic)
        return drifts.T @ (8e7 * (0.95 * 0.01 * shear + 0.05 * drifts @ x)), new

    def force(time):
        return np.full(3, -1e5 * 9.81 * np.interp(time, t, ground))

    M = np.full(3, 1e5)
    frame = tm.Structure(M, 1.2 * M, 0, force, internal=storeys, state=np.zeros(3))
    run = tm.solve_structure(
        frame, (0, 31), np.zeros(6), "central_difference", step=1e-3
    )
    peaks = 1e3 * abs(drifts @ run.y[:3]).max(axis=1)
    assert_allclose(peaks, [35.944, 11.160, 10.964], rtol=1e-3)


@pytest.mark.parametrize("t_eval", [None, [], [0, 0.77, 5]])
def test_a_run_continues_from_an_event_within_a_step(t_eval):
    reaches = tm.Event(lambda t, y: y[0] - 2, terminal=True)
    first = tm.solve_structure(
        spring(), (0, 9), [0, 2], step=0.02, events=reaches, t_eval=t_eval
    )
    assert first.state.shape == (1, len(first.t))
    assert_allclose([first.state[0, -1], first.state_final[0]], 1, rtol=1e-9)
    rest = tm.Structure(1, 0, 0, internal=yielding, state=first.state_final)
    second = tm.solve_structure(rest, (first.t_final, 9), first.y_final, step=0.02)
    assert_allclose(second.y_final[0], thrown(9.0)[0], rtol=1e-3)


def test_the_tangent_gets_the_state_and_the_args():
    def tangent(x, z, k):
        return k * (abs(x - z) < 1)

    def internal(x, z, k):
        force, new = yielding(x, z)
        return k * force, new

    structure = tm.Structure(2, 0, 0, None, [2], internal, tangent, state=0)
    run = tm.solve_structure(structure, (0, 5), [0, 2], step=0.02)
    assert_allclose(run.state_final, 1.5, rtol=1e-3)


def test_a_node_without_mass_between_two_springs():
    def internal(x, z):
        force, new = yielding(x[0], z)
        return [force, 0], new

    K = 100 * np.array([[1, -1], [-1, 1]])
    structure = tm.Structure([0, 1], 0, K, internal=internal, state=0)
    run = tm.solve_structure(structure, (0, 4), [0, 0, 0, 2], step=0.02)
    assert_allclose(run.state_final, 2 - 1 / 2 - 1 / 200, rtol=1e-3)


@pytest.mark.parametrize("step", [0.05, 0.005])
def test_coulomb_friction_from_rest_passes_the_energy_balance(step):
    def friction(x, z):
        force = np.clip(1e9 * (x - z), -0.1, 0.1)
        return force, x - force / 1e9

    block = tm.Structure(1, 0, 1, internal=friction, state=0.45)
    run = tm.solve_structure(block, (0, 3), [0.45, 0], step=step)
    assert_allclose(run.y[0], 0.1 + 0.35 * np.cos(run.t), rtol=0, atol=step / 10)


def test_a_loop_of_ones_own_commits_by_itself():
    structure, point = spring(), (np.zeros(1), np.full(1, 2.0), np.zeros(1))
    for n in range(50):
        point = newmark_step(structure, n / 10, [point], 0.1)
        structure.commit(point[0])
    run = tm.solve_structure(
        pickle.loads(pickle.dumps(spring())), (0, 5), [0, 2], step=0.1
    )
    assert_allclose(point[0], run.y_final[0], rtol=1e-9)


def test_a_failed_run_keeps_the_history_so_far():
    def breaking(x, z):
        force, new = yielding(x, z)
        return force, new if new < 1 else np.nan

    with pytest.raises(tm.IntegrationError, match="internal state is nan") as stop:
        tm.solve_structure(
            tm.Structure(1, 0, 0, internal=breaking, state=0), (0, 5), [0, 2], step=0.02
        )
    run = stop.value.partial
    assert run.state_final > 0.95
    assert_allclose(run.state, thrown(run.t)[1], rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("internal", "state", "message"),
    [
        (None, 0, "internal, which is missing"),
        (yielding, "none", "state must be a real number"),
        (yielding, {"plastic": 0}, "state must be a real number"),
        (yielding, [], "state must be a real number"),
        (yielding, [np.nan], "state"),
        (lambda x, z: x, 0, r"must return \(force, new state\)"),
        (lambda x, z: (x, None), 0, "state that internal returns"),
        (lambda x, z: (x, [0, 0]), 0, r"shape \(2,\)"),
        (lambda x, z: ([1, 2], z), 0, "must return 1 values"),
    ],
)
def test_bad_input_is_named(internal, state, message):
    with pytest.raises(ValueError, match=message):
        structure = tm.Structure(1, 0, 0, internal=internal, state=state)
        tm.solve_structure(structure, (0, 1), [0, 1], step=0.1)
