"""Checks stop a batch run, and only tell a person at the keyboard."""

import subprocess
import sys

import nbformat
import numpy as np
import pytest
import sympy as sp
from jupyter_client.manager import run_kernel

import timemarch as tm
from tests.book.building import build, small_book
from timemarch.homework import CheckFailed
from tools.sync import chapters, labelled

x = sp.Symbol("x")


@pytest.mark.parametrize(
    ("check", "report"),
    [
        (
            lambda: tm.expect_close("order", [4.0, 2.0], 4, atol=0.1),
            "order: measured [4 2], expected [4 4] within 0.1",
        ),
        (
            lambda: tm.expect_close("y", np.arange(99) == 50, 0, atol=1e-9),
            "y (the worst of 99 values): measured 1, expected 0 within 1e-09",
        ),
        (
            lambda: tm.expect_close("y", [*np.zeros(20), np.nan], 0, atol=1),
            "y (the worst of 21 values): measured nan, expected 0 within 1",
        ),
        (
            lambda: tm.expect_close("y", 1 + 1e-8, 1, atol=1e-12),
            "y: measured 1.00000001, expected 1 within 1e-12",
        ),
        (
            lambda: tm.expect_close("y", [], 0, atol=1),
            "y: the shape is (0,), expected ()",
        ),
        (
            lambda: tm.expect_between("angle", 1.7, low=1.8),
            "angle: measured 1.7, expected at least 1.8",
        ),
        (
            lambda: tm.expect_between("n", range(20), high=5),
            "n: measured 20 values from 0 to 19, expected at most 5",
        ),
        (
            lambda: tm.expect_equal("growth", 1 + x, 1 + x**2),
            "growth: found x + 1, expected x**2 + 1",
        ),
        (
            lambda: tm.expect_equal("counts", np.array([1, 2]), (1, 3)),
            "counts: found [1, 2], expected [1, 3]",
        ),
        (
            lambda: tm.expect_error("blow-up", lambda: None),
            "blow-up: no error, expected IntegrationError",
        ),
        (
            lambda: tm.expect_error("1/0", lambda: 1 / 0, ArithmeticError, "large"),
            "1/0: found 'division by zero', expected 'large'",
        ),
    ],
)
def test_in_a_script_a_failed_check_raises_and_explains(check, report):
    with pytest.raises(CheckFailed) as failure:
        check()
    assert str(failure.value) == report


@pytest.fixture(scope="module")
def run_cell():
    """Sends code as JupyterLab does, and returns its status and its outputs."""

    def run(code, allow_stdin=True):
        messages = []
        reply = client.execute_interactive(
            code, allow_stdin=allow_stdin, output_hook=messages.append, timeout=120
        )
        kinds = ("stream", "display_data", "error")
        outputs = [m["content"] for m in messages if m["msg_type"] in kinds]
        return reply["content"]["status"], outputs

    with run_kernel() as client:
        run("import timemarch as tm; from timemarch import homework")
        yield run


def test_a_person_gets_a_notice_and_the_cell_goes_on(run_cell):
    code = "tm.expect_between('<b>angle', 1, low=2); print('the figure')"
    status, (notice, rest) = run_cell(code)
    assert (status, rest["text"]) == ("ok", "the figure\n")
    assert (
        "&lt;b&gt;angle: measured 1, expected at least 2" in notice["data"]["text/html"]
    )
    assert run_cell(code, allow_stdin=False)[0] == "error"


def test_an_assignments_test_gives_its_verdict_in_one_line(run_cell):
    _, (passed,) = run_cell("homework.expect_close('speed', 2.0, 2, atol=0.1)")
    assert passed["text"] == "✓ speed: measured 2, expected 2 within 0.1\n"
    status, (failed,) = run_cell("homework.expect_close('speed', 3.0, 2, atol=0.1)")
    assert status == "error"
    assert failed["traceback"] == ["✗ speed: measured 3, expected 2 within 0.1"]


@pytest.fixture
def wrong_rk4(tmp_path):
    """A book of Chapter 2's code, with weights that leave RK4 second order."""
    notebook = nbformat.read(labelled("2", chapters()), as_version=4)
    notebook.cells = [
        cell
        for cell in notebook.cells
        if cell.cell_type == "code"
        and not {"figure", "checks"} & set(cell.metadata.get("tags", ()))
        # The order must catch it, without the step that was taken by hand.
        and "march(" not in cell.source
    ]
    right, wrong = "[1 / 6, 1 / 3, 1 / 3, 1 / 6]", "[1 / 4, 1 / 4, 1 / 4, 1 / 4]"
    tableaux = next(cell for cell in notebook.cells if right in cell.source)
    tableaux.source = tableaux.source.replace(right, wrong)
    return small_book(tmp_path, steps=[cell.source for cell in notebook.cells])


def test_a_wrong_rk4_weight_fails_nbmake(wrong_rk4):
    command = [sys.executable, "-m", "pytest", "--nbmake", "steps.ipynb"]
    result = subprocess.run(command, cwd=wrong_rk4, capture_output=True, text=True)
    assert result.returncode == 1 and "order" in result.stdout.rpartition("✗")[2]


def test_a_wrong_rk4_weight_fails_the_build(wrong_rk4):
    result = build(wrong_rk4)
    assert result.returncode == 1 and "steps FAILED" in result.stdout
    assert "order" in result.stdout.rpartition("✗")[2].splitlines()[0]


def test_a_solutions_output_is_folded_for_a_person_only(run_cell):
    run_cell("tm.use_style(); tm.use_style()")
    code = "# Solution of Exercise 1.1\nprint('<b>'); tm.table({'x': ''}, [['y']]); 42"
    _, (output,) = run_cell(code)
    html = output["data"]["text/html"]
    assert html.startswith("<details><summary") and "✗" not in html
    assert html.index("&lt;b&gt;") < html.index("<table") < html.index(">42<")
    assert run_cell(code, allow_stdin=False)[1][0]["text"] == "<b>\n"


def test_a_fold_hides_neither_a_failure_nor_the_next_cell(run_cell):
    code = "# Further checks\ntm.expect_equal('one', 1, 2); 1 / 0"
    run_cell("tm.use_style()")
    status, (error, fold) = run_cell(code)
    assert (status, error["ename"]) == ("error", "ZeroDivisionError")
    assert "(✗ a check fails)</summary>" in fold["data"]["text/html"]
    assert run_cell("print('next')")[1][0]["text"] == "next\n"
