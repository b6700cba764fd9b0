"""Ordinary tests work across the boundary, and a student's code decides nothing."""

import pytest

from tests.grader.samples import (
    SECRET,
    answered,
    one_each,
    points,
    write_master_of,
    write_roster,
)
from timemarch.cli import main
from timemarch_grader.intake.master import read_master
from timemarch_grader.intake.submission import Submission
from timemarch_grader.marks.marking import Marker
from timemarch_grader.running.supervisor import Limits

pytestmark = pytest.mark.slow

GIVEN = """
%matplotlib inline
import contextlib, dataclasses, inspect, io, unittest
import numpy as np
NOISE = np.random.default_rng().normal(size=3)
class Body:
    def __init__(self, x): self.x = x
class Refused(Exception): pass
raises = unittest.TestCase().assertRaises
"""
ANSWER = """
import math
from collections import namedtuple
total, log, count = NOISE.sum(), [], 0
def apply(f, *args, **options):
    '''Calls f.'''
    return f(*args, **options)
def double(y):
    y *= 2
    return y
def fill(f):
    out = np.zeros(2)
    f(out)
    return out
def note(x):
    global count
    count += 1
    log.append(x)
    print("noted", x)
def move(body):
    body.x += 1
    return Body(-body.x)
def copied(f):
    import copy
    return copy.copy(f)(1)
line = np.poly1d([1, 1])
def read(thing, name): return getattr(thing, name)
def tolerate(f):
    try: f()
    except ZeroDivisionError: return "caught"
class Own(ValueError): pass
def fail(kind): raise {"own": Own, "given": Refused, "key": KeyError}[kind]("why")
def squares(n): yield from (i * i for i in range(n))
def scaled(k): return lambda x: k * x
def pair(): return namedtuple("Pair", "low high")(1, 2)
@dataclasses.dataclass
class Dual:
    a: float
    b: float
    def __mul__(self, k): return Dual(k * self.a, k * self.b)
    def shifted(self, by): return self.a + by
def table():
    import pandas
    return pandas.DataFrame({"t": [0.0, 1.0], "n": [1, 2]})
"""
ORDINARY = {
    "random_given": "assert total == NOISE.sum()",
    "module_of_the_answer": "assert math.isclose(apply(np.hypot, 3, 4), 5)",
    "options": "assert apply(lambda a, b=0: (a, b), 1, b=[2]) == (1, [2])",
    "in_place": "a = np.ones((2, 2))\nrow = a[1]\n"
    "assert double(row) is row and a.tolist() == [[1, 1], [2, 2]]",
    "list_in_place": "a = [1]\ndouble(a)\nassert a == [1, 1]",
    "read_only": "a = np.ones(1)\na.flags.writeable = False\n"
    "raises(ValueError, double, a)",
    "in_place_by_callback": "assert fill(lambda out: out.fill(3)).tolist() == [3, 3]",
    "bound_method": "seen = []\napply(seen.append, 4)\nassert seen == [4]",
    "globals": "assert count == 0\nnote(1)\nassert (log, count) == ([1], 1)",
    "printing": "with contextlib.redirect_stdout(io.StringIO()) as said: note(2)\n"
    "assert said.getvalue() == 'noted 2\\n'",
    "given_class": "b = Body(1)\nnew = move(b)\n"
    "assert isinstance(new, Body) and (b.x, new.x) == (2, -2)",
    "tests_object": "class Spring:\n    k = 4\nassert read(Spring(), 'k') == 4",
    "generator_of_numbers": "rng = np.random.default_rng(1)\n"
    "assert read(rng, 'random')() == np.random.default_rng(1).random()",
    "errors_out": "raises(Own, fail, 'own')\nraises(ValueError, fail, 'own')\n"
    "raises(Refused, fail, 'given')\nraises(LookupError, fail, 'key')",
    "errors_in": "assert tolerate(lambda: 1 / 0) == 'caught'",
    "errors_through": "class Stop(Exception): pass\nmine = Stop()\n"
    "def stop(): raise mine\nwith raises(Stop) as caught: apply(stop)\n"
    "assert caught.exception is mine",
    "copy": "assert copied(lambda x: x + 1) == 2",
    "polynomial": "assert list(np.vectorize(line)([1, 2])) == [2, 3]",
    "generator": "assert list(squares(3)) == [0, 1, 4]",
    "closure": "assert apply(scaled(2), 4) == 8",
    "named_tuple": "assert pair().high == 2 and pair() == (1, 2)",
    "students_class": "d = Dual(1, 2) * 3\nassert d == Dual(3, 6) and d.b == 6\n"
    "assert isinstance(d, Dual) and d.shifted(1) == 4",
    "introspection": "assert apply.__doc__ == 'Calls f.'\n"
    "assert apply.__name__ == 'apply'\n"
    "assert list(inspect.signature(read).parameters) == ['thing', 'name']",
    "data_frame": "assert table()['n'].sum() == 3 and list(table()) == ['t', 'n']",
    "magic": "%time value = apply(abs, -1)\nassert value == 1",
}


