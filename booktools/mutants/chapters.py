"""Finds each claim of a chapter, and the statements that its evidence is made by.

Figures, asserts and exercises feed no claim, so they are never run.
"""

import ast
import dis
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType

#: What a statement that needs a trained model calls.
MODELS = {"optional", "available"}


@dataclass(frozen=True)
class Claim:
    chapter: str
    id: str
    #: The top-level statements that it needs, by their place in the chapter; itself last.
    statements: dict[int, str]
    #: The ids that those statements give to `run_check`.
    checks: frozenset[str]
    #: Whether it runs code on symbols, and needs no trained model.
    proves_code: bool


def claims_of(chapter: str, cells: Sequence[str]) -> Iterator[Claim]:
    statements = [statement for cell in cells for statement in ast.parse(cell).body]
    makers: dict[str, set[int]] = {}  # the statements that gave each name its present value
    late: dict[str, set[str]] = {}  # the names that a function will look up when it is called
    needs: list[set[int]] = []
    for place, statement in enumerate(statements):
        code = compile(ast.Module([statement], []), chapter, "exec")
        runs_now = not isinstance(statement, ast.FunctionDef)
        read = _with_late(_names(code, "LOAD_NAME", "LOAD_GLOBAL", nested=runs_now), late)
        needs.append({place}.union(*(needs[i] for name in read for i in makers.get(name, ()))))
        surely = not isinstance(statement, ast.If | ast.For | ast.While | ast.Try)
        for name in _names(code, "STORE_NAME", "STORE_GLOBAL", nested=False):
            makers[name] = {place} | (set() if surely else makers.get(name, set()))
            late[name] = _names(code, "LOAD_GLOBAL")
        for name in _changed_in_place(statement):
            if not all(isinstance(statements[i], ast.Import) for i in makers.get(name, ())):
                makers[name].add(place)
        if ids := _first_arguments(statement, "claim"):
            used = {i: statements[i] for i in sorted(needs[place])}
            nodes = [node for one in used.values() for node in ast.walk(one)]
            names = {node.id for node in nodes if isinstance(node, ast.Name)}
            yield Claim(
                chapter,
                ", ".join(ids),
                {i: ast.unparse(one) for i, one in used.items()},
                frozenset(id for one in used.values() for id in _first_arguments(one, "run_check")),
                "run_on_symbols" in names and not names & MODELS,
            )


def _names(code: CodeType, *operations: str, nested: bool = True) -> set[str]:
    """Bytecode tells global names from local ones, which the syntax tree does not."""
    names = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    inner = [constant for constant in code.co_consts if nested and isinstance(constant, CodeType)]
    return names.union(*(_names(one, *operations) for one in inner))


def _with_late(names: set[str], late: dict[str, set[str]]) -> set[str]:
    more = names.union(*(late.get(name, ()) for name in names))
    return names if more == names else _with_late(more, late)


def _changed_in_place(node: ast.AST) -> Iterator[str]:
    """The `x` of `x[i] = …`, `x.a = …` and `x.append(…)`."""
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return
        case (
            ast.Subscript(value=owner, ctx=ast.Store())
            | ast.Attribute(value=owner, ctx=ast.Store())
            | ast.Expr(ast.Call(ast.Attribute(value=owner)))
        ):
            while isinstance(owner, ast.Attribute | ast.Subscript | ast.Call):
                owner = owner.func if isinstance(owner, ast.Call) else owner.value
            if isinstance(owner, ast.Name):
                yield owner.id
    for child in ast.iter_child_nodes(node):
        yield from _changed_in_place(child)


def _first_arguments(statement: ast.AST, function: str) -> list[str]:
    found = []
    for node in ast.walk(statement):
        match node:
            case ast.Call(ast.Name(name), [first, *_]) if name == function:
                found.append(ast.unparse(first).strip("'"))
    return found
