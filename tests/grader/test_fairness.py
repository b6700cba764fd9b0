"""Right work gets its marks, and the feedback shows where wrong work went wrong."""

import html
import signal
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from tests.grader.samples import (
    FULL,
    RIGHT,
    SECRET,
    answered,
    cell_named,
    one_each,
    points,
    saved,
)
from timemarch_grader.intake.master import read_master
from timemarch_grader.intake.submission import read_submission
from timemarch_grader.marks.marking import Marker
from timemarch_grader.running import supervisor

pytestmark = pytest.mark.slow
ALL = {"q1": 3, "q2": 4}


def mark(master, notebook):
    work = read_submission(saved(notebook), master)
    return Marker(master, supervisor.Limits(), None).mark(work, "a")


def with_cells(notebook, **sources):
    """Add a cell after each of the named cells."""
    for name, source in sources.items():
        after = notebook.cells.index(
            cell_named(notebook, name.replace("given", "given-1"))
        )
        notebook.cells.insert(after + 1, new_code_cell(source))
    return notebook


def with_tests(master_path, tmp_path, **sources):
    notebook = nbformat.read(master_path, as_version=4)
    for cell in notebook.cells:
        name = cell.metadata.get("nbgrader", {}).get("grade_id")
        cell.source = sources.get(name, cell.source)
    nbformat.write(notebook, tmp_path / master_path.name)
    return read_master(tmp_path / master_path.name)


def test_tests_and_student_do_not_disturb_each_others_names(master_path, tmp_path):
    master = with_tests(
        master_path,
        tmp_path,
        q1_seen="shown, factor = 5, 2\nassert step(1, 1) == 0",
        q1_hidden="### BEGIN HIDDEN TESTS\nhelper = unseen = 0\n"
        "assert sum([factor, shown]) == 7\n### END HIDDEN TESTS",
    )
    notebook = answered(
        master,
        "a",
        q2="assert shown == 5 and 'unseen' not in dir()\n"
        "lifetime = factor() * helper() * unaided / RATE",
    )
    helpers = "factor = helper = lambda: 1\nunaided = sum = 1"
    marks = mark(master, with_cells(notebook, given=helpers))
    assert (marks.points, marks.status) == (ALL, "ok")


def test_a_given_name_may_be_reused_or_tried_with_another_value(master_path, tmp_path):
    test = "expect_close('slope', step(1, 1), 1 - RATE)"
    master = with_tests(
        master_path,
        tmp_path,
        q1="def step(y, h): ...",
        q1_seen=test,
        q1_hidden="assert step(0, 1) == 0",
    )
    tried = "RATE = 0.5\ndef step(y, h): return y - h * RATE * y"
    reused = "k, RATE = RATE, 'f'\ndef step(y, h): return y - h * k * y * len(RATE)"
    for answer in (tried, reused):
        assert mark(master, answered(master, "a", q1=answer)).points["q1"] == 3


def test_code_typed_into_given_cells_and_tests_is_run(master):
    notebook = answered(master, "a", q2="lifetime = math.pow(half(2 * RATE), -one)")
    given = cell_named(notebook, "given-1")
    given.source += "\n%matplotlib inline\nimport math"
    cell_named(notebook, "q1_seen").source += "\none = 1"
    cell_named(notebook, "q1_hidden").source += "\ndef half(x):\n    return x / 2"
    marks = mark(master, notebook)
    assert (marks.points, marks.status) == (ALL, "ok")


def test_cells_run_in_the_students_order(master):
    notebook = answered(
        master,
        "a",
        q1="def step(y, h):\n    return y - round(h * y * RATE * lifetime, 9)",
    )
    notebook.cells[2:7] = [*notebook.cells[5:7], *notebook.cells[2:5]]
    marks = mark(master, with_cells(notebook, q1_seen="step = step(1, 1)"))
    assert (marks.points, marks.status) == (ALL, "ok")


def test_a_helper_below_the_tests_still_counts(master):
    notebook = answered(master, "a", q1="def step(y, h):\n    return kept(h) * y")
    marks = mark(master, with_cells(notebook, q1_hidden="kept = lambda h: 1 - h"))
    assert (marks.points, marks.remarks) == (ALL, {})


