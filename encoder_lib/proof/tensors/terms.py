"""Building and changing the formula for an entry."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cmp_to_key
from itertools import count

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.forms import ForAll, Indicator, Same, total
from encoder_lib.proof.core.trees import nodes, size
from encoder_lib.proof.tensors.axes import Axis, Limit, Place, evident

MAX_CASES = 8  # a factor that is a number up to this is taken case by case
MAX_ALL_CASES = 4096  # of all the factors together
MAX_SIMPLIFIED = 120  # leaves; SymPy takes exponential time over the signs of nested sums


class QuietSum(sp.Sum):
    """A sum that answers none of SymPy's questions, while a formula is built around it."""

    is_number = False
    _eval_is_zero = _eval_is_positive = _eval_is_negative = _eval_is_finite = None

    def __new__(cls, term: sp.Expr, *limits: Limit) -> "QuietSum":
        made = sp.Expr.__new__(cls, term, *(sp.Tuple(*limit) for limit in limits))
        made.is_commutative = True
        return made

    @property
    def free_symbols(self) -> set[sp.Basic]:
        parts = nodes(self)
        bound = {index for p in parts if isinstance(p, ExprWithLimits) for index in p.variables}
        return {part for part in parts if part.is_Symbol} - bound


def finished(root: sp.Basic) -> sp.Basic:
    """With an ordinary `Sum` for each quiet one."""
    return substitute(root, {})


def new_index(name: str) -> sp.Dummy:
    return sp.Dummy(name, integer=True, positive=True)


def names(letters: str, taken: Iterable[str]) -> Iterator[str]:
    """The letters, and then the letters with a number, but for those that are taken."""
    taken = set(taken)
    every = (f"{letter}{turn or ''}" for turn in count() for letter in letters)
    return (name for name in every if name not in taken)


def names_in(*values: sp.Basic) -> set[str]:
    return {str(part.name) for part in nodes(*values) if hasattr(part, "name")}


def new_places(axes: Sequence[Axis], taken: Iterable[str] = ()) -> tuple[Place, ...]:
    """A fresh index for each factor."""
    taken = {*taken, *names_in(*(factor for axis in axes for factor in axis))}
    free = names("ijlrst", taken)
    return tuple(tuple((new_index(next(free)), factor) for factor in axis) for axis in axes)


def by_cases(digit: sp.Expr, cases: Sequence[sp.Expr]) -> sp.Expr:
    """The case whose number, from 1, is `digit`."""
    if len(set(cases)) == 1:
        return cases[0]
    return sp.Add(*(Same(digit, k) * case for k, case in enumerate(cases, 1)))


def rebuild(node: sp.Basic, args: Sequence[sp.Basic]) -> sp.Basic:
    """`node` with other arguments, and none of SymPy's slow attempts to simplify it."""
    if tuple(args) == node.args and not isinstance(node, QuietSum):
        return node
    if isinstance(node, sp.Sum):
        return total(*args)
    if sum(map(size, args)) > MAX_SIMPLIFIED:
        if type(node) in (sp.Add, sp.Mul) and node.is_commutative:  # `is_Mul` holds of A·B too
            return node.func(*sorted(args, key=cmp_to_key(sp.Basic.compare)), evaluate=False)
        if isinstance(node, sp.Max | sp.Min):
            made = sp.Expr.__new__(node.func, *args)
            made._argset = frozenset(args)
            return made
        if isinstance(node, sp.Pow | sp.Function):
            return node.func(*args, evaluate=False)
    if node.is_Relational or isinstance(node, sp.Max | sp.Min | sp.Abs):
        return node.func(*args, evaluate=all(arg.is_Number for arg in args))
    return node.func(*args)


def substitute(root: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Basic:
    """Replace free indices. A bound one that would capture part of a value is renamed."""
    incoming = set(nodes(*values.values())) | set(values)

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        if node.is_Symbol or isinstance(node, sp.IndexedBase):
            return values.get(node, node)
        if isinstance(node, ExprWithLimits):
            for position, limit in enumerate(node.limits):
                if limit[0] in incoming:
                    node = _rename(node, position)
        if isinstance(node, sp.Subs) and not values.keys().isdisjoint(nodes(node)):
            # It binds its variables, and SymPy takes two for equal if their points print alike.
            raise NotProved(f"The kit cannot change an index inside {plain(node)}")
        tests = filter(_is_test, node.args) if type(node) is sp.Mul else ()
        if any(visit(test) is sp.S.Zero for test in tests):
            return sp.S.Zero  # the side of a choice that is not taken may have no value
        return rebuild(node, [visit(arg) for arg in node.args])

    return visit(root)


def _is_test(factor: sp.Basic) -> bool:
    """Whether it is [a ≥ b] or 1 − [a ≥ b], or the like."""
    varying = [term for term in sp.Add.make_args(factor) if not term.is_Number]
    return len(varying) == 1 and isinstance(varying[0].as_coeff_Mul()[1], Indicator)


def _rename(binder: ExprWithLimits, position: int) -> ExprWithLimits:
    """An index is in scope in the body, and in the limits before its own."""
    old, *ends = binder.limits[position]
    new = sp.Dummy(old.name, **old.assumptions0)
    body, *inner = (substitute(part, {old: new}) for part in binder.args[: position + 1])
    limits = [sp.Tuple(*limit) for limit in (*inner, (new, *ends))]
    return rebuild(binder, [body, *limits, *binder.limits[position + 1 :]])


def for_every(need: sp.Basic, limits: Sequence[Limit]) -> sp.Basic:
    """`need` throughout `limits`, leaving out the indices that it does not depend on."""
    body, kept = (need.args[0], list(need.args[1:])) if isinstance(need, ForAll) else (need, [])
    parts = set(nodes(need))
    for limit in limits:
        if limit[0] in parts:
            kept.append(limit)
            parts.update(nodes(*limit[1:]))
    return ForAll(body, *kept) if kept else body


def is_evident(need: sp.Basic) -> bool:
    """Whether a bound on an index follows from the ranges."""
    relation, *limits = need.args if isinstance(need, ForAll) else (need,)
    if not isinstance(relation, sp.Le | sp.Ge):
        return relation is sp.true
    if any(isinstance(part, ExprWithLimits | sp.Indexed) for part in nodes(relation)):
        return False
    return evident(relation.gts - relation.lts, limits)
