"""Which global names a piece of Python binds and reads, found without running it."""

import ast
import re
import symtable
from collections.abc import Iterator


def _global_symbols(code: str) -> Iterator[symtable.Symbol]:
    try:
        top = symtable.symtable(code, "", "exec")
    except (SyntaxError, ValueError, RecursionError):
        return
    yield from top.get_symbols()
    tables = top.get_children()
    while tables:
        table = tables.pop()
        tables += table.get_children()
        yield from (symbol for symbol in table.get_symbols() if symbol.is_global())


def bound_by(code: str) -> set[str]:
    """The global names that code assigns or imports."""
    symbols = _global_symbols(code)
    return {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}


def needed_by(code: str) -> set[str]:
    """The global names that code reads before it binds them."""
    needed: set[str] = set()
    bound: set[str] = set()
    for statement in statements_of(code):
        text = ast.unparse(statement)
        read = {s.get_name() for s in _global_symbols(text) if s.is_referenced()}
        own = bound_by(text)
        if isinstance(statement, ast.AugAssign):
            read |= own
        is_assignment = isinstance(statement, ast.Assign | ast.AugAssign)
        needed |= read - bound - (set() if is_assignment else own)
        bound |= own
    return needed


def statements_of(code: str) -> list[ast.stmt]:
    """The statements at the top level; none if the code is not valid."""
    try:
        return ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def stem_of(name: str) -> str:
    """A symbol's name without its index, as `theta` for `theta_1`."""
    return name.rstrip("0123456789_")


def words_in(code: str) -> set[str]:
    """The stems of the strings in code and of their words, such as SymPy names."""
    strings = {
        node.value
        for statement in statements_of(code)
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    words = {word for text in strings for word in re.split(r"[\s,:]+", text)}
    return set(map(stem_of, strings | words)) - {""}
