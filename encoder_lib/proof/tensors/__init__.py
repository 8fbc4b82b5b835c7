"""Tensors whose sizes are symbols, each held as a formula for its entry."""

from encoder_lib.proof.tensors.making import (
    formula_tensor,
    symbol_mask,
    symbol_permutation,
    symbol_tensor,
)
from encoder_lib.proof.tensors.tensor import SymbolTensor, align

__all__ = [
    "SymbolTensor",
    "align",
    "formula_tensor",
    "symbol_mask",
    "symbol_permutation",
    "symbol_tensor",
]
