"""`animate`: frames that play, pause and scrub, in Jupyter and in the built book."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from timemarch.core import checks
from timemarch.display import figures, player
from timemarch.display.exploration import Slider
from timemarch.display.jupyter import HTML, display


def animate(
    figure: Figure,
    update: Callable[[Any], object],
    frames: Iterable[Any],
    *,
    fps: float = 20,
    label: str = "time (s)",
    format: str = ".2f",
    number: str | None = None,
) -> None:
    """Show `figure` as an animation. It waits for the reader to press Play.

    Args:
        figure: A Matplotlib figure.
        update: Changes the figure to show one value of `frames`. Its docstring
            becomes the caption and the alternative text.
        frames: At most 400 values, usually times.
        fps: Frames for each second of playing.
        label: The name of the position slider.
        format: How to write a value beside it.
        number: The figure's number, such as "2.3", to stand before the caption.

    >>> figure, ax = plt.subplots()
    >>> (ball,) = ax.plot([0, 0], [0, 5], "o")
    >>> def update(t):
    ...     "A ball falls from a height of 5 m."
    ...     ball.set_data([0], [5 - 5 * t**2])
    >>> animate(figure, update, [0, 0.25, 0.5, 0.75, 1], fps=4)
    <IPython.core.display.HTML object>
    """
    if not isinstance(figure, Figure):
        raise TypeError(f"figure must be a Matplotlib figure, not {figure!r:.60}")
    plt.close(figure)
    rate, stops = checks.positive("fps", fps), Slider(frames, format=format)
    if len(stops.values) > player.MOST_FRAMES:
        raise ValueError(
            f"frames has {len(stops.values):,} values; the most is {player.MOST_FRAMES}"
        )
    pictures = []
    for value in stops.values:
        update(value)
        pictures.append(player.frame(figure))
        figure.set_layout_engine("none")  # a layout that is solved anew would jitter
    description = " ".join((inspect.getdoc(update) or "An animation.").split())
    track = player.Track(label, stops.texts)
    display(
        HTML(
            player.player(
                pictures, [track], description, figures.css_width(figure), rate, number
            )
        )
    )
