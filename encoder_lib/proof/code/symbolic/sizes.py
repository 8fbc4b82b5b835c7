"""What the code gets for a size: a number that can be computed with, but never read."""

import math
import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce, wraps
from itertools import zip_longest
from typing import Any, NoReturn

import sympy as sp
import torch

from encoder_lib.proof.code.scalars import UNARY, exact, raised
from encoder_lib.proof.code.symbolic.path import active, here, is_counting, refuse, uncatchable
from encoder_lib.proof.code.symbolic.signs import holds_by_form
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.statement import settled
from encoder_lib.proof.tensors.axes import quotient, tidy


class _Number:
    """The base classes from torch serve only to get it past torch's parser of arguments."""

    def __init__(self, value: sp.Expr) -> None:
        self.value = value

    def _read(self, *_: Any) -> NoReturn:
        refuse(
            f"The code reads {self.value} as a Python number, as int(), float(), len(), range() "
            "and a loop do. That would hold at one size only. Write x.shape[0] for len(x), "
            "d ** 0.5 or math.sqrt(d) for a root, and a tensor operation for a loop"
        )

    __int__ = __index__ = __float__ = __hash__ = __round__ = __trunc__ = _read
    __floor__ = __ceil__ = __complex__ = __array__ = __reduce_ex__ = _sympy_ = _read
    __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = __invert__ = _read
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = __divmod__ = __rdivmod__ = _read
    bit_count = to_bytes = from_bytes = fromhex = is_integer = as_integer_ratio = _read
    node = real = imag = numerator = denominator = property(_read)

    def __repr__(self) -> str:
        if (path := active.get()) is not None:
            path.printed = True
        return str(self.value)

    def __format__(self, spec: str) -> str:
        return repr(self)

    def __deepcopy__(self, memo: Any) -> "_Number":
        return self

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> Any:
        return number(-self.value, isinstance(self, Size))

    def __pos__(self) -> "_Number":
        return self

    def __abs__(self: Any) -> Any:
        return _apply("abs", self) if isinstance(self, Ratio) else max(self, -self)

    def __sym_float__(self) -> "Ratio":
        return Ratio(self.value)

    def __sym_sqrt__(self) -> Any:
        return _apply("sqrt", self)


class Size(_Number, torch.SymInt):
    """An integer. It passes for an `int`, as the size of a real tensor would."""

    __class__ = property(lambda self: int)


class Ratio(_Number, torch.SymFloat):
    """A real number made from sizes, such as 1/√d."""

    __class__ = property(lambda self: float)


def number(value: sp.Expr, integer: bool = True) -> Any:
    if not integer:
        return Ratio(value)
    return int(value) if (value := tidy(value)).is_Integer else Size(value)


def value_of(given: Any) -> sp.Expr:
    """The exact value of a Python number, or of one of ours."""
    if isinstance(given, _Number):
        return given.value
    if not isinstance(given, int | float):
        raise TypeError(f"a number is needed, not a value of type {type(given).__name__}")
    try:
        return sp.Integer(int(given)) if isinstance(given, int) else exact(given)
    except NotProved as error:
        refuse(str(error))


def size_of(given: Any) -> sp.Expr:
    if isinstance(given, bool) or not isinstance(given, int):
        raise TypeError(f"an integer is needed, not a value of type {type(given).__name__}")
    return value_of(given)


