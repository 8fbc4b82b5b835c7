"""Draw the picture at the head of each README, from screenshots of the built site."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw
from playwright.sync_api import Browser

from booktools.browser import NO_CHROMIUM, chromium, find_chromium, serve, settle
from booktools.editions import LOCALES, ROOT, SITE


class View(NamedTuple):
    """A window of this width on a page, with an element at its top."""

    page: str
    element: str
    width: int


VIEWS = (
    View("attention-steps", "#fig-steps-first", 440),
    View("scaling", ":has(+ .cell #dot-variance)", 620),
    View("explore", ".x-stage[aria-busy=false]:has(.x-side)", 370),
)
HEIGHT, GAP, RADIUS = 560, 20, 10  # in the page's pixels
SCALE = 1.2  # the picture's pixels to one of those
GROUND = "#dde6eb"
STYLE = """
    .bd-header-article, #pst-back-to-top, details.code { display: none !important; }
    .x-stepper { position: static !important; }
    html { scroll-padding: 12px !important; }
"""


def screenshot(browser: Browser, folder: str, view: View) -> Image.Image:
    with browser.new_page(
        viewport={"width": view.width, "height": HEIGHT}, device_scale_factor=SCALE
    ) as page:
        page.goto(f"{folder}{view.page}.html")
        settle(page)
        page.add_style_tag(content=STYLE)
        page.locator(view.element).evaluate("one => one.scrollIntoView({ behavior: 'instant' })")
        return Image.open(io.BytesIO(page.screenshot(animations="disabled")))


def side_by_side(shots: Sequence[Image.Image]) -> Image.Image:
    gap = round(GAP * SCALE)
    size = sum(shot.width + gap for shot in shots) + gap, shots[0].height + 2 * gap
    picture, left = Image.new("RGB", size, GROUND), gap
    for shot in shots:
        card = Image.new("L", shot.size)
        ImageDraw.Draw(card).rounded_rectangle((0, 0, *shot.size), RADIUS * SCALE, fill=255)
        picture.paste(shot, (left, gap), card)
        left += shot.width + gap
    return picture


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m booktools.picture", description=__doc__)
    parser.add_argument("site", nargs="?", type=Path, default=SITE, help="default: _build/html")
    parser.add_argument("--lang", choices=list(LOCALES), help="one edition only")
    parser.add_argument("--out", type=Path, default=ROOT / "docs", help="default: docs")
    arguments = parser.parse_args(argv)
    languages = [arguments.lang] if arguments.lang else list(LOCALES)
    for page in (f"book/{language}/{view.page}.html" for language in languages for view in VIEWS):
        if not (arguments.site / page).is_file():
            parser.error(f"{arguments.site} has no {page}; run make book")
    if not find_chromium():
        parser.error(NO_CHROMIUM)
    arguments.out.mkdir(parents=True, exist_ok=True)
    with serve(arguments.site) as url, chromium() as browser:
        for language in languages:
            shots = [screenshot(browser, f"{url}book/{language}/", view) for view in VIEWS]
            file = arguments.out / ("book.webp" if language == "en" else f"book.{language}.webp")
            side_by_side(shots).save(file, quality=80, method=6)
            print(file)
    return 0


if __name__ == "__main__":
    sys.exit(main())
