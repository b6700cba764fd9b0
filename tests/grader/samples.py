"""A small master, and helpers that play the student."""

import csv
import json
from pathlib import Path

import nbformat
import openpyxl
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

SECRET = "PLANTED-SECRET"
FULL = ("3", "4", "7")
ROSTERS = Path(__file__).with_name("rosters")

GIVEN = """from timemarch.homework import expect_close, personal_number, unaided

STUDENT_ID = "practice"
RATE = personal_number(STUDENT_ID, "rate", 1, 9)"""


def graded(new_cell, source, name, *, solution=False, points=None):
    details = {"grade_id": name, "solution": solution, "grade": points is not None}
    details |= {"locked": not solution, "schema_version": 3}
    if points is not None:
        details["points"] = points
    return new_cell(source, metadata={"nbgrader": details})


def write_master(path):
    solution = "### BEGIN SOLUTION\n{0}  # " + SECRET + "\n### END SOLUTION"
    hidden = "### BEGIN HIDDEN TESTS\n{0}  # " + SECRET + "\n### END HIDDEN TESTS"
    step = "def step(y, h):\n    " + solution.replace("\n", "\n    ").format(
        "return y - h * y"
    )
    step_test = 'with unaided():\n    expect_close("one step", step(1.0, 0.5), 0.5)'
    rubric = (
        f"{SECRET}\n\n=== BEGIN MARK SCHEME ===\n"
        f"Says why. {SECRET}\n=== END MARK SCHEME ==="
    )
    cells = [
        new_markdown_cell("# Decay"),
        new_code_cell(GIVEN),
        graded(new_code_cell, step, "q1", solution=True),
        graded(new_code_cell, step_test, "q1_seen", points=1),
        graded(
            new_code_cell,
            hidden.format(f'with unaided(): assert step(2.0, 0.25) == 1.5, "{SECRET}"'),
            "q1_hidden",
            points=2,
        ),
        graded(
            new_code_cell, solution.format("lifetime = 1 / RATE"), "q2", solution=True
        ),
        graded(
            new_code_cell,
            hidden.format('expect_close("lifetime", lifetime, 1 / RATE, rtol=1e-9)'),
            "q2_hidden",
            points=4,
        ),
        graded(new_markdown_cell, rubric, "q3", solution=True, points=3),
    ]
    cells[2].outputs = [nbformat.v4.new_output("stream", text=SECRET)]
    nbformat.write(new_notebook(cells=cells), path)
    return path


def write_master_of(path, given, answer, tests):
    """A master with one question, and `tests` as hidden tests of one point each."""
    solution = f"### BEGIN SOLUTION\n{answer}\n### END SOLUTION"
    cells = [
        new_code_cell(f"{GIVEN}\n{given}"),
        graded(new_code_cell, solution, "q1", solution=True),
    ]
    for name, test in tests.items():
        hidden = f"### BEGIN HIDDEN TESTS\n{test}\n### END HIDDEN TESTS"
        cells.append(graded(new_code_cell, hidden, name, points=1))
    nbformat.write(new_notebook(cells=cells), path)
    return path


RIGHT = {
    "q1": "def step(y, h):\n    return y * (1 - h)",
    "q2": "lifetime = 1 / RATE",
    "q3": "Because.",
}


def cell_named(notebook, name):
    return next(cell for cell in notebook["cells"] if f" {name}]" in cell["source"])


def answered(master, student_id, **answers):
    """A released notebook with the right answers, but for those given."""
    notebook = master.copy_for(student_id)
    for name, source in (RIGHT | answers).items():
        cell = cell_named(notebook, name)
        cell.source = cell.source.splitlines()[0] + "\n" + source
    return notebook


def saved(notebook):
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def write_roster(path, names):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "name"), *names.items()])
    return path


def read_grades(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def one_each(notebooks):
    return {
        f"{name}/1-decay.ipynb": saved(notebook) for name, notebook in notebooks.items()
    }


def points(row):
    return row["q1"], row["q2"], row["total"]


def enter(out, question, student_id, sheet="written", **entries):
    """Type into a row of written.xlsx, and return the row as it then is."""
    workbook = openpyxl.load_workbook(out / "written.xlsx")
    headings, *rows = workbook[sheet].rows
    row = next(r for r in rows if (r[0].value, r[1].value) == (question, student_id))
    cells = {heading.value: cell for heading, cell in zip(headings, row)}
    for heading, value in entries.items():
        cells[heading].value = value
    if entries:
        workbook.save(out / "written.xlsx")
    return {heading: cell.value for heading, cell in cells.items()}