def floor_divide(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """⌊a / b⌋, where that is a polynomial."""
    _require(sp.Ne(b, 0, evaluate=False))
    constant, rest = sp.expand(a).as_coeff_Add() if b.is_Integer else (sp.S.Zero, a)
    if (part := quotient(rest, b)) is None:
        refuse(
            f"The code divides {a} by {b}, which may leave a remainder. "
            "Declare the size as a product: an axis (h, d), or a length 2*p"
        )
    return part + (constant // b if constant else 0)


def power_needs(base: sp.Expr, exponent: sp.Expr) -> list[sp.Rel]:
    """Where base ** exponent is a real number, in torch as in SymPy."""
    if exponent.is_Integer:
        return [] if exponent >= 0 else [sp.Ne(base, 0, evaluate=False)]
    relation = sp.Ge if exponent.is_Rational and exponent > 0 else sp.Gt
    return [relation(base, 0, evaluate=False)]


def _require(*relations: sp.Rel) -> None:
    for relation in relations:
        if not holds_by_form(relation):
            if relation.lhs.is_number and relation.func(*relation.args) is sp.false:
                refuse(f"The code's arithmetic on sizes needs {relation}")
            here().need(relation)


def _divide(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    _require(sp.Ne(b, 0, evaluate=False))
    return a / b


def _power(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    _require(*power_needs(a, b))
    return raised(a, b)


@uncatchable
def _apply(name: str, given: Any) -> Ratio:
    _require(*UNARY[name].needs(value_of(given)))
    return Ratio(UNARY[name].meaning(value_of(given)))


def _arithmetic(name: str, compute: Callable[..., sp.Expr], reflected: bool) -> Callable[..., Any]:
    @uncatchable
    def method(self: _Number, other: Any) -> Any:
        if isinstance(other, torch.Tensor):
            return NotImplemented
        if not isinstance(other, int | float):
            self._read()
        a, b = (other, self) if reflected else (self, other)
        integers = isinstance(a, int) and isinstance(b, int)
        if name in ("floordiv", "mod") and not integers:
            self._read()
        if not all(value_of(side).is_finite is not False for side in (a, b)):
            refuse("The code computes with a size and infinity")
        value = compute(value_of(a), value_of(b))
        if name == "pow" and integers and not value_of(b).is_Integer:
            self._read()
        stays = integers and name != "truediv" and not (name == "pow" and value_of(b) < 0)
        return number(value, stays)

    return method


def _clearly_above(a: sp.Expr, b: sp.Expr) -> bool:
    """Rounding would decide a near tie, and underflow one with a size in an exponent."""
    if any(part.as_base_exp()[1].free_symbols for part in (a - b).atoms(sp.Pow, sp.exp)):
        return False
    return settled(sp.Gt(a, b + abs(b) / 2**20, evaluate=False))


def _comparison(name: str) -> Callable[..., Any]:
    @uncatchable
    def method(self: _Number, other: Any) -> Any:
        if other is None or other is Ellipsis or isinstance(other, torch.Tensor | str | tuple):
            return NotImplemented
        if not isinstance(other, int | float):  # or Python would call the two unequal
            self._read()
        a, b = self.value, value_of(other)
        if Ratio in (type(self), type(other)) or not (is_counting(a) and is_counting(b)):
            if a.is_infinite or b.is_infinite:
                return bool(sp.Rel(a, b, name))
            for order in (1, -1):
                if _clearly_above(order * a, order * b):
                    return getattr(operator, name)(order, 0)
            asked = sp.Rel(a, b, name, evaluate=False)
            refuse(f"The code branches on {asked}, which is not a comparison of integers")
        if name in ("eq", "ne"):
            return here().equal(a, b) == (name == "eq")
        return here().at_least(a, b + int(name in ("gt", "le"))) == (name in ("ge", "gt"))

    return method


_ARITHMETIC: dict[str, Callable[..., sp.Expr]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "truediv": _divide,
    "floordiv": floor_divide,
    "mod": lambda a, b: a - b * floor_divide(a, b),
    "pow": _power,
}
for _name, _compute in _ARITHMETIC.items():
    setattr(_Number, f"__{_name}__", _arithmetic(_name, _compute, reflected=False))
    setattr(_Number, f"__r{_name}__", _arithmetic(_name, _compute, reflected=True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_Number, f"__{_name}__", _comparison(_name))


def _broadcast_shapes(*shapes: Any) -> torch.Size:
    """torch's own asks first whether each size is 1, which would double the paths each time."""

    def join(a: Any, b: Any) -> Any:
        if type(a) is int and a == 1:
            return b
        if (type(b) is int and b == 1) or a == b:
            return a
        raise RuntimeError("The shapes do not broadcast at every size")

    columns = zip_longest(*(reversed(shape) for shape in shapes), fillvalue=1)
    return torch.Size([reduce(join, column) for column in columns][::-1])


_AWARE: dict[tuple[Any, str], Callable[..., Any]] = {
    (math, "sqrt"): lambda x: _apply("sqrt", x),
    (math, "exp"): lambda x: _apply("exp", x),
    (math, "log"): lambda x, *base: (
        _apply("log", x) / _apply("log", *base) if base else _apply("log", x)
    ),
    (math, "pow"): lambda a, b: Ratio(_power(value_of(a), value_of(b))),
    (torch, "broadcast_shapes"): _broadcast_shapes,
}
_lock = threading.Lock()
_runs: set[object] = set()
_originals: dict[tuple[Any, str], Callable[..., Any]] = {}


def _passing_through(original: Callable[..., Any], aware: Callable[..., Any]) -> Callable[..., Any]:
    aware = uncatchable(aware)

    @wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        leaves = (x for arg in args for x in (arg if isinstance(arg, tuple | list) else (arg,)))
        ours = any(isinstance(leaf, _Number) for leaf in leaves)
        return (aware if ours else original)(*args, **kwargs)

    return call


@contextmanager
def aware_of_sizes() -> Iterator[None]:
    """While any trace runs, `math.sqrt` and a few others take sizes too. Numbers pass through."""
    run = object()
    try:
        with _lock:
            _runs.add(run)
            for key in _AWARE.keys() - _originals.keys():
                _originals[key] = getattr(*key)
                setattr(*key, _passing_through(_originals[key], _AWARE[key]))
        yield
    finally:
        with _lock:
            _runs.discard(run)
            for key in () if _runs else list(_originals):
                setattr(*key, _originals[key])
                del _originals[key]
