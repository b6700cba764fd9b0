"""The tests' process. It runs given cells and tests, and none of the student's code.

Its standard input and output lead to the student's process. It reports the outcome of
each step to the supervisor, as a line of JSON on its standard error.
"""

import ast
import json
import numbers
import os
import pickle
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import CodeType
from typing import IO, TYPE_CHECKING, Any, get_args

import numpy as np

from timemarch import homework
from timemarch_grader.running.boundary.sides import TrustedSide
from timemarch_grader.running.names import bound_by
from timemarch_grader.running.namespace import Namespace
from timemarch_grader.running.outcomes import (
    LONGEST_MESSAGE,
    Disconnected,
    Kind,
    Outcome,
    checked_frames,
    outcome_of,
)
from timemarch_grader.running.plan import PLAN_FILE, Plan, Step
from timemarch_grader.running.start_up import prepare, silence

if TYPE_CHECKING:
    from timemarch_grader.running.screen import Shell

MOST_REPORTS = 8
LARGEST_OUTCOME = 4_000_000  # bytes
LARGEST_ADOPTED = 20_000_000
_SESSION = 0  # the handle of `Session.dispatch`
_FINAL = ("passed", "limit", "crashed")


class Tester:
    """Runs the steps of a plan."""

    def __init__(self, plan: Plan, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._plan = plan
        self._given: dict[str, object] = {}
        self.connection = TrustedSide(
            incoming, outgoing, self._given, plan.names.words, plan.methods
        )
        self._names = Namespace(
            plan.names,
            self._look_up,
            lambda: self.connection.calls,
        )
        self._names.update(
            get_ipython=cache(self._shell), display=lambda *_, **__: None
        )
        # Now, because compiling is restricted once a student's text has arrived.
        self._code = {step.name: _compiled(step) for step in plan.steps}
        self._bound = {step.name: bound_by(step.trusted) for step in plan.steps}
        self._complete: set[str] = set()

    def run(self, step: Step) -> Outcome:
        """Run one step. A test that has its full marks is not run again."""
        try:
            if step.name in self._complete:
                return Outcome("skipped")
            if step.role == "start":
                names = self._plan.names
                self._ask("start", tuple(set(names.answers) & set(names.given)))
                return Outcome("passed")
            if step.role == "given":
                outcome = self._run_given(step)
            elif step.role == "test":
                outcome = self._run_test(step)
            else:
                self._names.prefer_answers()
                reply = self._ask("run_students", step.name, step.public, step.is_shown)
                outcome = _from_student(reply)
        except BaseException as error:
            outcome = outcome_of(error)
        # A test with a bare `except` may have caught the disconnection.
        return Outcome("crashed") if self.connection.is_broken else outcome

    def _ask(self, method: str, *args: object) -> Any:
        return self.connection.request("call", _SESSION, method, *args)

    def _look_up(self, name: str) -> tuple[object, ...]:
        found = tuple(self._ask("look_up", name))
        self.connection.calls -= 1  # it has changed nothing
        return found

    def _run_given(self, step: Step) -> Outcome:
        theirs = _from_student(self._ask("run_given", step.name, step.public))
        ours = self._evaluate(step)
        for name in sorted(self._bound[step.name] & set(self._names)):
            self._given[name] = value = self._names[name]
            if _is_plain(value) and len(data := pickle.dumps(value)) < LARGEST_ADOPTED:
                self._ask("adopt", name, data)
        return replace(ours, reports=[]) if theirs.kind == "passed" else theirs

    def _run_test(self, step: Step) -> Outcome:
        self._ask("begin", step.name, False)
        outcome = self._evaluate(step)
        # The student may have changed a given number to try something out.
        if outcome.kind not in _FINAL and self._ask("restore_given") is True:
            second = self._evaluate(step)
            self._ask("restore_students")
            outcome = second if second.kind == "passed" else outcome
        if outcome.points_of(step.points) == step.points:
            self._complete.add(step.name)
        if outcome.kind != "limit":
            self._ask("note_visible_test", step.public)
        return outcome

    def _evaluate(self, step: Step) -> Outcome:
        reports: list[str] = []
        homework.passed = reports.append  # type: ignore[assignment]
        try:
            code = self._code[step.name]
            if isinstance(code, SyntaxError):
                raise code
            *_, value = [eval(part, self._names) for part in code]
            outcome = Outcome("passed")
            if isinstance(value, numbers.Real) and not isinstance(value, bool):
                outcome = Outcome("passed", credit=float(value))  # as in nbgrader
        except BaseException as error:
            outcome = outcome_of(error)
        last = {report.partition(": measured")[0]: report[:300] for report in reports}
        return replace(outcome, reports=list(last.values())[:MOST_REPORTS])

    def _shell(self) -> "Shell":
        """IPython takes long to import, and only a cell with a magic needs it."""
        from timemarch_grader.running.screen import Screen, start_shell

        return start_shell(Screen(sys.maxsize), self._names)


def _compiled(step: Step) -> list[CodeType] | SyntaxError:
    """Code whose last part has the value that a notebook would show."""
    file = f"<cell {step.name}>"
    try:
        body = ast.parse(step.trusted, file).body
        last = body[-1] if body else None
        if not isinstance(last, ast.Expr) or step.trusted.rstrip().endswith(";"):
            return [compile(ast.Module(body, []), file, "exec")]
        return [
            compile(ast.Module(body[:-1], []), file, "exec"),
            compile(ast.Expression(last.value), file, "eval"),
        ]
    except SyntaxError as error:
        return error


def _is_plain(value: object, depth: int = 0) -> bool:
    """Whether a value consists of numbers and text."""
    if isinstance(value, list | tuple | dict) and type(value).__module__ == "builtins":
        items = value.items() if isinstance(value, dict) else value
        return depth < 10 and all(_is_plain(item, depth + 1) for item in items)
    if isinstance(value, np.ndarray | np.generic):
        return not value.dtype.hasobject
    return type(value) in (int, float, complex, bool, str)


def _from_student(reply: bytes) -> Outcome:
    """How the student's process says that a cell ended. It is shown, never scored."""
    try:
        stated = json.loads(reply[:LARGEST_OUTCOME])
        if stated["kind"] not in set(get_args(Kind)) - {"skipped"}:
            raise ValueError
        return Outcome(
            stated["kind"],
            f"{stated['type']:.100}",
            f"{stated['message']:.{LONGEST_MESSAGE}}",
            checked_frames(stated["frames"]),
            outputs=[_flat(output) for output in stated["outputs"]],
        )
    except Exception:
        raise Disconnected from None


def _flat(output: dict) -> dict[str, object]:
    if "text" in output:
        return {"text": str(output["text"])}
    return {"data": {kind: str(text) for kind, text in output["data"].items()}}


def main(memory: int) -> None:
    """Run the plan in the current folder."""
    plan = Plan.take(Path(PLAN_FILE))
    sys.path.append(os.getcwd())  # for a module that a given cell writes
    tester = Tester(plan, *prepare(memory))
    with os.fdopen(os.dup(2), "w") as reports:
        silence(2)
        for step in plan.steps:
            outcome = vars(tester.run(step))
            report = {"outcome": outcome, "methods": sorted(tester.connection.methods)}
            print("\n" + json.dumps(report), file=reports, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
