"""Arithmetic on static arrays is NumPy's, for sizes that vectors split differently."""

import numpy as np
import pytest

import timemarch as tm
from timemarch.compiling import jit
from timemarch.compiling.static_arrays import StaticArray, on_static_arrays


def mixture(A, y, z, out):
    rows = np.array((y, z, y * z))
    w = (2 - 1j) * (y + 1j * z) * (z - 0.5j)
    out[0] = (A @ (rows / 2 - y))[-1]
    out[1] = np.array((1.0, 2, 3)) @ rows
    out[2] = np.maximum(abs(w.real), w.imag) / np.size(rows)
    out[3] = (A @ np.transpose((A[0], A[2], A[1])) @ rows)[1]
    out[4] = y * np.vdot(rows, rows) + np.max(z) + np.argmax(y) + y @ z


@pytest.mark.parametrize("size", [1, 3, 8, 13])
def test_static_arrays_compute_what_arrays_do(size):
    random = np.random.default_rng(size)
    arrays = random.normal(size=(3, 3)), *random.normal(size=(2, size))
    found, expected = np.empty((2, 5, size))
    jit(on_static_arrays([mixture])[mixture])(*map(StaticArray, arrays), found)
    mixture(*arrays, expected)
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


def linear(t, y, A):
    return A @ y


@pytest.mark.parametrize("seed", range(6))
def test_the_elimination_pivots_whatever_the_order_of_the_rows(seed):
    random = np.random.default_rng(seed)
    rows = np.diag(10.0 ** random.uniform(-6, 6, 5))[random.permutation(5)]
    A = random.normal(size=(5, 5)) * (random.random((5, 5)) < 0.4) - 3 * np.eye(5)
    options = {"mass": rows, "args": (rows @ A,), "jac": rows @ A, "step": 0.5}
    problem = linear, (0, 2), np.ones(5), "radau5"
    plain, fast = (tm.solve(*problem, **options, compiled=c) for c in (False, True))
    np.testing.assert_allclose(fast.y, plain.y, rtol=0, atol=1e-10)
    assert fast.nfev == pytest.approx(plain.nfev, abs=3)  # Newton needs no more passes


@pytest.mark.parametrize("unit", [1e-20, 1.0, 1e12])
@pytest.mark.parametrize("atol", [1e-40, 1e-30])
def test_differences_need_no_scale_from_atol(unit, atol):
    def settling(t, y, unit):
        return 1e4 * (unit - y[0]), 1e4 * (y[0] - y[1]) - 1e-3 * y[1] ** 2 / unit

    options = {"step": 1.0, "args": (unit,), "atol": atol, "compiled": True}
    run = tm.solve(settling, (0, 5), [0, 0], "radau5", **options)
    np.testing.assert_allclose(run.y_final / unit, [1, 1 - 1e-7], rtol=1e-9)
