"""Writes the practice version of each master assignment: part of `make sync`.

They are committed, so that building the book needs neither the masters nor nbgrader.
"""

from pathlib import Path

import nbformat

from timemarch_grader.intake.master import read_master
from tools.sync import BOOK

MASTERS = BOOK.parent / "assignments"
PRACTICE_ID = "practice"


def practice_text(master: Path) -> str:
    """The notebook that the site offers for download."""
    return str(nbformat.writes(read_master(master).copy_for(PRACTICE_ID))) + "\n"


def main(masters: Path = MASTERS, folder: Path = BOOK / "practice") -> None:
    """Rewrite the practice notebooks."""
    folder.mkdir(exist_ok=True)
    for master in sorted(masters.glob("*.ipynb")):
        (folder / master.name).write_text(
            practice_text(master), encoding="utf-8", newline="\n"
        )


if __name__ == "__main__":
    main()
