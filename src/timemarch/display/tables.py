"""Small tables of results."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from timemarch.display.jupyter import HTML, display

# A narrow page may wrap a phrase, but not a heading such as "c = 0.5".
LONGEST_UNBROKEN = 14


def table(columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
    """Display rows of values.

    Args:
        columns: Each heading with the format of its numbers, such as ".2e".
            A column whose format is "" is text, and is aligned to the left.
        rows: One value for each column. A string is shown as it is.

    >>> table({"method": "", "error": ".1e"}, [("Euler", 0.0192), ("RK4", 3.3e-7)])
    <IPython.core.display.HTML object>
    """
    formats = list(columns.values())

    def cell(tag: str, value: Any, spec: str) -> str:
        text = value if isinstance(value, str) else format(value, spec)
        side = "right" if spec else "left"
        is_whole = len(text) <= LONGEST_UNBROKEN or (spec and tag == "td")
        unbroken = ";white-space:nowrap" if is_whole else ""
        return f'<{tag} style="text-align:{side}{unbroken}">{escape(text)}</{tag}>'

    def line(tag: str, values: Sequence[Any]) -> str:
        if len(values) != len(formats):
            raise ValueError(
                f"rows must have {len(formats)} values each, not {values!r:.80}"
            )
        return f"<tr>{''.join(cell(tag, *pair) for pair in zip(values, formats))}</tr>"

    head, body = line("th", list(columns)), "".join(line("td", row) for row in rows)
    inside = f"<thead>{head}</thead><tbody>{body}</tbody>"
    display(HTML(f'<table class="timemarch">{inside}</table>'))
