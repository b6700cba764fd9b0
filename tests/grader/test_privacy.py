"""Students' data stays out of git and off the site, wherever the lecturer puts it."""

import shutil
import subprocess

import pytest

from tests.grader.samples import answered, one_each, write_files, write_roster
from timemarch.cli import main

pytestmark = pytest.mark.slow


def git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True).splitlines()


@pytest.fixture
def course(master, master_path, tmp_path, monkeypatch, sandbox):
    """Runs both commands in a new repository, and returns their statuses."""
    monkeypatch.chdir(tmp_path)
    git("init", "-q")
    write_files(tmp_path, {"_toc.yml": b"", "book/a.md": b"", "notes/mine.md": b""})

    def run(roster, download, handouts, marks):
        write_roster(tmp_path / roster, {"a": "A"})
        write_files(tmp_path / download, one_each({"a": answered(master, "a")}))
        common = [str(master_path), "--roster", roster, "--out"]
        return main(["release", *common, handouts]), main(
            ["grade", *common, marks, download]
        )

    return run


@pytest.mark.parametrize(
    "places",
    [
        ("export.csv", "download", "handouts", "term 1/marks"),
        ("notes/list [1]!.csv", "notes/Zoë's", "notes", "."),
    ],
)
def test_git_stages_nothing_of_the_students(course, places):
    assert course(*places) == (0, 0)
    git("add", "-A")
    assert git("ls-files") == ["_toc.yml", "book/a.md", "notes/mine.md"]


def test_a_new_folder_is_ignored_in_a_repository_made_later(course, tmp_path):
    shutil.rmtree(tmp_path / ".git")
    assert course("export.csv", "download", "handouts", "marks") == (0, 0)
    git("init", "-q")
    git("add", "-A")
    assert git("ls-files", "handouts", "marks") == []


def test_data_that_git_tracks_already_is_named(course, tmp_path, capsys):
    write_roster(tmp_path / "export.csv", {"a": "A"})
    git("add", "export.csv")
    course("export.csv", "download", "handouts", "marks")
    assert f"already tracks {tmp_path / 'export.csv'}" in capsys.readouterr().out


def test_a_folder_that_is_published_is_refused(course, tmp_path, capsys):
    assert course("export.csv", "download", "book/h", "_build/html/m") == (1, 1)
    assert capsys.readouterr().err.count("published with the course") == 2
    assert not (tmp_path / "book/h").exists() and not (tmp_path / "_build").exists()
