"""Exact values for what a statement leaves open, drawn as they are needed."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from typing import Any

import sympy as sp

from encoder_lib.proof.core.forms import Mask, Reordering
from encoder_lib.proof.opinion.arithmetic import HALF, Number, Unsure, native

# A key is a Symbol, (array, indices), (matrix, (row, column)) or (function, powers of a term).
Key = Any
PLAIN = (1, 2, 3, -1, 0, -2, 4, -3, 5, 7, HALF, -HALF, 6, 12, 100)
VARIED = (2, 3, -1, -2, 4, -3, 5, *(Fraction(p, 8) for p in range(-21, 22, 2)))
UNREAL = (sp.I, -1 + sp.I, 2 - sp.I, -2 * sp.I, 1 + 4 * sp.I, -3 - sp.I / 2)
RARE = (sp.sqrt(2), -sp.sqrt(2), sp.pi, -sp.pi, 9, -4, *UNREAL)
PATTERNS = ("free", "free", "zeros", "ones", "equal", "identity", "shift")


def fits(value: sp.Expr, symbol: sp.Expr) -> bool:
    """Whether `value` surely has every property that `symbol` was declared with."""
    if isinstance(getattr(symbol, "base", None), Mask) and value not in (0, 1):
        return False
    return all(getattr(value, f"is_{key}") is truth for key, truth in symbol.assumptions0.items())


@lru_cache(maxsize=2**12)
def declared(owner: Any) -> frozenset:
    if isinstance(owner, sp.FunctionClass):
        return frozenset(sp.Dummy(**owner._kwargs).assumptions0.items())
    return frozenset(() if isinstance(owner, sp.MatrixSymbol) else owner.assumptions0.items())


@lru_cache(maxsize=2**14)
def has(value: Number, properties: frozenset) -> bool:
    number = sp.sympify(value)
    return all(getattr(number, f"is_{key}") is truth for key, truth in properties)


@lru_cache(maxsize=2**12)
def _among(values: tuple, properties: frozenset) -> list[Number]:
    return [value for value in values if has(value, properties)]


def owner_of(key: Key) -> Any:
    return key[0] if type(key) is tuple else key


def allowed(value: Number, key: Key) -> bool:
    owner = owner_of(key)
    if isinstance(owner, sp.FunctionClass):
        return type(value) in (int, Fraction)
    if isinstance(owner, Reordering) or (isinstance(owner, Mask) and value not in (0, 1)):
        return False
    return has(value, declared(owner))


@dataclass
class Style:
    """How a point draws. `pattern` is for every array; "mixed" picks one for each."""

    values: tuple = VARIED
    sizes: tuple[int, ...] = (1, 2, 3)
    pattern: str = "free"
    start: dict = field(default_factory=dict)


class Point:
    """`at` is kept. With no `style`, only unknown functions are drawn."""

    def __init__(
        self,
        at: Mapping,
        style: Style | None = None,
        seed: int = 0,
        lengths: Iterable[sp.Symbol] = (),
        indices: Iterable[sp.Symbol] = (),
    ) -> None:
        self.style, self.random, self.indices = style, random.Random(seed), set(indices)
        self.values: dict[Key, Number] = {}
        self.whole: dict[Any, Any] = {}  # the matrices and functions that were given
        self.patterns: dict[Any, tuple[str, Number]] = {}
        self.orders: dict[tuple, list[int]] = {}
        for key, value in at.items():
            if isinstance(key, sp.MatrixSymbol):
                self.whole[key] = value
                self.values |= {
                    (key, divmod(k, value.cols)): native(x) for k, x in enumerate(value)
                }
            elif isinstance(key, sp.FunctionClass):
                self.whole[key] = value
            else:
                entry = isinstance(key, sp.Indexed)
                self.values[(key.base, tuple(map(int, key.indices))) if entry else key] = native(
                    value
                )
        self.kept, self.least = set(self.values), 1
        if style:
            self.values = {k: v for k, v in style.start.items() if allowed(v, k)} | self.values
            for length in lengths:
                if length not in self.values:
                    self.values[length] = self._pick(length, style.sizes)
            sizes = (self.values[length] for length in lengths)
            self.least = max(1, min((n for n in sizes if type(n) is int), default=3))

    def _pick(self, owner: Any, values: tuple) -> Number:
        for pool in (values, (1, 2, 3, 4), PLAIN, RARE):
            if options := _among(pool, declared(owner)):
                return self.random.choice(options)
        raise Unsure(f"no value was found for {owner}")

    def get(self, key: Key, width: int = 0) -> Number:
        """`width` is the length of the last axis of an entry's array, if that is known."""
        if (value := self.values.get(key)) is None:
            value = self.values[key] = self._draw(key, width)
        return value

    def _draw(self, key: Key, width: int) -> Number:
        owner = owner_of(key)
        if isinstance(owner, sp.FunctionClass):
            if self.style is None:  # the same function in every call
                return random.Random(f"{owner}{key[1]}").choice(VARIED)
            return self.random.choice([v for v in self.style.values if allowed(v, key)] or PLAIN)
        if self.style is None:
            raise Unsure(f"{key} has no value")
        if key is owner:
            inside = key in self.indices and self.random.random() < 0.8
            return self._pick(key, (1, 2, 3)[: self.least] if inside else self.style.values)
        values = (0, 1) if isinstance(owner, Mask) else self.style.values
        if owner not in self.patterns:
            name = self.style.pattern
            name = self.random.choice(PATTERNS) if name == "mixed" else name
            self.patterns[owner] = name, self._pick(owner, values)
        name, equal = self.patterns[owner]
        row, column = (0, *key[1])[-2:]
        shifted = (column - row - 1) % width == 0 if width else column == row + 1
        value = {
            "zeros": 0,
            "ones": 1,
            "equal": equal,
            "identity": int(row == column),
            "shift": int(shifted),
        }.get(name)
        return value if value is not None and allowed(value, key) else self._pick(owner, values)

    def order(self, base: Reordering, n: int) -> list[int]:
        if (base, n) not in self.orders:
            given = {
                k: self.values[base, (k,)] for k in range(1, n + 1) if (base, (k,)) in self.kept
            }
            rest = sorted(set(range(1, n + 1)) - set(given.values()))
            if len(given) + len(rest) != n or (rest and self.style is None):
                raise Unsure(f"{base} is not a reordering of 1, …, {n}")
            self.random.shuffle(rest)
            self.orders[base, n] = [given.get(k) or rest.pop() for k in range(1, n + 1)]
        order = self.orders[base, n]
        self.values |= {(base, (k,)): value for k, value in enumerate(order, 1)}
        return order

    def terms(self, function: Any, count: int) -> list[tuple[int, ...]]:
        """The powers of the arguments in each term of an unknown function's polynomial."""
        if ("rational", True) in declared(function):  # it is smooth, and so constant
            return [(0,) * count]
        rich = self.style is None or len(self.style.values) > len(PLAIN)
        chosen: list[Sequence[int]] = [()]
        chosen += [(k,) * power for k in range(count) for power in range(1, 5 if rich else 3)]
        pairs = [(j, k) for j, k in combinations(range(count), 2) if k - j <= 3]
        chosen += pairs + [(j, j, k) for j, k in pairs if rich]
        return [tuple(term.count(k) for k in range(count)) for term in chosen]

    def exported(self, keys: Iterable[Key]) -> dict:
        """The values of `keys` as SymPy objects, with whole matrices and functions."""
        at = dict(self.whole)
        parts: dict[Any, dict] = {}
        for key in {*keys, *self.kept}:
            owner, value = owner_of(key), sp.sympify(self.values[key])
            if key is owner or isinstance(owner, sp.IndexedBase):
                at[key if key is owner else sp.Indexed(owner, *key[1])] = value
            elif owner not in self.whole:
                parts.setdefault(owner, {})[key[1]] = value
        for owner, entries in parts.items():
            if isinstance(owner, sp.MatrixSymbol):
                shape = (last + 1 for last in max(entries))
                at[owner] = sp.ImmutableMatrix(*shape, [entries[k] for k in sorted(entries)])
            else:
                at[owner] = _lambda(owner, entries)
        return dict(sorted(at.items(), key=lambda item: str(item[0])))


def signed(function: Any) -> tuple[int, int] | None:
    """(s, c), where a function with a declared sign is s·(p² + c) for its polynomial p."""
    properties = dict(declared(function))
    shift = int(properties.get("zero") is False)
    if properties.get("nonpositive"):
        return -1, shift
    return (1, shift) if properties.get("nonnegative") or shift else None


def everywhere(function: Any) -> frozenset:
    """What is true of that form at every real argument, and not only at those that are tried."""
    sign, shift = signed(function) or (0, 0)
    kind = ("real", "nonnegative", "nonpositive") if not shift else ("", "positive", "negative")
    return frozenset(sp.Dummy(**{kind[sign]: True}).assumptions0.items())


def _lambda(function: Any, terms: dict) -> sp.Lambda:
    if len(set(map(len, terms))) > 1:
        raise Unsure(f"{function} is used with different numbers of arguments")
    args = sp.symbols(f"t1:{len(next(iter(terms))) + 1}", real=True)
    body = sp.Add(*(c * sp.Mul(*map(sp.Pow, args, powers)) for powers, c in terms.items()))
    form = signed(function)
    return sp.Lambda(args, form[0] * (body**2 + form[1]) if form else body)
