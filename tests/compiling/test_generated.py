"""Generated right-hand sides give the plain result when compiled, or are refused."""

import math
import random

import numpy as np
import pytest

import timemarch as tm

SLICES = [["1:", ":-1", "-2::-1", ":0:-1"], ["::2", "1::2", ":3", "2:5"], [":", "::-1"]]


def integer(choose, depth):
    if depth == 0:
        return choose(["n", "k", "-7", "2", "int(9 * t)", "int(y[1] > 0)", "big"])
    a, b = (f"({integer(choose, depth - 1)})" for _ in range(2))
    forms = ["{} + {}", "{} - {}", "{} * {}", "{} // 4 + {}", "{} % n - {}"]
    return choose([*forms, "abs({}) ** 2 - {}", "sum(({}, {}))"]).format(a, b)


def number(choose, depth):
    """An expression that stays finite, in floats, comparisons, integers and a table."""
    if depth == 0:
        entry = f"{choose('aby')}[{choose(range(-6, 6))}]"
        whole = f"({integer(choose, 1)}) % 5"
        return choose([entry, entry, "t", "10**-n", "table[int(3 * t)]", whole])
    a, b = (f"({number(choose, depth - 1)})" for _ in range(2))
    sums = ["{} + {}", "{} - {}", "{} * {}", "{} / (2 + {} ** 2)", "max({}, {})"]
    logic = ["1.0 * ({} > 0.1) * ({} < 0.3)", "2 * ({} > 0.1) + ({} < 0.3)"]
    others = ["math.atan({}) + abs({})", "{} if t < 0.4 else {}"]
    return choose([*sums, *logic, *others]).format(a, b)


def statement(choose):
    alike = choose(SLICES)
    target, u, v = (
        f"{choose(names)}[{choose(alike)}]" for names in ("ab", "aab", "by")
    )
    update = choose(["=", "+=", "-=", "*="])
    return choose(
        [
            f"{target} {update} {u}",
            f"{target} {update} {u}",
            f"{target} {update} np.sin({u} - {v})",
            f"{target} {update} 0.5 * (({u} > 0.1) + ({v} < 0.3))",
            f"np.subtract({u}, {v}, {target})",
            f"{choose('ab')}[{choose(range(6))}] {update} {number(choose, 2)}",
            f"{choose('ab')}[{choose(range(6))}] += {number(choose, 1)}",
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_generated_right_hand_sides(seed):
    choose = random.Random(seed).choice
    alias = choose(["a", "a[::-1]", "y", "y.copy()"])
    lines = ["a = 1.0 * y", f"b = {alias}", *(statement(choose) for _ in range(6))]
    source = "\n    ".join(["def f(t, y, k):", *lines, "return np.tanh(a + b - y)"])
    scope = {"math": math, "np": np, "n": 3, "big": 2**61 + 1, "table": np.arange(4.0)}
    exec(source, scope)
    problem = scope["f"], (0, 1), np.linspace(-0.9, 1, 6), "euler"
    plain = tm.solve(*problem, step=0.125, args=(2,))
    try:
        fast = tm.solve(*problem, step=0.125, args=(2,), compiled=True)
    except tm.IntegrationError as error:
        assert "big" in source and "64-bit integer" in str(error)
    else:
        np.testing.assert_allclose(fast.y, plain.y, 1e-11, 1e-12, err_msg=source)
