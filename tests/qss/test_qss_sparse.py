"""Sparse systems, written by hand or in SymPy, and the queue that schedules them."""

from functools import partial

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from scipy.integrate import odeint
from scipy.stats import theilslopes

import timemarch as tm
from timemarch.models import InverterChain
from timemarch.qss import SparseSystem, event_queue
from timemarch.qss.crossing import time_to_leave
from timemarch.qss.equations import sparse_system
from timemarch.qss.methods import METHODS

x, v, w, t, k = sp.symbols("x v w t k")


def through(chain, **options):
    times = np.arange(*chain.t_span, 0.02)
    settings = {"quantum": 1e-3, "breakpoints": chain.breakpoints, "t_eval": times}
    return tm.solve_qss(
        chain.system, chain.t_span, chain.y0, "liqss2", **settings | options
    )


def test_inverter_chain_against_banded_lsoda():
    """One error of LSODA is noise, so both solvers are read from fitted lines."""

    def lsoda(chain, times, tol):
        band = {"tfirst": True, "ml": 1, "mu": 0, "hmax": 1, "mxstep": 10**6}
        y, info = odeint(
            chain.rhs, chain.y0, times, rtol=tol, atol=tol, full_output=True, **band
        )
        return chain.switching_times(times, y[:, -1]), chain.gates * info["nfe"][-1]

    def liqss2(chain, times, quantum):
        run = through(chain, quantum=quantum, t_eval=times, compiled=True)
        return chain.switching_times(times, run.y[-1]), run.nscalar

    after_20, after_40 = (
        lsoda(chain, np.arange(*chain.t_span, 1e-3), 1e-9)[0]
        for chain in (InverterChain(20), InverterChain(40))
    )

    def work_for_one_error(solver, gates, settings):
        # Every pair of gates adds the same delay.
        true = after_20 + (gates - 20) / 20 * (after_40 - after_20)
        times = np.append(0, true[:, None] + np.linspace(-0.5, 0.5, 1001))
        found, work = zip(*(solver(InverterChain(gates), times, s) for s in settings))
        errors = np.abs(np.array(found) - true).max(axis=1)
        # Least squares would follow one run whose errors happen to cancel.
        slope, offset, *_ = theilslopes(np.log(errors), np.log(work), method="joint")
        return np.exp((np.log(5e-4) - offset) / slope)

    sizes = [20, 80, 320]
    ours, peers = (
        np.array([work_for_one_error(solver, n, settings) for n in sizes])
        for solver, settings in [
            (liqss2, np.geomspace(3e-4, 1e-5, 5)),
            (lsoda, np.geomspace(1e-3, 1e-6, 5)),
        ]
    )
    # N gates, each with a quantum of 1/N and so with √N times the events.
    assert tm.observed_order(sizes, ours) == pytest.approx(1.5, abs=0.25)
    assert tm.observed_order(sizes, peers) == pytest.approx(2, abs=0.25)
    assert 6 < peers[-1] / ours[-1] < 10

    at_one_quantum = [through(InverterChain(n), compiled=True).nscalar for n in sizes]
    assert tm.observed_order(sizes, at_one_quantum) == pytest.approx(1, abs=0.05)


def test_the_ramp_is_followed_without_breakpoints():
    chain = InverterChain(4)
    told, untold = through(chain), through(chain, breakpoints=())
    times = [chain.switching_times(run.t, run.y[-1]) for run in (told, untold)]
    np.testing.assert_allclose(*times, rtol=0, atol=5e-3)


def test_only_dependants_are_evaluated():
    calls = np.zeros(50, int)

    def component(t, y, i):
        calls[i] += 1
        return -y[0] if i == 0 else 0 * y[i - 1]

    system = SparseSystem(component, [[max(i - 1, 0)] for i in range(50)])
    run = tm.solve_qss(system, (0, 1), np.ones(50), "qss1", quantum=1e-2)
    # y[0] falls by 1 - 1/e, which is 63 quanta.
    # The others are called twice to start, and twice in each of two checks of `reads`.
    assert calls[:2].min() > 60 and calls[2:].max() <= 6
    assert run.nfev == run.nscalar == calls.sum()


@pytest.mark.parametrize("method", METHODS)
def test_equations_solve_like_the_function(method):
    equations = {x: v, v: -k * sp.sin(x) - v / 2 + sp.cos(t), w: x**2 - w}

    def f(t, y):
        return y[1], -2 * np.sin(y[0]) - y[1] / 2 + np.cos(t), y[0] ** 2 - y[2]

    true = tm.solve(f, (0, 2), [1, 0, 0], rtol=1e-10).y_final
    run = tm.solve_qss(
        equations, (0, 2), [1, 0, 0], method, quantum=3e-3, time=t, parameters={k: 2}
    )
    np.testing.assert_allclose(run.y_final, true, rtol=0, atol=0.015)


