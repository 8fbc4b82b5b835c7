"""Every bug: the named ones, and those made from the syntax tree of each file of the model."""

import ast
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from booktools.editions import ROOT, read
from booktools.mutants.edits import Required, edits, number
from booktools.mutants.limits import HELPER, limits

MODEL = ROOT / "encoder_lib" / "model"
#: Whether it runs depends on the CPU, so no claim can answer for it. Its own tests do.
EXEMPT = {"onednn"}


@dataclass(frozen=True)
class Bug:
    #: A generated id quotes the source and holds no line number, so other edits leave it alone.
    id: str
    file: str
    #: The whole file, with the bug in it.
    source: str
    #: A claim can catch it only by running one of these lines. None: any claim might.
    lines: frozenset[int] | None


def all_bugs() -> dict[str, Bug]:
    paths = sorted(MODEL.glob("*.py"))
    sources = {path.stem: read(path) for path in paths if path.stem not in EXEMPT}
    bugs = [named(id, sources[entry["file"]], **entry) for id, entry in _table("named").items()]
    required = required_parameters(*sources.values())
    for file, source in sources.items():
        bugs += generated(file, source, required)
    return {bug.id: bug for bug in bugs}


def equivalents() -> dict[str, str]:
    """The bugs that no claim can catch, each with the reason."""
    groups = _table("equivalent").get("equivalent", [])
    return {id: group["reason"] for group in groups for id in group["bugs"]}


def named(id: str, source: str, file: str, old: str, new: str) -> Bug:
    if old not in source:
        raise ValueError(f"{id}: {file}.py does not contain {old!r}")
    return Bug(id, file, source.replace(old, new), None)


def generated(file: str, source: str, required: Required) -> Iterator[Bug]:
    seen: Counter[str] = Counter()
    for *above, node in _paths([ast.parse(source)]):
        scopes = [a for a in above if isinstance(a, ast.FunctionDef | ast.ClassDef)]
        functions = [scope for scope in scopes if isinstance(scope, ast.FunctionDef)]
        function = functions[-1] if functions else None
        statement = [a for a in (*above, node) if isinstance(a, ast.stmt)][-1]
        last = statement.end_lineno or statement.lineno
        lines = frozenset(range(statement.lineno, last + 1)) if function else None
        for edit in (*edits(node, above[-1], required), *limits(node, above[-1], function)):
            id = ".".join([file, *(scope.name for scope in scopes), edit.kind]) + f": {edit.label}"
            seen[id] += 1
            changed = _splice(source, node, edit.new) + (HELPER if edit.kind == "limit" else "")
            yield Bug(id if seen[id] == 1 else f"{id} #{seen[id]}", file, changed, lines)


def required_parameters(*sources: str) -> Required:
    found = {}
    for source in sources:
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef):
                names = [parameter.arg for parameter in node.args.args]
                found[node.name] = names[: len(names) - len(node.args.defaults)]
    return found


def _paths(path: list[ast.AST]) -> Iterator[list[ast.AST]]:
    """The way from the root to each node that computes: no annotation, type alias or message."""
    node = path[-1]
    if isinstance(node, ast.Raise) or number(node) is not None:
        return
    types = (getattr(node, "annotation", None), getattr(node, "returns", None))
    for child in ast.iter_child_nodes(node):
        if child in types or isinstance(child, ast.JoinedStr) or _is_alias(child):
            continue
        yield [*path, child]
        yield from _paths([*path, child])


def _is_alias(node: ast.AST) -> bool:
    match node:
        case ast.Assign(targets=[ast.Name(name)]):
            return name[0].isupper() and not name.isupper()
    return False


def _splice(source: str, node: ast.AST, new: str) -> str:
    lines, at = source.encode().splitlines(keepends=True), vars(node)  # columns count bytes
    start = sum(map(len, lines[: at["lineno"] - 1])) + at["col_offset"]
    end = sum(map(len, lines[: at["end_lineno"] - 1])) + at["end_col_offset"]
    whole = b"".join(lines)
    return whole[:start].decode() + new + whole[end:].decode()


def _table(name: str) -> dict:
    return tomllib.loads(read(Path(__file__).with_name(f"{name}.toml")))
