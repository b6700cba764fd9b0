"""Hands the very functions that the chapters print to Numba.

Import this package only when `compiled=True` is asked for: it loads Numba.
"""

from timemarch.core.errors import CompilationError

try:
    import numba  # noqa: F401
except ImportError:
    raise CompilationError(
        # The versions of pyproject.toml, because this package uses Numba's internals.
        'compiled=True needs Numba. Run: pip install "numba>=0.62,<0.69", or leave '
        "compiled out."
    ) from None

from timemarch.compiling.functions import jit

__all__ = ["jit"]
