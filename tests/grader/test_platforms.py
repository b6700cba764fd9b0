"""The way in and out of a learning platform.

`moodle_takes` and `canvas_takes` state the rules by which each platform's bulk upload
finds a file's student.
"""

import csv
import io
import zipfile

import nbformat
import openpyxl
import pytest

from tests.grader.moodle import Assignment
from tests.grader.samples import RIGHT, ROSTERS, answered, cell_named, enter, saved
from timemarch.cli import main
from timemarch_grader import ClassroomError
from timemarch_grader.intake.cells import version
from timemarch_grader.intake.roster import open_roster
from timemarch_grader.marks.folder import Folder
from timemarch_grader.marks.handmarks import HandMark, Key
from timemarch_grader.marks.results import result_of
from timemarch_grader.marks.scoring import Marks
from timemarch_grader.reports import exports


def moodle_takes(name):
    _, participant, kind, plugin, file = name.split("_", 4)
    assert (kind, plugin) == ("assignsubmission", "file") and name[0] not in ".~"
    return participant, file


def canvas_takes(name):
    parts = [part for part in name.split("_") if part != "LATE"]
    if parts[0] == "anon":
        return parts[1], parts[2]
    user, attachment, *_ = (part for part in parts if part.isdecimal())
    return user, attachment


def unzipped(path, key):
    with zipfile.ZipFile(path) as archive:
        return {key(name): archive.read(name).decode() for name in archive.namelist()}


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def worked_on(handout, **answers):
    notebook = nbformat.reads(handout, as_version=4)
    for name, source in (RIGHT | answers).items():
        cell = cell_named(notebook, name)
        cell.source = cell.source.splitlines()[0] + "\n" + source
    return saved(notebook)


def cells(path, encoding="utf-8-sig", separator=","):
    text = io.StringIO(path.read_bytes().decode(encoding))
    return list(csv.reader(text, delimiter=separator))


def release(master_path, roster, folder):
    paths = [master_path, "--roster", roster, "--out", folder]
    assert main(["release", *map(str, paths)]) == 0
    return folder


@pytest.mark.slow
def test_a_term_on_moodle(master_path, grade, tmp_path, out):
    export = ROSTERS / "moodle-worksheet.csv"
    folder = release(master_path, export, tmp_path / "handouts")
    handouts = unzipped(folder / "1-decay-for-upload.zip", moodle_takes)
    zoe, bo = (handouts[key, "1-decay.ipynb"] for key in ("4711", "4712"))
    download = {"Zoë Sample_4711_assignsubmission_file/a.ipynb": worked_on(zoe)}
    rows = grade(zipped(tmp_path / "1.zip", download), export)
    assert [row["status"] for row in rows.values()] == ["ok", "missing: no submission"]
    enter(out, "q3", "zoe@example.edu", mark=2.5, comment="Clear.")

    later = tmp_path / "later.csv"
    status = b"Submitted for grading - 2 days 3 hours late"
    later.write_bytes(export.read_bytes().replace(b"No submission", status))
    download["Bo Test_4712_assignsubmission_file_a.ipynb"] = worked_on(
        bo, q2="lifetime = 0"
    )
    rows = grade(zipped(tmp_path / "2.zip", download), later)
    assert [(row["status"], row["final"]) for row in rows.values()] == [
        ("ok", "9.5"),
        ("ok: late", ""),
    ]
    enter(out, "q3", "bo@example.edu", mark=1)
    grade(tmp_path / "2.zip", later)

    expected = cells(later)
    expected[1][4], expected[2][4] = "9.5", "4"
    assert cells(out / "upload" / "marks.csv") == expected
    feedback = unzipped(out / "upload" / "feedback.zip", moodle_takes)
    assert "Clear." in feedback["4711", "feedback.html"]
    assert "4 of 10" in feedback["4712", "feedback.html"] and len(feedback) == 2


