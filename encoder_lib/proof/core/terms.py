"""The terms that the rules work on.

Sums, products and rational powers are SymPy's. Everything else is a class of this file, about which
SymPy knows nothing, and so can conclude nothing.
"""

import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import sympy as sp

from encoder_lib.proof.core.errors import NotProved, TooLarge
from encoder_lib.proof.core.trees import remember

ZERO, ONE = sp.S.Zero, sp.S.One
MAX_BITS = 200_000  # of a power of a number; Python cannot be interrupted while it computes one
MAX_FACTORED_BITS = 2_000


class Undefined(NotProved):
    """A division by zero."""


class Name(sp.Symbol):
    """The name of an array or an unknown function, with what is declared of its values."""


class Reserved(Name):
    """A name that the rules use. It equals no reader's, however that is spelt."""


class Index(sp.Symbol):
    """The index of a sum that has been opened."""


class Bound(sp.Symbol):
    """The index inside a closed sum. It is named by depth, so renaming changes nothing."""


class Inert(sp.Expr):
    is_commutative, is_number = True, False


class Item(Inert):
    """(name, *indices): an entry of an array."""


class Bit(Item):
    """An entry that is 0 or 1."""


class Place(Item):
    """(name, index, n): where a permutation of 1, …, n sends the index."""


class Call(Inert):
    """(name, orders, *arguments): a partial derivative of an unknown function."""


class Opaque(Inert):
    """(name, *arguments): a determinant, or an entry of a power of a matrix."""


class Exp(Inert):
    """(u): eᵘ."""


class Log(Inert):
    """(u): the principal logarithm."""


class Power(Inert):
    """(base, exponent), where the exponent is not a rational number."""


class Group(Inert):
    """(u): u itself, under a root, where SymPy must not take it apart."""


class Sin(Inert):
    """(u): sin u."""


class Cos(Inert):
    """(u): cos u."""


class Tanh(Inert):
    """(u): tanh u."""


class Atan(Inert):
    """(u): the principal arctan u."""


class Erf(Inert):
    """(u): erf u."""


class Modulus(Inert):
    """(u): |u|."""


class Biggest(Inert):
    """(*values): the largest of real numbers."""


class Step(Inert):
    """(u): 1 if the real u is at least 0, else 0."""


class Null(Inert):
    """(u): 1 if u is 0, else 0."""


class Over(Inert):
    """(term, index, low, high). The limits are integers."""


class Total(Over):
    """A sum, where high ≥ low − 1."""


class Top(Over):
    """The largest of real terms, where high ≥ low."""


BITS = (Bit, Step, Null)
terms, factors = sp.Add.make_args, sp.Mul.make_args


class Range(NamedTuple):
    at: sp.Symbol
    low: sp.Expr
    high: sp.Expr

    @property
    def length(self) -> sp.Expr:
        return self.high - self.low + 1


@cache
def numbered(kind: type[sp.Symbol], level: int) -> sp.Symbol:
    return kind(f"{kind.__name__[0]}{level}", integer=True)


def level(symbol: sp.Symbol) -> int:
    return int(symbol.name[1:])


@remember
def free(node: sp.Basic) -> frozenset:
    """The symbols and names that the value depends on."""
    if node.is_Symbol:
        return frozenset([node])
    if isinstance(node, Over):
        term, index, low, high = node.args
        return free(term) - {index} | free(low) | free(high)
    return frozenset().union(*map(free, node.args))


@remember
def _inside(node: sp.Basic, kinds: Any) -> frozenset:
    own = frozenset([node] if isinstance(node, kinds) else [])
    return own.union(*(_inside(arg, kinds) for arg in node.args))


def inside(node: sp.Basic, kinds: Any) -> list:
    """The subexpressions of these classes, in an order that is the same on every run."""
    return sorted(_inside(node, kinds), key=named_key)


def is_loose(node: sp.Basic) -> bool:
    """Whether it means nothing outside the closed sum that it was found in."""
    return any(isinstance(symbol, Bound) for symbol in free(node))


def is_huge(number: sp.Rational) -> bool:
    """Whether SymPy would take too long to look for its factors."""
    return max(abs(number.p), number.q).bit_length() > MAX_FACTORED_BITS


def check_power(base: sp.Expr, exponent: sp.Expr) -> None:
    """Refuse a power that SymPy would take too long to work out."""
    if not exponent.is_Rational:
        return
    numbers = (part for f in factors(base) if (part := f.as_base_exp()[0]).is_Rational)
    bits = sum(max(abs(n.p) * n.q - 1, 0).bit_length() for n in numbers)
    if bits * abs(exponent.p) > MAX_BITS * exponent.q:
        raise TooLarge("Could not decide: a power is too large to work out")
    if not exponent.is_Integer and is_huge(base.as_coeff_Mul()[0]):
        raise TooLarge("Could not decide: a number is too large to take a root of")


