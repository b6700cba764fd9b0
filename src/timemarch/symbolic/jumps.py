"""Finds the jumps that differentiating an expression would drop.

The form of the expression gives its switching functions, at whose zeros alone it can
jump. Their zeros are bracketed from those of their subexpressions, so a narrow region
is found wherever it lies. The one-sided limits there are compared in high precision.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product

import mpmath
import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from timemarch.core.types import Array

Symbols = tuple[sp.Symbol, ...]

_SIZES = np.logspace(-30, 30, 361)
_GRID = np.concatenate([-_SIZES[::-1], [0], _SIZES])
MOST_ZEROS = 10  # of one function along one line
MOST_LINES = 16  # along one variable
KINKED = sp.Abs, sp.Min, sp.Max, sp.asin, sp.acos, sp.acosh


def jumps(
    expr: sp.Expr, along: Sequence[sp.Symbol], values: Mapping[sp.Symbol, float]
) -> bool:
    """Whether `expr` jumps as a symbol of `along` varies, for these parameters."""
    terms = _switching_terms(expr, tuple(values))
    if not terms:
        return False
    used = sorted(sp.Tuple(*terms).free_symbols & set(values), key=str)
    return _jumps(terms, tuple(along), tuple(used), tuple(values[p] for p in used))


@lru_cache(maxsize=256)
def _switching_terms(expr: sp.Expr, parameters: Symbols) -> tuple[sp.Expr, ...]:
    terms = sp.Add.make_args(expr)
    return tuple(term for term in terms if _switches(term, parameters))


@lru_cache(maxsize=256)
def _jumps(
    terms: tuple[sp.Expr, ...],
    along: Symbols,
    parameters: Symbols,
    values: tuple[float, ...],
) -> bool:
    total = sp.Add(*terms)
    variables = sorted(total.free_symbols - set(parameters), key=str)
    symbols = (*variables, *parameters)
    base = np.append(np.random.default_rng(0).uniform(0.1, 0.9, len(variables)), values)
    with np.errstate(all="ignore"), mpmath.workdps(60):
        return any(
            symbols[axis] in along
            and _jumps_at(term, symbols, point, axis)
            and _jumps_at(total, symbols, point, axis)  # another term may cancel it
            for term in terms
            for point, axis in _candidates(_switches(term, parameters), symbols, base)
        )


def _subexpressions(expr: sp.Basic) -> list[sp.Basic]:
    """Each distinct subexpression once, the innermost first."""
    seen: dict[sp.Basic, None] = {}

    def visit(e: sp.Basic) -> None:
        if e not in seen:
            for arg in e.args:
                visit(arg)
            seen[e] = None

    visit(expr)
    return list(seen)


@lru_cache(maxsize=1024)
def _switches(
    term: sp.Expr, parameters: Symbols
) -> tuple[tuple[sp.Expr, Symbols], ...]:
    """The switching functions of `term`, each with its variables."""
    parts, found = _subexpressions(term), []
    for e in parts:
        if isinstance(e, Relational):
            found.append(e.lhs - e.rhs)
        elif isinstance(e, sp.sign | sp.Heaviside | sp.acot):
            found.append(e.args[0])
        elif isinstance(e, sp.atan2):  # the second argument says where the cut lies
            found += e.args
        elif isinstance(e, sp.floor | sp.ceiling | sp.frac):
            found.append(sp.sin(sp.pi * e.args[0]))
        elif isinstance(e, sp.Mod):
            found.append(sp.sin(sp.pi * e.args[0] / e.args[1]))
    # A pole becomes a jump beside a kink, as in |x| / x, or as in atan(1 / x).
    for pole in parts:
        if isinstance(pole, sp.tan | sp.cot):
            zero = (sp.cos if isinstance(pole, sp.tan) else sp.sin)(pole.args[0])
        elif pole.is_Pow and not pole.exp.is_nonnegative:
            zero = pole.base
        else:
            continue
        if not _is_distance(zero, parameters) and any(
            isinstance(e, KINKED)
            or (e.is_Pow and not e.exp.is_integer and not e.base.is_number)
            or (e.is_Function and e != pole and e.has(pole))
            for e in parts
        ):
            found.append(zero)
    variables = (sorted(g.free_symbols - set(parameters), key=str) for g in found)
    return tuple({(g, tuple(v)): 0 for g, v in zip(found, variables) if v})


def _is_distance(e: sp.Expr, parameters: Symbols) -> bool:
    """Whether `e` is like x² + z² or 1 + x², whose zeros a trajectory cannot cross."""
    terms = sp.Add.make_args(e)
    if not all(term.is_nonnegative for term in terms):
        return False
    sets = [term.free_symbols - set(parameters) for term in terms]
    return any(term.is_positive for term in terms) or any(
        a and b and not a & b for a, b in product(sets, sets)
    )


def _candidates(
    switches: tuple[tuple[sp.Expr, Symbols], ...], symbols: Symbols, base: Array
) -> Iterator[tuple[Array, int]]:
    """Points at which a switching function may vanish, each with a line's axis."""
    axes = sorted({symbols.index(s) for _, variables in switches for s in variables})

    def along_line(point: Array, axis: int) -> list[float]:
        mine = (g for g, variables in switches if symbols[axis] in variables)
        return sorted({z for g in mine for z in _landmarks(g, symbols, point, axis)})

    # The lines pass through each region into which the other variables are divided.
    places = {axis: _regions(along_line(base, axis), base[axis]) for axis in axes}
    random = np.random.default_rng(0)
    for axis in axes:
        others = [other for other in axes if other != axis]
        choices = [places[other] for other in others]
        lines = list(product(*choices)) if len(others) < 3 else []
        if not 0 < len(lines) <= 2 * MOST_LINES:
            lines = [tuple(map(random.choice, choices)) for _ in range(MOST_LINES)]
        for line in lines:
            point = base.copy()
            point[others] = line
            for zero in along_line(point, axis):
                point[axis] = zero
                yield point.copy(), axis