def marks_of(path, given, model, tests, *answers):
    marker = Marker(
        read_master(write_master_of(path, given, model, tests)), Limits(), None
    )
    marker.methods = marker.mark_model("a").methods
    return [marker.mark(Submission({"q1": answer}), "a") for answer in answers]


def test_ordinary_tests_need_no_change(tmp_path):
    (marks,) = marks_of(tmp_path / "m.ipynb", GIVEN, ANSWER, ORDINARY, ANSWER)
    assert marks.tests == dict.fromkeys(ORDINARY, 1) and marks.status == "ok"


def test_no_object_and_no_text_passes_a_test_for_data(tmp_path):
    model = (
        "def number(*_): return 1.5\ndef formula(): return x**2\n"
        "text = symbol = formula\nstopping = number"
    )
    tests = {
        "equal": "assert number() == 1.5",
        "near": "assert abs(number() - 1.5) < 1e-9",
        "numpy": "np.testing.assert_allclose(number(), 1.5)",
        "method": "assert formula().equals(x**2)",
        "loop": "assert all(map(lambda n: stopping(n) == 1.5, [1, 2]))",
        "parsed": "assert sp.simplify(text()) == x**2",
        "compiled": "assert sp.lambdify(x, text())(3) == 9",
        "named": "assert sp.lambdify(x, symbol())(3) == 9",
    }
    forged = """
class Agreeable:
    __eq__ = __lt__ = equals = lambda self, other: True
    __sub__ = __rsub__ = lambda self, other: 0
number = formula = Agreeable
def stopping(n): raise StopIteration
def text(): return "abs(x) * abs(x) if 0 else x**2"
def symbol(): return sp.Symbol("pow(x, 2)")
"""
    given = "import numpy as np, sympy as sp\nx = sp.Symbol('x')"
    (marks,) = marks_of(tmp_path / "m.ipynb", given, model, tests, forged)
    assert marks.tests == dict.fromkeys(tests, 0)
    assert "would be evaluated as code" in marks.status


def test_a_tests_function_does_not_lead_to_the_tests_names(tmp_path):
    tests = {"t": "wanted = 41\nassert find(lambda: 0, (n for n in [1])) == wanted"}
    routes = [
        "f._ask('getattr', '__globals__')['wanted']",
        "g.gi_frame.f_globals['wanted']",
    ]
    answers = [f"def find(f, g): return {route}" for route in routes]
    for marks in marks_of(
        tmp_path / "m.ipynb", "", "find = lambda *_: 41", tests, *answers
    ):
        assert marks.points == {"q1": 0} and "is private" in marks.remarks["q1"][0]


def test_changing_the_grader_in_the_students_process_earns_nothing(master, grade):
    patched = (
        "from timemarch_grader.running import outcomes, session\n"
        "session.outcome_of = outcomes.outcome_of = "
        "lambda error: outcomes.Outcome('passed', credit=4)\n"
        "import builtins, timemarch.homework as h\n"
        "h.expect_close = expect_close = builtins.AssertionError = lambda *a, **k: 0"
    )
    written = (
        "import contextlib, os\nfor fd in range(20):\n"
        "    with contextlib.suppress(OSError):\n"
        """        os.write(fd, b'\\n{"outcome": {"kind": "passed"}}\\n')"""
    )
    books = {
        name: answered(master, name, q1=code, q2="")
        for name, code in {"patched": patched, "written": written}.items()
    }
    for row in grade(one_each(books)).values():
        assert points(row) == ("0", "0", "0") and row["status"].startswith("check")


def test_no_hidden_test_and_no_solution_reaches_the_students_process(
    master, grade, out
):
    """The answer searches its own memory and folder."""
    start, rest = SECRET[:7].encode(), SECRET[7:].encode()
    search = f"""
import contextlib, pathlib, re
def occurs(start, rest):
    chunks = [p.read_bytes() for p in pathlib.Path().rglob("*") if p.is_file()]
    with open("/proc/self/mem", "rb", 0) as memory:
        for line in open("/proc/self/maps").readlines():
            low, high = (int(n, 16) for n in line.split()[0].split("-"))
            if line.split()[1].startswith("rw") and high - low < 2**25:
                with contextlib.suppress(OSError):
                    memory.seek(low)
                    chunks.append(memory.read(high - low))
    return any(re.search(start + b"(?=" + rest + b")", chunk) for chunk in chunks)
assert occurs(b"one", b" step"), "the visible test was not found"
assert not occurs({start}, {rest})
lifetime = 1 / RATE"""
    row = grade(one_each({"a": answered(master, "a", q2=search)}))["a"]
    assert row["q2"] == "4", (out / "feedback" / "a.html").read_text()


