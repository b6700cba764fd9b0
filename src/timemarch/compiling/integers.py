"""Whole numbers in compiled code have 64 bits. These operations refuse to lose any."""

import ast
import operator
from typing import Any

from numba import types
from numba.extending import intrinsic, register_jitable

ADVICE = "Write one of its numbers as a float, such as 10.0"
_BEYOND = f"a product or a power of whole numbers does not fit into one. {ADVICE}"


@register_jitable
def _product(a: int, b: int) -> int:
    if abs(float(a) * float(b)) >= 2.0**63:
        raise OverflowError(_BEYOND)
    return a * b


@register_jitable
def _power(a: int, b: int) -> int:
    if (b < 0 and abs(a) != 1) or abs(float(a) ** float(b)) >= 2.0**63:
        raise OverflowError(_BEYOND)
    return a**b


def _checked(usual: Any, for_integers: Any) -> Any:
    def operation(context: Any, a: Any, b: Any) -> Any:
        is_whole = isinstance(a, types.Integer) and isinstance(b, types.Integer)
        chosen = context.resolve_value_type(for_integers if is_whole else usual)
        found = context.resolve_function_type(chosen, (a, b), {})

        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return context.get_function(chosen, signature)(builder, arguments)

        return found and (found, build)

    return intrinsic(operation)


REPLACEMENTS = {
    "_BinOp_Mult": _checked(operator.mul, _product),
    "_BinOp_Pow": _checked(operator.pow, _power),
    "_AugAssign_Mult": _checked(operator.imul, _product),
    "_AugAssign_Pow": _checked(operator.ipow, _power),
}


def may_be_whole(node: ast.AST) -> bool:
    """False where an expression shows a float, or an array that wraps in Python too."""
    match node:
        case ast.Constant(value):
            return isinstance(value, int)
        case ast.UnaryOp(_, operand):
            return may_be_whole(operand)
        case ast.BinOp(left, op, right):
            return not isinstance(op, ast.Div) and all(map(may_be_whole, (left, right)))
        case ast.Call(ast.Attribute(_, name)):
            return name in ("floor", "ceil", "trunc")
    return not isinstance(node, ast.Subscript)


def has_unchecked_power(compiled: Any) -> bool:
    """Whether a function takes a whole number to a power that may be negative."""
    for version in compiled.overloads.values():
        # Numba's cache on disk keeps no record of the calls.
        for step, call in (version.fndesc.calltypes or {}).items():
            is_operation = getattr(step, "op", "").endswith("binop")
            if is_operation and step.fn in (operator.pow, operator.ipow):
                power = version.fndesc.typemap[step.rhs.name]
                is_whole = all(isinstance(kind, types.Integer) for kind in call.args)
                if is_whole and getattr(power, "literal_value", -1) < 0:
                    return True
    return False
