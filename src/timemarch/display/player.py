"""HTML that moves through precomputed frames, with no kernel and no network."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files

from matplotlib.figure import Figure

from timemarch.display import figures

MOST_FRAMES = 400

_ROW_STYLE = (
    "display:flex;flex-wrap:wrap;align-items:center;gap:0.2em 0.7em;margin:0.2em 0"
)


@dataclass(frozen=True)
class Track:
    """One slider: its name, the text at each of its stops, and where it starts."""

    name: str
    labels: Sequence[str]
    start: int = 0


def frame(figure: Figure) -> str:
    """`figure` as one frame for `player`."""
    image = figures.pixels(figure, figures.FRAME_DPI)
    return figures.data_address(figures.encoded(image, quality=78, method=2))


def player(
    frames: Sequence[str],
    tracks: Sequence[Track],
    description: str,
    width: int,
    fps: float | None = None,
    number: str | None = None,
) -> str:
    """A picture and its sliders. The last track runs fastest through `frames`."""
    shown = 0
    for track in tracks:
        shown = shown * len(track.labels) + track.start
    button = ""
    if fps is not None:
        button = f'<button data-fps="{fps}" style="min-width:4.5em">Play</button>'
    rows = "".join(
        f'<div style="{_ROW_STYLE}">{button}{_slider(track)}</div>' for track in tracks
    )
    data = json.dumps(
        {"frames": list(frames), "labels": [list(t.labels) for t in tracks]}
    )
    script = (files("timemarch.display") / "player.js").read_text(encoding="utf-8")
    return (
        f'<figure class="timemarch timemarch-player" style="{figures.FIGURE_STYLE}">'
        f"{rows}{figures.image_tag(frames[shown], description, width)}"
        f'<span hidden data-frames="{escape(data)}"></span>'
        f"{figures.caption_tag(description, number)}</figure>"
        f"<script>{script}</script>"
    )


def _slider(track: Track) -> str:
    name, label = escape(track.name), escape(track.labels[track.start])
    return (
        f'<span style="min-width:7em">{name}</span>'
        f'<input type="range" min="0" max="{len(track.labels) - 1}" step="1" '
        f'value="{track.start}" aria-label="{name}" aria-valuetext="{label}" '
        'autocomplete="off" style="flex:0 1 18em">'
        f'<span class="timemarch-value">{label}</span>'
    )
