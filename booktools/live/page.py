"""A page's derivations, each with what it needs in order to run by itself."""

import ast
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from myst_nb.core.read import read_myst_markdown_notebook

from booktools.live.needs import TORCH, lacking, within
from booktools.live.slicer import Flow
from booktools.live.statements import Statement, claims_in, joined, statements, without_library

GATE = re.compile(
    r"^[`:]{3,}\{(exercise|solution)-(start|end)\} *(.*)(?:(?:\n:.*)*?\n:label: *(\S+))?", re.M
)
DERIVES = ("encoder_lib.proof", "encoder_lib.diagnose.diagnose", "encoder_lib.diagnose.examine")
#: These parts of the kit only name things.
DECLARES = re.compile(r"\.(symbol_\w+|formula_tensor)$")


@dataclass(frozen=True)
class Cell:
    index: int  # among the notebook's cells, as MyST-NB counts them
    line: int
    code: str
    tags: frozenset[str]
    exercise: str  # the label of the exercise that it is in
    solution: str  # or of the one that it solves


@dataclass(frozen=True)
class Derivation:
    cell: Cell
    key: str
    code: str
    prelude: str
    lacks: str  # the package that keeps it from being live
    cause: str  # and how it comes to need that
    fault: str  # what its author has to mend
    proves: bool  # it calls the kit, and not just the checker

    @property
    def partial(self) -> bool:
        return self.code != self.cell.code


def cells(text: str) -> Iterator[Cell]:
    notebook = read_myst_markdown_notebook(text, add_source_map=True)
    inside = {"exercise": "", "solution": ""}
    for index, cell in enumerate(notebook.cells):
        if cell.cell_type == "code":
            tags = frozenset(cell.metadata.get("tags", []))
            yield Cell(index, notebook.metadata.source_map[index], cell.source, tags, **inside)
            continue
        for kind, gate, title, label in GATE.findall(cell.source):
            inside[kind] = "" if gate == "end" else title if kind == "solution" else label or kind


def name_of(cell: Cell) -> str:
    """What a reader's edit is kept under, so it should outlast changes to the book."""
    ids = (call.args[0] for call in claims_in(cell.code) if call.args)
    return (
        cell.exercise
        or (cell.solution and f"{cell.solution}/solution")
        or next((str(one.value) for one in ids if isinstance(one, ast.Constant)), "")
        or hashlib.sha256(cell.code.encode()).hexdigest()[:12]
    )


def trail(flow: Flow, cell: list[Statement], culprit: Statement) -> list[str]:
    """The names through which `cell` comes to need `culprit`, by the shortest way."""
    ways: dict[Statement, list[str]] = {statement: [] for statement in cell}
    queue = list(cell)
    for statement in queue:
        for other in (one for one in flow.needs if one in flow.needs[statement]):
            if other not in ways:
                names = sorted(other.names.binds or other.names.changes)
                ways[other] = ways[statement] + ([] if other.is_import else [", ".join(names)])
                queue.append(other)
    return ways.get(culprit, [])


def derivation(flow: Flow, cell: Cell, key: str, proves: bool) -> Derivation:
    code = without_library(cell.code)
    own = [*statements(code, cell.solution)]
    prelude, after = flow.prelude(own)
    causes = [
        (package != TORCH, " > ".join([*trail(after, own, statement), name]), package)
        for statement, name, package in lacking([*prelude, *own])
    ]
    _, cause, lacks = min(causes, key=lambda c: (c[0], c[1].count(">")), default=(0, "", ""))
    answers = [one for one in prelude if one.solution not in ("", cell.solution)]
    answer = next((one for one in answers if not one.is_import), None)
    fault = ""
    if lacks and "live" in cell.tags:
        fault = f"this cell is tagged live, but it needs {lacks}: {cause}"
    elif answer and not lacks:
        fault = (
            f"this live cell would give away the solution of {answer.solution}, as it needs "
            f"`{answer.text.splitlines()[0]}`; define that outside the solution, or again here"
        )
    return Derivation(cell, key, code, joined(prelude), lacks, cause, fault, proves)


def derivations(page: str, text: str) -> list[Derivation]:
    """Those of the page named `page`, whose source is `text`."""
    flow, found, seen = Flow(), [], Counter[str]()
    for cell in cells(text):
        before, used = flow.branch(), set[str]()
        for statement in statements(cell.code, cell.solution):
            used |= {flow.origin(name) for name in flow.calls(statement)}
            flow.add(statement)
        kit = {one for one in used if within(one, DERIVES) and not DECLARES.search(one)}
        if (kit or "live" in cell.tags) and not cell.tags & {"remove-cell", "remove-input"}:
            seen[name := name_of(cell)] += 1
            key = f"{page}/{name}" + (f"/{seen[name]}" if seen[name] > 1 else "")
            found.append(derivation(before, cell, key, any(".proof." in one for one in kit)))
    return found
