import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm, lapack

import timemarch as tm
from timemarch.bar import residuals
from timemarch.bar.driver import NAMED, solve_bar
from timemarch.bar.grid import Grid
from timemarch.models.bar import LAWS, DampedBar

PAPER = {"t_span": (0, 20), "step": 0.1, "cells": 20}

# Rounded figures, which the test derives again from closed forms and `generator`.
# law, c, decay rates (exact, Box, implicit Euler), tip errors (Box, implicit Euler)
FIGURES = [
    ("mixed", 0.5, (0.24008, 0.23913, 0.34677), (0.0456, 0.2039)),
    ("mixed", 1, (0.43041, 0.42938, 0.51161), (0.0283, 0.1450)),
    ("mixed", 2, (0.62323, 0.62365, 0.66015), (0.0116, 0.0955)),
    ("mixed", 3, (0.66274, 0.66426, 0.67671), (0.0182, 0.0778)),
    ("mixed", 6, (0.57504, 0.57665, 0.57158), (0.0196, 0.0506)),
    ("mixed", 10, (0.45351, 0.45421, 0.44844), (0.0214, 0.0411)),
    ("viscous", 1, (0.50000, 0.49734, 0.58741), (0.0298, 0.1346)),
    ("viscous", 2, (1.00000, 0.99715, 1.01332), (0.0117, 0.0575)),
    ("viscous", 6, (0.44411, 0.44468, 0.43429), (0.0051, 0.0123)),
    ("kelvin_voigt", 2, (0.56460, 0.56466, 0.54927), (0.0011, 0.0111)),
]


def exponents(bar, scheme):
    grid = Grid(bar, 20)
    columns = [
        np.concatenate(NAMED[scheme](grid, *np.split(e, 2), 0.1)) for e in np.eye(40)
    ]
    return np.log(np.linalg.eigvals(np.transpose(columns)) + 0j) / 0.1


def generator(bar, lumped):
    """G in (u, v)' = G (u, v) on 20 cells, assembled cell by cell without `Grid`."""

    def assembled(cell):
        return sum(np.pad(cell, (i, 19 - i)) for i in range(20))[1:, 1:]

    mass = assembled(np.eye(2) / 40 if lumped else np.ones((2, 2)) / 80)
    stiffness = assembled(20 * np.array([[1, -1], [-1, 1]]))
    mixed = assembled(np.array([[-1, 1], [-1, 1]]) / 2)
    friction = {"mixed": mixed, "viscous": mass, "kelvin_voigt": stiffness}[bar.law]
    forces = np.hstack([bar.wave_speed**2 * stiffness, bar.damping * friction])
    return np.vstack([np.eye(20, 40, 20), -np.linalg.solve(mass, forces)])


def theta_step(G, theta):
    """The matrix of one step of 0.1: the midpoint rule at 1/2, backward Euler at 1."""
    return np.linalg.solve(
        np.eye(40) - 0.1 * theta * G, np.eye(40) + 0.1 * (1 - theta) * G
    )


def tips(step, velocity=0):
    """The tip over 200 steps, from u = x and v = velocity * x."""
    states = [np.kron([1, velocity], np.arange(1, 21) / 20)]
    for _ in range(200):
        states.append(step @ states[-1])
    return np.array(states)[:, 19]


def first_mode(bar):
    """The exponent and the complex shape of the mixed law's first mode."""
    q, p = np.sort(np.abs(np.roots([1, -bar.damping, -(bar.wave_speed**2)])))
    exponent = (np.log(q / p) + 1j * np.pi) / (1 / p + 1 / q)
    return exponent, lambda x: np.exp(exponent * x / q) - np.exp(-exponent * x / p)


