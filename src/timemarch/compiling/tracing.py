"""Writes a printed step out as straight-line code, for one size of state.

The step runs unchanged on arrays whose entries note each operation as a line of code.
The result takes tuples and allocates nothing. A step that looks at its data, or does
anything else that would not happen again in those lines, is left as it is.
"""

import builtins
import copy
import dataclasses
import math
from collections.abc import Callable, Hashable
from functools import partial, reduce
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from timemarch.compiling.functions import fingerprint, jit, substituted
from timemarch.core.rhs import RightHandSide
from timemarch.core.source import define

MOST_STATES, MOST_LINES = 12, 1500  # beyond these, compiling takes too long

_WRITTEN: dict[Hashable, Any] = {}


class _Term:
    """A number that is known only at run time. It refuses to be compared."""

    def __init__(self, name: str, lines: dict[str, str]) -> None:
        self.name, self.lines = name, lines

    def made(self, form: str, *operands: Any) -> "_Term":
        code = form.format(*map(_text, operands))
        return _Term(self.lines.setdefault(code, f"v{len(self.lines)}"), self.lines)

    def __bool__(self, *other: Any) -> bool:
        raise TypeError("the step looks at its data")

    __eq__ = __bool__

    def __neg__(self) -> "_Term":
        return self.made("-{}", self)

    def __abs__(self) -> "_Term":
        return self.made("abs({})", self)

    def sqrt(self) -> "_Term":
        return self.made("numpy.sqrt({})", self)


def _operation(sign: str, is_reflected: bool) -> Callable[..., Any]:
    def operate(term: _Term, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        known = None if isinstance(other, _Term) else (sign, other)
        if known in (("+", 0), ("*", 1), ("*", 0)):  # a tableau's zeros and ones vanish
            return 0.0 if known == ("*", 0) else term
        a, b = (other, term) if is_reflected else (term, other)
        return term.made(f"{{}} {sign} {{}}", a, b)

    return operate


for _name, _sign in zip(("add", "sub", "mul", "truediv", "pow"), [*"+-*/", "**"]):
    setattr(_Term, f"__{_name}__", _operation(_sign, False))
    setattr(_Term, f"__r{_name}__", _operation(_sign, True))


def _text(value: Any) -> str:
    if isinstance(value, _Term):
        return value.name
    if np.ndim(value):
        return f"({''.join(f'{_text(item)}, ' for item in value)})"
    return (
        f"({float(value)!r})" if math.isfinite(value) else f"numpy.float64('{value}')"
    )


def _larger(a: Any, b: Any) -> _Term:
    return (a if isinstance(a, _Term) else b).made("numpy.maximum({}, {})", a, b)


class _Terms(np.ndarray):
    def __array_wrap__(self, result: Any, *unused: Any) -> Any:
        return result.view(_Terms) if result.ndim else result.item()

    def max(self) -> Any:  # type: ignore[override]
        return reduce(_larger, self.flat)


def _zeros(shape: Any, dtype: Any = object) -> _Terms:
    if np.dtype(dtype).kind not in "Of":
        raise TypeError("the step counts")
    return np.zeros(shape, object).view(_Terms)


_AS_THEY_ARE = "abs array concatenate dot empty_like max pi sqrt stack sum zeros_like"
_NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in _AS_THEY_ARE.split()},
    zeros=_zeros,
    empty=_zeros,
    maximum=np.frompyfunc(_larger, 2, 1),
)
_BUILTINS = {"float": lambda x: x if isinstance(x, _Term) else float(x)} | {
    name: getattr(builtins, name)
    for name in ("abs", "enumerate", "len", "range", "sum", "zip")
}


class _Tape:
    """The lines so far, each with the name of its result."""

    def __init__(self) -> None:
        self.lines: dict[str, str] = {}
        self.calls = self.functions = 0

    def array(self, name: str, shape: tuple[int, ...]) -> _Terms:
        whole, entries = _Term(name, self.lines), _zeros(shape)
        for index in np.ndindex(shape):
            entries[index] = whole.made(f"{{}}{list(index)}", whole)
        return entries

    def function(self, parameters: list[str], ending: list[str]) -> Callable | None:
        """The lines as a function, unless there are too many."""
        if len(self.lines) > MOST_LINES:
            return None
        body = [f"{name} = {code}" for code, name in self.lines.items()]
        lines = define(f"unrolled({', '.join(parameters)})", body + ending)
        vars(lines)["may_fuse"] = True
        return lines

    def stand_in(self, name: str, size: int) -> Callable[..., _Terms]:
        def f(t: Any, y: Any) -> _Terms:
            if np.shape(y) != (size,):
                raise TypeError("the step calls f on something else than a state")
            self.calls += 1  # equal calls stay apart, as in the plain run
            code = f"{name}({_text(t)}, {_text(y)})  # {self.calls}"
            return self.array(self.lines.setdefault(code, f"k{self.calls}"), (size,))

        return f

    def traceable(self, value: Any) -> Any:
        """`value` for a traced run. What might keep a state of its own is refused."""
        if isinstance(value, RightHandSide):
            self.functions += 1
            return self.stand_in(f"f{self.functions}", len(value.y0))
        if isinstance(value, partial):
            function, *parts = map(self.traceable, (value.func, *value.args))
            named = {k: self.traceable(v) for k, v in value.keywords.items()}
            return partial(function, *parts, **named)
        if isinstance(value, FunctionType) and not value.__code__.co_exceptiontable:
            return substituted(value, self.traceable, __builtins__=_BUILTINS)
        if dataclasses.is_dataclass(type(value)):
            value = copy.copy(value)
            vars(value).update({k: self.traceable(v) for k, v in vars(value).items()})
        elif isinstance(value, np.ndarray):
            value = np.broadcast_to(value, value.shape)  # which is read-only
        elif not (np.isscalar(value) or isinstance(value, tuple | type | None)):
            return {np: _NUMPY, math: math}[value]
        return value


