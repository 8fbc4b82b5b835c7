"""Which earlier statements of a page a statement needs.

A name stands for objects, and an object is as the statements that made and changed it left it. A
function reads its globals when it is called, so they are looked up wherever it may be.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from copy import copy

from booktools.live.names import callee, handed, shared
from booktools.live.statements import Statement

#: Their functions change nothing that they are given, and keep no function to call it later.
PURE = ("sympy", "IPython", "encoder_lib.proof", "encoder_lib.notebook", "encoder_lib.diagnose")

Object = tuple[Statement | None, str]  # where it was first bound, and to which name


class Flow:
    """A page's names, after the statements that have been added so far."""

    def __init__(self) -> None:
        self.needs: dict[Statement, set[Statement]] = {}  # directly; in the page's order
        self.objects: dict[str, frozenset[Object]] = {}
        self.history: dict[Object, frozenset[Statement]] = defaultdict(frozenset)
        self.functions: dict[str, frozenset[Statement]] = {}  # those that a name's value may hold
        self.streams: set[Object] = set()

    def branch(self) -> "Flow":
        other = Flow()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other

    def objects_of(self, names: Iterable[str]) -> frozenset[Object]:
        return frozenset().union(*(self.objects.get(name, {(None, name)}) for name in names))

    def makers(self, names: Iterable[str]) -> set[Statement]:
        return set().union(*(self.history[one] for one in self.objects_of(names)))

    def origin(self, name: str) -> str:
        """The dotted name under which `name` was imported, if it was."""
        made = (where for where, _ in self.objects_of([name]) if where and where.is_import)
        return next((dotted for where in made for dotted in where.imports()), "")

    def reach(self, names: set[str]) -> tuple[set[str], set[Statement]]:
        """`names` with all that their functions read, and the statements that define those."""
        names, called = set(names), set[Statement]()
        while more := set().union(*(self.functions.get(name, ()) for name in names)) - called:
            called |= more
            names = names.union(*(one.names.later_reads for one in more))
        return names, called

    def is_pure(self, call: ast.Call) -> bool:
        origins = map(self.origin, shared(call.func))
        return callee(call) == "print" or any(origin.startswith(PURE) for origin in origins)

    def uses(self, statement: Statement) -> tuple[set[str], set[Statement]]:
        """What running `statement` may read, and whose functions it may call."""
        own, node = statement.names, statement.node
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.decorator_list:
            return self.reach(own.reads)
        names, called = self.reach(own.reads | (own.later_reads - own.binds))
        return names | (own.later_reads & own.binds - own.surely_binds), called | {statement}

    def calls(self, statement: Statement) -> set[str]:
        """The names that `statement` calls or hands to a call, and all that their `def`s read."""
        calls = statement.names.calls
        names = set().union(*(shared(call.func) | handed(call) for call in calls))
        while True:
            made = (where for where, _ in self.objects_of(names) if where)
            defs = [one for one in made if isinstance(one.node, ast.FunctionDef)]
            if not (more := set().union(*(one.names.later_reads for one in defs)) - names):
                return names
            names |= more

    def changed(self, statement: Statement, called: set[Statement]) -> set[str]:
        own = statement.names
        names = own.changes.union(*(one.names.later_changes for one in called))
        careless = any(one.names.changes_arguments for one in called)
        for call in own.calls if careless else own.commands:
            names |= set() if self.is_pure(call) else handed(call)
        return {name for name in names if not self.origin(name)}

    def add(self, statement: Statement) -> None:
        own = statement.names
        read, called = self.uses(statement)
        changed = self.changed(statement, called)
        self.needs[statement] = self.makers(read | changed)
        touched = self.objects_of(changed) | (self.objects_of(read) & self.streams)

        before = dict(self.objects)
        for name in own.binds:
            kept = frozenset() if name in own.surely_binds else before.get(name, frozenset())
            self.objects[name] = kept | {(statement, name)}
        for name in own.binds & own.aliases.keys():
            self.objects[name] |= self.linked(own.aliases, name, before)
        for one in touched | self.objects_of(changed) | {(statement, name) for name in own.binds}:
            self.history[one] |= {statement}
        for name in own.stores.keys() & changed:
            self.objects[name] = self.objects_of([name]) | self.linked(own.stores, name, before)
        self.streams |= {(statement, name) for name in own.streams}

        value = getattr(statement.node, "value", None)
        spent = isinstance(value, ast.Call) and self.is_pure(value)
        held = frozenset() if spent else frozenset(called | {statement})
        for name in own.binds | changed:
            earlier = (
                frozenset() if name in own.surely_binds else self.functions.get(name, frozenset())
            )
            self.functions[name] = earlier | {one for one in held if one.names.has_functions}

    def linked(
        self, links: dict[str, set[str]], name: str, before: dict[str, frozenset[Object]]
    ) -> set[Object]:
        """The objects that `name` has come to share with other names, modules aside."""
        others = set(links[name])
        while more := set().union(*(links.get(other, ()) for other in others)) - others:
            others |= more
        found = self.objects_of(others).union(*(before.get(other, ()) for other in others))
        return {(where, one) for where, one in found if where and not where.is_import}

    def prelude(self, cell: list[Statement]) -> tuple[list[Statement], "Flow"]:
        """What `cell` and its functions need of the statements so far, and the flow after it."""
        flow = self.branch()
        for statement in cell:
            flow.add(statement)
        mentioned, _ = flow.reach(set().union(*(one.names.later_reads for one in cell)))
        needed = {*cell} | flow.makers(mentioned)
        for statement in reversed(flow.needs):
            if statement in needed:
                needed |= flow.needs[statement]
        return [statement for statement in self.needs if statement in needed], flow
