"""Refuses a run that could never end, or never fit in memory, before it starts."""

from timemarch.core.errors import ArgumentValueError, IntegrationError

MOST_NUMBERS = 250_000_000  # two gigabytes
NUMBERS_PER_VALUE = 5  # a kept value, and its step's polynomial


def require_steps(max_step: float, span: float, budget: float, name: str) -> float:
    """The fewest steps that cover `span`, which must be within the budget `name`."""
    if (needed := abs(span) / max_step) > budget + 0.5:
        raise ArgumentValueError(
            f"max_step = {max_step:g} needs at least {needed:.3g} steps, and {name} "
            f"allows {budget:,}. Take a larger max_step, or a shorter t_span."
        )
    return needed


def check_memory(states: int, outputs: int, kept_steps: float = 0) -> None:
    """Refuse output that would hold more than `MOST_NUMBERS`."""
    if states * (outputs + NUMBERS_PER_VALUE * kept_steps) > MOST_NUMBERS:
        raise ArgumentValueError(
            f"{states:,} states at {outputs + kept_steps:,.0f} times take more than "
            "2 GB of memory. Ask for fewer times with t_eval, and leave dense out."
        )


def check_memory_in_run(states: int, kept_steps: int, t: float) -> None:
    """The same in mid-run, for steps that could not be foreseen."""
    if states * NUMBERS_PER_VALUE * kept_steps > MOST_NUMBERS:
        cause = "keeping more steps would take over 2 GB of memory. Give t_eval, "
        raise IntegrationError(cause + "and leave dense out.", t, "budget")
