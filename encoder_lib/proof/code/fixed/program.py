"""From SymPy matrices to tensors, through the code, and back."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
import torch
from sympy.core.function import AppliedUndef

from encoder_lib.proof.code.fixed.cells import (
    NOT_FINITE,
    Cell,
    by_factor,
    certain_needs,
    shown_needs,
)
from encoder_lib.proof.code.fixed.guards import guarded
from encoder_lib.proof.code.fixed.interpreter import check_kinds
from encoder_lib.proof.code.fixed.operations import each
from encoder_lib.proof.code.inputs import real_where
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.forms import Traced
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.matrices import Computed, Sizes, computed, origins, stored, traced
from encoder_lib.proof.tensors.making import unwrap


def entries_of(value: Any) -> np.ndarray:
    """An input as an array of SymPy expressions."""
    rows = value.tolist() if isinstance(value, sp.MatrixBase) else value
    if getattr(rows, "is_Matrix", False):
        raise NotProved("run_on_symbols needs explicit matrices, such as symbol_matrix gives")
    array = each(_expression)(np.array(rows, dtype=object))
    return array.reshape(value.shape) if isinstance(value, sp.MatrixBase) else array


def _expression(value: Any) -> sp.Expr:
    try:
        value = sp.sympify(value, strict=True)
    except sp.SympifyError:
        value = None
    if not isinstance(value, sp.Expr) or isinstance(value, sp.IndexedBase) or value.is_Matrix:
        raise NotProved("An input must be a SymPy expression, an integer, a matrix or a list")
    return value


def _input_cell(entry: sp.Expr) -> Cell:
    parts = nodes(entry)
    for part in parts:
        if part.is_Float:
            raise NotProved(f"{part} is a float, which is rounded; write it with Rational")
        if part.is_Atom and (part is sp.nan or part.is_finite is False):
            raise NotProved(f"{part} is not a finite number")
    needs: tuple[sp.Basic, ...] = ()
    if any(isinstance(part, Traced) for part in parts):
        entry, _, needs = unwrap(entry)
    leaves = (part for part in parts if part.is_Atom or isinstance(part, AppliedUndef))
    if any(leaf.is_real is False for leaf in leaves) and not entry.is_real:
        raise NotProved(f"The input {plain(entry)} may not be real, and a tensor's entries are")
    doubts = (each for need in real_where(entry, needs) for each in by_factor(need))
    return Cell(entry, frozenset((*needs, *doubts)))


def interpret(function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
    """What `function` returns, as a `Computed` matrix or a tuple of them."""
    arrays = list(map(entries_of, inputs))
    given = list(map(each(_input_cell), arrays))
    with guarded() as interpreter:
        tensors = [torch.empty(array.shape, dtype=torch.float64) for array in given]
        with interpreter.looking(), torch._C._DisableTorchDispatch():
            for tensor, array in zip(tensors, given, strict=True):
                tensor.fill_(torch.nan)  # so that no value read in secret passes for a constant
                interpreter.memory.write(tensor, array)
        result = function(*tensors)
    for value, tensor, cells in zip(inputs, tensors, given, strict=True):
        twice = sum(value is other for other in inputs) > 1
        if twice and (interpreter.memory.read(tensor) != cells).any():
            raise NotProved("The code writes in place to an input that is given twice; clone it")
    outputs = list(result) if isinstance(result, tuple) else [result]
    for wrong in (x for x in outputs if not isinstance(x, torch.Tensor)):
        raise NotProved(f"The function returned {type(wrong).__name__}, not a tensor")
    found = list(map(interpreter.memory.read, check_kinds(outputs)))

    _check([x for a in found for x in a.flat], {n for a in given for x in a.flat for n in x.needs})
    earlier = origins(*(entry for array in arrays for entry in array.flat))
    sizes = (*earlier, *(array.shape for array in arrays if array.ndim))
    matrices = tuple(_matrix(array, sizes) for array in found)
    return matrices if isinstance(result, tuple) else matrices[0]


def _check(cells: list[Cell], inherited: set[sp.Basic]) -> None:
    for x in cells:
        if x.fault or x.infinite:
            raise NotProved(x.fault or NOT_FINITE)
    if needs := {need for x in cells for need in x.needs} - inherited:
        for need in sorted(needs - shown_needs(*(x.value for x in cells)), key=str):
            raise NotProved(
                f"The code divides by {plain(need.lhs)}, which may be zero and has cancelled "
                "from the result; declare it non-zero"
            )


def matrix_shape(shape: Sequence[int]) -> tuple[int, int]:
    """One axis is a column; more than two have the leading ones stacked as rows."""
    return (math.prod(shape[:-1]), shape[-1]) if len(shape) > 1 else (math.prod(shape), 1)


def _matrix(array: np.ndarray, sizes: Sizes) -> Computed:
    shape = matrix_shape(array.shape)
    sizes = sizes or (shape,)

    def entry(x: Cell) -> sp.Expr:
        """It may be taken out alone, so it says what it needs, if its formula does not."""
        if not x.needs or not (hidden := x.needs - certain_needs(x.value)):
            return x.value
        return stored(traced(x.value, sizes, sorted(hidden, key=sp.default_sort_key)))

    return computed(sp.ImmutableMatrix(*shape, list(map(entry, array.flat))), sizes)
