"""What the lecturer must know for a platform to accept the marks."""

from timemarch_grader.intake import platforms
from timemarch_grader.intake.matching import StudentFiles
from timemarch_grader.intake.roster import Roster, Student

_ALLOW_UPDATING = (
    '"Allow updating records that have been modified more recently in Moodle than in '
    'the spreadsheet"'
)


def import_advice(roster: Roster, files: dict[Student, StudentFiles]) -> list[str]:
    """Sentences about this roster and this download."""
    matches = [entry.file.match for own in files.values() for entry in own.entries]
    advice = []
    if roster.columns.layout is platforms.WORKSHEET:
        if sign := _sign_of_age(roster, files):
            advice.append(
                f"{roster.path.name} {sign}. Moodle skips a mark whose record is newer "
                "than the worksheet: export it again, and run this command with it."
            )
        advice.append(
            f"In Moodle, upload the marks before the feedback, and tick "
            f"{_ALLOW_UPDATING}."
        )
    if any(match.anonymous_id for match in matches):
        advice.append(
            "Canvas refuses marks for an anonymous assignment until it is posted: post "
            "it before you import them."
        )
    if teams := sorted({m.team for m in matches if m.team and not m.group}):
        advice.append(
            f"Files are under names that the roster lacks, such as {teams[0]!r}. If "
            "they are groups, only one member of each was graded: give --groups."
        )
    return advice


def _sign_of_age(roster: Roster, files: dict[Student, StudentFiles]) -> str:
    senders = [student for student, own in files.items() if own.entries]
    if early := [s for s in senders if platforms.NO_SUBMISSION_STATUS.search(s.status)]:
        return f"is too old: it lists no submission for {early[0].id}, who has one"
    # A handout that was uploaded as feedback gives each student a date in this column.
    column = roster.columns.of("Last modified (grade)")
    rows = [roster.table.rows[index] for index in roster.rows.values()]
    is_undated = column is not None and all(r[column:][:1] == ["-"] for r in rows)
    if is_undated and not roster.is_for_group_work:
        return "is too old if the handouts went out as feedback: it dates no grade"
    return ""
