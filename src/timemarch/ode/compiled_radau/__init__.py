"""Compiled `radau5`: the printed functions as they stand, on static arrays."""

import dataclasses
import functools
from collections import namedtuple
from collections.abc import Hashable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from scipy import sparse

from timemarch.compiling import user_functions
from timemarch.compiling.static_arrays import StaticArray, on_static_arrays
from timemarch.compiling.user_functions import bind, run_time_value
from timemarch.core.errors import CompilationError
from timemarch.core.types import Array, Matrix
from timemarch.marching.backend import Function
from timemarch.ode import radau
from timemarch.ode.compiled_radau.jacobians import call, difference, keep
from timemarch.ode.compiled_radau.linear_algebra import (
    decompose,
    factor,
    substitute,
    times_mass,
    unchanged,
)
from timemarch.ode.control import error_norm
from timemarch.ode.jacobians import Jacobian

MOST_STATES = 32  # an array must stay near the size of the processor's registers
Operations = namedtuple("Operations", "mass linearize factor real pair")


_STEPS: dict[Hashable, tuple[Function, object]] = {}  # with what keeps the ids alive
NORM = on_static_arrays([error_norm])[error_norm]
_LOOPS = on_static_arrays([decompose, factor, substitute, times_mass])
_LOOPS |= on_static_arrays([difference, call])


def static_step(step: Function) -> Function:
    """`radau_step` or your own version, with its helpers, on static arrays."""
    if not isinstance(step, FunctionType) or step.__closure__:
        raise CompilationError("compiled radau5 needs a step that is a plain function.")
    scope = step.__globals__
    read: dict[str, object] = {step.__name__: step}
    for function in (functions := [step]):
        for name in function.__code__.co_names:
            if name in scope and name not in read:
                read[name] = value = scope[name]
                if getattr(value, "__globals__", None) is scope:
                    functions.append(value)
    # A notebook may bind any of these names again.
    key = [v.tobytes() if isinstance(v, np.ndarray) else id(v) for v in read.values()]
    if (found := _STEPS.get(tuple(key))) is None:
        arrays = {
            k: StaticArray(v) for k, v in read.items() if isinstance(v, np.ndarray)
        }
        found = _STEPS[tuple(key)] = on_static_arrays(functions, **arrays)[step], read
    return found[0]


@functools.cache
def _records(n: int) -> list[Array]:
    """Records with arrays inside, whose shapes compiled code then knows."""
    vectors = [(name, float, (n,)) for name in ("moved", "flags")]
    workspace = [
        ("J_transposed", float, (n, n)),
        ("M_transposed", float, (n, n)),
        *vectors,
    ]
    real, pair = (
        [("columns", kind, (n, n)), ("inverses", kind, (n,)), ("order", np.intp, (n,))]
        for kind in (float, complex)
    )
    numbers = dataclasses.fields(radau.Memory)[1:]
    memory = [*((f.name, f.type) for f in numbers), ("Z", float, (3, n))]
    made = [
        np.zeros(1, np.dtype(x, align=True)) for x in (workspace, real, pair, memory)
    ]
    made[0]["M_transposed"] = np.eye(n)
    for field in numbers:
        made[3][field.name] = field.default
    return made


def parts(M: Matrix, jacobian: Jacobian, counts: Array) -> tuple[Any, ...]:
    """The compiled forms of f, of `Matrices` and of `Memory`."""
    if (
        (n := len(jacobian.rhs.y0)) > MOST_STATES
        or jacobian.pattern
        or sparse.issparse(jacobian.given)
    ):
        raise CompilationError(
            f"compiled radau5 is for dense problems of at most {MOST_STATES} states. "
            "Leave compiled=True out: the time of a larger one goes into LAPACK."
        )
    workspace, real, pair, memory = (record.copy()[0] for record in _records(n))
    if M is not None:
        workspace["M_transposed"] = sparse.csr_array(M).toarray().T
    rhs, shared = jacobian.rhs, {"workspace": workspace, "counts": counts}
    f = run_time_value(rhs)
    linearize = partial(_LOOPS[difference], f=f, **shared)
    if callable(jacobian.given):
        jac = user_functions.matrix(jacobian.function, rhs.rhs_state)
        linearize = partial(_LOOPS[call], jac=jac, otherwise=linearize, **shared)
    elif jacobian.given is not None:
        workspace["J_transposed"] = jacobian.given.T
        linearize = partial(keep, counts=counts)
    operations = (
        unchanged if M is None else partial(_LOOPS[times_mass], workspace=workspace),
        linearize,
        partial(_LOOPS[factor], real=real, pair=pair, **shared),
        partial(_LOOPS[substitute], lu=real),
        partial(_LOOPS[substitute], lu=pair),
    )
    return f, Operations(*map(bind, operations)), memory
