"""The small wrong edits that can be made at one node of a syntax tree."""

import ast
import builtins
from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any, NamedTuple

SWAPS: dict[type, type] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult, ast.Mod: ast.FloorDiv, ast.Pow: ast.Mult,
    ast.BitOr: ast.BitAnd, ast.BitAnd: ast.BitOr, ast.And: ast.Or, ast.Or: ast.And,
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Is: ast.IsNot, ast.IsNot: ast.Is,
    ast.In: ast.NotIn, ast.NotIn: ast.In,
}  # fmt: skip
TAKE_AXES = ("transpose", "flatten", "unflatten", "unsqueeze", "index_select", "index_copy_")
#: `torch.relu(x)` without its call is `x`, but `x.relu()` without its call is `x` too.
NAMESPACES = ("torch", "nn", "math", "validate", "self", "packing", "object")

#: For each function of the library, the names of the parameters that have no default.
Required = Mapping[str, list[str]]


class Edit(NamedTuple):
    kind: str
    #: What tells it from the function's other edits, in the source's own words.
    label: str
    #: The source text that takes the node's place.
    new: str


def edits(node: ast.AST, parent: ast.AST, required: Required) -> Iterator[Edit]:
    if (value := number(node)) is not None:
        yield _constant(value, node, parent)
        return
    for kind, new in _rewrites(node):
        yield Edit(kind, f"{ast.unparse(node)} -> {ast.unparse(new)}", f"({ast.unparse(new)})")
    if isinstance(parent, ast.If | ast.IfExp) and node is parent.test and _is_flag(node):
        yield Edit("negation", f"if not {ast.unparse(node)}", f"(not {ast.unparse(node)})")
    if isinstance(node, ast.Call):
        yield from _dropped_arguments(node, required)
        if not isinstance(parent, ast.Expr):
            yield from _dropped_call(node)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        words = [*node.value.args, *node.value.keywords][:1]
        start = "".join(w.arg or "" if isinstance(w, ast.keyword) else _short(w) for w in words)
        yield Edit("statement", f"no {ast.unparse(node.value.func)}({start})", "pass")
    if isinstance(node, ast.Raise):
        guard = getattr(parent, "test", None) or getattr(parent, "type", None) or node
        yield Edit("statement", f"no raise on {ast.unparse(guard)}", "pass")


def number(node: ast.AST) -> float | None:
    """The value of a literal such as 2, -1, 0.5 or True."""
    digits = node.operand if isinstance(node, ast.UnaryOp) else node
    if isinstance(digits, ast.Constant) and isinstance(digits.value, int | float):
        return ast.literal_eval(ast.unparse(node))
    return None


def _constant(value: float, node: ast.AST, parent: ast.AST) -> Edit:
    kind = "constant"
    if isinstance(value, bool):
        new: float = not value
    elif isinstance(value, float):
        new = 2 * value or 0.5
    elif _holds_axes(parent):
        kind, new = "axis", {0: 1, -1: -2}.get(value, value - 1 if value > 0 else value + 1)
    else:
        new = value + 1
    return Edit(kind, f"{value} -> {new} in {_context(node, parent)}", f"({new})")


def _holds_axes(parent: ast.AST) -> bool:
    match parent:
        case ast.keyword(arg="dim") | ast.Subscript(value=ast.Attribute(attr="shape")):
            return True
        case ast.Call(func=ast.Attribute(attr=method)):
            return method in TAKE_AXES
    return False


def _context(node: ast.AST, parent: ast.AST) -> str:
    if isinstance(parent, ast.arguments):
        positional = zip(reversed(parent.args), reversed(parent.defaults), strict=False)
        pairs = [*positional, *zip(parent.kwonlyargs, parent.kw_defaults, strict=True)]
        return next(f"the default {name.arg}" for name, default in pairs if default is node)
    return _short(parent)


def _rewrites(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    match node:
        case ast.BinOp(left, op, right):
            if type(op) in SWAPS:
                yield "arithmetic", _changed(node, op=SWAPS[type(op)]())
            yield "term", left
            if isinstance(op, ast.Add | ast.Mult | ast.BitOr) and number(right) is None:
                yield "term", right
        case ast.Compare(ops=ops):
            for i, relation in enumerate(ops):
                swapped = [*ops[:i], SWAPS[type(relation)](), *ops[i + 1 :]]
                yield "comparison", _changed(node, ops=swapped)
        case ast.BoolOp(joint, values):
            yield "boolean", _changed(node, op=SWAPS[type(joint)]())
            for i in range(len(values)):
                yield "term", _changed(node, values=values[:i] + values[i + 1 :])
        case ast.UnaryOp(operand=operand):
            yield "negation", operand
        case ast.Subscript(slice=ast.Tuple(elts=[*rest, one, other])):
            if ast.dump(one) != ast.dump(other):
                yield "axis", _changed(node, slice=ast.Tuple([*rest, other, one], ast.Load()))


def _dropped_arguments(call: ast.Call, required: Required) -> Iterator[Edit]:
    """Each keyword, and the last of several plain arguments, unless the function demands it."""
    needed = required.get(_name(call))
    for keyword in call.keywords:
        if keyword.arg not in (needed or ()):
            rest = [other for other in call.keywords if other is not keyword]
            label = f"{_name(call)} without {ast.unparse(keyword)}"
            yield Edit("argument", label, ast.unparse(_changed(call, keywords=rest)))
    if len(call.args) > (2 if needed is None else len(needed)):
        label = f"{_name(call)} without {_short(call.args[-1])}"
        yield Edit("argument", label, ast.unparse(_changed(call, args=call.args[:-1])))


def _dropped_call(call: ast.Call) -> Iterator[Edit]:
    function, name = call.func, _name(call)
    on_value = (
        isinstance(function, ast.Attribute)
        and ast.unparse(function.value).removesuffix(".functional") not in NAMESPACES
    )
    if isinstance(function, ast.Attribute) and on_value:
        left = function.value
    elif call.args and not hasattr(builtins, name) and not name[0].isupper():
        left = call.args[-1] if name == "where" else call.args[0]
    else:
        return
    if not isinstance(left, ast.Starred | ast.Constant | ast.List):
        yield Edit("call", f"no {name} of {_short(left)}", f"({ast.unparse(left)})")


def _is_flag(node: ast.AST) -> bool:
    """A condition that no other edit turns round."""
    return isinstance(node, ast.Name | ast.Attribute | ast.Call)


def _name(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _short(node: ast.AST) -> str:
    text = ast.unparse(node)
    return text if len(text) <= 50 else text[:47] + "..."


def _changed(node: ast.AST, **fields: Any) -> ast.AST:
    new = copy(node)
    vars(new).update(fields)
    return new
