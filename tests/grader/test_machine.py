"""The sandbox, and the machine's faults, which never cost a student a point."""

import os
import signal
import site
import socket
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

from tests.grader.samples import (
    FULL,
    RIGHT,
    answered,
    one_each,
    points,
    read_grades,
    write_files,
    write_roster,
)
from timemarch.cli import main
from timemarch_grader.running.sandbox import require_sandbox, with_surroundings

pytestmark = pytest.mark.slow
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")


def command(master_path, folder, files, *options):
    roster = write_roster(folder / "roster.csv", {"a": "A"})
    paths = [master_path, write_files(folder / "in", files), "--roster", roster]
    return ["grade", *map(str, [*paths, "--out", folder / "out", *options])]


def test_sandbox_hides_files_and_the_network(master, master_path, grade, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as own_server:
        secrets = [str(p) for p in (master_path, tmp_path / "in", tmp_path / "out")]
        code = (
            f"import os, socket\nassert not any(map(os.path.exists, {secrets}))\n"
            f"assert socket.socket().connect_ex({own_server.getsockname()}) != 0\n"
            "assert sum(map(str.isdigit, os.listdir('/proc'))) <= 2\n"
            "lifetime = 1 / RATE"
        )
        row = grade(one_each({"a": answered(master, "a", q2=code)}))["a"]
    assert points(row) == FULL


def test_a_course_inside_pythons_own_folders_is_hidden(sandbox, tmp_path, monkeypatch):
    libraries = tmp_path / "site-packages"
    names = ["library.py", "course/.git/HEAD", "course/tests/answers.py", "course/a/m"]
    write_files(libraries, dict.fromkeys(names, b"content\n"))
    monkeypatch.syspath_prepend(libraries)
    confined = require_sandbox(with_surroundings(libraries / "course/a/m"))
    (tmp_path / "own").mkdir()
    listing = confined.around(
        ["find", str(libraries), "-type", "f", "-size", "+0"], tmp_path / "own"
    )
    found = subprocess.check_output(listing, text=True)
    assert found.split() == [str(libraries / "library.py")]


@pytest.mark.parametrize(
    ("platform", "bwrap", "advice"),
    [
        ("linux", "", "apt install bubblewrap"),
        pytest.param(
            "linux",
            "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1",
            "apparmor_parser -r",
            marks=linux_only,
        ),
        ("win32", "", "WSL 2"),
        ("darwin", "", "virtual machine"),
    ],
)
def test_without_a_sandbox_nothing_runs(
    master, master_path, tmp_path, monkeypatch, capsys, platform, bwrap, advice
):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    files = one_each({"a": answered(master, "a", q2=code)})
    if bwrap:
        (write_files(tmp_path, {"bwrap": bwrap.encode()}) / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", platform)
    assert main(command(master_path, tmp_path, files)) == 1
    said = capsys.readouterr().err
    assert advice in said and "--no-sandbox" in said
    assert not (tmp_path / "ran").exists() and not (tmp_path / "out").exists()


def test_the_reports_record_a_run_without_a_sandbox(master, grade, out):
    files = one_each({"a": answered(master, "a")})
    for options in (["--no-sandbox"], []):
        row = grade(files, options=options)["a"]
        assert row["status"] == "ok" + ": run without a sandbox" * bool(options)
        summary = (out / "summary.html").read_text(encoding="utf-8")
        assert ("without a sandbox" in summary) == bool(options)


@linux_only
def test_a_pause_costs_nothing(master, master_path, tmp_path):
    begun, resumed = tmp_path / "begun", tmp_path / "resumed"
    waiting = (
        f"import os, time\nopen({str(begun)!r}, 'w')\n"
        f"while not os.path.exists({str(resumed)!r}): time.sleep(0.05)\n"
        "time.sleep(0.3)\n"
    )
    files = one_each({"a": answered(master, "a", q2=waiting + RIGHT["q2"])})
    arguments = command(master_path, tmp_path, files, "--seconds=1", "--no-sandbox")
    with psutil.Popen([sys.executable, "-m", "timemarch", *arguments]) as grader:
        while not begun.exists() and grader.poll() is None:
            time.sleep(0.05)
        family = [grader, *grader.children(recursive=True)]
        for process in family:
            process.send_signal(signal.SIGSTOP)
        time.sleep(5.5)  # past the limit by the clock
        resumed.touch()
        for process in family:
            process.send_signal(signal.SIGCONT)
    assert points(read_grades(tmp_path / "out")["a"]) == FULL


@linux_only
def test_a_full_disk_is_neither_charged_nor_remembered(master, grade, tmp_path):
    disk = tmp_path / "disk"
    disk.symlink_to("/dev/full")
    code = f"with open({str(disk)!r}, 'w') as file: file.write('x')\n{RIGHT['q2']}"
    files = one_each({"a": answered(master, "a", q2=code)})
    row = grade(files, options=["--no-sandbox"])["a"]
    assert row["total"] == ""
    assert row["status"].startswith("not graded: the temporary disk is full")
    assert "or the notebook's code" in row["status"]
    disk.unlink()
    assert points(grade(files, options=["--no-sandbox"])["a"]) == FULL


def test_a_file_that_does_not_fit_on_the_temporary_disk_is_not_charged(
    master, master_path, tmp_path, sandbox
):
    files = one_each({"a": answered(master, "a", q2="open('x')\n" + RIGHT["q2"])})
    arguments = command(master_path, tmp_path, files | {"a/x": bytes(6 * 10**6)})
    (small := tmp_path / "small").mkdir()
    mounts = ["--dev-bind", "/", "/", "--size", str(4 * 2**20), "--tmpfs", small]
    grader = [sys.executable, "-m", "timemarch", *arguments, "--no-sandbox"]
    environment = os.environ | {"TMPDIR": str(small)}
    subprocess.run([sandbox.program, *mounts, *grader], env=environment, check=True)
    row = read_grades(tmp_path / "out")["a"]
    assert row["total"] == "" and "No space left" in row["status"]
    subprocess.run(grader, check=True)
    assert points(read_grades(tmp_path / "out")["a"]) == FULL


@pytest.fixture
def python_without_libraries(monkeypatch):
    """The Python from which this environment was made, if it lacks the libraries."""
    python = Path(sys.executable).resolve()
    if subprocess.run([python, "-I", "-c", "import msgpack, IPython"]).returncode == 0:
        pytest.skip("the libraries are installed for all users")
    return python


@linux_only
def test_libraries_installed_for_the_user_are_found(
    master, master_path, tmp_path, python_without_libraries, sandbox
):
    base = {"userbase": tmp_path / "home" / ".local"}
    libraries = Path(sysconfig.get_path("purelib", "posix_user", base))
    libraries.parent.mkdir(parents=True)
    libraries.symlink_to(site.getsitepackages()[0])
    arguments = command(master_path, tmp_path, one_each({"a": answered(master, "a")}))
    environment = {"HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]}
    grader = [python_without_libraries, "-m", "timemarch", *arguments]
    subprocess.run(grader, env=environment, check=True)
    assert points(read_grades(tmp_path / "out")["a"]) == FULL


def test_a_failure_at_start_up_shows_its_error(
    grade, python_without_libraries, monkeypatch, capsys, tmp_path
):
    monkeypatch.setattr(sys, "executable", str(python_without_libraries))
    monkeypatch.setattr(site, "getuserbase", lambda: str(tmp_path))
    grade({"a/a.pdf": b"%PDF"}, status=1, options=["--no-sandbox"])
    assert "start-up failed: ModuleNotFoundError: No module" in capsys.readouterr().err


def test_help_and_init_need_none_of_the_graders_libraries(tmp_path):
    code = (
        "import sys\n"
        "extra = ['nbgrader', 'openpyxl', 'psutil', 'msgpack', 'chardet']\n"
        "sys.modules.update(dict.fromkeys(extra))\n"
        "from timemarch.cli import main\nsys.exit(main())"
    )

    def run(*arguments):
        words = [sys.executable, "-c", code, *arguments]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    assert "release" in run("--help").stdout
    assert run("init", "course", "--chapters", "1").returncode == 0
    assert "[classroom]" in run("grade", "m", "s", "--roster=r", "--out=o").stderr
