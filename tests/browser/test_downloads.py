"""The links to notebooks and worksheets."""

from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest


@pytest.mark.parametrize(
    ("path", "links"),
    [
        ("en/scaling", [".notebook-link", ".worksheet-link", ".needs-notebook a"]),
        ("zh/teaching", [".worksheets a[download]"]),
    ],
)
def test_from_disk_a_link_saves_its_file_under_its_name(browser, site, path, links):
    with browser.new_page() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address := (site / f"book/{path}.html").as_uri())
        assert [url for url in asked if ".ipynb" in url] == []
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        for link in (page.locator(selector).first for selector in links):
            file = site / url2pathname(urlsplit(link.evaluate("link => link.href")).path)
            with page.expect_download() as saved:
                link.click()
            assert saved.value.suggested_filename == file.name and page.url == address
            assert saved.value.path().read_bytes() == file.read_bytes()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_header_fits_a_small_phone_and_its_menu_has_the_worksheet(visit, language):
    page = visit(f"book/{language}/encoder-stack.html", 320)
    controls = page.locator(".bd-header-article :is(a, button):visible").all()
    boxes = [control.bounding_box() for control in controls]
    edges = [edge for box in boxes for edge in (box["x"], box["x"] + box["width"])]
    assert [0, *edges, 320] == sorted([0, *edges, 320])
    page.click(".page-files-button")
    with page.expect_download() as saved:
        page.click(".worksheet-link")
    assert saved.value.suggested_filename == "encoder-stack-worksheet.ipynb"