@pytest.mark.parametrize(("law", "c", "rates", "errors"), FIGURES)
def test_decay_rates_and_tip_errors(law, c, rates, errors):
    bar = DampedBar(c, 1, law)
    assert bar.decay_rate == pytest.approx(rates[0], abs=6e-6)
    friction = c if law == "viscous" else c * np.pi**2 / 4
    first = (
        first_mode(bar)[0]
        if law == "mixed"
        else np.roots([1, friction, np.pi**2 / 4])[-1]
    )
    assert bar.decay_rate == pytest.approx(-first.real, abs=1e-12)
    steps = {
        "box": theta_step(generator(bar, lumped=False), 1 / 2),
        "implicit_euler": theta_step(generator(bar, lumped=True), 1),
    }
    for (scheme, step), rate, error in zip(steps.items(), rates[1:], errors):
        for found in exponents(bar, scheme), np.log(np.linalg.eigvals(step) + 0j) / 0.1:
            nearest = found[np.argmin(np.abs(found - first))]
            assert -nearest.real == pytest.approx(rate, abs=6e-6)
        run = solve_bar(bar, **PAPER, scheme=scheme)
        np.testing.assert_allclose(run.y[-1], tips(step), rtol=0, atol=1e-9)
        assert np.abs(run.y[-1] - bar.exact(1, run.t)).max() == pytest.approx(
            error, abs=6e-5
        )


@pytest.mark.parametrize("scheme", ["box", "implicit_euler"])
def test_the_matrix_is_factored_once(scheme, monkeypatch):
    calls, factor = [], lapack.dgttrf
    monkeypatch.setattr(
        lapack, "dgttrf", lambda *bands: calls.append(1) or factor(*bands)
    )
    assert solve_bar(DampedBar(), **PAPER, scheme=scheme).nlu == len(calls) == 1


@pytest.mark.parametrize(("scheme", "order"), [("box", 2), ("implicit_euler", 1)])
def test_order_on_a_smooth_mode(scheme, order):
    bar, grids, errors = DampedBar(2), np.array([20, 40, 80, 160, 320]), []
    exponent, mode = first_mode(bar)
    start = {
        "shape": lambda x: mode(x).real,
        "velocity": lambda x: (exponent * mode(x)).real,
    }
    for cells in grids:
        run = solve_bar(
            bar, (0, 2), step=2 / cells, cells=cells, scheme=scheme, **start
        )
        exact = np.outer(mode(run.x), np.exp(exponent * run.t)).real
        errors.append(np.abs(run.y - exact).max())
    np.testing.assert_allclose(
        bar.exact(run.x, run.t, **start), exact, rtol=0, atol=1e-12
    )
    assert tm.observed_order(1 / grids, errors) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize(
    "scheme", ["explicit_euler", "semi_implicit_euler", "implicit_euler"]
)
def test_euler_schemes_have_order_one_in_time(scheme):
    bar, steps = DampedBar(2), [2e-3, 1e-3, 5e-4]
    grid, u = Grid(bar, 5).lumped, np.sin(np.pi / 2 * np.linspace(0, 1, 6))
    forces = (
        np.hstack([grid.L.toarray(), grid.C.toarray()]) / grid.B.diagonal()[:, None]
    )
    exact = expm(np.vstack([np.eye(5, 10, 5), -forces]))[:5, :5] @ u[1:]
    runs = [
        solve_bar(bar, (0, 1), step=h, cells=5, scheme=scheme, shape=u) for h in steps
    ]
    errors = [np.abs(run.y_final[1:] - exact).max() for run in runs]
    assert tm.observed_order(steps, errors) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("c", [0.3, 1.5 * np.pi])  # the second is a viscous double root
def test_exact_solution_from_any_start(law, c):
    bar = DampedBar(c, 1.5, law)
    start = {
        "shape": lambda x: x**3 * (1 - x) ** 3 * 30,
        "velocity": lambda x: np.sin(np.pi * x) ** 4,
    }
    errors = []
    for n in (400, 800):
        run = solve_bar(bar, (0, 2), step=0.4 / n, cells=n, t_eval=[0, 0.7, 2], **start)
        errors.append(np.abs(run.y - bar.exact(run.x, run.t, **start)).max())
    assert errors[1] < min(5e-4, errors[0] / 2)


