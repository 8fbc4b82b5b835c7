"""The tensors that the code is handed, and the mode that answers every call of torch on them."""

from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from encoder_lib.proof.code.symbolic.arrays import DTYPES, Array, common, constant
from encoder_lib.proof.code.symbolic.operations import OPERATIONS
from encoder_lib.proof.code.symbolic.overflow import check_integers, in_range
from encoder_lib.proof.code.symbolic.path import Path, here, refuse, uncatchable
from encoder_lib.proof.code.symbolic.rehearsal import rehearse
from encoder_lib.proof.code.symbolic.sizes import number
from encoder_lib.proof.code.symbolic.strides import Packing, only_splits, packing, packing_of
from encoder_lib.proof.code.symbolic.table import Operation
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.tensors.axes import length


def _getter(name: str) -> Any:
    return getattr(Tensor, name).__get__


# These say nothing of sizes or values, so torch's own answer for the empty shell is right.
_PROPERTIES = "dtype device layout ndim is_nested is_sparse is_meta is_cuda is_cpu is_mps is_leaf"
HARMLESS = set(map(_getter, _PROPERTIES.split()))
HARMLESS |= {_getter("requires_grad"), _getter("grad_fn"), Tensor.dim, Tensor.__hash__}
HARMLESS |= {Tensor.is_floating_point, Tensor.is_complex, torch.is_floating_point, torch.is_complex}
HARMLESS |= {Tensor.requires_grad_, torch.promote_types, torch.device, torch._C._set_grad_enabled}
HARMLESS |= {torch.sym_sqrt, torch.sym_float}
# On a real tensor, these only read.
READING = {_getter("shape"), Tensor.size, Tensor.numel, Tensor.item, Tensor.tolist}
READING |= {Tensor.__len__, Tensor.__bool__, Tensor.__int__, Tensor.__float__, Tensor.__index__}

# With nothing to change, these return the very tensor that they were given.
IDLE = {"to", "type_as", "float", "double", "long", "bool", "cpu", "positive", "dropout"}

ALIASES = {"axis": "dim", "keepdims": "keepdim"}
PROPERTIES = {_getter("T"): Tensor.t, _getter("mT"): Tensor.adjoint}


@dataclass
class Storage:
    """Memory that tensors may share. Only the one that wrote to it last still knows its entries."""

    path: Path
    writes: int = 0
    outside: tuple[Tensor, Tensor] | None = None  # a real tensor that is viewed, and a copy of it


class StandIn(Tensor):
    """A tensor with no numbers in it."""

    _array: Array
    _memory: Storage
    _writes: int
    _writable: bool
    _packed: Packing

    @staticmethod
    def of(
        array: Array,
        memory: Storage | None = None,
        writable: bool = True,
        packed: Packing = Packing.FRESH,
    ) -> "StandIn":
        made: Any = Tensor._make_wrapper_subclass(StandIn, (1,) * array.ndim, dtype=array.dtype)
        made._array, made._memory = array, memory or Storage(here())
        made._writes, made._writable, made._packed = made._memory.writes, writable, packed
        return made

    @property
    def shape(self) -> torch.Size:  # type: ignore[override]
        return torch.Size(map(number, self._array.shape))

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> Any:
        return number(length(self._array.shape))

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Any:
        return iter(self.unbind(0))

    def __repr__(self, **_: Any) -> NoReturn:  # type: ignore[override]
        refuse("The code prints a symbolic tensor, which has no values")

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func not in HARMLESS:
            refuse("A symbolic tensor was used outside its run, or on another thread")
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **kwargs or {})

    @classmethod
    def __torch_dispatch__(cls, func: Any, *_: Any, **__: Any) -> NoReturn:  # type: ignore[override]
        refuse(f"The code calls {func} in a way that cannot be followed on symbols")


def array_of(tensor: Tensor) -> Array:
    if not isinstance(tensor, StandIn):
        return constant(tensor)
    if tensor._memory.path is not here():
        refuse("The code kept a symbolic tensor from an earlier run")
    if tensor._writes != tensor._memory.writes:
        refuse(
            "The code reads a tensor after writing in place to another that may share its memory. "
            "Write y = y + z for y += z, or clone first"
        )
    if tensor._memory.outside and not torch.equal(*tensor._memory.outside):
        refuse("The code reads a view of a real tensor that has changed since, or holds NaN")
    return tensor._array


