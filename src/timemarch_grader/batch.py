"""`timemarch grade`: from a download to one row for each student."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import loky
from tqdm import tqdm

from timemarch import __version__
from timemarch_grader import ClassroomError, privacy
from timemarch_grader.intake.attempts import Attempt, choose
from timemarch_grader.intake.master import Master, read_master
from timemarch_grader.intake.matching import match_submissions
from timemarch_grader.intake.roster import Roster, Student, open_roster
from timemarch_grader.intake.similarity import similarity_notes
from timemarch_grader.intake.submission import Submission
from timemarch_grader.intake.uploads import list_uploads
from timemarch_grader.marks.folder import Folder
from timemarch_grader.marks.handmarks import WORKBOOK, read_hand_marks
from timemarch_grader.marks.marking import Marker
from timemarch_grader.marks.results import Result
from timemarch_grader.marks.scoring import NO_SANDBOX, Marks
from timemarch_grader.reports import exports
from timemarch_grader.reports.advice import import_advice
from timemarch_grader.reports.bundles import write_feedback_zip
from timemarch_grader.reports.difficulty import scores_of_questions, scores_of_tests
from timemarch_grader.reports.spreadsheets import SPREADSHEETS, write_reports
from timemarch_grader.running.sandbox import require_sandbox, with_surroundings
from timemarch_grader.running.supervisor import Limits

RULES = 4  # raise it when the same work would get other marks, so that all is regraded
# All that a run writes into its folder.
_WRITTEN = (
    ".timemarch", "answers", "earlier", "feedback", "upload",
    "grades.*", "summary.*", "unmatched.*", "written.*",
)  # fmt: skip


def grade(
    master_path: Path,
    submissions: Path,
    roster: Path | Roster,
    out: Path,
    limits: Limits,
    jobs: int | None = None,
    say: Callable[[str], object] = print,
    *,
    due: datetime | None = None,
    marks_column: str | None = None,
    use_sandbox: bool = True,
) -> dict[Student, Marks]:
    """Grade a batch and write its reports. Results already in `out` are kept.

    Args:
        due: Work whose path has a later date is marked as late.
        marks_column: Words from the heading of the roster's column for these marks.
        use_sandbox: If not, students' code runs with the lecturer's rights.
    """
    if out.resolve().is_relative_to(submissions.resolve()):
        raise ClassroomError(
            "--out must lie outside the submissions, which are never changed"
        )
    master = read_master(master_path)
    roster = roster if isinstance(roster, Roster) else open_roster(roster)
    students, target = roster.students, exports.find_target(roster, marks_column)
    privacy.require_unpublished(out, submissions, roster.path)
    privacy.keep_out_of_git([submissions, roster.path], say)
    secrets = with_surroundings(master_path, submissions, roster.path, out)
    sandbox = require_sandbox(secrets) if use_sandbox else None
    if not use_sandbox:
        say("There is no sandbox, so students' code runs with your rights.")
    for sentence in roster.account:
        say(sentence)
    uploads = list_uploads(submissions)
    privacy.make_private_folder(out)
    privacy.keep_out_of_git([out / name for name in _WRITTEN], say)
    folder = Folder(out, say)
    for name in SPREADSHEETS:  # a mistake should show now, and not after the grading
        folder.require_closed(name)
    read_hand_marks(folder, master, [student.id for student in students])

    submissions_by_student, unmatched = match_submissions(uploads, master, students)
    attempts = {
        student: choose(submissions_by_student[student], student, due)
        for student in students
    }
    batch = _Batch(Marker(master, limits, sandbox), folder, attempts)
    marks = batch.mark_all(jobs or loky.cpu_count())  # which heeds a container's limit

    results = write_reports(folder, master, marks, unmatched, batch.work_of)
    exports.write_import_file(folder, master, roster, target, results)
    write_feedback_zip(folder, master, results, submissions_by_student, batch.work_of)
    for sentence in import_advice(roster, submissions_by_student):
        say(sentence)
    if unreadable := [upload.path for upload in uploads if upload.has_unreadable_name]:
        say(
            f"The names of {len(unreadable)} files cannot be read, such as "
            f"{unreadable[0]!r}: their zip did not write them as UTF-8. Unpack it on "
            "the system that made it, and grade the folder."
        )
    for path, reason in unmatched:
        say(f"Unmatched: {path!r}: {reason}.")
    undated = [a for a in attempts.values() if a.entry and not a.entry.file.match.date]
    if due and undated:
        say(f"--due says nothing about {len(undated)} files whose paths have no date.")
    for sentence in _closing_remarks(master, results, out):
        say(sentence)
    return {result.student: result.marks for result in results}


class _Batch:
    """Marks the attempts. A notebook is in memory only while it is worked on."""

    def __init__(
        self, marker: Marker, folder: Folder, attempts: dict[Student, Attempt]
    ) -> None:
        self._marker, self._folder, self._attempts = marker, folder, attempts
        self._keys: dict[Student, str] = {}

    def mark_all(self, jobs: int) -> dict[Student, Marks]:
        students = list(self._attempts)
        with ThreadPoolExecutor(jobs) as pool:
            try:
                trial = pool.submit(self._model_marks, students[0].id)
                self._marker.methods = trial.result().methods
                futures = {s: pool.submit(self._marks_of, s) for s in students}
                for future in tqdm(
                    as_completed(futures.values()), total=len(futures), unit="student"
                ):
                    future.result()
            finally:
                self._marker.cancel.set()
                pool.shutdown(cancel_futures=True)
        files = {s.id: a.entry.file for s, a in self._attempts.items() if a.entry}
        similar = similarity_notes(
            {i: (f.upload.path, f.fingerprints) for i, f in files.items()}
        )
        marks = {student: future.result() for student, future in futures.items()}
        for student in students:
            marks[student].notes += similar.get(student.id, [])
        return marks

    def work_of(self, student: Student) -> Submission | None:
        """The student's work, with what its code showed during grading."""
        work = replace(self._attempts[student], beside=[]).read(self._marker.master)
        if work and (marks := self._folder.recall(self._keys[student])):
            for part in (part for parts in work.parts.values() for part in parts):
                part.fresh_outputs = marks.outputs.get(part.name, [])
        return work

    def _marks_of(self, student: Student) -> Marks:
        attempt = self._attempts[student]
        marks = Marks(ungraded=attempt.ungraded)
        notes = list(attempt.notes)
        if attempt.entry and (work := attempt.read(self._marker.master)):
            student_id = attempt.entry.numbers_of
            key = self._keys[student] = self._key(student_id, work)
            marks = self._remembered(key, lambda: self._marker.mark(work, student_id))
            notes += [NO_SANDBOX] * (self._marker.sandbox is None)
        doubts = attempt.doubts + marks.doubts
        return replace(marks, doubts=doubts, notes=notes, outputs={})

    def _model_marks(self, student_id: str) -> Marks:
        key = self._key(student_id, None)
        return self._remembered(key, lambda: self._marker.mark_model(student_id))

    def _key(self, student_id: str, work: Submission | None) -> str:
        marker = self._marker
        rules = (RULES, __version__, marker.limits, marker.sandbox is None)
        facts = (rules, marker.master.cells, student_id, work)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def _remembered(self, key: str, mark: Callable[[], Marks]) -> Marks:
        marks = self._folder.recall(key)
        if marks is None or marks.is_provisional:
            marks = mark()
            self._folder.remember(key, marks)
        return marks


def _closing_remarks(master: Master, results: list[Result], out: Path) -> list[str]:
    """What was hard, and what is left to do."""
    sentences = []
    for kind, scores in (
        ("question", scores_of_questions(results)),
        ("test", scores_of_tests(master, results)),
    ):
        if scores and (worst := scores[0]).mean < worst.most:
            sentences.append(
                f"The hardest {kind} was {worst.name}: {worst.full} of "
                f"{len(worst.points)} got full marks."
            )
    waiting = sum(r.final is None and not r.marks.ungraded for r in results)
    if waiting:
        sentences.append(
            f"Still to be marked by hand: {waiting}. Read the answers from "
            f"{out / 'summary.html'}, fill in {out / WORKBOOK}, and run this again."
        )
    return sentences
