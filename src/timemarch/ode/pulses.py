"""Looks inside the long steps of a solution at rest, for a pulse that they passed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from timemarch.core.dense import StepBlock
from timemarch.core.source import may_read_time
from timemarch.core.types import Array, Rhs

if TYPE_CHECKING:
    from timemarch.ode.steppers import StepControl, Stepper

SAMPLES = 1100  # over the span, so that a pulse that lasts a thousandth of it holds one
AT_REST = 5  # tolerances; an explicit method at its stability limit jitters by up to 4


def missed_pulse(
    stepper: Stepper, control: StepControl, steps: StepBlock
) -> tuple[int, float] | None:
    """The first step that passed over a pulse, and a time inside that pulse."""
    if not may_read_time(stepper.rhs.function):
        return None
    t, y, spacing = steps.t, steps.y, abs(control.span) / SAMPLES
    tolerances = control.tolerances
    # Most blocks are cleared by their first state alone, which is far quicker.
    first = y[:, 0]
    slack = np.abs(first[1:] - first[:-1]) - AT_REST * tolerances.rtol * np.abs(
        first[1:]
    )
    if slack[slack.argmin()] > 2 * AT_REST * tolerances.atol[0]:
        return None
    lengths = np.abs(t[1:] - t[:-1])
    long = (lengths > spacing).nonzero()[0]
    allowed = tolerances.atol + tolerances.rtol * np.abs(before := y[long])
    moves = (np.abs(y[long + 1] - before) > AT_REST * allowed).any(axis=1)
    if not (resting := long[~moves]).size:
        return None
    counts = np.ceil(lengths[resting] / spacing).astype(np.int64)
    search = stepper.backend.loop(_first_forced, stepper.rhs)
    rows = np.empty((2, y.shape[1]), y.dtype)
    done = 0
    while done < len(resting):
        done += search(t, y, resting[done:], counts[done:], rows)
        if done < len(resting):
            index = int(resting[done])
            times = np.linspace(t[index], t[index + 1], counts[done] + 1).tolist()
            if (time := _pulse_time(stepper, control, times, y[index])) is not None:
                return index, time
            done += 1
    return None


def _first_forced(
    f: Rhs, t: Array, y: Array, indices: Array, counts: Array, rows: Array
) -> int:
    """How many of these steps precede the first in which f depends on time."""
    for done in range(len(indices)):
        i = indices[done]
        start, spacing = float(t[i]), float(t[i + 1] - t[i]) / int(counts[done])
        rows[0] = f(start, y[i])
        for j in range(1, int(counts[done])):
            rows[1] = f(start + j * spacing, y[i])
            if (rows[1] != rows[0]).any():
                return done
    return len(indices)


def _pulse_time(
    stepper: Stepper, control: StepControl, times: list[float], y: Array
) -> float | None:
    """Where f first changes by more than the tolerance, and than the ends show."""
    tolerances, rhs = control.tolerances, stepper.rhs
    response = stepper.response(times[0], y, times[1] - times[0])
    first = rhs(times[0], y)
    # No change is negligible for a state whose scale is still unknown.
    allowed = np.where(tolerances.is_pending, 0.0, tolerances.atol)
    allowed += tolerances.rtol * np.abs(y)
    allowed += 2 * np.abs(response(rhs(times[-1], y) - first))
    found, largest = None, 0.0
    for time in times[1:-1]:
        excess = np.abs(response(rhs(time, y) - first)) - allowed
        if not (height := float(excess.max())) <= largest:
            found, largest = time, height
        elif found is not None:  # the top of the first pulse is passed
            break
    return found
