"""Works out what each of the two processes is told."""

import ast
import copy

from IPython.core.inputtransformer2 import TransformerManager

from timemarch_grader.intake.master import Cell, Master, with_id
from timemarch_grader.running.names import bound_by, needed_by, statements_of, words_in
from timemarch_grader.running.plan import Names, Step


def _python(source: str) -> str:
    return TransformerManager().transform_cell(source)


def step_for(cell: Cell, student_id: str, is_shown: bool) -> Step:
    """Of the master's cells, the student's process gets only what was handed out."""
    if cell.role not in ("given", "test"):
        return Step(cell.name, cell.role, public=cell.source, is_shown=is_shown)
    public = with_id(cell.blank, student_id)
    return Step(cell.name, cell.role, _python(cell.source), public, cell.points)


def _only(statement: ast.Import | ast.ImportFrom, name: str) -> str:
    """The part of an import that binds `name`; another part may be an answer."""
    part = copy.copy(statement)
    part.names = [a for a in part.names if name == (a.asname or a.name.split(".")[0])]
    return ast.unparse(part)


def names_in(master: Master) -> Names:
    """Which names belong to the student, and which to the tests."""
    code = {cell: _python(cell.source) for cell in master.cells if cell.is_code}

    def bound(*roles: str) -> set[str]:
        return {n for cell in code if cell.role in roles for n in bound_by(code[cell])}

    # In a solution, `from module import function` may be the answer itself. It is only
    # a tool, such as `norm`, if each test that uses it examines another answer.
    answers = set(master.answer_names())
    tests = (needed_by(code[cell]) for cell in code if cell.role == "test")
    examined = set().union(*(needed for needed in tests if not needed & answers))
    imports: dict[str, str] = {}
    for cell in (cell for cell in code if cell.role in ("answer", "written")):
        handed_out = set(map(ast.unparse, statements_of(_python(cell.blank))))
        for statement in statements_of(code[cell]):
            text = ast.unparse(statement)
            if isinstance(statement, ast.Import | ast.ImportFrom):
                names = bound_by(text)
                if isinstance(statement, ast.ImportFrom) and text not in handed_out:
                    names -= {*examined, *answers, *(a.asname for a in statement.names)}
                for name in names:
                    imports[name] = f"{imports.get(name, '')}{_only(statement, name)}\n"
    return Names(
        answers=sorted(answers - set(imports)),
        given=sorted(bound("given")),
        reserved=sorted(bound("given", "test")),
        imports=imports,
        words=sorted(set().union(*map(words_in, code.values()))),
    )
