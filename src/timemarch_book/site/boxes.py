"""Marks the blockquotes that hold a numbered definition or theorem."""

import re
from typing import Any

from docutils import nodes

from timemarch_book.syllabus import LABEL

HEADING = re.compile(rf"(Definition|Theorem|Lemma|Corollary) ({LABEL}\.\d+)\b")


def mark_boxes(app: Any, doctree: nodes.document) -> None:
    """Give each box its style, and an anchor such as `theorem-2-3`."""
    for quote in doctree.findall(nodes.block_quote):
        if heading := HEADING.match(quote.astext()):
            kind = "definition" if heading[1] == "Definition" else "theorem"
            quote["classes"] += ["timemarch-box", kind]
            quote["ids"].append(nodes.make_id(heading[0]))


def connect(app: Any) -> None:
    """Take part in a build."""
    app.connect("doctree-read", mark_boxes)
