"""A chapter's worksheet: its notebook with room for answers, and nothing of its solutions.

`encoder-lib examine` reads the metadata, and the first line of each exercise's code cells.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup
from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from booktools.editions import words
from booktools.live.page import Cell
from booktools.site import markdown
from booktools.site.download import code_cell, code_of, in_order, installation, save
from booktools.site.execution import executed_notebook
from booktools.site.pages import language, parse
from booktools.site.unseen import without_checks

ANSWER = re.compile(r"\s*@@answer (\S+)@@\s*")


def exercises(env: BuildEnvironment, docname: str) -> list[str]:
    """The labels of a page's exercises, if it is a notebook."""
    if "kernelspec" not in env.metadata[docname]:
        return []
    known = getattr(env, "sphinx_exercise_registry", {})  # made with the first exercise
    return [
        label
        for label, entry in known.items()
        if entry["docname"] == docname and entry["type"].startswith("exercise")
    ]


def path_of(env: BuildEnvironment, docname: str) -> str:
    """Within the site."""
    return f"worksheets/{language(env.config)}/{Path(docname).name}-worksheet.ipynb"


def remove_solutions(page: BeautifulSoup) -> None:
    """And the footnotes that only they refer to."""
    for solution in page.select("details.solution"):
        solution.extract()
    cited = {link["href"] for link in page.select("a.footnote-reference")}
    for footnote in page.select("aside.footnote"):
        if f"#{footnote['id']}" not in cited:
            footnote.extract()


def mark_answers(page: BeautifulSoup, said: dict[str, str]) -> dict[str, str]:
    """Put a mark after each exercise, and give its name, such as "Exercise 5.3", by its label."""
    names = {}
    for exercise in page.select("div.exercise"):
        number = exercise.select_one(":scope > .admonition-title .caption-number")
        label = str(exercise["id"])
        names[label] = (number.get_text() if number else said["exercise"] % "").strip()
        exercise.insert_after(page.new_tag("p", string=f"@@answer {label}@@"))
    return names


def answer_code(label: str, name: str, starter: str = "") -> NotebookNode:
    return new_code_cell(f"# {name} [{label}]\n{starter}", metadata={"exercise": label})


def worked_example(one: Cell, executed: NotebookNode) -> NotebookNode:
    """With its outputs, as figures are part of the text; but each just once, as a PNG."""
    cell = executed.cells[one.index]
    if "remove-cell" in one.tags:
        cell = new_code_cell(one.code, execution_count=cell.execution_count)
    if one.tags & {"remove-cell", "remove-input"}:  # code that the page does not show is folded
        cell = NotebookNode(cell, metadata={"tags": [*one.tags, "hide-input"]})
    shown = code_cell(cell)
    for output in shown.outputs:
        if "image/png" in output.get("data", {}):
            output.data.pop("image/svg+xml", None)
    return shown


def with_room(
    parts: list[str | int],
    names: dict[str, str],
    code: list[Cell],
    executed: NotebookNode,
    said: dict[str, str],
) -> Iterator[str | int | NotebookNode]:
    """`parts`, with the cells for an answer in place of each mark."""
    for part in parts:
        if isinstance(part, int):
            yield part
            continue
        before, *rest = ANSWER.split(part)
        yield before
        for label, after in zip(rest[0::2], rest[1::2], strict=True):
            if starters := [one.index for one in code if one.exercise == label]:
                yield starters[-1]
            else:  # after the hidden cells that come before the exercise, which may import for it
                option = re.compile(rf"^:label: *{label}$", re.MULTILINE)
                yield next(i for i, cell in enumerate(executed.cells) if option.search(cell.source))
                yield answer_code(label, names[label])
            prompt = said["your_answer"].format(exercise=names[label])
            yield new_markdown_cell(prompt, metadata={"answer": label})
            yield after


def write_worksheet(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if not exercises(app.env, pagename) or not (executed := executed_notebook(app, pagename)):
        return
    edition, page = language(app.config), parse(context["body"])
    said, path = words(edition), path_of(app.env, pagename)
    remove_solutions(page)
    names = mark_answers(page, said)
    code = without_checks([one for one in code_of(app, pagename) if not one.solution])
    cells = {
        one.index: answer_code(one.exercise, names[one.exercise], one.code)
        if one.exercise
        else worked_example(one, executed)
        for one in code
    }
    parts = with_room(markdown.convert(page, app.config), names, code, executed, said)
    content = [new_markdown_cell(said["worksheet_start"]), *installation(app)]
    content += in_order((part for part in parts if part != ""), cells)
    about = {"format": 1, "chapter": Path(pagename).name, "language": edition}
    save(app, path, content, kernelspec=executed.metadata.kernelspec, worksheet=about)
    context["links"]["worksheet"] = f"../../{path}"


def setup(app: Sphinx) -> None:
    app.add_css_file("worksheet.css")
    app.connect("html-page-context", write_worksheet)
