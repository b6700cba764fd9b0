"""Runs a notebook for the site, and keeps its outputs for as long as they hold."""

import hashlib
import json
import os
import sys
import threading
import time
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

import timemarch

PACKAGE = Path(timemarch.__file__).parent
PAGES = (".ipynb", ".md")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _contents(files: list[Path]) -> list[tuple[str, bytes]]:
    return [(file.name, file.read_bytes()) for file in sorted(files) if file.is_file()]


def environment_key(root: Path) -> str:
    """Changes with Python, the package, the pins and any installed library."""
    package = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.js")]
    # Merely importing setuptools puts its private copies of libraries on the path.
    path = [folder for folder in sys.path if Path(folder).name != "_vendor"]
    installed = metadata.distributions(path=path)
    libraries = sorted((d.name or "", d.version) for d in installed)
    files = _contents([*package, root / "requirements.txt"])
    return _digest(sys.version, libraries, files)


@dataclass
class Run:
    """One notebook, and the file that keeps the outputs of its last good run."""

    notebook: NotebookNode
    folder: Path
    kept: Path
    environment: str

    def __post_init__(self) -> None:
        self.code = [cell for cell in self.notebook.cells if cell.cell_type == "code"]
        # The prose is left out, so that mending a sentence runs nothing.
        cells = [(cell.source, cell.metadata.get("tags")) for cell in self.code]
        # A notebook may import a module, or read data, that lies beside it.
        beside = [f for f in self.folder.glob("[!.]*") if f.suffix not in PAGES]
        kernel = self.notebook.metadata.get("kernelspec")
        self.key = _digest(self.environment, kernel, cells, _contents(beside))
        self.seconds = 0.0

    def restore(self) -> bool:
        """Fill in the kept outputs, if they are current."""
        if not self.kept.exists():
            return False
        record = json.loads(self.kept.read_bytes())
        if record["key"] != self.key:
            return False
        for cell, outputs in zip(self.code, record["outputs"]):
            cell.outputs = nbformat.from_dict(outputs)
        self.notebook.metadata.update(nbformat.from_dict(record["metadata"]))
        return True

    def execute(self, timeout: int, allow_errors: bool, stop: threading.Event) -> str:
        """Run the cells. Return what went wrong, or keep the outputs and return ""."""

        def stop_if_asked(**details: object) -> None:
            if stop.is_set():
                raise InterruptedError

        client = NotebookClient(
            self.notebook,
            timeout=timeout,
            allow_errors=allow_errors,
            record_timing=False,
            resources={"metadata": {"path": self.folder}},
            on_cell_start=stop_if_asked,
        )
        start = time.perf_counter()
        try:
            # The cores are taken by other notebooks, so threads would only collide.
            client.execute(env={"OPENBLAS_NUM_THREADS": "1", **os.environ})
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            return str(error)
        finally:
            self.seconds = time.perf_counter() - start
        self._keep()
        return ""

    def _keep(self) -> None:
        found = self.notebook.metadata
        record = {
            "key": self.key,
            "outputs": [cell.outputs for cell in self.code],
            "metadata": {
                k: found[k] for k in ("language_info", "widgets") if k in found
            },
        }
        self.kept.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.kept.with_suffix(".part")
        unfinished.write_text(json.dumps(record), encoding="utf-8")
        unfinished.replace(self.kept)
