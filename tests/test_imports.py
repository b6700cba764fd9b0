import subprocess
import sys

import timemarch


def test_solving_loads_no_heavy_library():
    code = (
        "import sys, timemarch as tm; from timemarch.models import Pendulum;"
        "tm.solve(Pendulum().rhs, (0, 1), [1, 0]);"
        "heavy = {'sympy', 'matplotlib', 'ipywidgets', 'numba', 'nbgrader'};"
        "print(heavy & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True).strip()
        == "set()"
    )


def test_every_public_name_exists():
    for module in (timemarch, timemarch.models):
        assert all(getattr(module, name) for name in module.__all__)
