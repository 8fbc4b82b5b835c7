"""Which earlier statements of a page a statement needs.

A name stands for objects, and an object is as the statements that made and changed it left it. A
function reads its globals when it is called, so they are looked up wherever it may be.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from copy import copy

from booktools.live.names import ARGUMENT
from booktools.live.sharing import callee, closure, handed, shared
from booktools.live.statements import Statement

#: Their functions change nothing that they are given, and keep no function to call it later.
PURE = ("sympy", "IPython", "encoder_lib.proof", "encoder_lib.notebook", "encoder_lib.diagnose")

Object = tuple[Statement | None, str]  # where it was first bound, and to which name


class Flow:
    """A page's names, after the statements that have been added so far."""

    def __init__(self) -> None:
        self.needs: dict[Statement, set[Statement]] = {}  # directly; in the page's order
        self.bound: dict[str, frozenset[Object]] = {}  # what a name may stand for
        self.shares: dict[Object, frozenset[Object]] = defaultdict(frozenset)  # may be or hold
        self.history: dict[Object, frozenset[Statement]] = defaultdict(frozenset)
        self.functions: dict[Object, frozenset[Statement]] = defaultdict(frozenset)  # it may hold
        self.streams: set[Object] = set()

    def branch(self) -> "Flow":
        other = Flow()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other

    def objects_of(self, names: Iterable[str]) -> set[Object]:
        named = (one for name in names for one in self.bound.get(name, [(None, name)]))
        return closure(named, self.shares.__getitem__)

    def makers(self, names: Iterable[str]) -> set[Statement]:
        return set().union(*(self.history[one] for one in self.objects_of(names)))

    def origin(self, name: str) -> str:
        """The dotted name under which `name` was imported, if it was."""
        made = (where for where, _ in self.objects_of([name]) if where and where.is_import)
        return next((dotted for where in made for dotted in where.imports()), "")

    def definitions(self, name: str) -> list[Statement]:
        made = (where for where, _ in self.objects_of([name]) if where)
        return [where for where in made if isinstance(where.node, ast.FunctionDef)]

    def functions_of(self, names: Iterable[str]) -> set[Statement]:
        return set().union(*(self.functions[one] for one in self.objects_of(names)))

    def reach(self, names: set[str]) -> tuple[set[str], set[Statement]]:
        """`names` with all that their functions read, and the statements that define those."""
        called = closure(self.functions_of(names), lambda f: self.functions_of(f.names.later_reads))
        return names.union(*(one.names.later_reads for one in called)), called

    def is_pure(self, call: ast.Call) -> bool:
        origins = map(self.origin, shared(call.func))
        return callee(call) == "print" or any(origin.startswith(PURE) for origin in origins)

    def uses(self, statement: Statement) -> tuple[set[str], set[Statement]]:
        """What running `statement` may read, and whose functions it may call."""
        own, node = statement.names, statement.node
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.decorator_list:
            return self.reach(own.reads)
        names, called = self.reach(own.reads | (own.later_reads - own.surely_binds))
        return names, called | {statement}

    def calls(self, statement: Statement) -> set[str]:
        """The names that `statement` calls or hands to a call, and all that their `def`s read."""
        named = (
            name for call in statement.names.calls for name in shared(call.func) | handed(call)
        )
        return closure(
            named, lambda name: [n for one in self.definitions(name) for n in one.names.later_reads]
        )

    def changed(self, statement: Statement, called: set[Statement]) -> set[str]:
        own = statement.names
        names = own.changes.union(*(one.names.later_changes for one in called))
        for call in own.commands:  # of the page's own functions, more is known
            if not self.is_pure(call) and not self.definitions(getattr(call.func, "id", "")):
                names |= handed(call)
        if any(one.names.changes_arguments for one in called):
            names = names.union(*(one.names.later_hands for one in called))
            names = names.union(*(handed(call) | shared(call.func) for call in own.calls))
        return {name for name in own.with_aliases(names) if not self.origin(name)}

    def add(self, statement: Statement) -> None:
        own = statement.names
        read, called = self.uses(statement)
        changed = self.changed(statement, called)
        self.needs[statement] = self.makers(read | changed)
        touched = self.objects_of(changed) | (self.objects_of(read) & self.streams)
        passed_on = set().union(*(one.names.later_shares for one in called - {statement}))
        if ARGUMENT in passed_on:
            passed_on = passed_on.union(*map(handed, own.calls))
        links = {
            name: self.shareable(closure([name], own.linked) - {name} | passed_on)
            | (self.shareable([name]) if name in own.reads & own.linked(name) else set())
            for name in own.binds | changed
        }

        for name in own.binds:
            kept = frozenset() if name in own.surely_binds else self.bound.get(name, frozenset())
            self.bound[name] = kept | {(statement, name)}
        made: set[Object] = {(statement, name) for name in own.binds}
        self.streams |= {(statement, name) for name in own.streams}
        value = getattr(statement.node, "value", None)
        spent = isinstance(value, ast.Call) and self.is_pure(value)
        held = {one for one in called | {statement} if one.names.has_functions and not spent}
        for one in made | touched:
            self.history[one] |= {statement}
            self.functions[one] |= held
        for name, others in links.items():
            for one in (made | touched) & self.objects_of([name]):
                self.shares[one] |= others

    def shareable(self, names: Iterable[str]) -> set[Object]:
        """Not modules, or what was imported from them: a page changes none of those."""
        return {one for one in self.objects_of(names) if one[0] and not one[0].is_import}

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
