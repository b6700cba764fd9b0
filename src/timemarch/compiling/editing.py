"""Reads and edits a function in Numba's intermediate representation (IR)."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

from numba.core import ir

Statement: TypeAlias = Any  # one of the many subclasses of ir.Stmt


class Editor:
    """Visits each statement of a function, and can insert others before it.

    Attributes:
        types: Numba's type for each variable's name, once these are inferred.
        changed: Whether anything has been inserted.
    """

    def __init__(self, function: ir.FunctionIR, types: dict | None = None) -> None:
        self.function, self.types, self.changed = function, types or {}, False

    def visit(self, edit: Callable[["Editor", Statement], Statement | None]) -> bool:
        """Let `edit` change or replace each statement. Return `changed`."""
        for block in self.function.blocks.values():
            self.block = block
            self.body: list[Statement] = []
            for statement in self.block.body:
                self.loc = statement.loc
                self.body.append(edit(self, statement) or statement)
            self.block.body = self.body
        return self.changed

    def assign(self, value: object) -> ir.Assign:
        """A statement that gives `value` to a new variable."""
        variable = self.block.scope.redefine("edited", self.loc)
        self.function._definitions[variable.name], self.changed = [value], True
        return ir.Assign(value, variable, self.loc)

    def insert(self, value: object) -> ir.Var:
        """A new variable, which gets `value` just before the present statement."""
        self.body.append(statement := self.assign(value))
        return statement.target

    def call(self, function: Callable[..., object], *arguments: ir.Var) -> ir.Expr:
        """The expression `function(*arguments)`."""
        callee = self.insert(ir.Global("edited", function, self.loc))
        return ir.Expr.call(callee, list(arguments), (), self.loc)

    def definition(self, variable: ir.Var) -> object:
        """The one expression that defines `variable`, or None."""
        found = self.function._definitions.get(variable.name, [])
        if len(found) != 1:
            return None
        return self.definition(found[0]) if isinstance(found[0], ir.Var) else found[0]

    def expression(self, variable: ir.Var, *kinds: str) -> ir.Expr | None:
        """The definition of `variable`, if it is an expression of one of `kinds`."""
        found = self.definition(variable)
        return found if isinstance(found, ir.Expr) and found.op in kinds else None

    def constant(self, variable: ir.Var) -> object:
        """The global or the attribute of a module that `variable` holds, or None."""
        if attribute := self.expression(variable, "getattr"):
            owner = self.constant(attribute.value)
            is_module = isinstance(owner, ModuleType)
            return getattr(owner, attribute.attr, None) if is_module else None
        found = self.definition(variable)
        return found.value if isinstance(found, ir.Global | ir.FreeVar) else None


def assigned(statement: Statement, *kinds: str) -> ir.Expr | None:
    """The expression that `statement` assigns, if it is of one of `kinds`."""
    value = statement.value if isinstance(statement, ir.Assign) else None
    return value if isinstance(value, ir.Expr) and value.op in kinds else None
