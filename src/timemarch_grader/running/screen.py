"""IPython without a screen: what a cell would show is kept, up to a limit."""

import base64
import io
import json
import sys
import warnings

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from traitlets.config import Config

from timemarch_grader import Json
from timemarch_grader.running.outcomes import LimitReached

KEPT_CHARACTERS = 20_000
KEPT_BYTES = 3_000_000  # of a cell's pictures and tables


class Screen(io.TextIOBase):
    """Keeps outputs as a notebook does, and stops a cell that prints too much."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.clear(keep=False)

    def clear(self, keep: bool) -> None:
        """Start on another cell."""
        self.keep, self.count, self.size = keep, 0, 0
        self.outputs: list[Json] = []

    def write(self, text: str) -> int:
        if self.keep and self.count < KEPT_CHARACTERS:
            if not self.outputs or "text" not in self.outputs[-1]:
                self.outputs.append({"text": ""})
            self.outputs[-1]["text"] += text[: KEPT_CHARACTERS - self.count]
        self.count += len(text)
        if self.count > self.limit:
            raise LimitReached(f"printed more than {self.limit:,} characters")
        return len(text)

    def show(self, data: dict[str, object]) -> None:
        """Keep one display, given in each of its media types."""
        if self.keep and self.size < KEPT_BYTES:
            texts = {
                kind: base64.b64encode(v).decode() if isinstance(v, bytes) else v
                for kind, v in data.items()
                if isinstance(v, str | bytes)
            }
            self.size += len(json.dumps(texts)) + 20
            too_much = {"text/plain": "[The rest is too large to show.]"}
            self.outputs.append({"data": texts if self.size < KEPT_BYTES else too_much})

    def show_figures(self) -> None:
        """Keep and close the open figures, as Jupyter does after each cell."""
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            try:
                for number in pyplot.get_fignums()[:20] if self.keep else []:
                    file = io.BytesIO()
                    pyplot.figure(number).savefig(file, format="png", dpi=90)
                    self.show({"image/png": file.getvalue()})
            finally:
                pyplot.close("all")


class Compiler(CachingCompiler):
    """Gives code the name of its cell, by which a traceback is read."""

    cell = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return f"<cell {self.cell}>"


class Publisher(DisplayPublisher):
    """Sends `display` to the shell's screen."""

    def publish(self, data: dict[str, object], *args: object, **kwargs: object) -> None:
        self.shell.screen.show(data)


class LastValue(DisplayHook):
    """Sends the value of a cell's last line to the shell's screen."""

    def __call__(self, result: object = None) -> None:
        if result is not None:
            display(result)


class Shell(InteractiveShell):
    """IPython, for a notebook's magics."""

    screen: Screen

    def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
        return None, "agg"

    def showtraceback(self, *args: object, **kwargs: object) -> None:
        """The outcome carries the error."""

    showsyntaxerror = showindentationerror = showtraceback


def start_shell(screen: Screen, names: dict[str, object] | None = None) -> Shell:
    """The one shell of this process, with its displays going to `screen`."""
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    shell = Shell.instance(
        config=Config(HistoryManager={"enabled": False}),
        user_ns=names,
        compiler_class=Compiler,
        display_pub_class=Publisher,
        displayhook_class=LastValue,
    )
    shell.screen = screen
    return shell
