"""Arrays of a fixed, small shape that compiled code holds by value, like numbers.

So a function that branches on its data allocates nothing, and compiles quickly. Only
what `radau5` needs is here; of that, only +, - and * take complex numbers.
"""

import functools
import operator
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.core.typing import signature, templates
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from timemarch.compiling import simd
from timemarch.compiling.simd import FUSED, Lanes
from timemarch.core.types import Array

Record: TypeAlias = Any  # of NumPy; compiled code reads its fields as attributes
REAL, COMPLEX = types.float64, types.complex128


class StaticArrayType(types.Type):
    """In memory it is one vector of its entries."""

    def __init__(self, dtype: Any, shape: tuple[int, ...]) -> None:
        self.dtype, self.shape, self.count = dtype, shape, int(np.prod(shape))
        self.vector = simd.vector_type(self.count * (1 + (dtype == COMPLEX)))
        super().__init__(f"static_array({dtype}, {shape})")

    def __len__(self) -> int:
        return self.count


_static_type = functools.cache(StaticArrayType)


@register_model(StaticArrayType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StaticArrayType) -> None:
        super().__init__(manager, kind, kind.vector)


class StaticArray:
    """A real array on its way into compiled code, as an argument or a constant."""

    def __init__(self, array: Array) -> None:
        self.entries = array.tobytes()
        self._numba_type_ = _static_type(REAL, array.shape)


def _load(builder: Any, kind: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=8)


@unbox(StaticArrayType)
def _unbox(kind: StaticArrayType, block: Any, c: Any) -> NativeValue:
    entries = c.pyapi.object_getattr_string(block, "entries")
    vector = _load(c.builder, kind.vector, c.pyapi.bytes_as_string(entries))
    c.pyapi.decref(entries)
    return NativeValue(vector)


@lower_constant(StaticArrayType)
def _constant(
    context: Any, builder: Any, kind: StaticArrayType, block: StaticArray
) -> Any:
    return kind.vector(np.frombuffer(block.entries).tolist())


def _shape(kind: Any) -> tuple[int, ...]:
    if isinstance(kind, types.BaseTuple):
        return len(kind.types), *_shape(kind.types[0])  # type: ignore[attr-defined]
    return getattr(kind, "shape", ())


def _dtype(*kinds: Any) -> Any:
    return COMPLEX if COMPLEX in (getattr(k, "dtype", k) for k in kinds) else REAL


def _start(context: Any, builder: Any, kind: Any, value: Any, row: Any = None) -> Any:
    """The address of a contiguous or a static array, or of one of its rows."""
    if isinstance(kind, StaticArrayType):
        data = cgutils.alloca_once_value(builder, value)
        data = builder.bitcast(data, context.get_data_type(kind.dtype).as_pointer())
    else:
        data = context.make_array(kind)(context, builder, value).data
    if row is None:
        return data
    return builder.gep(data, [builder.mul(row, row.type(int(np.prod(kind.shape[1:]))))])


def _lanes(context: Any, builder: Any, kind: Any, value: Any) -> Lanes:
    """A static array, a number, a tuple of either, or a record's array."""
    if isinstance(kind, types.BaseTuple):
        parts = zip(kind.types, cgutils.unpack_tuple(builder, value))  # type: ignore[attr-defined]
        vectors = [_lanes(context, builder, *part).vector for part in parts]
        value = simd.joined(builder, vectors)
    elif not isinstance(kind, StaticArrayType):
        if isinstance(kind, types.Number):
            number = context.cast(builder, value, kind, _dtype(kind))
            address = cgutils.alloca_once_value(builder, number)
        else:
            address = _start(context, builder, kind, value)
        value = _load(builder, _static_type(_dtype(kind), _shape(kind)).vector, address)
    return simd.in_order(value, _shape(kind))


# What a function that works on static arrays sees in place of NumPy.
NUMPY: Any = ModuleType("numpy.static")
NUMPY.inf, NUMPY.nan = np.inf, np.nan


