"""Where folded code goes, so that it takes no line of the page.

| a folded cell with | its code is |
|---|---|
| a figure, a table or a formula | behind a small control on that |
| a claim | in the claim's fold, after the folded cells since the last claim that it builds on |
| a proof and no output | behind a control on the prose's formula above it, if there is one |
| a listing, or no output | put before that of the next of those, less its imports |

A live cell stands alone in its claim's fold or behind its control, and has a control of its own if
there is no other place. Code that was waiting for that place goes into a fold below it.
"""

import ast
import re
import symtable
from collections import defaultdict
from collections.abc import Container
from html import escape
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx_exercise.nodes import solution_node

from booktools.editions import words
from booktools.live.markup import html, live, mark, notice, opening
from booktools.site.pages import html_outputs, language

CLAIM = re.compile(r"data-claim=.*</details>", re.DOTALL)
PROOF = re.compile(r"\b(chain|prove_\w+)\(")
SOURCE = '<div class="claim-source">'

Codes = dict[nodes.Element, str]  # cells, and what is shown of the code of each


def without_imports(code: str) -> str:
    lines: list[str | None] = [*code.splitlines()]
    for statement in ast.parse(code).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for number in range(statement.lineno - 1, statement.end_lineno or 0):
                lines[number] = None
    return "\n".join(line for line in lines if line is not None).strip()


def listing(codes: list[str]) -> nodes.literal_block:
    code = "\n\n".join(codes)
    return nodes.literal_block(code, code, language="python")


def control(content: list[nodes.Node], label: str, title: str) -> list[nodes.Node]:
    summary = f'<summary title="{escape(title)}">{label}</summary>'
    return [html(f'<details class="code">{summary}'), *content, html("</details>")]


def still(codes: Codes, said: dict[str, str]) -> list[nodes.Node]:
    return [listing([*codes.values()]), *notice([*codes], said)]


def runnable(
    cell: nodes.Element, code: str, waiting: Codes, said: dict[str, str]
) -> list[nodes.Node]:
    below = control(still(waiting, said), said["more_code"], said["show_code"]) if waiting else []
    return [opening(cell), listing([code]), html("</div>"), *below]


def put_in_fold(claim: nodes.raw, content: list[nodes.Node], marked: str = "") -> None:
    """Last in the fold; but a live cell, which has a mark, comes before the source of a check."""
    text = claim.astext().replace("<summary>", f"<summary>{marked}", 1)
    at = text.index(SOURCE) if marked and SOURCE in text else text.rindex("</details>")
    # Docutils would close a node with classes at its own end, so their div is written out here.
    opened = f'<div class="{" ".join(claim["classes"])}">{text[:at]}<div class="claim-code">'
    claim["classes"].clear()
    claim.replace_self([html(opened), *content, html(f"</div>{text[at:]}</div>")])


def is_folded(cell: nodes.Element) -> bool:
    """A cell that folds its output too keeps MyST-NB's line."""
    mode = cell.get("hide_mode")
    return mode == "input" or (mode == "all" and len(cell) == 1)


def solution_of(node: nodes.Element) -> nodes.Element | None:
    while node is not None and not isinstance(node, solution_node):
        node = node.parent
    return node


def names_in(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}


def builds_on(code: str, earlier: list[str], anyway: Container[str]) -> list[str]:
    """Those of `earlier` that make a name which `code` uses, directly or through one another."""
    needed: list[str] = []
    used = names_in(code)
    for one in reversed(earlier):
        symbols = symtable.symtable(one, "", "exec").get_symbols()
        if one in anyway or used & {
            symbol.get_name() for symbol in symbols if symbol.is_assigned()
        }:
            needed.insert(0, one)
            used |= names_in(one)
    return needed


def formula_above(cell: nodes.Element) -> nodes.math_block | None:
    """The prose's last displayed formula before `cell`, with no other cell or fold between."""
    for node in reversed(cell.parent.children[: cell.parent.index(cell)]):
        if isinstance(node, nodes.math_block):
            return node
        if isinstance(node, nodes.container | nodes.raw) and node.children:
            break
    return None


def place_for_control(
    cell: nodes.Element, code: str, claims: int, said: dict[str, str]
) -> tuple[nodes.Element, int, str] | None:
    """The node that a cell's control goes into, where in it, and its label."""
    if not cell.children and PROOF.search(code) and (formula := formula_above(cell)):
        return cell.parent, cell.parent.index(formula), "SymPy"
    has_listing = any(one.get("language") == "python" for one in cell.findall(nodes.literal_block))
    if has_listing or claims == sum(len(part.children) for part in cell):
        return None
    return cell, 0, "SymPy" if any(cell.findall(nodes.math_block)) else said["code"]


def fold(cells: list[nodes.Element], said: dict[str, str]) -> None:
    waiting: Codes = {}  # those that have no place yet
    since_claim: list[str] = []
    for cell in cells:
        del cell["hide_mode"]
        code = cell.pop(0).astext()
        claims = [raw for raw in html_outputs(cell) if CLAIM.search(raw.astext())]
        place = place_for_control(cell, code, len(claims), said)
        if derivation := live(cell):
            content, marked = runnable(cell, code, waiting, said), mark(derivation, said)
            if claims:
                put_in_fold(claims[0], content, marked)
            else:
                home, at, label = place or (cell, 0, "")
                label = f"{label} {marked}" if label == "SymPy" else marked
                home[at:at] = control(content, label, said["show_code"])
            waiting = {}
        if place and (claims or not derivation):
            home, at, label = place
            home[at:at] = control(still(waiting | {cell: code}, said), label, said["show_code"])
        for claim in claims[1:] if derivation else claims:
            earlier = builds_on(code, since_claim, waiting.values())
            put_in_fold(claim, [listing([*earlier, code]), *notice([*waiting, cell], said)])
        if claims:
            since_claim.clear()
        elif rest := without_imports(code):
            since_claim.append(rest)
            waiting[cell] = rest
        if claims or place or derivation:
            waiting = {}
    if waiting:
        [*waiting][-1].extend(control(still(waiting, said), said["code"], said["show_code"]))
    for cell in cells:
        if not cell.children:
            cell.parent.remove(cell)


class FoldCode(SphinxPostTransform):
    default_priority = 198  # before MyST-NB gives each folded cell a line
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        # Each solution's cells are kept apart from the page's, so that no answer is given away.
        groups = defaultdict(list)
        for cell in filter(is_folded, self.document.findall(nodes.container)):
            groups[solution_of(cell)].append(cell)
        for cells in groups.values():
            fold(cells, words(language(self.config)))


def setup(app: Sphinx) -> None:
    app.setup_extension("booktools.live.markup")
    app.add_post_transform(FoldCode)
