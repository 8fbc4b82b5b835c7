"""Take readers to their place: from the root to their edition, to an anchor, to the twin page."""

from pathlib import Path

from sphinx.application import Sphinx

from booktools.editions import LOCALES, words
from booktools.site.pages import language, makes_shared_files, write


def write_root(app: Sphinx, exception: Exception | None) -> None:
    if exception or not makes_shared_files(app.config):
        return
    first_page = Path(app.config.root_doc).name
    editions = [
        {"language": name, "name": words(name)["edition"], "page": f"book/{name}/{first_page}.html"}
        for name in (LOCALES if app.config.book_has_twin else [language(app.config)])
    ]
    context = {"title": app.config.html_title, "editions": editions}
    write(Path(app.outdir, "index.html"), app.builder.templates.render("root.html", context))


def setup(app: Sphinx) -> None:
    app.add_css_file("place.css")
    app.add_js_file("landing.js", loading_method="defer")
    app.add_js_file("twin.js", loading_method="defer")
    app.connect("build-finished", write_root)
