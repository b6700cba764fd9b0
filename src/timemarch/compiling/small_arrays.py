"""Plain loops for `a @ b`, `rows[i] = row` and `solve`, which `pipeline` calls.

Printed algorithms use them on arrays of a few numbers. There a call of BLAS costs more
than the arithmetic, and Numba's general versions take seconds to compile.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from timemarch.compiling.failures import Unsupported
from timemarch.core.types import Array


def _vector_dot_vector(a: Array, b: Array) -> float:
    if len(a) != len(b):
        raise ValueError("the operands of @ differ in length")
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def _vector_dot_matrix(a: Array, b: Array) -> Array:
    if len(a) != b.shape[0]:
        raise ValueError("the operands of @ differ in length")
    result = np.empty(b.shape[1])
    for j in range(b.shape[1]):
        total = 0.0
        for i in range(len(a)):
            total += a[i] * b[i, j]
        result[j] = total
    return result


def _matrix_dot_vector(a: Array, b: Array) -> Array:
    if a.shape[1] != len(b):
        raise ValueError("the operands of @ differ in length")
    result = np.empty(a.shape[0])
    for i in range(a.shape[0]):
        total = 0.0
        for j in range(len(b)):
            total += a[i, j] * b[j]
        result[i] = total
    return result


def _eliminate(matrix: Array, right: Array) -> Array:
    """`np.linalg.solve`, with partial pivoting."""
    n, a, solution = len(right), matrix.copy(), right.copy()
    if a.shape[0] != n or a.shape[1] != n:
        raise np.linalg.LinAlgError("the matrix and the vector differ in size")
    x, width = solution.flat, right.shape[-1] if right.ndim == 2 else 1
    for k in range(n):
        pivot = k
        for i in range(k + 1, n):
            pivot = i if abs(a[i, k]) > abs(a[pivot, k]) else pivot
        if a[pivot, k] == 0:
            raise np.linalg.LinAlgError("Singular matrix")
        for j in range(k, n):
            a[k, j], a[pivot, j] = a[pivot, j], a[k, j]
        for i in range(k + 1, n):
            a[i, k] = factor = a[i, k] / a[k, k]
            for j in range(k + 1, n):
                a[i, j] -= factor * a[k, j]
        for c in range(width):
            top = x[pivot * width + c]
            x[pivot * width + c], x[k * width + c] = x[k * width + c], top
            for i in range(k + 1, n):
                x[i * width + c] -= a[i, k] * top
    for k in range(n - 1, -1, -1):
        for c in range(width):
            total = x[k * width + c]
            for j in range(k + 1, n):
                total -= a[k, j] * x[j * width + c]
            x[k * width + c] = total / a[k, k]
    return solution


def _set_row(row: Array, rows: Array, index: int) -> None:
    if not -len(rows) <= index < len(rows):
        raise IndexError("index is out of bounds")
    if len(row) != rows.shape[1] and len(row) != 1:
        raise ValueError("an array is assigned to a row of another length")
    stride = 0 if len(row) == 1 else 1
    for j in range(len(row) if stride else rows.shape[1]):
        rows[index, j] = row[j * stride]


def _set_layer(layer: Array, layers: Array, index: int) -> None:
    if not -len(layers) <= index < len(layers):
        raise IndexError("index is out of bounds")
    if len(layer) != layers.shape[1] or len(layer[0]) != layers.shape[2]:
        raise ValueError("an array is assigned to a layer of another shape")
    for i, row in enumerate(layer):
        for j in range(len(row)):
            layers[index, i, j] = row[j]


_PRODUCTS: dict[tuple[int, int], Callable[..., Any]] = {
    (1, 1): _vector_dot_vector,
    (1, 2): _vector_dot_matrix,
    (2, 1): _matrix_dot_vector,
}
_ASSIGNMENTS: dict[tuple[int, int], Callable[..., Any]] = {
    (2, 1): _set_row,
    (3, 2): _set_layer,
}


def _rank(numba_type: types.Type) -> int:
    """The dimensions of a contiguous array or a tuple of floats; else 0."""
    if isinstance(numba_type, types.UniTuple):
        return 1 + _rank(numba_type.dtype)
    if isinstance(numba_type, types.Array) and numba_type.layout == "C":
        return numba_type.ndim if numba_type.dtype == types.float64 else 0
    return 0


def _as_floats(operand: object) -> Any:
    """An operand of BLAS or LAPACK, which take neither integers nor sequences."""


@overload(_as_floats, strict=False)
def _compiled_as_floats(operand: types.Type) -> Callable[..., Array]:
    if isinstance(operand, types.Array) and operand.dtype == types.complex128:
        return lambda operand: np.ascontiguousarray(operand)
    return lambda operand: np.ascontiguousarray(np.asarray(operand).astype(np.float64))


def _needs_conversion(*operands: types.Type) -> bool:
    usual = types.float64, types.complex128
    return any(
        getattr(x, "dtype", None) not in usual or not isinstance(x, types.Array)
        for x in operands
    )


def new_array(values: Array) -> Array:
    """`np.array`, which Numba lacks for an array."""
    return np.array(values)


@overload(new_array, strict=False)
def _compiled_new_array(values: types.Type) -> Callable[..., Array]:
    return (
        (lambda values: values.copy()) if isinstance(values, types.Array) else new_array
    )


def product(a: Array, b: Array) -> Array:
    """`a @ b`."""
    return a @ b


@overload(product, strict=False)
def _compiled_product(a: types.Type, b: types.Type) -> Callable[..., object]:
    if isinstance(a, types.Number) or isinstance(b, types.Number):
        return lambda a, b: a * b  # for np.dot
    if all(getattr(x, "dtype", None) == types.boolean for x in (a, b)):
        raise Unsupported(
            "@ on booleans is a logical operation. Convert one to floats."
        )
    if _needs_conversion(a, b):
        return lambda a, b: product(_as_floats(a), _as_floats(b))
    return _PRODUCTS.get((_rank(a), _rank(b)), product)


def solution(matrix: Array, right: Array) -> Array:
    """`np.linalg.solve`."""
    return np.linalg.solve(matrix, right)


@overload(solution, strict=False)
def _compiled_solution(matrix: types.Type, right: types.Type) -> Callable[..., Array]:
    if _needs_conversion(matrix, right):
        return lambda matrix, right: solution(_as_floats(matrix), _as_floats(right))
    return _eliminate if _rank(matrix) == 2 and _rank(right) in (1, 2) else solution


@intrinsic
def set_entry(context: Any, value: Any, target: Any, index: Any) -> Any:
    """`target[index] = value`, which Python evaluates in this order."""
    is_integer = isinstance(index, types.Integer)
    loop = _ASSIGNMENTS.get((_rank(target), _rank(value))) if is_integer else None

    def call_loop(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.compile_internal(builder, loop, signature, arguments)

    if loop is not None:
        return types.none(value, target, types.intp), call_loop
    usual = context.resolve_value_type(operator.setitem)
    found = context.resolve_function_type(usual, (target, index, value), {})

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        context.get_function(usual, found)(builder, (*arguments[1:], arguments[0]))
        return context.get_dummy_value()

    return found and (types.none(found.args[2], *found.args[:2]), build)
