"""What the extension adds to a page, with the browser's packages and without."""

from types import SimpleNamespace

import pytest

from booktools.live import assets
from booktools.web import packages

OPENING = """<div class="live-cell" data-live='{"code": "a > b"}'>"""


def attached(body):
    added, context = [], {"body": body}
    app = SimpleNamespace(config=SimpleNamespace(language="zh_CN"))
    app.add_css_file = app.add_js_file = lambda name, **_: name and added.append(name)
    assets.attach(app, "page", "page.html", context, None)
    return context["body"], [name.rpartition("/")[2] for name in added]


@pytest.mark.parametrize(
    ("body", "files"), [(OPENING, ["live.css", "live.js"]), ("<p>live-cell</p>", [])]
)
def test_only_a_page_with_a_live_cell_gets_the_script(monkeypatch, body, files):
    monkeypatch.setattr(packages, "present", lambda: True)
    assert attached(body) == (body, files)


def test_without_the_packages_a_cell_stays_a_listing_and_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(packages, "present", lambda: False)
    note = f'<p class="live-note">{assets.words("zh")["not_built"]}</p>'
    assert attached(f"{OPENING}<pre>") == (f"{OPENING}{note}<pre>", ["live.css"])
    assets.publish(tmp_path)
    assert [file.name for file in tmp_path.rglob("*.*")] == ["live.css"]
