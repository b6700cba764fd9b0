"""SymPy expressions, as trees of SymPy's own classes. No text is ever parsed."""

import re
from collections.abc import Collection
from functools import cache

import sympy
from mpmath.libmp import from_man_exp
from sympy.core.assumptions import _assume_defined
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.core.singleton import Singleton
from sympy.core.symbol import Str
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.functions.special.hyper import TupleArg
from sympy.matrices.expressions.matexpr import MatrixElement

from timemarch_grader.running.boundary import MOST_DEPTH, Node, require
from timemarch_grader.running.names import stem_of
from timemarch_grader.running.outcomes import BoundaryError

_PACKAGES = (
    "core functions logic sets integrals concrete series matrices tensor.indexed"
)
# `lambdify` writes names into source code, so none may hold a call or an attribute.
_SYMBOL = re.compile(r"(?!__)[\w\\{}^]{1,100}")
_UNEVALUATED = (sympy.Add, sympy.Mul, sympy.Pow)


@cache
def _classes() -> dict[str, type[sympy.Basic]]:
    """The classes that are built from their arguments alone."""
    modules = tuple(f"sympy.{name}" for name in _PACKAGES.split())
    found = {
        value.__name__: value
        for value in vars(sympy).values()
        if isinstance(value, type)
        and issubclass(value, sympy.Basic)
        and not issubclass(value, sympy.Atom)
        and str(value.__module__).startswith(modules)
    }
    others = (sympy.Poly, ExprCondPair, TupleArg, MatrixElement)
    return found | {kind.__name__: kind for kind in others}


def is_symbolic(value: object) -> bool:
    """Whether `encode` is meant for this value."""
    return isinstance(value, sympy.Basic | sympy.MatrixBase | UndefinedFunction)


def encode(value: sympy.Basic, depth: int = 0) -> list[Node]:
    """The tree of an expression, a matrix or an undefined function."""
    kind = type(value)
    if depth > MOST_DEPTH:
        raise BoundaryError(f"an expression is nested more than {MOST_DEPTH} deep")
    if isinstance(value, UndefinedFunction):
        return ["function", value.name, _pairs(value._kwargs)]
    if isinstance(kind, Singleton):
        return ["singleton", kind.__name__]
    if isinstance(value, sympy.Rational):
        return ["rational", hex(value.p), hex(value.q)]
    if isinstance(value, sympy.Float):
        sign, mantissa, exponent, _ = value._mpf_
        return ["float", hex(-mantissa if sign else mantissa), exponent, value._prec]
    if isinstance(value, sympy.Symbol):
        index = hex(value.dummy_index) if isinstance(value, sympy.Dummy) else None
        return ["symbol", value.name, _pairs(value.assumptions0), index]
    if isinstance(value, Str):
        return ["name", value.name]
    if isinstance(value, sympy.MatrixBase):
        entries = (encode(entry, depth + 1) for entry in value.flat())
        return ["matrix", isinstance(value, sympy.Basic), *value.shape, *entries]
    arguments = [encode(argument, depth + 1) for argument in value.args]
    if isinstance(value, AppliedUndef):
        return ["applied", encode(kind), *arguments]
    if _classes().get(kind.__name__) is not kind:
        raise BoundaryError(f"SymPy's {kind.__name__} cannot cross to the other side")
    return ["class", kind.__name__, *arguments]


def _pairs(assumptions: dict[str, object]) -> list[Node]:
    return [[k, v] for k, v in sorted(assumptions.items()) if isinstance(v, bool)]


def decode(tree: list, words: Collection[str] | None, depth: int = 0) -> sympy.Basic:
    """The expression of a tree.

    Args:
        words: The stems that an undefined function's name may have besides single
            letters, or None for any. `lambdify` would call a function named `eval`.
    """
    require(depth <= MOST_DEPTH, "expression")

    def each(trees: list[list]) -> list[sympy.Basic]:
        return [decode(branch, words, depth + 1) for branch in trees]

    def checked(name: str, is_called: bool = False) -> str:
        stem = stem_of(name)
        is_plain = _SYMBOL.fullmatch(name) and (len(stem) == 1 or not is_called)
        if not (words is None or is_plain or stem in words):
            raise BoundaryError(f"the SymPy name {name!r:.40} is not in the assignment")
        return name

    match tree:
        case ["function", str(name), list(pairs)]:
            return sympy.Function(checked(name, is_called=True), **_assumed(pairs))
        case ["singleton", str(name)]:
            constant = getattr(sympy.S, name)
            require(isinstance(type(constant), Singleton), "constant")
            return constant
        case ["rational", str(p), str(q)]:
            return sympy.Rational(int(p, 16), int(q, 16))
        case ["float", str(mantissa), int(exponent), int(precision)]:
            number = from_man_exp(int(mantissa, 16), exponent)
            return sympy.Float._new(number, precision, zero=False)
        case ["symbol", str(name), list(pairs), None]:
            return sympy.Symbol(checked(name), **_assumed(pairs))
        case ["symbol", str(name), list(pairs), str(index)]:
            return sympy.Dummy(checked(name), int(index, 16), **_assumed(pairs))
        case ["name", str(name)]:
            return Str(checked(name))
        case ["matrix", bool(is_immutable), int(rows), int(columns), *entries]:
            kind = sympy.ImmutableMatrix if is_immutable else sympy.Matrix
            return kind(rows, columns, each(entries))
        case ["applied", ["function", *_] as function, *arguments]:
            return decode(function, words)(*each(arguments))
        case ["class", str(name), *arguments] if name in _classes():
            kind = _classes()[name]
            options = {"evaluate": False} if kind in _UNEVALUATED else {}
            built = kind(*each(arguments), **options)
            require(isinstance(built, sympy.Basic), "expression")
            return built
    raise BoundaryError("a malformed expression was sent to the tests")


def _assumed(pairs: list[list]) -> dict[str, bool]:
    require(all(k in _assume_defined and type(v) is bool for k, v in pairs), "symbol")
    return dict(map(tuple, pairs))
