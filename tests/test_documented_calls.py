"""The imports and the calls that the manuals and the notebooks show keep working."""

import ast
import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUALS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(
    [*ROOT.glob("book/**/[!.]*.ipynb"), *ROOT.glob("assignments/*.ipynb")]
)


def python_in(path):
    text = path.read_text("utf-8")
    if path.suffix == ".md":
        return re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)
    cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    return [re.sub(r"^%.*", "", "".join(cell["source"]), flags=re.M) for cell in cells]


def faults_in(sources):
    """The package's names that do not exist, and its calls that do not fit."""
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("timemarch"):
            for name in node.names:
                try:
                    pkgutil.resolve_name(f"{node.module}.{name.name}")
                except (ImportError, AttributeError):
                    yield ast.unparse(node)
    for node in nodes:
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("tm."):
            try:
                function = pkgutil.resolve_name(
                    f"timemarch{ast.unparse(node.func)[2:]}"
                )
                keywords = {k.arg: None for k in node.keywords if k.arg}
                inspect.signature(function).bind_partial(**keywords)
            except ValueError:  # a method of a result, as in tm.solve(...).plot()
                continue
            except (AttributeError, TypeError):
                yield ast.unparse(node)


@pytest.mark.parametrize("path", MANUALS + NOTEBOOKS, ids=lambda path: path.stem)
def test_every_import_and_call_fits_the_package(path):
    assert list(faults_in(python_in(path))) == []


def test_a_missing_name_and_a_wrong_keyword_are_found():
    wrong = [
        "from timemarch.ode.control import gone",
        "tm.solve(f, stride=1)",
        "tm.gone()",
    ]
    assert list(faults_in([*wrong, "tm.solve(f, rtol=1)"])) == wrong


@pytest.mark.parametrize("path", MANUALS, ids=lambda path: path.stem)
def test_the_examples_of_a_manual_run(path):
    scope = {"__name__": "__main__"}
    for source in python_in(path):
        if "import " in source or len(scope) > 2:  # else it is a fragment
            exec(source, scope)
    assert path.stem not in ("README", "solvers") or scope["run"].success


@pytest.mark.parametrize("path", MANUALS, ids=lambda path: path.stem)
def test_the_dotted_names_of_a_manual_exist(path):
    for name in re.findall(r"`(timemarch\w*(?:\.\w+)+)`", path.read_text("utf-8")):
        assert pkgutil.resolve_name(name) is not None


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_no_notebook_runs_code_inside_a_widget_that_hides_errors(path):
    assert not re.search(r"\binteract(ive)?\(|\bOutput\(", "".join(python_in(path)))
