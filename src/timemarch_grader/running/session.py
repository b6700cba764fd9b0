"""Runs the cells of one submission inside its worker."""

import ast
import builtins
import contextlib
import numbers
import symtable
import traceback
from collections.abc import Iterator
from typing import Any

from timemarch import homework
from timemarch_grader.running.screen import LimitReached, Shell

MOST_REPORTS = 8
Reply = dict[str, Any]


def outcome_of(error: BaseException | None) -> Reply:
    """What the grader is told."""
    if error is None:
        return {"kind": "passed"}
    if isinstance(error, MemoryError):
        return {"kind": "limit", "message": "ran out of memory"}
    if isinstance(error, KeyboardInterrupt):
        return {"kind": "interrupted"}
    kinds = {
        LimitReached: "limit",
        homework.CheckFailed: "check",
        NotImplementedError: "blank",
    }
    is_lookup = isinstance(error, NameError | ImportError | FileNotFoundError)
    return {
        "kind": kinds.get(type(error), "lookup" if is_lookup else "error"),
        "type": type(error).__name__,
        "message": str(error)[:600],
        "frames": frames_of(error)[-20:],
    }


def frames_of(error: BaseException) -> list[tuple[str, int]]:
    """The cells and lines that led to an error, the innermost last."""
    places: list[tuple[Any, Any]] = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError):
        places.append((error.filename, error.lineno))
    return [
        (file[len("<cell ") : -1], line)
        for file, line in places
        if line and str(file).startswith("<cell ")
    ]


class Session:
    """Keeps the student's names and the tests' names apart.

    Attributes:
        given: What the master's given cells have bound.
        checks: The namespace of the tests.
        reserved: The names in it that nothing of the student's replaces.
        lent: What visible tests have bound in the student's namespace too.
    """

    def __init__(self, shell: Shell) -> None:
        self.shell, self.names = shell, shell.user_ns
        self.given: dict[str, Any] = {}
        self.checks: dict[str, Any] = {}
        self.reserved = set(vars(builtins))
        self.lent: dict[str, Any] = {}
        self.free: set[str] = set()

    def run(self, order: dict[str, Any]) -> Reply:
        """Run one cell."""
        self.free = set(order["free"])
        self.shell.compile.cell = order["name"]
        self.shell.screen.clear(keep=order["is_shown"])
        if order["role"] == "given":
            return self._run_given(order["source"])
        if order["role"] == "test":
            return self._run_test(order["name"], order["source"], order["visible"])
        return self._run_students(order["name"], order["source"], order["is_shown"])

    def _run_cell(self, source: str, is_shown: bool = False) -> BaseException | None:
        result = self.shell.run_cell(source, silent=not is_shown)
        return result.error_before_exec or result.error_in_exec

    def _run_students(self, name: str, source: str, is_shown: bool) -> Reply:
        error = self._run_cell(source, is_shown)
        if isinstance(error, ImportError) and (frames := frames_of(error)):
            # The module may be of the student's machine alone, as google.colab is.
            for statement in ast.parse(self.shell.transform_cell(source)).body:
                if statement.lineno > frames[0][1]:
                    with contextlib.suppress(Exception):
                        exec(_compiled([statement], name), self.names)
        try:
            self.shell.screen.show_figures()
        except Exception as failure:
            error = error or failure
        return outcome_of(error) | {"outputs": self.shell.screen.outputs}

    def _run_given(self, source: str) -> Reply:
        theirs, before = self._replaced(), self.names | self.given
        self.names.update({name: self.given[name] for name in theirs})
        error = self._run_cell(source)
        bound = _changed(self.names, before)
        self.names.update({k: v for k, v in theirs.items() if k not in bound})
        # A module that the student had imported first is given all the same.
        bound |= {n: self.names[n] for n in self._bound_by(source) if n in self.names}
        self.given |= bound
        self.checks |= bound
        self.reserved |= set(bound)
        return outcome_of(error)

    def _run_test(self, name: str, source: str, visible: str) -> Reply:
        outcome = self._try(name, source)
        if outcome["kind"] not in ("passed", "limit") and self._replaced():
            # The student may have changed a given number to try something out.
            with self._given_restored():
                second = self._try(name, source)
            outcome = second if second["kind"] == "passed" else outcome
        # In the student's notebook, later cells can use what a visible test defined.
        for key in self._bound_by(visible) & set(self.checks):
            if self.names.get(key, self) is self.lent.get(key, self):
                self.names[key] = self.lent[key] = self.checks[key]
        return outcome

    def _try(self, name: str, source: str) -> Reply:
        kept = self.reserved - self.free
        self.checks |= {k: v for k, v in self.names.items() if k not in kept}
        before = dict(self.checks)
        reports: list[str] = []
        say, homework.passed = homework.passed, reports.append  # type: ignore[assignment]
        try:
            value = _evaluated(self.shell.transform_cell(source), name, self.checks)
            outcome = outcome_of(None)
            if isinstance(value, numbers.Real) and not isinstance(value, bool):
                outcome["credit"] = float(value)  # nbgrader's partial credit
        except BaseException as error:
            outcome = outcome_of(error)
        finally:
            homework.passed = say
        self.reserved |= set(_changed(self.checks, before)) | self._bound_by(source)
        last = {report.partition(": measured")[0]: report[:300] for report in reports}
        return outcome | {"reports": list(last.values())[:MOST_REPORTS]}

    def _bound_by(self, source: str) -> set[str]:
        with contextlib.suppress(SyntaxError):
            table = symtable.symtable(self.shell.transform_cell(source), "", "exec")
            symbols = table.get_symbols()
            return {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
        return set()

    def _replaced(self) -> dict[str, Any]:
        """What the student has put in the place of given names."""
        changed = _changed(self.names, self.given)
        return {k: v for k, v in changed.items() if k in set(self.given) - self.free}

    @contextlib.contextmanager
    def _given_restored(self) -> Iterator[None]:
        theirs = self._replaced()
        self.names.update({name: self.given[name] for name in theirs})
        try:
            yield
        finally:
            self.names.update(theirs)


def _changed(after: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in after.items() if k not in before or before[k] is not v}


def _compiled(statements: list[ast.stmt], cell: str) -> Any:
    return compile(ast.Module(statements, []), f"<cell {cell}>", "exec")


def _evaluated(code: str, cell: str, names: dict[str, Any]) -> Any:
    """Run code, and return the value that a notebook would show for it."""
    body = ast.parse(code).body
    last = body[-1] if body else None
    if not isinstance(last, ast.Expr) or code.rstrip().endswith(";"):
        exec(_compiled(body, cell), names)
        return None
    exec(_compiled(body[:-1], cell), names)
    return eval(compile(ast.Expression(last.value), f"<cell {cell}>", "eval"), names)
