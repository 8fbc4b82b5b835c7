"""A cell's code as top-level statements, and back."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from booktools.live.names import Names
from booktools.live.sharing import callee

WIDTH = 100  # ruff's


@dataclass(eq=False)
class Statement:
    """An import of several names counts as one statement for each."""

    text: str  # with its comments
    node: ast.stmt
    solution: str = ""  # the label of the exercise whose solution it is in

    def __post_init__(self) -> None:
        self.names = Names(self.node)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    def imports(self) -> Iterator[str]:
        """The dotted name of all that it imports, within its functions too."""
        for node in ast.walk(self.node):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def statements(code: str, solution: str = "") -> Iterator[Statement]:
    lines, body, done = code.split("\n"), ast.parse(code).body, 0
    for node, following in zip(body, [*body[1:], None], strict=False):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield Statement(f"import {ast.unparse(alias)}", ast.Import([alias]), solution)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                one = ast.ImportFrom(node.module, [alias], node.level)
                yield Statement(ast.unparse(one), one, solution)
        elif node.col_offset or (following and following.lineno == node.end_lineno):  # a; b
            yield Statement(ast.unparse(node), node, solution)
        else:
            yield Statement("\n".join(lines[done : node.end_lineno]).strip(), node, solution)
        done = node.end_lineno or done


def joined(chosen: Iterable[Statement]) -> str:
    """The statements as one piece of code."""
    pieces: list[str] = []
    for module, group in groupby(chosen, lambda one: getattr(one.node, "module", None)):
        if module:
            names = [one.text.partition(" import ")[2] for one in group]
            line = f"from {module} import {', '.join(names)}"
            tall = f"from {module} import (\n" + "".join(f"    {name},\n" for name in names) + ")"
            pieces.append(line if len(line) <= WIDTH else tall)
            continue
        for one in group:
            apart = isinstance(one.node, ast.FunctionDef | ast.ClassDef)
            gap = [""] if pieces and pieces[-1] else []
            pieces += [*gap, one.text, ""] if apart else [one.text]
    return "\n".join(pieces).strip()


def claims_in(code: str) -> list[ast.Call]:
    calls = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call))
    return [call for call in calls if callee(call) == "claim"]


def without_library(code: str) -> str:
    """`code`, less the `library=` argument of each claim."""
    given = [one for call in claims_in(code) for one in call.keywords if one.arg == "library"]
    data = code.encode()  # columns count bytes
    starts = [0, *(found.end() for found in re.finditer(b"\n", data))]
    for one in sorted(given, key=lambda one: (one.lineno, one.col_offset), reverse=True):
        before = data[: starts[one.lineno - 1] + one.col_offset]
        after = data[starts[(one.end_lineno or 0) - 1] + (one.end_col_offset or 0) :]
        if before.rstrip(b" ").endswith(b"\n"):  # it starts a line
            rest = re.sub(rb"\A *,? *(#.*)?", b"", after)
            data = (before.rstrip(b" ")[:-1] if rest.startswith(b"\n") else before) + rest
        else:
            data = before.rstrip(b" ").removesuffix(b",") + after
    return data.decode()
