"""Numba's pipeline, with edits just before and after it infers the types.

The edits work on the IR, so they need no source. Some make small arrays cheap. The
others give a user's function the meaning that it has in Python, or refuse it.
"""

import functools
import operator
from typing import Any

import numba
import numpy as np
from numba.core import compiler, ir
from numba.core.compiler_machinery import register_pass
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.extending import is_jitted

from timemarch.compiling import aliasing, integers, small_arrays
from timemarch.compiling.editing import Editor, Statement, assigned
from timemarch.core.source import is_ours


def _use_loops(editor: Editor, statement: Statement) -> None:
    """Replace the NumPy calls that Numba makes slowly, or for too few types."""
    if (product := assigned(statement, "binop")) and product.fn is operator.matmul:
        statement.value = editor.call(small_arrays.product, product.lhs, product.rhs)
    elif (call := assigned(statement, "call")) and not (call.kws or call.vararg):
        function, operands = editor.constant(call.func), call.args
        method = editor.expression(call.func, "getattr")
        if function is None and method and method.attr == "dot":
            function, operands = np.dot, [method.value, *operands]
        if len(operands) == 2 and function is np.dot:
            statement.value = editor.call(small_arrays.product, *operands)
        elif function is np.array and len(operands) == 1:
            if not editor.expression(operands[0], "build_list", "build_tuple"):
                statement.value = editor.call(small_arrays.new_array, *operands)
        elif function is np.linalg.solve:
            statement.value = editor.call(small_arrays.solution, *operands)


def _set_rows(editor: Editor, statement: Statement) -> Statement | None:
    """Replace `rows[i] = row`. Before the types are known, any entry may be a row."""
    if isinstance(statement, ir.SetItem):
        index = statement.index
    elif isinstance(statement, ir.StaticSetItem) and isinstance(statement.index, int):
        index = statement.index_var
    else:
        return None
    if editor.types:
        target = editor.types.get(statement.target.name)
        may_be_row = getattr(target, "ndim", 0) > 1
    else:
        may_be_row = True
    if not may_be_row or editor.expression(index, "build_tuple"):
        return None
    operands = statement.value, statement.target, index
    return editor.assign(editor.call(small_arrays.set_entry, *operands))


def _return_tuples(editor: Editor) -> None:
    """Drop `np.array` from `np.array([a, b])`, if every return is written so."""
    sequences, found = ("build_list", "build_tuple"), []
    for block in editor.function.blocks.values():
        if isinstance(block.terminator, ir.Return):
            cast = editor.expression(block.terminator.value, "cast")
            call = cast and cast.value.is_temp and editor.expression(cast.value, "call")
            if not call or editor.constant(call.func) is not np.array:
                return
            is_literal = len(call.args) == 1 and call.args[0].is_temp and not call.kws
            listed = is_literal and editor.expression(call.args[0], *sequences)
            if not listed or any(
                editor.expression(x, *sequences) for x in listed.items
            ):
                return
            found.append((call, listed))

    def edit(editor: Editor, statement: Statement) -> None:
        for call, listed in found:
            if any(assigned(statement, e.op) is e for e in (call, listed)):
                statement.value = ir.Expr.build_tuple(listed.items, statement.loc)

    editor.visit(edit)


def _check_inner_functions(editor: Editor, statement: Statement) -> None:
    """Numba has given a function that is defined inside this one its own pipeline."""
    value: Any = statement.value if isinstance(statement, ir.Assign) else None
    is_inner = isinstance(value, ir.Global) and is_jitted(value.value)
    if is_inner and value.name not in editor.function.func_id.func.__globals__:
        value.value = numba.njit(value.value.py_func, **options(True, False))


@register_pass(mutates_CFG=True, analysis_only=False)
class _EditAndInfer(NopythonTypeInference):
    _name = "timemarch_edit_and_infer"

    def run_pass(self, state: compiler.StateDict) -> bool:
        function, declared = state.func_ir, state.return_type

        def editor(types: dict | None = None) -> Editor:
            function._definitions = build_definitions(function.blocks)
            return Editor(function, types)

        def infer() -> None:
            state.return_type = declared
            NopythonTypeInference.run_pass(self, state)

        if state.returns_tuples:
            _return_tuples(editor())
        is_users = not is_ours(state.func_id.func)
        editor().visit(_check_inner_functions if is_users else _set_rows)
        editor().visit(aliasing.protect_globals)
        editor().visit(_use_loops)
        infer()
        if is_users:
            while editor(state.typemap).visit(integers.correct_types):
                infer()
            edits = integers.check, aliasing.separate, _set_rows
            if sum(editor(state.typemap).visit(edit) for edit in edits):
                infer()
        editor()
        return True


@functools.cache
def _compiler(returns_tuples: bool) -> type[compiler.CompilerBase]:
    class Compiler(compiler.CompilerBase):
        def define_pipelines(self) -> list[object]:
            self.state.returns_tuples = returns_tuples
            manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            manager.passes = [
                (_EditAndInfer if stage is NopythonTypeInference else stage, text)
                for stage, text in manager.passes
            ]
            manager.finalize()
            return [manager]

    return Compiler


def options(checks_indices: bool, returns_tuples: bool) -> dict[str, Any]:
    """The arguments of `numba.njit` that choose this pipeline."""
    return {
        "error_model": "numpy",
        "boundscheck": checks_indices,
        "pipeline_class": _compiler(returns_tuples),
    }
