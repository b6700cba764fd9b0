"""The grader's subcommands: `timemarch release` and `timemarch grade`.

The grader's libraries are imported only when one of them runs, so that the other
subcommands and `--help` work without the `classroom` extra.
"""

import argparse
import signal
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from timemarch_grader import ClassroomError

if TYPE_CHECKING:
    from timemarch_grader.intake.roster import Roster


def add_commands(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]",
) -> None:
    """Define `release` and `grade`."""
    release = commands.add_parser(
        "release", help="write a personal notebook for each student"
    )
    grade = commands.add_parser("grade", help="mark a folder or a zip of submissions")
    for command, run in ((release, _release), (grade, _grade)):
        command.add_argument(
            "master", type=Path, metavar="MASTER", help="the master notebook"
        )
        command.add_argument(
            "--roster",
            type=Path,
            required=True,
            help="a platform's export, or CSV or Excel with id and name columns",
        )
        command.add_argument(
            "--out", type=Path, required=True, metavar="DIR", help="where to write"
        )
        command.add_argument(
            "--id-column", metavar="HEADING", help="the roster's column of ids"
        )
        command.add_argument(
            "--name-column",
            action="append",
            default=[],
            metavar="HEADING",
            help="its column of names; twice for a name in two columns",
        )
        command.add_argument("--encoding", help="its encoding, such as cp1252")
        command.add_argument(
            "--seconds",
            type=_positive,
            default=20,
            help="processor time for each cell (20)",
        )
        command.add_argument(
            "--megabytes",
            type=_positive,
            default=2000,
            help="memory for each submission (2000)",
        )
        command.set_defaults(run=partial(_with_extra, run))
    release.add_argument(
        "--shared",
        action="store_true",
        help="write one notebook, into which each student types their id",
    )
    grade.add_argument(
        "submissions", type=Path, metavar="SUBMISSIONS", help="a folder or a zip"
    )
    grade.add_argument(
        "--jobs", type=_positive, help="submissions at a time (one for each core)"
    )
    grade.add_argument(
        "--due", type=_deadline, metavar="DATE", help='such as "2026-10-05 17:00"'
    )
    grade.add_argument(
        "--groups",
        type=Path,
        metavar="FILE",
        help="who is in which group, such as Canvas's export of a group set",
    )
    grade.add_argument(
        "--no-sandbox",
        action="store_true",
        help="run students' code with your own rights; the reports record it",
    )
    grade.add_argument(
        "--marks-column",
        metavar="WORDS",
        help="from the heading of the roster's column for these marks",
    )


def _with_extra(
    run: Callable[[argparse.Namespace], None], options: argparse.Namespace
) -> None:
    try:
        run(options)
    except ModuleNotFoundError as error:
        raise ClassroomError(
            f"this command needs {error.name}. In the course's folder run: "
            'pip install -e ".[classroom]"'
        ) from None


def _roster(options: argparse.Namespace) -> "Roster":
    from timemarch_grader.intake.roster import open_roster

    return open_roster(
        options.roster, options.id_column, options.name_column, options.encoding
    )


def _release(options: argparse.Namespace) -> None:
    from timemarch_grader import privacy, release
    from timemarch_grader.intake.master import read_master
    from timemarch_grader.running.supervisor import Limits

    master, roster, out = read_master(options.master), _roster(options), options.out
    students = roster.students
    print(*roster.account, sep="\n")
    privacy.require_unpublished(roster.path, *[out] * (not options.shared))
    privacy.keep_out_of_git([roster.path], print)
    limits = Limits(options.seconds, options.megabytes)
    release.require_gradable(master, students[0].id, limits)
    if options.shared:
        path, example = release.release_shared(master, out), students[0].id
        print(f"Wrote {path}. Tell the class which id to type in, such as {example}.")
        return
    privacy.make_private_folder(out)
    names = [release.zip_name(master), *(student.file_name for student in students)]
    privacy.keep_out_of_git([out / name for name in names], print)
    paths = release.release(master, students, out)
    print(f"Wrote {len(paths)} notebooks into {out}.")
    if roster.is_for_group_work:
        print("Moodle takes no personal files for groups: hand out a --shared copy.")
    elif archive := release.release_as_zip(master, students, out):
        print(
            f"Upload {archive} as feedback files, and each student gets their own, "
            "unless the grade is hidden or a marking workflow is on. For `grade`, "
            "export the worksheet again."
        )


def _grade(options: argparse.Namespace) -> None:
    from timemarch_grader import privacy
    from timemarch_grader.batch import grade
    from timemarch_grader.intake.groups import with_groups
    from timemarch_grader.running.supervisor import Limits

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    roster = _roster(options)
    if options.groups:
        roster = with_groups(roster, options.groups)
        privacy.require_unpublished(options.groups)
        privacy.keep_out_of_git([options.groups], print)
    results = grade(
        options.master,
        options.submissions,
        roster,
        options.out,
        Limits(options.seconds, options.megabytes),
        options.jobs,
        due=options.due,
        marks_column=options.marks_column,
        use_sandbox=not options.no_sandbox,
    )
    counts = Counter(marks.status.partition(":")[0] for marks in results.values())
    summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    print(f"{len(results)} students: {summary}. See {options.out / 'grades.xlsx'}.")


def _deadline(text: str) -> datetime:
    """The last moment of a day, or of a minute."""
    minute = text.replace("T", " ") if ":" in text else f"{text} 23:59"
    try:
        return datetime.strptime(minute, "%Y-%m-%d %H:%M").replace(second=59)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f'must be like "2026-10-05 17:00", not {text!r}'
        ) from None


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(
            f"must be a positive whole number, not {text!r}"
        )
    return int(text)
