"""Names and packs files so that a platform's bulk upload finds each one's student."""

import re
import zipfile

import nbformat

from timemarch_grader.intake.matching import Claim, StudentFiles
from timemarch_grader.intake.platforms import PLATFORMS, Platform
from timemarch_grader.intake.roster import Student
from timemarch_grader.intake.tables import storable
from timemarch_grader.marks.folder import Folder
from timemarch_grader.reports.pages import feedback_name


def start_from_roster(student: Student) -> tuple[Platform, str] | None:
    """How a file's name must start for a bulk upload, if the roster suffices for it."""
    for platform in PLATFORMS:
        if platform.feedback_start and platform.name in student.keys:
            # Moodle splits at underscores, and skips a name that starts with . or ~.
            name = " ".join(re.findall(r"[^\W_]+", student.name))
            key = student.keys[platform.name]
            return platform, platform.feedback_start.format(name=name, key=key)
    return None


def write_feedback_zip(
    folder: Folder, submissions_by_student: dict[Student, StudentFiles]
) -> None:
    """Each student's feedback, named so that the platform's bulk upload finds them."""
    starts = {
        s: start
        for s, handed_in in submissions_by_student.items()
        if (start := _start(s, handed_in))
    }
    if not starts:
        return
    with (
        folder.writing("upload/feedback.zip") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        for student, (platform, prefix) in starts.items():
            page = (folder.root / feedback_name(student)).read_text(encoding="utf-8")
            is_notebook = platform.feedback.endswith(".ipynb")
            archive.writestr(
                zipfile.ZipInfo(storable(prefix) + platform.feedback),
                _as_notebook(page) if is_notebook else page,
                zipfile.ZIP_DEFLATED,
            )
    left = [
        s.id
        for s, handed_in in submissions_by_student.items()
        if handed_in.entries and s not in starts
    ]
    folder.say(
        f"{folder.root / 'upload/feedback.zip'} is for {len(starts)} of them."
        + f" Send it yourself to {', '.join(left)}." * bool(left)
    )


def _start(student: Student, handed_in: StudentFiles) -> tuple[Platform, str] | None:
    if start := start_from_roster(student):
        return start
    # Feedback must not go to the account of a partner, or of a doubtful match.
    files = [e.file for e in handed_in.entries if e.claim == Claim.PATH] or [
        file for file in handed_in.others if file.match.candidates == {student}
    ]
    matches = [file.match for file in files]
    newest = max(
        matches, key=lambda c: (c.is_late, len(c.start), c.start), default=None
    )
    if newest and newest.platform and newest.platform.feedback:
        return newest.platform, newest.start
    return None


def _as_notebook(page: str) -> str:
    body = page[page.index("<h1>") : page.rindex("</body>")]
    output = nbformat.v4.new_output("display_data", {"text/html": body})
    cell = nbformat.v4.new_code_cell("# Your feedback", outputs=[output], id="feedback")
    return str(nbformat.writes(nbformat.v4.new_notebook(cells=[cell])))
