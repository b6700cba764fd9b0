"""Works out what each of the two processes is told."""

import ast

from IPython.core.inputtransformer2 import TransformerManager

from timemarch_grader.intake.master import Cell, Master, with_id
from timemarch_grader.running.names import bound_by, statements_of, words_in
from timemarch_grader.running.plan import Names, Step


def _python(source: str) -> str:
    return TransformerManager().transform_cell(source)


def step_for(cell: Cell, student_id: str, is_shown: bool) -> Step:
    """Of the master's cells, the student's process gets only what was handed out."""
    if cell.role not in ("given", "test"):
        return Step(cell.name, cell.role, public=cell.source, is_shown=is_shown)
    public = with_id(cell.blank, student_id)
    return Step(cell.name, cell.role, _python(cell.source), public, cell.points)


def names_in(master: Master) -> Names:
    """Which names belong to the student, and which to the tests."""
    code = {cell: _python(cell.source) for cell in master.cells if cell.is_code}

    def bound(*roles: str) -> set[str]:
        return {n for cell in code if cell.role in roles for n in bound_by(code[cell])}

    imports: dict[str, str] = {}
    for cell in (cell for cell in code if cell.role in ("answer", "written")):
        handed_out = set(map(ast.unparse, statements_of(_python(cell.blank))))
        for statement in statements_of(code[cell]):
            text = ast.unparse(statement)
            # In the solution, `from module import function` may be the answer itself.
            if isinstance(statement, ast.Import) or (
                isinstance(statement, ast.ImportFrom) and text in handed_out
            ):
                for name in bound_by(text):
                    imports[name] = f"{imports.get(name, '')}{text}\n"
    return Names(
        answers=sorted(set(master.answer_names()) - set(imports)),
        given=sorted(bound("given")),
        reserved=sorted(bound("given", "test")),
        imports=imports,
        words=sorted(set().union(*map(words_in, code.values()))),
    )