@pytest.mark.slow
def test_a_term_on_canvas(master_path, grade, tmp_path, out, capsys):
    export = ROSTERS / "canvas.csv"
    folder = release(master_path, export, tmp_path / "handouts")
    zoe, bo = (path.read_text() for path in sorted(folder.glob("*/*.ipynb")))
    download = {"samplezoë_48213_9912345_1-decay.ipynb": worked_on(zoe)}
    grade(zipped(tmp_path / "1.zip", download), export)
    assert "out of 30.00, but the assignment is out of 10" in capsys.readouterr().out
    enter(out, "q3", "00231234", mark=3, comment="Clear.")

    download["testbo_LATE_48214_9912399_1-decay-1.ipynb"] = worked_on(bo)
    rows = grade(zipped(tmp_path / "2.zip", download), export)
    assert [row["status"] for row in rows.values()] == ["ok", "ok: late"]
    assert [row[5] for row in cells(out / "upload" / "marks.csv")[3:]] == ["10", "", ""]
    enter(out, "q3", "00231235", mark=0)
    enter(out, "q1", "00231235", "overrides", mark=2)
    grade(tmp_path / "2.zip", export)

    expected = cells(export)
    expected[3][5], expected[4][5], expected[2][0] = "10", "6", "Points Possible"
    assert cells(out / "upload" / "marks.csv", "utf-8") == expected
    feedback = unzipped(out / "upload" / "feedback.zip", canvas_takes)
    assert list(feedback) == [("48213", "9912345"), ("48214", "9912399")]
    notebook = nbformat.reads(feedback["48213", "9912345"], as_version=4)
    nbformat.validate(notebook)
    assert "Clear." in notebook.cells[0].outputs[0].data["text/html"]


def export_marks(master, path, out, chosen=None):
    """The first student has 9.5, and the second is not marked yet."""
    roster = open_roster(path)
    hand_marks = {
        Key("written", "q3", roster.students[0].id): HandMark(2.5, "", version(""))
    }
    results = [
        result_of(student, Marks(master.points), master, hand_marks)
        for student in roster.students
    ]
    target = exports.find_target(roster, chosen)
    exports.write_import_file(Folder(out, print), master, roster, target, results)
    return next(out.glob("upload/marks.*"), None)


@pytest.mark.parametrize(
    ("file", "column", "form"),
    [
        ("blackboard.xls", 6, ("utf-16", "\t")),
        ("brightspace.csv", 5, ("utf-8", ",")),
        ("moodle-gradebook.csv", 6, ("utf-8", ",")),
    ],
)
def test_marks_go_back_in_the_rosters_layout(master, out, file, column, form):
    expected = cells(ROSTERS / file, *form)
    expected[1][column] = "9.5"
    assert cells(export_marks(master, ROSTERS / file, out), *form) == expected


def test_a_plain_list_gains_a_column(master, out, tmp_path):
    written = export_marks(master, ROSTERS / "excel-on-windows.csv", out)
    assert cells(written, separator=";") == [
        ["Student ID", "Name", "1-decay"],
        ["00231234", "Zoë Sample", "9,5"],
        ["00231235", "Bo Test", ""],
    ]
    workbook = openpyxl.Workbook()
    for row in [("id", "name"), ("007", "+A")]:
        workbook.active.append(row)
    workbook.save(tmp_path / "roster.xlsx")
    written = export_marks(master, tmp_path / "roster.xlsx", tmp_path / "other")
    assert list(openpyxl.load_workbook(written).active.values)[1] == ("007", "+A", 9.5)


def test_among_several_assignments_none_is_guessed(master, out, tmp_path, capsys):
    path = tmp_path / "canvas.csv"
    path.write_text(
        "Student,ID,Section,Task 1 (55),Task 12 (56)\n=1+1,48213,A,,20\nB,48214,A,7,9"
    )
    assert export_marks(master, path, out) is None
    assert "--marks-column from: Task 1 (55); Task 12 (56)" in capsys.readouterr().out
    with pytest.raises(ClassroomError, match="fits 2 columns"):
        export_marks(master, path, out, "task")
    assert cells(export_marks(master, path, out, "task 1")) == [
        ["Student", "ID", "Section", "Task 1 (55)"],
        ["'=1+1", "48213", "A", "9.5"],
        ["B", "48214", "A", "7"],
    ]


