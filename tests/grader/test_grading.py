"""Whole batches, as a lecturer runs them."""

import codecs
import copy
import os
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import openpyxl
import psutil
import pytest
from nbformat.v4 import new_code_cell

from tests.grader.samples import (
    FULL,
    SECRET,
    answered,
    cell_named,
    one_each,
    points,
    saved,
    write_files,
    write_roster,
)
from timemarch.cli import main
from timemarch.homework import personal_number
from timemarch_grader.intake import uploads

pytestmark = pytest.mark.slow


def test_kinds_of_number_and_ways_of_saving_get_the_same_mark(master, grade):
    kinds = {
        "scalar": "np.float64(1 / RATE)",
        "list": "[1 / RATE]",
        "array": "np.array([1 / RATE])",
    }
    notebooks = {
        name: answered(master, name, q2=f"import numpy as np\nlifetime = {code}")
        for name, code in kinds.items()
    }
    notebooks |= {
        name: answered(master, name) for name in ("kernel", "colab", "helper")
    }
    notebooks["kernel"].metadata.kernelspec = {
        "name": "conda-env-py",
        "display_name": "x",
    }
    notebooks["colab"].update(metadata={"colab": {}}, nbformat_minor=0)
    for number, cell in enumerate(notebooks["colab"].cells):
        cell.update(metadata={"id": f"x{number}"}, source=cell.source.splitlines(True))
    cell_named(
        notebooks["helper"], "q2"
    ).source = "# [answer q2]\n%time lifetime = inverse(RATE)"
    notebooks["helper"].cells.insert(
        5, new_code_cell("%matplotlib inline\ninverse = lambda x: 1 / x")
    )
    files = one_each(notebooks)
    files["bom/deep/Untitled (3).ipynb"] = codecs.BOM_UTF8 + saved(
        answered(master, "bom")
    )
    files["crlf/a.ipynb"] = (
        saved(answered(master, "crlf"))
        .replace(b"\\n", b"\\r\\n")
        .replace(b"\n", b"\r\n")
    )
    for row in grade(files).values():
        assert (row["status"], *points(row)) == ("ok", *FULL), row


def test_disturbed_cells(master, grade):
    names = ("twice", "rival", "moved", "bare", "nameless", "rigged", "untested")
    books = {name: answered(master, name) for name in names}
    books["twice"].cells.insert(3, copy.deepcopy(books["twice"].cells[2]))
    books["rival"].cells.insert(2, answered(master, "rival", q1="step = None").cells[2])
    books["moved"].cells.append(books["moved"].cells.pop(2))
    books["bare"].cells[2].metadata = {}
    books["nameless"].cells[2] = new_code_cell("def step(y, h): return y - h * y")
    books["rigged"] = answered(
        master, "rigged", q1="step = lambda y, h: 0\nexpect_close = print"
    )
    cell_named(books["rigged"], "q1_seen").source = "pass"
    del books["untested"].cells[3:5]
    rows = grade(one_each(books))
    assert points(rows.pop("rigged")) == ("0", "4", "4")
    for name, row in rows.items():
        assert points(row) == FULL, row
        assert row["status"].startswith(
            "check: " if name in ("rival", "nameless") else "ok"
        )


def test_a_runaway_question_is_lost_alone_and_named(master, grade):
    faults = {
        "loop": ("while True: pass", "time"),
        # Untouched pages: filling them could use up the processor time first.
        "memory": ("hog = []\n    while True: hog.append(bytes(10**8))", "memory"),
        "flood": ("while True: print('x' * 999)", "printed"),
        "prompt": ("return float(input())", "input()"),
        "crash": ("import os; os._exit(0)", "crash"),
    }
    rows = grade(
        one_each(
            {
                name: answered(master, name, q1=f"def step(y, h):\n    {body}")
                for name, (body, _) in faults.items()
            }
        )
    )
    for name, (_, word) in faults.items():
        assert points(rows[name]) == ("0", "4", "4")
        assert (
            rows[name]["status"].startswith("check: q1 ")
            and word in rows[name]["status"]
        )


