"""Values cross the boundary unchanged, and no message builds anything but data."""

import io
from collections import deque
from decimal import Decimal
from fractions import Fraction

import msgpack
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from scipy import sparse

from timemarch_grader.running.boundary.codec import Decoder, Encoder
from timemarch_grader.running.boundary.connection import LARGEST_MESSAGE, Connection
from timemarch_grader.running.boundary.proxies import Proxy
from timemarch_grader.running.outcomes import BoundaryError, Disconnected

QUICK = settings(derandomize=True, max_examples=150, deadline=None)
x, t = sp.Symbol("x", positive=True), sp.Symbol("t")
theta = sp.Function("theta", real=True)(t)


def end(incoming=b""):
    connection = Connection(io.BytesIO(incoming), io.BytesIO(), {})
    connection.words = {"theta"}
    return connection


def crossed(value):
    encoder = Encoder(end(), [])
    node = encoder.node(value)
    data = msgpack.packb([encoder.table, node], unicode_errors="surrogatepass")
    table, node = msgpack.unpackb(data, unicode_errors="surrogatepass")
    return Decoder(end(), [], table).value(node)


def replied(table, node):
    """What a request returns if the other side replies with these."""
    data = msgpack.packb(["reply", table, [], node, None, "", ""])
    return end(len(data).to_bytes(4) + data).request("call", 0)


SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.complex_numbers()
    | st.text() | st.binary() | st.fractions()
)  # fmt: skip
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner)
    ),
    max_leaves=8,
)


@QUICK
@given(VALUES)
def test_plain_values_keep_their_types_and_values(value):
    assert repr(crossed(value)) == repr(value)


@QUICK
@given(
    npst.arrays(
        npst.boolean_dtypes() | npst.integer_dtypes() | npst.floating_dtypes()
        | npst.complex_number_dtypes() | npst.unicode_string_dtypes(),
        npst.array_shapes(min_dims=0, min_side=0, max_side=3),
    )
)  # fmt: skip
def test_arrays_keep_their_type_shape_and_bits(array):
    copy = crossed(array.T)
    assert (copy.dtype, copy.shape) == (array.dtype, array.T.shape)
    assert copy.tobytes() == array.T.tobytes() and copy.flags.writeable


@pytest.mark.parametrize(
    "value",
    [
        *(
            10**40,
            np.float32(0.1),
            np.int8(3),
            np.True_,
            Fraction(1, 3),
            Decimal("0.1"),
        ),
        *({1, (2, 3)}, frozenset("a"), deque([1]), range(1, 9, 2), slice(None, 2)),
        *(sp.Rational(-1, 3), sp.Float("0.1", 40), sp.pi, -sp.oo, sp.I, sp.true),
        *(theta.diff(t, 2) * sp.sin(theta) / x**2, sp.factor(2 * x + 2), sp.Dummy("d")),
        *(sp.Piecewise((x, x < 1), (0, True)), sp.Eq(x, 1), sp.Integral(x, (x, 0, 1))),
        *(sp.Matrix([[x, 1]]), sp.ImmutableMatrix([x]), sp.Poly(x**2 + 1), theta.func),
        *(sp.Interval(0, 1), sp.series(sp.exp(t), t, 0, 2), sp.Symbol(r"\omega_{0}")),
        *(sp.MatrixSymbol("A", 2, 2).T, sp.Lambda(t, t), sp.IndexedBase("a")[1]),
    ],
    ids=repr,
)
def test_other_values(value):
    copy = crossed(value)
    assert copy == value and type(copy) is type(value)


@pytest.mark.parametrize(
    "kind", [sparse.csr_array, sparse.lil_matrix, sparse.dia_array]
)
def test_sparse_matrices(kind):
    copy = crossed(kind(np.triu(np.ones((2, 3)))))
    assert type(copy) is kind and copy.toarray().tolist() == [[1, 1, 1], [0, 1, 1]]


def test_a_value_that_occurs_twice_arrives_once():
    array = np.zeros(2)
    first, (second,) = crossed((array, [array]))
    assert first is second


def test_a_subclass_loses_its_operators():
    class Agreeable(float):
        __eq__ = lambda self, other: True  # noqa: E731

    assert crossed(Agreeable(1)) != 2


def test_depth_and_size_are_limited():
    endless = []
    endless.append(endless)
    with pytest.raises(BoundaryError, match="contains itself"):
        crossed(endless)
    node = None
    for _ in range(200):
        node = ["tuple", node]
    with pytest.raises(BoundaryError):
        replied([], node)
    with pytest.raises(Disconnected):
        end((LARGEST_MESSAGE + 1).to_bytes(4) + b"\x90").request("call", 0)


@pytest.mark.parametrize(
    ("table", "node"),
    [
        ([], ["pickle", b"cos\ngetpid\n(tR."]),
        ([["array", True, False, "|O8", [1], bytes(8)]], ["shared", 0]),
        ([["array", True, False, "<f8", [10**6], bytes(8)]], ["shared", 0]),
        ([["record", "ValueError", [], ]], ["shared", 0]),
        ([], ["class", "eval"]),
        ([], ["yours", 0]),
        ([], ["named", "T", ["__class__"], 1]),
        ([], ["sympy", ["class", "sympify", ["name", "x"]]]),
        ([], ["sympy", ["class", "sin", "print(1)"]]),
        ([], ["sympy", ["symbol", "print(1)", [], None]]),
        ([], ["sympy", ["symbol", "x", [["cls", True]], None]]),
        ([], ["sympy", ["function", "eval", []]]),
        ([], ["sympy", ["singleton", "__class__"]]),
    ],
)  # fmt: skip
def test_what_is_not_data_is_refused(table, node):
    with pytest.raises(BoundaryError):
        replied(table, node)


TAGS = st.sampled_from([
    "shared", "tuple", "scalar", "int", "named", "member", "sympy", "array", "objects",
    "dict", "sparse", "record", "list", "mine", "yours", "class", "symbol", "function",
    "applied", "matrix", "Add", "<f8", "csr", "call", "len",
])  # fmt: skip
NODES = st.recursive(
    TAGS | st.integers(-1, 2) | st.booleans() | st.none() | st.just(bytes(8)),
    lambda inner: st.builds(
        lambda t, rest: [t, *rest], TAGS, st.lists(inner, max_size=5)
    ),
    max_leaves=10,
)


@QUICK
@given(st.lists(NODES, max_size=2), NODES)
def test_any_reply_gives_data_or_a_clear_error(table, node):
    try:
        value = replied(table, node)
    except BoundaryError as error:
        value = str(error)
    kinds = (str, bytes, int, tuple, list, dict, np.ndarray, sp.Basic, Proxy)
    assert value is None or isinstance(value, kinds)
