"""Lets Sphinx's search find Chinese terms, and names typed without their accents."""

import re
import unicodedata
from typing import Any

from sphinx.search.en import SearchEnglish

_CHINESE = re.compile(r"[\u3400-\u9fff]+")


class BookEnglish(SearchEnglish):
    """English, with the words that `search.js` may ask for."""

    def split(self, input: str) -> list[str]:
        words = super().split(_CHINESE.sub(" ", input))
        words += [_without_accents(word) for word in words if not word.isascii()]
        # Chinese has no spaces, so each character and each pair counts as a word.
        for run in _CHINESE.findall(input):
            words += [*run, *map(str.__add__, run, run[1:])]
        return words


def _without_accents(word: str) -> str:
    letters = unicodedata.normalize("NFD", word)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def add_scripts(app: Any, page: str, *details: object) -> None:
    """The search page quotes sentences, and typesets the formulas in them."""
    if page == "search":
        app.add_js_file(app.config.mathjax_path, loading_method="defer")
        app.add_js_file("search.js", loading_method="defer")


def connect(app: Any) -> None:
    """Take part in a build."""
    app.add_search_language(BookEnglish)
    app.connect("html-page-context", add_scripts)
