"""What a statement may be made of, and which statements are too ambiguous to judge."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import BooleanAtom
from sympy.matrices.expressions.matexpr import MatrixElement

from encoder_lib.proof.core import forms
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.trees import nodes

# fmt: off
NAMED = (sp.Symbol, sp.IndexedBase, sp.MatrixSymbol, AppliedUndef)
#: These classes exactly: a subclass might mean anything.
KNOWN = {
    type(sp.pi), type(sp.E), type(sp.I), sp.Indexed, sp.Add, sp.Mul, sp.Pow,
    sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.atan, sp.tanh, sp.erf, sp.Abs, sp.Max, sp.Min,
    sp.KroneckerDelta, sp.Sum, sp.Derivative, sp.Subs, sp.Tuple, Str,
    sp.Piecewise, ExprCondPair, sp.And, sp.Or, sp.Not, sp.ITE,
    sp.Eq, sp.Ne, sp.Lt, sp.Le, sp.Gt, sp.Ge,
    sp.MatAdd, sp.MatMul, sp.MatPow, sp.Inverse, sp.Transpose, sp.Determinant, MatrixElement,
    sp.Identity, sp.ZeroMatrix, sp.OneMatrix, sp.BlockMatrix, sp.BlockDiagMatrix,
    forms.AtLeast, forms.Same, forms.Largest, forms.ForAll, forms.Entries,
}
FAMILIES = (
    *NAMED, sp.Rational, BooleanAtom, sp.ImmutableMatrix, forms.Expectation, forms.Traced,
)
# fmt: on


def admit(value: Any) -> sp.Expr:
    """`value` as an exact SymPy expression or immutable matrix, or `NotProved`."""
    try:
        value = sp.sympify(value, strict=True)
    except sp.SympifyError:
        value = None
    if not isinstance(value, sp.Expr) or isinstance(value, sp.IndexedBase | forms.ForAll):
        raise NotProved("A side of a statement must be a SymPy expression, a matrix or an integer")
    if isinstance(value, sp.ImmutableSparseMatrix):
        value = sp.ImmutableMatrix(value)
    for node in nodes(value):
        if node.is_Float:
            raise NotProved(f"{node} is a float, which is rounded; write it with Rational")
        if node.is_Atom and (node is sp.nan or getattr(node, "is_finite", None) is False):
            raise NotProved(f"{node} is not a finite number")
        if not (type(node) in KNOWN or isinstance(node, FAMILIES)):
            raise NotProved(f"The kit has no rules for {type(node).__name__}: {plain(node)}")
        if len(node.args) > {sp.KroneckerDelta: 2, sp.log: 1}.get(type(node), len(node.args)):
            raise NotProved(f"The kit has no rule for the last argument of {plain(node)}")
        if getattr(node, "is_Symbol", False) and node.is_polar:
            raise NotProved(f"The kit has no rules for the polar symbol {node}")
        if isinstance(node, sp.Subs):
            _check_point(node)
        if isinstance(node, forms.Expectation):
            _check_table(node.args[1])
        _check_shapes(node)
    return value


def hypothesis(item: Any) -> sp.Basic:
    """A relation or a `ForAll`, its sides admitted."""
    if isinstance(item, forms.ForAll):
        admit(sp.Add(*(end for limit in item.limits for end in limit), evaluate=False))
        return forms.ForAll(hypothesis(item.function), *item.limits)
    if type(item) not in KNOWN or not isinstance(item, sp.Rel):
        raise NotProved(
            f"{item!r} is no relation. Write Eq(a, b), Ne(a, b), a < b or a <= b; "
            "SymPy turns one that it can decide into True or False, unless given evaluate=False"
        )
    if isinstance(item, sp.Ne) and isinstance(item.lhs, sp.Product) and item.rhs == 0:
        each = sp.Ne(item.lhs.function, 0, evaluate=False)
        return hypothesis(forms.ForAll(each, *item.lhs.limits))
    sides = [admit(side) for side in item.args]
    if not isinstance(item, sp.Eq) and any(side.is_Matrix for side in sides):
        raise NotProved("The only relation between matrices is Eq")
    return item.func(*sides, evaluate=False)


def _check_point(node: sp.Subs) -> None:
    if len(set(node.point)) < len(node.point):
        raise NotProved(
            f"SymPy confuses partial derivatives where arguments coincide: {plain(node)}"
        )
    for x, at in zip(node.variables, node.point, strict=True):
        if set(nodes(at)) & set(node.variables) - {x}:
            raise NotProved(
                f"{plain(node)} depends on the order of its substitutions; use new names"
            )


def _check_table(table: sp.Tuple) -> None:
    """Asked of every statement, since `subs` can put anything in a random variable's place."""
    variables = [variable for variable, _ in table]
    for variable, moments in table:
        if not isinstance(variable, sp.Symbol | sp.IndexedBase):
            raise NotProved(f"{variable} cannot have moments; use a Symbol or an IndexedBase")
        if variable.assumptions0 not in (sp.Dummy().assumptions0, sp.Dummy(real=True).assumptions0):
            raise NotProved(f"Declare {variable} real and no more; its moments say the rest")
        if variables.count(variable) > 1:
            raise NotProved(f"{variable} stands for two random variables")
        if moments.has(*variables):
            raise NotProved(f"The moments of {variable} must not hold a random variable")


