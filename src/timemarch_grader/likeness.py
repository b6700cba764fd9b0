"""Finds students whose answers are the same text. It draws no conclusion."""

import re
from collections import defaultdict

from timemarch_grader.cells import version
from timemarch_grader.master import Master
from timemarch_grader.submission import Submission

# Short right answers coincide by nature, so this much must be shared in all.
FEWEST_CHARACTERS = 200
MOST_NAMED = 3
# For each attempted question: a word for the text, and the characters that were added.
Prints = dict[str, tuple[str, int]]


def prints_of(work: Submission, master: Master) -> Prints:
    """What is compared of each answer: all but its spacing and its code's comments."""
    prints = {}
    for cell in master.cells:
        if cell.role in ("answer", "written") and work.has_attempted(cell):
            text, blank = work.text_of(cell.name), ""
            if cell.is_code:
                text = re.sub("#.*", "", text)
                blank = re.sub(r"#.*|raise NotImplementedError\(\)", "", cell.blank)
            added = len("".join(text.split())) - len("".join(blank.split()))
            prints[cell.name] = version(text), max(added, 0)
    return prints


def likeness_notes(works: dict[str, tuple[str, Prints]]) -> dict[str, list[str]]:
    """By id, who has the same answers. `works` has each id's path and prints."""
    notes = {}
    for identity, (path, prints) in works.items():
        by_questions = defaultdict(list)
        for other, (other_path, theirs) in works.items():
            same = tuple(name for name in prints if prints[name] == theirs.get(name))
            size = sum(prints[name][1] for name in same)
            if other_path != path and size >= FEWEST_CHARACTERS:
                by_questions[same].append(other)
        largest = sorted(by_questions, key=len, reverse=True)[:MOST_NAMED]
        notes[identity] = [
            f"{', '.join(same)} identical to {_some(by_questions[same])}"
            for same in largest
        ]
    return notes


def _some(ids: list[str]) -> str:
    more = len(ids) - MOST_NAMED
    return ", ".join(ids[:MOST_NAMED]) + f" and {more} more" * (more > 0)
