"""Which tensors are surely contiguous. torch's `view` may refuse to merge the axes of any other."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from encoder_lib.proof.tensors.axes import length

ALWAYS = {"contiguous", "matmul", "__matmul__", "mm", "bmm", "linear", "repeat"}
NEVER = {"einsum", "scaled_dot_product_attention", "diag_embed"}
# The views that leave the entries in their order.
KEEPING = {"view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze"}
KEEPING |= {"unsqueeze", "atleast_2d", "detach", "dropout", "as_tensor", "positive", "cpu"}
KEEPING |= {"to", "type_as", "float", "double", "long", "bool"}


def is_packed(name: str, args: Sequence[Any], operands: Sequence[bool], view: bool) -> bool:
    """Whether the result of this call is contiguous, given which of its tensors are."""
    if name in ALWAYS:
        return True
    if name == "__getitem__":
        first, *rest = args[1] if isinstance(args[1], tuple) and args[1] else (args[1],)
        run = isinstance(first, int) or (isinstance(first, slice) and first.step is None)
        return all(operands) and (run or _takes_all(first)) and all(map(_takes_all, rest))
    return all(operands) and (name in KEEPING if view else name not in NEVER)


def _takes_all(part: Any) -> bool:
    if isinstance(part, slice):
        return all(end is None for end in (part.start, part.stop, part.step))
    return part is None or part is Ellipsis


def only_splits(old: Sequence[sp.Expr], new: Sequence[sp.Expr]) -> bool:
    """Whether a reshape merges no axes, so that it is a view whatever the strides are."""
    before, after = ({length(shape[:k]) for k in range(len(shape) + 1)} for shape in (old, new))
    return before <= after
