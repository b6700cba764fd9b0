"""Builds the book but executes one chapter only: `make chapter N=4`."""

import subprocess
import sys
from pathlib import Path

import yaml

from tools.sync import BOOK, labelled, notebooks

ROOT = BOOK.parent
OUTPUT = ROOT / "_build" / "chapter"


def main(label: str) -> int:
    """Build the chapter, case study or appendix with this label."""
    chosen = labelled(label, notebooks())
    config = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))
    # The other pages stay in, without outputs, so that links to them are checked.
    config["execute"]["exclude_patterns"] = [p.name for p in notebooks() if p != chosen]
    OUTPUT.mkdir(parents=True, exist_ok=True)
    (OUTPUT / "config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    command = [
        str(Path(sys.executable).with_name("jupyter-book")),
        "build",
        str(ROOT),
        "-W",
        "-q",
        "--all",
    ]
    command += ["--config", str(OUTPUT / "config.yml"), "--path-output", str(OUTPUT)]
    status = subprocess.run(command).returncode
    if status == 0:
        print(f"Open {OUTPUT / '_build/html/book' / chosen.with_suffix('.html').name}")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else ""))
