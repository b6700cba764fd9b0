"""Derives all that does not depend on the values of a Lagrangian's parameters."""

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from timemarch.mechanics.derivatives import derivative_along, renaming
from timemarch.symbolic.codegen import assignments
from timemarch.symbolic.systems import System

TIME = sp.Symbol("t", real=True)


@dataclass(frozen=True, eq=False)
class Model:
    """M q'' = F - Gᵀλ and G q'' + bias = 0, in the symbols y0…, t and p0….

    Attributes:
        given: The input, in the user's symbols.
        signals: The places of the parameters that are functions of time.
        constraints: The position constraints.
        velocity_constraints: Their time derivatives, and then the rolling ones.
        lines: Python that computes the entries, which `accelerations` names.
    """

    given: System
    signals: tuple[int, ...]
    y: tuple[sp.Symbol, ...]
    p: tuple[sp.Symbol, ...]
    L: sp.Expr
    Q: sp.Matrix
    momenta: list[sp.Expr]
    M: sp.Matrix
    F: sp.Matrix
    energy: sp.Expr
    constraints: list[sp.Expr]
    velocity_constraints: list[sp.Expr]
    G: sp.Matrix
    lines: list[str]


@lru_cache(maxsize=64)
def derive(given: System, holonomic: int, signals: tuple[int, ...]) -> Model:
    """Take the steps of `euler_lagrange` and `mass_matrix_form`, in plain symbols.

    The expressions of `given` are L, the forces, `holonomic` constraints on the
    positions, and the rolling constraints.
    """
    n = len(given.unknowns)
    # SymPy takes a symbol to be complex, which spoils the derivative of abs(x).
    y = sp.symbols(f"y:{2 * n}", real=True)
    p = sp.symbols(f"p:{len(given.parameters)}", real=True)
    q, v = y[:n], y[n:]
    plain = renaming(dict(zip(user_symbols(given), [*y, TIME, *p])))
    L, *others = map(plain, given.expressions)
    Q, constraints, rolling = (
        others[:n],
        others[n : n + holonomic],
        others[n + holonomic :],
    )
    if sp.Tuple(L, *constraints, *rolling).has(*(p[i] for i in signals)):
        raise ValueError(
            "A parameter that is a Python function may stand in forces only, because "
            "it cannot be differentiated."
        )
    by_q, by_v = ([derivative_along({s: 1}) for s in part] for part in (q, v))
    d_dt = derivative_along({TIME: 1} | dict(zip(q, v)))  # d/dt where q'' = 0

    momenta = [d(L) for d in by_v]
    M = sp.Matrix(n, n, lambda i, j: by_v[max(i, j)](momenta[min(i, j)]))
    F = sp.Matrix([Q[i] + by_q[i](L) - d_dt(momenta[i]) for i in range(n)])
    energy = sp.Add(*(v_i * p_i for v_i, p_i in zip(v, momenta))) - L

    if sp.Tuple(*constraints).has(*v):
        raise ValueError("constraints must hold no velocity: those belong in rolling")
    velocity_constraints = [*map(d_dt, constraints), *rolling]
    G = sp.Matrix(
        len(velocity_constraints), n, lambda j, i: by_v[i](velocity_constraints[j])
    )
    if G.has(*v):
        raise ValueError("rolling must be linear in the velocities")
    entries = {f"m{i}_{j}": M[i, j] for i in range(n) for j in range(i, n)}
    entries |= {f"a{i}": F[i] for i in range(n)}
    entries |= {f"g{j}_{i}": entry for (j, i), entry in G.todok().items()}
    for j, c_dot in enumerate(velocity_constraints):
        if G[j, :] == sp.zeros(1, n):
            raise ValueError(
                f"{given.expressions[1 + n + j]} restrains nothing: each of "
                "constraints needs a coordinate, and each of rolling a velocity"
            )
        entries |= {f"c_dot{j}": c_dot, f"bias{j}": d_dt(c_dot)}
    for j, c in enumerate(constraints):
        entries |= {f"c{j}": c, f"size{j}": _size(c)}
    lines = assignments(entries)
    Q = sp.Matrix(Q)
    return Model(
        given,
        signals,
        y,
        p,
        L,
        Q,
        momenta,
        M,
        F,
        energy,
        constraints,
        velocity_constraints,
        G,
        lines,
    )


@lru_cache(maxsize=64)
def user_symbols(given: System) -> tuple[sp.Expr, ...]:
    """What y0…, t and p0… stand for."""
    rates = [q_i.diff(given.time) for q_i in given.unknowns]
    return *given.unknowns, *rates, given.time, *given.parameters


def _size(e: sp.Expr) -> sp.Expr:
    """About how many times ε the rounding error of `e` is, to first order."""
    if e.is_Add:
        return sp.Add(*map(_size, e.args))
    if e.is_Mul:
        first, rest = e.as_two_terms()
        return _size(first) * _abs(rest) + _abs(first) * _size(rest)
    if e.is_Pow and e.exp.is_Integer:
        return abs(e.exp) * _abs(e.base ** (e.exp - 1)) * _size(e.base)
    if isinstance(e, sp.sin | sp.cos) and e.args[0].is_Add:
        return _abs(e) + _size(e.args[0])
    return _abs(e)


def _abs(e: sp.Expr) -> sp.Expr:
    return sp.Abs(e, evaluate=e.is_Number)
