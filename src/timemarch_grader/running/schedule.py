"""Decides what runs when: the student's cells in their order, and the master's."""

import re
from dataclasses import replace

from timemarch_grader.intake.master import Cell, Master, with_id
from timemarch_grader.intake.submission import Submission, own_cell_name


def schedule(master: Master, work: Submission, student_id: str) -> list[Cell]:
    """The cells to run, each with the source that is to be run.

    A question's tests run together, where the notebook has the first of them. If the
    student added cells after that, they come again: a test counts at its best.
    """
    cells = {cell.name: cell for cell in master.cells if cell.is_code}
    names = list(cells)
    steps: list[Cell] = []
    begun: set[str] = set()
    untested = ""  # the question whose tests have not seen the latest code

    def add_own_cells(after: str) -> None:
        for number, source in enumerate(work.own_cells.get(after, []), start=1):
            name = own_cell_name(after, number)
            steps.append(Cell(name, "own", name, True, _from_line_1(source), "", 0))

    def add(cell: Cell) -> None:
        for earlier in map(cells.__getitem__, names[: names.index(cell.name)]):
            if earlier.role == "given" and earlier.name not in begun:
                add(earlier)
        begun.add(cell.name)
        is_students = cell.role in ("answer", "written")
        source = (
            work.answers.get(cell.name, "")
            if is_students
            else with_id(cell.source, student_id)
        )
        steps.append(replace(cell, source=_from_line_1(source)))

    def add_tests(question: str) -> None:
        for cell in cells.values():
            if cell.role == "test" and cell.question == question:
                add(cell)

    add_own_cells("")
    for name in _in_order(names, work):
        cell = cells[name]
        if cell.role in ("answer", "written"):
            add_tests(untested)
            add(cell)
            untested = name
        elif cell.role == "given":
            if name not in begun:
                add(cell)
        elif name not in begun and cell.question in (untested, name):
            add_tests(cell.question)
            untested = ""
        add_own_cells(name)
        if cell.role == "test" and name in begun and name in work.own_cells:
            untested = untested or cell.question
    add_tests(untested)
    return steps


def _in_order(names: list[str], work: Submission) -> list[str]:
    """As in the notebook, with each cell that it lacks after its usual predecessor."""
    order = list(dict.fromkeys(work.order))
    for index, name in enumerate(names):
        if name not in order:
            order.insert(order.index(names[index - 1]) + 1 if index else 0, name)
    return order


def _from_line_1(source: str) -> str:
    """IPython drops blank lines at the top, which would shift an error's line."""
    return re.sub(r"\A\s*\n", "", source)
