import nbformat
import pytest

from tests.grader.samples import SECRET, write_roster
from timemarch.cli import main
from timemarch_grader.intake.submission import read_submission


@pytest.fixture
def command(master_path, tmp_path):
    roster = write_roster(tmp_path / "roster.csv", {"007": "A", "b2": "B"})
    return [
        "release",
        str(master_path),
        "--roster",
        str(roster),
        "--out",
        str(tmp_path / "out"),
    ]


@pytest.mark.slow
def test_copies_are_personal_valid_and_free_of_secrets(command, master_path, tmp_path):
    assert main(command) == 0
    path = tmp_path / "out" / "007" / "1-decay.ipynb"
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert notebook.metadata.timemarch == {
        "format": 1,
        "assignment": "1-decay",
        "student": "007",
    }
    assert 'STUDENT_ID = "007"' in notebook.cells[1].source
    assert SECRET in master_path.read_text() and SECRET not in path.read_text()


@pytest.mark.slow
def test_a_students_work_is_never_overwritten(command, tmp_path, capsys):
    assert main(command) == main(command) == 0
    path = tmp_path / "out" / "b2" / "1-decay.ipynb"
    path.write_text("work")
    assert main(command) == 1 and path.read_text() == "work"
    assert "exists and differs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"solution": true', '"solution": false', "solution region"),
        ("### END HIDDEN TESTS", "", "hidden tests"),
        ("q1_seen", "q2", "repeated"),
        ("with unaided():\\n", "### AUTOTEST step(1, 1)\\nif 1:\\n", "autotest"),
        ('"cells"', "cells", "not a notebook"),
    ],
)
def test_faulty_master_is_refused(
    command, master_path, tmp_path, capsys, old, new, cause
):
    faulty = tmp_path / "faulty.ipynb"
    faulty.write_text(master_path.read_text().replace(old, new))
    assert main([command[0], str(faulty), *command[2:]]) == 1
    assert cause in capsys.readouterr().err.lower() and not (tmp_path / "out").exists()


@pytest.mark.slow
def test_ids_that_windows_reserves_get_other_folders(command, grade, tmp_path):
    names = {"con": "A", "PRN.x": "B", "conrad": "C"}
    write_roster(tmp_path / "roster.csv", names)
    assert main([*command[:-1], str(tmp_path / "in")]) == 0
    rows = grade(tmp_path / "in", names)
    assert [row["total"] for row in rows.values()] == ["0"] * 3
    assert not any("matched" in row["status"] for row in rows.values())
    for folder in (tmp_path / "in", tmp_path / "out" / "feedback"):
        found = {path.name.removesuffix(".html") for path in folder.iterdir()}
        assert found - {".gitignore"} == {"_con", "_PRN.x", "conrad"}


@pytest.mark.slow
def test_one_shared_copy_becomes_personal_when_the_id_is_typed(
    command, master, tmp_path
):
    assert main([*command, "--shared"]) == 0
    (path,) = (tmp_path / "out").iterdir()
    nbformat.validate(nbformat.read(path, as_version=4))
    text = path.read_text().replace('\\"type your id here\\"', '\\"007\\"')
    assert SECRET not in text
    assert read_submission(text.encode(), master).released_to == "007"
