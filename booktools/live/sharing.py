"""Which names an expression may share its objects with."""

import ast
from collections.abc import Callable, Iterable
from typing import TypeVar

#: Calls whose result is, or holds, the very objects that they were given.
VIEWS = {"get", "items", "values", "reshape", "ravel", "transpose", "swapaxes", "asarray", "view"}
VIEWS |= {"zip", "enumerate", "reversed", "sorted", "list", "tuple", "dict", "setdefault", "pop"}

T = TypeVar("T")


def closure(start: Iterable[T], step: Callable[[T], Iterable[T]]) -> set[T]:
    found: set[T] = set()
    more = set(start)
    while more:
        found |= more
        more = {other for one in more for other in step(one)} - found
    return found


def callee(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def handed(call: ast.Call) -> set[str]:
    """The names whose objects a call gets hold of: its arguments, and a method's own."""
    owner = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    return shared(*owner, *call.args, *call.keywords)


def shared(*values: ast.AST) -> set[str]:
    """The names whose objects these values may be, hold, or be a part of."""
    found: set[str] = set()
    for value in values:
        match value:
            case ast.Name():
                found.add(value.id)
            case ast.Attribute() | ast.Subscript() | ast.Starred() | ast.keyword():
                found |= shared(value.value)
            case ast.Tuple() | ast.List() | ast.Dict() | ast.IfExp() | ast.BoolOp():
                found |= shared(*ast.iter_child_nodes(value))
            case ast.Call() if callee(value) in VIEWS:
                found |= handed(value)
    return found
