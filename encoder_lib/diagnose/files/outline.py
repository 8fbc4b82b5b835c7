"""What can be read from the source of a reader's class or function, without running it."""

import ast
import inspect
import linecache
from collections.abc import Iterable, Iterator
from functools import cache
from types import CodeType, FunctionType
from typing import Any

from torch import nn

from encoder_lib.diagnose.files.names import Names, peek
from encoder_lib.diagnose.problems import in_library


def dotted(node: ast.AST) -> str | None:
    """`a.b.c`, if that is all that the node is."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def is_module_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, nn.Module)


def is_the_readers(value: object) -> bool:
    if isinstance(value, FunctionType):
        return not in_library(value.__code__.co_filename)
    file = getattr(inspect.getmodule(value), "__file__", None) if isinstance(value, type) else None
    return bool(file) and not in_library(str(file))


def definition(function: object) -> ast.FunctionDef | None:
    code = getattr(function, "__code__", None)
    return _definition(code, code.co_filename) if isinstance(code, CodeType) else None


@cache
def _definition(code: CodeType, file: str) -> ast.FunctionDef | None:
    """Code from two files may compare equal, so the file is part of the key."""
    lines = linecache.getlines(file)[code.co_firstlineno - 1 :]
    try:
        source = "".join(inspect.getblock(lines))
        tree = ast.parse(f"if 1:\n{source}" if source[:1].isspace() else source)
    except Exception:
        return None
    return next((node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)), None)


def functions_of(value: Any) -> list[FunctionType]:
    """The function itself, or the reader's methods of a class."""
    members = [value]
    if isinstance(value, type):
        bases = filter(is_the_readers, value.__mro__)
        members = [member for base in bases for member in vars(base).values()]
    kinds = (FunctionType, staticmethod, classmethod)
    found = [inspect.unwrap(each) for each in members if isinstance(each, kinds)]  # type: ignore[arg-type]
    return [each for each in found if isinstance(each, FunctionType) and is_the_readers(each)]


def mentions(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute):
            yield dotted(node) or f".{getattr(node, 'attr', '')}"
        elif isinstance(node, ast.MatMult):
            yield ".matmul"


def reach(starts: Iterable[Any]) -> dict[Any, list[ast.FunctionDef]]:
    """These classes and functions, and all of the reader's that they mention, with their source."""
    found: dict[Any, list[ast.FunctionDef]] = {}
    waiting = list(starts)
    while waiting:
        if (each := waiting.pop()) in found:
            continue
        found[each] = []
        for function in functions_of(each):
            if tree := definition(function):
                found[each].append(tree)
                values = (peek(function.__globals__, name) for name in set(mentions(tree)))
                waiting += filter(is_the_readers, values)
    return found


def words(trees: Iterable[ast.AST]) -> str:
    """The last part of each name in the trees, in lower case and with spaces between."""
    found = {name.rpartition(".")[2].lower() for tree in trees for name in mentions(tree)}
    return " ".join(sorted(found))


def visible(values: dict[str, Any]) -> dict[str, Any]:
    """A module's names and values, with those that it imports from the reader's other files."""
    names = values.get("__builtins__")
    waiting = list(names.deferred) if isinstance(names, Names) else []
    return {name: peek(values, name) for name in [*values, *waiting] if not name.startswith("__")}
