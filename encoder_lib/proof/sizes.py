"""Which of a statement's sizes are fixed, so that a proof at one size cannot pass for all."""

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from encoder_lib.proof import opinion
from encoder_lib.proof.core import forms
from encoder_lib.proof.core.trees import nodes, remember
from encoder_lib.proof.matrices import Computed, Sizes, matrices_of


def fixed_sizes(
    written: Sequence[sp.Basic], conditions: Sequence[sp.Basic], intrinsic: bool = False
) -> Sizes:
    """The sizes that are numbers, or that the conditions keep from growing.

    `intrinsic` waives the numbers, unless code was run at them.
    """
    parts = nodes(*written, *conditions)
    runs = [part for part in parts if isinstance(part, forms.Traced)]
    shapes = {tuple(map(int, shape)) for run in runs for shape in run.args[1]}
    if shapes or not intrinsic or any(isinstance(part, Computed) for part in parts):
        shapes |= {shape for part in parts for shape in _numbers(part)}
        shapes |= {(len(rows), len(columns)) for rows, columns in matrices_of(parts).values()}
    # A size may be left only as a factor, or in what the code needs, so every count is asked.
    free = {x for item in conditions for x in item.free_symbols if isinstance(x, sp.Symbol)}
    counts = {x for x in free if x.is_integer and (x.is_nonnegative or _floored(x, conditions))}
    lengths = _symbolic(sp.Tuple(*written, *conditions)) | counts
    bounds = opinion.size_bounds(sorted(lengths, key=str), conditions)
    return tuple(sorted(shapes | {(bound,) for bound in bounds}))


def _floored(x: sp.Symbol, conditions: Sequence[sp.Basic]) -> bool:
    """Whether a condition may bound it from below, however that is written."""

    def may(item: sp.Basic) -> bool:
        if not isinstance(item, sp.Ge | sp.Gt | sp.Le | sp.Lt):
            return isinstance(item, sp.Eq)
        _, term = (item.gts - item.lts).as_independent(x, as_Add=True)
        return not (term / x).is_negative

    return any(may(item) for item in conditions if x in item.free_symbols)


@remember
def _symbolic(node: sp.Basic) -> frozenset:
    """The lengths that hold symbols. Of one that changes with an index, its other symbols."""
    limits = getattr(node, "limits", ())
    found = frozenset().union(*map(_symbolic, node.args[:1] if limits else node.args))
    for index, low, high in limits:  # innermost first
        loose = {n for n in found if index in n.free_symbols}
        found = (found - loose).union(*(n.free_symbols - {index} for n in loose))
        found |= _symbolic(low) | _symbolic(high) | {high - low + 1}
    return frozenset(n for n in found.union(() if limits else _lengths(node)) if n.free_symbols)


def _lengths(part: sp.Basic) -> list[sp.Expr]:
    if part.is_Matrix or isinstance(part, sp.IndexedBase):
        return [sp.sympify(n) for n in part.shape or ()]
    return [high - low + 1 for _, low, high in getattr(part, "limits", ())]


def _count(length: sp.Expr) -> int:
    """A constant may be written in any way, as Max(2, 3, evaluate=False) is."""
    return int(length if length.is_Integer else opinion.evaluate(length, {}))


def _numbers(part: sp.Basic) -> Iterator[tuple[int, ...]]:
    lengths = (n for n in map(sp.expand, _lengths(part)) if not n.free_symbols)
    numbers = tuple(_count(n) for n in lengths if not n.has(AppliedUndef))
    if isinstance(part, sp.BlockDiagMatrix):
        yield part.blockshape
    elif isinstance(part, sp.Sum | forms.Largest):
        yield from ((n,) for n in numbers)
    elif isinstance(part, sp.MatrixBase):
        yield numbers
    elif numbers and (part.is_Matrix or isinstance(part, sp.IndexedBase)):
        # A row of symbolic length has no fixed size, nor has its product with a column.
        declared = isinstance(part, sp.MatrixSymbol | sp.IndexedBase)
        if max(numbers) > 1 or (declared and len(numbers) == len(part.shape)):
            yield numbers
