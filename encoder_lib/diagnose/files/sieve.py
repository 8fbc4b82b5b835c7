"""Runs a module's imports, definitions and simple constants, and nothing else."""

import __future__

import ast
import linecache
import re
import sys
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from encoder_lib.diagnose.files.names import Deferred, Names, Unset, peek
from encoder_lib.diagnose.files.outline import dotted, is_the_readers, mentions
from encoder_lib.diagnose.files.reasons import NotLoaded, reason, reason_for
from encoder_lib.diagnose.files.simple import is_simple
from encoder_lib.diagnose.problems import Problem, from_exception, line_at

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Assignment = ast.Assign | ast.AnnAssign | ast.AugAssign
MAIN = ("__name__ == '__main__'", "'__main__' == __name__")
CHANGES = ("append", "extend", "update")


class Importer(Protocol):
    """What a sieve asks about the reader's other files, each of which has a sieve of its own."""

    def find(self, name: str, level: int) -> Path | None: ...
    def load(self, name: str, level: int) -> ModuleType: ...
    def is_basic(self, name: str) -> bool: ...
    def add_folder(self, folder: str) -> None: ...


class Sieve:
    """`classes` keeps the names that each class mentions, in case its statement fails."""

    def __init__(self, module: ModuleType, names: Names, imports: Importer, main: bool) -> None:
        self.values, self.names, self.imports, self.main = vars(module), names, imports, main
        self.classes: dict[str, set[str]] = {}
        self.file = ""
        self.trusted: Container[tuple[str, int]] = ()  # files' lines that are run, simple or not
        self._settled: set[str] = set()  # under `__main__`, the names that an import would give

    def run(self, file: str, tree: ast.Module | SyntaxError) -> None:
        self.file = file
        if isinstance(tree, ast.Module):
            self._block(tree.body)
            return
        source = "".join(linecache.getlines(file))
        for kind, name in re.findall(r"^(class|def) +(\w+)", source, re.MULTILINE):
            self.names.lose(name, from_exception(tree))
            if kind == "class":
                self.classes[name] = set(re.findall(r"\w+", source))

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            try:
                self._statement(statement)
            except NotLoaded as error:
                self._leave_out(statement, error.problem)

    def _statement(self, node: ast.stmt, now: bool = False) -> None:
        if isinstance(node, ast.If):
            self._if(node)
        elif isinstance(node, ast.Try):
            self._try(node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node, now)
        elif (bound := set(_bound(node))) and bound <= self._settled:
            return
        elif isinstance(node, Definition):
            self._define(node)
        elif isinstance(node, Assignment):
            self._assign(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self._call(node, node.value)
        else:
            raise self._not_run(node)

    def _if(self, node: ast.If) -> None:
        if ast.unparse(node.test) not in MAIN:
            self._block(node.body if self._evaluate(node.test, bool) else node.orelse)
            return
        self._block(node.orelse)
        if self.main:
            self._settled = {*self.values, *self.names.deferred}
            self._block(node.body)
            self._settled = set()

    def _try(self, node: ast.Try) -> None:
        """Imports are run at once here, since the code asks whether they work."""
        for at, statement in enumerate(node.body):
            try:
                self._statement(statement, now=True)
            except NotLoaded as error:
                self._leave_out(statement, error.problem)
                if error.problem.kind != "not-run":
                    for name in (name for rest in node.body[at:] for name in _bound(rest)):
                        if not self.names.knows(name):
                            self.names.lose(name, error.problem)
                    self._block(node.handlers[0].body if node.handlers else [])
                    break
        else:
            self._block(node.orelse)
        self._block(node.finalbody)

    def _import(self, node: ast.Import | ast.ImportFrom, now: bool) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                one: ast.stmt = ast.Import([alias])
                module, level = alias.name, 0
            else:
                one = ast.ImportFrom(node.module, [alias], node.level)
                module, level = node.module or "", node.level
            ast.copy_location(one, node)
            own = self.imports.find(module, level) is not None
            if alias.name == "*":
                self._import_all(one, self.imports.load(module, level) if own else None)
            elif module != "__future__":
                name = next(_bound(one))
                self._defer(name, one, not own, also=alias.name != name and not alias.asname)
                loaded = module in sys.modules and not own and self.imports.is_basic(module)
                if now or loaded:
                    self.names[name]

    def _import_all(self, node: ast.stmt, own: ModuleType | None) -> None:
        if own is None:
            try:
                self._execute(node, self.file, self.values)
            except NotLoaded as error:
                self.names.unknown = error.problem
            return
        theirs: Names = vars(own)["__builtins__"]
        self.names.unknown = theirs.unknown or self.names.unknown
        public = [name for name in (*vars(own), *theirs.deferred, *theirs.lost) if name[0] != "_"]
        for name in peek(vars(own), "__all__") or public:
            if isinstance(name, str):
                foreign = name in theirs.deferred and theirs.deferred[name].foreign
                self.names.defer(name, Deferred(lambda n=name: getattr(own, n), foreign))  # type: ignore[misc]

    def _defer(self, name: str, node: ast.stmt, foreign: bool, also: bool = False) -> None:
        """With `also`, an earlier `import a.b` is run too when `import a.c` is."""
        file, scope = self.file, dict(self.values)
        earlier = self.names.deferred.get(name) if also else None

        def run() -> Any:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                self._require_simple(node, file, load=True)
            if earlier:
                with suppress(NotLoaded):
                    scope[name] = earlier.run()
            try:
                self._execute(node, file, scope)
            except NotLoaded:
                if not (also and name in scope):
                    raise
            return scope[name]

        self.names.defer(name, Deferred(run, foreign))

    def _define(self, node: Definition) -> None:
        if isinstance(node, ast.ClassDef):
            methods = {getattr(each, "name", "") for each in node.body}
            self.classes[node.name] = {*mentions(node), *methods}
        self._unset_the_rest(node)
        try:
            self._execute(node, self.file, self.values)
        except NotLoaded as error:
            # A decorator that is given a class adds a method, without which it is not whole.
            given = [arg for each in node.decorator_list for arg in getattr(each, "args", [])]
            for name in filter(None, map(dotted, given)):
                if name in self.classes:
                    self.names.lose(name, error.problem)
            raise

    def _unset_the_rest(self, node: Definition) -> None:
        """A default or a class attribute can download too, or need a name that was not set."""
        if not isinstance(node, ast.ClassDef):
            arguments = node.args
            arguments.defaults = [self._or_unset(each) for each in arguments.defaults]
            arguments.kw_defaults = [
                each and self._or_unset(each) for each in arguments.kw_defaults
            ]
            return
        for statement in node.body:
            if isinstance(statement, Definition):
                self._unset_the_rest(statement)
            elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                statement.value = self._or_unset(statement.value)

    def _or_unset(self, node: ast.expr) -> ast.expr:
        try:
            self._require_simple(node, self.file)
        except NotLoaded as error:
            name = f"__unset_{len(self.values)}__"
            self.values[name] = Unset(self.names, error.problem)
            return ast.copy_location(ast.Name(name, ast.Load()), node)
        return node

    def _assign(self, node: Assignment) -> None:
        if node.value is None:
            return
        changed = list(_changed(node))
        if changed and not all(map(self._may_change, changed)):
            return
        waiting = [self.names.deferred[name] for name in _used(node) if name in self.names.deferred]
        foreign = any(each.foreign for each in waiting)
        bound = set(_bound(node))
        if foreign and not changed and not bound & set(_used(node)):
            for name in bound:
                self._defer(name, node, foreign)
            return
        self._require_simple(node, self.file)
        self._execute(node, self.file, self.values)

    def _call(self, node: ast.stmt, call: ast.Call) -> None:
        """Of calls made for their effect, only two kinds matter to a class."""
        name = dotted(call.func) or ""
        owner, _, method = name.rpartition(".")
        if name in ("sys.path.append", "sys.path.insert") and call.args:
            self.imports.add_folder(self._evaluate(call.args[-1], str))
            return
        if name == "setattr" and call.args:
            owner = dotted(call.args[0]) or ""
        elif method not in CHANGES or not isinstance(self.values.get(owner), dict | list):
            return
        if self._may_change(owner):
            try:
                for argument in (*call.args, *call.keywords):
                    self._require_simple(argument, self.file)
                self._execute(node, self.file, self.values)
            except NotLoaded as error:
                self.names.lose(owner, error.problem)

    def _may_change(self, name: str) -> bool:
        """The settings of libraries are left alone."""
        value = peek(self.values, name)
        if isinstance(value, ModuleType):
            return isinstance(vars(value).get("__builtins__"), Names)
        kind = value if callable(value) else type(value)
        plain = type(value).__module__ in ("types", "argparse") or isinstance(value, dict | list)
        return plain or is_the_readers(kind) or is_the_readers(type(value))

    def _evaluate(self, node: ast.expr, kind: type) -> Any:
        self._require_simple(node, self.file)
        call = ast.Call(ast.Name("__kind__", ast.Load()), [node], [])
        statement = ast.Assign([ast.Name("__value__", ast.Store())], call)
        scope = self.values | {"__kind__": kind}
        self._execute(ast.copy_location(statement, node), self.file, scope)
        return scope["__value__"]

    def _require_simple(self, node: Any, file: str, load: bool = False) -> None:
        for name in _used(node):
            if name in self.names.lost and name not in self.values:
                raise NotLoaded(self.names.lost[name])
            if load and name in self.names.deferred:
                self.names[name]
        if (file, node.lineno) not in self.trusted and not is_simple(node, self.values):
            raise NotLoaded(reason("not-run", line_at(file, node.lineno)))

    def _execute(self, node: ast.stmt, file: str, scope: dict[str, Any]) -> None:
        """Annotations stay text, so a package that only they mention is never needed."""
        tree = ast.fix_missing_locations(ast.Module([node], []))
        flags = __future__.annotations.compiler_flag
        try:
            exec(compile(tree, file, "exec", flags, dont_inherit=True), scope)
        except (Exception, SystemExit) as error:
            raise NotLoaded(reason_for(error, "statement")) from None
        if scope is self.values:
            for name in _bound(node):
                self.names.deferred.pop(name, None)
                self.names.lost.pop(name, None)

    def _not_run(self, node: ast.stmt) -> NotLoaded:
        return NotLoaded(reason("not-run", line_at(self.file, node.lineno)))

    def _leave_out(self, node: ast.stmt, problem: Problem) -> None:
        """What the statement would have set or changed must not keep an earlier value."""
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            self.names.unknown = problem
        for name in set(_bound(node)) - self._settled:
            self.names.lose(name, problem)
        if isinstance(node, Assignment):
            for target in _targets(node):
                owner = peek(self.values, dotted(getattr(target, "value", target)) or "_")
                if isinstance(target, ast.Attribute) and self._may_change(_root(target)):
                    with suppress(Exception):
                        setattr(owner, target.attr, Unset(self.names, problem))
                elif isinstance(target, ast.Subscript) and isinstance(owner, dict):
                    with suppress(ValueError, TypeError):
                        owner[ast.literal_eval(target.slice)] = Unset(self.names, problem)


def _bound(node: ast.AST) -> Iterator[str]:
    """The module's names that a statement sets."""
    if isinstance(node, Definition):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.comprehension | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)


def _used(node: ast.AST) -> list[str]:
    """The names that evaluating the node reads."""
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Load) else []
    if isinstance(node, ast.Lambda):
        return _used(node.args)
    if isinstance(node, ast.AnnAssign):
        return _used(node.value) if node.value else []
    found = [name for child in ast.iter_child_nodes(node) for name in _used(child)]
    own = {name for each in getattr(node, "generators", []) for name in _bound(each.target)}
    return [name for name in found if name not in own]


def _targets(node: Assignment) -> list[ast.expr]:
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def _changed(node: Assignment) -> Iterator[str]:
    """The names whose attributes or items an assignment sets."""
    return (
        _root(each) for each in _targets(node) if isinstance(each, ast.Attribute | ast.Subscript)
    )


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return dotted(node) or ""
