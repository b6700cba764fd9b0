from pathlib import Path

import pytest

from tests.grader.samples import (
    read_grades,
    write_files,
    write_master,
    write_roster,
)
from timemarch.cli import main
from timemarch_grader import batch
from timemarch_grader.intake.master import read_master
from timemarch_grader.running.sandbox import find_sandbox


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
def grade(master_path, tmp_path, out):
    """Runs the command on files, for a roster's path or a dictionary of names."""

    def run(files, names=None, status=0, options=()):
        source = (
            files if isinstance(files, Path) else write_files(tmp_path / "in", files)
        )
        names = names or {path.split("/")[0]: "Some One" for path in files}
        roster = (
            names
            if isinstance(names, Path)
            else write_roster(tmp_path / "roster.csv", names)
        )
        paths = [master_path, source, "--roster", roster, "--out", out]
        limits = ["--seconds", "2", "--megabytes", "900"]
        assert main(["grade", *map(str, paths), *limits, *options]) == status
        return read_grades(out) if status == 0 else None

    return run


@pytest.fixture(scope="session")
def sandbox():
    return find_sandbox(())


@pytest.fixture
def one_trial(sandbox, monkeypatch):
    """Spares a test that runs many batches the trial of the sandbox in each."""
    monkeypatch.setattr(batch, "find_sandbox", lambda secrets: sandbox)
