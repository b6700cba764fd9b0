"""The classes that both processes have, and that therefore cross by name."""

import builtins
import dataclasses
from collections.abc import Callable, Mapping
from enum import Enum

import numpy as np

import timemarch
from timemarch.homework import CheckFailed
from timemarch_grader.running.boundary import require
from timemarch_grader.running.outcomes import BoundaryError, LimitReached, NoInput

_PUBLIC = frozenset(vars(timemarch)["__all__"])
_ERRORS = {
    kind.__name__: kind
    for kind in (
        *vars(builtins).values(),
        np.linalg.LinAlgError,
        BoundaryError,
        CheckFailed,
        LimitReached,
        NoInput,
    )
    if isinstance(kind, type) and issubclass(kind, BaseException)
}


class SharedClasses:
    """Standard exceptions, the package's public classes, and those of given cells."""

    def __init__(self, given: Mapping[str, object]) -> None:
        self._given = given

    def named(self, name: str) -> type | None:
        """The class of this name, if there is one."""
        found = self._given.get(name)
        if isinstance(found, type) and found.__module__ == "__main__":
            return found
        found = getattr(timemarch, name) if name in _PUBLIC else None
        return found if isinstance(found, type) else _ERRORS.get(name)

    def has(self, kind: type) -> bool:
        """Whether the other side knows this class by its name."""
        return self.named(kind.__name__) is kind

    def is_record(self, kind: type) -> bool:
        """Whether instances cross as their attributes, as `timemarch.Mode` does."""
        if not self.has(kind) or kind.__new__ is not object.__new__:
            return False
        options = getattr(kind, "__dataclass_params__", None)
        is_plain = kind.__module__ == "__main__" or (options and options.frozen)
        return bool(is_plain and kind.__dictoffset__)

    def fields_of(self, record: object) -> list[str]:
        """The attributes that cross."""
        if dataclasses.is_dataclass(record):
            return [field.name for field in dataclasses.fields(record)]
        return list(vars(record))

    def record(
        self,
        name: str,
        values: dict[str, object],
        guard: Callable[[str, object], object],
    ) -> object:
        """An instance with these attributes, none of which replaces a method."""
        kind = self.named(name)
        if kind is None or not self.is_record(kind):
            raise BoundaryError(f"the class {name:.40} is not on both sides")
        record: object = object.__new__(kind)
        if dataclasses.is_dataclass(kind):
            require(list(values) == self.fields_of(kind), "object")
        else:
            for key in values:
                is_method = callable(getattr(kind, key, None))
                require(not (is_method or key.startswith("__")), "object")
            values = {key: guard(key, value) for key, value in values.items()}
        vars(record).update(values)
        return record

    def member(self, name: str, member: str) -> Enum:
        """A member of an enumeration."""
        kind = self.named(name)
        if kind is None or not issubclass(kind, Enum):
            raise BoundaryError(f"the class {name:.40} is not on both sides")
        return kind[member]
