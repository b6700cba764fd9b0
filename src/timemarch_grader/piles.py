"""Sorts the files of a download into a pile for each student."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum

from timemarch_grader import ClassroomError
from timemarch_grader.likeness import Prints, prints_of
from timemarch_grader.master import Master
from timemarch_grader.owners import Clue, Owners
from timemarch_grader.platforms import PLATFORMS
from timemarch_grader.roster import Student
from timemarch_grader.submission import read_submission
from timemarch_grader.tables import Rows, folded
from timemarch_grader.uploads import Upload


class Claim(IntEnum):
    """Why a notebook is in a pile. Anyone can type a classmate's id, so a weaker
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
    clue: Clue
    problem: str = ""
    released_to: str = ""
    content: int = 0
    prints: Prints = field(default_factory=dict)

    @property
    def name(self) -> str:
        """As the student called it."""
        return self.clue.file.rpartition("/")[2]

    @property
    def place(self) -> str:
        """What files that came together share: a folder, or a platform's prefix."""
        start = re.sub(r"\d+_$", "", self.clue.start)  # Canvas numbers each file
        return start or self.upload.path.rpartition("/")[0]


@dataclass
class Entry:
    """A notebook in one student's pile.

    Attributes:
        numbers_of: The id whose personal numbers it is marked with.
    """

    file: File
    claim: Claim
    numbers_of: str
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Pile:
    """One student's files.

    Attributes:
        others: Files that are no notebook of this assignment.
        elsewhere: Remarks on files that may be this student's, but are not here.
    """

    entries: list[Entry] = field(default_factory=list)
    others: list[File] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)


def sort_into_piles(
    uploads: list[Upload], master: Master, students: list[Student]
) -> tuple[dict[Student, Pile], Rows]:
    """The piles, and the paths that are refused or match no one, with the reason."""
    sorter = _Sorter(Owners(students, master.name), {s: Pile() for s in students})
    files = [
        _examined(upload, sorter.owners.clue(upload.path), master)
        for upload in uploads
        if not any(re.fullmatch(p.clutter, upload.path) for p in PLATFORMS)
    ]
    for file in (file for file in files if not file.problem):
        sorter.place_notebook(file)
    for file in (file for file in files if file.problem):
        sorter.place_other(file)
    return sorter.piles, sorted(sorter.strays)


def _examined(upload: Upload, clue: Clue, master: Master) -> File:
    try:
        work = read_submission(upload.read(), master)
    except ClassroomError as error:
        return File(upload, clue, str(error))
    versions = [work.version_of(cell.name) for cell in master.by_hand]
    content = hash(repr((work.answers, work.own_cells, versions)))
    return File(upload, clue, "", work.released_to, content, prints_of(work, master))


def _ids(students: set[Student], between: str) -> str:
    return between.join(sorted(student.id for student in students))


@dataclass
class _Sorter:
    owners: Owners
    piles: dict[Student, Pile]
    strays: Rows = field(default_factory=list)
    places: dict[str, set[Student]] = field(default_factory=lambda: defaultdict(set))

    def place_notebook(self, file: File) -> None:
        clue, path = file.clue, file.upload.path
        by_path, inside = clue.candidates, self.owners.with_id(file.released_to)
        if clue.group:
            self._share(file, by_path if len(by_path) == 1 else inside)
        elif by_path & inside:
            entry = self._give(file, *inside, claim=Claim.PATH)
            if len({folded(student.name) for student in by_path}) > 1:
                rivals = _ids(by_path - inside, " or ")
                entry.doubts.append(f"{path} could also be from {rivals}")
            if clue.is_stranger:  # Moodle numbers the students anew in each assignment
                entry.doubts.append(
                    f"the roster lacks the number in {path}; is it another "
                    "assignment's export?"
                )
        elif len(by_path) == 1 and not (clue.is_weak and inside):
            entry = self._give(file, *by_path, claim=Claim.PATH)
            if clue.is_weak:
                entry.doubts.append(f"{path} is only a loose match")
            for student in inside:
                self.piles[student].elsewhere.append(
                    f"the notebook of {_ids(by_path, '')} carries this student's id"
                )
        elif inside and (clue.is_weak or not by_path):
            entry = self._give(file, *inside, claim=Claim.ID_INSIDE)
            entry.doubts.append(f"{path} was matched only by the id inside it")
            hint = f"suggests {_ids(by_path, ' or ')}" if by_path else "matches no one"
            reason = f"its path {hint}; it carries the id {_ids(inside, '')}"
            self.strays.append([path, reason])
        else:
            self._leave(file, by_path | inside)

    def place_other(self, file: File) -> None:
        clue, beside = file.clue, self.places.get(file.place, set())
        is_sure = len(clue.candidates) == 1 and not clue.is_weak
        if clue.group or is_sure:
            owners = clue.candidates | clue.group
            owners |= {s for s in beside if self._is_only_partner_of(s, owners)}
        elif len(beside) == 1:
            owners = beside
        else:
            self._leave(file, clue.candidates)
            return
        if file.upload.refusal:
            self.strays.append([file.upload.path, file.upload.refusal])
        for student in owners:
            self.piles[student].others.append(file)

    def _give(self, file: File, student: Student, *, claim: Claim) -> Entry:
        entry = Entry(file, claim, student.id)
        # A pair works in one handout, and a handout may be made out to a login.
        entitled = {student} | file.clue.group
        if entitled & self.owners.with_id(file.released_to):
            entry.numbers_of = file.released_to
        elif file.released_to:
            entry.doubts.append(f"the notebook was released to {file.released_to:.40}")
        self.piles[student].entries.append(entry)
        if file.place:
            self.places[file.place].add(student)
        return entry

    def _share(self, file: File, senders: set[Student]) -> None:
        group = file.clue.group
        for student in group:
            claim = Claim.PATH if student in senders else Claim.PARTNER
            entry = self._give(file, student, claim=claim)
            text = f"{file.name} is joint work with {_ids(group - {student}, ', ')}"
            (entry.notes if student in senders else entry.doubts).append(text)

    def _is_only_partner_of(self, student: Student, senders: set[Student]) -> bool:
        return all(
            entry.claim == Claim.PARTNER and senders <= entry.file.clue.group
            for entry in self.piles[student].entries
        )

    def _leave(self, file: File, candidates: set[Student]) -> None:
        reason = "it matches no one on the roster"
        if candidates:
            reason = f"it could be from {_ids(candidates, ' or ')}"
        self.strays.append([file.upload.path, file.upload.refusal or reason])
        for student in candidates:
            self.piles[student].elsewhere.append(f"{file.name}: its owner is unclear")
