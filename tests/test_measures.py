import numpy as np
import pytest
from scipy.integrate import solve_ivp

import timemarch as tm


def decay(t, y):
    return -y


def test_work_precision_of_euler():
    runs = tm.work_precision(
        lambda h: tm.solve(decay, (0, 1), 1, "euler", step=h, t_eval=[0.5]),
        [0.1, 0.01],
        np.exp(-1),
    )
    assert runs.work.tolist() == [15, 111]  # a few calls test that f is not random
    np.testing.assert_allclose(runs.errors, np.exp(-1) - np.array([0.9**10, 0.99**100]))
    assert runs.work_for(np.sqrt(runs.errors.prod())) == pytest.approx(
        np.sqrt(15 * 111)
    )
    with pytest.raises(ValueError, match="outside the measured range"):
        runs.work_for(1e-9)


def test_failed_scipy_run_is_not_measured():
    with pytest.raises(ValueError, match="the run at setting 0.001 failed"):
        tm.work_precision(
            lambda tol: solve_ivp(lambda t, y: y**2, (0, 2), [1], rtol=tol), [1e-3], 0
        )


@pytest.mark.parametrize(
    ("steps", "errors", "words"),
    [
        ([1], [1], "steps must hold at least two different"),
        ([1, 1], [1, 2], "steps must hold at least two different"),
        ([1, 2], [0, 1], "errors must be positive"),
        ([1, 2], [1], "2 steps but 1 error"),
        ([1, 2], [1, np.nan], "errors must be finite"),
    ],
)
def test_observed_order_refuses_what_has_no_slope(steps, errors, words):
    with pytest.raises(ValueError, match=words):
        tm.observed_order(steps, errors)