def power(base: sp.Expr, exponent: Any) -> sp.Expr:
    """The principal value of base^exponent."""
    exponent = sp.sympify(exponent)
    if not exponent.is_Rational:
        return Power(base, exponent)
    if base == 0 and exponent < 0:
        raise Undefined("The statement divides by zero")
    check_power(base, exponent)
    if not exponent.is_Integer and (base.is_Mul or base.is_Pow or isinstance(base, Exp)):
        base = Group(base)
    return sp.Pow(base, exponent)


def null(gap: sp.Expr) -> sp.Expr:
    if gap.is_Rational:
        return sp.Integer(gap == 0)
    return Null(-gap if gap.could_extract_minus_sign() else gap)


def step(gap: sp.Expr) -> sp.Expr:
    return sp.Integer(gap.p >= 0) if gap.is_Rational else Step(gap)


def biggest(*values: sp.Expr) -> sp.Expr:
    distinct = sorted(set(values), key=named_key)
    return distinct[0] if len(distinct) == 1 else Biggest(*distinct)


_MAKERS: dict[type, Any] = {sp.Pow: power, Power: power, Null: null, Step: step, Biggest: biggest}


def rebuilt(node: sp.Basic, args: Any) -> sp.Expr:
    return _MAKERS.get(type(node), node.func)(*args)


def replace(root: sp.Expr, values: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """Put in the values, all at once. None of them is loose, so no sum can capture one."""
    needed = [free(key) for key in values]

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        if node in values:
            return values[node]
        if not node.args or not any(symbols <= free(node) for symbols in needed):
            return node
        if isinstance(node, Over) and node.args[1] in values:  # its own index hides the outer one
            term, index, low, high = node.args
            others = {key: value for key, value in values.items() if key != index}
            return node.func(replace(term, others), index, visit(low), visit(high))
        args = tuple(map(visit, node.args))
        return node if args == node.args else rebuilt(node, args)

    return visit(root)


def apart(parts: tuple, index: sp.Symbol, join: type) -> tuple[sp.Expr, sp.Expr]:
    """Those without the index, and those with it."""
    varying = [part for part in parts if index in free(part)]
    return join(*(part for part in parts if index not in free(part))), join(*varying)


def fresh(depth: int, *values: sp.Basic) -> sp.Symbol:
    """An index that is past `depth`, and in none of the values."""
    used = [level(s) for value in values for s in free(value) if isinstance(s, Index)]
    return numbered(Index, max([depth, *used]) + 1)


def opened(node: Over, depth: int, *others: sp.Basic) -> tuple[sp.Expr, Range]:
    term, bound, low, high = node.args
    index = fresh(depth, node, *others)
    return replace(term, {bound: index}), Range(index, low, high)


def closed(term: sp.Expr, *ranges: Range, kind: type[Over] = Total) -> sp.Expr:
    """The sum over the ranges, innermost first."""
    for index, low, high in ranges:
        bound = numbered(Bound, max(map(level, _inside(term, Bound)), default=0) + 1)
        term = kind(replace(term, {index: bound}), bound, low, high)
    return term


@remember
def is_integer(node: sp.Basic) -> bool:
    if isinstance(node, (*BITS, Place, sp.Integer)):
        return True
    if isinstance(node, Item | Over):
        return is_integer(node.args[0])
    if node.is_Pow:
        return node.exp.is_Integer and node.exp.p > 0 and is_integer(node.base)
    if node.is_Add or node.is_Mul or isinstance(node, Biggest | Modulus):
        return all(map(is_integer, node.args))
    return node.is_Symbol and node.is_integer is True


@remember
def key(node: sp.Basic, marks: tuple = ()) -> int:
    """A number to sort by, blind to the names of open indices that are not among `marks`.

    No proof rests on it: a bad order can only keep two equal terms from being found equal.
    """
    if isinstance(node, Index):
        return marks.index(node) + 1 if node in marks else 0
    if node.is_Rational:
        return hash((2 * node.p, node.q))  # doubled, as Python gives −1 and −2 one hash
    if not node.args:
        return zlib.crc32(str(node).encode())
    args = [*node.args, -node.args[0]] if isinstance(node, Null) else node.args
    keys = [key(arg, marks if free(arg).intersection(marks) else ()) for arg in args]
    unordered = node.is_Add or node.is_Mul or isinstance(node, Biggest | Null)
    return hash((zlib.crc32(type(node).__name__.encode()), *(sorted(keys) if unordered else keys)))


def named_key(node: sp.Basic) -> tuple[int, int]:
    indices = sorted((s for s in free(node) if isinstance(s, Index)), key=level)
    return key(node), key(node, tuple(indices))
