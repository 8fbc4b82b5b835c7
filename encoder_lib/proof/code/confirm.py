"""The second opinion on a run: torch itself computes on numbers what the formula says.

A difference is `NotProved`. Agreement is no evidence, and is not reported.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import sympy as sp
import torch
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from encoder_lib.proof.code.fixed.program import entries_of, matrix_shape
from encoder_lib.proof.code.inputs import FOREIGN
from encoder_lib.proof.code.samples import reaching, sample, spread, unknowns, with_zeros
from encoder_lib.proof.code.scalars import exact
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.forms import AtLeast, Same, Traced
from encoder_lib.proof.core.trees import nodes, remember
from encoder_lib.proof.opinion import evaluate, fits
from encoder_lib.proof.tensors import SymbolTensor, align
from encoder_lib.proof.tensors.terms import rebuild

TRIES, ENTRIES = 40, 12
MAX_COMPARED = 600  # the product of the sizes at a further point; one on two axes counts twice
_TESTS = (AtLeast, Same, sp.Rel, sp.KroneckerDelta)
MAX_THRESHOLD, FAR_POINTS, ZERO_POINTS = 2**20, 12, 4
_BENDS = {"clamp", "clamp_min", "clamp_max", "hardtanh", "maximum", "minimum", "relu", "abs"}
_BENDS |= {"ge", "gt", "le", "lt"}
_SHIFTS = {"add", "sub", "rsub"}
FORMS = {"real": torch.Tensor.double, "bool": torch.Tensor.bool, "index": torch.Tensor.long}


class _Formula(NamedTuple):
    """An input or an output. `entries` is `Entries`, or a column of those at `places`."""

    entries: sp.Basic
    shape: tuple
    needs: tuple = ()
    form: Callable[..., Any] = torch.Tensor.double  # how the code is handed it
    places: Sequence[int] | None = None

    def at(self, values: dict) -> tuple[tuple[int, ...], list[complex]]:
        shape = tuple(int(sp.sympify(size).xreplace(values)) for size in self.shape)
        try:
            found = evaluate(self.entries, values) if math.prod(shape) else []
        except ArithmeticError:
            found = evaluate(_clipped(self.entries), values)
        if isinstance(found, dict):
            found = [found[place] for place in sorted(found)]
        return shape, list(map(complex, found))


@remember
def _clipped(node: sp.Basic) -> sp.Basic:
    """With each index kept inside its array, which the side of a choice not taken may leave."""
    if isinstance(node, sp.Indexed) and node.base.shape:
        pairs = zip(map(_clipped, node.indices), node.base.shape, strict=True)
        return node.base[
            tuple(i + AtLeast(0, i) * (1 - i) + AtLeast(i, n) * (n - i) for i, n in pairs)
        ]
    return node if node.is_Atom else rebuild(node, list(map(_clipped, node.args)))


class _Watch(TorchDispatchMode):
    """Notes what the formula does not show: the code's precision, and its own thresholds."""

    coarsest = torch.float64  # torch makes float32 by default
    bends, equates, threshold = False, False, 0.0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports torch's compiler, which takes seconds

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        for x in tree_leaves((args, result)):
            if isinstance(x, torch.Tensor) and x.is_floating_point() and x.element_size() < 8:
                self.coarsest = torch.float32
        name = op.overloadpacket.__name__.rstrip("_")
        self.equates |= name in ("eq", "ne") and args[0].is_floating_point()
        if name in _BENDS | _SHIFTS and args[0].is_floating_point():
            numbers = (abs(x) for x in args if isinstance(x, int | float))
            self.threshold = max(self.threshold, *(x for x in numbers if x <= MAX_THRESHOLD), 0)
            self.bends |= name in _BENDS
        return result


def confirm(
    function: Callable[..., Any], inputs: Sequence[Any], result: Any, branches: Sequence[tuple] = ()
) -> None:
    """Raise `NotProved` unless `function` gives `result` at a few seeded points.

    Where the work is small, they take in each branch, and sizes and entries past the thresholds.
    """
    tensors = [value for value in inputs if isinstance(value, SymbolTensor)]
    sizes = Counter(s for tensor in tensors for size in tensor.shape for s in size.free_symbols)
    given = [_input(value, bool(tensors)) for value in inputs]
    outputs = list(map(_output, _members(result)))
    if not tensors and (opaque := _opaque(given)):
        given, outputs = ([_replaced(f, opaque) for f in some] for some in (given, outputs))
    needs = [need for formula in (*given, *outputs) for need in formula.needs]
    wanted = unknowns(*(formula.entries for formula in given), *needs)
    watch = _Watch()

    def agrees(values: dict, far: bool = False) -> bool:
        try:
            if not all(evaluate(need, values) for need in needs):
                return False
            arguments = [_argument(formula, values) for formula in given]
            expected = [formula.at(values) for formula in outputs]
        except ArithmeticError:  # the formula says nothing here
            return False
        _compare(function, arguments, outputs, expected, _where(sizes, values), watch, far)
        return True

    compared = filter(agrees, (sample(wanted, sizes, turn) for turn in range(TRIES)))
    if not list(islice(compared, 3 if sizes else 2 if wanted else 1)):
        raise NotProved("No small numbers were found at which torch could confirm the formula")
    usual = sample((), sizes, 1)
    for point in (*filter(None, map(reaching, branches)), *_past_thresholds(outputs, sizes)):
        if math.prod((usual | point)[n] ** min(sizes[n], 2) for n in sizes) <= MAX_COMPARED:
            agrees(sample(wanted, sizes, 1, point))
    for turn in range(ZERO_POINTS * watch.equates):
        agrees(with_zeros(sample(wanted, sizes, 1), wanted, turn))
    if watch.bends and watch.threshold > 1:
        for turn in range(FAR_POINTS):
            agrees(spread(sample(wanted, sizes, 1), 4 * watch.threshold, turn), far=True)


