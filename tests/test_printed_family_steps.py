"""The steps that Chapters 10, 12, 13, 14, 18 and 20 print act as their named twins."""

import json
import pkgutil
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy import sparse

import timemarch as tm
from timemarch.models import BouncingBall, DampedBar

BOOK = Path(__file__).parents[1] / "book"


@cache
def printed(chapter, module):
    """The functions of `module` that the chapter prints, defined from its cells."""
    namespace, module = {}, f"timemarch.{module}"
    scope = dict(vars(pkgutil.resolve_name(module)), __name__="__main__")
    (path,) = BOOK.glob(f"{chapter}-*.ipynb")
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        home, _, name = cell["metadata"].get("origin", "").rpartition(".")
        if home == module:
            exec("".join(cell["source"]), scope)
            namespace[name] = scope[name]
    return namespace


def outcome(run):
    """All that a reader can see of a run, or of its refusal."""
    try:
        result = run()
    except tm.IntegrationError as error:
        result = error.partial
    except ValueError as error:
        return "refused", str(error)
    return result.reason, result.message, result.y.tolist(), result.nfev, result.nlu


def assert_twins(run, named, own, expected="end"):
    first, second = outcome(partial(run, named)), outcome(partial(run, own))
    assert first == second and first[0] == expected


@pytest.mark.parametrize("name", ["moreau_jean", "paoli_schatzman"])
def test_contact(name):
    run = partial(tm.solve_contact, BouncingBall(), (0, 2), [1, 0], step=0.01)
    assert_twins(run, name, printed(10, "hybrid.time_stepping")[name])


@pytest.mark.parametrize(("power", "expected"), [(1, "end"), (2, "failed")])
def test_delay(power, expected):
    def run(options):
        f = lambda t, y, lagged: y**power * lagged[0]  # noqa: E731
        return tm.solve_dde(f, (0, 1.5), 1, [1], rtol=1e-3, **options)

    own = printed(12, "delay.step")["delay_step"]
    assert_twins(run, {}, {"method": own}, expected)


@pytest.mark.parametrize(("coupling", "expected"), [(0, "end"), (1, "refused")])
@pytest.mark.parametrize("name", ["symplectic_euler", "verlet", "composition4"])
def test_hamiltonian(name, coupling, expected):
    q, p = sp.symbols("q p")
    H = p**2 * (1 + coupling * q**2) / 2 - sp.cos(q)
    run = partial(
        tm.solve_hamiltonian, H, (0, 2), [1, 0], coordinates=q, momenta=p, step=0.1
    )
    assert_twins(run, name, printed(13, "symplectic.steps")[f"{name}_step"], expected)


@pytest.mark.parametrize(
    ("name", "bar", "expected"),
    [
        ("box", DampedBar(), "end"),
        ("implicit_euler", DampedBar(), "end"),
        ("conformal_box", DampedBar(law="viscous"), "end"),
        ("conformal_box", DampedBar(), "refused"),
        ("conformal_box", DampedBar(15, law="viscous"), "refused"),
    ],
)
def test_bar(name, bar, expected):
    def run(scheme):
        return tm.solve_bar(bar, (0, 1), step=0.1, cells=20, scheme=scheme)

    steps = printed("case-5", "bar.steps") | printed(14, "bar.steps")
    assert_twins(run, name, steps[f"{name}_step"], expected)


@pytest.mark.parametrize(("damping", "expected"), [(0, "end"), (1, "refused")])
def test_rattle(damping, expected):
    t = sp.Symbol("t")
    x, z = sp.Function("x")(t), sp.Function("z")(t)
    pendulum = tm.lagrange(
        (x.diff(t) ** 2 + z.diff(t) ** 2) / 2 - z,
        [x, z],
        forces={x: -damping * x.diff(t)},
        constraints=x**2 + z**2 - 1,
    )
    run = partial(tm.solve_constrained, pendulum, (0, 1), [1, 0, 0, 0], step=0.1)
    own = printed(18, "constrained.steps")["rattle_step"]
    assert_twins(run, "rattle", own, expected)


def chain(count=2000):
    K = sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(count, count))
    return tm.Structure(np.ones(count), 0.01 * K, K)


SPRING = tm.Structure(1, 0, 1)
WALL = tm.Structure(1, 0, 0, internal=lambda x: 1e4 * np.maximum(x - 2, 0))


@pytest.mark.parametrize(
    ("name", "structure", "options", "expected"),
    [
        *(
            (name, chain(), {"step": 0.5}, "end")
            for name in ("newmark", "wilson", "houbolt", "generalized_alpha")
        ),
        ("central_difference", chain(), {"step": 0.5}, "end"),
        ("central_difference", chain(), {"step": 1.25}, "refused"),
        ("central_difference", SPRING, {"step": 2.5}, "refused"),
        ("central_difference", tm.Structure([1, 0], 0, [1, 1]), {"step": 1}, "refused"),
        ("generalized_alpha", SPRING, {"step": 0.1, "rho": 3}, "refused"),
        ("newmark", SPRING, {"step": 1, "gamma": 0.3}, "failed"),
        ("wilson", SPRING, {"step": 5, "theta": 1}, "refused"),
        ("newmark", WALL, {"step": 0.125}, "failed"),
    ],
)
def test_structure(name, structure, options, expected):
    y0 = np.ones(2 * structure.size)
    run = partial(tm.solve_structure, structure, (0, 5), y0, **options)
    assert_twins(run, name, printed(20, "structural.steps")[f"{name}_step"], expected)
