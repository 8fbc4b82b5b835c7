"""What a worksheet keeps of the cells that its page leaves out.

Those cells check the prose's numbers, and may hold an answer.
"""

import ast
from dataclasses import replace

from booktools.live.page import Cell
from booktools.live.slicer import Flow
from booktools.live.statements import Statement, joined, statements


def without_checks(code: list[Cell]) -> list[Cell]:
    """Of a removed cell there remain only `setup` and the statements that other cells need."""
    flow, inside = Flow(), {cell: [*statements(cell.code)] for cell in code}
    needed: set[Statement] = set()
    for cell, own in inside.items():
        for one in own:
            if "remove-cell" not in cell.tags or one.text.startswith("setup("):
                needed.add(one)
            if one in needed or not isinstance(one.node, ast.Assert):
                flow.add(one)
    for one in reversed(flow.needs):
        if one in needed:
            needed |= flow.needs[one]
    return [
        cell if needed >= {*own} else replace(cell, code=joined(filter(needed.__contains__, own)))
        for cell, own in inside.items()
        if not own or needed & {*own}
    ]
