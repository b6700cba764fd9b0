"""Brings the chapters to their committed form: `make sync`.

A cell whose metadata has an `origin` is rewritten from that object of the package.
A cell's `anchor` becomes its id, to which a link can point.
Outputs are removed, and the tags in `FOLDS` are made to fold their cell.
Figures, definitions and theorems that have a number are counted again.
"""

import copy
import hashlib
import inspect
import pkgutil
import sys
import textwrap
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from tools.numbering import chapter_number, renumber

BOOK = Path(__file__).parent.parent / "book"

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}

FOLDS = {
    "figure": ("hide-input", "the plotting code"),
    "solution": ("hide-cell", "the solution's code and result"),
    "checks": ("hide-cell", "further checks"),
    "setup": ("hide-cell", "the imports"),
}


def chapters() -> list[Path]:
    """The book's notebooks, in order."""
    return sorted(BOOK.glob("[0-9]*.ipynb"))


def numbered_chapter(number: str) -> Path:
    """The chapter that `N=…` asks for; a wrong number ends the command."""
    for path in chapters():
        if path.name.startswith(f"{number:0>2}-"):
            return path
    sys.exit(f"Choose N=… from: {', '.join(path.stem for path in chapters())}")


def source_of(origin: str) -> str:
    """The source of the object with this dotted name."""
    return textwrap.dedent(inspect.getsource(pkgutil.resolve_name(origin))).rstrip()


def synced(notebook: NotebookNode, chapter: int | None = None) -> NotebookNode:
    """A copy of `notebook` in its committed form."""
    result = copy.deepcopy(notebook)
    if chapter is not None:
        renumber(result, chapter)
    result.metadata, result.nbformat_minor = nbformat.from_dict(METADATA), 5
    ids: set[str] = set()
    for cell in result.cells:
        cell.metadata = nbformat.from_dict(_cell_metadata(cell.metadata))
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            if "origin" in cell.metadata:
                cell.source = source_of(cell.metadata.origin)
        # Ids that follow from the text keep a round trip through Jupytext out of diffs.
        cell.id = cell.metadata.get("anchor") or _digest(cell.source)
        while cell.id in ids:
            cell.id = _digest(cell.id)
        ids.add(cell.id)
    return result


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _cell_metadata(old: NotebookNode) -> dict[str, object]:
    new = {key: old[key] for key in ("origin", "anchor", "slideshow") if key in old}
    tags = set(old.get("tags", ()))
    for tag, (fold, what) in FOLDS.items():
        if tag in tags:
            tags.add(fold)
            new["jupyter"] = {"source_hidden": True}
            new["mystnb"] = {
                "code_prompt_show": f"Show {what}",
                "code_prompt_hide": f"Hide {what}",
            }
    return {**new, "tags": sorted(tags)} if tags else new


def main(paths: list[Path]) -> None:
    """Rewrite the notebooks that are not in their committed form."""
    for path in paths:
        notebook = nbformat.read(path, as_version=4)
        if (wanted := synced(notebook, chapter_number(path.name))) != notebook:
            nbformat.write(wanted, path)
            print(f"rewrote {path.name}")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or chapters())