def on_static_arrays(functions: list[Any], **names: object) -> dict[Any, Any]:
    """Copies of one module's functions that call each other, and see other `names`."""
    scope = functions[0].__globals__ | names | {"np": NUMPY}
    for old in functions:
        new = FunctionType(old.__code__, scope, None, old.__defaults__)
        scope[old.__name__], vars(new)["as_written"] = new, True
    return {old: scope[old.__name__] for old in functions}


def _define(function: Any, result: Any, build: Any, *patterns: tuple[Any, ...]) -> None:
    """Give `function`, or a new one of this name, a meaning for these types."""
    if isinstance(name := function, str):
        function = vars(NUMPY)[name] = lambda *operands: NotImplemented
        vars(function)["overloaded"] = True

    class Template(templates.AbstractTemplate):
        key = staticmethod(function)

        def generic(self, kinds: Any, named: Any) -> Any:
            fitting = (p for p in patterns if len(p) == len(kinds))
            suits = any(all(map(isinstance, kinds, p)) for p in fitting)
            return signature(result(*kinds), *kinds) if suits else None

    templates.infer_global(function, types.Function(Template))
    for pattern in patterns:
        lower_builtin(function, *pattern)(build)


def _operation(function: Any, how: Callable[..., Any], *patterns: Any) -> None:
    """`how(builder, result's type, *operands)` does what NumPy's `function` does."""
    like = getattr(np, function) if isinstance(function, str) else function

    def result(*kinds: Any) -> Any:
        shape = np.shape(like(*(np.ones(_shape(kind)) for kind in kinds)))
        return _static_type(_dtype(*kinds), shape) if shape else REAL

    def build(context: Any, builder: Any, call: Any, values: Any) -> Any:
        operands = (_lanes(context, builder, *pair) for pair in zip(call.args, values))
        return how(builder, call.return_type, *operands)

    _define(function, result, build, *patterns)


def _entrywise(function: Any, real: Any, *patterns: Any, complex: Any = None) -> None:
    def how(builder: Any, result: StaticArrayType, *operands: Lanes) -> Any:
        is_complex = result.dtype == COMPLEX
        vectors = (x.picked(builder, result.shape, is_complex) for x in operands)
        return ((is_complex and complex) or real)(builder, *vectors)

    _operation(function, how, *patterns)


def _vdot(builder: Any, result: Any, a: Lanes, b: Lanes) -> Any:
    zero, terms = a.vector.type.element(-0.0), builder.fmul(a.vector, b.vector)
    return simd.llvm(builder, "vector.reduce.fadd", zero.type, zero, terms)


def _product(context: Any, builder: Any, call: Any, values: Any) -> Any:
    """`a @ b`. A vector `b` needs a vector `a`, and a record's is read row by row."""
    a, kind = _lanes(context, builder, call.args[0], values[0]), call.args[1]
    if isinstance(kind, StaticArrayType):
        b = simd.in_order(values[1], kind.shape)
        if len(kind.shape) == 1:
            return _vdot(builder, REAL, a, b)
        rows = [Lanes(b.vector, places) for places in b.places]
    else:
        read = signature(_row_type(kind, None), kind, types.intp)
        indices = map(cgutils.intp_t, range(kind.shape[0]))
        vectors = (_row(context, builder, read, (values[1], i)) for i in indices)
        rows = [simd.in_order(vector, kind.shape[1:]) for vector in vectors]
    return simd.matrix_product(builder, call.return_type.shape, a, rows)


def _product_type(a: Any, b: Any) -> Any:
    return _static_type(REAL, shape) if (shape := a.shape[:-1] + b.shape[1:]) else REAL


def _row_type(kind: Any, index: Any) -> Any:
    return _static_type(kind.dtype, rest) if (rest := kind.shape[1:]) else kind.dtype


def _row(context: Any, builder: Any, call: Any, values: Any) -> Any:
    """Row i, where i is in range, or a negative constant."""
    (kind, whole), (array, index) = call.args, values
    index = context.cast(builder, index, whole, types.intp)
    if isinstance(kind, StaticArrayType):
        index = builder.add(index, index.type(kind.shape[0]))
        index = builder.urem(index, index.type(kind.shape[0]))
    address = _start(context, builder, kind, array, index)
    return _load(builder, context.get_value_type(call.return_type), address)


