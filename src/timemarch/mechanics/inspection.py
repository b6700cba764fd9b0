"""Refuses a model whose equations would be wrong for these parameters."""

from itertools import compress

import numpy as np
import sympy as sp

from timemarch.core.types import Array
from timemarch.mechanics.accelerations import mass_matrix
from timemarch.mechanics.model import TIME, Model
from timemarch.symbolic.jumps import jumps


def refuse_impulses(model: Model, values: Array) -> None:
    """Look for the jumps that differentiating has dropped."""
    given, anywhere = dict(zip(model.p, values)), [TIME, *model.y]
    if jumps(model.L, model.y, given) or any(
        jumps(m, anywhere, given) for m in model.momenta
    ):
        raise ValueError(
            "lagrangian jumps in the state, or has a kink that makes a momentum jump. "
            "Its derivative is an impulse, which these equations cannot hold. Smooth "
            "it, or join the pieces with solve_hybrid."
        )
    if any(
        jumps(e, anywhere, given)
        for e in [*model.constraints, *model.velocity_constraints]
    ):
        raise ValueError(
            "constraints or rolling has a jump or a kink that makes a position or a "
            "velocity jump, which takes an impulse. Smooth it."
        )


def _sample_points(model: Model) -> Array:
    """Times and states, one to a row, of several sizes."""
    points = np.random.default_rng(0).uniform(0.1, 0.9, (5, 1 + len(model.y)))
    return points * np.array([[1], [1], [0.1], [10], [-1]])


def sample_masses(model: Model, values: Array) -> list[Array]:
    """The mass matrix at a few states."""
    mass = mass_matrix(model)
    with np.errstate(all="ignore"):
        return [
            np.array(mass(values, p[0], p[1:]), float) for p in _sample_points(model)
        ]


def refuse_negative_mass(model: Model, values: Array, samples: list[Array]) -> None:
    """Refuse a coordinate whose mass is negative, unless its stiffness is too.

    A negated Lagrangian gives the same equations, and relativity has a negative
    entry in the mass matrix for time, with no stiffness. Both are accepted.
    """
    is_negative = (np.diagonal(samples, axis1=1, axis2=2) < 0).all(axis=0)
    for i in np.flatnonzero(is_negative).tolist():
        force = sp.lambdify((model.p, TIME, model.y), model.F[i])
        y = 1e-3 * _sample_points(model)[0, 1:]
        moved = y + 1e-3 * (np.arange(len(y)) == i)
        with np.errstate(all="ignore"):
            is_restoring = force(values, 0.1, moved) < force(values, 0.1, y)
        if is_restoring and model.M[i, i].free_symbols <= set(model.p):
            raise ValueError(
                f"{model.given.unknowns[i]} has a negative mass. Check the sign of its "
                "kinetic energy, and of the parameters in it."
            )


def inspect_mass_matrix(model: Model, samples: list[Array]) -> bool:
    """Refuse a matrix that is singular at every sample; say whether it is definite."""
    spectra = []
    for M in (M for M in samples if np.isfinite(M).all()):
        # Scaling the diagonal to one keeps very unequal masses from looking singular.
        scale = np.sqrt(np.where(np.diag(M) == 0, 1.0, np.abs(np.diag(M))))
        spectra.append(np.linalg.eigh(M / np.outer(scale, scale)))
    regular = [values for values, _ in spectra if np.abs(values).min() > 1e-14]
    if spectra and not regular:
        values, vectors = spectra[0]
        idle = np.abs(vectors[:, np.argmin(np.abs(values))]) > 1e-6
        names = ", ".join(map(str, compress(model.given.unknowns, idle)))
        raise ValueError(
            f"The mass matrix is singular: some motion of {names} has no kinetic "
            "energy. Look for a zero mass or a redundant coordinate."
        )
    return bool(regular) and all(values.min() > 0 for values in regular)
