"""Turns values into nodes that msgpack can carry, and back.

Each mutable value is an entry of a table, and nodes refer to it by its position. So an
array that is passed twice arrives as one array, and a change to it can be sent back.
"""

import numbers
import sys
from collections import deque
from collections.abc import Collection
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from operator import itemgetter
from typing import Any, Protocol

import numpy as np

from timemarch_grader.running.boundary import MOST_DEPTH, Node, arrays, require
from timemarch_grader.running.boundary.classes import SharedClasses
from timemarch_grader.running.outcomes import BoundaryError

_MUTABLE = {"list": list, "set": set, "deque": deque}
_IMMUTABLE = {"tuple": tuple, "frozenset": frozenset}
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))


class Side(Protocol):
    """What the codec needs from its end of the connection."""

    classes: SharedClasses
    words: Collection[str] | None

    def handle_for(self, value: object) -> list[Node]:
        """A node for a value that is not data."""

    def value_of(self, handle: list) -> object:
        """The value for a node that `handle_for` wrote on the other side."""

    def received_text(self, text: str) -> None:
        """Take note of text from the other side."""

    def received_attribute(self, name: str, value: object) -> object:
        """What to store as an attribute that the other side has named."""


def _is_from(library: str, name: str, value: object) -> bool:
    """`isinstance`, without importing a library that no value can yet be from."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def _is_sparse(value: object) -> bool:
    return any(_is_from("scipy.sparse", n, value) for n in ("sparray", "spmatrix"))


class Encoder:
    """Encodes one message. `shared` holds the mutable values that both sides have."""

    def __init__(self, side: Side, shared: list[object]) -> None:
        self._side, self.shared = side, shared
        self._positions = {id(value): i for i, value in enumerate(shared)}
        self.table: list[Node] = []

    def node(self, value: Any, depth: int = 0) -> Node:
        """The node for any value."""
        kind = type(value)
        if value is None or kind in (float, bool, str, bytes):
            return value
        if kind is int:
            return value if -(2**63) <= value < 2**63 else ["int", hex(value)]
        if kind is np.float64:
            return ["float64", float(value)]
        if depth > MOST_DEPTH:
            raise BoundaryError(
                f"a value contains itself, or is nested more than {MOST_DEPTH} deep"
            )
        if id(value) not in self._positions:
            if (entry := self.entry(value, depth)) is None:
                return self._immutable(value, depth)
            self._positions[id(value)] = len(self.shared)
            self.shared.append(value)
            self.table.append(entry)
        return ["shared", self._positions[id(value)]]

    def _nodes(self, values: Collection[object], depth: int) -> list[Node]:
        return [self.node(value, depth + 1) for value in values]

    def entry(self, value: Any, depth: int = 0) -> list[Node] | None:
        """The content of a mutable value, or None for any other."""
        kind = type(value)
        if kind in (np.ndarray, np.matrix):
            flags = [value.flags.writeable, kind is np.matrix]
            if value.dtype.kind in arrays.KINDS:
                return ["array", *flags, *arrays.encode_array(value)]
            if value.dtype.kind == "O":
                return ["objects", list(value.shape), *self._nodes(value.flat, depth)]
        if kind is tuple or callable(value):
            return None
        if kind.__module__ in ("builtins", "collections"):
            if isinstance(value, dict):
                return ["dict", *self._nodes([value.keys(), value.values()], depth)]
            if kind in _MUTABLE.values():
                return [kind.__name__, *self._nodes(value, depth)]
        if _is_sparse(value):
            return ["sparse", *arrays.encode_sparse(value)]
        if self._side.classes.is_record(kind):
            names = self._side.classes.fields_of(value)
            fields = self._nodes([getattr(value, name) for name in names], depth)
            return ["record", kind.__name__, names, *fields]
        return None

    def _immutable(self, value: Any, depth: int) -> Node:
        kind = type(value)
        if kind is frozenset:
            return ["frozenset", *self._nodes(value, depth)]
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            names = list(kind._fields)
            return ["named", kind.__name__, names, *self._nodes(value, depth)]
        if kind in (tuple, *_VIEWS):
            return ["tuple", *self._nodes(value, depth)]
        if isinstance(value, np.generic) and value.dtype.kind in "biufc":
            return ["scalar", value.dtype.str, value.tobytes()]
        if isinstance(value, Enum) and self._side.classes.has(kind):
            return ["member", kind.__name__, value.name]
        if kind in (range, slice):
            parts = (value.start, value.stop, value.step)
            return [kind.__name__, *self._nodes(parts, depth)]
        if kind in (Fraction, Decimal):
            return [kind.__name__, str(value)]
        if "sympy" in sys.modules:
            from timemarch_grader.running.boundary import symbolic

            if symbolic.is_symbolic(value):
                return ["sympy", symbolic.encode(value)]
        if _is_from("pandas", "Series", value):
            parts = (value.to_numpy(), value.index.tolist(), value.name)
            return ["series", *self._nodes(parts, depth)]
        if _is_from("pandas", "DataFrame", value):
            columns = tuple(column for _, column in value.items())
            return ["frame", *self._nodes(columns, depth)]
        # A subclass crosses as its plain value, without the operators it overrides.
        if isinstance(value, str):
            return "".join(value)
        if isinstance(value, numbers.Integral):
            return self.node(int(value))
        if isinstance(value, numbers.Real):
            return float(value)
        if isinstance(value, numbers.Complex):
            return ["complex", float(value.real), float(value.imag)]
        return self._side.handle_for(value)


class Decoder:
    """Decodes one message. It builds only the types that are named here."""

    def __init__(self, side: Side, shared: list[object], table: list[list]) -> None:
        self._side, self.shared = side, shared
        for entry in table:
            shared.append(self._entry(entry))

    def value(self, node: Node, depth: int = 0) -> Any:
        """The value of a node."""
        if isinstance(node, str):
            self._side.received_text(node)
            return node
        if node is None or type(node) in (float, bool, int, bytes):
            return node
        require(type(node) is list and depth <= MOST_DEPTH, "value")
        match node:
            case ["shared", int(position)]:
                return self.shared[position]
            case ["float64", float(number)]:
                return np.float64(number)
            case ["tuple" | "frozenset" as tag, *items]:
                return _IMMUTABLE[tag](self._values(items, depth))
            case ["scalar", str(code), bytes(data)] if code[1] in "biufc":
                return arrays.decode_array(code, [], data)[()]
            case ["int", str(digits)]:
                return int(digits, 16)
            case ["complex", float(real), float(imaginary)]:
                return complex(real, imaginary)
            case ["Fraction" | "Decimal" as tag, str(digits)]:
                return (Fraction if tag == "Fraction" else Decimal)(digits)
            case ["range" | "slice" as tag, *parts]:
                return (range if tag == "range" else slice)(*self._values(parts, depth))
            case ["named", str(name), list(fields), *items]:
                return self._named_tuple(name, fields, self._values(items, depth))
            case ["member", str(name), str(member)]:
                return self._side.classes.member(name, member)
            case ["sympy", list(tree)]:
                from timemarch_grader.running.boundary import symbolic

                return symbolic.decode(tree, self._side.words)
            case ["series" | "frame" as tag, *parts]:
                return _labelled(tag, self._values(parts, depth))
            case list():
                return self._side.value_of(node)

    def _values(self, nodes: list[Node], depth: int = 0) -> list[Any]:
        return [self.value(node, depth + 1) for node in nodes]

    def _entry(self, entry: list) -> Any:
        match entry:
            case ["array", bool(is_writeable), bool(is_matrix), code, shape, data]:
                array = arrays.decode_array(code, shape, data)
                if array.dtype.kind == "U":
                    self._values(array.ravel().tolist())
                array.flags.writeable = is_writeable
                return np.asmatrix(array) if is_matrix else array
            case ["objects", list(shape), *items]:
                return np.fromiter(self._values(items), object).reshape(shape)
            case ["dict", keys, values]:
                return dict(zip(*self._values([keys, values]), strict=True))
            case ["sparse", *parts]:
                return arrays.decode_sparse(*parts)
            case ["record", str(name), list(fields), *items]:
                values = dict(zip(fields, self._values(items), strict=True))
                guard = self._side.received_attribute
                return self._side.classes.record(name, values, guard)
            case [str(tag), *items] if tag in _MUTABLE:
                return _MUTABLE[tag](self._values(items))
        raise BoundaryError("a malformed value was sent to the tests")

    def _named_tuple(self, name: str, fields: list[str], items: list[object]) -> tuple:
        """`collections.namedtuple` would evaluate the names."""
        require(len(fields) == len(items), "tuple")
        require(all(f.isidentifier() and f[0] != "_" for f in fields), "tuple")
        items = list(map(self._side.received_attribute, fields, items))
        kind = self._side.classes.named(name)
        if not (kind and getattr(kind, "_fields", None) == tuple(fields)):
            getters = {f: property(itemgetter(i)) for i, f in enumerate(fields)}
            kind = type(name, (tuple,), {**getters, "_fields": tuple(fields)})
        return tuple.__new__(kind, items)

    def update(self, position: int, entry: list) -> None:
        """Change a shared value in place, as the other side has changed its copy."""
        old: Any = self.shared[position]
        new = self._entry(entry)
        require(isinstance(old, type(new)), "change")
        if isinstance(old, np.ndarray):
            if old.shape != new.shape:
                raise BoundaryError("an argument's shape was changed in place")
            old[...] = new
        elif isinstance(old, list | deque):
            old.clear()
            old.extend(new)
        elif isinstance(old, set | dict) and not _is_sparse(old):
            old.clear()
            old.update(new)
        else:
            vars(old).clear()
            vars(old).update(vars(new))


def _labelled(tag: str, parts: list[Any]) -> object:
    import pandas

    if tag == "series":
        values, index, name = parts
        return pandas.Series(values, index, name=name)
    return pandas.concat(parts, axis=1) if parts else pandas.DataFrame()
