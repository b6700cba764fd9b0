"""A Matplotlib backend whose `show` hands the figures to the worker's screen."""

from IPython.core.getipython import get_ipython
from matplotlib.backends.backend_agg import FigureCanvasAgg

FigureCanvas = FigureCanvasAgg


def show(*args: object, **kwargs: object) -> None:
    """`plt.show`, after which the next plot starts a new figure, as in Jupyter."""
    if screen := getattr(get_ipython(), "screen", None):
        screen.show_figures()
