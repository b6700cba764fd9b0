"""Makes arithmetic on integers and booleans give Python's result, or an error.

Compiled integers have 64 bits. Compiled booleans are of one kind, whereas Python's
add as numbers and NumPy's as a logical or.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.extending import intrinsic, register_jitable

from timemarch.compiling.editing import Editor, Statement, assigned
from timemarch.compiling.failures import Unsupported

_OVERFLOW = (
    "the result of arithmetic on integers does not fit into a 64-bit integer. "
    "Write one of its numbers as a float, such as 10.0"
)


def _checked(instruction: str) -> Callable[[int, int], int]:
    def operation(context: Any, a: types.Type, b: types.Type) -> tuple:
        def build(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
            pair = getattr(builder, f"{instruction}_with_overflow")(*operands)
            with cgutils.if_unlikely(builder, builder.extract_value(pair, 1)):
                context.call_conv.return_user_exc(builder, OverflowError, (_OVERFLOW,))
            return builder.extract_value(pair, 0)

        return types.int64(types.int64, types.int64), build

    return intrinsic(operation)  # type: ignore[return-value]


_add, _subtract, _multiply = map(_checked, ("sadd", "ssub", "smul"))


@register_jitable
def _in_range(x: float) -> float:
    if not abs(x) < 2.0**63:
        raise OverflowError(_OVERFLOW)
    return x


@register_jitable
def _power(a: int, b: int) -> int:
    a, b = int(a), int(b)  # either may be a boolean
    if b < 0 and abs(a) != 1:
        raise OverflowError(_OVERFLOW)
    _in_range(float(a) ** float(b))
    return a**b


@register_jitable
def _real_power(a: int, b: int) -> float:
    return float(a) ** float(b)


@register_jitable
def _shift(a: int, b: int) -> int:
    return _multiply(a, _power(2, b))


@register_jitable
def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise ZeroDivisionError("integer division by zero")
    return _subtract(0, a) if b == -1 else a // b


@register_jitable
def _sum(items: Iterable[int], start: int = 0) -> int:
    for item in items:
        start = _add(start, item)
    return start


_REPLACEMENTS: dict[object, Callable[..., object]] = {
    operator.add: _add,
    operator.sub: _subtract,
    operator.mul: _multiply,
    operator.pow: _power,
    operator.lshift: _shift,
    operator.rshift: register_jitable(lambda a, b: a >> min(b, 63)),
    operator.floordiv: _quotient,
    operator.mod: register_jitable(lambda a, b: a - b * _quotient(a, b)),
    operator.neg: register_jitable(lambda a: _subtract(0, a)),
    abs: register_jitable(lambda a: _subtract(0, a) if a < 0 else a),
    pow: _power,
}
_ROUNDINGS = int, round, math.floor, math.ceil, math.trunc


def _may_be_boolean(editor: Editor, variable: ir.Var, seen: tuple = ()) -> bool:
    """A variable that is boolean on one branch or iteration has an integer's type."""
    if isinstance(editor.types.get(variable.name), types.Boolean):
        return True
    merged = variable not in seen and editor.expression(variable, "phi")
    sources = merged.incoming_values if merged else []
    return any(
        isinstance(x, ir.Var) and _may_be_boolean(editor, x, (*seen, variable))
        for x in sources
    )


def _is_negated(editor: Editor, variable: ir.Var) -> bool:
    negation = editor.expression(variable, "unary")
    is_negative = getattr(editor.types[variable.name], "literal_value", 0) < 0
    return is_negative or bool(negation and negation.fn is operator.neg)


def _operation(editor: Editor, statement: Statement) -> tuple[object, list[ir.Var]]:
    """The operator or the known function that a statement applies, and its operands."""
    if binary := assigned(statement, "binop"):
        return binary.fn, [binary.lhs, binary.rhs]
    if update := assigned(statement, "inplace_binop"):
        return update.immutable_fn, [update.lhs, update.rhs]
    if unary := assigned(statement, "unary"):
        return unary.fn, [unary.value]
    if (call := assigned(statement, "call")) and call.args:
        return editor.constant(call.func), call.args
    return None, []


def _are(editor: Editor, operands: list[ir.Var], *kinds: type) -> bool:
    return all(isinstance(editor.types.get(x.name), kinds) for x in operands)


def correct_types(editor: Editor, statement: Statement) -> None:
    """Replace an operation whose result is an integer only in compiled code."""
    function, operands = _operation(editor, statement)
    if function in (operator.mul, abs) and _are(editor, operands, types.Boolean):
        logical = bool if function is abs else operator.and_
        statement.value = editor.call(logical, *operands)
    elif (
        function in (operator.pow, pow)
        and _are(editor, operands, types.Integer)
        and _is_negated(editor, operands[-1])
    ):
        statement.value = editor.call(_real_power, *operands)


def check(editor: Editor, statement: Statement) -> None:
    """Replace an operation on integers by one that is checked, or refuse it."""
    function, operands = _operation(editor, statement)
    for kind in (editor.types.get(x.name) for x in operands):
        entry: Any = getattr(kind, "dtype", kind)
        if entry in types.integer_domain and function in _REPLACEMENTS:
            result = editor.types.get(statement.target.name)
            is_integer = isinstance(getattr(result, "dtype", result), types.Integer)
            if is_integer and (entry.bitwidth < 32 or not entry.signed):
                advice = (
                    f"NumPy's {entry} overflows in another way. Use int64 or floats."
                )
                raise Unsupported(advice, editor.loc)
    if function is None or not _are(
        editor, [statement.target], types.Integer, types.Boolean
    ):
        return
    if function in (operator.add, operator.invert) and all(
        _may_be_boolean(editor, operand) for operand in operands
    ):
        raise Unsupported(
            "+ and ~ do not treat Python's booleans and NumPy's alike. Write "
            "int(a) + int(b) to count, and 'or' and 'not' for logic.",
            editor.loc,
        )
    if function in _ROUNDINGS and _are(editor, operands, types.Float):
        operands[0] = editor.insert(editor.call(_in_range, operands[0]))
    elif function is sum:
        statement.value = editor.call(_sum, *operands)
    elif function in _REPLACEMENTS and _are(
        editor, operands, types.Integer, types.Boolean
    ):
        statement.value = editor.call(_REPLACEMENTS[function], *operands)
