"""With default settings, a quantized-state run is right, or says why it is not."""

import numpy as np
import pytest

import timemarch as tm
from timemarch.qss import SparseSystem
from timemarch.qss.methods import METHODS

every_method = pytest.mark.parametrize("method", METHODS)


@every_method
@pytest.mark.parametrize(
    "pulse",
    [
        lambda t, y: np.exp(-(((t - 37) / 0.03) ** 2)) / (0.03 * np.sqrt(np.pi)),
        lambda t, y: 10.0 * (61.23 <= t < 61.33),
    ],
)
def test_a_brief_pulse_is_found_at_rest(method, pulse):
    run = tm.solve_qss(pulse, (0, 100), 0, method, quantum=0.01)
    assert run.y_final[0] == pytest.approx(1, abs=0.04)


@every_method
@pytest.mark.parametrize(
    "f", [lambda t, y: 1 / (1 - t), lambda t, y: -np.tan(np.pi * t / 2)]
)
def test_a_pole_is_not_stepped_over(method, f):
    with pytest.raises(tm.IntegrationError, match="blows? up|stands still") as caught:
        tm.solve_qss(f, (0, 2.1), 0, method, quantum=0.1)
    assert caught.value.partial.t_final == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("method", "end", "quantum"),
    [("qss1", 10, 1e-12), ("mcqss", 10, 1e-12), ("qss1", 1e6, 1e-4)],
)
def test_a_hopeless_run_is_refused_early(method, end, quantum):
    with pytest.raises(tm.IntegrationError, match="at this pace") as caught:
        tm.solve_qss(
            lambda t, y: (y[1], -y[0]), (0, end), [1, 0], method, quantum=quantum
        )
    assert 0 < caught.value.partial.nsteps < 100_000


def test_a_busy_transient_in_a_long_span_is_not_hopeless():
    run = tm.solve_qss(lambda t, y: -y, (0, 1e9), 1, "liqss1", quantum=2.5e-5)
    assert abs(run.y_final[0]) < 1e-4


def restless(t, y):
    return y[1] - y[0] ** 2 - 0.02, -y[1] - y[0] ** 2


@pytest.mark.parametrize("beside", [[], [1.0]])
def test_a_false_equilibrium_is_refused(beside):
    def f(t, y):
        return *restless(t, y), *beside

    with pytest.raises(tm.IntegrationError, match="false equilibrium") as caught:
        tm.solve_qss(f, (0, 10), [0.5, 0.5, *beside], "bqss", quantum=0.1)
    assert caught.value.t < 3 and caught.value.partial.nsteps


def test_sticking_friction_is_a_true_equilibrium():
    def block(t, y):
        return y[1], -y[0] - np.sign(y[1])

    run = tm.solve_qss(block, (0, 20), [4.5, 0], "bqss", quantum=0.02)
    np.testing.assert_allclose(run.y_final, [0.5, 0], rtol=0, atol=0.2)


@pytest.mark.parametrize(
    ("component", "reads", "timed", "words"),
    [
        (lambda t, y, i: np.sin(t), [[], []], [0], "1 uses t"),
        (lambda t, y, i: 1.0 * (t > 1.9), [[], []], [], "0 uses t"),
        (lambda t, y, i: (y > 0).sum(), [[0], [1]], [], r"reads\[0\] leaves out"),
        (lambda t, y, i: 1 + (y[0] > 2 and y[1] > 0), [[0], [0]], [], r"uses y\[1\]"),
        (lambda t, y, i: np.random.rand(), [[0], [1]], [], "random numbers"),
    ],
)
def test_a_wrong_declaration_is_refused(component, reads, timed, words):
    system = SparseSystem(component, reads, timed)
    with pytest.raises((ValueError, tm.IntegrationError), match=words):
        tm.solve_qss(system, (0, 2), [1, 1], "qss1", quantum=0.1)


@every_method
def test_random_numbers_in_f_are_refused(method):
    def noisy(t, y):
        return y[1], np.random.randn() - y[0]

    with pytest.raises(tm.IntegrationError, match="random numbers") as caught:
        tm.solve_qss(noisy, (0, 2), [1, 0], method, quantum=0.1)
    assert caught.value.partial.t_final == 0
