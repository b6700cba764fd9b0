"""Writes the pages: feedback, the written answers by question, and the summary.

Notebooks are read one at a time and pages are streamed, so no class is held in memory.
"""

import re
from collections.abc import Callable, Iterator
from importlib.metadata import distribution
from pathlib import Path

import jinja2

from timemarch_grader.intake.cells import unmarked
from timemarch_grader.intake.master import Cell, Master
from timemarch_grader.intake.roster import Student
from timemarch_grader.intake.submission import Submission
from timemarch_grader.marks.folder import Folder
from timemarch_grader.marks.results import Result
from timemarch_grader.marks.scoring import NO_SANDBOX
from timemarch_grader.reports.difficulty import scores_of_questions, scores_of_tests
from timemarch_grader.reports.rendering import Renderer
from timemarch_grader.running.schedule import schedule

WorkOf = Callable[[Student], Submission | None]
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("timemarch_grader.reports"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters["g"] = lambda number: "–" if number is None else f"{number:g}"
_PAGES.filters["unmarked"] = unmarked
_MATHJAX = "sphinx-mathjax-offline"


def feedback_name(student: Student) -> str:
    """Where in the marks folder a student's feedback is."""
    return f"feedback/{student.file_name}.html"


def feedback_page(master: Master, result: Result, work: Submission | None) -> str:
    """The feedback for one student."""
    cells = schedule(master, work, result.student.id) if work else []
    code = {c.name: c.source for c in cells if c.role not in ("given", "test")}
    template = _PAGES.get_template("feedback.html")
    return template.render(master=master, result=result, code=code)


def write_pages(
    folder: Folder, master: Master, results: list[Result], work_of: WorkOf
) -> None:
    """Write every page of a batch."""

    def write(name: str, template: str, **facts: object) -> None:
        with folder.writing(name) as file:
            for piece in _PAGES.get_template(template).generate(master=master, **facts):
                file.write(piece.encode(errors="replace"))

    def works() -> Iterator[tuple[Result, Submission | None]]:
        return ((result, work_of(result.student)) for result in results)

    for result, work in works():
        page = feedback_page(master, result, work)
        folder.write(feedback_name(result.student), page.encode(errors="replace"))
    if master.by_hand:
        _copy_mathjax(folder)
    renderer = Renderer(folder.root / "answers" / "figures")
    for cell in master.by_hand:
        write(
            f"answers/{cell.name}.html",
            "answers.html",
            cell=cell,
            works=works(),
            render=renderer,
            **_guidance(master, cell),
        )
    write(
        "summary.html",
        "summary.html",
        results=results,
        no_sandbox=NO_SANDBOX,
        unconfined=sum(NO_SANDBOX in result.marks.notes for result in results),
        questions=scores_of_questions(results),
        tests=scores_of_tests(master, results),
    )


def _guidance(master: Master, cell: Cell) -> dict[str, str]:
    """The question, its rubric and its model answer."""
    texts = [text for text, question in master.prose() if question == cell.name]
    return {
        "wording": texts[-1] if texts else "",
        "rubric": re.sub(r"(?m)^# ?", "", cell.rubric) if cell.is_code else cell.rubric,
        "model": re.sub(
            r"(?s)[^\n]*BEGIN MARK SCHEME.*END MARK SCHEME[^\n]*", "", cell.source
        ),
    }


def _copy_mathjax(folder: Folder) -> None:
    """The pages then need no network."""
    source = Path(str(distribution(_MATHJAX).locate_file(_MATHJAX))) / "static/mathjax"
    for name in ("tex-svg-full.js", "ui/safe.js"):
        folder.write(f"answers/mathjax/{name}", (source / name).read_bytes())
    settings = Path(__file__).with_name("templates") / "mathjax.js"
    folder.write("answers/mathjax/settings.js", settings.read_bytes())
