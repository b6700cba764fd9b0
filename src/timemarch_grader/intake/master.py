"""A master notebook in nbgrader's format, and the copy that a student gets."""

import copy
import json
import re
import symtable
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from nbgrader import preprocessors, utils

from timemarch_grader import ClassroomError

FORMAT = 1
ID_LINE = re.compile(r"^STUDENT_ID = (.*)$", re.M)
MARKER = re.compile(r"(?:#|<!--) ?\[(?:answer|given|test) ([\w.-]+)\]")
_RUBRIC = re.compile(r"^.*BEGIN MARK SCHEME.*\n((?s:.*?))^.*END MARK SCHEME.*$", re.M)
_AUTOTEST = re.compile(r"^\s*#+\s*(?:HASHED\s+)?AUTOTEST\b", re.M)
_OWN_COLUMNS = ("id", "name", "status", "total")


@dataclass(frozen=True)
class Cell:
    """A cell that grading knows.

    Attributes:
        role: "given" code, an "answer" in code, a "test", or a "written" answer.
        question: The answer cell to which it belongs; "" for given code.
        blank: Its source as a student receives it.
    """

    name: str
    role: str
    question: str
    is_code: bool
    source: str
    blank: str
    points: float

    @property
    def has_hidden_part(self) -> bool:
        """Whether a student must not see this test's source or tracebacks."""
        return "BEGIN HIDDEN TESTS" in self.source

    @property
    def rubric(self) -> str:
        """The mark scheme of a written answer."""
        found = _RUBRIC.search(self.source)
        return found[1].strip() if found else ""


@dataclass
class Master:
    """A checked master. `points` has the automatically marked questions."""

    name: str
    blank: NotebookNode
    cells: list[Cell]
    points: dict[str, float] = field(default_factory=dict)

    def copy_for(self, student_id: str) -> NotebookNode:
        """The notebook to hand out, with this student's id in it."""
        notebook = copy.deepcopy(self.blank)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.source = with_id(cell.source, student_id)
        stamp = {"format": FORMAT, "assignment": self.name, "student": student_id}
        notebook.metadata["timemarch"] = stamp
        return notebook

    @property
    def by_hand(self) -> list[Cell]:
        """The answers that the lecturer marks."""
        return [cell for cell in self.cells if cell.role == "written"]

    def prose(self) -> list[tuple[str, str]]:
        """Each cell of the master's own text, with the answer that it leads up to."""
        pending: list[str] = []
        texts: list[tuple[str, str]] = []
        for cell in self.blank.cells:
            if utils.is_solution(cell):
                name = cell.metadata.nbgrader.get("grade_id", "")
                texts += [(text, name) for text in pending]
                pending = []
            elif cell.cell_type != "code":
                pending.append(cell.source)
        return texts + [(text, "") for text in pending]

    def answer_names(self) -> list[str]:
        """The global names that the model answers assign, which students may too."""
        sources = (
            cell.source
            for cell in self.cells
            if cell.role in ("answer", "written") and cell.is_code
        )
        tables = (
            symtable.symtable(TransformerManager().transform_cell(s), "", "exec")
            for s in sources
        )
        return sorted(
            {
                s.get_name()
                for table in tables
                for s in table.get_symbols()
                if s.is_assigned()
            }
        )


def with_id(source: str, student_id: str) -> str:
    """`source` with the id in its `STUDENT_ID = ...` line, if it has one."""
    return ID_LINE.sub(
        lambda _: f"STUDENT_ID = {json.dumps(student_id, ensure_ascii=False)}", source
    )


def read_master(path: Path) -> Master:
    """Read a master, and refuse one that would leak or could not be marked."""
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ClassroomError(f"{path} is not a notebook: {error!s:.100}") from None
    if "timemarch" in notebook.metadata:
        raise ClassroomError(f"{path} is a student's copy, not a master")
    try:
        blank = _blanked(notebook)
        master = Master(path.stem, blank, _classified(notebook, blank))
        master.answer_names()
    except (RuntimeError, SyntaxError, KeyError) as error:
        raise ClassroomError(f"{path}: {error}") from None
    for cell in master.cells:
        if cell.role == "test":
            master.points[cell.question] = (
                master.points.get(cell.question, 0) + cell.points
            )
    if not any(cell.role in ("test", "written") for cell in master.cells):
        raise ClassroomError(f"{path} has no cells that nbgrader marks as graded")
    return master


def _blanked(master: NotebookNode) -> NotebookNode:
    notebook = copy.deepcopy(master)
    for step in (
        preprocessors.ClearMarkScheme(enforce_metadata=False),
        preprocessors.ClearSolutions(),
        preprocessors.ClearHiddenTests(),
        preprocessors.LockCells(),
        preprocessors.ClearOutput(),
    ):
        notebook, _ = step.preprocess(notebook, {"nbgrader": {}})
    # Other metadata can hold the model answer's results, such as widget states.
    kept = {
        key: master.metadata[key] for key in ("kernelspec",) if key in master.metadata
    }
    notebook.metadata, notebook.nbformat_minor = nbformat.from_dict(kept), 5
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        if utils.is_solution(cell):
            cell.pop("attachments", None)
    return notebook


def _classified(master: NotebookNode, blank: NotebookNode) -> list[Cell]:
    """Name the cells, and write each name into the blank cell's first line too.

    Editors lose metadata, but they keep comments.
    """
    cells: list[Cell] = []
    question = ""
    for index, (cell, released) in enumerate(zip(master.cells, blank.cells)):
        is_code, details = cell.cell_type == "code", cell.metadata.get("nbgrader", {})
        if not (is_code or utils.is_solution(cell)):
            if utils.is_task(cell):
                raise RuntimeError(
                    "task cells are not supported: use a manually graded answer"
                )
            continue
        name = details.get("grade_id") or f"given-{index}"
        if utils.is_solution(cell):
            role, tag = "written" if utils.is_grade(cell) else "answer", "answer"
            question = name if is_code else question
        else:
            role = tag = "test" if utils.is_grade(cell) else "given"
        if not re.fullmatch(r"\w[\w.-]*", name) or name in (
            *_OWN_COLUMNS,
            *(c.name for c in cells),
        ):
            raise RuntimeError(
                f"the cell id {name!r} is repeated, reserved or not a plain word"
            )
        if is_code and _AUTOTEST.search(cell.source):
            raise RuntimeError(
                f"{name} uses AUTOTEST, which is not supported: write the test out"
            )
        marker = f"[{tag} {name}]" + (" Keep this line." if tag == "answer" else "")
        first_line = f"# {marker}" if is_code else f"<!-- {marker} -->\n"
        if not released.source.startswith("%%"):  # a cell magic must come first
            released.source = f"{first_line}\n{released.source}"
        owner = {"given": "", "test": question or name}.get(role, name)
        points = float(details.get("points", 0))
        cells.append(
            Cell(name, role, owner, is_code, cell.source, released.source, points)
        )
    return cells
