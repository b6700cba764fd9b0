"""Numbers each chapter by its file's name, so that leaving one out moves no other."""

import re
from typing import Any

from docutils import nodes


def keep_numbers(app: Any, env: Any) -> list[str]:
    """Overrule the numbers that Sphinx has counted out, and name the pages changed."""
    changed = []
    for page, numbers in env.toc_secnumbers.items():
        own = re.match(r"(\d+)-", page.rpartition("/")[2])
        if own and numbers.get("") and numbers[""][0] != int(own[1]):
            changed.append(page)
            for anchor, number in numbers.items():
                numbers[anchor] = number and (int(own[1]), *number[1:])
            for node in (env.titles[page], *env.tocs[page].findall(nodes.reference)):
                if number := node.get("secnumber"):
                    node["secnumber"] = [int(own[1]), *number[1:]]
    return changed


def connect(app: Any) -> None:
    """Take part in a build, after Sphinx's own numbering."""
    app.connect("env-get-updated", keep_numbers, priority=900)
