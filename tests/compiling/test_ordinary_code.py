"""Ordinary code compiles, or the message names the line and what to change."""

from collections import namedtuple
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import timemarch as tm

TIMES, INTEGERS = np.arange(4.0), np.array([[0, 1], [-2, 0]])
OUT, RATES, LISTED = np.zeros(2), {"k": 1.0}, [1.0, 2.0]
helpers = ModuleType("helpers")
exec("K = 2.0\ndef rate(t):\n    return K * t", vars(helpers))


def solve(f, *args, compiled=True):
    options = {"step": 0.25, "args": args, "compiled": compiled}
    return tm.solve(f, (0, 1), [1.0, 0.5], "euler", **options)


def interp(t):
    return np.interp(t, TIMES, TIMES**2)


@dataclass
class Spring:
    k: float = 2.0

    @property
    def omega(self):
        return self.k**0.5

    def force(self, x, scale=1.0):
        return -scale * self.omega**2 * x

    def rhs(self, t, y):
        return y[1], self.force(y[0], scale=3.0) + self.force(y[1])


class Plain:
    gravity = 9.81

    def __init__(self):
        self._spring, self.notes = Spring(3), {"unused": None}

    def __call__(self, t, y):
        return y[1], self._spring.force(y[0]) - self.gravity


def products(t, y):
    solved = np.linalg.solve(INTEGERS, y)
    return INTEGERS @ y + np.dot(y, INTEGERS) + INTEGERS.dot(y) + solved


def with_objects(t, y, a, b, listed):
    return -a.k * b.k * y * listed


ORDINARY = {
    "helpers": (lambda t, y: -interp(t) * helpers.rate(t) * y,),
    "integer matrix": (products,),
    "dataclass": (Spring().rhs,),
    "plain class": (Plain(),),
    "objects": (with_objects, SimpleNamespace(k=2), namedtuple("P", "k")(3), [1, 2]),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_code_compiles(name):
    plain, fast = (solve(*ORDINARY[name], compiled=c) for c in (False, True))
    np.testing.assert_allclose(fast.y, plain.y, rtol=1e-13)


def test_a_helper_in_a_module_is_not_stale(monkeypatch):
    for rate in (1.0, 3.0):
        monkeypatch.setattr(helpers, "K", rate)
        run = solve(lambda t, y: (helpers.rate(1.0), 0.0))
        assert run.y_final[0] == 1 + rate


def into_a_global(t, y):
    OUT[0] = y[1]
    return OUT


def updates_a_global(t, y):
    out = OUT
    out *= y
    return out


class Counter:
    calls = 0

    def rhs(self, t, y):
        self.calls += 1
        return -y


def looked_up(k):
    return RATES["k"] * k


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        ((lambda t, y, p: -p["k"] * y, RATES), "the parameter p: it is a dict"),
        ((into_a_global,), r"writes into a global array.*line \d+.*OUT\[0\] = y\[1\]"),
        ((updates_a_global,), r"writes into a global array.*out \*= y"),
        ((Counter().rhs,), r"assigns to the attribute calls.*self.calls \+= 1"),
        ((lambda t, y: looked_up(2) * y,), r"the global RATES.*return RATES\["),
        ((lambda t, y, k: (k + k) * y, np.int8([99, 1])), "int8 overflows"),
        ((lambda t, y: sum(x for x in y) * y,), "square brackets"),
        ((lambda t, y: LISTED[0] * y,), r"LISTED\[0\]"),
        ((lambda t, y, k: (2 * k)[0] * y, LISTED), "Pass a NumPy array instead"),
        ((lambda t, y: np.tri(2, like=y) @ y,), r"line \d+ of test_ordinary_code.py"),
    ],
)
def test_a_refusal_names_the_line_and_the_change(problem, words):
    with pytest.raises(tm.CompilationError, match=f"(?s){words}"):
        solve(*problem)
