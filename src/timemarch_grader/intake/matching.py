"""Matches the files of a download with the students."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum

from timemarch_grader import ClassroomError
from timemarch_grader.intake.master import Master
from timemarch_grader.intake.owners import Owners, PathMatch
from timemarch_grader.intake.platforms import PLATFORMS
from timemarch_grader.intake.provenance import OtherAssignment
from timemarch_grader.intake.roster import Student
from timemarch_grader.intake.similarity import Fingerprints, fingerprints_of
from timemarch_grader.intake.submission import read_submission
from timemarch_grader.intake.tables import Rows, folded
from timemarch_grader.intake.uploads import Upload

UNREADABLE_NAME = "its name cannot be read, because the zip did not write it as UTF-8"


class Claim(IntEnum):
    """Why a notebook is in a handed_in. Anyone can type a classmate's id, so a weaker
    claim displaces no stronger one."""

    ID_INSIDE = 1
    PARTNER = 2
    PATH = 3


@dataclass(frozen=True)
class File:
    """What is known of a file. Its content is read again when it is needed.

    Attributes:
        problem: Why it is no notebook of this assignment.
        content: A number that is the same for notebooks with the same work.
    """

    upload: Upload
    match: PathMatch
    problem: str = ""
    released_to: str = ""
    content: int = 0
    fingerprints: Fingerprints = field(default_factory=dict)
    is_renamed: bool = False
    is_other_assignment: bool = False

    @property
    def name(self) -> str:
        """As the student called it."""
        return self.match.file.rpartition("/")[2]

    @property
    def place(self) -> str:
        """What files that came together share: a folder, or a platform's prefix."""
        start = re.sub(r"\d+_$", "", self.match.start)  # Canvas numbers each file
        return start or self.upload.path.rpartition("/")[0]


@dataclass
class Entry:
    """A notebook in one student's handed_in.

    Attributes:
        numbers_of: The id whose personal numbers it is marked with.
    """

    file: File
    claim: Claim
    numbers_of: str
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class StudentFiles:
    """One student's files.

    Attributes:
        others: Files that are no notebook of this assignment.
        elsewhere: Remarks on files that may be this student's, but are not here.
    """

    entries: list[Entry] = field(default_factory=list)
    others: list[File] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)


def match_submissions(
    uploads: list[Upload], master: Master, students: list[Student]
) -> tuple[dict[Student, StudentFiles], Rows]:
    """Each student's files, and the refused or unmatched paths with the reason."""
    matcher = _Matcher(
        Owners(students, master.name), {s: StudentFiles() for s in students}
    )
    files = [
        _examined(upload, matcher.owners.match(upload.path), master)
        for upload in uploads
        if not any(re.fullmatch(p.extra_files, upload.path) for p in PLATFORMS)
    ]
    for file in (file for file in files if not file.problem):
        matcher.place_notebook(file)
    for file in (file for file in files if file.problem):
        matcher.place_other(file)
    return matcher.submissions_by_student, sorted(matcher.unmatched)


def _examined(upload: Upload, match: PathMatch, master: Master) -> File:
    try:
        work = read_submission(upload.read(), master)
    except ClassroomError as error:
        return File(
            upload,
            match,
            str(error),
            is_other_assignment=isinstance(error, OtherAssignment),
        )
    versions = [work.version_of(cell.name) for cell in master.by_hand]
    content = hash(repr((work.answers, work.own_cells, versions)))
    return File(
        upload,
        match,
        "",
        work.released_to,
        content,
        fingerprints_of(work, master),
        work.is_renamed,
    )


def _ids(students: set[Student], between: str) -> str:
    return between.join(sorted(student.id for student in students))


