"""Requests and replies between the two processes. Calls nest in both directions.

A request names an operation, one of the other side's objects, and arguments. The reply
has the result or the exception, and the changes that were made to the arguments.
"""

import contextlib
import io
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import IO, Any

import msgpack

from timemarch.homework import Watch
from timemarch_grader.running.boundary import Node, errors, require
from timemarch_grader.running.boundary.classes import SharedClasses
from timemarch_grader.running.boundary.codec import Decoder, Encoder
from timemarch_grader.running.boundary.proxies import (
    OPERATIONS,
    abilities_of,
    proxy_class,
)
from timemarch_grader.running.outcomes import BoundaryError, Disconnected

LARGEST_MESSAGE = 100_000_000  # bytes
Profiler = Callable[..., object] | None


class Connection:
    """One end of the boundary. The subclasses in `sides` say how far it trusts."""

    words: Collection[str] | None = None

    def __init__(
        self, incoming: IO[bytes], outgoing: IO[bytes], given: Mapping[str, object]
    ) -> None:
        self.classes = SharedClasses(given)
        self.is_broken = False
        self.calls = 0  # requests that may have changed something on the other side
        self._incoming, self._outgoing = incoming, outgoing
        self._own: list[object] = []  # a handle is a position in this list
        self._handles: dict[int, int] = {}
        self._theirs: dict[int, object] = {}
        self._their_handles: dict[int, int] = {}
        self._lock = threading.RLock()
        self._stdout = sys.stdout

    def received_text(self, text: str) -> None:
        """Take note of text from the other side."""

    def received_attribute(self, name: str, value: object) -> object:
        """What to use for an attribute that the other side has sent."""
        return value

    def may_pass_data_to(self, method: str) -> bool:
        """Whether a method of this name may be given this side's values."""
        return True

    def check_request(self, operation: str, target: object, args: tuple) -> None:
        """Raise if the other side may not ask for this."""

    def profiler_for(self, banned: list[str], suspended: Profiler) -> Profiler:
        """The profile function under which a request is served."""
        return suspended

    def export(self, value: object) -> int:
        """The handle by which the other side refers to `value`."""
        if id(value) not in self._handles:
            self._handles[id(value)] = len(self._own)
            self._own.append(value)
        return self._handles[id(value)]

    def exported(self, handle: int) -> object:
        """The value with a handle."""
        require(type(handle) is int and 0 <= handle < len(self._own), "handle")
        return self._own[handle]

    def handle_for(self, value: object) -> list[Node]:
        """A node for a value that is not data."""
        if id(value) in self._their_handles:
            return ["yours", self._their_handles[id(value)]]
        if isinstance(value, type) and self.classes.has(value):
            return ["class", value.__name__]
        if isinstance(value, type) and issubclass(value, BaseException):
            bases = (b for b in value.__bases__ if issubclass(b, BaseException))
            parents = map(self.handle_for, bases)
            return ["error class", self.export(value), value.__name__, *parents]
        return ["mine", self.export(value), type(value).__name__, abilities_of(value)]

    def value_of(self, handle: list) -> object:
        """The value for a node that `handle_for` wrote on the other side."""
        found: object
        match handle:
            case ["yours", int(number)]:
                return self.exported(number)
            case ["class", str(name)] if kind := self.classes.named(name):
                return kind
            case ["mine" | "error class", int(number), *_] if number in self._theirs:
                return self._theirs[number]
            case ["mine", int(number), str(name), list(abilities)]:
                found = proxy_class(name, tuple(abilities))(self, number)
            case ["error class", int(number), str(name), *parents]:
                found = errors.mirror_class(name, list(map(self.value_of, parents)))
            case _:
                raise BoundaryError("a malformed value was sent to the tests")
        self._theirs[number], self._their_handles[id(found)] = found, number
        return found

    def request(
        self, operation: str, handle: int, /, *args: object, **kw: object
    ) -> Any:
        """Have the other side apply an operation to one of its objects."""
        profiler = sys.getprofile()
        sys.setprofile(None)  # `unaided` is to see neither the codec nor the wait
        try:
            with self._lock:
                self.calls += 1
                encoder = Encoder(self, [])
                nodes = [encoder.node(v) for v in (*args, *kw.values())]
                banned = profiler.banned if isinstance(profiler, Watch) else ()
                context = [banned, sys.stdout is not self._stdout]
                call = [operation, handle, encoder.table, nodes, list(kw)]
                self._send(["request", *call, *context])
                while (message := self._receive())[0] == "request":
                    self._serve(message, profiler)
            return self._result(message, encoder.shared, operation, profiler)
        finally:
            sys.setprofile(profiler)

    def serve_until_closed(self) -> None:
        """Answer requests until the other side ends."""
        with contextlib.suppress(Disconnected):
            while True:
                self._serve(self._receive(), None)

    def _result(
        self, reply: list, shared: list[object], operation: str, profiler: Profiler
    ) -> object:
        with _decoding():
            _, table, changes, result, failure, used, printed = reply
            count = len(shared)
            decoder = Decoder(self, shared, table)
            for position, entry in changes:
                require(0 <= position < count, "change")
                decoder.update(position, entry)
            if used and isinstance(profiler, Watch):
                profiler.used = profiler.used or f"{used:.200}"
            if printed:
                self.received_text(printed)
                sys.stdout.write(printed)
            if failure is None:
                return decoder.value(result)
            error = errors.decode(self, failure, may_stop=operation == "next")
        raise error

    def _serve(self, request: list, suspended: Profiler) -> None:
        encoder, before = Encoder(self, []), list[Node]()
        result = failure = profiler = None
        printed = io.StringIO()
        try:
            with _decoding():
                _, operation, handle, table, nodes, names, banned, captures = request
                decoder = Decoder(self, [], table)
                values = [decoder.value(node) for node in nodes]
                split = len(values) - len(names)
                args, options = values[:split], dict(zip(names, values[split:]))
                function, target = OPERATIONS[operation], self.exported(handle)
                encoder = Encoder(self, decoder.shared)
                before = [encoder.entry(value) for value in decoder.shared]
                profiler = self.profiler_for(banned, suspended)
            self.check_request(operation, target, tuple(args))
            with contextlib.redirect_stdout(printed if captures else sys.stdout):
                sys.setprofile(profiler)
                try:
                    value = function(target, *args, **options)
                finally:
                    sys.setprofile(None)
            result = encoder.node(value)
        except Disconnected:
            raise
        except BaseException as error:
            failure = errors.encode(self, error)
        used = profiler.used if isinstance(profiler, Watch) else ""
        try:
            after = map(encoder.entry, encoder.shared[: len(before)])
            changes = [[i, new] for i, new in enumerate(after) if new != before[i]]
            content = [encoder.table, changes, result, failure]
            self._send(["reply", *content, used, printed.getvalue()])
        except (BoundaryError, MemoryError) as error:
            self._send(["reply", [], [], None, errors.encode(self, error), used, ""])

    def _send(self, message: list) -> None:
        data = msgpack.packb(message, unicode_errors="surrogatepass")
        if len(data) > LARGEST_MESSAGE:
            raise BoundaryError(f"a value is over {LARGEST_MESSAGE // 10**6} MB")
        try:
            self._outgoing.write(len(data).to_bytes(4) + data)
            self._outgoing.flush()
        except OSError:
            self.is_broken = True
            raise Disconnected from None

    def _receive(self) -> list:
        if not self.is_broken:
            with contextlib.suppress(ValueError, TypeError, OSError):
                size = int.from_bytes(self._incoming.read(4))
                data = self._incoming.read(size) if size <= LARGEST_MESSAGE else b""
                message = msgpack.unpackb(data, unicode_errors="surrogatepass")
                if type(message) is list and message[:1] in (["request"], ["reply"]):
                    return message
        self.is_broken = True
        raise Disconnected


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    """Turn whatever a malformed message raises into a `BoundaryError`."""
    try:
        yield
    except (BoundaryError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error!s:.100}"
        raise BoundaryError(f"a value could not be rebuilt ({cause})") from None
