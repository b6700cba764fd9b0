"""Turns a SymPy Hamiltonian into the numerical functions that the steps call."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from timemarch.core.source import define
from timemarch.core.types import Array, Rhs
from timemarch.symbolic.codegen import assignments
from timemarch.symbolic.jumps import jumps
from timemarch.symbolic.systems import (
    Expression,
    Expressions,
    Parameters,
    expression,
    listed,
    read_system,
)


class HamiltonianSystem:
    """Hamilton's equations for y = (q…, p…). `solve_hamiltonian` has the arguments.

    The parameters' values are arguments of the generated code, not part of its text,
    so new values compile nothing.
    """

    def __init__(
        self,
        hamiltonian: Expression,
        coordinates: Expressions,
        momenta: Expressions,
        parameters: Parameters | None = None,
    ) -> None:
        H = expression("hamiltonian", hamiltonian).doit()
        q, p = listed(coordinates), listed(momenta)
        unknowns = {"coordinates": q, "momenta": p}
        given, self._values = read_system(
            "hamiltonian", [H], unknowns, None, parameters
        )
        if len(q) != len(p) or not q:
            raise ValueError("coordinates and momenta must be equally many symbols")
        # SymPy takes a symbol to be complex, which spoils the derivative of abs(q).
        system, self.degrees = given.renamed(real=True), len(q)
        (self._H,), self._y = system.expressions, system.unknowns
        if self._H.has(system.time):
            raise ValueError("hamiltonian must not hold the time, or a derivative")
        self._constants = system.parameters
        names = tuple(str(getattr(y, "name", y)) for y in given.unknowns)
        self.state_names = names if len(set(names)) == len(names) else None
        if jumps(self._H, self._y, dict(zip(self._constants, self._values))):
            raise ValueError(
                "hamiltonian jumps in the state, so its force is an impulse. "
                "Smooth the jump, or join the pieces with solve_hybrid."
            )
        self._q, self._p = self._y[: len(q)], self._y[len(q) :]
        self._velocity = [self._H.diff(p_i) for p_i in self._p]
        self._force = [-self._H.diff(q_i) for q_i in self._q]

    def energy(self, y: ArrayLike) -> Array:
        """H at one state, or at each column of a solution's `y`."""
        states = np.asarray(y, float)
        H = sp.lambdify((self._constants, self._y), self._H, cse=True)
        with np.errstate(over="ignore"):  # a failed run may end in huge states
            return H(self._values, states) + np.zeros(states.shape[1:])

    def rhs(self) -> Rhs:
        """The function f(t, y) = (∂H/∂p, -∂H/∂q)."""
        derivative = sp.Array([*self._velocity, *self._force])
        return self._function("rhs(values, t, y)", self._y, derivative)

    def jacobian(self) -> Rhs:
        """The function that gives ∂f/∂y at (t, y)."""
        J = sp.Matrix([*self._velocity, *self._force]).jacobian(self._y)
        J = J.replace(sp.DiracDelta, lambda *_: sp.S.Zero)
        return self._function("jacobian(values, t, y)", self._y, sp.Array(J))

    def gradients(self) -> tuple[Rhs, Rhs]:
        """`velocity(t, p)` and `force(t, q)`, which need a separable Hamiltonian."""
        return (
            self._function(
                "velocity(values, t, y)", self._p, _free(self._velocity, self._q)
            ),
            self._function("force(values, t, y)", self._q, _free(self._force, self._p)),
        )

    def _function(
        self, header: str, unknowns: Sequence[sp.Symbol], entries: sp.Array
    ) -> Callable[..., Array]:
        shape = tuple(map(int, entries.shape))
        targets = {
            f"out{list(index)}": entries[index]
            for index in np.ndindex(shape)
            if entries[index] != 0
        }
        lines = [f"out = numpy.zeros({shape})", *assignments(targets), "return out"]
        if len(shape) == 1:  # in this form, compiled code allocates nothing
            components = {f"out{i}": entry for i, entry in enumerate(entries)}
            values = "".join(f"1.0 * {name}, " for name in components)
            lines = [*assignments(components), f"return numpy.array(({values}))"]
        body = [
            *(f"{c} = values[{i}]" for i, c in enumerate(self._constants)),
            *(f"{y} = y[{i}]" for i, y in enumerate(unknowns)),
            *lines,
        ]
        return partial(define(header, body), self._values)


def _free(gradient: list[sp.Expr], others: Sequence[sp.Symbol]) -> sp.Array:
    """`gradient` written without the symbols `others`."""
    entries = []
    for entry in gradient:
        entries.append(sp.expand(entry) if entry.has(*others) else entry)
        if entries[-1].has(*others):
            raise ValueError(
                "hamiltonian is not separable as T(p) + V(q), which a splitting "
                'method needs. Use method="implicit_midpoint".'
            )
    return sp.Array(entries)
