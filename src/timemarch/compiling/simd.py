"""NumPy's arithmetic on small arrays, written as the processor's vector instructions.

An array is one vector with a lane for each real number. To broadcast or transpose it,
NumPy does the same to the numbers of its lanes, and one shuffle then moves the values.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from timemarch.core.types import Array

FUSED = ("contract",)  # a * b + c may be one instruction


def vector_type(lanes: int) -> Any:
    return ir.VectorType(ir.DoubleType(), lanes)


def shuffled(builder: Any, vector: Any, lanes: Array, beyond: Any = None) -> Any:
    """These `lanes` of `vector`. Those past its end are of `beyond`, or else zero."""
    picks = ir.VectorType(cgutils.int32_t, lanes.size)([*map(int, lanes.flat)])
    return builder.shuffle_vector(vector, beyond or vector.type(None), picks)


class Lanes(NamedTuple):
    """Entry i has its real part in lane `places[i].real`, and so for the imaginary."""

    vector: Any
    places: Array

    def picked(self, builder: Any, shape: Any, is_complex: bool = False) -> Any:
        """The entries in order, broadcast to `shape`."""
        places = np.broadcast_to(self.places, shape).flatten()
        lanes = places.view(float) if is_complex else places.real
        return shuffled(builder, self.vector, lanes)


def in_order(vector: Any, shape: tuple[int, ...]) -> Lanes:
    """A vector that holds an array of `shape`, complex if it has the lanes for that."""
    lanes = np.arange(float(count := vector.type.count))
    places = lanes.view(complex) if count > np.prod(shape) else lanes + 1j * count
    return Lanes(vector, places.reshape(shape))


def joined(builder: Any, vectors: list[Any]) -> Any:
    """Vectors of equal length, end to end."""
    width = vectors[0].type.count
    lanes = np.arange(width * len(vectors))
    result, *others = (shuffled(builder, v, lanes % width) for v in vectors)
    for i, other in enumerate(others, 1):
        picks = lanes + len(lanes) * (lanes // width == i)
        result = shuffled(builder, result, picks, other)
    return result


def llvm(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """A call of one of LLVM's own functions, whose last operand is a vector."""
    form = ir.FunctionType(result, [operand.type for operand in operands])
    name = f"llvm.{name}.v{operands[-1].type.count}f64"
    function = cgutils.get_or_insert_function(builder.module, form, name)
    return builder.call(function, operands, fastmath=("reassoc",))


def complex_product(builder: Any, a: Any, b: Any) -> Any:
    lanes = np.arange(a.type.count)
    real, imaginary = shuffled(builder, a, lanes & ~1), shuffled(builder, a, lanes | 1)
    turned = shuffled(builder, b, lanes ^ 1)
    turned = builder.fmul(turned, a.type([-1.0, 1.0] * (len(lanes) // 2)))
    terms = (builder.fmul(*p, flags=FUSED) for p in [(real, b), (imaginary, turned)])
    return builder.fadd(*terms, flags=FUSED)


def maximum(builder: Any, a: Any, b: Any) -> Any:
    wins, is_nan = builder.fcmp_ordered(">", a, b), builder.fcmp_unordered("uno", a, a)
    return builder.select(builder.or_(wins, is_nan), a, b)


def largest(builder: Any, a: Any) -> Any:
    return llvm(builder, "vector.reduce.fmax", a.type.element, a)


def place_of_largest(builder: Any, a: Any) -> Any:
    """The last lane that no other exceeds. There is one even if they are NaN."""
    lanes = np.arange(a.type.count)
    top = builder.insert_element(a, largest(builder, a), cgutils.int32_t(0))
    is_top = builder.fcmp_unordered(">=", a, shuffled(builder, top, 0 * lanes))
    numbers = builder.select(is_top, a.type([*map(float, lanes)]), a.type(None))
    return builder.fptosi(largest(builder, numbers), cgutils.intp_t)


def matrix_product(builder: Any, shape: Any, a: Lanes, rows: list[Lanes]) -> Any:
    """`a` times the real matrix with these `rows`."""
    total = None
    for k, row in enumerate(rows):
        column = Lanes(a.vector, a.places[..., k, None]).picked(builder, shape)
        term = builder.fmul(column, row.picked(builder, shape), flags=FUSED)
        total = builder.fadd(total, term, flags=FUSED) if k else term
    return total
