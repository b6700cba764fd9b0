"""Arguments, output, failures and compilation."""

import math
import signal
import tracemalloc

import numpy as np
import pytest
from numba.core import event

import timemarch as tm
from timemarch.qss import Rule
from timemarch.qss.methods import METHODS

both_loops = pytest.mark.parametrize("method", ["qss2", "mcqss"])
both_paths = pytest.mark.parametrize("compiled", [False, True])


def decay(t, y):
    return -y


def leaky(t, y, rate, edge):
    """Decays, but has no value below `edge`, and raises below 0.2."""
    if y[0] < 0.2:
        raise ValueError("too low")
    return -rate * y + 0 * np.sqrt(y - edge) + 0 * t


@pytest.mark.parametrize("method", METHODS)
def test_backward_in_time(method):
    run = tm.solve_qss(decay, (2, 0), 1, method, quantum=2e-3, t_eval=[2, 1, 0])
    np.testing.assert_allclose(run.y[0], np.exp([0, 1, 2]), rtol=0, atol=0.01)
    assert (run.t_start, run.t_final) == (2, 0)


@both_loops
def test_outputs_agree_with_the_kept_path(method):
    times = np.linspace(0, 2, 17)
    problem = decay, (0, 2), [1, -2], method
    full = tm.solve_qss(*problem, quantum=1e-2)
    thin = tm.solve_qss(*problem, quantum=1e-2, t_eval=times)
    both = tm.solve_qss(*problem, quantum=1e-2, t_eval=times, dense=True)
    np.testing.assert_allclose(thin.y, full(times), rtol=0, atol=1e-13)
    np.testing.assert_allclose(both(0.77), full(0.77))
    np.testing.assert_allclose(full.y[:, -1], thin.y_final)
    with pytest.raises(ValueError, match="dense=True"):
        thin(1.0)


@both_loops
def test_an_empty_span(method):
    run = tm.solve_qss(decay, (1, 1), 2, method, quantum=0.1)
    assert run.t.tolist() == [1] and run.y.tolist() == [[2]] and run(1.0) == 2


@both_loops
def test_every_call_is_counted(method):
    calls = []
    run = tm.solve_qss(
        lambda t, y: calls.append(t) or -y, (0, 1), [1, 2], method, quantum=1e-2
    )
    assert run.nfev == len(calls) and run.nscalar == 2 * len(calls)
    assert min(calls) >= 0 and max(calls) <= 1


@pytest.mark.parametrize("method", ["qss1", "mcqss"])
def test_memory_is_bounded_with_t_eval(method):
    def peak(quantum):
        tracemalloc.start()
        tm.solve_qss(decay, (0, 1), 1, method, quantum=quantum, t_eval=[1])
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(0.1)  # the first run imports the solver
    assert peak(1e-4) < peak(5e-4) + 20_000


def scaled_in_place(t, y):
    y[:] = y[1], -y[0]
    return y


@both_loops
@pytest.mark.parametrize("y0", [[2, 0], (2, 0), np.array([2, 0])])
@pytest.mark.parametrize(
    "f", [lambda t, y: [y[1], -y[0]], lambda t, y: [[y[1]], [-y[0]]], scaled_in_place]
)
def test_forms_of_the_start_and_the_slope(method, y0, f):
    run = tm.solve_qss(f, (0, 1), y0, method, quantum=2e-3)
    np.testing.assert_allclose(
        run.y_final, [2 * np.cos(1), -2 * np.sin(1)], rtol=0, atol=4e-3
    )


