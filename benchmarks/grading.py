"""Grades a class whose submissions are as mixed as real ones.

`python -m benchmarks.grading --students 30 200 --peer ../older/src` also grades the
same files with the package of another checkout.
"""

import argparse
import base64
import contextlib
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import nbformat
import psutil

from benchmarks.timing import table
from timemarch_grader.intake.master import MARKER, Master, read_master
from timemarch_grader.running.sandbox import PACKAGE
from tools.practice import MASTERS

KINDS = (
    ["right"] * 55 + ["plotted"] * 55 + ["half"] * 50 + ["error"] * 15 + ["blank"] * 8
    + ["broken"] * 5 + ["missing"] * 6 + ["endless"] * 4 + ["flood"] * 2
)  # fmt: skip
FAULTS = {
    "error": "1 / 0",
    "endless": "while True: pass",
    "flood": "while True: print(1)",
}
PLOT = "\nimport matplotlib.pyplot as plt\nplt.plot(list(orders.values()))"
PICTURE_BYTES = 200_000
SECONDS = 5  # short, so that the endless cells do not hide a difference


def submission(master: Master, student_id: str, kind: str) -> str:
    """One student's notebook. An experiment has a picture among its saved outputs."""
    notebook = master.copy_for(student_id)
    answers = {cell.name: cell.source for cell in master.cells if cell.role == "answer"}
    names = list(answers)
    if kind in FAULTS:
        answers[names[1]] = FAULTS[kind]
    if kind in ("right", "plotted"):
        answers |= {cell.name: cell.source for cell in master.by_hand}
        answers["experiment"] += PLOT * (kind == "plotted")
    done = {"blank": [], "half": names[::2]}.get(kind, list(answers))
    for cell in notebook.cells:
        if (marker := MARKER.match(cell.source)) and marker[1] in done:
            cell.source = answers[marker[1]]
            if marker[1] == "experiment":
                picture = random.Random(student_id).randbytes(PICTURE_BYTES)
                data = {"image/png": base64.b64encode(picture).decode()}
                cell.outputs = [nbformat.v4.new_output("display_data", data)]
    text = str(nbformat.writes(notebook))
    return text[:-99] if kind == "broken" else text


def write_class(master: Master, size: int, folder: Path) -> None:
    """A roster and submissions, with the kinds in about their usual shares."""
    ids = [f"s{number:03}" for number in range(size)]
    rows = "".join(f"{i},Student {i}\n" for i in ids)
    (folder / "roster.csv").write_text(f"id,name\n{rows}")
    (folder / "in").mkdir()
    for number, student_id in enumerate(ids):
        kind = KINDS[int((number + 0.5) * len(KINDS) / size)]
        if kind != "missing":
            text = submission(master, student_id, kind)
            (folder / "in" / f"{student_id}.ipynb").write_text(text, encoding="utf-8")


def measured(source: Path, master_path: Path, folder: Path, out: Path) -> list[str]:
    """Statuses, times and peaks. They are sampled, as a sandbox hides its usage."""
    paths = [
        master_path,
        folder / "in",
        "--roster",
        folder / "roster.csv",
        "--out",
        out,
    ]
    start, own_peak, peak = time.perf_counter(), 0, 0
    seconds: dict[psutil.Process, float] = {}
    grader = psutil.Popen(
        [sys.executable, "-m", "timemarch", "grade", *paths, f"--seconds={SECONDS}"],
        env=os.environ | {"PYTHONPATH": str(source)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while grader.poll() is None:
        with contextlib.suppress(psutil.Error):
            sizes = []
            for process in [grader, *grader.children(recursive=True)]:
                seconds[process] = sum(process.cpu_times()[:2])
                sizes.append(process.memory_info().rss)
            own_peak, peak = max(own_peak, sizes[0]), max(peak, sum(sizes))
        time.sleep(0.04)
    elapsed = time.perf_counter() - start
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        kinds = Counter(row["status"].partition(":")[0] for row in csv.DictReader(file))
    counts = ", ".join(f"{count} {status}" for status, count in kinds.most_common())
    figures = (sum(seconds.values()), elapsed, own_peak / 1e6, peak / 1e6)
    return [counts, *(f"{figure:.0f}" for figure in figures)]


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, nargs="+", default=[30, len(KINDS)])
    parser.add_argument("--peer", type=Path, help="the src folder of another checkout")
    options = parser.parse_args()
    sources = {"this": PACKAGE.parent} | (
        {"peer": options.peer} if options.peer else {}
    )
    path, rows = min(MASTERS.glob("*.ipynb")), []
    for size in options.students:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_class(read_master(path), size, folder)
            for label, source in sources.items():
                figures = measured(source.resolve(), path, folder, folder / label)
                rows.append([label, str(size), *figures])
    times = ["Processor (s)", "Clock (s)"]
    table(["Grader", "Students", "Statuses", *times, "Grader (MB)", "All (MB)"], rows)


if __name__ == "__main__":
    main()