def _map(function: Any, kind: type, value: Any) -> Any:
    if isinstance(value, kind):
        return function(value)
    if isinstance(value, tuple | list) and not isinstance(value, torch.Size):
        items = [_map(function, kind, item) for item in value]
        return getattr(value, "_make", list if isinstance(value, list) else tuple)(items)
    return value


class Tracing(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch._C._set_grad_enabled and args[0]:
            refuse("The code turns gradients on. It is followed as in inference, under no_grad")
        if func in HARMLESS or (func in READING and not isinstance(args[0], StandIn)):
            return func(*args, **kwargs)
        name = getattr(func, "__name__", str(func))
        name = func.__self__.__name__ if name in ("__get__", "__set__") else name
        if func in READING:
            refuse(f"The code reads a symbolic tensor's value ({name}). Use torch.where for an if")
        if (operation := OPERATIONS.get(PROPERTIES.get(func, func))) is None:
            refuse(f"The code calls {name}, which has no rule for tensors of any size")
        if torch.is_autocast_enabled("cpu"):
            refuse("The code runs under autocast, which rounds to half precision")
        return _answer(func, name, operation, args, kwargs)


@uncatchable
def _answer(func: Any, name: str, operation: Operation, args: Any, kwargs: dict[str, Any]) -> Any:
    try:
        return _run(func, name, operation, args, kwargs)
    except NotProved:
        raise
    except Exception as error:
        raise ValueError(f"the call of {name} cannot be followed at every size: {error}") from error


def _run(func: Any, name: str, operation: Operation, args: Any, kwargs: dict[str, Any]) -> Any:
    memory = "written" if kwargs.get("inplace") else operation.memory
    tensors: list[Tensor] = []

    def read(tensor: Tensor) -> Array:
        tensors.append(tensor)
        return array_of(tensor)

    args = _map(read, Tensor, tuple(args))
    first = sorted(kwargs, key=lambda key: key not in ("input", "tensor"))
    kwargs = {key: _map(read, Tensor, kwargs[key]) for key in first}
    result = operation.rule(*args, **{ALIASES.get(k, k): v for k, v in kwargs.items()})
    seen = tree_leaves((args, kwargs, result))
    here().volumes.update(length(x.shape) for x in seen if isinstance(x, Array))
    check_integers(seen)
    if memory == "written":
        written = _write(tensors[0], result, tensors[1:])
        rehearse(func, name, args, kwargs, None if name == "__setitem__" else array_of(written))
        return written
    if not tensors or (name == "einsum" and len(tensors) > 1):
        memory = "new"  # made from Python numbers, or a product
    given = [x._packed if isinstance(x, StandIn) else packing_of(x) for x in tensors]
    if name in ("view", "view_as") and not (given[0] or only_splits(args[0].shape, result.shape)):
        raise ValueError("it merges axes of a tensor that may not be contiguous. Use reshape")
    packed = packing(name, args, given, view=memory != "new")
    same, shared = rehearse(func, name, args, kwargs, result)
    if memory == "new":
        if shared:
            refuse(f"For this call of {name}, torch makes no copy, and the rule does")
        return _map(lambda array: StandIn.of(in_range(array), packed=packed), Array, result)
    source = tensors[0]
    if isinstance(result, Array) and result.dtype != source.dtype:
        result = in_range(result)
    elif same is not False and (name in IDLE or (name == "contiguous" and given[0])):
        return source
    if not isinstance(source, StandIn):
        viewed = Storage(here(), outside=(source, source.detach().clone()))
        return _map(lambda array: StandIn.of(array, viewed, False, packed), Array, result)
    writable = source._writable and memory == "view"
    return _map(lambda array: StandIn.of(array, source._memory, writable, packed), Array, result)


def _write(target: Tensor, result: Array, operands: list[Tensor]) -> Tensor:
    if not isinstance(target, StandIn) or not target._writable:
        refuse("The code writes in place to an expanded tensor, or to one made outside the run")
    for operand in operands:
        if isinstance(operand, StandIn) and operand._memory is target._memory:
            refuse(
                "The code writes in place over one of the operands, which torch reads as it goes"
            )
    before = target._array
    if result.ndim != before.ndim or DTYPES.index(before.dtype) < min(
        DTYPES.index(result.dtype), 2
    ):
        raise ValueError("the result does not fit the tensor that it is written to")
    for old, new in zip(before.shape, result.shape, strict=True):
        common((old,), (new,))
    target._array = in_range(Array(result.axes, result, before.dtype))
    target._memory.writes += 1
    target._writes = target._memory.writes
    return target