@pytest.mark.parametrize(
    "change, error, words",
    [
        ({"quantum": 0}, ValueError, "quantum must be positive"),
        ({"quantum": [1, 2]}, ValueError, "quantum must be one number"),
        ({"quantum": math.nan}, ValueError, "quantum must be finite"),
        ({"quantum": 1e-16}, ValueError, "rounding error of y0"),
        ({"method": "liqs1"}, ValueError, "Did you mean 'liqss1'"),
        ({"method": decay}, TypeError, "method is a bare function.*Rule"),
        ({"y0": [1j]}, TypeError, "y0 must be real"),
        ({"f": lambda t, y: -1j * y}, TypeError, "f returned a complex value"),
        ({"f": lambda y, t: -y}, TypeError, "f takes .* odeint's order"),
        ({"f": lambda t, y: [1, 2]}, ValueError, r"f returned shape \(2,\)"),
        ({"t_eval": [2]}, ValueError, "t_eval holds 2.0, outside t_span"),
        ({"max_step": -1}, ValueError, "max_step must be positive"),
        ({"max_events": 0}, ValueError, "max_events must be a whole number"),
        ({"parameters": {}}, ValueError, "parameters are for SymPy equations"),
    ],
)
def test_bad_arguments(change, error, words):
    call = {"f": decay, "t_span": (0, 1), "y0": 1, "method": "qss1", "quantum": 0.1}
    with pytest.raises(error, match=words):
        tm.solve_qss(**call | change)


@pytest.mark.parametrize(
    "change, words",
    [
        ({"order": 4}, "order must be 1, 2 or 3"),
        ({"kind": "implicit"}, "kind must be one of"),
        ({"weights": (1, 1)}, "weights must add up to 1"),
    ],
)
def test_bad_rules(change, words):
    with pytest.raises(ValueError, match=words):
        Rule(decay, **change)


@both_loops
@both_paths
def test_nan_at_the_start(method, compiled):
    with pytest.raises(tm.IntegrationError, match="t = 0: component 0") as caught:
        tm.solve_qss(
            lambda t, y: np.sqrt(y - 2),
            (0, 1),
            1,
            method,
            quantum=0.1,
            compiled=compiled,
        )
    assert caught.value.partial.y.tolist() == [[1]]


@both_loops
@both_paths
@pytest.mark.parametrize(
    "edge, words, last", [(0.5, "component 0", 0.5), (0, "too low", 0.2)]
)
def test_a_later_failure_keeps_the_run(method, compiled, edge, words, last):
    with pytest.raises(tm.IntegrationError, match=words) as caught:
        tm.solve_qss(
            leaky, (0, 3), 1, method, quantum=1e-3, args=(1, edge), compiled=compiled
        )
    run = caught.value.partial
    assert run.y_final[0] == pytest.approx(last, abs=0.06)
    assert caught.value.t == pytest.approx(run.t_final, abs=0.3)
    np.testing.assert_allclose(run.y[0], np.exp(-run.t), rtol=0, atol=2e-3)


@pytest.mark.parametrize("method", METHODS)
def test_compiled_is_the_plain_run_and_new_values_compile_nothing(method):
    def run(rate, quantum, compiled, **more):
        options = {"quantum": quantum, "args": (rate, 0), "compiled": compiled}
        return tm.solve_qss(leaky, (0, 1), [1, 2], method, **options, **more)

    plain, fast = run(1, 0.013, False), run(1, 0.013, True)
    np.testing.assert_allclose(fast.y_final, plain.y_final, rtol=0, atol=1e-6)
    assert (fast.nsteps, fast.nfev) == (plain.nsteps, plain.nfev)
    with event.install_recorder("numba:compile") as compilations:
        other = run(0.5, 1e-3, True, t_eval=[1], breakpoints=[0.5], max_step=1)
    assert not compilations.buffer
    np.testing.assert_allclose(
        other.y_final, np.exp(-0.5) * np.array([1, 2]), rtol=0, atol=2e-3
    )


def test_what_cannot_be_compiled_is_explained():
    with pytest.raises(tm.CompilationError, match="cannot compile f"):
        tm.solve_qss(
            lambda t, y: -y * bool(object()),
            (0, 1),
            1,
            "qss1",
            quantum=1,
            compiled=True,
        )


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a POSIX timer")
@pytest.mark.parametrize("method", ["qss1", "mcqss"])
@both_paths
def test_ctrl_c_keeps_the_run(method, compiled):
    def run(quantum):
        options = {"args": (1, 0), "t_eval": [0, 1], "compiled": compiled}
        options["max_events"] = 10**12
        tm.solve_qss(leaky, (0, 1), 1, method, quantum=quantum, **options)

    run(0.1)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            run(1e-10)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    partial = caught.value.partial
    assert partial.reason == "interrupted" and partial.nsteps > 0
    assert partial.y_final[0] == pytest.approx(math.exp(-partial.t_final), abs=1e-9)
