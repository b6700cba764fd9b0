"""Turns a Matplotlib figure into a picture with a caption and alternative text."""

import base64
import io
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from timemarch.display.jupyter import HTML, display

CSS_DPI = 100
STILL_DPI = 170
FRAME_DPI = 110
IMAGE_STYLE = "max-width:100%;height:auto;border-radius:4px"
FIGURE_STYLE = "margin:0.5em 0;text-align:left"
CAPTION_STYLE = "font-size:0.9em;margin:0.4em 0 0;text-align:left;max-width:46em"


def pixels(figure: Figure, dpi: float) -> Image.Image:
    """Render `figure` once, and take it out of pyplot's care."""
    plt.close(figure)
    figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    size = canvas.get_width_height(physical=True)
    return Image.frombuffer("RGBA", size, canvas.buffer_rgba()).convert("RGB")


def encoded(image: Image.Image, format: str = "webp", **options: Any) -> bytes:
    """The bytes of `image` as a file."""
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def data_address(webp: bytes) -> str:
    """An address that holds the picture itself, so that a page needs no other file."""
    return "data:image/webp;base64," + base64.b64encode(webp).decode("ascii")


def css_width(figure: Figure) -> int:
    """The width at which a page shows `figure`, in pixels."""
    return round(figure.get_figwidth() * CSS_DPI)


def image_tag(address: str, alt: str, width: int) -> str:
    """An HTML image that shrinks with the page."""
    size = f'width="{width}" style="{IMAGE_STYLE}"'
    return f'<img src="{address}" alt="{escape(alt)}" {size}>'


def numbered(caption: str, number: str | None) -> str:
    """A caption as HTML, after the figure's number if any; the text stays text."""
    label = f"<b>Figure {escape(str(number))}.</b> " if number else ""
    return label + escape(caption)


def caption_tag(caption: str, number: str | None = None) -> str:
    """An HTML caption."""
    text = numbered(caption, number)
    return f'<figcaption style="{CAPTION_STYLE}">{text}</figcaption>'


def show(
    figure: Figure, caption: str, alt: str | None = None, *, number: str | None = None
) -> None:
    """Display a figure.

    Args:
        figure: A Matplotlib figure.
        caption: The answer that the figure gives.
        alt: What the figure looks like, for a reader who cannot see it.
        number: The figure's number, such as "2.3", to stand before the caption.

    >>> figure, ax = plt.subplots()
    >>> lines = ax.plot([0, 1, 2, 3], [0, 1, 4, 9])
    >>> show(figure, "The distance grows as the square of the time.")
    <IPython.core.display.HTML object>
    """
    if not isinstance(figure, Figure):
        raise TypeError(f"figure must be a Matplotlib figure, not {figure!r:.60}")
    image = pixels(figure, STILL_DPI)
    webp = encoded(image, lossless=True, method=2, quality=40)
    if len(webp) > 90_000:  # dense pictures shrink a lot for an invisible loss
        webp = min(webp, encoded(image, quality=85, method=2), key=len)
    picture = image_tag(data_address(webp), alt or caption, css_width(figure))
    inside = picture + caption_tag(caption, number)
    display(HTML(f'<figure class="timemarch" style="{FIGURE_STYLE}">{inside}</figure>'))
