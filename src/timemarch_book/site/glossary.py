"""Links the glossary's rows to the chapters' definitions, and mentions to the rows."""

import re
from dataclasses import dataclass
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.util.nodes import make_refnode

from timemarch_book.site.mentions import link_matches, prose

# Shorter terms, such as "state", "order" and "work", are everyday words as well.
SHORTEST_LINKED = 8
# Their words are titles of papers and names of arguments.
PAGES_LEFT_ALONE = ("bibliography", "reference")
_QUALIFIER = re.compile(r", (?:in|of|for) .*")


@dataclass(frozen=True)
class Term:
    """One row of the glossary, and the chapters to which it points."""

    name: str
    meaning: str
    chapters: tuple[str, ...]

    @property
    def anchor(self) -> str:
        return nodes.make_id(f"term-{self.name}")

    @property
    def phrases(self) -> list[str]:
        """The ways to mention it: "Backward QSS (BQSS)" has two."""
        parts = re.split(r"[,()]", _QUALIFIER.sub("", self.name))
        return [part.strip() for part in parts if part.strip()]

    @property
    def unmistakable_phrases(self) -> list[str]:
        if _QUALIFIER.search(self.name):
            return []
        return [p for p in self.phrases if len(p) >= SHORTEST_LINKED or p.isupper()]


def _pattern(phrases: list[str]) -> re.Pattern[str]:
    """Whole words, perhaps plural. A hyphen may stand for a space."""
    longest_first = sorted(phrases, key=len, reverse=True)
    spelled = (r"[\s-]".join(map(re.escape, p.split())) for p in longest_first)
    return re.compile(rf"(?<![\w–-])(?:{'|'.join(spelled)})s?(?![\w–-])", re.I)


def _glossary(env: Any) -> tuple[str, list[Term]]:
    for page in env.found_docs:
        if "terms" in env.metadata[page]:
            return page, env.metadata[page]["terms"]
    return "", []


def note_terms(app: Any, doctree: nodes.document) -> None:
    """Read the table of the page named "glossary", and give each row an anchor."""
    if app.env.docname.rpartition("/")[2] != "glossary":
        return
    terms = app.env.metadata[app.env.docname].setdefault("terms", [])
    for row in doctree.findall(nodes.row):
        if isinstance(row.parent, nodes.tbody) and len(row) > 2:
            name, *_, meaning, chapters = row.children
            links = chapters.findall(addnodes.pending_xref)
            # A tooltip cannot typeset a formula.
            tooltip = "" if any(meaning.findall(nodes.math)) else meaning.astext()
            terms.append(
                Term(name.astext(), tooltip, tuple(link["reftarget"] for link in links))
            )
            row["ids"].append(terms[-1].anchor)


def _definition(doctree: nodes.document, term: Term) -> nodes.Element | None:
    """Where a chapter has the term in bold, or else in a heading, or else first."""
    pattern = _pattern(term.phrases)
    bold = [b for b in doctree.findall(nodes.strong) if b.astext()[-1:] not in ".?:"]
    first_words = _pattern([phrase.split()[0] for phrase in term.phrases])
    titles = list(doctree.findall(nodes.title))
    headings = titles[1:] + titles[:1]  # the chapter's own comes last
    places = [
        *(b for b in bold if pattern.fullmatch(b.astext())),
        *(b for b in bold if pattern.search(b.astext())),
        *(b for b in bold if first_words.fullmatch(b.astext())),
        *(h.parent for h in headings if pattern.search(h.astext())),
        *(text.parent for text in prose(doctree) if pattern.search(text)),
    ]
    return places[0] if places else None


def _lead_to_definitions(doctree: nodes.document) -> None:
    for row in doctree.findall(nodes.row):
        for link in row[-1].findall(nodes.reference):
            if (
                row["ids"]
                and link.get("internal")
                and "#" not in link.get("refuri", "#")
            ):
                link["refuri"] += f"#{row['ids'][0]}"


def link_terms(app: Any, doctree: nodes.document, page: str) -> None:
    """Anchor the terms that a page defines, and link its first mention of others."""
    glossary, terms = _glossary(app.env)
    if page == glossary:
        return _lead_to_definitions(doctree)
    for term in terms:
        if page in term.chapters and (place := _definition(doctree, term)) is not None:
            place["ids"].append(term.anchor)
    patterns = {t: _pattern(p) for t in terms if (p := t.unmistakable_phrases)}
    explained = {term for term in terms if page in term.chapters}

    def linked(text: str) -> list[nodes.Node]:
        term = next(t for t, pattern in patterns.items() if pattern.fullmatch(text))
        if term in explained:
            return [nodes.Text(text)]
        explained.add(term)
        link = make_refnode(
            app.builder, page, glossary, term.anchor, nodes.Text(text), term.meaning
        )
        link["classes"].append("term")
        return [link]

    if patterns and page.rpartition("/")[2] not in PAGES_LEFT_ALONE:
        phrases = [phrase for term in patterns for phrase in term.unmistakable_phrases]
        link_matches(doctree, _pattern(phrases), linked)


def pages_to_link_again(app: Any, env: Any) -> list[str]:
    """A change in the glossary concerns every page."""
    known, env.timemarch_terms = getattr(env, "timemarch_terms", None), _glossary(env)
    return [] if known == env.timemarch_terms else list(env.found_docs)


def connect(app: Any) -> None:
    """Take part in a build."""
    app.connect("doctree-read", note_terms)
    app.connect("env-updated", pages_to_link_again)
    app.connect("doctree-resolved", link_terms)
