"""The call with which a file builds a class itself, if that makes a choice of design."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from encoder_lib.diagnose.files.outline import dotted
from encoder_lib.diagnose.files.parameters import parameters_of
from encoder_lib.diagnose.files.roles import role_of
from encoder_lib.diagnose.files.sources import read

CHOICES = {None, "flag", "temperature", "eps", "activation"}
HARMLESS = ("np.sqrt", "len", "int", "float")


def own_call(path: Path, maker: Any) -> str | None:
    """The last such call outside any definition, as `Attention(12, 3, scale=False)`."""
    trees = [tree for _, tree in read(path) if isinstance(tree, ast.Module)]
    calls = [call for tree in trees for call in _calls(tree) if dotted(call.func) == maker.__name__]
    names = [each.name for each in parameters_of(maker)]
    for call in reversed(calls):
        given = [*names[: len(call.args)], *(each.arg for each in call.keywords if each.arg)]
        inner = [dotted(each.func) or "" for each in list(_calls(call))[1:]]
        if all(name.startswith("math.") or name in HARMLESS for name in inner) and any(
            role_of(name, names) in CHOICES for name in given
        ):
            return ast.unparse(call)
    return None


def _calls(node: ast.AST) -> Iterator[ast.Call]:
    if isinstance(node, ast.Call):
        yield node
    if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _calls(child)
