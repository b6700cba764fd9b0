"""The lecturer's marks reach the total and the feedback, and are never lost."""

import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from tests.grader.samples import answered, enter, one_each, read_grades
from timemarch.cli import main
from timemarch_grader import ClassroomError
from timemarch_grader.intake.roster import Student
from timemarch_grader.marks.folder import Folder
from timemarch_grader.marks.scoring import Marks
from timemarch_grader.reports.spreadsheets import write_reports


@pytest.fixture
def report(master, out):
    """Writes the reports for students' written answers, without running any code."""

    def run(answers=None):
        results = {
            Student(identity, "Some One"): Marks(
                {"q1": 3, "q2": 0}, written={"q3": text}
            )
            if text
            else Marks(ungraded="not graded: a PDF")
            for identity, text in (answers or {"007": "Yes.", "b": "No."}).items()
        }
        write_reports(Folder(out, print), master, results, [])
        return read_grades(out)

    run()
    return run


def sums(row):
    return row["total"], row["written"], row["final"]


def feedback(out, student_id):
    return (out / "feedback" / f"{student_id}.html").read_text(encoding="utf-8")


def test_marks_comments_and_overrides_last_and_reach_the_feedback(report, out):
    assert sums(report()["007"]) == ("3", "", "")
    enter(out, "q3", "007", mark=2.5, comment="Why <b>?")
    enter(out, "q2", "007", "overrides", mark=1, comment="Only a sign is wrong.")
    for _ in range(3):
        rows = report({"007": "Yes.", "b": "No.", "late": "Sorry."})
        assert sums(rows["007"]) == ("4", "2.5", "6.5") and sums(rows["b"])[2] == ""
    assert (rows["007"]["q2"], rows["007"]["status"]) == ("1", "ok: q2 is overridden")
    for text in ("6.5 of 10", "Why &lt;b&gt;?", "Only a sign", "The tests gave 0"):
        assert text in feedback(out, "007")
    enter(out, "q2", "007", "overrides", mark=None)
    enter(out, "q3", "b", mark=0)
    assert [row["final"] for row in report().values()] == ["5.5", "3"]


@pytest.mark.parametrize(
    ("answer", "final"), [({"flag": None}, "5"), ({"mark": 1}, "4")]
)
def test_a_mark_for_a_changed_answer_is_flagged_until_confirmed(
    report, out, answer, final
):
    enter(out, "q3", "007", mark=2)
    for comment in ("", "Hm."):
        row = report({"007": "Perhaps."})["007"]
        assert row["status"] == "check: q3 has changed since it was marked"
        assert row["final"] == "" and enter(out, "q3", "007")["mark"] == 2
        assert "has changed" in enter(out, "q3", "007", comment=comment)["flag"]
    enter(out, "q3", "007", **answer)
    row = report({"007": "Perhaps."})["007"]
    assert (row["status"], row["final"]) == ("ok", final)


@pytest.mark.slow
def test_a_changed_answer_or_picture_flags_its_marks(master, grade, out):
    def handed_in(picture, q2):
        notebook = answered(master, "a", q2=q2, q3="![](attachment:p.png)")
        notebook.cells[-1].attachments = {"p.png": {"image/png": picture}}
        return grade(one_each({"a": notebook}))["a"]

    handed_in("AAAA", "lifetime = 0")
    enter(out, "q3", "a", mark=3)
    enter(out, "q2", "a", "overrides", mark=2)
    row = handed_in("BBBB", "lifetime = -1")
    assert row["status"].count("has changed") == 2 and row["final"] == ""
    assert handed_in("AAAA", "lifetime = 0")["final"] == "8"


def test_no_accident_with_the_workbook_loses_a_mark(report, out):
    workbook = out / "written.xlsx"
    unmarked = workbook.read_bytes()
    enter(out, "q3", "007", mark=2)
    report({"b": "No."})  # a roster without the student
    report({"007": "", "b": "No."})  # a download without their notebook
    workbook.write_bytes(unmarked)  # a second marker's copy
    enter(out, "q3", "b", mark="1,5")
    report()
    workbook.unlink()
    assert [row["final"] for row in report().values()] == ["5", "4.5"]
    assert len(list((out / "earlier").iterdir())) == 2


