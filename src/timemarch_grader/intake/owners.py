"""Decides from a file's path whose submission it is, and when it came."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

import dateutil.parser

from timemarch_grader.intake.platforms import PLATFORMS, Platform
from timemarch_grader.intake.roster import Student
from timemarch_grader.intake.tables import folded, words

_DATE = re.compile(r"(?<!\d)20\d\d-\d\d-\d\d(?:[-_ T]\d\d[-_.:]\d\d(?:[-_.:]\d\d)?)?")


@dataclass
class PathMatch:
    """What a path says.

    Attributes:
        candidates: Those of whom one handed the file in.
        is_weak: The match is by a part of a name, or by a number that may be chance.
        has_unknown_key: The roster has the platform's own numbers, but not this one.
        group: Those whom it lists side by side, as the authors of joint work.
        team: The name of the group under which the platform filed it. The `group` is
            empty if the roster does not say who the members are.
        anonymous_id: What the platform has in place of a name.
        start: What the platform has put before the file's name.
        file: The rest of the path.
    """

    candidates: set[Student]
    file: str
    is_weak: bool = False
    has_unknown_key: bool = False
    group: set[Student] = field(default_factory=set)
    date: datetime | None = None
    is_late: bool = False
    platform: Platform | None = None
    start: str = ""
    team: str = ""
    anonymous_id: str = ""


def _spellings(name: str) -> set[str]:
    """The name run together from each of its words, so family name first too."""
    parts = words(name)
    return {"".join(parts[i:] + parts[:i]) for i in range(len(parts))}


def _moment(text: str) -> datetime | None:
    try:
        if found := _DATE.search(text):
            digits = re.sub(r"\D", "", found[0]).ljust(14, "0")
            return datetime.strptime(digits, "%Y%m%d%H%M%S")
        # A file's name cannot hold a colon, so 2:03 PM is written 203 PM.
        clock = re.sub(r"(\d\d?)(\d\d)(\s[AP]M)?$", r"\1:\2\3", text)
        return dateutil.parser.parse(clock, ignoretz=True)
    except (ValueError, OverflowError):
        return None


class Owners:
    """Matches paths with a roster."""

    def __init__(self, students: list[Student], assignment: str) -> None:
        self._assignment = re.compile(re.escape(assignment), re.I)
        self._students = students
        self._by_id = {
            **{alias.casefold(): s for s in students for alias in s.aliases},
            **{student.id.casefold(): student for student in students},
        }
        self._by_key = {key: s for s in students for key in s.keys.items()}
        self._by_id_words: dict[str, set[Student]] = defaultdict(set)
        self._by_name: dict[str, set[Student]] = defaultdict(set)
        self._by_group: dict[str, set[Student]] = defaultdict(set)
        for student in (student for student in students if student.group):
            self._by_group[student.group].add(student)
        for text, student in self._by_id.items():
            self._by_id_words[" ".join(words(text))].add(student)
        for student in students:
            for spelling in _spellings(student.name):
                self._by_name[spelling].add(student)

    def with_id(self, text: str) -> set[Student]:
        """The student whose id or login is exactly `text`, if there is one."""
        student = self._by_id.get(text.casefold())
        return {student} if student else set()

    def of(self, path: str) -> set[Student]:
        """The students whom the strongest evidence in `path` points to."""
        return self.match(path).candidates

    def match(self, path: str) -> PathMatch:
        """All that `path` says."""
        parts = path.split("/")
        match = self._from_platform(parts) or self._from_words(parts)
        listed = self._mentions([_stem(match.file.rpartition("/")[2])])
        if _are_distinct(listed) and match.candidates in listed and not match.group:
            match.group = set().union(*listed)
        return match

    def _from_words(self, parts: list[str]) -> PathMatch:
        dates = _DATE.findall("/".join(parts))
        match = PathMatch(
            set(), "/".join(parts), date=_moment(dates[-1]) if dates else None
        )
        stems = [*parts[:-1], _stem(parts[-1])]
        match.candidates = set().union(*map(self.with_id, stems))
        if not match.candidates:
            mentions = self._mentions(stems)
            everyone = set().union(*mentions)
            agreed = everyone.intersection(*mentions)
            lists = (self._mentions([stem]) for stem in reversed(stems))
            match.group = set().union(*next(filter(_are_distinct, lists), []))
            match.candidates = match.group or agreed or everyone
        return match

    def _from_platform(self, parts: list[str]) -> PathMatch | None:
        for index, part in enumerate(parts):
            for platform in PLATFORMS:
                if found := self._start_of(part, platform):
                    rest = filter(None, [part[found.end() :], *parts[index + 1 :]])
                    match = PathMatch(set(), "/".join(rest), platform=platform)
                    match.start = found[0].removesuffix("_") + "_"
                    self._identify(match, platform, found.groupdict(""), parts[:index])
                    return match
        return None

    def _start_of(self, part: str, platform: Platform) -> re.Match[str] | None:
        """What the platform has put at the start of a part of a path."""
        for pattern in platform.other_downloads:
            found = re.match(pattern, part)
            if found and self._confirms(platform, found):
                return found
        return re.match(platform.download, part)

    def _confirms(self, platform: Platform, found: re.Match[str]) -> bool:
        following = found[0].split("_")[-2]  # in a pair's file name, the partner's id
        return bool(
            (platform.name, found["key"]) in self._by_key
            or folded(found["name"]) in self._by_name
            or (self.with_id(found["key"]) and not self.with_id(following))
        )

    def _groups_named(self, name: str) -> list[set[Student]]:
        """Platforms drop punctuation from a name, so several groups may fit."""
        if name in self._by_group:
            return [self._by_group[name]]
        key = folded(name)
        return [
            m for group, m in self._by_group.items() if key and folded(group) == key
        ]

    def _identify(
        self,
        match: PathMatch,
        platform: Platform,
        stated: dict[str, str],
        above: list[str],
    ) -> None:
        name, key = stated.get("name", ""), stated.get("key", "")
        match.date = _moment(stated["date"]) if "date" in stated else None
        match.is_late = bool(stated.get("late"))
        match.anonymous_id = stated.get("anonymous", "")
        if match.anonymous_id or self._settle_by_key(match, platform, name, key):
            return
        # The title before a login may hold underscores, and so may the login.
        pieces = stated.get("login", "").split("_")
        logins = (self.with_id("_".join(pieces[i:])) for i in range(len(pieces)))
        named = next(filter(None, logins), None) or self._by_name.get(folded(name))
        others = set().union(*self._mentions([*above, _stem(match.file)]))
        # A platform's own number may equal someone's id by chance.
        numbered = self.with_id(key) if platform.keys_may_be_ids else set()
        match.has_unknown_key = bool(key) and platform.name in self._students[0].keys
        match.is_weak = not named or match.has_unknown_key
        named = named or self._named_in_part(name)
        match.candidates = named & (others | numbered) or named or others or numbered

    def _settle_by_key(
        self, match: PathMatch, platform: Platform, name: str, key: str
    ) -> bool:
        """Say whether the platform's number, or a group's name, settles the owner."""
        keyed = self._by_key.get((platform.name, key))
        is_own = keyed is not None and _is_called(keyed, name)
        groups = self._groups_named(name) if platform.feedback else []
        if not platform.numbers_groups:
            sender = {keyed} if keyed else self.with_id(key)
            groups = [members for members in groups if sender & members]
        if groups:
            match.candidates = set().union(*groups)
            match.is_weak = len(groups) > 1
            if len(groups) == 1:
                match.group, match.team = groups[0], next(iter(groups[0])).group
            return True
        # Moodle numbers groups too, and participants anew in each assignment.
        if keyed is None or (platform.numbers_groups and not is_own):
            return False
        match.candidates, match.team = {keyed}, "" if is_own else name
        return True

    def _named_in_part(self, name: str) -> set[Student]:
        """Those whose name holds every word of `name`, or the other way round."""
        given = set(words(name))
        return {
            student
            for student in self._students
            if len(shared := given & set(words(student.name))) > 1
            and shared in (given, set(words(student.name)))
        }

    def _mentions(self, parts: list[str]) -> list[set[Student]]:
        """For each id or whole name in `parts`, those who have it."""
        mentions = []
        for part in parts:
            text = self._assignment.sub(
                " ", re.sub(r"\(\d\)", "", _DATE.sub(" ", part))
            )
            found = words(text)[:60]
            spans = {
                (i, j): students
                for j in range(len(found) + 1)
                for i in range(j)
                if (
                    students := self._by_id_words.get(" ".join(found[i:j]))
                    or self._by_name.get("".join(found[i:j]))
                )
            }
            mentions += [
                students
                for (i, j), students in spans.items()
                if not any(a <= i and j <= b and b - a > j - i for a, b in spans)
            ]
        return mentions


def _is_called(student: Student, name: str) -> bool:
    """Whether a platform may have written this name for the student."""
    given, own = set(words(name)), set(words(student.name))
    spellings = _spellings(student.name) | {folded(student.pseudonym)}
    is_part = len(given & own) > 1 and (given <= own or own <= given)
    return is_part or folded(name) in spellings


def _stem(name: str) -> str:
    return re.sub(r"\.\w+$", "", name)


def _are_distinct(mentions: list[set[Student]]) -> bool:
    """Whether several students are each named beyond doubt."""
    return all(len(m) == 1 for m in mentions) and len(set().union(*mentions)) > 1
