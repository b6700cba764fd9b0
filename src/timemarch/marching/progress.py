"""A progress bar over the time span of a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

NO_BAR: Any = nullcontext(lambda t: None)


@contextmanager
def time_bar(t0: float, t1: float) -> Iterator[Callable[[float], object]]:
    """Yield a function that moves the bar to a given time."""
    from tqdm.auto import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1000, bar_format=layout) as bar:

        def move_to(t: float) -> None:
            bar.set_description_str(f"t = {t:.6g}", refresh=False)
            bar.update(round(1000 * (t - t0) / (t1 - t0 or 1)) - bar.n)

        yield move_to