def _regions(landmarks: list[float], default: float) -> Array:
    """Values beside, between and beyond the `landmarks`."""
    if not landmarks:
        return np.array([default])
    marks, reach = np.array(landmarks), default + max(map(abs, landmarks))
    between = (marks[1:] + marks[:-1]) / 2
    return np.array([*marks, *between, -1.3 * reach, 1.3 * reach]) * (1 + 1e-7) + 1e-25


def _landmarks(g: sp.Expr, symbols: Symbols, point: Array, axis: int) -> list[float]:
    """The zeros and extrema of `g` and of the sums in it, along one line."""
    found, arguments = np.empty(0), list(point)

    def signs(f: Callable[..., Array], x: Array) -> Array:
        arguments[axis] = x
        return np.sign(np.real(f(*arguments))) + 0 * x

    for f in _landmark_functions(g, symbols, axis):
        x = np.union1d(_GRID, found)
        side = signs(f, x)
        at = np.flatnonzero(np.abs(np.diff(side)) > 0)
        at = at[np.argsort(np.abs(x[at]))[:MOST_ZEROS]]
        low, high = x[at], x[at + 1]
        for _ in range(52 if len(at) else 0):
            middle = (low + high) / 2
            is_low = signs(f, middle) == side[at]
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        found = np.append(found, np.where(np.abs(low) < 1e-40, 0, low))
    return found.tolist()


@lru_cache(maxsize=1024)
def _landmark_functions(
    g: sp.Expr, symbols: Symbols, axis: int
) -> list[Callable[..., Array]]:
    """Functions such that the zeros of each help to bracket those of the next."""
    s, functions = symbols[axis], []
    for e in _subexpressions(g):
        if (e.is_Add or e == g) and e.has(s):
            slope = e.diff(s)
            functions += [slope.diff(s), slope, e]
    unprintable = sp.Derivative, sp.DiracDelta
    usable = (f for f in dict.fromkeys(functions) if not f.has(*unprintable))
    return [_numerical(f, symbols, "scipy") for f in usable if f.has(s)]


@lru_cache(maxsize=1024)
def _numerical(e: sp.Expr, symbols: Symbols, module: str) -> Callable[..., Array]:
    return sp.lambdify(symbols, e, module)


def _jumps_at(e: sp.Expr, symbols: Symbols, point: Array, axis: int) -> bool:
    """Whether the limits of `e` from the two sides of `point` differ."""
    f, size = _numerical(e, symbols, "mpmath"), max(abs(point[axis]), 1e-28)

    def value(offset: float) -> mpmath.mpf:
        arguments = [mpmath.mpf(x) for x in point.tolist()]
        arguments[axis] += offset * size
        try:
            return mpmath.mpf(f(*arguments))
        except (ArithmeticError, TypeError, ValueError):  # outside the domain
            return mpmath.nan

    left, right = value(-1e-11), value(1e-11)
    if not (jump := abs(right - left)) < mpmath.inf:
        return bool(jump == mpmath.inf)
    # A continuous function changes more over a wider interval, and a pole has no limit.
    wider = value(-1e-10), value(1e-10)
    has_limit = min(abs(wider[0] - left), abs(wider[1] - right)) < jump / 10
    if not (has_limit and abs(wider[1] - wider[0]) < 1.1 * jump):
        return False
    # Pieces whose coefficients are floats meet only to within round-off.
    nearby = (abs(left), abs(value(-0.1)), abs(value(0.1)))
    return not any(jump < 1e-12 * scale < mpmath.inf for scale in nearby)
