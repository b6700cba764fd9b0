"""Turns a notebook's text and outputs into HTML in which nothing of theirs can run."""

import base64
import binascii
import hashlib
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from timemarch_grader import Json
from timemarch_grader.intake.cells import joined, mapping

LONGEST_TEXT = 50_000
MOST_OUTPUTS = 50
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TAGS = "table thead tbody tr th td caption figure figcaption img p br div b i sub sup"
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


def _formula(tex: str, options: dict[str, object]) -> str:
    form = r"\[{}\]" if options["display_mode"] else r"\({}\)"
    return form.format(escape(tex))


def _cut(text: str) -> str:
    rest = len(text) - LONGEST_TEXT
    return text[:LONGEST_TEXT] + f"\n\n[{rest:,} more characters]" * (rest > 0)


class Renderer:
    """Pictures become files in `figures`, a folder beside the pages."""

    def __init__(self, figures: Path) -> None:
        self._figures = figures
        self._markdown = (
            MarkdownIt("commonmark", {"html": False})
            .enable("table")
            .disable(["link", "autolink", "reference"])
            .use(amsmath_plugin)
            .use(
                dollarmath_plugin,
                allow_labels=False,
                double_inline=True,
                renderer=_formula,
            )
        )
        self._markdown.renderer.rules["image"] = self._attached  # type: ignore[attr-defined]

    def text(self, source: str, attachments: Json | None = None) -> Markup:
        """Markdown, with its formulas left for MathJax."""
        return Markup(self._markdown.render(_cut(source), {"files": attachments or {}}))

    def outputs(self, outputs: Sequence[object]) -> Markup:
        """What a code cell showed."""
        shown = [self._output(mapping(output)) for output in outputs[:MOST_OUTPUTS]]
        rest = len(outputs) - MOST_OUTPUTS
        return Markup("".join(shown) + f"<p>[{rest} more outputs]</p>" * (rest > 0))

    def _output(self, output: Json) -> str:
        data = mapping(output.get("data"))
        if picture := self._picture(data):
            return picture
        if "text/html" in data:
            cleaned = nh3.clean(
                joined(data["text/html"]),
                tags=set(_TAGS.split()),
                attributes={"img": {"src", "alt", "width"}},
                url_schemes={"data"},
                url_relative="deny",
            )
            if cleaned.strip():
                return cleaned
        for kind in ("text/markdown", "text/latex"):
            if kind in data:
                return self.text(joined(data[kind]))
        text = joined(output.get("text") or data.get("text/plain"))
        if "ename" in output:
            text = f"{joined(output['ename'])}: {joined(output.get('evalue'))}"
        return f"<pre>{escape(_cut(_COLOURS.sub('', text)))}</pre>"

    def _attached(
        self, tokens: Sequence[Token], index: int, _: object, env: Json
    ) -> str:
        """Only a picture inside the notebook is shown; none is fetched."""
        address = unquote(str(tokens[index].attrGet("src")))
        data = mapping(env["files"].get(address.removeprefix("attachment:")))
        return self._picture(data) or escape(
            f"[picture not in the notebook: {address}]"
        )

    def _picture(self, data: Json) -> str:
        image = '<img src="{}" alt="A figure in the answer" loading="lazy">'
        for kind in (kind for kind in _PICTURES if kind in data):
            try:
                content = base64.b64decode(joined(data[kind]))
            except (binascii.Error, ValueError):
                continue
            name = f"{hashlib.sha256(content).hexdigest()[:20]}.{kind.split('/')[1]}"
            self._figures.mkdir(parents=True, exist_ok=True)
            (self._figures / name).write_bytes(content)
            return image.format(f"{self._figures.name}/{name}")
        if "image/svg+xml" in data:  # as a file of its own, it could run scripts
            content = base64.b64encode(joined(data["image/svg+xml"]).encode())
            return image.format(f"data:image/svg+xml;base64,{content.decode()}")
        return ""
