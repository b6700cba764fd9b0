"""The student's process. It runs the student's cells, and answers the tests' calls.

It never receives a hidden test or a model answer, and nothing it says is a verdict.
"""

import os
import sys

from timemarch_grader.running.boundary.sides import StudentSide
from timemarch_grader.running.screen import Screen, start_shell
from timemarch_grader.running.session import Session
from timemarch_grader.running.start_up import prepare, silence


def main(memory: int, output: int) -> None:
    """Serve the tests' process until it ends."""
    streams, screen = prepare(memory), Screen(output)
    session = Session(start_shell(screen))
    sys.path.append(os.getcwd())  # last, so that no file there hides a library
    sys.stdout = sys.stderr = screen
    silence(2)  # until here, the supervisor shows it if start-up fails
    connection = StudentSide(*streams, session.given)
    connection.export(session.dispatch)
    connection.serve_until_closed()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
