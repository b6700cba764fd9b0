"""The book's subcommand: `timemarch init`."""

import argparse
from pathlib import Path

from timemarch_book.course import lay_out
from timemarch_book.syllabus import CHAPTERS, chapters_in, gaps


def add_commands(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]",
) -> None:
    """Define `init`."""
    init = commands.add_parser(
        "init", help="copy the chapters into a folder of your own"
    )
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument(
        "--chapters",
        metavar="LIST",
        type=_chapters,
        help="take only these, such as 1-6,13,18",
    )
    init.set_defaults(run=_init)


def _chapters(text: str) -> list[int]:
    try:
        return chapters_in(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _init(options: argparse.Namespace) -> None:
    written, kept = lay_out(options.folder, options.chapters)
    for path in kept:
        print(f"Kept your version of {path}.")
    for chapter, missing in gaps(options.chapters or ()).items():
        names = ", ".join(f"{n} ({CHAPTERS[n][0]})" for n in missing)
        print(f"Chapter {chapter} builds on what you have left out: {names}.")
    welcome = options.folder / "book" / "welcome.ipynb"
    print(f'Wrote {len(written)} files. Open them with: jupyter lab "{welcome}"')
