"""What is particular to each learning platform, as data.

Moodle's and Canvas's rows follow their source; docs/grading.md names the files.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    """A platform's files. Each pattern is a regular expression; "" stands for none.

    Attributes:
        download: The start of a submission's name. Its groups are the student's
            or the group's `name`, the platform's own `key` or the `login`, a `date`,
            `late`, and the `anonymous` id.
        other_downloads: Starts that an ordinary file name can have too, and that count
            only if the roster confirms them.
        extra_files: The paths of files that the platform adds to a download.
        feedback: The end of a feedback file's name, which starts as the download's.
        feedback_start: That start, from the roster alone.
        keys_may_be_ids: Whether lecturers use its own numbers as ids.
        numbers_groups: Whether a group's file has the group's number as its key, which
            may equal a student's. Otherwise it has the number of one of the members.
    """

    name: str
    download: str
    other_downloads: tuple[str, ...] = ()
    extra_files: str = ""
    feedback: str = ""
    feedback_start: str = ""
    keys_may_be_ids: bool = False
    numbers_groups: bool = False


@dataclass(frozen=True)
class Layout:
    """A kind of roster, which is also the layout in which marks are imported.

    Attributes:
        signature: Patterns of which each matches one of its headings.
        marks: Matches the heading of a column for marks; a group is its maximum.
        key: The heading of the platform's own number.
        maximum: The heading of the column, or the label of the row, with the maximum.
        status: The heading of a column that says whether work was late or a draft.
        dummy: The name of a student whom the platform invents.
        prefix: What the platform puts before each id.
    """

    name: str
    platform: Platform | None = None
    signature: tuple[str, ...] = ()
    marks: str = ""
    key: str = ""
    maximum: str = ""
    status: str = ""
    dummy: str = ""
    prefix: str = ""


MOODLE = Platform(
    "Moodle",
    r"(?P<name>.+?)(?:_(?P<key>\d+))?_assignsubmission_[a-z]+(?:_|$)",
    numbers_groups=True,
    feedback="feedback.html",
    feedback_start="{name}_{key}_assignsubmission_file_",
)
CANVAS = Platform(
    "Canvas",
    r"(?:(?P<name>[^\d_]+)_)??(?P<late>(?i:late)_)?"
    r"(?:anon_(?P<anonymous>[A-Za-z\d]{5})|(?<=_)(?P<key>\d+))_\d+_",
    other_downloads=(
        r"(?P<name>.+?)_(?P<late>(?i:late)_)?(?P<key>\d+)_\d+_",
        r"(?P<name>.+?_\d+)_(?P<late>(?i:late)_)?(?P<key>\d+)_\d+_",
    ),
    # Canvas shows the file under the name of the notebook that it answers.
    feedback="feedback.ipynb",
    keys_may_be_ids=True,
)
BLACKBOARD = Platform(
    "Blackboard",
    r".+?_(?P<login>.+)_attempt_(?P<date>\d{4}(?:-\d\d){5})_?",
    extra_files=r".+_attempt_\d{4}(?:-\d\d){5}\.txt",
)
BRIGHTSPACE = Platform(
    "Brightspace",
    r"\d+-\d+ - (?P<name>.+?) ?- (?P<date>[^-]*\d{4}[^-]*?)(?: - |$)",
    extra_files=r"(?:[^/]+\.zip/)?index\.html",
)
PLATFORMS = (MOODLE, BLACKBOARD, BRIGHTSPACE, CANVAS)  # the loosest pattern last

WORKSHEET = Layout(
    "Moodle's grading worksheet",
    MOODLE,
    signature=(r"Grade can be changed",),
    marks=r"Grade",
    key="Identifier",
    maximum="Maximum Grade",
    status="Status",
)
LAYOUTS = (
    WORKSHEET,
    Layout(
        "Moodle's gradebook",
        MOODLE,
        signature=(r"Last downloaded from this course|.+:.+\(Real\)",),
        marks=r"(?!.* total ?\()[^|]+\(Real\)",
    ),
    Layout(
        "Canvas's gradebook",
        CANVAS,
        signature=("Student|LastName", "ID", "Section"),
        marks=r".+\(\d+\)",
        key="ID",
        maximum="Points Possible",
        dummy="Student, Test",
    ),
    Layout(
        "Blackboard's Grade Center",
        BLACKBOARD,
        signature=(r".+\| ?\d+|Last Access", "Username"),
        marks=r".+?(?:\[Total Pts: ?(?:up to )?([\d.,]+)[^]]*\] ?)?\| ?\d+",
    ),
    Layout(
        "Brightspace's grades",
        BRIGHTSPACE,
        signature=("End.?of.?Line.?Indicator",),
        marks=r".+ Points Grade(?: <.*Max ?Points:([\d.,]+).*>)?",
        prefix="#",
    ),
)
PLAIN = Layout("a list of students")

# Headings are compared without case, accents and punctuation. The best is first.
NUMBER_HEADINGS = (
    "SIS User ID", "OrgDefinedId", "ID number", "Student number", "Student ID",
    "Student ID number", "Student no", "Student nr", "Matriculation number",
    "Registration number", "Candidate number", "Matrikelnummer", "Matrikelnr",
    "ID-Nummer", "Numéro d'identification", "Numéro étudiant", "Número de ID",
    "Studentnummer", "Matricola", "学号",
)  # fmt: skip
LOGIN_HEADINGS = ("ID", "Username", "SIS Login ID", "Login", "User ID", "NetID")
EMAIL_HEADINGS = (
    "Email address", "Email", "E-Mail-Adresse", "Adresse de courriel",
    "Dirección de correo",
)  # fmt: skip
NAME_HEADINGS = (
    "Name", "Full name", "Student name", "Student", "Vollständiger Name",
    "Nom complet", "Nombre completo", "姓名",
)  # fmt: skip
GIVEN_NAME_HEADINGS = (
    "First name", "Given name", "Forename", "Vorname", "Prénom", "Nombre", "Voornaam",
)  # fmt: skip
FAMILY_NAME_HEADINGS = (
    "Last name", "Surname", "Family name", "Nachname", "Nom de famille", "Nom",
    "Apellido(s)", "Achternaam",
)  # fmt: skip
GROUP_HEADINGS = ("Group", "Group name", "Submission group", "Team")
SUMMARY_LABELS = (
    "Total", "Totals", "Sum", "Average", "Mean", "Overall average", "Summe", "Gesamt",
    "Mittelwert", "Moyenne", "Promedio", "Totaal", "合计",
)  # fmt: skip
DRAFT_STATUS = re.compile(
    "draft|entwurf|brouillon|borrador|kladwerk|bozza|rascunho|草稿|下書き|مسودة", re.I
)
NO_SUBMISSION_STATUS = re.compile(
    "no submission|keine abgabe|pas de travail|sin entrega|geen ingestuurde", re.I
)
LATE_STATUS = re.compile(r"\b(?:late|laat|(?:re)?tarde?|atrasado)\b|spät", re.I)
