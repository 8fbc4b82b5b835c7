"""Index formulas as the display holds them: each binder has one index, and no other has that."""

from collections.abc import Iterator, Mapping, Sequence

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from encoder_lib.proof.core.forms import Binder, Entries, Expectation, Reordering, Traced
from encoder_lib.proof.core.trees import nodes, remember

BINDERS = (sp.Sum, sp.Product, Binder)


class Use(sp.Expr):
    """A named part at some indices. The arguments are its label and then those."""

    is_commutative = True


class Index(sp.Dummy):
    """A variable of the display's own."""


def inside(node: sp.Basic) -> tuple[sp.Basic, ...]:
    """The arguments that a walk goes into."""
    return () if isinstance(node, sp.IndexedBase) else node.args


def rebuilt(node: sp.Basic, args: Sequence[sp.Basic]) -> sp.Basic:
    """`node` with other arguments, and nothing evaluated."""
    if all(new is old for new, old in zip(args, inside(node), strict=True)):
        return node
    if type(node) in (sp.Add, sp.Mul):
        return node.func._from_args(tuple(args))
    if isinstance(node, BINDERS):
        return bound(node, *args)
    if isinstance(node, sp.Function | sp.Pow | sp.Max | sp.Min | sp.Rel):
        return node.func(*args, evaluate=False)
    return node.func(*args)


def evaluated(node: sp.Basic, index: sp.Basic, value: sp.Integer) -> sp.Basic:
    """`node` at one value of an index, with the arithmetic done that this allows."""
    if node == index or index not in free(node):
        return value if node == index else node
    args = [evaluated(arg, index, value) for arg in node.args]
    return bound(node, *args) if isinstance(node, BINDERS) else node.func(*args)


def bound(like: ExprWithLimits, *args: sp.Basic) -> sp.Expr:
    made = sp.Expr.__new__(type(like), *args)
    made.is_commutative = True
    return made


@remember
def untraced(node: sp.Basic) -> sp.Basic:
    """Without the marks of where a value came from, which a result shows as its conditions."""
    if isinstance(node, Traced):
        return untraced(node.args[0])
    if not any(isinstance(part, Traced) for part in nodes(node)):
        return node
    if isinstance(node, sp.MatrixBase):
        return node.applyfunc(untraced)
    return rebuilt(node, [untraced(arg) for arg in node.args])


class Scope:
    """Makes the indices of one display, and remembers the range and the old name of each."""

    def __init__(self) -> None:
        self.length: dict[sp.Basic, sp.Basic | None] = {}
        self.name: dict[sp.Basic, str | None] = {}

    def index(self, old: sp.Symbol, length: sp.Basic | None = None) -> Index:
        new = Index(integer=True)
        self.length[new] = self.length.get(old) if length is None else length
        self.name[new] = self.name.get(old) if old.is_Dummy else old.name
        return new

    def order(self, index: sp.Basic) -> tuple[int, int]:
        """Sorts indices as the result's axes are sorted, and then from the outermost binder in."""
        if index not in self.length:
            return -1, 0
        return list(self.length.values()).index(self.length[index]), index.dummy_index

    def fresh(self, node: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
        """`node` with `values` for its free symbols, and a new index for each binder."""
        if not isinstance(node, BINDERS):
            if node in values or not inside(node):
                return values.get(node, node)
            return rebuilt(node, [self.fresh(arg, values) for arg in node.args])
        limits = []
        for index, *ends in reversed(node.args[1:]):
            low, high = (self.fresh(end, values) for end in ends)
            values = {**values, index: self.index(index, high)}
            limits.append(sp.Tuple(values[index], low, high))
        body = self.fresh(node.args[0], values)
        for limit in reversed(limits):
            body = bound(node, body, limit)
        return body

    def entry(self, tensor: sp.Basic, shared: Sequence[Index] = ()) -> tuple[list[Index], sp.Basic]:
        """The indices of a tensor, which are `shared` if given, and its entry there."""
        tensor = untraced(tensor)
        body, *limits = tensor.args if isinstance(tensor, Entries) else (tensor,)
        limits.reverse()  # the first index is the outermost
        own = list(shared) or [self.index(index, high) for index, _, high in limits]
        values = {limit[0]: new for limit, new in zip(limits, own, strict=False)}
        return own, self.fresh(body, values)


def walk(node: sp.Basic) -> Iterator[sp.Basic]:
    """Every occurrence of a term, outermost first. Subscripts and limits are not terms."""
    yield node
    for arg in terms_of(node):
        yield from walk(arg)


def terms_of(node: sp.Basic) -> tuple[sp.Basic, ...]:
    if isinstance(node, sp.Indexed | Use):
        return ()
    return node.args[:1] if isinstance(node, (Expectation, *BINDERS)) else inside(node)


@remember
def free(node: sp.Basic) -> tuple[sp.Basic, ...]:
    """The symbols that `node` depends on, but for the names of arrays and parts."""
    if isinstance(node, sp.Symbol):
        return (node,)
    args = node.args[1:] if isinstance(node, Use) else inside(node)
    own = [limit[0] for limit in node.args[1:]] if isinstance(node, BINDERS) else []
    return tuple(dict.fromkeys(x for arg in args for x in free(arg) if x not in own))


@remember
def weight(node: sp.Basic) -> int:
    """How much there is to read: an entry counts 1, and a binder 2."""
    return (sum(map(weight, terms_of(node))) or 1) + 2 * isinstance(node, BINDERS)


@remember
def is_place(node: sp.Basic) -> bool:
    """Whether it could stand as a subscript."""
    if isinstance(node, sp.Indexed):
        return isinstance(node.base, Reordering)
    if node.is_Atom:
        return bool(node.is_integer)
    return isinstance(node, sp.Add | sp.Mul | sp.floor | sp.Mod) and all(map(is_place, node.args))


def has_binder(node: sp.Basic) -> bool:
    return any(isinstance(part, BINDERS) for part in walk(node))
