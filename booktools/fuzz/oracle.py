"""The value of a statement at a point, by plain loops. SymPy only holds the tree."""

import itertools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from booktools.fuzz import arithmetic, grids
from booktools.fuzz.arithmetic import (
    APART,
    ONE,
    ZERO,
    Number,
    Undefined,
    Unsure,
    add,
    compare,
    is_exact,
    mp,
    multiply,
    power,
    rounded,
)
from encoder_lib.proof.core import forms

Bound = Mapping[Any, Number]  # the values of indices, and of whatever else is being varied

ANY = sp.Dummy()  # declared as nothing, like an entry of a `MatrixSymbol`
MAX_STEPS = 30_000
STEP = Fraction(1, 10**40)  # of a difference quotient, whose error is about its square
FUNCTIONS = (sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.atan, sp.tanh, sp.erf)
CONSTANTS = {sp.pi: +mp.pi, sp.E: +mp.e, sp.I: mp.mpc(0, 1)}
SIGNS = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}
COMPLEX = [mp.mpc(*parts) for parts in [(0, 1), (0, -1), (-1, 1), (-1, -2), (1, 4), (0.5, -7)]]
# Small pools make values coincide, which is where statements fail and equations hold.
POOLS = [
    [Fraction(value) for value in pool.split()]
    for pool in (
        "0 1",
        "-1 0 1 2",
        "1/2 1 2 3",
        "-3 -2 -1 -1/2",
        "-7 -4 -2 -1 -2/3 0 1/5 1/2 1 3/2 2 3 5",
        "-17/5 -13/7 -5/11 2/13 7/9 11/6 23/7",
    )
]
DISTRIBUTIONS = [(-1, 1), (0, 1), (-1, 0, 3), (2,), (-2, 1, 1)]  # of equally likely outcomes


def moments(outcomes: Sequence[int], count: int = 4) -> tuple[sp.Rational, ...]:
    powers = range(1, count + 1)
    return tuple(sp.Rational(sum(x**k for x in outcomes), len(outcomes)) for k in powers)


def allows(symbol: Any, value: Number) -> bool:
    """Whether the declaration of `symbol` allows `value`."""
    if not is_exact(value) and value.imag:
        return not symbol.is_real
    barred = [
        symbol.is_integer and not (is_exact(value) and value.denominator == 1),
        symbol.is_positive and value <= 0,
        symbol.is_nonnegative and value < 0,
        symbol.is_negative and value >= 0,
        symbol.is_nonpositive and value > 0,
        symbol.is_nonzero and value == 0,
        isinstance(symbol, forms.Mask) and value not in (0, 1),
    ]
    return not any(barred)


class Outside(Unsure):
    """The statement does not speak of this point: traced code rules it out, or an index does."""


class _Unthrown(Exception):
    """An expectation has met a random variable that has no outcome yet."""


