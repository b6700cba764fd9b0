"""What works in SciPy's `solve_ivp` works here, or gets our equivalent."""

import inspect
import sys

import numpy as np
import pytest
import scipy.integrate
import sympy as sp

import timemarch as tm


def spring(t, y):
    return [y[1], -y[0]]


def crossing(t, y):
    return y[0]


crossing.terminal = True
TIGHT = {"rtol": 1e-9, "atol": 1e-11}


@pytest.mark.parametrize("events", [[], [crossing]])
@pytest.mark.parametrize(
    "method", ["RK45", "RK23", "Radau", "BDF", scipy.integrate.RK45]
)
def test_one_call_serves_both_and_gives_the_same_attributes(method, events):
    call = {"fun": spring, "t_span": (0, 2), "y0": [1, 0], "method": method, **TIGHT}
    call |= {"t_eval": [0.5, 1], "dense_output": True, "vectorized": False}
    call |= {"events": events, "args": None, "first_step": None, "max_step": np.inf}
    ours, theirs = tm.solve(**call), scipy.integrate.solve_ivp(**call)
    assert all(ours[name] is not None for name in theirs)
    assert (ours.status, ours.success) == (theirs.status, theirs.success)
    np.testing.assert_allclose(ours.y[:, :2], theirs.y, rtol=1e-6)
    np.testing.assert_allclose(ours.sol([0.1, 1.2]), theirs.sol([0.1, 1.2]), rtol=1e-6)
    np.testing.assert_allclose(ours.t_events, theirs.t_events, rtol=1e-6)


def test_the_other_values_of_status_and_sol():
    assert tm.solve(spring, (0, 1), [1, 0], t_eval=[1]).sol is None
    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve(lambda t, y: y**2, (0, 2), 1)
    assert caught.value.partial.status == -1


def test_every_keyword_of_scipy_is_known():
    solvers = [getattr(scipy.integrate, name) for name in ("RK45", "Radau", "LSODA")]
    defaults = {
        name: parameter.default
        for function in (scipy.integrate.solve_ivp, *solvers)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.default is not parameter.empty
    }
    assert tm.solve(spring, (0, 1), [1, 0], **defaults).success


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ({"method": "DOP853"}, "solve_taylor"),
        ({"method": scipy.integrate.LSODA}, '"bdf"'),
        ({"vectorized": True}, "compiled=True"),
        ({"lband": 1}, "sparsity="),
        ({"min_step": 1e-3}, "max_steps"),
        ({"dense": True, "dense_output": True}, "SciPy's name for dense"),
    ],
)
def test_what_has_no_synonym_gets_advice(option, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        tm.solve(spring, (0, 1), [1, 0], **option)


def test_named_states_go_into_pandas():
    run = tm.solve(spring, (0, 1), [1, 0], t_eval=[0, 1], names=["x", "v"])
    frame = run.to_pandas()
    assert (frame.index.name, list(frame)) == ("t", ["x", "v"])
    assert frame.loc[1, "v"] == run["v"][-1] == pytest.approx(-np.sin(1), abs=1e-6)
    assert list(tm.solve(spring, (0, 1), [1, 0]).to_pandas()) == ["y[0]", "y[1]"]
    with pytest.raises(KeyError, match="one of x, v"):
        run["z"]


def test_lagrange_names_them_by_itself():
    theta = sp.Function("theta")(t := sp.Symbol("t"))
    system = tm.lagrange(theta.diff(t) ** 2 / 2 + sp.cos(theta), [theta])
    assert tm.solve(system.rhs, (0, 1), [1, 0]).names == ("theta", "theta_dot")


@pytest.mark.parametrize("names", ["xv", ["x"], ["x", "x"], 2])
def test_names_that_do_not_fit_are_refused(names):
    with pytest.raises(ValueError, match="2 different names"):
        tm.solve(spring, (0, 1), [1, 0], names=names)


def test_without_pandas_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        tm.solve(spring, (0, 1), [1, 0]).to_pandas()
