"""Gives a user's compiled functions the guarantees that they have in plain Python."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba import carray, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.extending import intrinsic, overload

from timemarch.compiling import integers
from timemarch.compiling.binding import FORMS, bind
from timemarch.compiling.calls import Bound
from timemarch.compiling.failures import explained
from timemarch.compiling.functions import jit_inner
from timemarch.compiling.static_arrays import NUMPY, StaticArrayType
from timemarch.core.errors import CompilationError
from timemarch.core.rhs import RightHandSide, UserFunction
from timemarch.core.source import define
from timemarch.core.types import Array, Rhs

TIME_AND_STATE = types.float64, types.float64[::1]


def _typed(
    given: UserFunction, role: str, inputs: Any = TIME_AND_STATE
) -> tuple[Bound, Any]:
    """Compile a user's function alone, so that a failure is laid at its door.

    Whole numbers become floats, so that 10 and 10.5 share one compilation, unless
    the function turns out to count or index with them.
    """
    for floats in (True, False):
        f = bind(given.function, role, floats, len(inputs), given.args)
        if isinstance(result := _result_type(given.name, f, inputs), types.Type):
            return f, result
    raise CompilationError(result)


def _result_type(name: str, f: Bound, inputs: Any) -> Any:
    """The type that `f` returns, or the message of its failure."""
    if (found := _RESULTS.get(key := (id(f._numba_type_), name, len(inputs)))) is None:
        try:
            found = explained(name, _compiled_alone, f, inputs)
        except CompilationError as error:
            found = str(error)
    return _RESULTS.setdefault(key, found)


def _compiled_alone(f: Bound, inputs: Any) -> Any:
    call = f._numba_type_.inner_signature(cpu_target.typing_context, inputs)
    if integers.has_unchecked_power(f.function):
        raise TypingError(f"it has a power of whole numbers. {integers.ADVICE}.")
    return call.return_type


_RESULTS: dict[Any, Any] = {}


def _right_hand_side(rhs: RightHandSide) -> Bound:
    """For arrays or tuples. It shares the count and the time window of `rhs`."""
    f: Any = Bound(jit_inner(_evaluate), (_typed(rhs, "slope")[0], rhs.rhs_state), 0)
    if not rhs.remember:
        return f
    rhs.rhs_state["t_last"], last = rhs.last_call()
    return bind(partial(_unless_repeated, f=f, rhs_state=rhs.rhs_state, last=last))


def _component(component: UserFunction) -> Bound:
    return _typed(component, "inner", (*TIME_AND_STATE, types.int64))[0]


FORMS.update({RightHandSide: _right_hand_side, UserFunction: _component})


def number(event: UserFunction) -> Bound:
    """An event function, which must return one real number."""
    g, result = _typed(event, "inner")
    if not isinstance(result, types.Float | types.Integer):
        raise CompilationError(f"{event.name} returns {result}, and not a number")
    return g


def matrix(jac: UserFunction, rhs_state: Any) -> Bound:
    """A Jacobian, which sees only the times that f sees."""
    return bind(partial(_confined, g=_typed(jac, "inner")[0], rhs_state=rhs_state))


def _confined(t: float, y: Array, g: Any, rhs_state: Any) -> Any:
    return g(min(max(t, rhs_state.earliest), rhs_state.latest), y[:])


def signs(events: Sequence[UserFunction]) -> Any:
    """One function of (t, y) whose value changes with the sign of any of `events`."""
    if not events:
        return None
    others = signs(events[1:]) or _nothing
    return bind(partial(_signs, g=number(events[0]), others=others))


def _nothing(t: float, y: Array) -> float:
    return 0.0


def _signs(t: float, y: Array, g: Any, others: Any) -> float:
    return np.sign(g(t, _as_array(_spare(y), y))) + 3 * others(t, y)


def _evaluate(t: float, y: Array, f: Rhs, rhs_state: Any) -> Array:
    rhs_state.calls += 1
    earliest, latest = rhs_state.earliest, rhs_state.latest
    t = earliest if t < earliest else latest if t > latest else t
    return _like(f(t, _as_array(_spare(y), y)), y)


def _unless_repeated(t: float, y: Array, f: Rhs, rhs_state: Any, last: Array) -> Array:
    repeated = t == rhs_state.t_last
    for i in range(len(y)):
        repeated &= y[i] == last[0, i]
    if repeated:
        return _like(last[1], y)
    slope, rhs_state.t_last = f(t, y), t
    for i in range(len(y)):
        last[0, i], last[1, i] = y[i], slope[i]
    return slope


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
    fill = ["for i in range(len(y)):", f"    slope[i] = {entry.format('i')}"]
    if isinstance(value, types.Tuple):  # of mixed types, which a loop cannot index
        fill = [f"slope[{i}] = value[{i}]" for i in range(len(value))]
    body += ["slope = numpy.empty(len(y))", *fill, "return slope"]
    return define("like(value, y)", body)
