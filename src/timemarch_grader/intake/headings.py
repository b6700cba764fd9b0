"""Finds out what the columns of a roster mean."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from timemarch_grader.intake import platforms
from timemarch_grader.intake.platforms import Layout
from timemarch_grader.intake.tables import folded

_PARTICIPANT = re.compile(r"[^\W\d]\D*\d+")
_MAXIMUM = re.compile(r"\d+[.,]\d+")
_WHOLE_MAXIMUM = re.compile(r"\d+")
_MODIFIED = re.compile(r"-|.*\d{4}.*\d:\d\d.*")
_GROUP = re.compile("gr[ou]+e?p|team|équipe|equipo|ryhmä|групп|组|組|グループ", re.I)
_TIMESTAMP = re.compile(r"\d{10}")


@dataclass(frozen=True)
class Columns:
    """The headings, in English, and the positions of the columns that matter.

    Attributes:
        ids: Every column that identifies a student, the best for an id first.
        names: The whole name, or its parts. Blind marking has none.
    """

    layout: Layout
    headings: list[str]
    ids: list[int]
    names: list[int]

    def of(self, heading: str) -> int | None:
        """The position of a column, if there is one."""
        return next(iter(positions(self.headings, [heading])), None)


def positions(headings: list[str], wanted: Sequence[str]) -> list[int]:
    """The columns that have one of the `wanted` headings, in that order."""
    found = [folded(heading) for heading in headings]
    keys = filter(None, map(folded, wanted))
    return [i for key in keys for i, heading in enumerate(found) if heading == key]


def columns_under(
    headings: list[str],
    body: list[list[str]],
    id_column: str | None,
    name_columns: Sequence[str],
) -> Columns | None:
    """The columns, if this row holds the headings of a roster."""
    chosen_id = positions(headings, [id_column or ""])
    names = positions(headings, name_columns)
    if (id_column and not chosen_id) or len(names) < len(name_columns):
        return None
    headings = [unicodedata.normalize("NFKC", h) for h in headings]  # full-width forms
    is_simple = {"id", "name"} <= {heading.casefold() for heading in headings}
    layout = platforms.PLAIN if is_simple else _layout_of(headings)
    if layout is platforms.PLAIN and not is_simple:
        headings = _translated(headings, [row for row in body if not is_summary(row)])
        layout = _layout_of(headings)
    key = positions(headings, [layout.key])
    known = (
        *(["id"] if is_simple else []),
        *platforms.NUMBER_HEADINGS,
        *platforms.LOGIN_HEADINGS,
        *platforms.EMAIL_HEADINGS,
    )
    others = [column for column in positions(headings, known) if column not in key]
    ids = list(dict.fromkeys([*chosen_id, *others, *key]))
    names = names or _name_columns(headings, is_simple)
    return Columns(layout, headings, ids, names) if ids and (names or key) else None


def is_summary(row: list[str]) -> bool:
    """Whether a row is a label such as "Total" with nothing but numbers beside it."""
    texts = [cell for cell in row if re.search(r"[^\W\d]", cell)]
    return len(texts) == 1 and bool(positions(texts, platforms.SUMMARY_LABELS))


def _layout_of(headings: list[str]) -> Layout:
    def is_there(pattern: str) -> bool:
        return any(re.fullmatch(pattern, heading, re.I) for heading in headings)

    fitting = (kind for kind in platforms.LAYOUTS if all(map(is_there, kind.signature)))
    return next(fitting, platforms.PLAIN)


def _name_columns(headings: list[str], is_simple: bool) -> list[int]:
    given = positions(headings, platforms.GIVEN_NAME_HEADINGS)
    family = positions(headings, [*platforms.FAMILY_NAME_HEADINGS, "Name"])
    if given and family and not is_simple:
        return [given[0], family[0]]
    return positions(headings, platforms.NAME_HEADINGS)[:1]


def _translated(headings: list[str], body: list[list[str]]) -> list[str]:
    """Moodle translates its headings, but keeps the order and form of its columns."""
    columns = list(zip(*(row for row in body if any(row))))[: len(headings)]
    if len(columns) < 5:
        return headings

    def matching(pattern: re.Pattern[str]) -> list[int]:
        return [i for i, c in enumerate(columns) if all(map(pattern.fullmatch, c))]

    english = dict.fromkeys(matching(re.compile(r"\S+@\S+"))[:1], "Email address")
    same = {i for i, column in enumerate(columns) if len(set(column)) == 1}
    # A plain list can have a constant whole number too, but no dates of modification.
    dated = max(matching(_MODIFIED), default=0)
    numbers = matching(_MAXIMUM)
    numbers += [i for i in matching(_WHOLE_MAXIMUM) if i < dated]
    maxima = sorted(i for i in numbers if i in same and 2 < i < len(columns) - 2)
    if 0 in matching(_PARTICIPANT) and maxima:
        status = max(english, default=0) + 1
        if not english and positions(headings[1:2], platforms.NAME_HEADINGS):
            status += 1
        english |= {0: "Identifier", 1: "Full name", status: "Status"}
        between = headings[status + 1 : maxima[-1] - 1]
        if groups := [h for h in between if _GROUP.search(h)]:
            english[headings.index(groups[0])] = "Group"
        english |= {maxima[-1] - 1: "Grade", maxima[-1]: "Maximum Grade"}
        english[maxima[-1] + 1] = "Grade can be changed"
    elif english and len(columns) - 1 in same & set(matching(_TIMESTAMP)):
        marks = range(max(english) + 1, len(columns) - 1)
        english |= {i: f"{headings[i]} (Real)" for i in marks if ":" in headings[i]}
        if not any(re.search(r"[\d@]", name) for name in columns[0] + columns[1]):
            english |= {0: "First name", 1: "Last name"}
        english[len(columns) - 1] = "Last downloaded from this course"
    else:
        return headings
    return [english.get(i, heading) for i, heading in enumerate(headings)]