def test_a_rearranged_workbook_is_read(report, out):
    enter(out, "q3", "007", mark=" 2 ", id=7)
    workbook = openpyxl.load_workbook(out / "written.xlsx")
    sheet = workbook.active
    sheet.move_range("A2:J2", rows=3)
    sheet.insert_rows(1)
    sheet.insert_cols(1)
    sheet["A1"], sheet["H9"], sheet.title = "Marks", "=SUM(H3:H8)", "mine"
    workbook.create_sheet("notes", 0)
    workbook.save(out / "written.xlsx")
    assert report()["007"]["final"] == "5"


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"mark": 3.5}, "row 2: the mark 3.5 for q3 of 007 is out of range"),
        ({"mark": -1}, "must be from 0 to 3"),
        ({"mark": "2/3"}, "is not a number"),
        ({"mark": "=1+1"}, "is not a number"),
        ({"mark": 1, "question": "w9"}, "no question 'w9'"),
        ({"mark": 2, "id": "b"}, "marked twice"),
    ],
)
def test_a_faulty_entry_is_named_and_nothing_changes(report, out, entries, cause):
    enter(out, "q3", "b", mark=1)
    typed = openpyxl.load_workbook(out / "written.xlsx")
    headings = [cell.value for cell in typed.active[1]]
    for heading, value in entries.items():
        typed.active.cell(2, headings.index(heading) + 1, value)
    typed.save(out / "written.xlsx")
    before = {path: path.read_bytes() for path in out.rglob("*.*") if path.is_file()}
    with pytest.raises(ClassroomError, match=cause):
        report()
    assert before == {path: path.read_bytes() for path in before}


def test_a_workbook_that_is_open_or_broken_is_named(report, out, monkeypatch):
    enter(out, "q3", "007", mark=2)
    (out / "~$written.xlsx").touch()
    with pytest.raises(ClassroomError, match="written.xlsx is open in Excel"):
        report()
    (out / "~$written.xlsx").unlink()

    def refused_by_windows(draft, target, replace=Path.replace):
        if target.name == "written.xlsx":
            raise PermissionError
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refused_by_windows)
        with pytest.raises(ClassroomError, match="If it is open in Excel"):
            report()
    assert report()["007"]["final"] == "5"
    (out / "written.xlsx").write_text("question,id,mark")
    with pytest.raises(ClassroomError, match="is not an Excel workbook"):
        report()


def test_work_that_could_not_be_graded_can_be_marked_wholly_by_hand(report, out):
    report({"007": ""})
    enter(out, "q3", "007", mark=3)
    enter(out, "q1", "007", "overrides", mark=2)
    assert sums(report({"007": ""})["007"]) == ("", "3", "")
    enter(out, "q2", "007", "overrides", mark=4)
    assert sums(report({"007": ""})["007"]) == ("6", "3", "9")


@pytest.mark.slow
def test_a_folder_of_format_1_opens_with_the_lecturers_marks(
    tmp_path, monkeypatch, sandbox
):
    """In it all three were marked, c3 handed in anew, and b2 was marked again."""
    zipfile.ZipFile(Path(__file__).with_name("format-1-term.zip")).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    command = [
        "grade",
        "1-decay.ipynb",
        "in",
        "--roster",
        "roster.csv",
        "--out",
        "marks",
    ]
    for _ in range(2):
        assert main(command) == 0
        rows = read_grades(tmp_path / "marks")
        assert [sums(row) for row in rows.values()] == [
            ("7", "2.5", "9.5"),
            ("3", "1", "4"),
            ("7", "", ""),
        ]
        assert rows["c3"]["status"] == "check: q3 has changed since it was marked"
        assert enter(tmp_path / "marks", "q3", "c3")["mark"] == 3
    hand_marks = tmp_path / "marks" / ".timemarch" / "hand-marks.json"
    assert json.loads(hand_marks.read_text())["format"] == 2
    hand_marks.write_text('{"format": 3}')
    assert main(command) == 1


@pytest.mark.slow
def test_a_folder_of_format_2_opens_with_the_lecturers_marks(grade, tmp_path, out):
    """Two marks are in its record, and one is so far only in the workbook."""
    zipfile.ZipFile(Path(__file__).with_name("format-2-term.zip")).extractall(tmp_path)
    rows = grade(tmp_path / "in", tmp_path / "roster.csv")
    assert [sums(row) for row in rows.values()] == [
        ("7", "2.5", "9.5"),
        ("5", "1", "6"),
    ]
    assert "Clear." in feedback(out, "a1")
