"""Makes arrays that share memory behave as they do in NumPy.

NumPy reads all the operands of an operation before it writes the result. Numba
writes as it reads, and may postpone one operation in order to fuse it with the next.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.extending import intrinsic, overload, register_jitable

from timemarch.compiling.editing import Editor, Statement, assigned
from timemarch.compiling.failures import READ_ONLY, Unsupported
from timemarch.core.types import Array


class FromList(types.Array):
    """The type of an array that stands for a list, whose + and * mean otherwise."""


@register_jitable
def _extent(array: Array) -> tuple[np.intp, np.intp]:
    low = high = np.intp(array.ctypes.data)
    for length, stride in zip(array.shape, array.strides):
        reach = (length - 1) * stride
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high + array.itemsize


@register_jitable
def _copy_if_overlapping(source: Array, target: Array) -> Array:
    (low, high), (start, end) = _extent(source), _extent(target)
    return source.copy() if low < end and start < high else source


@register_jitable
def _operand_for(source: Array, target: Array) -> Array:
    """Numba does not check that the operands of a ufunc fit its output."""
    for axis in range(-source.ndim, 0):
        if source.shape[axis] != 1 and source.shape[axis] != target.shape[axis]:
            raise ValueError("operands could not be broadcast together")
    return _copy_if_overlapping(source, target)


@register_jitable
def _ravel(array: Array) -> Array:
    """A view if the array is contiguous, which Numba knows only at run time."""
    return np.ascontiguousarray(array).ravel()


def _has_no_owner(context: Any, array: types.Array) -> tuple:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        owner = context.make_array(array)(context, builder, arguments[0]).meminfo
        return cgutils.is_null(builder, owner)

    return types.boolean(array), build


_is_borrowed: Any = intrinsic(_has_no_owner)


def copy_if_borrowed(value: object) -> Any:
    """`value`, with copies of the arrays in it that last only as long as the call."""


@overload(copy_if_borrowed, strict=False)
def _compiled_copy_if_borrowed(value: types.Type) -> Callable[..., object]:
    if isinstance(value, types.Array):
        return lambda value: value.copy() if _is_borrowed(value) else value
    if isinstance(value, types.Tuple | types.UniTuple) and len(value):
        return lambda value: (copy_if_borrowed(value[0]),) + copy_if_borrowed(value[1:])
    return lambda value: value


def protect_globals(editor: Editor, statement: Statement) -> None:
    """Refuse `array += x` for a global array, on which Numba's own typing fails."""
    update = assigned(statement, "inplace_binop")
    if update and isinstance(editor.constant(update.lhs), np.ndarray):
        raise Unsupported(READ_ONLY, editor.loc)


def separate(editor: Editor, statement: Statement) -> None:
    """Copy what a statement would overwrite while it reads, or keep for too long."""

    def kind(variable: ir.Var) -> Any:
        return editor.types.get(variable.name)

    def apart(source: ir.Var, target: ir.Var, guard: Callable = _operand_for) -> ir.Var:
        if isinstance(kind(target), types.Array):
            if not kind(target).mutable:
                raise Unsupported(READ_ONLY, editor.loc)
            if isinstance(kind(source), types.Array) and kind(source).ndim:
                return editor.insert(editor.call(guard, source, target))
        return source

    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        statement.value = apart(statement.value, statement.target, _copy_if_overlapping)
    elif isinstance(statement, ir.SetAttr):
        if isinstance(kind(statement.target), types.BaseTuple):
            raise Unsupported(
                f"it assigns to the attribute {statement.attr}, but compiled code only "
                "reads an object. Keep that value in an entry of an array.",
                editor.loc,
            )
    elif isinstance(statement, ir.DynamicRaise):
        statement.exc_args = tuple(
            editor.insert(editor.call(copy_if_borrowed, x))
            if isinstance(x, ir.Var)
            else x
            for x in statement.exc_args
        )
    elif update := assigned(statement, "inplace_binop"):
        update.rhs = apart(update.rhs, update.lhs)
    elif call := assigned(statement, "call"):
        function = editor.constant(call.func)
        method = editor.expression(call.func, "getattr")
        if function is np.ravel or (method and method.attr == "ravel"):
            array = call.args[0] if function else method.value  # type: ignore[union-attr]
            if getattr(kind(array), "layout", None) == "A":
                statement.value = editor.call(_ravel, array)
        elif isinstance(function, np.ufunc) and len(call.args) > function.nin:
            *inputs, output = call.args
            call.args = [*(apart(x, output) for x in inputs), output]
        elif output := dict(call.kws).get("out"):
            call.args = [apart(x, output, _copy_if_overlapping) for x in call.args]
    elif (operation := assigned(statement, "binop")) and _acts_on_a_list(
        operation.fn, kind(operation.lhs), kind(operation.rhs)
    ):
        advice = "+, * and == mean otherwise for a list. Pass a NumPy array instead."
        raise Unsupported(advice, editor.loc)
    if _must_not_fuse(editor, statement):  # Numba fuses only nameless results
        statement.value = editor.insert(statement.value)


def _acts_on_a_list(function: object, *kinds: types.Type) -> bool:
    is_shared = function in (operator.add, operator.mul, operator.eq, operator.ne)
    others = [kind for kind in kinds if not isinstance(kind, FromList)]
    is_numpy = any(isinstance(kind, types.Array) for kind in others)
    return is_shared and len(others) < 2 and not is_numpy


def _must_not_fuse(editor: Editor, statement: Statement) -> bool:
    """Whether an array holds booleans, or a helper runs before it is used."""
    if not assigned(statement, "binop", "unary", "call"):
        return False
    result = editor.types.get(statement.target.name)
    if not (isinstance(result, types.Array) and statement.target.is_temp):
        return False
    if isinstance(result.dtype, types.Boolean):
        return True
    for later in editor.block.body[editor.block.body.index(statement) + 1 :]:
        if statement.target in later.list_vars():
            break
        call = assigned(later, "call")
        if call and not isinstance(editor.types.get(call.func.name), types.Function):
            return True
    return False