@pytest.mark.slow
def test_the_manuals_steps_end_with_the_marks_in_moodle(
    master_path, grade, tmp_path, out, capsys
):
    moodle = Assignment(
        {"11": ("Zoë Sample", "zoe@x.edu"), "12": ("Bo Test", "bo@x.edu")}
    )
    first = moodle.export(tmp_path / "first.csv")
    folder = release(master_path, first, tmp_path / "handouts")
    moodle.upload_feedback(folder / "1-decay-for-upload.zip")
    moodle.submit("11", worked_on(moodle.feedback["11"]["1-decay.ipynb"]))
    download = zipped(tmp_path / "1.zip", moodle.download())

    grade(download, first)
    enter(out, "q3", "zoe@x.edu", mark=2.5)
    grade(download, first)
    assert "first.csv is too old" in capsys.readouterr().out
    moodle.upload_worksheet(out / "upload" / "marks.csv")
    assert moodle.grades == {}

    for late_work in (False, True):
        if late_work:
            moodle.submit("12", worked_on(moodle.feedback["12"]["1-decay.ipynb"]))
            download = zipped(tmp_path / "2.zip", moodle.download())
            grade(download, moodle.export(tmp_path / "fresh.csv"))
            enter(out, "q3", "bo@x.edu", mark=1)
        grade(download, moodle.export(tmp_path / "fresh.csv"))
        assert "too old" not in capsys.readouterr().out
        moodle.upload_worksheet(out / "upload" / "marks.csv")
        moodle.upload_feedback(out / "upload" / "feedback.zip")
        assert moodle.grades == {"11": 9.5} | ({"12": 8} if late_work else {})
    assert "8 of 10" in moodle.feedback["12"]["feedback.html"]


@pytest.mark.slow
def test_group_work_and_a_draft_on_moodle(master, master_path, grade, tmp_path, out):
    people = {
        str(n): (f"Student {name}", f"{name}@x.edu")
        for n, name in enumerate("abcd", 11)
    }
    groups = {"13": ("Group A", ["11", "12"]), "11": ("Group_B/2", ["13", "14"])}
    moodle = Assignment(people, groups)
    folder = release(master_path, moodle.export(tmp_path / "w.csv"), tmp_path / "h")
    assert not list(folder.glob("*.zip"))  # its numbers would be read as groups'
    moodle.submit("13", saved(answered(master, "b@x.edu")))
    moodle.submit("11", saved(answered(master, "c@x.edu", q2="")), is_draft=True)
    download = zipped(tmp_path / "1.zip", moodle.download())
    rows = list(grade(download, moodle.export(tmp_path / "w.csv")).values())
    assert [row["total"] for row in rows] == ["7", "7", "3", "3"]
    assert rows[0]["status"] == "ok: the work of the group Group A"
    assert rows[2]["status"].startswith("check: the roster lists it as a draft")

    for name, mark in zip("abcd", [3, 3, 1, 2]):
        enter(out, "q3", f"{name}@x.edu", mark=mark)
    grade(download, tmp_path / "w.csv")
    moodle.upload_worksheet(out / "upload" / "marks.csv")
    moodle.upload_feedback(out / "upload" / "feedback.zip")
    assert moodle.grades == {"11": 10, "12": 10, "13": 4, "14": 5}
    assert list(moodle.feedback) == ["11", "12"]  # the others' marks differ
    assert "10 of 10" in moodle.feedback["11"]["feedback.html"]


@pytest.mark.slow
def test_group_work_on_canvas(master, grade, tmp_path, out, capsys):
    work = saved(answered(master, "00231235"))
    download = zipped(
        tmp_path / "1.zip", {"projectgroup1_LATE_48213_991_x.ipynb": work}
    )
    grade(download, ROSTERS / "canvas.csv")
    assert "'projectgroup1'. If they are groups" in capsys.readouterr().out
    groups = tmp_path / "groups.csv"
    groups.write_text(
        "name,canvas_user_id,user_id,login_id,sections,group_name\n"
        "Z,48213,,zsample,A,Project Group 1\nB,48214,,btest,A,Project Group 1\n"
    )
    rows = grade(download, ROSTERS / "canvas.csv", options=["--groups", str(groups)])
    assert [(row["total"], row["status"]) for row in rows.values()] == 2 * [
        ("7", "ok: the work of the group Project Group 1; late")
    ]
    feedback = unzipped(out / "upload" / "feedback.zip", canvas_takes)
    assert list(feedback) == [("48213", "991")]


