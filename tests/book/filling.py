"""Fills in a built worksheet, as a student would."""

import ast
import json
import re

from booktools.editions import ROOT, SITE, read
from booktools.live.page import cells
from encoder_lib.diagnose.files.worksheets.tasks import TASKS

# What the book's solutions call each answer, if it is not `solution_<name>` or the name itself.
SOLVED_AS = {
    "ex-scaling-diagnose": "repaired",
    "ex-positions-diagnose": "encoding",
    "ex-residual-diagnose": "mended",
    "ex-layer-norm-diagnose": "right_norm",
    "ex-own-class": "SolutionBlock",
}


def code_of(chapter):
    return list(cells(read(ROOT / "book" / "en" / f"{chapter}.md")))


def solution(task):
    """The definitions in the book's solution that make the answer, under the starter's name."""
    code = "\n".join(cell.code for cell in code_of(task.chapter) if cell.solution == task.label)
    found = {n.name: ast.unparse(n) for n in ast.parse(code).body if hasattr(n, "name")}
    if "network_with" in found:
        return f"{found['network_with']}\nmy_network = network_with(lambda a: np.maximum(0, a))"
    theirs = next(
        name
        for name in (SOLVED_AS.get(task.label), f"solution_{task.name}", task.name)
        if name in found
    )
    helpers = [
        text for name, text in found.items() if name != theirs and f"{name}(" in found[theirs]
    ]
    return "\n".join([*helpers, found[theirs].replace(theirs, task.name, 1)])


class Sheet:
    def __init__(self, chapter, language="en"):
        path = SITE / "worksheets" / language / f"{chapter}-worksheet.ipynb"
        self.notebook = json.loads(read(path))
        self.cells = self.notebook["cells"]
        self.tasks = {task.name: task for task in TASKS if task.chapter == chapter}
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])
        self.homes = {
            name: cell
            for name in self.tasks
            for cell in self.cells
            if "exercise" in cell["metadata"]
            and re.search(rf"(def|class) {name}\(", cell["source"])
        }

    def write(self, name, code):
        """In place of the starter's definition."""
        cell = self.homes[name]
        starter = re.search(rf"(?m)^(def|class) {name}\(.*\n( .*\n|\n(?= ))*", cell["source"])
        cell["source"] = cell["source"].replace(starter[0], f"{code}\n")
        return self

    def solve(self):
        for name, task in self.tasks.items():
            self.write(name, solution(task))
        return self

    def add(self, name, code, after=1, kind="code"):
        """A new cell, this many places after the starter's."""
        cell = {"cell_type": kind, "source": code, "metadata": {}, "id": f"new-{len(self.cells)}"}
        cell |= {"outputs": [], "execution_count": None} if kind == "code" else {}
        self.cells.insert(self.cells.index(self.homes[name]) + after, cell)
        return self

    def edit(self, pattern, new):
        assert any(re.search(pattern, cell["source"]) for cell in self.cells), pattern
        for cell in self.cells:
            cell["source"] = re.sub(pattern, new, cell["source"])
        return self

    def without_metadata(self):
        for each in (self.notebook, *self.cells):
            each["metadata"] = {}
        return self

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self.notebook), encoding="utf-8")
        return path
