"""Whose a file is, which attempt counts, and what the row then says."""

import io
import zipfile
from datetime import datetime

import pytest

from tests.grader.samples import ROSTERS, answered, one_each, saved, write_files
from timemarch_grader.intake.attempts import choose
from timemarch_grader.intake.matching import match_submissions
from timemarch_grader.intake.roster import Student, read_roster
from timemarch_grader.intake.uploads import Upload, list_uploads

pytestmark = pytest.mark.usefixtures("one_trial")
ZOE = "00231234"


def attempts(master, students, files, due=None):
    """`files` has, for each path, the id inside the notebook or the whole content."""
    if isinstance(students, dict):
        students = [Student(*row) for row in students.items()]
    contents = {
        path: saved(answered(master, inside, q3=path))
        if isinstance(inside, str)
        else inside
        for path, inside in files.items()
    }
    uploads = [Upload(path, lambda c=c: c) for path, c in contents.items()]
    submissions_by_student, _ = match_submissions(uploads, master, students)
    return {s.id: choose(submissions_by_student[s], s, due) for s in students}


@pytest.mark.parametrize(
    ("names", "path", "owner", "is_sure"),
    [
        (
            {"a": "Ana María Prueba López", "m": "María Prueba"},
            "Ana María Prueba_4711_assignsubmission_file/F.ipynb",
            "a",
            False,
        ),
        (
            {"48213": "Bo Sample", "50007": "Elizabeth Test"},
            "testliz_48213_9912345_F.ipynb",
            "50007",
            False,
        ),
        (
            {"48213": "Bo Sample", "50007": "Liz Test"},
            "testliz_48213_9912345_F.ipynb",
            "50007",
            True,
        ),
        (
            {"7": "Zoë Sample", "14": "Bo Test"},
            "Assignment 1_7_attempt_2026-10-05-14-03-22_F.ipynb",
            "7",
            True,
        ),
        (
            {"7": "Zoë Sample", "14": "Bo Test"},
            "Assignment 14_zsample_attempt_2026-10-05-14-03-22_F.ipynb",
            "7",
            False,
        ),
        (
            {"a": "A", "4711": "B"},
            "Participant_4711_assignsubmission_file_F",
            "a",
            False,
        ),
    ],
)
def test_a_file_goes_to_its_owner(master, names, path, owner, is_sure):
    found = attempts(master, names, {path: owner})
    assert [i for i, attempt in found.items() if attempt.entry] == [owner]
    assert bool(found[owner].doubts) != is_sure


def test_a_path_and_an_id_that_disagree_show_in_both_rows(master):
    found = attempts(master, {"a": "A", "b": "B"}, {"a/F.ipynb": "b"})
    assert found["a"].doubts == ["the notebook was released to b"]
    assert found["a"].entry.numbers_of == "a"
    assert found["b"].ungraded.startswith("not graded")
    assert found["b"].doubts == ["the notebook of a carries this student's id"]


def test_the_worksheet_of_another_assignment_is_noticed(master):
    students, zoe = read_roster(ROSTERS / "moodle-worksheet.csv"), "zoe@example.edu"
    found = attempts(master, students, {"Zoë Sample_99_assignsubmission_file_F": zoe})
    assert "another assignment's export" in found[zoe].doubts[0]


def test_a_handout_made_out_to_a_login_keeps_its_numbers(master):
    students = read_roster(ROSTERS / "canvas.csv")
    zoe = attempts(master, students, {"x_48213_99_F.ipynb": "zsample"})[ZOE]
    assert (zoe.entry.numbers_of, zoe.doubts) == ("zsample", [])


