"""Executes the chapters side by side before Sphinx reads them, and only when needed.

This serves `execute_notebooks: cache`. MyST-NB's own cache runs one notebook at a
time, and keeps its results after the package has changed.
"""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path, PurePosixPath
from typing import Any

import loky
import nbformat
from sphinx.util import logging

from timemarch_book.site.runs import Run, environment_key

logger = logging.getLogger(__name__)


class Chapters:
    """The notebooks of one build, by their document's name."""

    def __init__(self) -> None:
        self.runs: dict[str, Run] = {}

    def execute(self, app: Any, env: Any, *changes: set[str]) -> list[str]:
        """Bring the outputs up to date, and name the pages that must be read again."""
        if app.config.nb_execution_mode != "cache":
            return []
        self.runs = _runs_of(app, env)
        stale = {name: run for name, run in self.runs.items() if not run.restore()}
        logger.info(f"{len(stale)} of {len(self.runs)} notebooks need to be executed")
        _execute_side_by_side(stale, app.config)
        # A build may have been stopped between executing a page and reading it.
        read = getattr(env, "timemarch_keys", {})
        env.timemarch_keys = {name: run.key for name, run in self.runs.items()}
        return [
            n for n, run in self.runs.items() if n in stale or read.get(n) != run.key
        ]

    def supply_outputs(self, app: Any, name: str, source: list[str]) -> None:
        """Let Sphinx read the executed notebook in place of its source."""
        if name in self.runs:
            notebook = self.runs[name].notebook
            notebook.metadata.setdefault("mystnb", {})["execution_mode"] = "off"
            source[0] = nbformat.writes(notebook)


def _runs_of(app: Any, env: Any) -> dict[str, Run]:
    environment, runs = environment_key(Path(app.srcdir)), {}
    excluded = app.config.nb_execution_excludepatterns
    for name in sorted(env.found_docs):
        path = Path(env.doc2path(name))
        is_excluded = any(map(PurePosixPath(path.as_posix()).match, excluded))
        if path.suffix == ".ipynb" and not is_excluded:
            notebook = nbformat.read(path, as_version=4)
            # A notebook that says how it is to be executed is left to MyST-NB.
            if not {"mystnb", "execution"} & notebook.metadata.keys():
                kept = Path(app.doctreedir).parent / ".runs" / f"{name}.json"
                runs[name] = Run(notebook, path.parent, kept, environment)
    return runs


def _execute_side_by_side(runs: dict[str, Run], config: Any) -> None:
    stop, failures = threading.Event(), {}
    settings = config.nb_execution_timeout, config.nb_execution_allow_errors, stop
    pool = ThreadPoolExecutor(loky.cpu_count())
    try:
        names = {
            pool.submit(run.execute, *settings): name for name, run in runs.items()
        }
        for count, future in enumerate(as_completed(names), start=1):
            name = names[future]
            if failure := future.result():
                failures[name] = failure
            outcome = (
                f"{'FAILED after' if failure else 'ran in'} {runs[name].seconds:.1f} s"
            )
            logger.info(f"[{count}/{len(runs)}] {name} {outcome}")
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    for name, failure in failures.items():
        logger.warning("Executing notebook failed: %s", failure, location=name)


def remember_warnings(app: Any, error: BaseException | None) -> None:
    """Have every page read again next time, or a second `-W` build would pass."""
    if error or app._warncount:
        (Path(app.doctreedir) / "environment.pickle").unlink(missing_ok=True)


def remove_reports(app: Any, error: BaseException | None) -> None:
    """MyST-NB saves tracebacks inside the site, where they would be published."""
    shutil.rmtree(Path(app.outdir) / "reports", ignore_errors=True)


def connect(app: Any) -> None:
    """Take part in a build."""
    chapters = Chapters()
    app.connect("env-get-outdated", chapters.execute)
    app.connect("source-read", chapters.supply_outputs)
    app.connect("build-finished", remember_warnings)
    app.connect("build-finished", remove_reports)
