"""Gives a user's compiled functions the guarantees that they have in plain Python."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numba import carray, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, overload

from timemarch.compiling.binding import Binder
from timemarch.compiling.calls import Bound
from timemarch.compiling.failures import explained, refusal
from timemarch.compiling.functions import Role, jit
from timemarch.compiling.static_arrays import NUMPY, StaticArrayType
from timemarch.core.errors import CompilationError
from timemarch.core.rhs import RightHandSide, UserFunction
from timemarch.core.source import define
from timemarch.core.types import Array, Rhs

TIME_AND_STATE = types.float64, types.float64[::1]

# For each function and its inputs: the type that it returns, or why it is refused.
_RESULTS: dict[Hashable, types.Type | str] = {}


def _typed(
    given: UserFunction, role: Role, inputs: tuple[types.Type, ...] = TIME_AND_STATE
) -> tuple[Bound, types.Type]:
    """Compile a user's function alone, so that a failure is reported as its own.

    Its integer parameters become floats, unless it counts or indexes with them.
    """
    for binder in (_WITH_FLOATS, _BINDER):
        f = binder.bind(given.function, role, len(inputs), given.args)
        if (key := (id(f._numba_type_), given.name, len(inputs))) not in _RESULTS:
            infer, context = f._numba_type_.inner_signature, cpu_target.typing_context
            try:
                _RESULTS[key] = explained(
                    given.name, infer, context, inputs
                ).return_type
            except CompilationError as error:
                _RESULTS[key] = str(error)
            except Exception as error:  # nothing has run, so Numba itself has failed
                _RESULTS[key] = str(refusal(given.name, f"it fails with {error!r}."))
        if not isinstance(result := _RESULTS[key], str):
            return f, result
    raise CompilationError(result)


def _convert(given: UserFunction) -> Bound:
    """A right-hand side, for arrays or tuples; or one component of a sparse one."""
    if not isinstance(given, RightHandSide):
        return _typed(given, "inner", (*TIME_AND_STATE, types.int64))[0]
    state: Any = (
        given.rhs_state.base
    )  # Numba takes an array much faster than its record
    f = Bound(jit(_evaluate, "inner"), (_typed(given, "rhs")[0], state), 0)
    if not given.remember:
        return f
    state["t_last"], last = given.last_call()
    return Bound(jit(_unless_repeated, "inner"), (f, state, last), 0)


_BINDER, _WITH_FLOATS = Binder(_convert), Binder(_convert, floats=True)
bind, run_time_value = _BINDER.bind, _BINDER.value


def number(event: UserFunction) -> Bound:
    """An event function, which must return one real number."""
    g, result = _typed(event, "inner")
    if not isinstance(result, types.Float | types.Integer):
        raise CompilationError(f"{event.name} returns {result}, and not a number")
    return g


def matrix(jac: UserFunction, rhs_state: np.void) -> Bound:
    """A Jacobian, which sees only the times that f sees."""
    return bind(
        partial(
            _confined, g=_typed(jac, "inner")[0], rhs_state=cast(Array, rhs_state.base)
        )
    )


def _confined(t: float, y: Array, g: Callable[..., Any], rhs_state: Array) -> Any:
    return g(min(max(t, rhs_state[0].earliest), rhs_state[0].latest), y[:])


def signs(events: Sequence[UserFunction]) -> Bound | None:
    """One function of (t, y) whose value changes with the sign of any of `events`."""
    if not events:
        return None
    others = signs(events[1:]) or _nothing
    return bind(partial(_signs, g=number(events[0]), others=others))


def _nothing(t: float, y: Array) -> float:
    return 0.0


def _signs(
    t: float, y: Array, g: Callable[..., Any], others: Callable[..., float]
) -> float:
    return np.sign(g(t, _as_array(_spare(y), y))) + 3 * others(t, y)


def _evaluate(t: float, y: Array, f: Rhs, rhs_state: Array) -> Array:
    rhs_state[0].calls += 1
    earliest, latest = rhs_state[0].earliest, rhs_state[0].latest
    t = earliest if t < earliest else latest if t > latest else t
    return _like(f(t, _as_array(_spare(y), y)), y)


def _unless_repeated(
    t: float, y: Array, f: Rhs, rhs_state: Array, last: Array
) -> Array:
    repeated = t == rhs_state[0].t_last
    for i in range(len(y)):
        repeated &= y[i] == last[0, i]
    if repeated:
        return _like(last[1], y)
    derivative, rhs_state[0].t_last = f(t, y), t
    for i in range(len(y)):
        last[0, i], last[1, i] = y[i], derivative[i]
    return derivative


def _address(context: Any, y: Any) -> Any:
    """The address of a copy of a tuple, which lasts until the caller returns."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = cgutils.alloca_once_value(builder, arguments[0])
        return builder.bitcast(place, context.get_value_type(signature.return_type))

    return types.CPointer(types.float64)(y), build


_spare: Any = intrinsic(_address)


def _as_array(spare: Any, y: Any) -> Any:
    """A copy of `y` that f may change: of a tuple, the one at the address `spare`."""


def _like(value: Any, y: Any) -> Any:
    """What f has returned, as a new array or tuple like `y`."""


vars(_as_array)["overloaded"] = vars(_like)["overloaded"] = True


@overload(_as_array, strict=False, jit_options={"forceinline": True})
def _compiled_as_array(spare: Any, y: Any) -> Callable[..., Any]:
    if isinstance(y, types.Array):
        return lambda spare, y: y.copy()
    return lambda spare, y: carray(spare, len(y))


@overload(_like, strict=False, jit_options={"forceinline": True})
def _compiled_like(value: Any, y: Any) -> Callable[..., Any]:
    size, entry = "len(value)", "value[{}]"
    if isinstance(value, types.Array):
        size, entry = "value.size", entry if value.ndim == 1 else "value.flat[{}]"
    elif isinstance(value, types.Number):
        size, entry = "1", "value"
    body = [
        f"if {size} != len(y):",
        "    raise ValueError('f returned a different number of values than y0 has')",
    ]
    if isinstance(y, types.BaseTuple | StaticArrayType):
        entries = "".join(f"1.0 * {entry.format(i)}, " for i in range(len(y)))
        made = "block" if isinstance(y, StaticArrayType) else ""
        like = define("like(value, y)", [*body, f"return {made}(({entries}))"])
        like.__globals__["block"] = NUMPY.array
        return like
    fill = ["for i in range(len(y)):", f"    derivative[i] = {entry.format('i')}"]
    if isinstance(value, types.Tuple):  # of mixed types, which a loop cannot index
        fill = [f"derivative[{i}] = value[{i}]" for i in range(len(value))]
    body += ["derivative = numpy.empty(len(y))", *fill, "return derivative"]
    return define("like(value, y)", body)