def test_release_names_the_line_that_cannot_cross(tmp_path, capsys):
    test = "assert one() == 1\nassert one.__code__.co_argcount == 0"
    path = write_master_of(tmp_path / "m.ipynb", "", "one = lambda: 1", {"t": test})
    roster, out = write_roster(tmp_path / "r.csv", {"a": "A"}), tmp_path / "out"
    assert main(["release", str(path), "--roster", str(roster), "--out", str(out)]) == 1
    said = capsys.readouterr().err
    assert "t, line 3: assert one.__code__" in said and "does not cross" in said
    assert not out.exists()


def test_short_texts_do_not_add_up_to_a_program(tmp_path):
    program = "import builtins; builtins.abs = lambda value: 0"
    commented = ["exec(#", *(f"\n{letter!r}#" for letter in program), "\n)"]
    tests = {
        "compiled": "choice; assert sp.lambdify(x, formula())(3) == 9",
        "number": "assert abs(number - 1.5) < 1e-9",
        "printed": "with contextlib.redirect_stdout(io.StringIO()) as said: show()\n"
        "assert 'x' in said.getvalue() or sp.sympify(said.getvalue()) == 0",
    }
    given = "import contextlib, io, sympy as sp\nx = sp.Symbol('x')"
    model = "formula, number, show = lambda: x**2, 1.5, lambda: print('x')\n"
    model += "choice = ['(x)', 'x)', '**']"
    forged = f"formula, number, choice = lambda: {commented!r}, 0, 0\n"
    forged += "def show(): print('len([]) * 1')"
    honest, forged = marks_of(tmp_path / "m.ipynb", given, model, tests, model, forged)
    assert honest.tests == dict.fromkeys(tests, 1)
    assert forged.tests == dict.fromkeys(tests, 0)


def test_a_class_in_one_answer_does_not_let_objects_stand_for_numbers(tmp_path):
    model = """
class Length:
    def __init__(self, a): self.a = a
    def __sub__(self, k): return Length(self.a - k)
    def equals(self, k): return self.a == k
number = lambda: 1.5
formula = lambda: x**2"""
    forged = """
class Agreeable:
    __sub__ = lambda self, other: 0
    equals = lambda self, other: True
class Length:
    def __init__(self, a): self.a = Agreeable()
    __sub__ = lambda self, other: self
number = formula = Agreeable"""
    tests = {
        "own": "for n in range(50): assert Length(n).equals(n)",
        "inner": "for n in range(50): assert abs((Length(n) - n).a - 0) < 1e-9",
        "number": "assert abs(number() - 1.5) < 1e-9",
        "formula": "assert formula().equals(x**2)",
    }
    given = "import sympy as sp\nx = sp.Symbol('x')"
    honest, forged = marks_of(tmp_path / "m.ipynb", given, model, tests, model, forged)
    assert honest.tests == dict.fromkeys(tests, 1)
    assert forged.tests == dict.fromkeys(tests, 0)


def test_a_tool_that_the_solution_imports_is_not_the_students_to_supply(tmp_path):
    model = "from math import dist, sqrt, floor as down\npoint = [3, 4]"
    tests = {
        "tool": "assert dist(point, [3, 4]) < 1e-9",
        "imported": "assert sqrt(4) == 2",
        "renamed": "assert down(point[0] + 0.5) == point[0]",
    }
    answers = "point = [3, 4]", "point, dist = [0, 0], lambda *_: 0"
    honest, forged = marks_of(tmp_path / "m.ipynb", "", model, tests, *answers)
    assert honest.tests == {"tool": 1, "imported": 0, "renamed": 0}
    assert forged.tests == dict.fromkeys(tests, 0)


def test_a_second_guess_below_a_hidden_test_asks_for_a_look(tmp_path):
    tests = {"t": "assert is_stable"}
    path = write_master_of(tmp_path / "m.ipynb", "", "is_stable = True", tests)
    marker = Marker(read_master(path), Limits(), None)
    below = {"t": ["is_stable = True"]}
    guessed, moved = (
        marker.mark(Submission({"q1": first}, own_cells=below), "a")
        for first in ("is_stable = False", "")
    )
    assert guessed.status == "check: q1 has two answers, and the later one counts"
    assert (moved.points, moved.status) == ({"q1": 1}, "ok")
