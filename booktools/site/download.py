"""The notebook that each chapter offers: its code and outputs, with the prose as plain Markdown."""

import json
from pathlib import Path

import nbformat
from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from sphinx.application import Sphinx

from booktools.editions import words
from booktools.site import markdown, wheel
from booktools.site.execution import executed_notebook
from booktools.site.offered import offer
from booktools.site.pages import language, write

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


def installation(said: dict[str, str], root: Path, site: str) -> list[NotebookNode]:
    """The notebook's first cells. With no published site, the wheel has to lie beside it."""
    how = "" if site else said["install_beside"].format(wheel=wheel.file_name(root))
    place = f"{site}/{wheel.FOLDER}/" if site else "."
    code = INSTALL.format(version=wheel.version(root), place=place)
    return [new_markdown_cell(said["install"].format(how=how)), new_code_cell(code)]


def write_notebook(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if doctree is None or not (executed := executed_notebook(app, pagename)):
        return
    edition = language(app.config)
    said, site = words(edition), app.config.html_baseurl.rstrip("/")
    waiting = {i: cell for i, cell in enumerate(executed.cells) if cell.cell_type == "code"}
    cells = installation(said, Path(app.srcdir), site)
    for part in markdown.convert(context["body"], said, site and f"{site}/book/{edition}"):
        if isinstance(part, str):
            cells.append(new_markdown_cell(part))
        else:  # first the cells before it that the page leaves out
            index, in_solution = part
            cells += [code_cell(waiting.pop(i)) for i in sorted(waiting) if i < index]
            cells.append(code_cell(waiting.pop(index), in_solution))
    cells += map(code_cell, waiting.values())
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    metadata = {"kernelspec": executed.metadata.kernelspec, "language_info": {"name": "python"}}
    text = nbformat.writes(new_notebook(cells=cells, metadata=metadata))
    if site:  # the checker's links
        text = text.replace("../../book/", json.dumps(f"{site}/book/")[1:-1])
    file = Path(app.outdir) / "notebooks" / edition / f"{Path(pagename).name}.ipynb"
    write(file, text + "\n")
    offer(file)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", number_cells)
    app.connect("html-page-context", write_notebook)
