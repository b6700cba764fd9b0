"""Each chapter's time, page weight and slider latency, from a cold build."""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from benchmarks.timing import table
from tools.sync import BOOK, notebooks

ROOT = BOOK.parent

# Moves each slider through its stops once the whole chapter has run, as a reader does.
MOVE_SLIDERS = """
import statistics as _statistics, time as _time
from ipywidgets import SelectionSlider as _Slider
from ipywidgets.widgets.widget import _instances

_medians = []
for _slider in [w for w in _instances.values() if isinstance(w, _Slider)]:
    _seconds = []
    for _index in set(range(len(_slider.options))) - {_slider.index}:
        _start = _time.perf_counter()
        _slider.index = _index
        _seconds.append(_time.perf_counter() - _start)
    _medians.append(_statistics.median(_seconds))
print(max(_medians, default=0))
"""


def slider_latency(path: Path) -> float:
    """The kernel's median time for a move of the chapter's slowest live slider."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(MOVE_SLIDERS))
    NotebookClient(notebook, timeout=900).execute()
    return float(notebook.cells[-1].outputs[-1].text)


def build() -> tuple[float, str]:
    """The time of a build by the clock, and what it printed."""
    command = [str(Path(sys.executable).with_name("jupyter-book")), "build", str(ROOT)]
    start = time.perf_counter()
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - start, log


def main() -> None:
    """Print the table."""
    shutil.rmtree(ROOT / "_build", ignore_errors=True)
    (whole, log), (again, _) = build(), build()
    seconds = dict(re.findall(r"([\w-]+) ran in ([\d.]+) s", log))
    rows = []
    for path in notebooks():
        page = ROOT / "_build" / "html" / "book" / f"{path.stem}.html"
        weight, latency = page.stat().st_size / 1e6, 1e3 * slider_latency(path)
        rows.append(
            [
                path.stem,
                f"{float(seconds[path.stem]):.0f}",
                f"{weight:.1f}",
                f"{latency:.0f}",
            ]
        )
    rows.append(["Whole build", f"{whole:.0f}", "", ""])
    rows.append(["With nothing changed", f"{again:.0f}", "", ""])
    table(["Chapter", "Time (s)", "Page (MB)", "Slider (ms)"], rows)


if __name__ == "__main__":
    main()
