import unicodedata

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grader.samples import ROSTERS
from timemarch_grader import ClassroomError
from timemarch_grader.intake.roster import Student, open_roster, read_roster

CLASS = [
    Student("007", "Zoë Müller"),
    Student("s2", "李华"),
    Student("s3", "O'Neil, Pat"),
]
CLEAN = 'id,name\n007,Zoë Müller\ns2,李华\ns3,"O\'Neil, Pat"\n'
SEMICOLONS = "id;name\n007;Zoë Müller\ns2;李华\ns3;O'Neil, Pat\n"


def read(tmp_path, content):
    path = tmp_path / "roster.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_roster(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("id,name", " ID , Name "),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("007", '="007"'),
        CLEAN.replace("ë", "e\u0308"),
        "Numerical methods, autumn\n\n" + CLEAN,
        SEMICOLONS,
        CLEAN.encode("gb18030"),
        CLEAN.replace("id,name", "Student number,Full name"),
        CLEAN.replace("id,name", "Matrikelnr.,Name"),
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        'name,group,id\nZoë Müller,A,007\n李华,B,s2\n"O\'Neil, Pat",A,s3',
    ],
)
def test_ways_of_saving(tmp_path, content):
    assert read(tmp_path, content) == CLASS


def test_excel_workbook_with_shown_zeros(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [
        ("id", "name"),
        (7, "Zoë Müller"),
        ("s2", "李华"),
        ("s3", "O'Neil, Pat"),
    ]:
        workbook.active.append(row)
    workbook.active["A2"].number_format = "000"
    workbook.save(tmp_path / "roster.xlsx")
    assert read_roster(tmp_path / "roster.xlsx") == CLASS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (bytes(range(256)), "is not text"),
        ("number,student\n1,A", "id and name"),
        ("id,name\n", "no students"),
        ("id,name\na1,A\nA1,B", "line 3: the id A1 appears twice"),
        ("id,name\n../x,A", "cannot be an id"),
        ("id,name\n,A", "cannot be an id"),
        ("id,name\n2.02E+11,A", "turned an id into the number"),
        ("id,name\n1,Neil, Pat", "more cells than headings"),
        ('id,name\n1,"Pat\n2,Kim', "quotation mark"),
    ],
)
def test_the_cause_is_named(tmp_path, content, cause):
    with pytest.raises(ClassroomError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("file", "column", "ids"),
    [
        ("blackboard.xls", "Student ID", ["00231234", "00231235"]),
        ("brightspace.csv", "OrgDefinedId", ["00231234", "00231235"]),
        ("canvas.csv", "SIS User ID", ["00231234", "00231235"]),
        ("excel-on-windows.csv", "Student ID", ["00231234", "00231235"]),
        ("moodle-gradebook.csv", "ID number", ["00231234", "00231235"]),
        (
            "moodle-worksheet.csv",
            "Email address",
            ["zoe@example.edu", "bo@example.edu"],
        ),
    ],
)
def test_exports_are_read_as_they_come(file, column, ids):
    roster = open_roster(ROSTERS / file)
    assert [student.id for student in roster.students] == ids
    assert [set(s.name.replace(",", "").split()) for s in roster.students] == [
        {"Zoë", "Sample"},
        {"Bo", "Test"},
    ]
    assert f'"{column}"' in roster.account[0]
    assert any("encoding" in text for text in roster.account) == ("excel" in file)


def edited(file, *changes):
    text = (ROSTERS / file).read_text(encoding="utf-8-sig")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


GERMAN_WORKSHEET = edited(
    "moodle-worksheet.csv",
    ('Identifier,"Full name","Email address"', 'ID,"Vollständiger Name",E-Mail'),
    ('Grade,"Maximum Grade","Grade can be changed"', "Bewertung,Bestwertung,Änderbar"),
    ("Participant ", "Teilnehmer/in"),
    ("30.00", '"30,00"'),
)


@pytest.mark.parametrize(
    ("content", "first", "key"),
    [
        (GERMAN_WORKSHEET, Student("zoe@example.edu", "Zoë Sample"), "4711"),
        (
            "Identifier,Status,Grade,Maximum Grade,Grade can be changed\n"
            "Participant 4711,,,30.00,Yes\nParticipant 4712,,,30.00,Yes",
            Student("4711", "Participant 4711"),
            "4711",
        ),
        (
            edited("moodle-gradebook.csv", ('"Last name"', "Surname")),
            Student("00231234", "Zoë Sample"),
            None,
        ),
        (
            edited(
                "moodle-gradebook.csv",
                ('"First name","Last name","ID number"', "Etunimi,Sukunimi,ID-Nummer"),
                ("Real", "Punkte"),
                ("Last downloaded from this course", "Zuletzt geladen"),
            ),
            Student("00231234", "Zoë Sample"),
            None,
        ),
        (
            "LastName;FirstName;ID;SIS Login ID;Section\n    Points Possible;;;;\n"
            "Sample;Zoë;48213;zsample;A\nTest;Bo;48214;btest;A\nStudent;Test;9;0f;A",
            Student("zsample", "Zoë Sample"),
            "48213",
        ),
        (
            'Student,ID,Section\n"Sample, Zoë",48213,A\n"Test, Bo",48214,A',
            Student("48213", "Sample, Zoë"),
            "48213",
        ),
    ],
)
def test_other_forms_of_the_exports(tmp_path, content, first, key):
    zoe, _ = read(tmp_path, content)
    assert zoe == first and next(iter(zoe.keys.values()), None) == key


def test_a_student_without_a_number_does_not_change_the_ids_of_the_rest(tmp_path):
    students = read(tmp_path, edited("canvas.csv", ("00231235", "")))
    assert [student.id for student in students] == ["00231234", "btest"]
    assert "so the id is btest" in open_roster(tmp_path / "roster.csv").account[1]


def test_id_and_name_go_before_every_other_heading(tmp_path):
    content = "Student number,id,First name,name\n1,a,Zoë,Zoë Sample"
    assert read(tmp_path, content) == [Student("a", "Zoë Sample")]


def test_options_overrule_the_columns_and_the_encoding(tmp_path):
    canvas = ROSTERS / "canvas.csv"
    assert open_roster(canvas, "sis login id").students[0].id == "zsample"
    with pytest.raises(ClassroomError, match="columns Nr and name.*SIS User ID"):
        open_roster(canvas, "Nr")
    path = tmp_path / "roster.csv"
    path.write_bytes("Kod,Imię,Nazwisko\n1,Łucja,Próbna".encode("cp852"))
    roster = open_roster(path, "Kod", ["Imię", "Nazwisko"], "cp852")
    assert roster.students == [Student("1", "Łucja Próbna")]
    with pytest.raises(ClassroomError, match="cannot be read as utf-8"):
        open_roster(path, encoding="utf-8")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=1, max_size=8),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_never_taken_for_something_else(tmp_path_factory, name, encoding):
    content = f"id,name\n1,{name}\n".encode(encoding)
    students = read(tmp_path_factory.getbasetemp(), content)
    assert students == [Student("1", unicodedata.normalize("NFC", name))]


@pytest.mark.parametrize("end", [b"\r\n", b"\n", b"\r"])
def test_the_ends_of_lines_do_not_change_the_encoding(tmp_path, end):
    content = (ROSTERS / "excel-on-windows.csv").read_bytes().replace(b"\r\n", end)
    assert read(tmp_path, content)[0].name == "Zoë Sample"