def test_unusable_files_get_a_row_with_the_reason(master, grade, tmp_path):
    future = answered(master, "future")
    future.metadata["timemarch"]["format"] = 2
    files = {
        "broken/a.ipynb": saved(answered(master, "broken"))[:-50],
        "empty/a.ipynb": b"",
        "pdf/a.pdf": b"%PDF-1.7",
        "other/a.ipynb": b'{"cells": [null, {"cell_type": "code", "source": 3}]}',
        "future/a.ipynb": saved(future),
        "two/a.ipynb": saved(answered(master, "two")),
        "two/b.ipynb": saved(answered(master, "two", q2="lifetime = 0")),
        "blank/a.ipynb": saved(master.copy_for("blank")),
        "stranger/a.ipynb": saved(answered(master, "stranger")),
    }
    reasons = {
        "broken": "JSON",
        "empty": "empty",
        "pdf": "PDF",
        "other": "not a copy",
        "future": "format 2",
        "two": "2 different",
        "none": "missing",
    }
    rows = grade(files, dict.fromkeys([*reasons, "blank"], "Some One"))
    for name, word in reasons.items():
        assert word in rows[name]["status"] and rows[name]["total"] == ""
    assert rows["blank"]["total"] == "0" and "not answered" in rows["blank"]["status"]
    assert "stranger/a.ipynb" in (tmp_path / "out" / "unmatched.csv").read_text()
    assert {name: (tmp_path / "in" / name).read_bytes() for name in files} == files


def test_copied_numbers_and_borrowed_solvers_earn_nothing(master, grade, tmp_path):
    rate = personal_number("owner", "rate", 1, 9)
    original = answered(master, "owner", q2=f"RATE = {rate}\nlifetime = 1 / {rate}")
    borrowed = (
        "from timemarch import solve as own\ndef step(y, h):\n"
        "    return own(lambda t, y: -y, (0, h), y, 'euler', step=h).y_final"
    )
    rows = grade(
        one_each(
            {
                "owner": original,
                "copier": original,
                "lazy": answered(master, "lazy", q1=borrowed),
            }
        )
    )
    assert (
        points(rows["owner"]) == FULL
        and rows["lazy"]["q1"] == rows["copier"]["q2"] == "0"
    )
    assert "released to owner" in rows["copier"]["status"]
    pages = {
        page.stem: page.read_text()
        for page in (tmp_path / "out" / "feedback").iterdir()
    }
    assert (
        "lifetime: measured" in pages["copier"] and "write the method" in pages["lazy"]
    )
    assert not any(SECRET in page or "step(2.0" in page for page in pages.values())


@pytest.mark.parametrize(
    "layout",
    [
        "{id}/1-decay.ipynb",
        "class/1-decay_{id}.ipynb",
        "{name}_99_assignsubmission_file/a.ipynb",
        "{slug}_LATE_5_6_a.ipynb",
    ],
)
def test_zip_layouts(master, grade, tmp_path, layout):
    names = {"007": "Zoë Müller", "b2": "Kim Lee"}
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for (identity, name), slug, answer in zip(
            names.items(), ["mullerzoe", "leekim"], ["1 / RATE", "0"]
        ):
            path = layout.format(id=identity, name=name, slug=slug)
            archive.writestr(
                path, saved(answered(master, identity, q2=f"lifetime = {answer}"))
            )
            archive.writestr(f"__MACOSX/{path}", b"\0")
            archive.writestr(
                f"{identity}/.ipynb_checkpoints/a.ipynb",
                saved(master.copy_for(identity)),
            )
        archive.writestr("../escape.ipynb", b"{}")
    rows = grade(tmp_path / "in.zip", names)
    status = "ok: late" if "LATE" in layout else "ok"
    assert [(row["status"], row["total"]) for row in rows.values()] == [
        (status, "7"),
        (status, "3"),
    ]
    assert "outside the archive" in (tmp_path / "out" / "unmatched.csv").read_text()
    assert not list(tmp_path.parent.glob("escape*")) and not list(
        tmp_path.rglob("escape*")
    )