@pytest.mark.parametrize(
    ("roster", "early", "late", "extra_files"),
    [
        (
            "blackboard.xls",
            "Assignment 1_zsample_attempt_2026-10-05-14-03-22_F.ipynb",
            "Assignment 1_zsample_attempt_2026-10-06-09-00-00_F.ipynb",
            "Assignment 1_zsample_attempt_2026-10-06-09-00-00.txt",
        ),
        (
            "brightspace.csv",
            "152711-351765 - Zoë Sample - Oct 5, 2026 1103 AM/F.ipynb",
            "152711-351765 - Zoë Sample - Oct 5, 2026 103 PM/F.ipynb",
            "index.html",
        ),
        (
            "canvas.csv",
            "samplezoë_48213_9912345_F.ipynb",
            "samplezoë_LATE_48213_9912399_F-1.ipynb",
            "other/index.html",
        ),
    ],
)
def test_the_latest_attempt_counts_and_is_late(
    master, roster, early, late, extra_files
):
    students, due = read_roster(ROSTERS / roster), datetime(2026, 10, 5, 13)
    zoe = attempts(master, students, {late: ZOE, early: ZOE, extra_files: b"x"}, due)[
        ZOE
    ]
    assert zoe.entry.file.upload.path == late and not zoe.doubts
    assert [note.partition(" (")[0] for note in zoe.notes] == [
        "late",
        "the latest of 2 attempts counts",
    ]
    assert not attempts(master, students, {early: ZOE}, datetime(2026, 10, 6))[
        ZOE
    ].notes


def test_a_later_attempt_without_a_notebook_asks_for_a_look(master):
    files = {"a/2026-10-05/F.ipynb": "a", "a/2026-10-06/F.pdf": b"%PDF"}
    attempt = attempts(master, {"a": "A"}, files)["a"]
    assert attempt.entry and "a later attempt has F.pdf" in attempt.doubts[0]


def test_an_untouched_handout_beside_the_work_is_no_rival(master):
    files = {"a/blank.ipynb": saved(master.copy_for("a")), "a/mine.ipynb": "a"}
    assert attempts(master, {"a": "A"}, files)["a"].entry.file.name == "mine.ipynb"


@pytest.mark.parametrize(
    "folder", ["", "s1005/", "Zoë Sample_4_assignsubmission_file/"]
)
def test_a_pair_gets_two_rows_with_the_numbers_of_their_handout(master, folder):
    names = {"s1005": "Zoë Sample", "s1006": "Bo Test"}
    files = {f"{folder}s1005_s1006.ipynb": "s1005", f"{folder}own.py": b"x = 1"}
    first, second = attempts(master, names, files).values()
    assert first.entry.numbers_of == second.entry.numbers_of == "s1005"
    assert "joint work with s1006" in first.notes[0] and not first.doubts
    assert "joint work with s1005" in second.doubts[0]
    assert len(first.beside) == len(second.beside) == bool(folder)


def test_naming_a_classmate_does_not_displace_their_own_file(master):
    found = attempts(master, {"a": "A", "b": "B"}, {"a_b.ipynb": "a", "b.ipynb": "b"})
    assert found["b"].entry.file.name == "b.ipynb"
    assert "a_b.ipynb also names this student" in found["b"].doubts[0]


def test_identical_answers_are_stated_in_both_rows(master, grade, out):
    essay = "The factor of a step is less than one in size, so it decays. " * 5
    books = {name: answered(master, name, q3=essay) for name in ("a", "bb")}
    books["bb"].cells[2].source += "  # my own"
    books["c"] = answered(master, "c")  # only the short answers are the same
    statuses = [row["status"] for row in grade(one_each(books)).values()]
    assert statuses == [
        "ok: q1, q2, q3 identical to bb",
        "ok: q1, q2, q3 identical to a",
        "ok",
    ]
    assert "identical" not in (out / "feedback" / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Søren Prøve", "cp850"), ("李华", "gbk"), ("Zoë Sample", "utf-8")],
)
def test_zips_that_do_not_state_their_encoding(tmp_path, name, encoding):
    raw, file = name.encode(encoding), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("?" * len(raw) + "/F.ipynb", b"{}")
    write_files(tmp_path, {"in.zip": file.getvalue().replace(b"?" * len(raw), raw)})
    for source, prefix in [(tmp_path / "in.zip", ""), (tmp_path, "in.zip/")]:
        (upload,) = list_uploads(source, ["Søren Prøve", "李华", "Zoë Sample"])
        assert (upload.path, upload.read()) == (f"{prefix}{name}/F.ipynb", b"{}")
