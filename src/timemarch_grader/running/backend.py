"""A Matplotlib backend whose `show` hands the figures to the worker's screen."""

from typing import Any

from IPython.core.getipython import get_ipython
from matplotlib.backends.backend_agg import FigureCanvasAgg

FigureCanvas = FigureCanvasAgg


def show(*args: Any, **kwargs: Any) -> None:
    """`plt.show`, after which the next plot starts a new figure, as in Jupyter."""
    if screen := getattr(get_ipython(), "screen", None):
        screen.show_figures()