def test_the_tip_follows_straight_segments():
    trips = np.arange(5)
    corners = (-(3 - np.sqrt(8))) ** trips
    times = np.linspace(0, 4 * np.sqrt(8), 97)
    expected = np.interp(times, trips * np.sqrt(8), corners)
    np.testing.assert_allclose(
        DampedBar(2).exact(1, times), expected, rtol=0, atol=1e-14
    )


@given(
    st.floats(0, 5),
    st.floats(0.5, 2),
    st.sampled_from(["mixed", "viscous"]),
    st.integers(2, 20),
    st.floats(0.05, 0.3),
)
def test_box_obeys_the_three_local_laws(c, speed, law, cells, step):
    grid = {
        "bar": DampedBar(c, speed, law),
        "t_span": (0, 2),
        "step": step,
        "cells": cells,
    }
    run, other = solve_bar(**grid), solve_bar(**grid, shape=np.sin, velocity=np.square)
    assert np.abs(residuals.energy_residual(run)).max() < 1e-10
    assert np.abs(residuals.momentum_residual(run)).max() < 1e-10
    assert np.abs(residuals.symplectic_residual(run, other)).max() < 1e-10


def test_the_laws_can_fail():
    run = solve_bar(DampedBar(2), **PAPER)
    without_strain_term = residuals.box_divergence(
        lambda u, v, w: v * w,
        lambda u, v, w: -(v**2 + w**2) / 2,
        residuals.three_fields(run),
        0.05,
        0.1,
    )
    # What is left is the rate of the omitted density, c w²/2, at the cells' centres.
    omitted = np.diff((np.diff(run.y, axis=0) / 0.05) ** 2, axis=1) / 0.1
    np.testing.assert_allclose(without_strain_term, -omitted, rtol=0, atol=1e-10)
    assert np.abs(omitted).max() > 10
    euler = solve_bar(DampedBar(2), **PAPER, scheme="implicit_euler")
    assert np.abs(residuals.energy_residual(euler)).max() > 0.1
    assert np.abs(residuals.symplectic_residual(run, euler)).max() > 0.1
    with pytest.raises(ValueError, match="run must hold consecutive steps"):
        residuals.energy_residual(solve_bar(DampedBar(2), **PAPER, t_eval=[0, 1]))
    with pytest.raises(ValueError, match='local laws need law="mixed"'):
        residuals.momentum_residual(solve_bar(DampedBar(law="kelvin_voigt"), **PAPER))
    with pytest.raises(ValueError, match="other must be a run of the same bar"):
        residuals.symplectic_residual(run, solve_bar(DampedBar(1), **PAPER))


def test_one_field_form_agrees_with_three_fields():
    z = residuals.three_fields(solve_bar(DampedBar(2), **PAPER)).T.reshape(201, 63)
    M, K = [[0, -1, 0], [1, 0, 0], [0, 0, 0]], [[0, -2, 1], [0, 0, 0], [-1, 0, 0]]
    left, right = np.eye(20, 21), np.eye(20, 21, 1)
    in_time = np.kron((left + right) / 2, M) / 0.1
    in_space = np.kron(20 * (right - left), K) - np.kron(
        (left + right) / 2, np.diag([0, 1, -1])
    )
    new = np.vstack([in_time + in_space / 2, np.eye(63)[[0, 1, -1]]])
    # Step by step, so that the rounding errors of 200 steps do not add up.
    for old, expected in zip(z, z[1:]):
        state = np.linalg.solve(new, np.r_[(in_time - in_space / 2) @ old, 0, 0, 0])
        np.testing.assert_allclose(state, expected, rtol=0, atol=1e-12)