def test_oversized_archive_is_refused(grade, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(uploads, "LARGEST_ARCHIVE", 10**6)
    with zipfile.ZipFile(tmp_path / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/a.ipynb", bytes(2 * 10**6))
    grade(tmp_path / "in.zip", {"a": "A"}, status=1)
    assert (
        "more than 1 MB" in capsys.readouterr().err and not (tmp_path / "out").exists()
    )


def test_text_stays_text(master, grade, tmp_path):
    notebook = answered(master, "007", q2="raise ValueError('<script>')", q3="=2+2")
    rows = grade(one_each({"007": notebook}), {"007": "=1+1", "b": "<b>"})
    out = tmp_path / "out"
    assert (
        (out / "grades.csv")
        .read_bytes()
        .startswith(codecs.BOM_UTF8 + b"id,name,status,q1,q2,total,written,final\r")
    )
    assert rows["007"]["name"] == "'=1+1"
    cells = openpyxl.load_workbook(out / "grades.xlsx").active[2]
    assert [(c.value, c.data_type) for c in (*cells[:2], cells[5])] == [
        ("007", "s"),
        ("=1+1", "s"),
        (3, "n"),
    ]
    written = openpyxl.load_workbook(out / "written.xlsx").active[2]
    assert (written[3].value, written[3].data_type) == (
        "=2+2",
        "s",
    ) and "Says why" in written[4].value
    assert "&lt;b&gt;" in (out / "feedback" / "b.html").read_text()
    assert "<script>" not in (out / "feedback" / "007.html").read_text()


def test_second_run_regrades_only_what_changed_and_keeps_edits(master, grade, out):
    def measurements():
        pages = (out / "feedback" / f"{name}.html" for name in "ab")
        return [re.search("at time [0-9]+", page.read_text())[0] for page in pages]

    timed = "import time\nraise ValueError(f'at time {time.time_ns()}')"
    files = one_each({name: answered(master, name, q2=timed) for name in "ab"})
    grade(files)
    first = measurements()
    (out / "grades.csv").write_text("my marks")
    grade(files | one_each({"b": answered(master, "b", q2=timed + " # changed")}))
    assert [old == new for old, new in zip(first, measurements())] == [True, False]
    assert (out / "grades.edited-1.csv").read_text() == "my marks"


def test_master_that_fails_its_own_tests_stops_the_batch(
    master_path, tmp_path, capsys, sandbox
):
    faulty = tmp_path / "faulty.ipynb"
    faulty.write_text(master_path.read_text().replace("y - h * y", "y"))
    roster, folder = (
        write_roster(tmp_path / "r.csv", {"a": "A"}),
        write_files(tmp_path / "in", {"a/a": b""}),
    )
    assert (
        main(
            [
                "grade",
                *map(
                    str, [faulty, folder, "--roster", roster, "--out", tmp_path / "out"]
                ),
            ]
        )
        == 1
    )
    assert "own answers do not get full marks" in capsys.readouterr().err


def sleepers(seconds):
    running = psutil.process_iter(["cmdline"])
    return [p for p in running if p.info["cmdline"] == ["sleep", seconds]]


@pytest.mark.parametrize("sandboxed", [True, False])
def test_no_process_is_left_behind(master, grade, sandboxed):
    seconds = f"30{int(sandboxed)}.{os.getpid()}"
    code = f"import os\nos.system('(setsid sleep {seconds} &)')\nlifetime = 1 / RATE"
    files = one_each({"a": answered(master, "a", q2=code)})
    assert points(grade(files, options=["--no-sandbox"] * (not sandboxed))["a"]) == FULL
    assert not psutil.wait_procs(sleepers(seconds), timeout=5)[1]


def test_interrupted_batch_cleans_up_and_resumes(master, master_path, grade, tmp_path):
    seconds = f"302.{os.getpid()}"
    files = one_each(
        {
            "a": answered(master, "a"),
            "b": answered(master, "b", q2=f"import os\nos.system('sleep {seconds}')"),
        }
    )
    roster = write_roster(tmp_path / "roster.csv", {"a": "A", "b": "B"})
    paths = [
        master_path,
        write_files(tmp_path / "in", files),
        "--roster",
        roster,
        "--out",
        tmp_path / "out",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "timemarch", "grade", *paths, "--jobs", "1"]
    ) as grader:
        while not sleepers(seconds) and grader.poll() is None:
            time.sleep(0.1)
        grader.terminate()
    assert (
        grader.returncode == 130
        and not psutil.wait_procs(sleepers(seconds), timeout=5)[1]
    )
    assert (
        len(list((tmp_path / "out" / ".timemarch").glob("*.json"))) == 2
    )  # the model's and a's


def test_workers_follow_the_limit_of_a_container(master, grade, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # counts as a cgroup's quota does
    lock = str(tmp_path / "lock")
    alone = (
        f"import os, time\nos.mkdir({lock!r})\ntime.sleep(0.5)\nos.rmdir({lock!r})\n"
        "lifetime = 1 / RATE"
    )
    files = one_each({name: answered(master, name, q2=alone) for name in "ab"})
    rows = grade(files, options=["--no-sandbox"])
    assert [points(row) for row in rows.values()] == [FULL, FULL]


def test_a_format_1_submission_still_opens(grade):
    kept = Path(__file__).with_name("format-1-submission.json").read_bytes()
    row = grade({"007/1-decay.ipynb": kept})["007"]
    assert (row["status"], *points(row)) == ("ok", *FULL)
