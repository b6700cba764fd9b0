"""A small model of a Moodle assignment: what it exports, and what it accepts.

The rules are those of `mod/assign`: `gradingtable.php`, `classes/downloader.php`,
`feedback/offline/locallib.php` and `feedback/file/importziplib.php`.
"""

import csv
import zipfile
from datetime import datetime, timedelta

DATE = "%A, %d %B %Y, %I:%M %p"
MAXIMUM = 10


class Assignment:
    """`people` has a name and an address by number; `groups` a name and members."""

    def __init__(self, people, groups=None):
        self.people, self.groups = people, groups
        self.now = datetime(2026, 10, 1, 9, 0, 30)
        self.submissions, self.drafts = {}, set()
        self.grades, self.modified, self.feedback = {}, {}, {}

    def _later(self):
        self.now += timedelta(hours=1)
        return self.now

    def _senders(self):
        """By the number in a file's name: a name, and the participants behind it."""
        return self.groups or {n: (name, [n]) for n, (name, _) in self.people.items()}

    def submit(self, number, content, is_draft=False):
        self.submissions[number] = content
        self.drafts |= {number} if is_draft else set()

    def download(self):
        names = {n: name.replace("_", " ") for n, (name, _) in self._senders().items()}
        return {
            f"{names[n].replace('/', '')}_{n}_assignsubmission_file/a.ipynb": content
            for n, content in self.submissions.items()
        }

    def export(self, path):
        rows = []
        for number, (sender, members) in self._senders().items():
            status = "Submitted for grading"
            if number in self.drafts:
                status = "Draft (not submitted)"
            for member in members:
                modified = self.modified.get(member)
                rows.append(
                    {
                        "Identifier": f"Participant {member}",
                        "Full name": self.people[member][0],
                        "Email address": self.people[member][1],
                        "Status": status
                        if number in self.submissions
                        else "No submission",
                        **({"Group": sender} if self.groups else {}),
                        "Grade": self.grades.get(member, ""),
                        "Maximum Grade": f"{MAXIMUM:.2f}",
                        "Grade can be changed": "Yes",
                        "Last modified (grade)": f"{modified:{DATE}}"
                        if modified
                        else "-",
                    }
                )
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return path

    def upload_feedback(self, path):
        """A file for someone without a grade record creates one."""
        now = self._later()
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                _, number, _, _, file = name.split("_", 4)
                for member in self._senders().get(number, ("", []))[1]:
                    self.modified.setdefault(member, now)
                    self.feedback.setdefault(member, {})[file] = archive.read(
                        name
                    ).decode()

    def upload_worksheet(self, path):
        """A mark is skipped if its record is over a minute newer than its row."""
        now = self._later()
        with path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                member = row["Identifier"].removeprefix("Participant ")
                date = row["Last modified (grade)"]
                stated = datetime.min if date == "-" else datetime.strptime(date, DATE)
                recorded = self.modified.get(member, datetime.min)
                is_stale = recorded > stated + timedelta(seconds=60)
                if (
                    row["Grade"]
                    and not is_stale
                    and 0 <= float(row["Grade"]) <= MAXIMUM
                ):
                    self.grades[member], self.modified[member] = (
                        float(row["Grade"]),
                        now,
                    )
