"""Which tensors are surely contiguous. torch's `view` may refuse to merge the axes of any other."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import sympy as sp
import torch

from encoder_lib.proof.tensors.axes import length

ALWAYS = {"matmul", "__matmul__", "mm", "bmm", "linear", "repeat"}
NEVER = {"einsum", "scaled_dot_product_attention", "diag_embed"}
# The views that leave the entries in their order.
KEEPING = {"view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze"}
KEEPING |= {"unsqueeze", "atleast_2d", "detach", "dropout", "as_tensor", "positive", "cpu"}
KEEPING |= {"to", "type_as", "float", "double", "long", "bool"}


class Packing(IntEnum):
    UNKNOWN = 0
    # An axis of size 1 may have any stride, and torch lays out what it computes from it by that.
    CONTIGUOUS = 1
    FRESH = 2  # the strides of a new tensor


def packing_of(tensor: torch.Tensor) -> Packing:
    if tensor.stride() == torch.empty(tensor.shape, device="meta").stride():
        return Packing.FRESH
    return Packing.CONTIGUOUS if tensor.is_contiguous() else Packing.UNKNOWN


def packing(name: str, args: Sequence[Any], operands: Sequence[Packing], view: bool) -> Packing:
    """How the result of this call is laid out, given how its tensors are."""
    least = min(operands, default=Packing.FRESH)
    if name in ALWAYS:
        return Packing.FRESH
    if name == "contiguous":
        return max(least, Packing.CONTIGUOUS)
    if name == "__getitem__":
        first, *rest = args[1] if isinstance(args[1], tuple) and args[1] else (args[1],)
        run = isinstance(first, int) or (isinstance(first, slice) and first.step is None)
        kept = (run or _takes_all(first)) and all(map(_takes_all, rest))
    else:
        kept = name in KEEPING if view else least == Packing.FRESH and name not in NEVER
    return least if kept else Packing.UNKNOWN


def _takes_all(part: Any) -> bool:
    if isinstance(part, slice):
        return all(end is None for end in (part.start, part.stop, part.step))
    return part is None or part is Ellipsis


def only_splits(old: Sequence[sp.Expr], new: Sequence[sp.Expr]) -> bool:
    """Whether a reshape merges no axes, so that it is a view whatever the strides are."""
    before, after = ({length(shape[:k]) for k in range(len(shape) + 1)} for shape in (old, new))
    return before <= after
