"""A constructor's parameters, with those that its `**kwargs` hands on to another."""

import ast
import inspect
import re
from dataclasses import dataclass
from typing import Any

from encoder_lib.diagnose.files.names import Unset, peek
from encoder_lib.diagnose.files.outline import definition, dotted

EMPTY = inspect.Parameter.empty


@dataclass(frozen=True)
class Parameter:
    """`home` holds the names of the module that it was written in, and `body` its function."""

    name: str
    default: Any
    annotation: str
    kind: type | None  # the class that the annotation names
    home: dict[str, Any]
    body: ast.AST | None
    positional: bool = False

    @property
    def required(self) -> bool:
        return self.default is EMPTY or isinstance(self.default, Unset)

    @property
    def is_called(self) -> bool:
        return any(dotted(call.func) == self.name for call in _calls(self.body))

    @property
    def uses(self) -> str:
        """The constructor's lines that mention it."""
        lines = ast.unparse(self.body).split("\n")[1:] if self.body else []
        return "\n".join(line for line in lines if re.search(rf"\b{self.name}\b", line))

    @property
    def is_stored(self) -> bool:
        """Whether it is used as modules are: kept, copied or listed, and never counted."""
        name = self.name
        counted = re.search(rf"range\((self\.)?{name}\)|\* {name}\b", self.uses)
        kept = re.search(rf"= {name}$|\(\*?{name}\b|in {name}\b", self.uses, re.MULTILINE)
        return bool(kept and not counted) or self.is_called


def parameters_of(maker: Any, depth: int = 0) -> list[Parameter]:
    is_class = isinstance(maker, type)
    function = maker
    if is_class:
        function = maker.__new__ if issubclass(maker, tuple) else maker.__init__
    function = inspect.unwrap(function)
    home, body = getattr(function, "__globals__", {}), definition(function)
    found: dict[str, Parameter] = {}
    for each in list(inspect.signature(function).parameters.values())[is_class:]:
        if each.kind is each.VAR_KEYWORD and depth < 3:
            for other in _handed_on(maker, each.name, body, home, depth):
                found.setdefault(other.name, other)
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            note = each.annotation
            written = "" if note is EMPTY else note if isinstance(note, str) else _written(note)
            named = [peek(home, name) for name in re.findall(r"[\w.]+", written)]
            kind = next((k for k in (note, *named) if isinstance(k, type) and k is not EMPTY), None)
            only = each.kind is each.POSITIONAL_ONLY
            found[each.name] = Parameter(each.name, each.default, written, kind, home, body, only)
    return list(found.values())


def _handed_on(
    maker: Any, rest: str, body: ast.AST | None, home: dict[str, Any], depth: int
) -> list[Parameter]:
    found = []
    for call in _calls(body):
        if not any(each.arg is None and dotted(each.value) == rest for each in call.keywords):
            continue
        callee = peek(home, dotted(call.func) or "_")
        if ast.unparse(call.func).endswith(".__init__") and isinstance(maker, type):
            callee = [base for base in maker.__mro__ if "__init__" in vars(base)][1]
        if isinstance(callee, type) or inspect.isfunction(callee):
            given = {each.arg for each in call.keywords}
            others = parameters_of(callee, depth + 1)[len(call.args) :]
            found += [each for each in others if each.name not in given]
    return found


def _calls(body: ast.AST | None) -> list[ast.Call]:
    return [node for node in ast.walk(body) if isinstance(node, ast.Call)] if body else []


def _written(annotation: Any) -> str:
    return annotation.__name__ if isinstance(annotation, type) else str(annotation)
