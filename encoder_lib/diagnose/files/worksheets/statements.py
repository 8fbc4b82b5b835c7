"""A worksheet's top-level statements, and which of them an answer needs."""

import __future__

import ast
import dis
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType

from encoder_lib.diagnose.files.sources import parse_cell
from encoder_lib.diagnose.files.worksheets.cells import Cell
from encoder_lib.diagnose.problems import Line, Problem, from_exception, line_at

FLAGS = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
CHANGES = ("append", "extend", "update")


@dataclass(eq=False)
class Statement:
    """A cell that Python refuses is one statement, with a `problem` and the names it defines."""

    cell: Cell
    node: ast.stmt
    binds: set[str]
    reads: set[str]
    problem: Problem | None = None

    @property
    def line(self) -> Line:
        return line_at(self.cell.file, self.node.lineno)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.ClassDef)

    @cached_property
    def changes(self) -> set[str]:
        """As `a` is changed by `a.b = c`, `a[b] = c` and `a.append(b)`."""
        nodes = [] if self.is_definition else list(ast.walk(self.node))
        changed = [
            ast.unparse(node.value)
            for node in nodes
            if isinstance(node, ast.Attribute | ast.Subscript)
            if isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in CHANGES
        ]
        return {re.split(r"\W", each)[0] for each in changed}


def statements_of(cell: Cell) -> list[Statement]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = parse_cell("\n" * cell.above + cell.source, cell.file)
            return [_statement(cell, node) for node in tree.body]
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        names = set(re.findall(r"^[ \t]?(?:def|class) +(\w+)", cell.source, re.MULTILINE))
        start = ast.Pass(lineno=cell.above + 1, col_offset=0)
        return [Statement(cell, start, names, set(), from_exception(error))]


def _statement(cell: Cell, node: ast.stmt) -> Statement:
    """The compiler knows which names are the module's, and which a function's own."""
    code = compile(ast.Module([node], []), cell.file, "exec", FLAGS, dont_inherit=True)
    binds = {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_NAME"}
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        binds = {"*"}
    return Statement(cell, node, binds, set(_reads(code)))


def _reads(code: CodeType) -> Iterator[str]:
    for each in dis.get_instructions(code):
        if each.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield each.argval
        elif isinstance(each.argval, CodeType):
            yield from _reads(each.argval)


def needed(answer: Statement, code: list[Statement], end: int) -> list[Statement]:
    """What must run for `answer` to work as it would after `code[:end]`, in the file's order."""
    places = {each: at for at, each in enumerate(code)}
    found: set[Statement] = set()
    waiting = [answer, *(each for each in code[:end] if "*" in each.binds)]
    waiting += [each for each in code[places[answer] : end] if each.changes & answer.binds]
    while waiting:
        if (statement := waiting.pop()) in found:
            continue
        found.add(statement)
        # A function looks a name up when it is called; a default or a decorator, at once.
        for name in statement.reads:
            if name not in answer.binds:
                waiting += _makers(name, code, end, answer.cell)
            if name in _read_at_once(statement.node):
                waiting += _makers(name, code[: places[statement]], end, answer.cell)
    return sorted(found, key=places.__getitem__)


def _read_at_once(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    later = node.body if isinstance(node, ast.FunctionDef) else []
    inner = (child for child in ast.iter_child_nodes(node) if child not in later)
    return set().union(*map(_read_at_once, inner))


def _makers(name: str, code: list[Statement], end: int, home: Cell) -> list[Statement]:
    """Its last binding before `end`, and the changes since. Failing that, the first one after."""
    found = []
    for each in reversed(code[:end]):
        is_run = not each.problem or each.cell.exercise == home.exercise
        if is_run and name in each.binds | each.changes:
            found.append(each)
            if name in each.binds and not isinstance(each.node, ast.If | ast.Try):
                return found
    if any(name in each.binds for each in found):
        return found
    return sorted((each for each in code if name in each.binds), key=lambda e: bool(e.problem))[:1]


def imported_names(code: list[Statement]) -> set[str]:
    """The full dotted name of all that these statements take from packages."""
    nodes = [node for statement in code for node in ast.walk(statement.node)]
    read = {ast.unparse(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}
    found = set()
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            if alias.name == "*":
                own = set().union(*(each.binds for each in code))
                found |= {module + name for each in code for name in each.reads - own}
                continue
            full = alias.name if alias.asname else alias.name.partition(".")[0]
            short = alias.asname or full
            paths = (each for each in read if each.partition(".")[0] == short)
            found |= {module + full + each.removeprefix(short) for each in paths}
    return found
