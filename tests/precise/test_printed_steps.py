"""The steps that Chapters 7, 8, 11 and 12 print behave as the package's own do."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import timemarch as tm
from timemarch.qss import Requantization, Snapshot, SynchronousRule, rules
from timemarch.qss.methods import METHODS

t, x, v, w = sp.symbols("t x v w")


def printed():
    """What the chapters' cells of algorithms define, as a reader's notebook has it."""
    scope = {"np": np, "Array": tm.Array, "Rhs": tm.Rhs, "Callable": list}
    scope |= {
        "Snapshot": Snapshot,
        "Requantization": Requantization,
        "Band": rules.Band,
    }
    scope |= {"until_meeting": rules.until_meeting, "__name__": "__main__"}
    for number in ("07", "08", "11", "12"):
        (path,) = (Path(__file__).parents[2] / "book").glob(f"{number}-*.ipynb")
        for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
            source, origin = "".join(cell["source"]), cell["metadata"].get("origin", "")
            if origin.startswith(("timemarch.qss", "timemarch.precise")):
                exec(source, scope)
            elif source.startswith("def our_step"):
                exec(source.split("\n\n\n")[0], scope)
    return scope


PRINTED = printed()


def outcome(solve, **options):
    """The states, or the words of the refusal."""
    try:
        return solve(**options).y
    except (ValueError, tm.IntegrationError) as error:
        return str(error).partition(": ")[2] or str(error)


def assert_alike(solve, is_refused, named, own):
    expected, found = outcome(solve, **named), outcome(solve, **own)
    assert isinstance(expected, str) == is_refused
    if is_refused:
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    ("f", "is_refused"),
    [({x: v, v: -x - 5 * v}, False), (lambda t, y: np.sqrt(y - 0.6) - 3, True)],
)
def test_quantized_rules(name, f, is_refused):
    if name == "mcqss":
        own = SynchronousRule(PRINTED[name])
    else:
        own = replace(
            METHODS[name], requantize=PRINTED[METHODS[name].requantize.__name__]
        )
    solve = partial(tm.solve_qss, f, (0, 2), [1, 1], quantum=0.02)
    assert_alike(solve, is_refused, {"method": name}, {"method": own})


@pytest.mark.parametrize(("sign", "is_refused"), [(-1, False), (1, True)])
def test_taylor(sign, is_refused):
    own = {"method": PRINTED["taylor_step"], "controller": PRINTED["taylor_step_size"]}
    solve = partial(tm.solve_taylor, {x: sign * x**2}, (0, 2), 1, tol=1e-9)
    assert_alike(solve, is_refused, {}, own)


@pytest.mark.parametrize(
    ("equations", "is_refused"),
    [
        ({x: v, v: sp.cos(t) - x - x**3}, False),
        ({x: 3 * x**2, v: v}, True),
        ({x: 1000 * (v**2 - x), v: -v}, True),
        ({x: (1e8 - 1) * x + 1e8 * v, v: -1e8 * x - (1e8 + 1) * v}, True),
    ],
)
def test_itti(equations, is_refused):
    own = {"method": PRINTED["our_step"], "quadrature": PRINTED["romberg_rule"]}
    own["increment"] = PRINTED["precise_increment"]
    solve = partial(tm.solve_itti, equations, (0, 2), [1, 1], time=t, step=0.1)
    assert_alike(solve, is_refused, {}, own)


@pytest.mark.parametrize("name", ["linear", "hermite"])
@pytest.mark.parametrize(("step", "is_refused"), [(0.1, False), (2, True)])
def test_delayed_pieces(name, step, is_refused):
    solve = partial(tm.solve_itti, {x: -w}, (0, 4), 1, step=step, lagged={w: (x, 1)})
    own = {"interpolation": PRINTED[f"{name}_piece"]}
    assert_alike(solve, is_refused, {"interpolation": name}, own)