def test_a_missing_module_costs_nothing_else_and_asks_for_a_look(master):
    notebook = answered(master, "a", q2="lifetime = math.pow(RATE, -1)")
    colab = "from google.colab import drive\ndrive.mount('x')\nimport math"
    marks = mark(master, with_cells(notebook, given=colab))
    assert marks.points == ALL
    assert marks.status.startswith("check: added cell 1 after given-1: ModuleNotFound")


def test_an_unknown_name_asks_for_a_look_only_in_attempted_work(master):
    notebook = answered(master, "a", q1="step = lambda y, h: gone(y)")
    cell_named(notebook, "q2").source = cell_named(master.blank, "q2").source
    marks = mark(master, notebook)
    assert marks.status == "check: q1: NameError: name 'gone' is not defined"
    assert marks.remarks["q2"] == ["Not answered."]


def test_files_beside_the_notebook_are_used_and_listed(master, grade, out):
    answer = "from tools.mine import one\nlifetime = one / RATE"
    files = {
        "a/work/1-decay.ipynb": saved(answered(master, "a", q2=answer)),
        "a/work/tools/mine.py": b"one = int(open('one.txt').read())",
        "a/work/one.txt": b"1",
        "a/work/numpy.py": b"raise SystemExit",
        "loose.py": b"one = 1",
    }
    row = grade(files, {"a": "A"})["a"]
    assert points(row) == FULL
    assert row["status"] == "ok: handed in with numpy.py, one.txt, mine.py"
    assert "loose.py" in (out / "unmatched.csv").read_text()


def test_a_test_that_ends_in_a_number_gives_partial_credit(master_path, tmp_path):
    master = with_tests(master_path, tmp_path, q2_hidden="lifetime * RATE * 4")
    for share, earned, status in [(1, 4, "ok"), (0.25, 1, "ok"), (2, 0, "check")]:
        marks = mark(master, answered(master, "a", q2=f"lifetime = {share} / RATE"))
        assert marks.points["q2"] == pytest.approx(earned)
        assert marks.status.startswith(status)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_a_worker_interrupted_in_mid_cell_is_graded_again(master, tmp_path):
    once = tmp_path / "interrupted"
    answer = (
        f"import os, pathlib, time\nonce = pathlib.Path({str(once)!r})\n"
        "if not once.exists():\n    once.touch()\n"
        f"    os.kill(os.getpid(), {signal.SIGINT:d})\n    time.sleep(9)\n"
    )
    marks = mark(master, answered(master, "a", q2=answer + RIGHT["q2"]))
    assert once.exists() and (marks.points, marks.status) == (ALL, "ok")


def test_a_result_with_a_crash_is_flagged_and_not_kept(master, grade, tmp_path):
    crash = tmp_path / "crash"
    crash.touch()
    answer = f"import os\nif os.path.exists({str(crash)!r}): raise KeyboardInterrupt\n"
    files = one_each({"a": answered(master, "a", q2=answer + RIGHT["q2"])})
    row = grade(files, options=["--no-sandbox"])["a"]
    assert row["status"].startswith("check: q2 was interrupted")
    crash.unlink()
    assert points(grade(files, options=["--no-sandbox"])["a"]) == FULL


@pytest.mark.parametrize(
    "answer",
    [
        RIGHT["q1"] + "\nr = input()",
        "h = float(input('h? '))\n" + RIGHT["q1"],
        RIGHT["q1"] + "\nwhile True:\n    try: r = int(input())\n"
        "    except Exception: continue",
    ],
)
def test_a_function_beside_a_call_of_input_is_marked(master, answer):
    marks = mark(master, answered(master, "a", q1=answer))
    assert marks.points == ALL and marks.status.startswith("check: q1 called input()")


def test_feedback_shows_the_code_the_line_and_the_measurement(master, grade, out):
    answer = "def step(y, h):\n    rest = 1 - h\n    return y * rest / (y != 2)"
    notebook = answered(master, "a", q1=answer, q2="x = 1\nlifetime = (")
    grade(one_each({"a": notebook}))
    page = html.unescape((out / "feedback" / "a.html").read_text(encoding="utf-8"))
    assert "Line 4 of q1 stopped with ZeroDivisionError" in page
    assert "<mark>  4      return y * rest / (y != 2)" in page
    assert "<mark>  3  lifetime = (" in page
    assert "one step: measured 0.5, expected 0.5" in page
    assert SECRET not in page and "step(2.0" not in page
