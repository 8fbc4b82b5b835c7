"""What a reader does: search, change language, unfold a solution, download."""

import nbformat
import pytest


def test_on_a_phone_a_reader_opens_the_contents_changes_language_and_searches(visit):
    page = visit("book/en/index.html", 375)
    page.locator(".primary-toggle:visible").click()
    page.locator("dialog[open] a[href='scaling.html']").click()
    page.click(".twin-link")
    page.wait_for_url("**/book/zh/scaling.html")
    page.locator(".article-header-buttons .search-button").click()
    page.keyboard.type("掩码")
    page.keyboard.press("Enter")
    page.wait_for_url("**/book/zh/search.html?q=*")
    assert page.locator("#search-hits a").first.get_attribute("href").startswith("attention-matrix")


def test_without_scripts_a_solution_unfolds_and_the_notebook_downloads(visit):
    page = visit("book/en/scaling.html", java_script_enabled=False)
    solution = page.locator("details.solution").first
    assert not solution.locator("p").first.is_visible()
    solution.locator("summary").first.click()
    assert solution.locator("p").first.is_visible()
    with page.expect_download() as download:
        page.click(".notebook-link")
    assert download.value.suggested_filename == "scaling.ipynb"
    nbformat.validate(nbformat.read(download.value.path(), 4))


@pytest.mark.parametrize("width", [1280, 375])
def test_the_keyboard_opens_a_claims_fold_whose_control_takes_no_line(visit, width):
    page = visit("book/en/encoder-stack.html", width, java_script_enabled=False)
    claim = page.locator("#stack-chains-blocks")
    control, source = claim.locator("> details > summary"), claim.locator(".claim-source pre").first
    assert control.bounding_box()["y"] <= claim.locator(".claim-level").bounding_box()["y"]
    assert "Details" in claim.aria_snapshot() and not source.is_visible()
    control.press("Enter")
    assert source.is_visible() and "def stack_chains_blocks" in source.inner_text()
