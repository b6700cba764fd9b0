"""The type names that appear in printed algorithms."""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Rhs: TypeAlias = Callable[[float, Array], Array]
# A NumPy array or one of SciPy's sparse arrays, which share no type.
Matrix: TypeAlias = Any
