import math
import pickle

import numpy as np
import pytest

import timemarch as tm


def failure(*arguments, **options):
    with pytest.raises(tm.IntegrationError) as caught:
        tm.solve(*arguments, **options)
    assert not caught.value.partial.success
    assert np.isfinite(caught.value.partial.y).all()
    return caught.value


@pytest.mark.parametrize("options", [{}, {"method": "euler", "step": 0.1}])
def test_nan_at_the_start_names_time_and_component(options):
    error = failure(lambda t, y: [0, np.sqrt(y[1] - 2)], (0, 1), [0, 1], **options)
    assert "t = 0" in str(error) and "component 1" in str(error)
    assert error.partial.nsteps == 0


def test_domain_error_at_the_start():
    assert "math domain" in str(failure(lambda t, y: math.sqrt(y[0] - 2), (0, 1), 1))


def test_blow_up_keeps_the_earlier_part():
    error = failure(lambda t, y: 1 + y**2, (0, 2), 0)
    assert error.t == pytest.approx(np.pi / 2, abs=1e-5) and "blows up" in str(error)
    assert error.partial(1.0)[0] == pytest.approx(np.tan(1), rel=1e-5)
    assert pickle.loads(pickle.dumps(error)).partial.t_final == error.t


def test_blow_up_at_a_fixed_step():
    error = failure(lambda t, y: 1 + y**2, (0, 2), 0, "rk4", step=0.01)
    assert error.t == pytest.approx(np.pi / 2, abs=0.05)


@pytest.mark.parametrize("method", ["dopri5", "bs23"])
def test_dry_friction_is_given_up_promptly(method):
    error = failure(
        lambda t, y: (y[1], -y[0] - np.sign(y[1])), (0, 10), [4.5, 0], method
    )
    assert "hybrid" in str(error) and error.partial.nfev < 30_000
    # The block slides for two half periods, to x = -2.5 and then to 0.5.
    assert error.t == pytest.approx(2 * np.pi, abs=0.01)
    assert error.partial(np.pi)[0] == pytest.approx(-2.5, abs=1e-3)


def test_jumps_that_are_crossed_raise_no_alarm():
    # Rounding decides where each jump falls in its step, so the drift is fitted.
    tolerances = [1e-5, 1e-7, 1e-9]
    runs = [
        tm.solve(
            lambda t, y: (y[1], -np.sign(y[0])), (0, 300), [1, 0], rtol=tol, atol=tol
        )
        for tol in tolerances
    ]
    drifts = [np.abs(run.y[1] ** 2 / 2 + np.abs(run.y[0]) - 1).max() for run in runs]
    assert tm.observed_order(tolerances, drifts) == pytest.approx(1, abs=0.25)
    assert runs[-1].nsteps + runs[-1].nrejected > 4000  # long enough for an alarm


def test_budget():
    error = failure(lambda t, y: (y[1], -y[0]), (0, 1000), [1, 0], max_steps=50)
    assert "max_steps" in str(error)
    assert error.partial.nsteps + error.partial.nrejected == 50


def test_hopeless_stiffness_stops_long_before_the_budget():
    error = failure(lambda t, y: -1e9 * (y - np.cos(t)), (0, 10), 1, max_steps=40_000)
    assert "stiff" in str(error) and error.partial.nsteps < 5000


@pytest.mark.parametrize("options", [{"max_step": 0.1}, {"method": "rk4", "step": 0.1}])
def test_exception_in_f_loses_no_step(options):
    def f(t, y):
        if t > 0.55:
            raise KeyError("no data")
        return -y

    error = failure(f, (0, 1), 1, **options)
    assert isinstance(error.__cause__, KeyError) and error.partial.t_final > 0.44


def test_interrupt_keeps_the_run():
    def f(t, y):
        if t > 0.55:
            raise KeyboardInterrupt
        return -y

    with pytest.raises(KeyboardInterrupt) as caught:
        tm.solve(f, (0, 1), 1, "euler", step=0.1)
    assert (
        caught.value.partial.reason == "interrupted"
        and caught.value.partial.nsteps == 5
    )


def test_odeint_order_is_named():
    with pytest.raises(TypeError, match=r"odeint's order.*f\(t, y\)"):
        tm.solve(lambda y, t: -y, (0, 2), 1)
    assert tm.solve(lambda x, y: -y, (0, 2), 1).y_final[0] == pytest.approx(
        np.exp(-2), rel=1e-5
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"f": 3}, "f must be a function"),
        ({"f": lambda t, y: None}, "returned None"),
        ({"f": lambda t, y: [1, 2, 3]}, "y0 has 2 states"),
        ({"f": lambda t, y: [y, 1]}, "one number for each state"),
        ({"t_span": (0, 1, 2)}, "t_span must be a pair"),
        ({"t_span": (0, np.inf)}, "t_span must be finite"),
        ({"y0": []}, "y0 must not be empty"),
        ({"y0": ["1", "2"]}, "y0 must hold numbers"),
        ({"y0": [1, np.nan]}, "y0 must be finite"),
        ({"y0": np.eye(2)}, "y0 must be flat"),
        ({"method": "RK4"}, "Did you mean 'rk4'"),
        ({"method": "LSODA"}, "SciPy's LSODA is not offered here"),
        ({"method": lambda y: y}, r"step\(f, t, y, h\)"),
        ({"method": "rk4"}, "step is needed"),
        ({"step": 0}, "step must be positive"),
        ({"step": -0.1}, "step must be positive"),
        ({"step": 1e-12}, "step = 1e-12 needs .* max_steps is"),
        ({"rtol": 1e-20}, "rtol = 1e-20 is beyond double precision"),
        ({"atol": -1}, "atol must not be negative"),
        ({"atol": [1, 2, 3]}, "atol must be one number or one for each"),
        ({"t_eval": [0, 2]}, "t_eval holds 2.0, outside t_span"),
        ({"t_eval": [1, 0]}, "t_eval must be sorted"),
        ({"args": 3}, "args must be a tuple"),
        ({"events": [3]}, r"events\[0\] must be a function"),
        ({"events": lambda t, y: y[0] > 0}, r"events\[0\] must return .* changes sign"),
        ({"breakpoints": [np.nan]}, "breakpoints must be finite"),
        ({"max_steps": 0}, "max_steps must be a whole number"),
    ],
)
def test_bad_arguments_are_named(change, named):
    arguments = {"f": lambda t, y: -y, "t_span": (0, 1), "y0": [1, 2]} | change
    with pytest.raises((ValueError, TypeError), match=named):
        tm.solve(**arguments)
