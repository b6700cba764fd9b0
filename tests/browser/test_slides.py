"""The decks as a lecturer opens them: from files, with no network."""

import pytest

from tools import slides
from tools.sync import chapters, labelled

FAULTS = r"""async () => {
  const faults = [];
  for (const [n, slide] of Reveal.getSlides().entries()) {
    Reveal.slide(n, 0, 99);
    for (const image of slide.querySelectorAll("img")) await image.decode();
    fit({ currentSlide: slide });
    const prose = slide.cloneNode(true);
    prose.querySelectorAll("pre, code, script, aside").forEach((part) => part.remove());
    const title = `${n + 1}: ${slide.firstChild.textContent}`;
    if (overflows(slide)) faults.push(`${title} overflows`);
    if (/\$|\\[a-zA-Z([]/.test(prose.textContent)) faults.push(`${title} has raw TeX`);
    if (slide.querySelector("mjx-merror")) faults.push(`${title} has wrong TeX`);
  }
  return faults;
}"""


@pytest.fixture
def show(browser):
    """Opens a deck. Errors, and requests that leave the disk, go into `trouble`."""

    def refuse(route):
        show.trouble.append(route.request.url)
        route.abort()

    def show(path):
        page = context.new_page()
        page.on("pageerror", lambda error: show.trouble.append(str(error)))
        page.on("requestfailed", lambda request: show.trouble.append(request.url))
        page.goto(slides.write(path).as_uri())
        page.wait_for_function("window.Reveal?.isReady?.()")
        return page

    show.trouble = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(120_000)
        context.route(lambda url: url.startswith("http"), refuse)
        yield show


@pytest.mark.parametrize("path", chapters(), ids=lambda path: path.stem)
def test_no_slide_overflows_shows_raw_tex_or_needs_the_network(show, path):
    assert show(path).evaluate(FAULTS) == []
    assert show.trouble == []


def test_those_faults_would_be_found(show):
    page = show(labelled("16", chapters()))
    page.evaluate(
        r"""() => {
          const [, a, b] = document.querySelectorAll(".body");
          a.innerHTML += "<p>line</p>".repeat(40);
          b.innerHTML += "$\\alpha$";
        }"""
    )
    assert [fault.split()[-1] for fault in page.evaluate(FAULTS)] == [
        "overflows",
        "TeX",
    ]


def test_a_slider_moves_and_the_notes_open(show):
    page = show(labelled("16", chapters()))
    page.evaluate(
        "Reveal.slide(Reveal.getSlides().findIndex((s) => s.querySelector('input')))"
    )
    picture = page.locator(".present img")
    before = picture.get_attribute("src")
    page.locator(".present input").press("ArrowRight")
    assert picture.get_attribute("src") != before
    assert page.locator(".present input").count() == 1, "the key turned the slide"
    page.locator(".present h2").click()
    with page.expect_popup() as opened:
        page.keyboard.press("s")
    opened.value.get_by_text("whether the root is outside the circle").wait_for()
