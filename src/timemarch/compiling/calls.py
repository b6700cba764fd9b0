"""`functools.partial` for compiled code.

A printed algorithm calls `f(t, y)` and knows nothing of parameters. `Bound` carries
them along as run-time values, so that changing one compiles nothing.
"""

import functools
import inspect
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.core.typing import signature
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from timemarch.compiling.aliasing import copy_if_borrowed
from timemarch.compiling.inspection import Dispatcher, Helper, call_tree, usage
from timemarch.core.source import is_ours
from timemarch.core.types import Array


class Bound(Helper):
    """Compiled code calls `function` with `values`, and arguments at `position`."""

    def __init__(
        self, function: Dispatcher, values: tuple[object, ...], position: int
    ) -> None:
        self.function, self.values, self.position = function, values, position
        kind = (function, position, *map(_kind, values))
        # Numba looks here. Asked for later, it would drop a Ctrl-C that came meanwhile.
        self._numba_type_ = _TYPES.get(kind) or self._new_type(kind)

    def __call__(self, *arguments: object) -> Any:
        raise TypeError("only compiled code can call a Bound")

    def _new_type(self, kind: Hashable) -> "BoundType":
        parts = typeof(self.function), typeof(self.values), self.position
        return _TYPES.setdefault(kind, BoundType(*parts))


_TYPES: dict[Hashable, "BoundType"] = {}


def _kind(value: Any) -> object:
    """What decides a value's Numba type, found more quickly than Numba finds it."""
    kind = type(value)
    if kind is Bound:
        return id(value._numba_type_)
    if kind is float or kind is int:
        return kind
    if kind is np.ndarray:
        return value.dtype, value.ndim, value.flags.num
    if kind is np.void:
        return value.dtype
    if isinstance(value, tuple):
        return kind, *map(_kind, value)
    return typeof(value)


class BoundType(types.Callable):
    """Numba's type for a `Bound`. In memory it is the address of the values."""

    def __init__(self, function: Any, values: Any, position: int) -> None:
        self.function, self.values, self.position = function, values, position
        super().__init__(f"bound({function}, {values}, {position})")

    @property
    def key(self) -> tuple[Any, ...]:
        return self.function, self.values, self.position

    def spliced(self, values: Any, arguments: Sequence[Any]) -> tuple[Any, ...]:
        """All the arguments of a call. Those given displace the first defaults."""
        count = self.function.dispatcher.py_func.__code__.co_argcount
        displaced = max(0, len(values) + len(arguments) - count)
        rest = tuple(values)[self.position + displaced :]
        return (*tuple(values)[: self.position], *arguments, *rest)

    def inner_signature(self, context: Any, arguments: Sequence[Any]) -> Any:
        every = self.spliced(self.values, arguments)
        return self.function.get_call_type(context, every, {})

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        written = inspect.signature(self.function.dispatcher.py_func).parameters
        taken = [*written.values()][self.position :][: len(args) + len(kws)]
        if {p.name for p in taken[len(args) :]} != set(kws):
            return None
        args = [*args, *(kws[p.name] for p in taken[len(args) :])]
        inner = self.inner_signature(context, [types.unliteral(arg) for arg in args])
        own = inner.args[self.position : self.position + len(args)]
        found = signature(inner.return_type, *own, recvr=self)
        return found.replace(pysig=inspect.Signature(taken)) if kws else found

    @functools.cached_property
    def may_keep_arrays(self) -> bool:
        """Whether an array can outlive a call: in a container, or in an exception.

        Only a function that the user has compiled raises without copying its arrays.
        """
        return _holds_container(self.values) or any(
            "forceinline" not in f.targetoptions and usage(f.py_func.__code__).raises
            for f in call_tree(self.function.dispatcher)
        )

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, sig: Any) -> type:
        return BoundType


def _holds_container(kind: types.Type) -> bool:
    if isinstance(kind, BoundType):
        return kind.may_keep_arrays
    if isinstance(kind, types.BaseTuple):
        return any(
            map(_holds_container, kind.types)  # type: ignore[attr-defined]
        )
    containers = (
        types.ListType,
        types.DictType,
        types.ClassInstanceType,
        types.StructRef,
    )
    return isinstance(kind, containers)


register_model(BoundType)(models.OpaqueModel)


def _stored(builder: Any, values: Any) -> Any:
    return builder.bitcast(
        cgutils.alloca_once_value(builder, values), cgutils.voidptr_t
    )


@unbox(BoundType)
def _unbox(bound_type: BoundType, bound: Any, c: Any) -> NativeValue:
    values = c.pyapi.object_getattr_string(bound, "values")
    native = c.unbox(bound_type.values, values)
    c.pyapi.decref(values)

    def release() -> None:
        if native.cleanup is not None:
            native.cleanup()
        c.context.nrt.decref(c.builder, bound_type.values, native.value)

    return NativeValue(_stored(c.builder, native.value), native.is_error, release)


@lower_constant(BoundType)
def _constant(context: Any, builder: Any, bound_type: BoundType, bound: Bound) -> Any:
    values = context.get_constant_generic(builder, bound_type.values, bound.values)
    return _stored(builder, values)


def _borrowed(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    """`value` with its arrays marked as owned elsewhere, so that none is counted.

    Counting is atomic, and takes longer than the arithmetic of a small system.
    """
    if isinstance(numba_type, types.Array):
        array = context.make_array(numba_type)(context, builder, value=value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        return array._getvalue()
    if isinstance(numba_type, types.BaseTuple):
        parts: Any = numba_type
        items = zip(parts, cgutils.unpack_tuple(builder, value, len(parts)))
        borrowed = [_borrowed(context, builder, *item) for item in items]
        return context.make_tuple(builder, numba_type, borrowed)
    return value


@lower_builtin(BoundType, BoundType, types.VarArg(types.Any))
def _lower_call(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    bound_type, *own_types = sig.args
    place = context.get_value_type(bound_type.values).as_pointer()
    stored = builder.load(builder.bitcast(args[0], place))
    if lends := not bound_type.may_keep_arrays:
        stored = _borrowed(context, builder, bound_type.values, stored)
    values = cgutils.unpack_tuple(builder, stored, len(bound_type.values))
    inner = bound_type.inner_signature(context.typing_context, own_types)
    given = bound_type.spliced(bound_type.values, own_types)
    every = bound_type.spliced(values, args[1:])
    cast = [context.cast(builder, *triple) for triple in zip(every, given, inner.args)]
    returned = context.data_model_manager[inner.return_type]
    copies = []
    if is_ours(bound_type.function.dispatcher.py_func):
        if lends and not returned.contains_nrt_meminfo():  # no argument can outlive it
            cast = [_borrowed(context, builder, *x) for x in zip(inner.args, cast)]
    elif not lends:
        for i, kind in enumerate(inner.args):
            if isinstance(kind, types.Array):
                cast[i] = context.compile_internal(
                    builder, _own, signature(kind, kind), [cast[i]]
                )
                copies.append((kind, cast[i]))
    result = context.get_function(bound_type.function, inner)(builder, cast)
    for kind, copy in copies:
        context.nrt.decref(builder, kind, copy)
    return result


def _own(array: Array) -> Array:
    return copy_if_borrowed(array)
