"""A number that is typed in a deck, and not quoted, also stands in its chapter."""

import re

import nbformat
import pytest

from tools.deck_text import QUOTATION, slides_of
from tools.slides import DECKS
from tools.sync import chapters

LABEL = re.compile(
    r"(?:Chapter|Exercise|[Ee]quation)s?\s[\d.]+(?:(?:, | and | to )\d[\d.]*)*"
    r"|\\tag\{.*?\}|(?<!\S)\(\d+\.\d+[a-z]?\)|\\[td]?frac\d\d"
)
POWER_OF_TEN = re.compile(r"(?:([\d.]+)\s*\\times\s*)?10\^(?:\{(-?\d+)\}|(\d))")
NUMBER = re.compile(
    r"(?<![\w.])(\d+(?:[,_]\d{3}(?!\d))*(?:\.\d+)?(?:e[-+]?\d+)?)(\\?%| per ?cent)?"
)
SMALL = """one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ADDED = dict(zip(f"{SMALL} {TENS}".split(), [*range(1, 20), *range(20, 100, 10)]))
FACTORS = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
WORD = "|".join([*ADDED, *FACTORS])
SPELLED = re.compile(rf"\b((?:{WORD})(?:[ -](?:{WORD}))*)(?:fold)?\b", re.I)
# These hold captions and sliders' values. Other code would match by accident.
STRING_OR_LIST = re.compile(r'"[^"\n]*"|\[[^\[\]]*\]')


def in_digits(spelled):
    value = 0
    for word in re.split("[ -]", spelled[1].lower()):
        value = value + ADDED[word] if word in ADDED else (value or 1) * FACTORS[word]
    return str(value)


def numbers_in(text):
    """A text's numbers in one form, without signs, labels or bare single digits."""
    text = SPELLED.sub(in_digits, LABEL.sub(" ", text.replace("{,}", ",")))
    text = POWER_OF_TEN.sub(lambda m: f" {m[1] or 1}e{m[2] or m[3]}", text)
    text = re.sub(r"\\[a-zA-Z]+", " ", text)
    return {
        f"{float(re.sub('[,_]', '', digits)):.15g}{'%' if percent else ''}"
        for digits, percent in NUMBER.findall(text)
        if len(digits) > 1 or percent
    }


def stated_in(cell):
    if cell.cell_type == "code":
        return numbers_in("\n".join(STRING_OR_LIST.findall(cell.source)))
    return numbers_in(cell.source)


def strays(deck, chapter):
    """The numbers that the deck types and the chapter lacks, with their slides."""
    stated = set().union(*map(stated_in, chapter.cells))
    return [
        f"{title}: {number}"
        for _, title, body, notes in slides_of(QUOTATION.sub("", deck))
        for number in sorted(numbers_in(f"{title}\n{body}\n{notes}") - stated)
    ]


@pytest.mark.parametrize("path", chapters(), ids=lambda path: path.stem)
def test_every_typed_number_stands_in_the_chapter(path):
    deck = (DECKS / f"{path.stem}.md").read_text(encoding="utf-8")
    found = strays(deck, nbformat.read(path, as_version=4))
    assert not found, f"use the chapter's number, or quote it with @result: {found}"


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (r"16,000, 16_000, 1.6e4, $1.6 \times 10^4$, $16{,}000$", {"16000"}),
        ("Sixteen thousand, twenty-five, a hundredfold", {"16000", "25", "100"}),
        (r"$10^{-4}$, 1e-4, −0.0001, $h\le0.00010$", {"0.0001"}),
        (r"2%, $2\%$, two per cent, 2 percent", {"2%"}),
        ("the points (1, 20) and y(0.5)", {"20", "0.5"}),
        (r"Chapter 12, Exercises 6.1 to 6.3, (6.4a), RK45, $\frac12$, 9, nine", set()),
    ],
)
def test_numbers_are_read_in_the_forms_that_the_book_uses(text, numbers):
    assert numbers_in(text) == numbers


def test_a_number_that_has_drifted_is_named():
    chapter = nbformat.v4.new_notebook()
    chapter.cells = [
        nbformat.v4.new_markdown_cell("It takes 140 calls. See Exercise 2.5."),
        nbformat.v4.new_code_cell('show("An error of 0.25.", [0.4], width=150)'),
    ]
    deck = "## Cost\n\n{} calls\n\n@result at 77\n\nNotes: At 0.4 it errs by {}.\n"
    assert strays(deck.format(140, 0.25), chapter) == []
    assert strays(deck.format(150, 2.5), chapter) == ["Cost: 150", "Cost: 2.5"]
