"""A simulated accelerator. It is no GPU: the CPU does all the arithmetic.

torch takes the device "simulated" for its accelerator, from `install` to the end of the process.
Like Apple's GPUs it refuses tensors of two devices in one operation, NumPy, float64, dropout in
scaled_dot_product_attention, and each operation for which torch lists no MPS kernel.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from typing import Any

import torch
import yaml
from torch import Tensor
from torch.utils import backend_registration
from torch.utils._python_dispatch import return_and_correct_aliasing

from encoder_lib.nested import leaves, mapped

NAME = "simulated"
aten = torch.ops.aten
#: They may cross from one device to another.
COPIES = (aten.copy_, aten._to_copy)
#: Their second argument, the indices, may be on the CPU.
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)

#: How often each operation has run on the device.
operations: Counter[str] = Counter()
#: The dtypes that it refuses.
lacking = {torch.float64, torch.complex128}
_libraries: list[torch.library.Library] = []  # a registration lasts as long as its library


class Simulated(Tensor):
    """A tensor on the device. Its numbers are in `held`, on the CPU."""

    held: Tensor
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @staticmethod
    def __new__(cls: type, held: Tensor) -> "Simulated":
        if held.dtype in lacking:
            raise TypeError(f"the {NAME} device has no {held.dtype}")
        tensor: Any = Tensor._make_wrapper_subclass(
            cls,
            held.shape,
            held.stride(),
            held.storage_offset(),
            dtype=held.dtype,
            device=torch.device(NAME, 0),
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        return _run(op, *args, **kwargs or {})

    def __repr__(self, **_: Any) -> str:  # type: ignore[override]
        return f"{NAME} {self.held!r}"

    def __format__(self, spec: str) -> str:
        return format(self.held, spec)

    def __deepcopy__(self, memo: dict) -> Tensor:
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        vars(copy).update(vars(self) | vars(copy))  # such as the mark of a parameter
        return memo.setdefault(id(self), copy)

    def numpy(self, *, force: bool = False) -> Any:
        if not force:
            raise TypeError(f"can't convert a {NAME} tensor to numpy; use Tensor.cpu() first")
        return self.held.numpy(force=True)

    def tolist(self) -> Any:
        return self.held.tolist()

    def data_ptr(self) -> int:
        return self.held.data_ptr()


def _map_only(kind: type, change: Callable[[Any], Any], value: Any) -> Any:
    return mapped(lambda x: change(x) if isinstance(x, kind) else x, value)


def _run(op: Any, *args: Any, **kwargs: Any) -> Any:
    if op.name().removeprefix("aten::") in _without_mps_kernel():
        raise NotImplementedError(f"{op} has no MPS kernel, so the {NAME} device lacks it too")
    if op.overloadpacket not in COPIES:
        _refuse_mixture(op, args, kwargs)
    operations[str(op)] += 1
    plain_args, plain = _map_only(Simulated, lambda x: x.held, (args, kwargs))
    stays = (kwargs.get("device") or torch.device(NAME)).type == NAME
    if stays and kwargs.get("device"):
        plain["device"] = torch.device("cpu")
    result = op(*plain_args, **plain)
    if op.overloadpacket is aten.copy_:
        return args[0]
    if not stays:
        return result
    return return_and_correct_aliasing(op, args, kwargs, _map_only(Tensor, Simulated, result))


def _refuse_mixture(op: Any, args: Any, kwargs: Any) -> None:
    """As on a GPU, a CPU tensor with no axes passes for a number, unless it is written to."""
    if op.overloadpacket in INDEXING:
        args = (args[0], *args[2:])
    for x in leaves((args, kwargs)):
        if isinstance(x, torch.Generator):
            raise RuntimeError(f"{op} on the {NAME} device was given a generator of the CPU")
        if isinstance(x, Tensor) and not isinstance(x, Simulated):
            is_first = x is args[0] and (op._schema.is_mutable or op.overloadpacket in INDEXING)
            if x.ndim or is_first:
                raise RuntimeError(f"{op} was given tensors on two devices, {NAME} and {x.device}")


@cache
def _without_mps_kernel() -> frozenset[str]:
    """By the table of kernels that the installed torch was built from."""
    table = files("torchgen").joinpath("packaged/ATen/native/native_functions.yaml").read_bytes()
    entries = {one["func"].partition("(")[0]: one for one in yaml.load(table, yaml.CSafeLoader)}

    def has_kernel(entry: dict) -> bool:
        keys = {key for keys in entry.get("dispatch", ()) for key in keys.split(", ")}
        if "MPS" in keys or any(key.startswith("Composite") for key in keys):
            return True
        delegate = entry.get("structured_delegate")
        return has_kernel(entries[delegate]) if delegate else not keys

    return frozenset(name for name, entry in entries.items() if not has_kernel(entry))


def _copy_from(source: Tensor, target: Simulated, non_blocking: bool = False) -> Tensor:
    """`torch.tensor` fills a tensor this way, passing by `__torch_dispatch__`."""
    target.held.copy_(source)
    return target


def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Any = None,
    dropout_p: float = 0,
    *more: Any,
    **options: Any,
) -> Tensor:
    if dropout_p:
        raise NotImplementedError(f"scaled_dot_product_attention on {NAME} has no dropout")
    return aten.scaled_dot_product_attention.default.decompose(q, k, v, mask, 0.0, *more, **options)


def _narrowed(op: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """What autocast does to a product."""
    dtype = torch.get_autocast_dtype(NAME)
    args = _map_only(Tensor, lambda x: x.to(dtype) if x.is_floating_point() else x, args)
    with torch.autocast(NAME, enabled=False):
        return op(*args, **kwargs)


class _Backend(backend_registration._DummyBackendModule):
    """`torch.simulated`. The device draws from the CPU's generator."""

    def get_device_name(self, device: object = None) -> str:
        return "no GPU"

    def get_amp_supported_dtype(self) -> list[torch.dtype]:
        return [torch.float16, torch.bfloat16]

    def manual_seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)

    def get_rng_state(self, device: object = None) -> Tensor:
        return torch.get_rng_state()

    def set_rng_state(self, state: Tensor, device: object = None) -> None:
        torch.set_rng_state(state)


def install(*, float64: bool = False) -> None:
    """Make the device. With `float64` it has that dtype, as CUDA does."""
    if float64:
        lacking.clear()
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Backend())
    torch.autograd.set_multithreading_enabled(False)
    every, some = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    _libraries.extend([every, some])
    every.fallback(_run, "PrivateUse1")  # for the operations that make a tensor from none
    every.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
    some.impl("_copy_from", _copy_from, "PrivateUse1")
    some.impl("scaled_dot_product_attention", _attention, "AutogradPrivateUse1")
    for name in ("matmul", "mm", "bmm", "addmm", "linear", "scaled_dot_product_attention"):
        some.impl(name, partial(_narrowed, getattr(aten, name).default), "AutocastPrivateUse1")
