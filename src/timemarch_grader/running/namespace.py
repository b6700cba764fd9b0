"""The tests' global names, among which the answers come from the student's process."""

import builtins
from collections.abc import Callable

from timemarch_grader.running.plan import Names


class Namespace(dict[str, object]):
    """Asks the student's process only for names that the master leaves to a student.

    Args:
        look_up: Returns a tuple that holds the student's value of a name, if any.
        clock: Changes whenever the student's code may have changed such a value.
    """

    def __init__(
        self, names: Names, look_up: Callable[[str], tuple], clock: Callable[[], int]
    ) -> None:
        super().__init__(__name__="__main__")
        self._look_up, self._clock, self._imports = look_up, clock, names.imports
        self._answers = set(names.answers)
        self._reserved = {*names.reserved, *vars(builtins)} - self._answers
        self._yielded: dict[str, object] = {}
        self._fetched: dict[str, tuple[int, tuple]] = {}

    def prefer_answers(self) -> None:
        """A student's cell has run, so its names go before the tests' own."""
        self._yielded |= {name: self.pop(name) for name in self._answers & set(self)}
        self._fetched.clear()

    def __missing__(self, name: str) -> object:
        if name in self._imports:
            exec(self._imports[name], self)
            return self[name]
        if name not in self._reserved:
            time, found = self._fetched.get(name, (None, ()))
            # A function stays the same, but a call may change a number or a list.
            if time != self._clock() and not (found and callable(found[0])):
                found = self._look_up(name)
                self._fetched[name] = self._clock(), found
            if found:
                return found[0]
        return self._yielded[name]
