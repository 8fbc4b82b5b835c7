"""A chapter as the browser's own Print gives it."""

import io
from unicodedata import normalize

from pypdf import PdfReader

CHAPTER = "book/en/encoder-stack.html"
SCREEN = """() => [
    document.documentElement.dataset.theme,
    ...[...document.querySelectorAll("details")].map((fold) => fold.open),
]"""


def printed(page, **options):
    """The sheets. Printing must leave the screen as it was."""
    before = page.evaluate(SCREEN)
    sheets = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True, **options))).pages
    page.wait_for_function(f"before => `${{({SCREEN})()}}` === `${{before}}`", arg=before)
    return sheets


def drawing(page, **options):
    return [sheet.get_contents().get_data() for sheet in printed(page, **options)]


def test_the_dark_theme_prints_as_the_light_one(visit):
    page = visit(CHAPTER)
    light = {shown: drawing(page, print_background=shown) for shown in (True, False)}
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("html[data-theme=dark][data-mode=auto]")
    assert drawing(page, print_background=True) == light[True]

    page.emulate_media(color_scheme="light")
    page.wait_for_selector("html[data-theme=light]")
    page.locator(".theme-switch-button:visible").click()
    page.wait_for_selector("html[data-theme=dark][data-mode=dark]")
    assert drawing(page, print_background=False) == light[False]


def test_solutions_and_details_print_open_and_code_only_if_the_reader_opened_it(visit):
    page = visit(CHAPTER)

    def squeezed(text):
        return "".join(normalize("NFKC", text).split())  # without ligatures

    def words_of(selector):
        """The longest run of plain words there."""
        runs = page.locator(selector).first.evaluate(
            "node => [...node.childNodes].filter((n) => n.data).map((n) => n.data)"
        )
        return squeezed(max(runs, key=len))

    opened, closed = page.locator(".cell > details.code").all()[:2]
    opened.locator("> summary").click()
    text = "\n".join(sheet.extract_text() for sheet in printed(page))
    for selector in ("details.solution > p", ".claim-scope"):
        assert words_of(selector) in squeezed(text)
    for fold, prints in ((opened, True), (closed, False)):
        last_line = fold.locator("pre").text_content().strip().splitlines()[-1]
        assert (squeezed(last_line) in squeezed(text)) == prints
    assert not {"Code", "</>Code", "Details"} & set(map(squeezed, text.splitlines()))
    assert "MIT" not in text
