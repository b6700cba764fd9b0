"""Runs the cells of one submission, in the student's process."""

import ast
import contextlib
import json
import pickle
from collections.abc import Mapping
from dataclasses import replace

from timemarch_grader.running.names import bound_by, needed_by, statements_of
from timemarch_grader.running.outcomes import NoInput, Outcome, frames_of, outcome_of
from timemarch_grader.running.screen import Shell

Namespace = dict[str, object]


class Session:
    """The student's namespace. The tests' process calls the public methods.

    Attributes:
        given: What the master's given cells have bound.
    """

    def __init__(self, shell: Shell) -> None:
        self._shell, self._names = shell, shell.user_ns
        self.given: Namespace = {}
        self._free: set[str] = set()  # given names that an answer is meant to rebind
        self._set_aside: Namespace = {}
        self._needed: set[str] = set()
        self._visible_tests: list[str] = []
        self._test_names: Namespace = {}
        self._lent: Namespace = {}

    def dispatch(self, method: str, *args: object) -> object:
        """Call one of the methods below."""
        return getattr(self, method)(*args)

    def start(self, free: tuple[str, ...]) -> None:
        """Learn which given names the student may rebind."""
        self._free = set(free)

    def begin(self, cell: str, is_shown: bool) -> None:
        """Start on another cell."""
        self._shell.compile.cell = cell
        self._shell.screen.clear(keep=is_shown)

    def look_up(self, name: str) -> tuple[object, ...]:
        """The value of a name, if it has one."""
        return (self._names[name],) if name in self._names else ()

    def run_students(self, name: str, source: str, is_shown: bool) -> bytes:
        """Run a cell that the student wrote."""
        code = self._python(source)
        self._needed |= needed_by(code)
        self._lend()
        self.begin(name, is_shown)
        error = self._run_cell(source, is_shown)
        # Only the student's machine has a keyboard, or a module such as google.colab.
        if isinstance(error, ImportError | NoInput) and (frames := frames_of(error)):
            for statement in statements_of(code):
                if statement.lineno > frames[0][1]:
                    with contextlib.suppress(Exception, NoInput):
                        module = ast.Module([statement], [])
                        exec(compile(module, f"<cell {name}>", "exec"), self._names)
        try:
            self._shell.screen.show_figures()
        except Exception as failure:
            error = error or failure
        return _encoded(replace(outcome_of(error), outputs=self._shell.screen.outputs))

    def run_given(self, name: str, source: str) -> bytes:
        """Run a given cell, with the names that earlier given cells bound."""
        self.begin(name, is_shown=False)
        theirs, before = self._replaced(), self._names | self.given
        self._names.update({key: self.given[key] for key in theirs})
        error = self._run_cell(source)
        bound = _changed(self._names, before)
        self._names.update({k: v for k, v in theirs.items() if k not in bound})
        # A module that the student had imported first is given all the same.
        for key in bound_by(self._python(source)) & set(self._names):
            bound[key] = self._names[key]
        self.given.update(bound)
        return _encoded(outcome_of(error))

    def adopt(self, name: str, pickled: bytes) -> None:
        """Take the tests' value of a given name, which differs if it is random."""
        with contextlib.suppress(Exception):
            if pickle.dumps(self.given[name]) != pickled:
                self._names[name] = self.given[name] = pickle.loads(pickled)

    def restore_given(self) -> bool:
        """Put back the given names that the student rebound; say if there were any."""
        self._set_aside = self._replaced()
        self._names.update({name: self.given[name] for name in self._set_aside})
        return bool(self._set_aside)

    def restore_students(self) -> None:
        """Undo `restore_given`."""
        self._names.update(self._set_aside)

    def note_visible_test(self, source: str) -> None:
        """In the student's notebook, other cells can use what a visible test binds."""
        self._visible_tests.append(self._python(source))
        self._lend()

    def _lend(self) -> None:
        """Run here those visible tests whose names the student's code needs."""
        needed = self._needed - set(_changed(self._names, self._lent))
        chosen: list[str] = []
        for code in reversed(self._visible_tests):
            if bound_by(code) & needed:
                chosen.insert(0, code)
                needed |= needed_by(code) - set(self._names)
        for code in chosen:
            self._visible_tests.remove(code)
            given = {k: v for k, v in self.given.items() if k not in self._free}
            own = {k: self._test_names[k] for k in self._lent if k in self._test_names}
            self._test_names.update(self._names | given | own)
            with contextlib.suppress(Exception, NoInput):
                exec(code, self._test_names)
            for key in bound_by(code) & set(self._test_names):
                if self._names.get(key, self) is self._lent.get(key, self):
                    self._names[key] = self._lent[key] = self._test_names[key]

    def _run_cell(self, source: str, is_shown: bool = False) -> BaseException | None:
        result = self._shell.run_cell(source, silent=not is_shown)
        return result.error_before_exec or result.error_in_exec

    def _python(self, source: str) -> str:
        try:
            return self._shell.transform_cell(source)
        except Exception:  # running the cell reports it
            return ""

    def _replaced(self) -> Namespace:
        """What the student has put in the place of given names."""
        changed = _changed(self._names, self.given)
        return {k: v for k, v in changed.items() if k in set(self.given) - self._free}


def _changed(after: Mapping[str, object], before: Mapping[str, object]) -> Namespace:
    return {k: v for k, v in after.items() if k not in before or before[k] is not v}


def _encoded(outcome: Outcome) -> bytes:
    return json.dumps(vars(outcome)).encode()
