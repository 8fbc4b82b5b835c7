"""The exact values of tensors.

Each float tensor that the code computes has a twin: an array of cells with the same layout in
memory, so that torch itself works out every view, and a write through one shows in the others.
"""

import math
from typing import Any

import numpy as np
import sympy as sp
import torch

from encoder_lib.proof.code.fixed.cells import Cell, cell, undefined
from encoder_lib.proof.code.fixed.operations import each
from encoder_lib.proof.code.scalars import exact
from encoder_lib.proof.core.errors import NotProved


def key(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage()._cdata


def places(tensor: torch.Tensor) -> np.ndarray:
    """Where in its storage each entry is."""
    found = np.full(tuple(tensor.shape), tensor.storage_offset())
    for index, stride in zip(np.indices(found.shape), tensor.stride(), strict=True):
        found += index * stride
    return found


def _capacity(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().nbytes() // tensor.element_size()


def _numbers(tensor: torch.Tensor) -> np.ndarray:
    return np.array(tensor.tolist(), dtype=object).reshape(tuple(tensor.shape))


def _constant(number: Any, dtype: torch.dtype) -> Cell:
    if not dtype.is_floating_point:
        return cell(number)
    try:
        return cell(exact(number, dtype == torch.float64))
    except NotProved as error:
        return undefined(str(error))


class Memory:
    """Cells by storage. Where there is none, the tensor's own number is right, and is read afresh.

    So it is with the constants of the code, and with integers and booleans. Those of them that are
    unknown, such as the place of a maximum, have a cell with a fault.
    """

    def __init__(self) -> None:
        self.twins: dict[int, tuple[torch.dtype, np.ndarray]] = {}
        self.made: dict[int, Any] = {}  # each storage is held, so that its key is not reused

    def adopt(self, tensor: torch.Tensor) -> None:
        """Note that the run made this tensor. NumPy's memory, which cannot grow, is not ours."""
        if tensor.untyped_storage().resizable():
            self.made[key(tensor)] = tensor.untyped_storage()

    def stored(self, tensor: torch.Tensor) -> np.ndarray:
        if key(tensor) not in self.twins:
            return np.full(tuple(tensor.shape), None)
        dtype, twin = self.twins[key(tensor)]
        if dtype != tensor.dtype:
            raise NotProved(f"The code reads the bits of {dtype} as {tensor.dtype}")
        return twin[places(tensor).ravel()].reshape(tuple(tensor.shape))

    def read(self, tensor: torch.Tensor) -> np.ndarray:
        """A copy of the tensor's cells."""
        either = each(lambda twin, number: twin or _constant(number, tensor.dtype), 2)
        return either(self.stored(tensor), _numbers(tensor))

    def write(self, tensor: torch.Tensor, cells: Any) -> None:
        if key(tensor) not in self.twins:
            self.twins[key(tensor)] = (tensor.dtype, np.full(_capacity(tensor), None))
        flat = np.broadcast_to(np.asarray(cells, dtype=object), tuple(tensor.shape)).ravel()
        self.twins[key(tensor)][1][places(tensor).ravel()] = flat

    def is_known(self, tensor: torch.Tensor) -> bool:
        """Whether the numbers that torch holds are exactly the tensor's values."""

        def known(twin: Cell | None, number: Any) -> bool:
            if math.isnan(number) or twin is None:
                return not math.isnan(number)
            return not (twin.needs or twin.fault) and twin.value == exact(number, False)

        return all(map(known, self.stored(tensor).flat, _numbers(tensor).flat))

    def overflows(self, tensor: torch.Tensor) -> bool:
        """Whether torch holds ∞ where the exact value is finite."""
        pairs = zip(self.stored(tensor).flat, _numbers(tensor).flat, strict=True)
        return any(math.isinf(n) and not x.infinite and x.value is not sp.nan for x, n in pairs)

    def check_write(self, target: torch.Tensor, others: list[torch.Tensor], aligned: bool) -> None:
        """Refuse a write that outlives the run, or whose outcome depends on the order of work.

        With `aligned`, each entry is computed from the same place in the operands.
        """
        if key(target) not in self.made:
            raise NotProved(
                "The code writes to a tensor that it did not make, or to NumPy's memory, so that "
                "one run may change the next; write to a clone"
            )
        written = places(target)
        shared = [places(other) for other in others if key(other) == key(target)]
        shared = [read for read in shared if not (aligned and np.array_equal(read, written))]
        if len(np.unique(written)) < written.size or any(np.isin(r, written).any() for r in shared):
            raise NotProved(
                "The code writes to memory that overlaps its operand or itself, where torch's "
                "result depends on the order of work; clone the operand"
            )
