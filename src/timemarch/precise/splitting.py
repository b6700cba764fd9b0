"""Splits y' into H y + G z(t) + f + C y(t - τ), where the force obeys z' = J z."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import sympy as sp

from timemarch.core.source import define
from timemarch.core.types import Array
from timemarch.symbolic.codegen import python_code
from timemarch.symbolic.systems import TIME, System

MAX_FORCE_TERMS = 200


class Split(NamedTuple):
    """The remainder f, the functions z, and `fill(p, matrix)` for the matrices."""

    remainder: tuple[sp.Expr, ...]
    z: tuple[sp.Expr, ...]
    fill: Callable[[Array, Array], None]

    def matrices(self, values: Array, lags: int) -> tuple[Array, Array, Array, Array]:
        """H, G, J and C for these values of the parameters."""
        n, size = len(self.remainder), len(self.remainder) + len(self.z)
        joint = np.zeros((size, size + lags))
        with np.errstate(all="ignore"):
            self.fill(values, joint)
        if not np.isfinite(joint).all():
            raise ValueError("parameters make a coefficient of equations not finite")
        return joint[:n, :n], joint[:n, n:size], joint[n:, n:size], joint[:n, size:]


@functools.lru_cache(maxsize=256)
def split(system: System) -> Split:
    """Sort each term of `system` into one of the four parts."""
    n = len(system.expressions)
    remainder, states, lags = [sp.S.Zero] * n, system.unknowns[:n], system.unknowns[n:]
    z: list[sp.Expr] = []
    entries: dict[tuple[int, sp.Expr], sp.Expr] = {}

    def enter(row: int, weight: sp.Expr, shape: sp.Expr) -> None:
        entries[row, shape] = entries.get((row, shape), 0) + weight
        if shape not in (*system.unknowns, *z):
            z.append(shape)

    for row, derivative in enumerate(system.expressions):
        for weight, shape in _terms(derivative, system):
            if shape in system.variables or _is_exact_force(shape, system):
                enter(row, weight, shape)
            else:
                remainder[row] += weight * shape
    for row, function in enumerate(
        z, len(remainder)
    ):  # z grows until it holds its derivatives
        if len(z) > MAX_FORCE_TERMS:
            raise ValueError(
                f"the force in equations needs more than {MAX_FORCE_TERMS} functions "
                "of time; use tm.solve or tm.solve_dde"
            )
        for weight, shape in _terms(function.diff(TIME), system):
            enter(row, weight, shape)

    column = {shape: k for k, shape in enumerate([*states, *z, *lags])}
    body = [f"{p} = p[{i}]" for i, p in enumerate(system.parameters)]
    body += [
        f"matrix[{row}, {column[shape]}] = {python_code(weight)}"
        for (row, shape), weight in entries.items()
    ]
    return Split(
        tuple(remainder), tuple(z), define("fill(p, matrix)", [*body, "return"])
    )


def _terms(expr: sp.Expr, system: System) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Pairs (constant, shape) that add up to `expr`.

    A single bracket is multiplied out, which finds the linear term in (1 - x²) v.
    Powers and products of brackets stay, since expanding them can lose digits.
    """
    for term in sp.Add.make_args(expr):
        weight, shape = term.as_independent(*system.variables, as_Add=False)
        factors = sp.Mul.make_args(shape)
        brackets = [factor for factor in factors if factor.is_Add]
        if len(brackets) == 1:
            outside = weight * sp.Mul(*(f for f in factors if not f.is_Add))
            for inside in brackets[0].args:
                yield from _terms(outside * inside, system)
        elif weight != 0:
            yield weight, shape


def _is_exact_force(shape: sp.Expr, system: System) -> bool:
    """Whether `shape` is a product of polynomials, harmonics and exponentials in t."""
    if shape.has(*system.unknowns):
        return False
    if shape.func in (sp.sin, sp.cos, sp.exp):
        return not shape.args[0].diff(TIME).has(TIME)
    if shape.is_Pow and shape.exp.is_Integer and shape.exp > 0:
        return _is_exact_force(shape.base, system)
    if shape.is_Mul or shape.is_Add:
        return all(_is_exact_force(part, system) for part in shape.args)
    return shape == TIME or not shape.has(TIME)
