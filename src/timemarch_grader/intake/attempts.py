"""Chooses from a student's files the attempt that counts."""

from dataclasses import dataclass, field
from datetime import datetime

from timemarch_grader import ClassroomError
from timemarch_grader.intake.master import Master
from timemarch_grader.intake.matching import Claim, Entry, File, StudentFiles
from timemarch_grader.intake.platforms import DRAFT_STATUS, LATE_STATUS
from timemarch_grader.intake.roster import Student
from timemarch_grader.intake.submission import Submission, read_submission
from timemarch_grader.intake.uploads import LARGEST_FILE

MOST_LISTED = 10


@dataclass
class Attempt:
    """The notebook to grade and the files beside it, or why there is none."""

    entry: Entry | None = None
    beside: list[File] = field(default_factory=list)
    ungraded: str = ""
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def read(self, master: Master) -> Submission | None:
        """The work, with the files that its code may import or open."""
        if self.entry is None:
            return None
        notebook, bytes_left = self.entry.file, LARGEST_FILE
        work = read_submission(notebook.upload.read(), master)
        folder = notebook.match.file.removesuffix(notebook.name)
        for file in self.beside:
            try:
                content = file.upload.read()
                if (bytes_left := bytes_left - len(content)) < 0:
                    raise ClassroomError(f"over {LARGEST_FILE // 10**6} MB in all")
            except ClassroomError as error:
                work.doubts.append(f"{file.name} was left out: {error}")
                if bytes_left < 0:
                    break
            else:
                path = file.match.file
                is_below = path.startswith(folder)
                work.files[path.removeprefix(folder) if is_below else file.name] = (
                    content
                )
        return work


def choose(handed_in: StudentFiles, student: Student, due: datetime | None) -> Attempt:
    """The latest dated notebook among those with the strongest claim."""
    others = sorted(handed_in.others, key=lambda file: not file.is_other_assignment)
    if not handed_in.entries:
        reasons = "; ".join(f"{file.name}: {file.problem}" for file in others)
        if reasons or handed_in.elsewhere:
            ungraded = f"not graded: {reasons or 'no file is clearly this student’s'}"
            return Attempt(ungraded=ungraded, doubts=list(handed_in.elsewhere))
        return Attempt(ungraded="missing: no submission")
    claim = max(entry.claim for entry in handed_in.entries)
    competing = [entry for entry in handed_in.entries if entry.claim == claim]
    if len({entry.file.match.anonymous_id for entry in competing}) > 1:
        paths = ", ".join(entry.file.upload.path for entry in competing)
        return Attempt(ungraded=f"not graded: several students used this id: {paths}")
    # Neither an untouched handout nor a copy under another name displaces the work.
    competing = [entry for entry in competing if entry.file.fingerprints] or competing
    competing = [entry for entry in competing if not entry.file.is_renamed] or competing
    is_dated = all(entry.file.match.date for entry in competing)

    def time_of(file: File) -> tuple[datetime, bool]:
        return (is_dated and file.match.date) or datetime.min, file.match.is_late

    times = {time_of(entry.file) for entry in competing}
    latest = [entry for entry in competing if time_of(entry.file) == max(times)]
    if len({entry.file.content for entry in latest}) > 1:
        paths = ", ".join(entry.file.upload.path for entry in latest)
        return Attempt(
            ungraded=f"not graded: {len(latest)} different notebooks: {paths}"
        )

    entry, date = latest[0], latest[0].file.match.date
    attempt = Attempt(entry, doubts=list(entry.doubts), notes=list(entry.notes))
    if DRAFT_STATUS.search(student.status):
        attempt.doubts.append("the roster lists it as a draft that was not submitted")
    is_late = entry.file.match.is_late or LATE_STATUS.search(student.status)
    if is_late or (due and date and date > due):
        attempt.notes.append("late" + (f" ({date:%Y-%m-%d %H:%M})" if date else ""))
    if len(times) > 1:
        when = f" ({date:%Y-%m-%d %H:%M})" if date else ""
        attempt.notes.append(f"the latest of {len(times)} attempts counts{when}")
    attempt.notes += handed_in.elsewhere
    attempt.doubts += [
        f"{other.file.name} also names this student, and was not used"
        for other in handed_in.entries
        if claim > other.claim == Claim.PARTNER
        and other.file.content != entry.file.content
    ]
    for file in others:
        if file.is_other_assignment:
            attempt.doubts.append(f"{file.name} was not used: {file.problem}")
        elif time_of(file) > max(times):
            attempt.doubts.append(f"a later attempt has {file.name}: {file.problem}")
        elif time_of(file) == max(times) or (is_dated and not file.match.date):
            attempt.beside.append(file)
            if file.name.endswith(".ipynb"):
                attempt.doubts.append(f"{file.name}: {file.problem}")
    if names := [file.name for file in attempt.beside]:
        more = len(names) - MOST_LISTED
        listed = ", ".join(names[:MOST_LISTED]) + f" and {more} more" * (more > 0)
        attempt.notes.append(f"handed in with {listed}")
    return attempt