class Point:
    """Values for all symbols: those in `at`, and the rest drawn from `seed` as they are needed.

    The key of an entry is (base, *indices).
    """

    def __init__(self, seed: int, at: Mapping | None = None) -> None:
        self.seed, self.at, self.steps = seed, dict(at or {}), 0
        self.pool = POOLS[seed % len(POOLS)]
        self.padded = False  # whether arrays go on past their ends, with arbitrary entries
        self.saturated = False  # whether a tanh or an erf came too near to ±1 to tell from it

    def __str__(self) -> str:
        def show(key: Any, value: Any) -> str:
            name = f"{key[0]}{list(key[1:])}" if isinstance(key, tuple) else key
            return f"{name} = {mp.nstr(value, 6) if isinstance(value, mp.mpf | mp.mpc) else value}"

        return ", ".join(sorted(show(*item) for item in self.at.items()))

    def __call__(self, node: Any, bound: Bound | None = None) -> Any:
        """A number, a `Grid` or a truth value. Raises `Undefined` or `Unsure`."""
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise Unsure
        node, bound = sp.sympify(node), bound or {}
        if node.is_Rational:
            return Fraction(node.p, node.q)
        if isinstance(node, sp.Symbol):
            return self._look_up(node, node, bound)
        if node.is_Atom and node in CONSTANTS:
            return CONSTANTS[node]
        if isinstance(node, forms.Traced):
            if not self.meets(node.args[2], bound):
                raise Outside
            return self(node.args[0], bound)
        if isinstance(node, sp.Indexed):
            return self._entry(node.base, self._indices(node, bound), bound)
        if isinstance(node, sp.MatrixSymbol) and node not in self.at:
            height, width = (self.whole(n, bound) for n in node.shape)
            return grids.build(height, width, lambda *at: self._look_up((node, *at), ANY, bound))
        if isinstance(node, sp.MatrixSymbol):
            return self.at[node]
        if isinstance(node, MatrixElement):
            i, j = self._indices(node, bound)
            return self(node.parent, bound).rows[i][j]
        if node.is_Matrix or isinstance(node, sp.Determinant | sp.Trace):
            return grids.evaluate(node, lambda part: self(part, bound))
        if isinstance(node, sp.Sum | sp.Product | forms.Largest | forms.ForAll):
            values = [self(node.function, inner) for inner in self._range(node.limits, bound)]
            if isinstance(node, forms.Largest):
                return _extreme(values, 1)
            folds: dict[type, Callable] = {sp.Sum: add, sp.Product: multiply, forms.ForAll: all}
            return folds[type(node)](values)
        if isinstance(node, sp.Piecewise):
            for value, condition in node.args:
                if self(condition, bound):
                    return self(value, bound)
            raise Undefined("no branch applies")
        if isinstance(node, sp.Derivative):
            variables = [x for x, order in node.variable_count for _ in range(order)]
            return self._derivative(node.expr, variables, bound)
        if isinstance(node, sp.Subs):
            places = zip(node.variables, node.point, strict=True)
            return self(node.expr, {**bound, **{x: self(at, bound) for x, at in places}})
        if isinstance(node, forms.Expectation):
            table = {x: _outcomes(row) for x, row in node.args[1]}
            # Within another expectation, its variables are thrown afresh.
            kept = {key: value for key, value in bound.items() if _owner(key) not in table}
            return self._average(node.args[0], {**kept, "random": table})
        return self._combine(node, [self(arg, bound) for arg in node.args])

    def meets(self, conditions: Sequence[Any], bound: Bound | None = None) -> bool:
        """Whether every condition has a value, and holds."""
        try:
            return all(self(item, bound) for item in conditions if not _restates_moment(item))
        except Undefined:
            return False

    def whole(self, node: Any, bound: Bound | None = None) -> int:
        return grids.whole(self(node, bound))

    def _combine(self, node: sp.Basic, args: list[Any]) -> Any:
        if node.is_Add or node.is_Mul:
            return add(args) if node.is_Add else multiply(args)
        if isinstance(node, FUNCTIONS):
            value = arithmetic.apply(type(node).__name__, *args)
            self.saturated |= (
                type(node) in (sp.tanh, sp.erf) and abs(1 - abs(rounded(value))) < APART
            )
            return value
        if node.is_Pow:
            return power(*args)
        if isinstance(node, sp.Abs):
            return abs(args[0])
        if isinstance(node, sp.Max | sp.Min):
            return _extreme(args, 1 if isinstance(node, sp.Max) else -1)
        if isinstance(node, sp.KroneckerDelta | forms.Same):
            return Fraction(arithmetic.same(*args))
        if isinstance(node, forms.AtLeast):
            return Fraction(compare(*args) >= 0)
        if isinstance(node, sp.Eq | sp.Ne):
            equal = all(itertools.starmap(arithmetic.same, grids.pairs(*args)))
            return equal == isinstance(node, sp.Eq)
        if node.is_Relational:
            return compare(*args) in SIGNS[node.rel_op]
        if isinstance(node, sp.And | sp.Or | sp.Not):
            return {sp.And: all(args), sp.Or: any(args), sp.Not: not args[0]}[type(node)]
        if node in (sp.true, sp.false):
            return bool(node)
        if isinstance(node, AppliedUndef):
            return self._call(node.func, args)
        raise Unsure(f"the oracle does not know {type(node).__name__}")

    def _look_up(self, key: Any, symbol: Any, bound: Bound) -> Number:
        if key in bound:
            return bound[key]
        if symbol in bound.get("random", ()):
            raise _Unthrown(key, bound["random"][symbol])
        if key not in self.at:
            name = (key[0].name, *key[1:]) if isinstance(key, tuple) else key.name
            rng = random.Random(f"{self.seed} {name}")
            pool = [*self.pool, *COMPLEX] if self.seed % 2 else self.pool
            if symbol.is_integer:
                pool = [*map(Fraction, range(-3, rng.choice([2, 3, 4, 6])))]
            allowed = [value for value in pool if allows(symbol, value)]
            self.at[key] = rng.choice(allowed or [x for x in POOLS[4] if allows(symbol, x)])
        return self.at[key]

    def _indices(self, node: sp.Expr, bound: Bound) -> list[int]:
        """A free index ranges over the entries that exist. Any other must stay among them."""
        first, array = (1, node.base) if isinstance(node, sp.Indexed) else (0, node.parent)
        indices = [self.whole(index, bound) for index in node.indices]
        for index, at, size in zip(node.indices, indices, array.shape or (), strict=False):
            if not (first <= at < first + self.whole(size, bound) or self.padded):
                free = index.free_symbols - bound.keys() - sp.S(size).free_symbols
                raise Outside if free else Undefined(f"{array} has no entry {indices}")
        return indices

    def _entry(self, base: sp.IndexedBase, indices: list[int], bound: Bound) -> Number:
        if isinstance(base, forms.Reordering) and (base, *indices) not in self.at:
            keys = [(base, i + 1) for i in range(self.whole(base.shape[0], bound))]
            left = sorted({Fraction(key[1]) for key in keys} - {self.at.get(key) for key in keys})
            random.Random(f"{self.seed} {base.name}").shuffle(left)
            self.at |= {key: left.pop() for key in keys if key not in self.at}
        return self._look_up((base, *indices), base, bound)

    def _range(self, limits: Sequence[Any], bound: Bound) -> Iterator[Bound]:
        if not limits:
            yield bound
            return
        *inner, (index, low, high) = limits
        low, high = self.whole(low, bound), self.whole(high, bound)
        if high < low - 1:
            raise Undefined("a range runs backwards")
        for at in range(low, high + 1):
            yield from self._range(inner, {**bound, index: Fraction(at)})

    def _call(self, function: Any, args: list[Number]) -> Number:
        """An unknown function is a cubic that treats no two of its arguments alike."""
        if function in self.at:
            chosen = self.at[function]
            return self(chosen.expr, dict(zip(chosen.variables, args, strict=True)))
        rng = random.Random(f"{self.seed} {function.name}")
        terms = itertools.combinations_with_replacement([ONE, *args], 3)
        return add(multiply([Fraction(rng.randint(-9, 9)), *term]) for term in terms)

    def _derivative(self, body: sp.Expr, variables: list[Any], bound: Bound) -> Number:
        if not variables:
            return self(body, bound)
        *inner, x = variables
        if not isinstance(x, sp.Symbol | sp.Indexed):
            raise Unsure
        key = x if x.is_Symbol else (x.base, *(self.whole(i, bound) for i in x.indices))
        here = self(x, bound)
        low, middle, high = (
            self._derivative(body, inner, {**bound, key: add([here, k * STEP])}) for k in (-1, 0, 1)
        )
        if all(map(is_exact, (low, middle, high))) and low == middle == high:
            return ZERO
        low, middle, high = map(rounded, (low, middle, high))
        left, right = (middle - low) / rounded(STEP), (high - middle) / rounded(STEP)
        gap, slope = abs(left - right), abs(left + right) / 2
        if gap > (1 + abs(middle) + slope) / 1000 and (here or not x.is_nonnegative):
            raise Undefined("the slopes on the two sides differ")
        if gap >= slope * APART / 100 or slope < (1 + abs(middle)) * APART:
            raise Unsure
        return multiply([(left + right) / 2])

    def _average(self, body: sp.Expr, bound: Bound) -> Number:
        try:
            return self(body, bound)
        except _Unthrown as unthrown:
            key, outcomes = unthrown.args
        values = [self._average(body, {**bound, key: Fraction(x)}) for x in outcomes]
        return multiply([add(values), Fraction(1, len(values))])


def _extreme(values: list[Number], sign: int) -> Number:
    if not values:
        raise Undefined("a range is empty")
    reals = map(arithmetic.real, values)
    return max(reals, key=lambda value: sign * rounded(value))


def _owner(key: Any) -> Any:
    return key[0] if isinstance(key, tuple) else key


def _outcomes(row: sp.Tuple) -> Sequence[int]:
    for outcomes in DISTRIBUTIONS:
        if moments(outcomes, len(row)) == tuple(row):
            return outcomes
    raise Unsure


def _restates_moment(item: Any) -> bool:
    return isinstance(item, sp.Eq) and isinstance(item.lhs, forms.Expectation)