@dataclass
class _Matcher:
    owners: Owners
    submissions_by_student: dict[Student, StudentFiles]
    unmatched: Rows = field(default_factory=list)
    places: dict[str, set[Student]] = field(default_factory=lambda: defaultdict(set))

    def place_notebook(self, file: File) -> None:
        match, path = file.match, file.upload.path
        by_path, inside = match.candidates, self.owners.with_id(file.released_to)
        if match.group and match.team:
            for student in match.group:
                entry = self._give(file, student, claim=Claim.PATH)
                entry.notes.append(f"the work of the group {match.team}")
        elif match.anonymous_id and inside:
            entry = self._give(file, *inside, claim=Claim.ID_INSIDE)
            entry.notes.append("anonymous, so matched by the id inside it")
        elif match.group:
            self._share(file, by_path if len(by_path) == 1 else inside)
        elif by_path & inside:
            entry = self._give(file, *inside, claim=Claim.PATH)
            if len({folded(student.name) for student in by_path}) > 1:
                competing = _ids(by_path - inside, " or ")
                entry.doubts.append(f"{path} could also be from {competing}")
            if (
                match.has_unknown_key
            ):  # Moodle numbers the students anew in each assignment
                entry.doubts.append(
                    f"the roster lacks the number in {path}; is it another "
                    "assignment's export, or a group's work?"
                )
        elif len(by_path) == 1 and not (match.is_weak and inside):
            entry = self._give(file, *by_path, claim=Claim.PATH)
            if match.is_weak:
                entry.doubts.append(f"{path} is only a loose match")
            for student in inside:
                self.submissions_by_student[student].elsewhere.append(
                    f"the notebook of {_ids(by_path, '')} carries this student's id"
                )
        elif inside and (match.is_weak or not by_path):
            entry = self._give(file, *inside, claim=Claim.ID_INSIDE)
            entry.doubts.append(f"{path} was matched only by the id inside it")
            hint = f"suggests {_ids(by_path, ' or ')}" if by_path else "matches no one"
            reason = f"its path {hint}; it carries the id {_ids(inside, '')}"
            self.unmatched.append([path, reason])
        else:
            self._leave(file, by_path | inside)

    def place_other(self, file: File) -> None:
        match, beside = file.match, self.places.get(file.place, set())
        is_sure = len(match.candidates) == 1 and not match.is_weak
        if match.group or is_sure:
            owners = match.candidates | match.group
            owners |= {s for s in beside if self._is_only_partner_of(s, owners)}
        elif len(beside) == 1:
            owners = beside
        else:
            self._leave(file, match.candidates)
            return
        if file.upload.refusal:
            self.unmatched.append([file.upload.path, file.upload.refusal])
        for student in owners:
            self.submissions_by_student[student].others.append(file)

    def _give(self, file: File, student: Student, *, claim: Claim) -> Entry:
        entry = Entry(file, claim, student.id)
        # A pair works in one handout, and a handout may be made out to a login.
        entitled = {student} | file.match.group
        if entitled & self.owners.with_id(file.released_to):
            entry.numbers_of = file.released_to
        elif file.released_to:
            entry.doubts.append(f"the notebook was released to {file.released_to:.40}")
        if file.match.team and not file.match.group:
            entry.notes.append(f"filed under {file.match.team:.60}, perhaps a group")
        self.submissions_by_student[student].entries.append(entry)
        if file.place:
            self.places[file.place].add(student)
        return entry

    def _share(self, file: File, senders: set[Student]) -> None:
        group = file.match.group
        for student in group:
            claim = Claim.PATH if student in senders else Claim.PARTNER
            entry = self._give(file, student, claim=claim)
            text = f"{file.name} is joint work with {_ids(group - {student}, ', ')}"
            (entry.notes if student in senders else entry.doubts).append(text)

    def _is_only_partner_of(self, student: Student, senders: set[Student]) -> bool:
        return all(
            entry.claim == Claim.PARTNER and senders <= entry.file.match.group
            for entry in self.submissions_by_student[student].entries
        )

    def _leave(self, file: File, candidates: set[Student]) -> None:
        reason = "it matches no one on the roster"
        if file.match.anonymous_id:
            reason = f"it is anonymous, and {file.problem or 'has no known id inside'}"
        if candidates:
            reason = f"it could be from {_ids(candidates, ' or ')}"
        if file.upload.has_unreadable_name:
            reason += f"; {UNREADABLE_NAME}"
        self.unmatched.append([file.upload.path, file.upload.refusal or reason])
        for student in candidates:
            self.submissions_by_student[student].elsewhere.append(
                f"{file.name}: its owner is unclear"
            )