def _take(context: Any, builder: Any, call: Any, values: Any) -> Any:
    """A vector's entries in the order of a record's indices."""
    block = call.args[0]
    entries, order = (_start(context, builder, *p) for p in zip(call.args, values))
    places = (builder.load(cgutils.gep(builder, order, k)) for k in range(block.count))
    one = _static_type(block.dtype, (1,)).vector
    taken = [_load(builder, one, builder.gep(entries, [place])) for place in places]
    return simd.joined(builder, taken)


def _store(context: Any, builder: Any, call: Any, values: Any) -> Any:
    """`array[i] = block` or `array[:] = block`, for a contiguous array that fits."""
    (kind, where, block), (array, index, vector) = call.args, values
    address = _start(context, builder, kind, array)
    if isinstance(where, types.Integer):
        index = context.cast(builder, index, where, types.intp)
        address = builder.gep(address, [builder.mul(index, index.type(block.count))])
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=8)
    return context.get_dummy_value()


_ONE, _TWO, _KEPT = (
    (StaticArrayType,),
    (StaticArrayType, StaticArrayType),
    types.NestedArray,
)
_MIXED = _TWO, (StaticArrayType, types.Number), (types.Number, StaticArrayType)
_entrywise(operator.add, lambda to, a, b: to.fadd(a, b, flags=FUSED), *_MIXED)
_entrywise(operator.sub, lambda to, a, b: to.fsub(a, b, flags=FUSED), *_MIXED)
_entrywise(operator.truediv, lambda to, a, b: to.fdiv(a, b), *_MIXED)
_entrywise(
    operator.mul,
    lambda to, a, b: to.fmul(a, b, flags=FUSED),
    *_MIXED,
    complex=simd.complex_product,
)
for _abs in (abs, "abs"):
    _entrywise(_abs, lambda to, a: simd.llvm(to, "fabs", a.type, a), _ONE)
_entrywise("maximum", simd.maximum, _TWO)
_entrywise("array", lambda to, a: a, (types.BaseTuple,), (_KEPT,))
_operation("vdot", _vdot, _TWO)
_operation("max", lambda to, result, a: simd.largest(to, a.vector), _ONE)
_define(
    "argmax",
    lambda block: types.intp,
    lambda context, to, call, values: simd.place_of_largest(to, *values),
    _ONE,
)
_operation(
    "transpose",
    lambda to, result, a: Lanes(a.vector, a.places.T).picked(to, result.shape),
    (types.BaseTuple,),
)
_define(operator.matmul, _product_type, _product, _TWO, (StaticArrayType, _KEPT))
_define(operator.getitem, _row_type, _row, (StaticArrayType, types.Integer))
_define("take", lambda block, order: block, _take, (StaticArrayType, _KEPT))
_define("row", _row_type, _row, (_KEPT, types.Integer))
_define(
    operator.setitem,
    lambda *kinds: types.none,
    _store,
    *(
        (types.Array, where, StaticArrayType)
        for where in (types.Integer, types.SliceType)
    ),
)
for _f, _of in [(len, lambda kind: kind.shape[0]), ("size", len)]:
    _define(
        _f,
        lambda block: types.intp,
        lambda context, to, call, values, of=_of: cgutils.intp_t(of(call.args[0])),
        _ONE,
    )


@templates.infer_getattr
class _Parts(templates.AttributeTemplate):
    key = StaticArrayType

    def generic_resolve(self, block: StaticArrayType, name: str) -> Any:  # type: ignore[override]
        return _static_type(REAL, block.shape) if name in ("real", "imag") else None


@lower_getattr_generic(StaticArrayType)
def _part(
    context: Any, builder: Any, kind: StaticArrayType, block: Any, name: str
) -> Any:
    places = simd.in_order(block, kind.shape).places
    return simd.shuffled(builder, block, getattr(places, name))
