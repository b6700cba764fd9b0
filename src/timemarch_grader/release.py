"""`timemarch release`: one personal notebook for each student, or one for all."""

import io
import zipfile
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from timemarch_grader import ClassroomError
from timemarch_grader.intake.master import Master
from timemarch_grader.intake.roster import Student
from timemarch_grader.marks.marking import Marker
from timemarch_grader.reports.bundles import start_from_roster
from timemarch_grader.running.sandbox import NoSandbox, require_sandbox
from timemarch_grader.running.supervisor import Limits

NO_ID = "type your id here"
_INSTRUCTION = (
    "**First make this notebook yours.** In the line that sets `STUDENT_ID`, replace "
    f"`{NO_ID}` with your student id. Keep the quotation marks, and any zeros at the "
    "start. Your own numbers follow from it."
)


def require_gradable(master: Master, student_id: str, limits: Limits) -> None:
    """Refuse a master whose tests fail on its own answers, before it goes out."""
    try:
        sandbox = require_sandbox()
    except NoSandbox:
        sandbox = None  # only the lecturer's own code runs
    Marker(master, limits, sandbox).mark_model(student_id)


def release(master: Master, students: list[Student], out: Path) -> list[Path]:
    """Write `out/<id>/<assignment>.ipynb`. A file that differs is never replaced."""
    name = f"{master.name}.ipynb"
    return _write(
        {out / s.file_name / name: _saved(master.copy_for(s.id)) for s in students}
    )


def release_shared(master: Master, out: Path) -> Path:
    """Write one notebook for the whole class, into which each types their own id."""
    notebook = master.copy_for(NO_ID)
    notebook.metadata["timemarch"]["student"] = ""
    notebook.cells.insert(0, nbformat.v4.new_markdown_cell(_INSTRUCTION, id="your-id"))
    return _write({out / f"{master.name}.ipynb": _saved(notebook)})[0]


def zip_name(master: Master) -> str:
    """The name of the archive that `release_as_zip` writes."""
    return f"{master.name}-for-upload.zip"


def release_as_zip(master: Master, students: list[Student], out: Path) -> Path | None:
    """The personal copies for a platform's bulk upload, if the roster allows one."""
    starts = {s: start[1] for s in students if (start := start_from_roster(s))}
    if not starts:
        return None
    file, path = io.BytesIO(), out / zip_name(master)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for student, prefix in starts.items():
            notebook = _saved(master.copy_for(student.id))
            archive.writestr(f"{prefix}{master.name}.ipynb", notebook)
    path.write_bytes(file.getvalue())
    return path


def _saved(notebook: NotebookNode) -> bytes:
    return (nbformat.writes(notebook) + "\n").encode()


def _write(copies: dict[Path, bytes]) -> list[Path]:
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise ClassroomError(
                f"{path} exists and differs; it may hold a student's work. Nothing "
                "was written. Choose another --out."
            )
    for path, content in copies.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return list(copies)
