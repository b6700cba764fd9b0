"""Writes straight-line Python for SymPy expressions."""

from collections.abc import Mapping

import sympy as sp
from sympy.printing.codeprinter import PrintMethodNotImplementedError
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.pycode import PythonCodePrinter


class _ScalarPrinter(SciPyPrinter):
    """NumPy's functions, which give NaN instead of raising, with Python's branches."""

    _print_Relational = PythonCodePrinter._print_Relational

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        branches = (f"{self._print(e)} if {self._print(c)} else " for e, c in expr.args)
        return f"({''.join(branches)}numpy.nan)"

    def _joined(self, separator: str, expr: sp.Basic) -> str:
        return f"({separator.join(map(self._print, expr.args))})"

    def _print_And(self, expr: sp.And) -> str:
        return self._joined(" and ", expr)

    def _print_Or(self, expr: sp.Or) -> str:
        return self._joined(" or ", expr)

    def _print_Max(self, expr: sp.Max) -> str:
        return "max" + self._joined(", ", expr)

    def _print_Min(self, expr: sp.Min) -> str:
        return "min" + self._joined(", ", expr)

    def _print_Float(self, expr: sp.Float) -> str:
        return repr(float(expr))  # SymPy's own printer drops the last two digits

    def _print_Pi(self, expr: sp.Expr) -> str:
        return "numpy.pi"

    def _print_Heaviside(self, expr: sp.Heaviside) -> str:
        return str(self._print(expr.rewrite(sp.Piecewise)))


def python_code(expr: sp.Basic) -> str:
    """`expr` as Python for scalars. Its symbols must have names that Python accepts."""
    if expr.has(sp.DiracDelta, sp.Derivative):
        raise ValueError(
            f"{expr!s:.80} has no numerical form. The derivative of a jump is an "
            "impulse. Smooth any Heaviside, sign or Abs that is differentiated, and "
            "any floor or Mod."
        )
    try:
        return str(_ScalarPrinter({"strict": True}).doprint(expr))
    except PrintMethodNotImplementedError as error:
        culprit = str(error).splitlines()[0].rpartition(": ")[2]
        raise ValueError(f"{culprit} has no numerical form, in {expr!s:.80}") from None


def assignments(targets: Mapping[str, sp.Expr]) -> list[str]:
    """Lines that assign each target, computing each shared subexpression once."""
    shared, reduced = sp.cse(list(targets.values()), sp.numbered_symbols("shared"))
    pairs = [*shared, *zip(targets, reduced)]
    return [f"{name} = {python_code(expr)}" for name, expr in pairs]
