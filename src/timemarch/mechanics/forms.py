"""A `LagrangianSystem` as the SymPy input of other solvers."""

from functools import lru_cache

import sympy as sp

from timemarch.mechanics.lagrangian import LagrangianSystem
from timemarch.mechanics.model import TIME, Model

Symbols = tuple[sp.Symbol, ...]
Values = dict[sp.Symbol, float]

MOST_COUPLED = 4  # the formula for the inverse grows exponentially


def first_order_form(
    system: LagrangianSystem, *extras: object
) -> tuple[dict[sp.Symbol, sp.Expr], sp.Symbol, Values]:
    """The equations, the time and the parameters, for `solve_taylor`."""
    values = _values(system, extras)
    return _equations(system.model), TIME, values


def hamiltonian_form(
    system: LagrangianSystem, *extras: object
) -> tuple[sp.Expr, Symbols, Symbols, Values]:
    """H, the coordinates, the momenta and the parameters, for `solve_hamiltonian`."""
    values = _values(system, extras)
    return *_legendre_transform(system.model), values


def _values(system: LagrangianSystem, extras: tuple[object, ...]) -> Values:
    if any(extra is not None for extra in extras):
        raise ValueError(
            "A system from lagrange brings its own symbols and parameters, so leave "
            "them out. To change a value, call system.with_parameters."
        )
    if system.model.velocity_constraints:
        raise ValueError("This system has constraints. Use solve_constrained.")
    if system.model.signals:
        raise ValueError(
            "This system has a Python function for a force. Use solve(system.rhs, …)."
        )
    return dict(zip(system.model.p, system.arguments[0].tolist()))


@lru_cache(maxsize=64)
def _equations(model: Model) -> dict[sp.Symbol, sp.Expr]:
    velocities = model.y[model.M.rows :]
    return dict(zip(model.y, [*velocities, *_divided(model.M, model.F)]))


@lru_cache(maxsize=64)
def _legendre_transform(model: Model) -> tuple[sp.Expr, Symbols, Symbols]:
    n = model.M.rows
    q, v = model.y[:n], model.y[n:]
    if model.Q.todok() or model.L.has(TIME) or model.M.has(*v):
        raise ValueError(
            "To have a Hamiltonian here, a system must have no forces and no explicit "
            "time, and be quadratic in its velocities. Use solve(system.rhs, …)."
        )
    at_rest = dict.fromkeys(v, sp.S.Zero)
    # The velocities' symbols are free to stand for the momenta.
    kinetic = sp.Matrix(v) - sp.Matrix(model.momenta).xreplace(at_rest)
    return kinetic.dot(_divided(model.M, kinetic)) / 2 - model.L.xreplace(at_rest), q, v


def _divided(M: sp.Matrix, right: sp.Matrix) -> sp.Matrix:
    """M⁻¹ `right`, by Cramer's rule for each group of coupled coordinates."""
    result = sp.zeros(M.rows, 1)
    for group in M.connected_components():
        block = M.extract(group, group)
        if not block.free_symbols:
            solved = block.inv() * right.extract(group, [0])
        elif len(group) <= MOST_COUPLED:
            block = block.applyfunc(_tidy)
            solved = block.adjugate("laplace") * right.extract(group, [0])
            solved /= block.det("laplace")
        else:
            raise ValueError(
                f"The mass matrix couples {len(group)} coordinates, and this solver "
                f"inverts at most {MOST_COUPLED}. Use solve(system.rhs, …)."
            )
        for i, entry in zip(group, solved):
            result[i] = entry
    return result


def _tidy(mass: sp.Expr) -> sp.Expr:
    """Clear away sin² + cos², behind which a constant mass would look variable."""
    return sp.trigsimp(mass) if mass.has(sp.sin) and mass.has(sp.cos) else mass