def _check_shapes(node: sp.Basic) -> None:
    """SymPy lets symbolic shapes disagree, and treats exp(A) as if A were a number."""
    shapes = [arg.shape for arg in node.args if arg.is_Matrix]
    if isinstance(node, sp.MatAdd):
        fine = len(set(shapes)) == 1 and len(shapes) == len(node.args)
    elif isinstance(node, sp.MatMul):
        fine = bool(shapes) and all(left[1] == right[0] for left, right in pairwise(shapes))
    elif isinstance(node, sp.MatPow | sp.Determinant):
        fine = len(shapes) == 1 and len(set(shapes[0])) == 1
    elif isinstance(node, sp.BlockMatrix):
        heights, widths = node.rowblocksizes, node.colblocksizes
        fine = [block.shape for block in node.blocks] == list(product(heights, widths))
    else:
        fine = True
        number = not (node.is_Matrix or isinstance(node, sp.Tuple | MatrixElement))
        if number and (shapes or (isinstance(node, NAMED) and node.is_commutative is False)):
            raise NotProved(f"{plain(node)} need not commute; the rules for it are for numbers")
    if not fine:
        raise NotProved(f"The shapes in {plain(node)} do not fit together")


def check_names(parts: Sequence[sp.Basic]) -> None:
    """Refuse two symbols that print alike."""
    seen: dict[str, sp.Basic] = {}
    for node in parts:
        if isinstance(node, NAMED) and not node.is_Dummy:
            thing = node.func if isinstance(node, AppliedUndef) else node
            if seen.setdefault(node.name, thing) != thing:
                raise NotProved(f"Two different symbols are both named {node.name}")


def check_reading(written: Sequence[sp.Basic], conditions: Sequence[sp.Basic]) -> None:
    """Refuse what a reader would take to mean something else than the rules do."""
    parts = nodes(*written, *conditions)
    check_names(parts)
    if any(isinstance(node, sp.Subs) for node in parts):  # SymPy compares their points as text
        points: dict[sp.Basic, sp.Tuple] = {}
        for node in (n for root in (*written, *conditions) for n in sp.preorder_traversal(root)):
            if isinstance(node, sp.Subs) and points.setdefault(node, node.point) != node.point:
                raise NotProved(f"Two different points are both written {plain(node.point)}")
    for node in parts:
        if isinstance(node, sp.Derivative):
            _check_independent(node, conditions)
    _check_random([*written, *conditions], parts)


def _reals(value: sp.Basic) -> set[sp.Basic]:
    """The symbols and entries in it that can vary by a little."""
    kinds = (sp.Symbol, sp.Indexed, sp.MatrixSymbol, AppliedUndef)
    return {node for node in nodes(value) if isinstance(node, kinds) and not node.is_integer}


def _check_independent(derivative: sp.Derivative, conditions: Sequence[sp.Basic]) -> None:
    """dy/dx is 0 for another symbol y. A hypothesis such as y = x² says that this is not meant."""

    def owners(found: set[sp.Basic]) -> set[sp.Basic]:
        calls = {node for node in found if isinstance(node, AppliedUndef)}
        rest = (node.base if isinstance(node, sp.Indexed) else node for node in found - calls)
        return {*rest, *(call.func for call in calls)}

    ties = [c for c in conditions if _relation(c).rel_op in ("==", "<=", ">=") or _jumps(c)]
    ties = [c for c in ties if len(_reals(c)) > 1 or (_reals(c) and c.has(sp.Sum))]
    for x, _ in derivative.variable_count:
        tied, count = owners({x}), 0
        while count < len(used := [c for c in ties if owners(_reals(c)) & tied]):
            tied, count = tied.union(*(owners(_reals(c)) for c in used)), len(used)
        still = {y for y in _reals(derivative.expr) if x not in nodes(y)}
        if used and (others := owners(still) & tied):
            raise NotProved(
                f"A hypothesis ties {min(map(str, others))} to {x}, but a derivative by {x} holds "
                "all other symbols still. Put the formula in its place"
            )


def _jumps(condition: sp.Basic) -> bool:
    """Whether it can pin a value even with < or ≠, as δ(x, y) > 0 does."""
    parts = nodes(condition)
    steps = [x for x in parts if isinstance(x, sp.KroneckerDelta | sp.Piecewise | forms.Indicator)]
    exponents = [x.exp for x in parts if x.is_Pow and not x.base.is_positive]  # 0ˣ jumps at 0
    return any(map(_reals, (*steps, *exponents)))


def _relation(condition: sp.Basic) -> sp.Basic:
    return _relation(condition.function) if isinstance(condition, forms.ForAll) else condition


def _check_random(statements: Sequence[sp.Basic], parts: Sequence[sp.Basic]) -> None:
    tables = [dict(node.args[1]) for node in parts if isinstance(node, forms.Expectation)]
    random = {variable for table in tables for variable in table}

    @cache
    def outside(node: sp.Basic) -> frozenset:
        if isinstance(node, forms.Expectation):
            own = dict(node.args[1])
            return (outside(node.args[0]) - set(own)).union(*map(outside, own.values()))
        return frozenset([node]) if node in random else frozenset().union(*map(outside, node.args))

    wholes = [*statements, *(node for node in parts if isinstance(node, forms.Expectation))]
    for variable in outside(sp.Tuple(*wholes)) if random else ():
        raise NotProved(
            f"{variable} is random and independent of all else, so it may stand only in an "
            "expectation that gives its moments, and no hypothesis may hold it"
        )
    indices = {limit[0] for n in parts if isinstance(n, ExprWithLimits) for limit in n.limits}
    for variable in random & indices:
        raise NotProved(f"{variable} is both random and an index")
    entries = [node for node in parts if isinstance(node, sp.Indexed | MatrixElement)]
    places = set(nodes(*(index for entry in entries for index in entry.args[1:])))
    for variable, moments in (row for table in tables for row in table.items()):
        barred = indices | places if isinstance(variable, sp.IndexedBase) else indices
        if any(node.is_Symbol and node in barred for node in nodes(moments)):
            raise NotProved(f"The moments of {variable} must not hold an index")
