"""Follows torch one operation at a time, and does each again in exact arithmetic."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import sympy as sp
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from encoder_lib.proof.code.fixed.cells import cell, undefined
from encoder_lib.proof.code.fixed.memory import Memory, key
from encoder_lib.proof.code.fixed.operations import EMPTY, MOVES, OPERATIONS, each
from encoder_lib.proof.code.scalars import MIXED_MASK
from encoder_lib.proof.core.errors import NotProved

STORAGE_OPTIONS = ("dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking")
SELECTORS = ("mask", "condition", "index", "indices")
RESHAPES = ("_unsafe_view", "squeeze_", "unsqueeze_", "transpose_", "t_", "detach_")
OVERWRITES = ("copy", "fill", "zero")
PRODUCTS = ("addmm", "addmv", "baddbmm")
COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def tensors_in(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Interpreter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.memory = Memory()
        self.refusal: BaseException | None = None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports torch's compiler, which takes seconds

    @contextmanager
    def looking(self) -> Iterator[None]:
        """Our own work on tensors. A failure is kept, since the code may catch it and go on."""
        try:
            with torch._C.DisableTorchFunction():
                yield
        except BaseException as error:
            self.refusal = self.refusal or error
            raise

    def made(self, tensor: torch.Tensor) -> None:
        """Called with each tensor that an operation returns."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        with self.looking():
            if torch.is_inference_mode_enabled() and op.has_kernel_for_dispatch_key(COMPOSITE):
                with self:  # in any other mode, torch has done this already
                    return op._op_dk(COMPOSITE, *args, **kwargs)
            before = set(map(key, check_kinds(tensors_in((args, kwargs)))))
            result = self._apply(op, args, kwargs)
            for tensor in check_kinds(tensors_in(result)):
                if key(tensor) not in before or op is torch.ops.aten.lift_fresh.default:
                    self.memory.adopt(tensor)
                self.made(tensor)
            return result

    def _apply(self, op: Any, args: tuple, kwargs: dict) -> Any:
        full_name = op.overloadpacket.__name__ if op.namespace == "aten" else str(op)
        name, inputs = full_name.removesuffix("_"), tensors_in((args, kwargs))
        if op.namespace == "aten" and (op.is_view or full_name in RESHAPES):
            return _view(op, args, kwargs)
        if torch.Tag.nondeterministic_seeded in op.tags and name not in OPERATIONS:
            raise NotProved(f"The code draws random numbers ({op})")
        given = dict(zip((a.name for a in op._schema.arguments), args, strict=False)) | kwargs
        if (mask := given.get("attn_mask")) is not None and mask.dtype != inputs[0].dtype:
            raise NotProved(f"In {op}, {MIXED_MASK}")
        if any(type(x) is int and not -(2**63) <= x < 2**63 for x in tree_leaves(given)):
            raise NotProved(f"An integer in {op} overflows int64")
        targets = [a.name for a in op._schema.arguments if a.alias_info and a.alias_info.is_write]
        for target in targets:
            others = tensors_in([value for label, value in given.items() if label != target])
            for tensor in tensors_in(given.get(target)):
                self.memory.check_write(tensor, others, aligned=name not in PRODUCTS)
                if tensor.is_floating_point() and target != "self":
                    raise NotProved(f"run_on_symbols does not know {op} with these options")

        # Everything is read before anything is overwritten.
        cells = {id(tensor): self.memory.read(tensor) for tensor in inputs}
        read = inputs[1:] if name in OVERWRITES else inputs
        unknown = [x for x in read if not self.memory.is_known(x)]
        if not all(x.is_floating_point() for x in unknown):
            raise NotProved(f"The code uses integers that depend on symbols, or are not set ({op})")
        result = op(*args, **kwargs)
        outputs = tensors_in(result) or tensors_in([given.get(target) for target in targets])
        if not any(x.is_floating_point() for x in outputs):
            return self._discrete(op, name, result, outputs, [cells[id(x)] for x in unknown])

        if name in MOVES:
            value = _moved(op, given, cells)
        elif name in OPERATIONS:
            value = _computed(op, name, args, kwargs, cells)
        else:
            raise NotProved(f"run_on_symbols does not know the operation {op}")
        self._store(op, value, outputs[0], tree_leaves((args, kwargs)))
        for other in outputs[1:]:
            self.memory.write(other, undefined(f"The code uses a by-product of {op}"))
        return result

    def _discrete(self, op: Any, name: str, result: Any, outputs: list, unknown: list) -> Any:
        """Integers and booleans are torch's own, overflow and all. No symbol may decide them."""
        if unknown and name == "isneginf":
            if any(x.fault or x.needs for x in unknown[0].flat):
                raise NotProved("The code asks whether a value is −∞, and that cannot be told")
            found = each(lambda x: x.value == -sp.oo)(unknown[0]).astype(bool)
            result.copy_(torch.from_numpy(found))
        elif unknown and outputs and name in (*MOVES, *OPERATIONS):
            if not name.endswith("_like") and not name.startswith("new_"):  # these read no value
                raise NotProved(f"The code turns real numbers into {outputs[0].dtype} ({op})")
        elif unknown:
            raise NotProved(f"run_on_symbols does not know the operation {op} on symbols")
        for tensor in outputs:
            if name in EMPTY or key(tensor) in self.memory.twins:
                self.memory.write(tensor, undefined() if name in EMPTY else None)
        return result

    def _store(self, op: Any, value: Any, output: torch.Tensor, operands: list) -> None:
        array = each(cell)(np.asarray(value, dtype=object))
        if array.ndim:
            if [n for n in array.shape if n != 1] != [n for n in output.shape if n != 1]:
                raise NotProved(f"Rounding, or an option, changes the shape that {op} gives")
            array = array.reshape(tuple(output.shape))
        self.memory.write(output, array)
        if output.element_size() < 4 and not self.memory.is_known(output):
            raise NotProved(f"The code rounds to {output.dtype}, which is far from exact ({op})")
        limits = torch.finfo(output.dtype)
        scalars = [abs(x) for x in operands if isinstance(x, float) and x and math.isfinite(x)]
        if self.memory.overflows(output) or any(
            not limits.tiny <= x <= limits.max for x in scalars
        ):
            raise NotProved(f"A number in {op} is outside the range of {output.dtype}")


def check_kinds(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    for x in tensors:
        odd = x.is_complex() or x.is_neg() or x.is_quantized or x.is_nested or x.is_meta
        if odd or x.layout != torch.strided or torch._C._dispatch_keys(x).has(_SUBCLASS):
            raise NotProved("run_on_symbols does not know tensors but ordinary, dense, real ones")
    return tensors


_SUBCLASS = torch._C.DispatchKey.Python


def _view(op: Any, args: tuple, kwargs: dict) -> Any:
    result = op(*args, **kwargs)
    if len({(key(x), x.dtype) for x in tensors_in((args[0], result))}) > 1:
        raise NotProved(f"run_on_symbols does not know the operation {op}")
    return result


def _computed(op: Any, name: str, args: tuple, kwargs: dict, cells: dict) -> Any:
    def convert(x: Any) -> Any:
        if isinstance(x, torch.Tensor):
            return cells[id(x)]
        return cell(x) if isinstance(x, float) else x

    options = {label: x for label, x in kwargs.items() if label not in STORAGE_OPTIONS}
    operands, options = tree_map(convert, (args, options))
    try:
        return OPERATIONS[name](*operands, **options)
    except TypeError as error:
        raise NotProved(f"run_on_symbols does not know {op} with these options") from error


def _moved(op: Any, given: dict, cells: dict) -> np.ndarray:
    """Number the entries, and let torch move the numbers. Number 0 is a zero."""
    table = [cell(0)]

    def numbered(tensor: torch.Tensor) -> torch.Tensor:
        table.extend(cells[id(tensor)].flat)
        numbers = torch.arange(len(table) - tensor.numel(), len(table), device=tensor.device)
        return numbers.reshape(tensor.shape)

    arguments = {}
    for label, value in given.items():
        if label == "value" and not isinstance(value, torch.Tensor):
            table.append(cell(value))
            arguments[label] = len(table) - 1
        elif label in SELECTORS:
            arguments[label] = value
        elif label not in STORAGE_OPTIONS:
            arguments[label] = tree_map_only(torch.Tensor, numbered, value)
    first = arguments.pop(op._schema.arguments[0].name)
    return np.array(table, dtype=object)[op(first, **arguments).cpu().numpy()]
