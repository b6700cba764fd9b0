"""Rewrites a function's source, so that its small arrays cost less when compiled.

A function whose source cannot be found, or has changed since, is left as it is.
"""

import ast
import functools
import linecache
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from timemarch.compiling.integers import may_be_whole


class _Rewriter(ast.NodeTransformer):
    """Calls `small_arrays`, and `integers` if it `checks`. It may return tuples."""

    def __init__(
        self, numpy: tuple[str, ...], as_tuple: int | None, checks: bool
    ) -> None:
        self.numpy, self.as_tuple, self.checks = numpy, as_tuple, checks

    def _risks(self, *operands: ast.AST) -> bool:
        return self.checks and all(map(may_be_whole, operands))

    def _calls(self, node: Any, *names: str) -> bool:
        wanted = {f"{module}.{name}" for module in self.numpy for name in names}
        is_call = isinstance(node, ast.Call) and not node.keywords
        return is_call and ast.unparse(node.func) in wanted

    def generic_visit(self, node: Any) -> Any:
        match node := super().generic_visit(node):
            case ast.BinOp(left, ast.MatMult(), right):
                return _call("_matrix_product", node, left, right)
            case ast.BinOp(base, ast.Pow(), ast.UnaryOp(ast.USub())) if self._risks(
                base
            ):
                node.left = ast.BinOp(ast.Constant(1.0), ast.Mult(), base)
            case ast.BinOp(a, ast.Mult() | ast.Pow() as op, b) if self._risks(a, b):
                return _call(f"_BinOp_{type(op).__name__}", node, a, b)
            case ast.AugAssign(
                ast.Name(name) as a, ast.Mult() | ast.Pow() as op, b
            ) if self._risks(b):
                old = ast.Name(name, ast.Load())
                new = _call(f"_AugAssign_{type(op).__name__}", node, old, b)
                return ast.copy_location(ast.Assign([a], new), node)
            case ast.Call(_, arguments) if self._calls(node, "linalg.solve"):
                return _call("_linear_solution", node, *arguments)
            case ast.Assign(
                [ast.Subscript(rows, ast.Name() | ast.BinOp() | ast.Constant() as i)],
                row,
            ):
                return ast.Expr(_call("_set_entry", node, row, rows, i))
            case ast.Raise(ast.Call() as error) if self.checks:
                error.args = [*map(copy_if_borrowed, error.args)]
            case ast.Call(ast.Attribute(_, "append"), [item]) if self.checks:
                node.args = [copy_if_borrowed(item)]
            case ast.Lambda() if node.lineno == self.as_tuple:
                self._return_tuples([(node, "body")])
            case ast.FunctionDef() if node.lineno == self.as_tuple:
                found = (n for n in ast.walk(node) if isinstance(n, ast.Return))
                self._return_tuples([(statement, "value") for statement in found])
        return node

    def _return_tuples(self, places: list[tuple[Any, str]]) -> None:
        """Drop `np.array` from `np.array([a, b])`, if every return is written so."""
        calls = [getattr(*place) for place in places]
        if all(self._calls(call, "array") and _is_flat(call.args) for call in calls):
            for place, call in zip(places, calls):
                setattr(*place, ast.Tuple(call.args[0].elts, ast.Load()))


def _is_flat(arguments: list[Any]) -> bool:
    listed, nested = (ast.List, ast.Tuple), (ast.List, ast.Tuple, ast.Starred)
    is_literal = len(arguments) == 1 and isinstance(arguments[0], listed)
    return is_literal and not any(isinstance(e, nested) for e in arguments[0].elts)


def copy_if_borrowed(node: Any) -> Any:
    is_value = not isinstance(node, ast.Constant | ast.Starred)
    return _call("copy_if_borrowed", node, node) if is_value else node


def _call(name: str, old: ast.AST, *arguments: Any) -> Any:
    call = ast.Call(ast.Name(name, ast.Load()), list(arguments), [])
    return ast.copy_location(call, old)


def _functions_in(statements: list[Any], file: str) -> Iterator[CodeType]:
    module = ast.fix_missing_locations(ast.Module(statements, []))
    waiting = [compile(module, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)]
    while waiting:
        yield (code := waiting.pop())
        waiting += [item for item in code.co_consts if isinstance(item, CodeType)]


def rewritten(function: FunctionType, as_tuple: bool, checks: bool) -> CodeType:
    """The code to compile in place of that of `function`."""
    code, scope = function.__code__, function.__globals__
    if getattr(function, "as_written", False):
        return code
    numpy = tuple(name for name in code.co_names if scope.get(name) is np)
    source = "".join(linecache.getlines(code.co_filename))
    has_inner = any(isinstance(item, CodeType) for item in code.co_consts)
    return _rewritten(code, source, numpy, as_tuple and not has_inner, checks)


@functools.cache
def _rewritten(
    code: CodeType, source: str, numpy: tuple[str, ...], as_tuple: bool, checks: bool
) -> CodeType:
    line, file = code.co_firstlineno, code.co_filename
    try:
        whole = ast.parse(source).body
    except SyntaxError:
        return code
    own = [s for s in whole if line <= (s.end_lineno or 0)][:1]
    imports = [s for s in whole if isinstance(s, ast.Import | ast.ImportFrom)]
    # A notebook compiles each statement alone, and a module knows what it imports.
    for others in (imports, []):
        originals = list(_functions_in(others + own, file))
        if code in originals:
            new = _Rewriter(numpy, line if as_tuple else None, checks).visit(own[0])
            return list(_functions_in([*others, new], file))[originals.index(code)]
    return code
