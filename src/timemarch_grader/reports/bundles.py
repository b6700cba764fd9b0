"""Names and packs files so that a platform's bulk upload finds each one's student."""

import re
import zipfile
from dataclasses import replace

import nbformat

from timemarch_grader.intake.master import Master
from timemarch_grader.intake.matching import Claim, StudentFiles
from timemarch_grader.intake.platforms import PLATFORMS, Platform
from timemarch_grader.intake.roster import Student
from timemarch_grader.intake.tables import storable
from timemarch_grader.marks.folder import Folder
from timemarch_grader.marks.results import Result
from timemarch_grader.reports.pages import WorkOf, feedback_page


def start_from_roster(student: Student) -> tuple[Platform, str] | None:
    """How a file's name must start for a bulk upload, if the roster suffices for it."""
    for platform in PLATFORMS:
        is_by_group = platform.numbers_groups and student.group
        if (
            platform.feedback_start
            and platform.name in student.keys
            and not is_by_group
        ):
            # Moodle splits at underscores, and skips a name that starts with . or ~.
            name = " ".join(re.findall(r"[^\W_]+", student.name))
            key = student.keys[platform.name]
            return platform, platform.feedback_start.format(name=name, key=key)
    return None


def write_feedback_zip(
    folder: Folder,
    master: Master,
    results: list[Result],
    submissions_by_student: dict[Student, StudentFiles],
    work_of: WorkOf,
) -> None:
    """The feedback, named so that the platform's bulk upload finds its students."""
    by_start: dict[tuple[Platform, str], list[Result]] = {}
    for result in results:
        if start := _start(result.student, submissions_by_student[result.student]):
            by_start.setdefault(start, []).append(result)
    if not by_start:
        return
    served: set[Student] = set()
    with (
        folder.writing("upload/feedback.zip") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        for (platform, prefix), members in by_start.items():
            if page := _common_page(master, members, work_of):
                is_notebook = platform.feedback.endswith(".ipynb")
                content = _as_notebook(page) if is_notebook else page
                archive.writestr(
                    zipfile.ZipInfo(storable(prefix) + platform.feedback),
                    content.encode(errors="replace"),
                    zipfile.ZIP_DEFLATED,
                )
                served |= {result.student for result in members}
    senders = (s for s, files in submissions_by_student.items() if files.entries)
    left = [student.id for student in senders if student not in served]
    folder.say(
        f"{folder.root / 'upload/feedback.zip'} is for {len(served)} of them."
        + f" Send it yourself to {', '.join(left)}." * bool(left)
    )


def _common_page(master: Master, members: list[Result], work_of: WorkOf) -> str:
    """A group's file reaches every member, so there is none if their marks differ."""
    shown = members[0].student
    if len(members) > 1:
        shown = Student("group work", shown.group)
    pages = {
        feedback_page(master, replace(result, student=shown), work_of(result.student))
        for result in members
    }
    return pages.pop() if len(pages) == 1 else ""


def _start(student: Student, handed_in: StudentFiles) -> tuple[Platform, str] | None:
    if start := start_from_roster(student):
        return start
    # Feedback must not go to the account of a partner, or of a doubtful match.
    own = [e.file for e in handed_in.entries if e.claim == Claim.PATH]
    anonymous = [e.file for e in handed_in.entries if e.file.match.anonymous_id]
    if len({file.match.anonymous_id for file in anonymous}) > 1:
        return None
    others = [f for f in handed_in.others if student in f.match.candidates]
    matches = [file.match for file in own or anonymous or others]
    newest = max(
        matches, key=lambda m: (m.is_late, len(m.start), m.start), default=None
    )
    if not (newest and newest.platform and newest.platform.feedback):
        return None
    # Moodle takes no upload for its default group, which has no number.
    has_number = re.search(r"\d_(assignsubmission_[a-z]+_)?$", newest.start)
    return (newest.platform, newest.start) if has_number else None


def _as_notebook(page: str) -> str:
    body = page[page.index("<h1>") : page.rindex("</body>")]
    output = nbformat.v4.new_output("display_data", {"text/html": body})
    cell = nbformat.v4.new_code_cell("# Your feedback", outputs=[output], id="feedback")
    return str(nbformat.writes(nbformat.v4.new_notebook(cells=[cell])))