@pytest.mark.slow
def test_anonymous_grading_on_canvas(master, grade, tmp_path, out, capsys):
    download = {
        "anon_aB3dE_991_x.ipynb": saved(answered(master, "00231234")),
        "anon_aB3dE_993_notes.txt": b"",
        "LATE_anon_12345_992_x.ipynb": saved(answered(master, "00231235")),
    }
    zoe, bo = grade(
        zipped(tmp_path / "1.zip", download), ROSTERS / "canvas.csv"
    ).values()
    assert zoe["total"] == bo["total"] == "7"
    assert "notes.txt" in zoe["status"] and bo["status"].endswith("; late")
    assert "until it is posted" in capsys.readouterr().out
    feedback = unzipped(out / "upload" / "feedback.zip", canvas_takes)
    assert list(feedback) == [("aB3dE", "991"), ("12345", "992")]


MOODLE_GRADEBOOK = (
    "First name;Last name;ID number;Email address;Assignment: A (Real);"
    "Last downloaded from this course\nZoë;Sample;1;z@x.edu;-;1791200000\n"
    "Bo;Test;2;b@x.edu;{};1791200000\n"
)
GERMAN_WORKSHEET = (
    "ID,Vollständiger Name,E-Mail,Status,Bewertung,Bestwertung,Änderbar,Geändert\n"
    "Teilnehmer/in11,Zoë Sample,z@x.edu,Abgegeben,,10,Ja,-\n"
    "Teilnehmer/in12,Bo Test,b@x.edu,Abgegeben,,10,Ja,-\n"
)
BLACKBOARD = "Last Name,First Name,Username,{}\nSample,Zoë,z,\nTest,Bo,b,\n"
CANVAS = "Student,ID,SIS User ID,Section,{}\nZ,{},s1,A,\nB,48214,s2,A,\n"


@pytest.mark.parametrize(
    ("content", "row"),
    [
        (MOODLE_GRADEBOOK.format("7.50"), "Zoë;Sample;1;z@x.edu;9.5;1791200000"),
        (MOODLE_GRADEBOOK.format("7,50"), "Zoë;Sample;1;z@x.edu;9,5;1791200000"),
        (MOODLE_GRADEBOOK.format("-"), "Zoë;Sample;1;z@x.edu;9.5;1791200000"),
        (MOODLE_GRADEBOOK.format("-") + "Total;;;;7.5;", "z@x.edu;9.5;"),
        (GERMAN_WORKSHEET, "Teilnehmer/in11,Zoë Sample,z@x.edu,Abgegeben,9.5,10,Ja,-"),
        (GERMAN_WORKSHEET + "Summe,,,,0,20,,", "Abgegeben,9.5,10,Ja,-"),
        (BLACKBOARD.format("Quiz 3 [Total Pts: 10] |664617"), "Sample,Zoë,z,9.5"),
        (BLACKBOARD.format("Quiz [a] [Total Pts: 10 Score] |6"), "Sample,Zoë,z,9.5"),
        (BLACKBOARD.format("Quiz ［Total Pts： 10］ ｜664617"), "Sample,Zoë,z,9.5"),
        (CANVAS.format("作业（5512）", "48213"), "Z,48213,s1,A,9.5"),
        (CANVAS.format("Task (5512)", "48213.0"), "Z,48213,s1,A,9.5"),
    ],
)
def test_marks_reach_exports_in_their_less_usual_forms(
    master, out, tmp_path, content, row
):
    path = tmp_path / "export.csv"
    path.write_text(content, encoding="utf-8")
    headings, first, _ = export_marks(master, path, out).read_text("utf-8").splitlines()
    assert headings == content.splitlines()[0] and row in first
