"""Puts a state on the constraints, from far away and whatever their rank."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from timemarch.core.types import Array
from timemarch.mechanics.accelerations import saddle_terms
from timemarch.mechanics.model import Model

Terms: TypeAlias = Callable[[float, Array], tuple[Array, ...]]

DEPENDENT = 1e-7  # the sine of the angle below which two constraints say the same


def geometry(model: Model, values: Array) -> Terms:
    """`terms(t, y)` with every row unscaled, and with no Python force in the load."""
    ones, floor = np.ones(sum(model.G.shape)), np.full(model.M.rows, 1e-290)
    window, calls = np.array([-np.inf, np.inf]), np.zeros(1)
    return partial(saddle_terms(model, False), values, ones, floor, window, calls)


def unit_weights(S: Array, n: int) -> Array:
    """Factors for the rows and columns of S that take the units out of it."""
    masses, G = np.abs(S.diagonal()[:n]), S[n:, :n]
    columns = _inverse(np.sqrt(masses), 0)
    for _ in range(np.count_nonzero(masses == 0)):  # these borrow from their neighbours
        rows = _inverse(np.linalg.norm(G * columns, axis=1), 0)
        borrowed = _inverse(np.linalg.norm(G.T * rows, axis=1), 0)
        columns = np.where(columns == 0, borrowed, columns)
    columns[columns == 0] = 1
    return np.append(columns, _inverse(np.linalg.norm(G * columns, axis=1), 1))


def _inverse(sizes: Array, of_zero: float) -> Array:
    return np.divide(1, sizes, out=np.full(len(sizes), float(of_zero)), where=sizes > 0)


def _least_move(G: Array, scale: Array, residual: Array) -> Array:
    """The shortest x, in units of `scale`, with G x as near as can be to `residual`."""
    rows = _inverse(np.linalg.norm(G * scale, axis=1), 0)
    matrix = rows[:, None] * G * scale
    return scale * np.linalg.lstsq(matrix, rows * residual, rcond=DEPENDENT)[0]


def nearest_state(
    model: Model, values: Array, t: float, y: Array, free: Array
) -> Array:
    """`LagrangianSystem.assemble`, which moves only the states that are `free`."""
    n, terms = model.M.rows, partial(geometry(model, values), t)
    held, v = slice(n, n + len(model.constraints)), y[n:]

    def projected(q: Array) -> Array:
        for attempt in range(100):
            S, _, c, _, roundoff = terms(np.append(q, v))
            # Constraints that repeat each other may disagree by their rounding.
            if np.all(np.abs(c) <= roundoff * (1 if attempt < 50 else 100)):
                return q
            if not np.isfinite(S).all():
                break
            q = q - _least_move(S[held, :n], unit * free[:n], c[held])
        return q * np.nan

    with np.errstate(all="ignore"):
        unit = unit_weights(terms(y)[0], n)[:n]
        q, share = projected(y[:n]), 1.0
        # Newton's method ends near the nearest point. Descend along the tangent.
        for _ in range(100 if np.isfinite(q).all() else 0):
            G, back = terms(np.append(q, v))[0][held, :n], y[:n] - q
            descent = back - _least_move(G, unit * free[:n], G @ back)
            distance = np.linalg.norm(back / unit)
            if share * np.linalg.norm(descent / unit) <= 1e-7 * distance:
                break
            trial = projected(q + share * descent)
            if np.linalg.norm((y[:n] - trial) / unit) < distance:
                q = trial
            else:
                share /= 2
        S, _, _, c_dot, _ = terms(np.append(q, v))
        if np.isfinite(np.append(q, S)).all():
            G = S[n:, :n]
            move = _least_move(G, unit * free[n:], c_dot[n:])
            reach = np.linalg.norm(G * unit, axis=1) * np.linalg.norm(move / unit)
            slack = 1e-6 * (reach + np.abs(G) @ np.abs(v))
            if np.all(np.abs(G @ move - c_dot[n:]) <= slack):
                return np.append(q, v - move)
    raise ValueError(
        f"No state near this one meets the constraints at t = {t:g}. They contradict "
        "each other, or too much is held, or the guess is too far off."
    )
