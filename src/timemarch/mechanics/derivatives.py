"""Differentiates and renames large expressions, visiting each shared part once.

A mechanism's energy repeats each joint's velocity in every link beyond it. SymPy's own
`diff` and `xreplace` work through all the copies.
"""

from collections.abc import Callable, Mapping
from functools import cache

import sympy as sp


def derivative_along(
    rates: Mapping[sp.Symbol, sp.Expr | int],
) -> Callable[[sp.Expr], sp.Expr]:
    """The function that takes e to Σ rate · ∂e/∂symbol."""

    @cache
    def d(e: sp.Expr) -> sp.Expr:
        if e.is_Atom:
            return sp.S(rates.get(e, 0))
        if e.is_Add:
            return sp.Add(*map(d, e.args))
        if e.is_Mul:
            varying = (i for i, factor in enumerate(e.args) if d(factor) != 0)
            return sp.Add(
                *(sp.Mul(*e.args[:i], d(e.args[i]), *e.args[i + 1 :]) for i in varying)
            )
        if e.is_Pow and d(e.exp) == 0:
            inner = d(e.base)
            return sp.Mul(e.exp, e.base ** (e.exp - 1), inner) if inner != 0 else inner
        return sp.Add(*(e.diff(s) * rates[s] for s in e.free_symbols if s in rates))

    return d


def renaming(names: Mapping[sp.Basic, sp.Basic]) -> Callable[[sp.Basic], sp.Basic]:
    """The function that does what `xreplace(names)` does."""

    @cache
    def renamed(e: sp.Basic) -> sp.Basic:
        if e in names or not e.args:
            return names.get(e, e)
        return e.func(*map(renamed, e.args))

    return renamed
