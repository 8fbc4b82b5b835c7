"""`{worksheets}`: a table of links to every worksheet and their package, for the teacher's page."""

from html import escape
from pathlib import Path

from docutils import nodes
from docutils.parsers.rst import Directive
from sphinx.application import Sphinx

from booktools.editions import words
from booktools.site import wheel
from booktools.site.download import in_colab
from booktools.site.pages import language, numbered_title, reading_order
from booktools.site.worksheet import exercises, path_of


class Pending(nodes.Element):
    """Stands for the table until every page has been read."""


class Worksheets(Directive):
    def run(self) -> list[nodes.Node]:
        return [Pending()]


def row(app: Sphinx, docname: str) -> str:
    path, name = path_of(app.env, docname), Path(docname).name
    links = f'<a href="../../{path}" download>{Path(path).name}</a>'
    if colab := in_colab(app.config, path):
        links += f' · <a href="{escape(colab)}">Colab</a>'
    chapter = f'<a href="{name}.html">{escape(numbered_title(app.env, docname))}</a>'
    return f"<tr><td>{chapter}</td><td>{len(exercises(app.env, docname))}</td><td>{links}</td></tr>"


def fill(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    for pending in list(doctree.findall(Pending)):
        said = words(language(app.config))
        keys = "worksheet_chapter", "worksheet_exercises", "worksheet"
        head = "".join(f'<th class="head">{said[key]}</th>' for key in keys)
        rows = "".join(row(app, one) for one in reading_order(app.env) if exercises(app.env, one))
        package = wheel.file_name(Path(app.srcdir))
        link = f'<a href="../../{wheel.FOLDER}/{package}" download>{package}</a>'
        rows += f'<tr><td colspan="2">{said["package"]}</td><td>{link}</td></tr>'
        table = f'<table class="table"><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>'
        html = f'<div class="worksheets pst-scrollable-table-container">{table}</div>'
        pending.replace_self(nodes.raw("", html, format="html"))


def setup(app: Sphinx) -> None:
    app.add_directive("worksheets", Worksheets)
    app.connect("doctree-resolved", fill)