def _past_thresholds(outputs: list[_Formula], sizes: Counter[sp.Symbol]) -> list[dict]:
    """For each size, a value beyond the integers that the formula compares with."""
    tests = (x for x in nodes(*(f.entries for f in outputs)) if isinstance(x, _TESTS))
    written = (abs(x) for x in nodes(*tests) if x.is_Integer)
    if not (top := max((x for x in written if 2 < x < MAX_COMPARED), default=0)):
        return []
    return [{n: top + k} for n in sizes for k in (2, 3) if fits(top + k, n)]


def _where(sizes: Counter[sp.Symbol], values: dict) -> str:
    at = ", ".join(f"{size} = {values[size]}" for size in sorted(sizes, key=str))
    return f"On numbers{at and ', at '}{at}"


def _members(result: Any) -> list:
    if isinstance(result, tuple | list):
        return [member for part in result for member in _members(part)]
    if isinstance(result, int | float):
        return [torch.tensor(result, dtype=torch.float64)]
    return [] if result is None else [result]


def _tensor(tensor: SymbolTensor) -> _Formula:
    entries, _, needs = align(tensor)[0].args
    return _Formula(entries, tensor.shape, tuple(needs), FORMS[tensor.kind])


def _input(value: Any, beside_tensors: bool) -> _Formula:
    if isinstance(value, SymbolTensor):
        return _tensor(value)
    if value is None:
        return _column([sp.S.Zero], ())._replace(form=lambda _: None)
    array = entries_of(exact(value) if isinstance(value, float) else value)
    formula = _column(list(array.flat), array.shape)
    if beside_tensors and not isinstance(value, float):
        size = array.item()
        if size.is_integer and size.is_polynomial() and not size.has(sp.Indexed):
            return formula._replace(form=int)
    return formula


def _output(value: Any) -> _Formula:
    if isinstance(value, SymbolTensor):
        return _tensor(value)
    entries = value.args[2]
    places = Random(0).sample(range(len(entries)), min(ENTRIES, len(entries)))
    return _column([entries[k] for k in places], value.shape)._replace(places=places)


def _column(entries: list[sp.Expr], shape: tuple) -> _Formula:
    needs = {n: None for part in nodes(*entries) if isinstance(part, Traced) for n in part.args[2]}
    bare = [entry.args[0] if isinstance(entry, Traced) else entry for entry in entries]
    return _Formula(sp.ImmutableMatrix(len(bare), 1, bare), shape, tuple(needs))


def _opaque(given: list[_Formula]) -> dict[sp.Basic, sp.Dummy]:
    """To the code, an input such as f(x) or s[i] is one more unknown number."""
    kinds = (AppliedUndef, sp.Indexed, MatrixElement, sp.Derivative, sp.Subs, sp.Sum)
    parts = nodes(*(formula.entries for formula in given))
    facts = ("integer", "positive", "negative", "nonnegative", "nonpositive")
    return {
        part: sp.Dummy(f"u{k}", **{fact: True for fact in facts if getattr(part, f"is_{fact}")})
        for k, part in enumerate(parts)
        if isinstance(part, (*kinds, *FOREIGN))
    }


def _replaced(formula: _Formula, rule: dict) -> _Formula:
    needs = tuple(need.xreplace(rule) for need in formula.needs)
    return formula._replace(entries=formula.entries.xreplace(rule), needs=needs)


def _argument(formula: _Formula, values: dict) -> Any:
    shape, numbers = formula.at(values)
    if any(number.imag for number in numbers):
        raise ArithmeticError("an input is not real here")
    real = torch.tensor([number.real for number in numbers], dtype=torch.float64)
    return formula.form(real.reshape(shape))


def _call(function: Callable[..., Any], arguments: list, where: str) -> Any:
    try:
        with torch.no_grad():
            return function(*arguments)
    except Exception as error:
        raise NotProved(f"{where}, the code raised {type(error).__name__}: {error}") from error


def _compare(
    function: Callable[..., Any],
    arguments: list,
    outputs: list,
    expected: list,
    where: str,
    watch: _Watch,
    far: bool,
) -> None:
    watch.coarsest = torch.float64
    with watch:
        result = _call(function, arguments, where)
    found = _members(result)
    if len(found) != len(outputs) or not all(isinstance(x, torch.Tensor) for x in found):
        raise NotProved(f"{where}, the code returns something else than on symbols")
    # The inputs are near 1. Rounding may cost half of the digits; a wrong formula costs them all.
    # Far from 1 sound code loses more, or overflows, so only a gross difference counts.
    tolerance = 0.1 if far else math.sqrt(torch.finfo(watch.coarsest).eps)
    for tensor, formula, (shape, numbers) in zip(found, outputs, expected, strict=True):
        own = tuple(tensor.shape) if formula.places is None else matrix_shape(tensor.shape)
        if own != shape:
            raise NotProved(f"{where}, torch gives the shape {own}, and the formula {shape}")
        flat = tensor.flatten().tolist()
        for place, number in zip(formula.places or range(len(flat)), numbers, strict=True):
            if far and not math.isfinite(flat[place]):
                continue
            if not abs(flat[place] - number) <= tolerance * max(1, abs(number)):
                raise NotProved(
                    f"{where}, torch gives {flat[place]:.9g} where the formula gives "
                    f"{number if number.imag else number.real:.9g}. The code may keep state, "
                    "overflow, or lose its digits to rounding"
                )
