"""What one statement does with the names of its scope, read from its syntax."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from booktools.live.sharing import callee, closure, handed, shared

#: Methods that change their object even where their result is used.
CHANGING = {"append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse"}
CHANGING |= {"add", "discard", "update", "setdefault", "fill", "shuffle"}
#: Calls whose result is changed by every use.
STREAMS = {"default_rng", "RandomState", "Random", "Generator", "iter", "count", "cycle"}
#: Stands for the generators that `random` and `numpy.random` keep for themselves.
CHANCE = "<random>"
#: Stands for whatever a function is given.
ARGUMENT = "<argument>"

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Names(ast.NodeVisitor):
    """Visits code in the order in which it runs. Where syntax cannot tell, it reports too much."""

    def __init__(self, *code: ast.AST) -> None:
        self.reads: set[str] = set()  # before it has bound them itself
        self.binds: set[str] = set()
        self.surely_binds: set[str] = set()
        self.changes: set[str] = set()  # in place
        self.streams: set[str] = set()
        self.aliases: dict[str, set[str]] = defaultdict(set)  # y = x[0]
        self.stores: dict[str, set[str]] = defaultdict(set)  # y[0] = x
        self.calls: list[ast.Call] = []
        self.commands: list[ast.Call] = []  # calls whose result is dropped
        self.declared: set[str] = set()  # global or nonlocal
        # What the functions that it defines do when they are called.
        self.later_reads: set[str] = set()
        self.later_changes: set[str] = set()
        self.later_hands: set[str] = set()  # to other functions
        self.later_shares: set[str] = set()  # return, or store somewhere
        self.changes_arguments = False  # or a state of their own
        self.each(code)

    @property
    def has_functions(self) -> bool:
        return bool(
            self.later_reads or self.later_changes or self.later_shares or self.changes_arguments
        )

    def each(self, code: Iterable[ast.AST | None]) -> None:
        for node in filter(None, code):
            self.visit(node)

    def perhaps(self, *code: ast.AST) -> set[str]:
        """Visit code that may not run, and return what is surely bound if it does."""
        before = set(self.surely_binds)
        self.each(code)
        after, self.surely_binds = self.surely_binds, before
        return after

    def read(self, names: set[str]) -> None:
        self.reads |= names - self.surely_binds

    def bind(self, name: str) -> None:
        self.binds.add(name)
        self.surely_binds.add(name)

    def link(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            given = value.elts if isinstance(value, ast.Tuple) else [ast.Starred(value)]
            for part, one in product(target.elts, given):
                self.link(part, one)
            return
        links = self.aliases if isinstance(target, ast.Name | ast.Starred) else self.stores
        for name in shared(target):
            links[name] |= shared(value)
            if isinstance(value, ast.GeneratorExp) or (
                isinstance(value, ast.Call) and callee(value) in STREAMS
            ):
                self.streams.add(name)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Store):
            self.read({node.id})
        if not isinstance(node.ctx, ast.Load):
            self.bind(node.id)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            self.changes |= shared(node)

    visit_Subscript = visit_Attribute

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        self.each([node.value, getattr(node, "annotation", None)])
        if node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.visit(target)
                self.link(target, node.value)

    visit_AnnAssign = visit_Assign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.read(shared(node.target))
        self.changes |= shared(node.target)
        self.visit(node.value)
        if not isinstance(node.target, ast.Name):
            self.visit(node.target)
        for name in shared(node.target):
            self.stores[name] |= shared(node.value)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit(node.value)
        self.perhaps(node.target)
        self.link(node.target, node.value)

    def visit_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)
        if isinstance(node.value, ast.Call):
            self.commands.append(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        self.calls.append(node)
        if not isinstance(node.func, ast.Attribute):
            return
        owner = node.func.value
        if "random" in (getattr(owner, "attr", ""), getattr(owner, "id", "")):
            self.changes |= set() if callee(node) in STREAMS else {CHANCE}
        elif callee(node) in CHANGING:
            self.changes |= shared(owner)
            for name in shared(owner):
                self.stores[name] |= handed(node)

    def visit_alias(self, node: ast.alias) -> None:
        self.bind(node.asname or node.name.partition(".")[0])

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.declared |= set(node.names)

    visit_Nonlocal = visit_Global

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self.surely_binds = self.perhaps(*node.body) & self.perhaps(*node.orelse)

    def visit_While(self, node: ast.While) -> None:
        self.visit(node.test)
        self.perhaps(*node.body)
        self.perhaps(*node.orelse)

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        self.link(node.target, ast.Starred(node.iter))
        self.perhaps(node.target, *node.body)
        self.perhaps(*node.orelse)

    def visit_Try(self, node: ast.Try) -> None:
        self.perhaps(*node.body, *node.orelse)
        for handler in node.handlers:
            caught = [ast.Name(handler.name, ast.Store())] if handler.name else []
            self.perhaps(*caught, handler)
        self.each(node.finalbody)

    def visit_match_case(self, node: ast.match_case) -> None:
        captured = [getattr(n, "name", getattr(n, "rest", None)) for n in ast.walk(node.pattern)]
        stores = [ast.Name(name, ast.Store()) for name in captured if name]
        self.perhaps(*stores, *ast.iter_child_nodes(node))

    def visit_ListComp(self, node: Comprehension) -> None:
        self.visit(node.generators[0].iter)
        inner = Names()
        for number, loop in enumerate(node.generators):
            inner.each([loop.iter if number else None, loop.target, *loop.ifs])
            inner.link(loop.target, loop.iter)
        inner.each([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        own = shared(*(loop.target for loop in node.generators))
        self.binds |= inner.binds - own  # by :=
        self.run_inside(inner, own)
        if isinstance(node, ast.GeneratorExp):
            self.later_reads |= inner.reads

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.each([*node.decorator_list, *node.bases, *node.keywords])
        self.run_inside(Names(*node.body), set())
        self.bind(node.name)

    def run_inside(self, inner: "Names", own: set[str]) -> None:
        """Take over what an inner scope, which runs at once, does with the names of this one."""
        self.read(inner.reads - own)
        self.changes |= inner.with_aliases(inner.changes) - own
        self.calls += inner.calls
        self.later_reads |= inner.later_reads - own
        self.later_changes |= inner.later_changes - own
        self.later_shares |= inner.later_shares - own
        self.later_hands |= inner.later_hands - own
        self.changes_arguments |= inner.changes_arguments

    def with_aliases(self, names: set[str]) -> set[str]:
        return closure(names, lambda name: self.aliases.get(name, ()))

    def linked(self, name: str) -> set[str]:
        return {*self.aliases.get(name, ()), *self.stores.get(name, ())}

    def visit_Return(self, node: ast.Return) -> None:
        self.generic_visit(node)
        self.stores["return"] |= shared(*ast.iter_child_nodes(node))

    def visit_FunctionDef(self, node: Function) -> None:
        self.each([*getattr(node, "decorator_list", []), node.args, getattr(node, "returns", None)])
        body = Names(ast.Return(node.body)) if isinstance(node, ast.Lambda) else Names(*node.body)
        parameters = {one.arg for one in ast.iter_child_nodes(node.args) if hasattr(one, "arg")}
        own = (body.binds | parameters) - body.declared
        body.changes = body.changes.union(
            *(handed(c) for c in body.commands if hasattr(c.func, "attr"))
        )
        changed = body.with_aliases(body.changes) | body.later_changes | body.binds & body.declared
        passed_on = closure(changed | {"return"}, body.linked)
        passed_on = set().union(*map(body.linked, passed_on))
        self.later_reads |= (body.reads | body.later_reads) - own
        self.later_changes |= changed - own
        self.later_hands |= set().union(*map(handed, body.calls), body.later_hands) - own
        self.later_shares |= passed_on - own | ({ARGUMENT} if passed_on & parameters else set())
        self.changes_arguments |= bool(changed & parameters or body.later_changes & own)
        if not isinstance(node, ast.Lambda):
            self.bind(node.name)
            self.aliases[node.name] |= shared(
                *node.args.defaults, *filter(None, node.args.kw_defaults)
            )

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef
