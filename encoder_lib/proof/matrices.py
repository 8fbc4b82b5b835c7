"""Values that say where they came from, so that a proof at one size cannot pass for all sizes."""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from inspect import getattr_static, isfunction
from typing import Any

import sympy as sp
from sympy.core.assumptions import _assume_defined
from sympy.printing.precedence import precedence

from encoder_lib.proof.core.forms import Traced
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.deadline import timed

Sizes = tuple[tuple[int, ...], ...]


class Entry(sp.Symbol):
    """An entry of a `symbol_matrix`."""

    @property
    def place(self) -> tuple[str, int, int]:
        """The matrix's name, the row and the column."""
        stem, _, indices = self.name.rpartition("_")
        digits = indices.strip("{}")
        row, column = digits.split(",") if "," in digits else digits
        return stem, int(row), int(column)


@timed
def symbol_matrix(name: str, rows: int, columns: int) -> sp.ImmutableMatrix:
    """A matrix of distinct real symbols, name₁₁, name₁₂, …, counted from 1.

    Names that are typeset alike, as "W1" and "W_1" are, give the same symbols.
    """
    if not all(isinstance(n, int | sp.Integer) and n >= 1 for n in (rows, columns)):
        raise ValueError(f"The shape is ({rows}, {columns}); it must be two positive integers")
    stem = sp.latex(sp.Symbol(name))
    stem = f"{{{stem}}}" if "_" in stem else stem
    comma = "," if max(rows, columns) > 9 else ""
    names = [f"{stem}_{{{i + 1}{comma}{j + 1}}}" for i in range(rows) for j in range(columns)]
    return sp.ImmutableMatrix(rows, columns, [Entry(name, real=True) for name in names])


def matrices_of(parts: Iterable[sp.Basic]) -> dict[str, tuple[set[int], set[int]]]:
    """For each `symbol_matrix` that has entries among `parts`, their rows and their columns."""
    found: dict[str, tuple[set[int], set[int]]] = {}
    for stem, row, column in (part.place for part in parts if isinstance(part, Entry)):
        rows, columns = found.setdefault(stem, (set(), set()))
        rows.add(row)
        columns.add(column)
    return found


def traced(value: Any, sizes: Iterable = (), needs: Iterable = ()) -> Traced:
    """`value`, marked with the shapes that code ran at and the relations that it needs."""
    value = sp.sympify(value, strict=True)
    if isinstance(value, Traced):
        value, sizes, needs = value.args[0], (*value.args[1], *sizes), (*value.args[2], *needs)
    shapes = sorted({tuple(map(int, shape)) for shape in sizes})
    kept = dict.fromkeys(need for need in needs if need is not sp.true)
    return Value(value, sp.Tuple(*shapes), sp.Tuple(*kept))


def _inner(value: Any) -> Any:
    return value.args[0] if isinstance(value, Traced) else value


def _arithmetic(apply: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: Traced, other: Any) -> Any:
        try:
            other = sp.sympify(other, strict=True)
        except sp.SympifyError:
            return NotImplemented
        if other.is_Matrix or not isinstance(other, sp.Expr):
            return NotImplemented
        sizes, needs = other.args[1:] if isinstance(other, Traced) else ((), ())
        operands = (self.args[0], _inner(other))[:: -1 if reflected else 1]
        return traced(apply(*operands), (*self.args[1], *sizes), (*self.args[2], *needs))

    return method


def _marked(name: str, in_needs: bool = False) -> Any:
    """The method of the value inside. Its result keeps the mark."""

    def method(self: Traced, *args: Any, **kwargs: Any) -> Any:
        args = tuple(list(arg) if isinstance(arg, zip | map) else arg for arg in args)
        call = operator.methodcaller(name, *args, **kwargs)
        value, sizes, needs = self.args
        value = call(value)
        if not isinstance(value, sp.Expr) or value.is_Matrix:
            return value
        return traced(value, sizes, map(call, needs) if in_needs else needs)

    return method


def _unmarked(name: str) -> Any:
    return lambda self, *args, **kwargs: getattr(self.args[0], name)(*args, **kwargs)


def _as_the_value_inside() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in ("add", "sub", "mul", "truediv", "pow", "mod", "floordiv"):
        found[f"__{name}__"] = _arithmetic(getattr(operator, name))
        found[f"__r{name}__"] = _arithmetic(getattr(operator, name), reflected=True)
    for name in ("subs", "xreplace"):
        found[name] = _marked(name, in_needs=True)
    for name in """__neg__ __abs__ diff doit expand simplify factor cancel together apart collect
        trigsimp powsimp radsimp ratsimp rewrite coeff conjugate""".split():  # noqa: SIM905
        found[name] = _marked(name)
    for name in """__float__ __int__ __complex__ __round__ __format__ round evalf n
        _eval_evalf equals is_constant is_polynomial as_poly count_ops""".split():  # noqa: SIM905
        found[name] = _unmarked(name)
    for name in """_sympystr _latex _pretty _lambdacode _pythoncode _numpycode _mpmathcode
        _torchcode _ccode""".split():  # noqa: SIM905
        found[name] = lambda self, printer, **options: printer._print(self.args[0], **options)
    for name in ("is_number", "is_comparable"):
        found[name] = property(operator.attrgetter(f"inside.{name}"))
    for fact in _assume_defined - {"commutative"}:
        found[f"_eval_is_{fact}"] = lambda self, fact=fact: getattr(self.args[0], f"is_{fact}")
    return found


class Value(Traced):
    """A `Traced` that computes, compares and prints as the value inside it does.

    Its hash is its own, so that SymPy's cache never hands back a bare value in its place.
    """

    _op_priority = 10.0005  # above a number's and below a matrix's
    vars().update(_as_the_value_inside())

    def __eq__(self, other: Any) -> bool:
        if isinstance(other, Traced) and hash(self) == hash(other):  # −1 and −2 have one hash
            return self.args == other.args
        return self.args[0] == _inner(other)

    def __hash__(self) -> int:
        return super().__hash__()

    def __bool__(self) -> bool:
        return bool(self.args[0])

    @property
    def inside(self) -> sp.Expr:
        return self.args[0]

    @property
    def precedence(self) -> int:
        return precedence(self.args[0])

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return self.args[0].free_symbols | self.args[2].free_symbols

    def atoms(self, *types: Any) -> set[sp.Basic]:
        return self.args[0].atoms(*types)

    def _xreplace(self, rule: Any) -> tuple[sp.Basic, bool]:
        new = self.xreplace(rule)
        return new, not (isinstance(new, Traced) and hash(new) == hash(self) and new == self)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Basic:
        return self.subs(old, new)

    def _eval_derivative(self, x: sp.Basic) -> sp.Expr:
        return self.diff(x)

    def _eval_simplify(self, **options: Any) -> sp.Expr:
        return self.simplify(**options)

    def _eval_trigsimp(self, **options: Any) -> sp.Expr:
        return self.trigsimp(**options)

    def _eval_factor(self, **options: Any) -> sp.Expr:
        return self.factor(**options)


class Computed(sp.ImmutableMatrix):
    """A result of `run_on_symbols`. Sums, products, slices and transposes keep the class.

    Its `args` hold bare entries. An entry that is taken out is `traced` with `ran_at`, the shapes
    that the code ran at; where SymPy has rebuilt the matrix and lost them, with its own shape.
    """

    _class_priority = _op_priority = 20
    ran_at: Sizes = ()

    def __hash__(self) -> int:
        return hash((super().__hash__(), self.ran_at))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return computed, (_ordinary(self), self.ran_at)

    def flat(self) -> list[sp.Expr]:
        """`Matrix(result)` copies this list, and a copy should claim no shape but its own."""
        return [traced(entry, [self.shape]) for entry in self.args[2]]


