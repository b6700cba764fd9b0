"""Finds students whose answers are the same text. It draws no conclusion."""

import re
from collections import defaultdict

from timemarch_grader.intake.cells import version
from timemarch_grader.intake.master import Master
from timemarch_grader.intake.submission import Submission

# Short right answers coincide by nature, so this much must be shared in all.
FEWEST_CHARACTERS = 200
MOST_NAMED = 3
# For each attempted question: a word for the text, and the characters that were added.
Fingerprints = dict[str, tuple[str, int]]


def fingerprints_of(work: Submission, master: Master) -> Fingerprints:
    """What is compared of each answer: all but its spacing and its code's comments."""
    fingerprints = {}
    for cell in master.cells:
        if cell.role in ("answer", "written") and work.has_attempted(cell):
            text, blank = work.text_of(cell.name), ""
            if cell.is_code:
                text = re.sub("#.*", "", text)
                blank = re.sub(r"#.*|raise NotImplementedError\(\)", "", cell.blank)
            added = len("".join(text.split())) - len("".join(blank.split()))
            fingerprints[cell.name] = version(text), max(added, 0)
    return fingerprints


def similarity_notes(
    works: dict[str, tuple[str, Fingerprints]],
) -> dict[str, list[str]]:
    """By id, who has the same answers. `works` has each id's path and fingerprints."""
    notes = {}
    for identity, (path, fingerprints) in works.items():
        by_questions = defaultdict(list)
        for other, (other_path, theirs) in works.items():
            same = tuple(
                name for name in fingerprints if fingerprints[name] == theirs.get(name)
            )
            size = sum(fingerprints[name][1] for name in same)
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