def test_conformal_box_damps_every_mode_at_the_true_rate():
    bar = DampedBar(2, 1, "viscous")
    np.testing.assert_allclose(
        exponents(bar, "conformal_box").real, -1, rtol=0, atol=1e-9
    )
    run = solve_bar(bar, **PAPER, scheme="conformal_box")
    # φ = exp(t) u obeys φ_tt = φ_xx + φ, and starts with φ_t = φ.
    G = generator(DampedBar(0), lumped=False) + np.eye(40, k=-20)
    expected = np.exp(-run.t) * tips(theta_step(G, 1 / 2), velocity=1)
    np.testing.assert_allclose(run.y[-1], expected, rtol=0, atol=1e-9)
    assert np.abs(expected - bar.exact(1, run.t)).max() == pytest.approx(
        0.012, abs=1e-4
    )


@pytest.mark.parametrize(
    ("scheme", "radius"), [("explicit_euler", 5.71), ("semi_implicit_euler", 13.93)]
)
def test_a_blow_up_is_reported(scheme, radius):
    step = theta_step(generator(DampedBar(2), lumped=True), 0)
    if scheme == "semi_implicit_euler":  # drift with the new velocity
        step[:20] = np.eye(20, 40) + 0.1 * step[20:]
    assert np.abs(np.linalg.eigvals(step)).max() == pytest.approx(radius, abs=0.005)
    assert np.exp(0.1 * exponents(DampedBar(2), scheme).real.max()) == pytest.approx(
        radius, abs=0.005
    )
    with pytest.raises(tm.IntegrationError, match="blows up") as caught:
        solve_bar(DampedBar(2), **PAPER, scheme=scheme)
    assert 0 < caught.value.partial.t_final < 1


def test_outputs_and_an_own_step():
    def coast(grid, u, v, h):
        return u + h * v, v

    own = {"step": 0.3, "cells": 2, "scheme": coast, "velocity": 1}
    run = solve_bar(DampedBar(), (1, 2), **own)
    np.testing.assert_allclose(run(1.4), [0, 0.9, 1.4])
    sparse = solve_bar(DampedBar(), (1, 2), **own, t_eval=[1.4])
    np.testing.assert_allclose(
        [sparse.y[:, 0], sparse.velocities[:, 0]], [run(1.4), [0, 1, 1]]
    )
    assert sparse.interpolant is None and (run.step, run.nfev) == (0.25, 4)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"damping": -1}, "damping must not be negative"),
        ({"wave_speed": 0}, "wave_speed must be positive"),
        ({"law": "dry"}, "law must be one of"),
    ],
)
def test_a_bad_bar_is_refused_by_name(change, name):
    with pytest.raises(ValueError, match=name):
        DampedBar(**change)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"step": 0}, "step must be positive"),
        ({"step": -0.1}, "step must be positive"),
        ({"cells": 1}, "cells must be a whole number from 2"),
        ({"cells": 10**9}, "cells must be at most"),
        ({"cells": 10**6}, "values to keep.*fewer times with t_eval"),
        ({"t_span": (1, 0)}, "t_span must run forward"),
        ({"shape": np.cos}, "shape must be 0 at the clamp"),
        ({"shape": lambda x: 1e-20 * np.cos(x)}, "shape must be 0 at the clamp"),
        ({"velocity": [0, np.nan]}, "velocity must be finite"),
        ({"scheme": "euler"}, "scheme must be one of"),
        ({"scheme": lambda grid, u, v, h: u}, "scheme must return u and v"),
        ({"scheme": "conformal_box"}, 'scheme .* needs law="viscous"'),
        (
            {"scheme": "conformal_box", "bar": DampedBar(3.2, 1, "viscous")},
            "scheme .* needs damping below",
        ),
        ({"bar": 2}, "bar must be a DampedBar"),
    ],
)
def test_bad_input_is_refused_by_name(change, name):
    with pytest.raises((TypeError, ValueError), match=name):
        solve_bar(**{"bar": DampedBar(), **PAPER, **change})
