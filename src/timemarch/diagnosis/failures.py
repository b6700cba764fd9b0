"""Why a run stopped short."""

import numpy as np

from timemarch.core.errors import IntegrationError
from timemarch.core.solution import Solution
from timemarch.core.types import Rhs
from timemarch.diagnosis.report import Finding

NEAR_OVERFLOW = 1e-8 * np.finfo(float).max


def explain_failure(f: Rhs, run: Solution) -> Finding:
    """The finding for a run that did not reach the end of its span."""
    if run.error_kind == "chatter":
        return Finding("switching", f"{run.message} Use solve_hybrid.", 10)
    if run.error_kind in ("random", "jacobian"):
        return Finding(
            run.error_kind, run.message, 3 if run.error_kind == "random" else 6
        )
    if run.error_kind == "budget":
        return Finding("unfinished", run.message, 3)
    if not run.nsteps:
        return Finding("undefined", run.message, 3)
    where = f"t = {run.t_final:.6g}"
    if np.abs(run.y_final).max() > NEAR_OVERFLOW:
        text = f"The solution outgrows double precision near {where}."
        return Finding("singular", f"{text} Solve for its logarithm.", 3)
    if _blows_up(run):
        text = f"The solution blows up near {where}. No method can pass it."
        return Finding("singular", text, 3)
    if run.error_kind in ("raised", "not_finite"):
        return Finding("undefined", run.message, 3)
    if _is_undefined_ahead(f, run):
        text = (
            f"f is not finite just ahead of {where}, although the states are. Stop "
            "there with a terminal event, or say in f what happens beyond."
        )
        return Finding("undefined", text, 3)
    text = (
        f"The steps shrink to nothing at {where}, although the states stay finite. "
        "The derivative is infinite there, or it jumps and needs solve_hybrid, or the "
        "tolerance asks for shorter steps than t can resolve."
    )
    return Finding("singular", text, 3)


def _resolution(run: Solution) -> float:
    """The shortest step that time can resolve, as a fraction of the run."""
    length = abs(run.t_final - run.t_start)
    return 1e-15 * max(abs(run.t_start), abs(run.t_final)) / length


def _blows_up(run: Solution) -> bool:
    """Whether a state gains as much in the last instant as in a far longer one.

    A state with a finite limit gains ever less; even a logarithm does not.
    """
    left = _resolution(run) ** np.array([1 / 3, 2 / 3])
    far, near = np.abs(run(run.t_final - left * (run.t_final - run.t_start))).T
    last = np.abs(run.y_final)
    return bool(np.any((last - near > (near - far) / 2) & (near > 1.01 * far)))


def _is_undefined_ahead(f: Rhs, run: Solution) -> bool:
    t, y = run.t_final, run.y_final
    steps = (t - run.t_start) * _resolution(run) * np.geomspace(1, 1e6, 13)
    try:
        f0 = f(t, y)
        return not all(np.isfinite(f(t + h, y + h * f0)).all() for h in steps)
    except IntegrationError:
        return True
