"""The critical step of the methods that have one.

Beyond it some motion changes its sign and grows at every step. That begins where
M + c h C - k h² K ceases to be positive definite, with the method's weights c and k.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import splu

from timemarch.structural import steps

MOST_DENSE = 200


def limit_weights(method: partial[Any]) -> tuple[float, float] | None:
    """The weights (c, k), or None for a method that has no limit, or is not ours."""
    if method.func is steps.central_difference_step:
        return 0, 1 / 4
    if method.func is steps.newmark_step:
        constants = {"beta": 1 / 4, "gamma": 1 / 2} | method.keywords
        beta, gamma = constants["beta"], constants["gamma"]
        return None if 1 / 2 <= gamma <= 2 * beta else (gamma - 1 / 2, gamma / 2 - beta)
    if method.func is steps.wilson_step:
        theta = method.keywords.get("theta", 1.4)
        k = (1 + 2 * theta * (1 - theta)) / 12
        if theta >= 1 and k > 0:
            return theta * (theta - 1) / (2 * theta - 1), k
    return None


def stable_step(M: Any, C: Any, K: Any, c: float, k: float, step: float) -> float:
    """`step` if it is below the critical step, and otherwise that smaller one."""

    def is_stable(h: float) -> bool:
        return _outweighs(M, k * h**2 * K - c * h * C if c else k * h**2 * K)

    if is_stable(step * (1 - 1e-9)):  # the limit itself passes, however it rounds
        return step
    low, high = step * 1e-30, step
    while high > low * (1 + 1e-7):
        middle = low * float(np.sqrt(high / low))
        low, high = (middle, high) if is_stable(middle) else (low, middle)
    return low


def _outweighs(M: Any, A: Any) -> bool:
    """Whether no eigenvalue of M⁻¹ A is above 1."""
    masses = M.diagonal()
    is_lumped = M.count_nonzero() == np.count_nonzero(masses)
    if is_lumped and (abs(A).sum(axis=1) <= np.abs(masses)).all():
        return True  # by Gershgorin's theorem
    if len(masses) <= MOST_DENSE:
        ratios = np.linalg.eigvals(np.linalg.solve(M.toarray(), A.toarray()))
        return bool(ratios.real.max() <= 1)
    # The highest frequencies of a mesh lie too close together for Lanczos's method.
    margin = (M - A) * np.sign(masses)[:, None]
    # Scaled rows, or a fluid on a solid, make M unsymmetric. The pivots still tell.
    is_symmetric = abs(M - M.T).max() <= 1e-10 * abs(M).max()
    return _is_definite(margin + margin.T if is_symmetric else margin)


def is_worth_a_look(n: int, past: list, h: float) -> bool:
    """Whether to find a changing limit again: at every tenth step, and after a jolt."""
    if n % 10 == 0 or len(past) < 2:
        return n > 1
    (_, v_old, a_old), (_, v, a) = past[-2:]
    return bool((np.abs(h * (a - a_old)) > np.abs(v) + np.abs(v_old)).any())


def _is_definite(matrix: Any) -> bool:
    """Elimination without exchanges meets only positive pivots, if it is."""
    try:
        factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
    except RuntimeError:
        return False
    is_in_order = (factors.perm_r == factors.perm_c).all()
    return bool(is_in_order and (factors.U.diagonal() > 0).all())
