"""A figure's number stands before its caption, live and on the site."""

import matplotlib.pyplot as plt
import pytest

import timemarch as tm
from timemarch.display import animation, exploration, figures

NUMBERED = "<b>Figure 2.3.</b> x &lt; 1"


@pytest.fixture
def shown(monkeypatch):
    objects = []
    for module in (animation, exploration, figures):
        monkeypatch.setattr(module, "display", objects.append)
    return objects


def draw(*arguments, **controls):
    """x < 1"""
    return plt.figure(figsize=(1, 1))


def test_every_kind_of_figure_shows_its_number(shown, monkeypatch):
    tm.show(draw(), "x < 1", number="2.3")
    tm.animate(draw(), draw, [0, 1], number="2.3")
    for static in "10":
        monkeypatch.setenv(exploration.STATIC_SWITCH, static)
        tm.explore(draw, h=[1, 2], number="2.3")
    *pages, live = shown
    assert all(NUMBERED in page.data for page in pages)
    assert NUMBERED in live.children[-1].value
    plt.close("all")


def test_a_control_may_still_be_called_number(shown, monkeypatch):
    monkeypatch.setenv(exploration.STATIC_SWITCH, "1")
    tm.explore(draw, number=[1, 2])
    assert 'aria-label="number"' in shown[0].data and "<b>Fig" not in shown[0].data
