"""`explore`: sliders that are live in Jupyter and precomputed in the built book."""

import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterable
from html import escape
from numbers import Integral, Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from timemarch.display import figures, player
from timemarch.display.jupyter import HTML, display, widgets

STATIC_SWITCH = "TIMEMARCH_STATIC"


class Slider:
    """The stops of one control.

    Args:
        values: Every value that the control can take.
        start: The value shown first; among numbers the nearest stop is taken.
        label: The control's name, with its unit; by default the keyword's.
        format: How to write a number, such as ".2f".

    >>> Slider([0.05, 0.1, 0.2], start=0.1, label="step (s)", format=".2f").texts
    ['0.05', '0.10', '0.20']
    """

    def __init__(
        self,
        values: Iterable[Any],
        start: Any = None,
        label: str | None = None,
        format: str | None = None,
    ) -> None:
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"a control must list its values, not be {values!r:.60}")
        self.values = [v.item() if isinstance(v, np.generic) else v for v in values]
        if len(self.values) < 2:
            raise ValueError("a control needs at least two values")
        self.label = label
        self.texts = [_text(value, format) for value in self.values]
        self.start = 0 if start is None else self._position_of(start)

    def _position_of(self, value: Any) -> int:
        if value in self.values:
            return self.values.index(value)
        if all(isinstance(v, Real) for v in [value, *self.values]):
            return int(np.argmin(np.abs(np.array(self.values) - value)))
        raise ValueError(f"start = {value!r} is not among the control's values")


def _text(value: Any, spec: str | None) -> str:
    if isinstance(value, Real) and (spec or not isinstance(value, Integral)):
        return format(value, spec or ".4g")
    return str(value)


def explore(draw: Callable[..., Any], /, **controls: Any) -> None:
    """Show a figure with one slider for each control.

    Args:
        draw: Takes the controls by name and returns a Matplotlib figure. Its
            docstring becomes the caption and the alternative text.
        controls: Each is a `Slider`, or just the values to move through. The built
            book draws every combination, so there may be at most 400. A string
            given as `number`, such as "2.3", is the figure's number and no control.

    >>> def draw(h):
    ...     "Euler's method overshoots once the step is longer than 1."
    ...     figure, ax = plt.subplots()
    ...     ax.plot((1 - h) ** np.arange(8))
    ...     return figure
    >>> explore(draw, h=[0.5, 1.0, 1.5])  # doctest: +ELLIPSIS
    VBox(...)
    """
    is_numbered = isinstance(controls.get("number"), str)
    number = controls.pop("number") if is_numbered else None
    if not controls:
        raise ValueError("explore needs a control, as in explore(draw, h=[0.1, 0.2])")
    sliders = {name: _as_slider(name, control) for name, control in controls.items()}
    description = " ".join(
        (inspect.getdoc(draw) or "A figure that follows the sliders.").split()
    )
    if os.environ.get(STATIC_SWITCH) == "1":
        display(HTML(precomputed(draw, sliders, description, number)))
    else:
        display(live(draw, sliders, description, number))


def _as_slider(name: str, control: Any) -> Slider:
    try:
        return control if isinstance(control, Slider) else Slider(control)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None


def _drawn(draw: Callable[..., Any], values: dict[str, Any]) -> Figure:
    """The figure that `draw` returns or leaves in pyplot; no other stays open."""
    before = set(plt.get_fignums())
    try:
        result = draw(**values)
        if isinstance(result, Figure):
            return result
        if set(plt.get_fignums()) - before:
            return plt.gcf()
        raise TypeError("draw must return a Matplotlib figure, and not call plt.show()")
    except Exception as error:
        error.add_note(f"The controls were {values}.")
        raise
    finally:
        for opened in set(plt.get_fignums()) - before:
            plt.close(opened)


def precomputed(
    draw: Callable[..., Any],
    sliders: dict[str, Slider],
    description: str,
    number: str | None = None,
) -> str:
    """HTML that holds a frame for every combination of the sliders' stops."""
    count = math.prod(len(slider.values) for slider in sliders.values())
    if count > player.MOST_FRAMES:
        raise ValueError(
            f"the controls have {count:,} combinations, and a page holds at most "
            f"{player.MOST_FRAMES}: give them fewer values"
        )
    frames = []
    for values in itertools.product(*(slider.values for slider in sliders.values())):
        figure = _drawn(draw, dict(zip(sliders, values)))
        frames.append(player.frame(figure))
    tracks = [
        player.Track(s.label or name, s.texts, s.start) for name, s in sliders.items()
    ]
    return player.player(
        frames, tracks, description, figures.css_width(figure), number=number
    )


def live(
    draw: Callable[..., Any],
    sliders: dict[str, Slider],
    description: str,
    number: str | None = None,
) -> widgets.VBox:
    """Widgets that call `draw` on every move.

    The first call is made here and not in a callback, so its error fails the cell.
    """
    handles = {
        name: widgets.SelectionSlider(
            options=[(text, i) for i, text in enumerate(slider.texts)],
            value=slider.start,
            description=slider.label or name,
            style={"description_width": "initial"},
            layout={"width": "32em", "max_width": "100%"},
        )
        for name, slider in sliders.items()
    }
    picture, caption = widgets.HTML(), widgets.HTML()

    def redraw() -> None:
        values = {name: sliders[name].values[h.value] for name, h in handles.items()}
        figure = _drawn(draw, values)
        width = figures.css_width(figure)
        picture.value = figures.image_tag(player.frame(figure), description, width)
        style = "line-height:1.4;max-width:50em"
        caption.value = (
            f'<p style="{style}">{figures.numbered(description, number)}</p>'
        )

    def on_move(change: Any) -> None:
        try:
            redraw()
        except Exception as error:
            # Jupyter hides a callback's traceback in its log, so say it in place too.
            caption.value = f'<b role="alert">draw failed: {escape(repr(error))}</b>'
            raise

    redraw()
    for handle in handles.values():
        handle.observe(on_move, "value")
    return widgets.VBox([*handles.values(), picture, caption])
