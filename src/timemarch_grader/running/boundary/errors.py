"""Exceptions, as a class, a message and the lines that led to them."""

from typing import TYPE_CHECKING

from timemarch_grader.running.boundary import Node, require
from timemarch_grader.running.outcomes import checked_frames, frames_of, text_of

if TYPE_CHECKING:
    from timemarch_grader.running.boundary.connection import Connection


def mirror_class(name: str, parents: list[object]) -> type:
    """A stand-in for an exception class that only the other side has."""
    bases = tuple(p for p in parents if isinstance(p, type))
    require(bases and all(issubclass(b, BaseException) for b in bases), "exception")
    return type(name, bases, {})


def encode(connection: "Connection", error: BaseException) -> list[Node]:
    """An exception that came from the other side goes back as the original."""
    try:
        text = text_of(error)
    except Exception:  # a student's own `__str__` may be faulty
        text = ""
    number = error.errno if isinstance(error, OSError) else None
    return [
        connection.handle_for(type(error)),
        vars(error).get("_remote_handle"),
        connection.export(error),
        text,
        number if isinstance(number, int) else None,
        [list(frame) for frame in frames_of(error)],
    ]


def decode(connection: "Connection", failure: list, may_stop: bool) -> BaseException:
    """The exception to raise. No constructor is run with the other side's values.

    Args:
        may_stop: Whether `StopIteration` is expected. Elsewhere it would silently end
            a loop such as `all(map(check, cases))`.
    """
    class_node, own_handle, handle, text, number, frames = failure
    require(type(text) is str and type(handle) is int, "exception")
    if own_handle is not None:
        error = connection.exported(own_handle)
    else:
        kind = connection.value_of(class_node)
        if not isinstance(kind, type) or issubclass(kind, BaseExceptionGroup):
            kind = Exception
        require(issubclass(kind, BaseException), "exception")
        built_in = next(base for base in kind.__mro__ if base.__module__ == "builtins")
        error = built_in.__new__(kind)  # type: ignore[call-overload]
        error.args = (text,)
        vars(error).update(_remote_handle=handle, _remote_text=text)
        if isinstance(error, OSError) and type(number) is int:
            error.errno = number
    if not isinstance(error, BaseException):
        raise TypeError("it is not an exception")
    if isinstance(error, StopIteration | StopAsyncIteration) and not may_stop:
        error = RuntimeError("the function raised StopIteration")
    vars(error)["_remote_frames"] = checked_frames(frames)
    return error.with_traceback(None)
