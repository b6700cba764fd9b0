"""Every chapter runs with live widgets, and a reader may rerun any cell afterwards."""

import nbformat
import pytest

from tests.book.running import cells_that_change_when_rerun
from tools.sync import BOOK, notebooks


@pytest.mark.parametrize("path", notebooks(), ids=lambda path: path.stem)
def test_a_chapter_runs_and_each_cell_gives_the_same_again(path):
    notebook = nbformat.read(path, as_version=4)
    assert cells_that_change_when_rerun(notebook, BOOK) == []


def test_a_cell_that_a_later_one_disturbs_is_found(tmp_path):
    sources = ["steps = [1]", "print(steps)", "steps.append(2)", "print('the end')"]
    cells = list(map(nbformat.v4.new_code_cell, sources))
    notebook = nbformat.v4.new_notebook(cells=cells)
    assert cells_that_change_when_rerun(notebook, tmp_path) == [1]
