"""New tensors, copies and casts."""

from collections.abc import Callable
from typing import Any

import torch

from encoder_lib.proof.code.symbolic.arrays import Array, lift, unreadable
from encoder_lib.proof.code.symbolic.operations.logic import cast
from encoder_lib.proof.code.symbolic.operations.shapes import axis_of, listed, stack, stretch
from encoder_lib.proof.code.symbolic.path import here
from encoder_lib.proof.code.symbolic.signs import ONE, same
from encoder_lib.proof.code.symbolic.sizes import Ratio, floor_divide, size_of, value_of
from encoder_lib.proof.code.symbolic.table import stands_for
from encoder_lib.proof.tensors.axes import flat

UNSET = "numbers that are random or were never set. Pass a symbol_tensor for each parameter"


def _dtype(
    default: torch.dtype | None = None,
    *,
    dtype: torch.dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,  # no rule reads a gradient
) -> torch.dtype:
    if device is not None and torch.device(device).type != "cpu":
        raise ValueError(f"symbols are on the CPU, not on {device}")
    return dtype or default or torch.get_default_dtype()


def _filled(sizes: Any, value: Any, dtype: torch.dtype) -> Array:
    if value is None:  # never read, so it may be empty
        return unreadable([(size,) if size == 0 else axis_of(size) for size in sizes], dtype, UNSET)
    if lift(value).ndim:
        raise ValueError("the value must be a single number")
    one = cast(value, dtype)
    return Array(map(axis_of, sizes), lambda *_: one(), dtype)


def _register(name: str, value: int | None) -> None:
    def make(*sizes: Any, size: Any = None, **options: Any) -> Array:
        return _filled(list(map(size_of, listed(sizes, size))), value, _dtype(**options))

    def like(input: Array, **options: Any) -> Array:
        return _filled(input.shape, value, _dtype(input.dtype, **options))

    def new(input: Array, *sizes: Any, size: Any = None, **options: Any) -> Array:
        return make(*sizes, size=size, dtype=_dtype(input.dtype, **options))

    stands_for(f"torch.{name}")(make)
    stands_for(f"torch.{name}_like")(like)
    stands_for(f"Tensor.new_{name}")(new)


for _name, _value in {"zeros": 0, "ones": 1, "empty": None, "rand": None, "randn": None}.items():
    _register(_name, _value)


@stands_for("torch.full")
def full(size: Any, fill_value: Any, **options: Any) -> Array:
    return _filled(list(map(size_of, size)), fill_value, _dtype(lift(fill_value).dtype, **options))


@stands_for("torch.full_like")
def full_like(input: Array, fill_value: Any, **options: Any) -> Array:
    return _filled(input.shape, fill_value, _dtype(input.dtype, **options))


@stands_for("Tensor.new_full")
def new_full(input: Array, size: Any, fill_value: Any, **options: Any) -> Array:
    return full(size, fill_value, dtype=_dtype(input.dtype, **options))


stands_for("Tensor.fill_", "written")(lambda input, value: full_like(input, value))
stands_for("Tensor.zero_", "written")(lambda input: full_like(input, 0))
stands_for("init.constant_", "written")(lambda tensor, val: full_like(tensor, val))
stands_for("Tensor.copy_", "written")(
    lambda input, other: stretch(cast(other, input.dtype), input.shape)
)


@stands_for(
    "Tensor.uniform_ Tensor.normal_ init.uniform_ init.normal_ init.kaiming_uniform_", "written"
)
def randomise(tensor: Array, *distribution: Any, **more: Any) -> Array:
    """So that a module can be built at symbolic sizes, and then be given its parameters."""
    return unreadable(tensor.axes, tensor.dtype, UNSET)


@stands_for("torch.arange")
def arange(start: Any = None, end: Any = None, step: Any = 1, **options: Any) -> Array:
    start, end = (0, start) if end is None else (0 if start is None else start, end)
    integers = all(isinstance(value, int) for value in (start, end, step))
    first, last, stride = map(value_of, (start, end, step))
    rounded = Ratio in map(type, (start, end, step))
    if rounded or not all(value.is_integer for value in (first, last, stride)):
        raise ValueError("the length depends on rounding. Count in integers, as with d // 2")
    if options.get("dtype") == torch.bool:
        raise TypeError("torch does not count in booleans")
    direction = 1 if here().at_least(stride, ONE) else -1
    axis = axis_of(floor_divide(direction * (last - first + stride) - 1, direction * stride))
    counted = Array([axis], lambda at: first + (flat(at) - 1) * stride, torch.int64)
    return cast(counted, _dtype(torch.int64 if integers else None, **options))


@stands_for("torch.eye")
def eye(n: int, m: int | None = None, **options: Any) -> Array:
    axes = [axis_of(size_of(size)) for size in (n, n if m is None else m)]
    return Array(axes, lambda i, j: same(flat(i), flat(j)), _dtype(**options))


@stands_for("torch.tensor")
def tensor(data: Any, **options: Any) -> Array:
    nested = isinstance(data, tuple | list)
    if nested and any(isinstance(member, Array) and member.ndim for member in data):
        raise ValueError("torch reads each tensor in a list as one number. Use stack")
    made = stack(list(map(tensor, data))) if nested else lift(data)
    return cast(Array(made.axes, made, made.dtype), _dtype(made.dtype, **options))


stands_for("torch.as_tensor", "view")(tensor)


@stands_for("Tensor.new_tensor")
def new_tensor(input: Array, data: Any, **options: Any) -> Array:
    return tensor(data, dtype=_dtype(input.dtype, **options))


@stands_for("Tensor.to", "view")
def to(input: Array, *targets: Any, non_blocking: bool = False, **options: Any) -> Array:
    for target in targets:
        dtype = target.dtype if isinstance(target, Array) else target
        options["dtype" if isinstance(dtype, torch.dtype) else "device"] = dtype
    return cast(input, _dtype(input.dtype, **options))


def _caster(dtype: torch.dtype) -> Callable[[Array], Array]:
    return lambda input: cast(input, dtype)


for _name in ("float", "double", "long", "bool"):
    stands_for(f"Tensor.{_name}", "view")(_caster(getattr(torch, _name)))
stands_for("Tensor.type_as", "view")(lambda input, other: cast(input, other.dtype))
stands_for("Tensor.contiguous Tensor.cpu detach positive", "view")(lambda input: input)
stands_for("clone")(lambda input: input)
