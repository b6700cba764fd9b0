import pytest

from timemarch_grader.intake.owners import Owners
from timemarch_grader.intake.roster import Student

NAMES = {
    "1": "Zoë Müller",
    "12": "李华",
    "0012": "Ana de Souza",
    "ab-7": "Kim Lee",
    "ab-8": "Kim Lee",
}
OWNERS = Owners([Student(*row) for row in NAMES.items()], "1-decay")


@pytest.mark.parametrize(
    ("path", "ids"),
    [
        ("12/1-decay.ipynb", ["12"]),
        ("week 1/0012/drafts/Untitled.ipynb", ["0012"]),
        ("1-decay_12.ipynb", ["12"]),
        ("0012_1-decay (1).ipynb", ["0012"]),
        ("AB-7.ipynb", ["ab-7"]),
        ("Zoe Muller - homework.ipynb", ["1"]),
        ("李华_1_assignsubmission_file/1-decay.ipynb", ["12"]),
        ("Müller Zoë_12_assignsubmission_file_1-decay.ipynb", ["1"]),
        ("Kim Lee_55_assignsubmission_file_/ab-8.ipynb", ["ab-8"]),
        ("Kim Lee_55_assignsubmission_file_/1-decay.ipynb", ["ab-7", "ab-8"]),
        ("Some One_12_assignsubmission_file_/1-decay.ipynb", []),
        ("desouzaana_LATE_4411_98765_1-decay-2.ipynb", ["0012"]),
        ("lihua_12_98765_1-decay.ipynb", ["12"]),
        ("1-decay.ipynb", []),
        ("123/1-decay.ipynb", []),
        ("Task_1_ab-7_attempt_2026-01-12-01-12-01_1-decay.ipynb", ["ab-7"]),
        ("12-1 - Ana de Souza - Oct 12, 2026 101 PM/1-decay.ipynb", ["0012"]),
        ("ab-7 2026-01-12.ipynb", ["ab-7"]),
    ],
)
def test_owner_of_a_path(path, ids):
    assert sorted(student.id for student in OWNERS.of(path)) == ids
