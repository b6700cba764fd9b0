import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import timemarch as tm
from tests.ode.counting import factorizations
from timemarch.structural.steps import generalized_alpha_step

METHODS = ["newmark", "wilson", "houbolt", "generalized_alpha", "central_difference"]
M, C, K = (
    np.diag([2.0, 1]),
    np.array([[0.3, -0.1], [-0.1, 0.2]]),
    np.array([[6, -2], [-2, 4]]),
)


def exact(t):
    return np.array([np.sin(t), np.cos(2 * t), np.cos(t), -2 * np.sin(2 * t)])


def force(t):
    x, v = np.split(exact(t), 2)
    return M @ (x * [-1, -4]) + C @ v + K @ x


@pytest.mark.parametrize(
    ("method", "constants", "order"),
    [
        *((m, {}, 2) for m in METHODS),
        ("newmark", {"gamma": 0.9, "beta": 0.5}, 1),
        *(("generalized_alpha", {"rho": rho}, 2) for rho in (0, 1)),
    ],
)
def test_order_with_damping_and_force(method, constants, order):
    system, steps = tm.Structure(M, C, sparse.csr_array(K), force), [0.004, 0.002]
    runs = tm.work_precision(
        lambda h: tm.solve_structure(
            system, (0, 2), exact(0), method, step=h, **constants
        ),
        steps,
        exact(2),
    )
    assert tm.observed_order(steps, runs.errors) == pytest.approx(order, abs=0.1)


@given(st.floats(0.01, 1000))
def test_newmark_conserves_energy_at_any_step(h):
    x, v = tm.solve_structure(tm.Structure(1, 0, 1), (0, 20 * h), [1, 0], step=h).y
    np.testing.assert_allclose(x**2 + v**2, 1, rtol=0, atol=1e-8)


@pytest.mark.parametrize(("method", "matrices"), [("wilson", 2), ("houbolt", 3)])
def test_an_unresolved_mode_dies_out(method, matrices):
    with factorizations() as factored:
        run = tm.solve_structure(
            tm.Structure(1, 0, 1), (0, 2e4), [1, 0], method, step=100
        )
    assert np.abs(run.y_final).max() < 1e-9
    # M for the first acceleration, the method's own, and one for Houbolt's first steps.
    assert run.nlu == len(factored) == matrices


@pytest.mark.parametrize("rho", [0, 0.5, 0.8, 1])
def test_generalized_alpha_has_the_spectral_radius_that_was_asked_for(rho):
    def radius(omega):
        spring = tm.Structure(1, 0, omega**2)
        columns = [
            generalized_alpha_step(spring, 0, [tuple(unit[:, None])], 1, rho)
            for unit in np.eye(4)
        ]
        return np.abs(np.linalg.eigvals(np.squeeze(columns))).max()

    assert radius(1e5) == pytest.approx(rho, abs=2e-3)
    assert max(map(radius, np.geomspace(0.01, 100, 9))) < 1 + 1e-9


@pytest.mark.parametrize("count", [5, 1000])
@pytest.mark.parametrize("is_lumped", [True, False])
def test_central_differences_name_their_limit(count, is_lumped):
    def band(*entries):
        return sparse.diags_array(entries, offsets=[-1, 0, 1], shape=(count, count))

    cosine = np.cos(count * np.pi / (count + 1))
    mass = np.ones(count) if is_lumped else band(1 / 6, 4 / 6, 1 / 6)
    limit = 2 / np.sqrt((2 - 2 * cosine) / (1 if is_lumped else (2 + cosine) / 3))
    system, start = tm.Structure(mass, 0, band(-1.0, 2, -1)), np.eye(2 * count)[0]

    def steps_of(h):
        span = 0, 200 * h
        return tm.solve_structure(system, span, start, "central_difference", step=h)

    with pytest.raises(ValueError, match="above the critical step") as caught:
        steps_of(1.0001 * limit)
    named = float(str(caught.value).split(", ")[1].split(". ")[0])
    assert named == pytest.approx(limit, rel=1e-5)
    assert np.abs(steps_of(0.9999 * limit).y[:count]).max() < 2


def test_a_large_structure_stays_sparse():
    count = 200_000  # a dense matrix would take 320 GB
    springs = np.ones(count)
    system = tm.Structure(4 * springs, 0, springs, internal=lambda x: 3 * x)
    run = tm.solve_structure(system, (0, 0.1), np.repeat([1, 0], count), step=0.1)
    np.testing.assert_allclose(run.y_final[:count], np.cos(0.1), rtol=0, atol=1e-5)


def test_unstable_run_is_an_error_with_its_first_part():
    problem = tm.Structure(1, 0, 1), (0, 1e4), [1, 0]
    with pytest.raises(tm.IntegrationError, match="The step may be unstable") as caught:
        tm.solve_structure(*problem, step=5, beta=0, check_stability=False)
    assert caught.value.partial.nsteps > 100


@pytest.mark.parametrize(
    ("run", "named"),
    [
        (lambda: tm.Structure(M, np.eye(3), K), "C must be 2 × 2"),
        (lambda: tm.Structure([1, 2, 3], 0, K), "K must be 3 × 3"),
        (
            lambda: tm.solve_structure(
                tm.Structure(1, 0, 1),
                (0, 1),
                [1, 0],
                "generalized_alpha",
                step=1,
                rho=2,
            ),
            "rho must lie from 0 to 1",
        ),
        (lambda: tm.Structure(M, C, K * np.nan), "K must be finite"),
        (
            lambda: tm.solve_structure(tm.Structure(0, 0, 1), (0, 1), [1, 0], step=0.1),
            "M is singular",
        ),
        (
            lambda: tm.solve_structure(tm.Structure(M, C, K), (0, 1), [1, 0], step=0.1),
            "y0 must hold 2 positions",
        ),
        (
            lambda: tm.solve_structure(tm.Structure(1, 0, 1), (0, 1), [1, 0], step=0),
            "step must be positive",
        ),
        (
            lambda: tm.solve_structure(
                tm.Structure(1, 0, 1, exact), (0, 1), [1, 0], step=1
            ),
            "force must return 1 value",
        ),
    ],
)
def test_bad_input_is_named(run, named):
    with pytest.raises(ValueError, match=named):
        run()
