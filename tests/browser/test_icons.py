"""The theme's style sheet is served as it comes, with a font of only the icons in use."""

from importlib.resources import files

THEME = "styles/pydata-sphinx-theme.css"
LOADED = "performance.getEntriesByType('resource').map(e => e.name.split('/').pop())"


def test_the_themes_style_sheet_is_left_as_it_is(site):
    original = files("pydata_sphinx_theme") / "theme/pydata_sphinx_theme/static" / THEME
    assert (site / "_static" / THEME).read_bytes() == original.read_bytes()


def test_the_small_font_serves_and_an_icon_that_it_lacks_is_noticed(visit):
    """The browser then asks for the whole font. The site has none, which fails any other visit."""
    page = visit("book/en/notation.html")
    loaded = page.evaluate(LOADED)
    assert "icons.woff" in loaded and not any(name.startswith("fa-") for name in loaded)
    page.route("**/fa-solid-900.*", lambda route: route.fulfill(body=""))
    with page.expect_request("**/fa-solid-900.woff2"):
        page.evaluate("document.querySelector('.fa-bars').className = 'fa-solid fa-cat'")


def test_the_small_font_needs_no_style_sheet_of_ours(browser, site_url):
    """Without scripts to wait for, a browser may apply the theme's sheet before ours has come."""
    with browser.new_page(java_script_enabled=False) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
        page.route("**/book.css*", lambda route: route.fulfill(body="", content_type="text/css"))
        with page.expect_response("**/icons.woff"):  # a busy machine lays the page out late
            page.goto(f"{site_url}book/en/scaling.html", wait_until="networkidle")
    assert "fa-solid-900.woff2" not in asked
