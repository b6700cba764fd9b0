"""Keeps a student's text from being run as code in the tests' process.

Many SymPy functions evaluate a string that they get in place of an expression, so an
innocent test such as `simplify(answer())` would run whatever the answer returns.
"""

import re
import sys

from timemarch_grader.running.outcomes import BoundaryError

SHORTEST_PART = 8  # a shorter text can be part of the lecturer's own code by chance
_WORD = re.compile(r"\w*")
_received: set[str] = set()


def distrust(text: str) -> None:
    """From now on, refuse to compile or parse `text`, unless it is a single word."""
    if not _WORD.fullmatch(text):
        if not _received:
            _install()
        _received.add(_without_spaces(text))


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _can_join_others(text: str) -> bool:
    """Whether it may open a bracket, a string or a comment that other texts go on with.

    `lambdify` joins a list of texts, so short ones could add up to any program.
    """
    depth = 0
    for character in text:
        depth = max(0, depth + (character in "([{") - (character in ")]}"))
    return depth > 0 or any(character in text for character in "#'\"")


def _check(source: str) -> None:
    code = _without_spaces(source)
    parts = (t for t in _received if len(t) >= SHORTEST_PART or _can_join_others(t))
    if (code and code in _received) or any(part in code for part in parts):
        raise BoundaryError("text from an answer would be evaluated as code")


def _install() -> None:
    from sympy.parsing import sympy_parser

    translate = sympy_parser.stringify_expr

    def checked_translation(text: str, *options: object) -> str:
        _check(text)  # SymPy rewrites the text before it compiles it
        return translate(text, *options)

    def audit(event: str, details: tuple) -> None:
        if event == "compile" and not str(details[1]).endswith(".py"):
            source = details[0]
            if isinstance(source, bytes):
                source = source.decode(errors="replace")
            if isinstance(source, str):
                _check(source)

    sympy_parser.stringify_expr = checked_translation
    sys.addaudithook(audit)
