"""Fit the theme to the edition: its words, its links to the twin page, notebook and source."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

from booktools.editions import TWIN, words
from booktools.site import wheel
from booktools.site.download import in_colab
from booktools.site.pages import language

UNUSED = (
    "scripts/fontawesome.js*",
    "**/*.map",
    "**/fa-solid-900.*",
    "**/*.ttf",
    "**/*.po",
    "locales",
    "*.html",
)


def configure(app: Sphinx, config: Config) -> None:
    said = words(language(config))
    config.templates_path.insert(0, str(Path(__file__).with_name("templates")))
    config.html_context |= {"words": said, "language": config.language.replace("_", "-")}
    config.html_context["default_mode"] = "auto"
    config.html_theme_options["toc_title"] = said["on_this_page"]
    config.nb_code_prompt_show, config.nb_code_prompt_hide = said["show_code"], said["hide_code"]
    config.numfig_format |= {kind: said[kind] for kind in ("figure", "table", "exercise")}
    url = os.environ.get("BOOK_REPOSITORY_URL") or config.book_repository_url
    config.book_repository_url = url.rstrip("/").removesuffix(".git")
    config.html_baseurl = os.environ.get("BOOK_SITE_URL") or config.html_baseurl


def add_links(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    edition, name = language(app.config), Path(pagename).name
    links = context["links"] = {}
    if app.config.book_has_twin:
        links["twin"] = f"../{TWIN[edition]}/{name}.html"
        context["twin_language"] = TWIN[edition]
    if doctree is None:
        return
    repository = urlsplit(app.config.book_repository_url)
    if repository.netloc:
        links["source"] = f"{repository.geturl()}/blob/main/{pagename}.md"
    if "kernelspec" in app.env.metadata[pagename]:
        notebook = f"notebooks/{edition}/{name}.ipynb"
        links["notebook"] = f"../../{notebook}"
        if not app.config.html_baseurl:  # or the notebook fetches it
            links["package"] = f"../../{wheel.FOLDER}/{wheel.file_name(Path(app.srcdir))}"
        links["colab"] = in_colab(app.config, notebook)


def lighten(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    """Names, punctuation and spaces in code have no colour, and their tags outweigh the code."""
    if "body" in context:
        context["body"] = re.sub(r'<span class="[npw]">([^<]*)</span>', r"\1", context["body"])


def remove_unused(app: Sphinx, exception: Exception | None) -> None:
    for pattern in UNUSED:
        for path in list(Path(app.outdir, "_static").glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def setup(app: Sphinx) -> None:
    app.add_config_value("book_repository_url", "", "html")
    app.add_config_value("book_has_twin", False, "html")
    app.connect("config-inited", configure, priority=900)  # after Sphinx's own numfig_format
    app.connect("html-page-context", add_links)
    app.connect("html-page-context", lighten)
    app.connect("build-finished", remove_unused, priority=900)  # after `icons` has its font
