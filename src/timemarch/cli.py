"""The `timemarch` command. Each sibling package defines its own subcommands."""

import argparse
import io
import sys
from collections.abc import Sequence

import timemarch_book.commands
import timemarch_grader.commands
from timemarch import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names in any script
    parser = argparse.ArgumentParser("timemarch", description="Marching Through Time.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    timemarch_book.commands.add_commands(commands)
    timemarch_grader.commands.add_commands(commands)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except (timemarch_grader.ClassroomError, OSError) as error:
        print(f"timemarch: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The same command carries on from here.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
