"""Keeps a chapter's figures and boxes numbered in the order in which they stand."""

import re
from collections import Counter

from nbformat import NotebookNode

from timemarch_book.syllabus import LABEL

KINDS = "Definition|Theorem|Lemma|Corollary"
NUMBER = rf"{LABEL}\.\d+"
FIGURE = re.compile(rf'(\bnumber=")({NUMBER}|\?)(")')
BOX = re.compile(rf"^(> \*\*(?:{KINDS}) )({NUMBER}|\?)([ .])", re.M)


def renumber(notebook: NotebookNode, label: str) -> None:
    """Count the figures and the boxes, and make this chapter's mentions follow."""
    for target, cell_type, words in (
        (FIGURE, "code", "Figure"),
        (BOX, "markdown", KINDS),
    ):
        cells = [cell for cell in notebook.cells if cell.cell_type == cell_type]
        old = [found[2] for cell in cells for found in target.finditer(cell.source)]
        new = [f"{label}.{n}" for n in range(1, len(old) + 1)]
        once = {number for number, count in Counter(old).items() if count == 1}
        moves = {a: b for a, b in zip(old, new) if a in once}
        for cell in notebook.cells:
            # That section cites the numbers of other books.
            if not cell.source.startswith("## Further reading"):
                cell.source = _follow(cell.source, words, moves)
        _write(cells, target, new)


def _follow(text: str, words: str, moves: dict[str, str]) -> str:
    def moved(mention: re.Match[str]) -> str:
        return re.sub(NUMBER, lambda n: moves.get(n[0], n[0]), mention[0])

    one, more = rf"\s{NUMBER}", rf"(?:(?:, | and | to ){NUMBER})*"
    return re.sub(rf"\b(?:{words})(?:{one}|s{one}{more})", moved, text)


def _write(cells: list[NotebookNode], target: re.Pattern[str], new: list[str]) -> None:
    numbers = iter(new)
    for cell in cells:
        cell.source = target.sub(lambda m: m[1] + next(numbers) + m[3], cell.source)
