"""Figures, definitions and theorems are numbered in order, in chapters that opt in."""

import ast
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from timemarch_book.syllabus import label_of
from tools.numbering import BOX, FIGURE, KINDS, renumber
from tools.sync import notebooks

every_chapter = pytest.mark.parametrize("path", notebooks(), ids=lambda path: path.stem)
DRAWING = ("tm.show", "tm.explore", "tm.animate")


def text_of(path):
    return "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)


@every_chapter
def test_the_numbers_run_in_order(path):
    for target in (FIGURE, BOX):
        found = [match[2] for match in target.finditer(text_of(path))]
        wanted = [f"{label_of(path.name)}.{n + 1}" for n in range(len(found))]
        assert found == wanted, "run make sync"


@every_chapter
def test_a_label_ofs_all_its_figures_and_boxes_or_none(path):
    text = text_of(path)
    if BOX.search(text):
        assert not re.findall(rf"^> \*\*(?:{KINDS})(?! \d).*", text, re.M)
    if FIGURE.search(text):
        assert [
            ast.unparse(call)
            for cell in nbformat.read(path, as_version=4).cells
            if cell.cell_type == "code"
            and "solution" not in cell.metadata.get("tags", ())
            for call in ast.walk(ast.parse(cell.source))
            if isinstance(call, ast.Call) and ast.unparse(call.func) in DRAWING
            if "number" not in [keyword.arg for keyword in call.keywords]
        ] == []


@every_chapter
def test_a_mention_of_the_chapters_own_figure_or_box_has_a_target(path):
    text = text_of(path)
    targets = {f"Figure {match[2]}" for match in FIGURE.finditer(text)}
    targets |= {match[1].strip("> *") + f" {match[2]}" for match in BOX.finditer(text)}
    own = rf"\b(?:Figure|{KINDS}) {label_of(path.name)}\.\d+"
    prose = text.partition("## Further reading")[0]  # that cites other books' numbers
    assert not targets or set(re.findall(own, prose)) <= targets


def test_mentions_follow_when_a_figure_and_a_box_are_inserted():
    def sources(new, first, second):
        return [
            f"> **Definition {new} (New).** Text.",
            f"> **Theorem {first}.** Figures {first} and {second}, Figure 3.1, (2.1).",
            f"By Theorem {first}, 2.1 is in Figure {second}.",
            "\n".join(f'tm.show(f, c, number="{n}")' for n in (new, first, second)),
        ]

    *prose, code = sources("?", "2.1", "2.2")
    notebook = new_notebook(cells=[*map(new_markdown_cell, prose), new_code_cell(code)])
    renumber(notebook, "2")
    assert [cell.source for cell in notebook.cells] == sources("2.1", "2.2", "2.3")
