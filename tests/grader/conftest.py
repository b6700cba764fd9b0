import os
import sys
from pathlib import Path

import pytest

from tests.grader.samples import (
    read_grades,
    write_files,
    write_master,
    write_roster,
)
from timemarch.cli import main
from timemarch_grader.intake.master import read_master
from timemarch_grader.running.sandbox import NoSandbox, require_sandbox


@pytest.fixture(scope="session")
def master_path(tmp_path_factory):
    return write_master(tmp_path_factory.mktemp("masters") / "1-decay.ipynb")


@pytest.fixture(scope="session")
def master(master_path):
    return read_master(master_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def grade(master_path, tmp_path, out, sandbox):
    """Runs the command on files, for a roster's path or a dictionary of names."""

    def run(files, names=None, status=0, options=(), master=master_path):
        source = (
            files if isinstance(files, Path) else write_files(tmp_path / "in", files)
        )
        names = names or {path.split("/")[0]: "Some One" for path in files}
        roster = (
            names
            if isinstance(names, Path)
            else write_roster(tmp_path / "roster.csv", names)
        )
        paths = [master, source, "--roster", roster, "--out", out]
        limits = ["--seconds", "2", "--megabytes", "900"]
        assert main(["grade", *map(str, paths), *limits, *options]) == status
        return read_grades(out) if status == 0 else None

    return run


@pytest.fixture(scope="session")
def sandbox():
    """Where there is none, the tests of the sandbox itself are skipped."""
    try:
        return require_sandbox()
    except NoSandbox as error:
        must_work = os.environ.get("CI") and sys.platform == "linux"
        (pytest.fail if must_work else pytest.skip)(str(error))
