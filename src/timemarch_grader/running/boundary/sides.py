"""What each end of the connection accepts from the other, and reveals to it."""

import contextlib
import functools
import pickle
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from io import BytesIO, IOBase
from itertools import islice
from types import (
    BuiltinMethodType,
    FunctionType,
    MethodType,
    ModuleType,
    NotImplementedType,
    SimpleNamespace,
)
from typing import IO

from timemarch.homework import Watch
from timemarch_grader.running.boundary import Node, text_guard
from timemarch_grader.running.boundary.connection import Connection, Profiler
from timemarch_grader.running.outcomes import BoundaryError

# Attributes of other objects, such as a generator's frame, lead to the tests' names.
_OPEN_MODULES = ("__main__", "timemarch", "scipy")


class StudentSide(Connection):
    """The student's end, which has nothing to protect."""

    def profiler_for(self, banned: list[str], suspended: Profiler) -> Profiler:
        return Watch(banned) if banned else None

    def handle_for(self, value: object) -> list[Node]:
        if isinstance(value, ModuleType):
            raise BoundaryError(
                f"the module {value.__name__} cannot cross to the tests"
            )
        return super().handle_for(value)

    def value_of(self, handle: list) -> object:
        if handle[0] == "pickle":
            return pickle.loads(handle[1])
        return super().value_of(handle)


class TrustedSide(Connection):
    """The trusted end.

    Attributes:
        words: The words in the master's strings, which SymPy names may be.
        methods: The methods of students' objects that may be given a test's values,
            each with the place where the model answer's objects were given them.
            Otherwise an answer could return an object whose `equals` is always true in
            place of an expression.
        is_model: Whether the answers are the model's, from which `methods` is learnt.
    """

    def __init__(
        self,
        incoming: IO[bytes],
        outgoing: IO[bytes],
        given: Mapping[str, object],
        words: Collection[str] = (),
        methods: Collection[str] | None = (),
    ) -> None:
        super().__init__(incoming, outgoing, given)
        self.words = set(words)
        self.methods, self.is_model = set(methods or ()), methods is None

    def received_text(self, text: str) -> None:
        text_guard.distrust(text)

    def may_pass_data_to(self, method: str) -> bool:
        # A record's methods arrive before their use, so only an operator has a place.
        use = f"{method} in {_place(is_exact=method.startswith('__'))}"
        if self.is_model:
            self.methods.add(use)
        return use in self.methods

    def received_attribute(self, name: str, value: object) -> object:
        if not callable(value) or self.may_pass_data_to(name):
            return value

        def without_arguments(*args: object, **options: object) -> object:
            if args or options:
                raise BoundaryError(
                    f"the test expects data, not an object with its own method {name}"
                )
            return value()

        return without_arguments

    def check_request(self, operation: str, target: object, args: tuple) -> None:
        if operation in ("getattr", "setattr"):
            name, kind = args[0], target if isinstance(target, type) else type(target)
            is_open = kind.__module__.partition(".")[0] in _OPEN_MODULES
            is_open |= kind in (FunctionType, SimpleNamespace)
            is_public = is_open and type(name) is str and not name.startswith("_")
            if operation == "getattr":
                is_allowed = is_public or name == "__name__"
            else:
                is_allowed = is_public and not callable(target)
                is_allowed &= not (is_public and callable(getattr(kind, name, None)))
            if not is_allowed:
                raise AttributeError(f"{name!s:.60} of a test's object is private")

    def handle_for(self, value: object) -> list[Node]:
        """A library's function or object is copied, which is safe in this direction."""
        if isinstance(value, ModuleType):
            raise BoundaryError(
                f"the module {value.__name__} cannot cross to an answer"
            )
        is_known = id(value) in self._handles or id(value) in self._their_handles
        if not (is_known or _needs_its_identity(value)):
            with contextlib.suppress(Exception):
                _LibraryPickler(file := BytesIO()).dump(value)
                return ["pickle", file.getvalue()]
        return super().handle_for(value)


def _place(is_exact: bool) -> str:
    """The master's cell that is running, or else the very expression in it."""
    frames = [
        frame
        for frame, _ in traceback.walk_stack(sys._getframe())
        if frame.f_code.co_filename.startswith("<cell ")
    ]
    if not frames:
        return "another thread"
    place = frames[-1].f_code.co_filename
    if is_exact:
        code, index = frames[0].f_code, frames[0].f_lasti // 2
        place += f" {code.co_filename} {next(islice(code.co_positions(), index, None))}"
    return place


class _LibraryPickler(pickle.Pickler):
    """Refuses whatever the master defines, which the other side cannot import."""

    def reducer_override(self, value: object) -> NotImplementedType:
        if isinstance(value, type | FunctionType) and value.__module__ == "__main__":
            raise pickle.PicklingError
        return NotImplemented


def _needs_its_identity(value: object) -> bool:
    """Whether a copy would lose an effect, as a copy of `calls.append` would."""
    if isinstance(value, type):
        return issubclass(value, BaseException)
    if isinstance(value, MethodType | BuiltinMethodType):
        return not isinstance(value.__self__, ModuleType | None)
    return isinstance(value, functools.partial | SimpleNamespace | Iterator | IOBase)