def _key(value: Any, functions: list[RightHandSide]) -> object:
    """What decides the lines. It also lists the `functions`, in the tape's order."""
    if isinstance(value, FunctionType):
        return jit(value, "inner")
    if isinstance(value, partial):
        parts = value.func, *value.args, *value.keywords.values()
        return *value.keywords, *[_key(part, functions) for part in parts]
    if isinstance(value, RightHandSide):
        functions.append(value)
        return "f", len(value.y0)
    return fingerprint(value)


def _written(function: Any, inputs: dict[str, int], shape: Any) -> Any:
    """`function` as lines, or None. `inputs` holds the size of each argument."""
    tape = _Tape()
    try:
        arguments = [
            tape.stand_in(name, size) if name == "f"
            else tape.array(name, (size,)) if size
            else _Term(name, tape.lines)
            for name, size in inputs.items()
        ]  # fmt: skip
        result = tape.traceable(function)(*arguments)
        found = tuple(map(np.shape, result)) if shape else np.shape(result)
        returned = ", ".join(map(_text, result if shape else [result]))
    except Exception:  # it then compiles as it stands, or is told why not
        return None
    names = [*inputs, *(f"f{i + 1}" for i in range(tape.functions))]
    return tape.function(names, [f"return {returned}"]) if found == shape else None


def step_and_norm(step: Any, norm: Any, n: int, stages: int) -> tuple[Any, Any] | None:
    """An adaptive step and its norm, if any, for tuples of `n` numbers; or None."""
    functions: list[RightHandSide] = []
    key = _key(step, functions), _key(norm, []), n, stages
    if (found := _WRITTEN.get(key)) is None and n <= MOST_STATES:
        of_step = {"f": n, "t": 0, "y": n, "h": 0, "f0": n}
        of_norm = {"error": n, "y": n, "y_new": n, "rtol": 0, "atol": n}
        lines = _written(step, of_step, ((n,), (n,), (stages, n)))
        found = _WRITTEN[key] = lines, lines and norm and _written(norm, of_norm, ())
    step_lines, norm_lines = found or (None, None)
    if step_lines is None or (norm and norm_lines is None):
        return None
    named = {f"f{i + 1}": f for i, f in enumerate(functions)}
    return partial(step_lines, **named) if named else step_lines, norm_lines


def in_place(function: Callable[..., None], examples: tuple) -> Callable | None:
    """`function` as lines that fill its last array, or None.

    Each of `examples` is an array, or a named tuple of arrays, of the right shape.
    """
    shapes = [
        tuple(x.shape for x in e) if isinstance(e, tuple) else e.shape for e in examples
    ]
    if (key := (_key(function, []), *shapes)) not in _WRITTEN:
        is_small = examples[-1].size <= MOST_STATES
        _WRITTEN[key] = _written_in_place(function, examples) if is_small else None
    return _WRITTEN[key]


def _written_in_place(
    function: Callable[..., None], examples: tuple
) -> Callable | None:
    tape, names = _Tape(), [f"a{i}" for i in range(len(examples))]

    def recorder(name: str, example: Any) -> Any:
        if isinstance(example, tuple):
            parts = (recorder(f"{name}[{i}]", x) for i, x in enumerate(example))
            return example._make(parts)  # type: ignore[attr-defined]
        entries = tape.array(name, example.shape)
        entries.flags.writeable = name == names[-1]
        return entries

    try:
        arguments = [*map(recorder, names, examples)]
        tape.traceable(function)(*arguments)
        stores = [f"{names[-1]}[{i}] = {_text(x)}" for i, x in enumerate(arguments[-1])]
    except Exception:  # it then compiles as it stands, or is told why not
        return None
    return tape.function(names, stores)