def test_dependencies_and_values_come_from_the_equations():
    slopes = [
        sp.Max(v - 1, 0) ** 2 - sp.sqrt(k) * sp.pi,
        sp.Piecewise((x / w, (t < 1) & (x > 0)), (sp.Heaviside(w - 3), True)),
        sp.Abs(w) ** x + sp.sign(w) * sp.exp(-w),
    ]
    system, args = sparse_system(dict(zip((x, v, w), slopes)), t, {k: 3})
    assert system.reads == [[1], [0, 2], [0, 2]] and system.timed == [1]
    for time in (0.5, 2.0):
        point = {x: 0.7, v: 2.5, w: 4.0, t: time, k: 3}
        found = [system.component(time, [0.7, 2.5, 4.0], i, *args) for i in range(3)]
        np.testing.assert_allclose(found, [float(s.subs(point)) for s in slopes])


def test_new_parameters_and_sizes_compile_nothing():
    def run(size, rate):
        states = sp.symbols(f"y:{size}")
        equations = {y: -k * y for y in states}
        options = {"quantum": 1e-4, "parameters": {k: rate}, "compiled": True}
        return tm.solve_qss(equations, (0, 1), np.ones(size), "qss2", **options)

    run(2, 1)
    with event.install_recorder("numba:compile") as compilations:
        second = run(30, 2.5)
    assert not compilations.buffer
    np.testing.assert_allclose(second.y_final, np.exp(-2.5), rtol=0, atol=1e-4)


def test_an_undeclared_dependency_is_refused():
    system = SparseSystem(lambda t, y, i: 1.0 * (y[1 - i] > 0), [[0], [1]])
    with pytest.raises(ValueError, match=r"component 0 uses y\[1\]"):
        tm.solve_qss(system, (0, 1), [1, 1], "qss1", quantum=0.1)

    late = SparseSystem(lambda t, y, i: y[1] if y[0] > 1 else 1, [[0], [0]])
    with pytest.raises(tm.IntegrationError, match=r"reads\[0\] leaves out"):
        tm.solve_qss(late, (0, 2), [0, 0], "qss1", quantum=0.1)


@pytest.mark.parametrize(
    "f, error, words",
    [
        (lambda: {x: -k * x}, ValueError, "No value for k"),
        (lambda: {x: v, v: -x}, ValueError, "y0 has 1 states"),
        (lambda: {"x": 1}, TypeError, "keys of f must be SymPy symbols"),
        (lambda: {x: "-x"}, TypeError, r"f\[x\] must be a SymPy expression"),
        (lambda: {x: sp.I * x}, TypeError, "f must be real and finite: not complex"),
        (
            lambda: SparseSystem(lambda t, y, i: 0, [[1]]),
            ValueError,
            r"reads\[0\] holds 1, but there",
        ),
        (
            lambda: SparseSystem(lambda t, y, i: None, [[0]]),
            TypeError,
            "component 0 returned None",
        ),
    ],
)
def test_bad_systems(f, error, words):
    with pytest.raises(error, match=words):
        tm.solve_qss(f(), (0, 1), 1, "qss1", quantum=0.1)


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from([0, 1, 2, 3, np.inf]))))
def test_the_queue_gives_the_earliest_and_lowest_entry(moves):
    due = np.full(10, 2.0)
    heap = event_queue.new_heap(due)
    for entry, time in moves:
        event_queue.reschedule(due, heap, entry, time)
        assert heap[event_queue.ENTRY, 0] == np.argmin(due)


@given(
    st.integers(0, 2**32), st.sampled_from([0, 1e-14, 1e-6, 1]), st.sampled_from([0, 1])
)
def test_the_first_exit_from_a_band(seed, cubic, quadratic):
    rng = np.random.default_rng(seed)
    for gap in rng.uniform(-1, 1, (25, 4)) * [1, 3, 3 * quadratic, cubic]:
        wait, path = (
            time_to_leave(tuple(gap), -1, 1, 50),
            partial(np.polyval, gap[::-1]),
        )
        assert np.abs(path(np.linspace(0, min(wait, 50), 500))).max() < 1 + 1e-9
        assert wait > 50 or abs(path(wait)) == pytest.approx(1)
