"""The result of `solve_constrained`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from timemarch.constrained.mechanism import Mechanism
from timemarch.core.solution import Solution
from timemarch.core.types import Array

NOT_UNIQUE = "The constraints are redundant, so their forces are not unique."


@dataclass(kw_only=True, eq=False, repr=False)
class ConstrainedSolution(Solution):
    """A `Solution` with the forces of the constraints, found when first asked for."""

    mechanism: Mechanism
    known: Array | None = None  # the multipliers, if the method has solved for them

    @property
    def redundant(self) -> int:
        """How many of the constraints only repeat the others."""
        return self.mechanism.m - self.mechanism.rank

    @property
    def multipliers(self) -> Array:
        """λ in M q'' = F - Gᵀλ, as (constraints and then rolling, times).

        With redundant constraints it warns, and shares the load evenly among them.
        """
        if self.redundant:
            warnings.warn(f"{NOT_UNIQUE} These share the load evenly.", stacklevel=2)
        return self._forces[0]

    @property
    def reactions(self) -> Array:
        """-Gᵀλ, the constraints' total force on each coordinate, at each time.

        It is unique even if the multipliers are not.
        """
        return self._forces[1]

    @cached_property
    def _forces(self) -> tuple[Array, Array]:
        return self.mechanism.forces(self.t, self.y.T, self.known)


def between_steps(mechanism: Mechanism, steps: Callable, times: Array) -> Array:
    """The steps' polynomials stray from the constraints, and are moved back."""
    return mechanism.projected(times, steps(times))