def computed(matrix: sp.MatrixBase, sizes: Iterable = ()) -> Computed:
    """`matrix`, as the result of code that ran at these shapes."""
    made = Computed._fromrep(sp.ImmutableMatrix(matrix)._rep)
    made.ran_at = tuple(sorted(set(sizes)))
    return made


def _ordinary(value: Any) -> Any:
    return sp.ImmutableMatrix._fromrep(value._rep) if isinstance(value, Computed) else value


def _mark(value: Any, sizes: Sizes) -> Any:
    if isinstance(value, sp.MatrixBase):
        return computed(value, sizes)
    if type(value) in (list, tuple):
        return type(value)(_mark(item, sizes) for item in value)
    if isinstance(value, Iterator):
        return (_mark(item, sizes) for item in value)
    if isinstance(value, dict):
        return {key: _mark(item, sizes) for key, item in value.items()}
    return traced(value, sizes) if isinstance(value, sp.Expr) and not value.is_Matrix else value


def stored(value: Traced) -> Traced:
    """As an entry of a matrix, which stores nothing that equals 0."""
    return value if value else Traced(*value.args)


def _needing(value: Any, operands: Iterable) -> Any:
    """`value`, with what the operands' entries need. Arithmetic may have cancelled those."""
    whole = (x.as_immutable() if isinstance(x, sp.MatrixBase) else x for x in operands)
    parts = nodes(*(x for x in whole if isinstance(x, sp.Basic)))
    if not (needs := [need for x in parts if isinstance(x, Traced) for need in x.args[2]]):
        return value
    if isinstance(value, sp.MatrixBase):
        entries = [stored(traced(x, needs=needs)) for x in value]
        return sp.ImmutableMatrix(*value.shape, entries)
    return (
        traced(value, needs=needs) if isinstance(value, sp.Expr) and not value.is_Matrix else value
    )


def _on_bare_entries(name: str, cancels: bool) -> Any:
    """SymPy's algorithms see an ordinary matrix, and what they return is marked."""

    @wraps(getattr(sp.ImmutableMatrix, name))
    def method(*args: Any, **kwargs: Any) -> Any:
        runs = [arg.ran_at or (arg.shape,) for arg in args if isinstance(arg, Computed)]
        result = getattr(_ordinary(args[0]), name)(*map(_ordinary, args[1:]), **kwargs)
        return _mark(_needing(result, args) if cancels else result, sum(runs, ()))

    return method


_SELECTING = """__getitem__ tolist values iter_values iter_items todok todod transpose reshape
    row col extract diagonal row_join col_join as_immutable copy subs xreplace evalf
    n""".split()  # noqa: SIM905
_INHERITED = """__add__ __radd__ __sub__ __rsub__ __mul__ __rmul__ __matmul__ __rmatmul__
    __truediv__ __pow__ __neg__ __abs__ det inv diff applyfunc expand simplify doit adjoint
    conjugate as_real_imag integrate limit refine replace""".split()  # noqa: SIM905
_OWN = [  # every public method that an explicit matrix has and a symbolic one has not
    name
    for name in set(dir(sp.ImmutableMatrix)) - {*dir(sp.MatrixExpr), "flat", "as_mutable"}
    if isfunction(getattr_static(sp.ImmutableMatrix, name)) and not name.startswith(("_", "is_"))
]
for _name in {*_SELECTING, *_INHERITED, *_OWN}:
    setattr(Computed, _name, _on_bare_entries(_name, cancels=_name not in _SELECTING))


def origins(*values: sp.Basic) -> Sizes:
    """The shapes of every earlier run that these values came from."""
    parts = nodes(*values)
    marks = [part.args for part in parts if isinstance(part, Traced)]
    sizes = {tuple(map(int, shape)) for mark in marks for shape in mark[1]}
    sizes.update(shape for part in parts if isinstance(part, Computed) for shape in part.ran_at)
    return tuple(sorted(sizes))
