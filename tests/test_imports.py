import re
import subprocess
import sys
import tomllib
from pathlib import Path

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


def test_the_library_alone_needs_no_jupyter():
    project = tomllib.loads(
        (Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8")
    )
    assert not re.search(
        r"\b(ipy|jupyter|nb)", " ".join(project["project"]["dependencies"])
    )
    code = (
        "import sys; sys.modules.update(IPython=None, ipywidgets=None);"
        "import timemarch as tm; report = tm.check(lambda t, y: -y, (0, 1), 1);"
        "tm.expect_close('y', report.solution.y_final, 0.368, atol=1e-3);"
        "report.solution.plot(); tm.look('rk4'); print('solved'); tm.table"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    )
    assert "solved" in result.stdout and "pip install ipython" in result.stderr
