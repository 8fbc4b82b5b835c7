"""The notebook that each chapter offers: its code and outputs, with the prose as plain Markdown."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from sphinx.application import Sphinx
from sphinx.config import Config

from booktools.cells import with_code
from booktools.editions import words
from booktools.live.page import Cell, cells
from booktools.site import markdown, wheel
from booktools.site.execution import executed_notebook
from booktools.site.offered import offer
from booktools.site.output_links import relink
from booktools.site.pages import language, parse, write

INSTALL = """\
from importlib.metadata import distributions

origins = [found.read_text("direct_url.json") for found in distributions(name="encoder-lib")]
if '"editable"' not in str(origins):
    %pip install "encoder-lib[notebooks]=={version}" --find-links "{place}"\
"""


def number_cells(app: Sphinx, doctree: nodes.document) -> None:
    for node in doctree.findall(nodes.container):
        if node.get("nb_element") == "cell_code":
            node["classes"].append(f"index-{node['cell_index']}")


def in_colab(config: Config, path: str) -> str:
    """Colab's address for a notebook of the site, if the site is on a branch at GitHub."""
    repository = urlsplit(config.book_repository_url)
    if repository.netloc != "github.com":
        return ""
    return f"https://colab.research.google.com/github{repository.path}/blob/gh-pages/{path}"


def for_colab(output: NotebookNode) -> NotebookNode:
    """Without its HTML if it has Markdown too, as Colab typesets no formula in HTML."""
    if "text/markdown" not in output.get("data", {}):
        return output
    forms = {kind: form for kind, form in output.data.items() if kind != "text/html"}
    return nbformat.from_dict({**output, "data": forms})


def code_cell(cell: NotebookNode, in_solution: bool = False) -> NotebookNode:
    """The cell with Jupyter's and Colab's words for what is folded, in place of the book's."""
    metadata: dict = {}
    tags = set(cell.metadata.get("tags", []))
    if in_solution or {"hide-input", "hide-cell"} & tags:
        hidden = {"source_hidden": True, "outputs_hidden": in_solution}
        metadata = {"jupyter": hidden, "collapsed": in_solution, "cellView": "form"}
    outputs = [for_colab(output) for output in cell.outputs if output.get("name") != "stderr"]
    outputs = [] if "remove-output" in tags else outputs
    return new_code_cell(
        cell.source, outputs=outputs, execution_count=cell.execution_count, metadata=metadata
    )


def code_of(app: Sphinx, pagename: str) -> list[Cell]:
    """All of a page's code cells, even those that it leaves out."""
    return list(cells(with_code(Path(app.env.doc2path(pagename)))))


def installation(app: Sphinx) -> list[NotebookNode]:
    """The notebook's first cells. With no published site, the wheel has to lie beside it."""
    said, root = words(language(app.config)), Path(app.srcdir)
    site = app.config.html_baseurl.rstrip("/")
    how = "" if site else said["install_beside"].format(wheel=wheel.file_name(root))
    place = f"{site}/{wheel.FOLDER}/" if site else "."
    code = INSTALL.format(version=wheel.version(root), place=place)
    return [new_markdown_cell(said["install"].format(how=how)), new_code_cell(code)]


def in_order(
    parts: Iterable[str | int | NotebookNode], code: dict[int, NotebookNode]
) -> list[NotebookNode]:
    """An index stands for its cell of `code`, after any before it that the page leaves out."""
    ordered, waiting = [], dict(code)
    for part in parts:
        if isinstance(part, int):
            ordered += [waiting.pop(index) for index in sorted(waiting) if index <= part]
        else:
            ordered.append(new_markdown_cell(part) if isinstance(part, str) else part)
    return [*ordered, *waiting.values()]


def save(app: Sphinx, path: str, content: list[NotebookNode], **metadata: dict) -> None:
    for number, cell in enumerate(content):
        cell.id = f"cell-{number}"
        for output in cell.get("outputs", []):
            relink(app, output)
    notebook = new_notebook(
        cells=content, metadata=metadata | {"language_info": {"name": "python"}}
    )
    write(file := Path(app.outdir, path), nbformat.writes(notebook) + "\n")
    offer(file)


def write_notebook(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if doctree is None or not (executed := executed_notebook(app, pagename)):
        return
    code = {
        one.index: code_cell(executed.cells[one.index], bool(one.solution))
        for one in code_of(app, pagename)
    }
    parts = markdown.convert(parse(context["body"]), app.config)
    path = f"notebooks/{language(app.config)}/{Path(pagename).name}.ipynb"
    content = installation(app) + in_order(parts, code)
    save(app, path, content, kernelspec=executed.metadata.kernelspec)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", number_cells)
    app.connect("html-page-context", write_notebook)
