"""Bugs that no small input shows: whatever lies past some size is silently lost."""

import ast
from collections.abc import Iterator

from booktools.mutants.edits import Edit

HEADS, BATCH, LENGTH, TURNS = 12, 64, 1024, 12

#: Put at the end of a module that calls it. Axis 0 means the batch, which a matrix does not have.
HELPER = """

def _cut(value, axis, size):
    import torch

    if isinstance(value, tuple):
        return (_cut(value[0], axis, size), *value[1:])
    if value.ndim < (-axis or 3):
        return value
    kept = torch.arange(value.shape[axis], device=value.device) < size
    return torch.where(kept.reshape(-1, *[1] * ((-axis or value.ndim) - 1)), value, 0.0)
"""


def limits(node: ast.AST, parent: ast.AST, function: ast.FunctionDef | None) -> Iterator[Edit]:
    """Zero the far end of each axis of a returned tensor; stop a loop early."""
    if isinstance(parent, ast.Return) and function and function.returns:
        for name, axis, size in _axes(function.returns):
            yield Edit("limit", f"{name} past {size}", f"_cut({_text(node)}, {axis}, {size})")
    loops = isinstance(parent, ast.For | ast.comprehension) and node is parent.iter
    if loops and not isinstance(node, ast.Tuple):
        yield Edit("limit", f"{ast.unparse(node)} past {TURNS}", f"[*{_text(node)}][:{TURNS}]")


def _text(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def _axes(annotation: ast.expr) -> Iterator[tuple[str, int, int]]:
    match annotation:
        case ast.Subscript(ast.Name("tuple"), ast.Tuple([first, *_])):
            yield from _axes(first)
        case ast.Name("Tensor"):
            yield from (("batch", 0, BATCH), ("rows", -2, LENGTH), ("columns", -1, LENGTH))
        case ast.Subscript(ast.Name("Float"), ast.Tuple([_, ast.Constant(str(shape))])):
            names = shape.split()
            for axis, name in enumerate(names, start=-len(names)):
                if name in ("...", "*batch", "batch"):
                    yield "batch", 0, BATCH
                else:
                    yield name.lstrip("*"), axis, HEADS if name == "heads" else LENGTH
