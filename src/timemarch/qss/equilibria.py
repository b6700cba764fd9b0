"""Tells a true equilibrium from one that a backward rule has made.

Such a rule sets a derivative to zero where it changes sign between two levels. Several
states can then each wait for the others, at a place that the true solution leaves.
"""

import numpy as np
from scipy import sparse
from scipy.integrate import BDF

from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array
from timemarch.qss.systems import Evaluator
from timemarch.qss.tables import MOVED, QUANTUM, Q, Y

MOST_STEPS = 200  # of BDF; motion that needs more is an oscillation below the quantum
MOST_QUANTA = 3  # one more than the distance that q may have from y


def require_true_equilibrium(evaluator: Evaluator, states: Array, end: float) -> None:
    """Follow with BDF the states that have long stood still. Raise if they leave."""
    is_still = (states[:, Y + 1] == 0) & (states[:, MOVED] < end)
    if not is_still.any():
        return
    is_still &= states[:, MOVED] <= (states[is_still, MOVED].min() + end) / 2
    still = np.flatnonzero(is_still)
    start, quanta = states[still, Y], states[still, QUANTUM]
    since, f, y = (
        states[still, MOVED].max(),
        evaluator.plain().whole(),
        states[:, Q].copy(),
    )

    def in_quanta(t: float, moved: Array) -> Array:
        y[still] = start + quanta * moved
        derivative = f(since + t * (end - since), y)[still]
        # f need not be defined all around the solution.
        return np.nan_to_num(derivative * (end - since) / quanta, posinf=0, neginf=0)

    pattern = None
    if evaluator.sparse:
        rows = np.repeat(np.arange(len(y)), [*map(len, evaluator.reads)])
        entries = (
            np.ones(len(rows)),
            (rows, np.concatenate(evaluator.reads).astype(int)),
        )
        pattern = sparse.csr_array(entries, (len(y), len(y)))[still][:, still]
    true = BDF(in_quanta, 0, 0 * start, 1, atol=0.02, jac_sparsity=pattern)
    for _ in range(MOST_STEPS):
        if true.status != "running" or true.step() is not None:
            return
        if np.abs(true.y).max() > MOST_QUANTA:
            times = np.linspace(true.t_old, true.t, 100)
            path = true.dense_output()(times)
            k, i = np.argwhere(np.abs(path.T) >= MOST_QUANTA)[0]
            if in_quanta(times[k], path[:, k])[i] * path[i, k] < 0:
                return  # f points back: BDF has been misled by a jump, as of friction
            raise IntegrationError(
                f"state {still[i]} has stopped at a false "
                f"equilibrium, which the solution leaves by over {MOST_QUANTA} quanta. "
                "Take a smaller quantum, or use liqss2.",
                evaluator.sign * since,
                "unresolved",
            )
