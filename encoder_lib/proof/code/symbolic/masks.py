"""Code that asks whether a whole row is hidden. Beside a visible entry of that row, it is not."""

from functools import cache

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from encoder_lib.proof.code.symbolic.path import here
from encoder_lib.proof.code.symbolic.signs import ONE, ZERO, is_bit
from encoder_lib.proof.core.forms import Same
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.tensors.terms import QuietSum, substitute


def row_tests(value: sp.Expr) -> list[Same]:
    """The parts of the form [Σ bit = 0]."""
    return [
        part
        for part in nodes(value)
        if isinstance(part, Same) and part.args[1] == 0 and isinstance(part.args[0], QuietSum)
        if len(part.args[0].limits) == 1 and is_bit(part.args[0].function)
    ]


def settle(value: sp.Expr, known: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    """Put in the tests' outcomes, but not under a division or a root, which must stay defined."""

    @cache
    def visit(node: sp.Expr) -> sp.Expr:
        if node in known:
            return known[node]
        if isinstance(node, QuietSum):
            return QuietSum(visit(node.function), *node.limits)
        whole_power = node.is_Pow and node.exp.is_Integer and node.exp > 0
        if node.is_Add or node.is_Mul or whole_power or isinstance(node, sp.exp):
            args = tuple(map(visit, node.args))
            return node if args == node.args else node.func(*args)
        return node

    return visit(value)


def absorbed(product: sp.Expr) -> sp.Expr:
    """The same number. Where the product is not 0, each factor that is a bit is 1."""
    factors = sp.Mul.make_args(product)
    bits = {factor for factor in factors if is_bit(factor) and not row_tests(factor)}
    if not product.is_Mul or not bits:
        return product
    indices = [part for part in nodes(*bits) if part in here().indices.sizes]

    def has_a_term_among_them(count: QuietSum) -> bool:
        index, _, size = count.limits[0]
        inside = (at for at in indices if here().always(size - at))
        terms = (substitute(count.function, {index: at}) for at in inside)
        return any(bits.issuperset(sp.Mul.make_args(term)) for term in terms)

    known = {test: ZERO for test in row_tests(product) if has_a_term_among_them(test.args[0])}
    if not known:
        return product
    parts = sp.Mul.make_args(settle(sp.Mul(*(f for f in factors if f not in bits)), known))
    return sp.Mul(*bits, *(part for part in parts if part not in bits))


def _is_under_a_sum(test: sp.Expr, value: sp.Expr) -> bool:
    """If so, it is a test of many rows, and cannot be taken outside."""
    binders = (part for part in nodes(value) if isinstance(part, ExprWithLimits))
    return any(test in nodes(binder.function) for binder in binders)


def visible_part(hidden: sp.Expr, value: sp.Expr) -> sp.Expr:
    """(1 − hidden) · value, with a row that is wholly hidden as a case of its own."""
    product = (1 - hidden) * value
    tests = row_tests(hidden)
    if len(tests) != 1 or _is_under_a_sum(tests[0], hidden):
        return absorbed(product)
    empty, other = (settle(product, {tests[0]: outcome}) for outcome in (ONE, ZERO))
    return tests[0] * empty + absorbed((1 - tests[0]) * other)
