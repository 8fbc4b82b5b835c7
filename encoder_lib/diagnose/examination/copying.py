"""A copy of the reader's model in float64, with fresh weights: zeros and ones hide mistakes."""

import copy
import math
from contextlib import suppress
from dataclasses import dataclass, field
from types import CellType, FunctionType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

ACCELERATORS = ("cuda", "mps", "xpu")


def storage_of(tensor: Tensor) -> int:
    return tensor.untyped_storage()._cdata


class on_the_cpu(TorchFunctionMode):
    """Code that names a GPU runs on the CPU."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.cuda:
            return args[0]
        kwargs = kwargs or {}
        if func is Tensor.to or func is torch._C._nn._parse_to:
            args = tree_map(_cpu_for_accelerator, args)
        if "device" in kwargs:
            kwargs = kwargs | {"device": _cpu_for_accelerator(kwargs["device"])}
        return func(*args, **kwargs)


def _cpu_for_accelerator(value: Any) -> Any:
    named = isinstance(value, str | torch.device) and str(value).startswith(ACCELERATORS)
    return torch.device("cpu") if named else value


class _Detached(TorchFunctionMode):
    """`deepcopy` refuses a tensor that a module kept from its last call, such as its weights."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not Tensor.__deepcopy__:
            return func(*args, **kwargs or {})
        return _wide(args[0]).requires_grad_(args[0].requires_grad and args[0].is_leaf)


def _wide(tensor: Tensor) -> Tensor:
    dtype = torch.float64 if tensor.is_floating_point() else tensor.dtype
    return tensor.detach().to("cpu", dtype, copy=True)


@dataclass
class Specimen:
    """The copy. `modules` and `weights` include those that torch has not been told of."""

    model: nn.Module
    modules: list[nn.Module]
    loose: list[Tensor]  # weights that no module has registered
    foreign: set[int]  # the original's storages, which a global variable can still lead to
    weights: dict[int, Tensor] = field(default_factory=dict)  # by storage
    registered: set[int] = field(default_factory=set)
    lent: dict[int, list[Tensor]] = field(default_factory=dict)  # projections, if it has none

    @property
    def lazy(self) -> bool:
        return any(is_lazy(each) for module in self.modules for each in module.parameters())

    def draw_weights(self) -> None:
        """A frozen table of sines, of frequencies or of a mask is part of the design, and stays."""
        generator = torch.Generator().manual_seed(0)
        owners: dict[Tensor, nn.Module | None] = dict.fromkeys(self.loose)
        owners |= {each: module for module in self.modules for each in module.parameters(False)}
        self.weights = {}
        for weight, owner in owners.items():
            if is_lazy(weight) or not weight.is_floating_point():
                continue
            if weight.requires_grad or not _is_designed(weight):
                weight.data = _drawn(weight.data, owner, generator)
                self.weights[storage_of(weight.requires_grad_())] = weight
        own = [*self.model.parameters(), *self.model.buffers()]
        self.registered = {storage_of(each) for each in own if not is_lazy(each)}


def _is_designed(frozen: Tensor) -> bool:
    if frozen.numel() < 2:
        return True
    return abs(frozen.abs().max().item() - 1) < 1e-3 and bool(frozen.min() != frozen.max())


def _drawn(old: Tensor, owner: nn.Module | None, generator: torch.Generator) -> Tensor:
    """Small enough that scores do not saturate, and that tokens stay distinct in a deep stack."""
    shape = old.shape
    normal = torch.randn(shape, generator=generator, dtype=torch.float32).double()
    if not _is_a_matrix(old):  # a gain or a bias: never near 0, and of either sign
        size = (0.8 + 0.25 * normal.abs()) * (1 if old.abs().mean() > 0.4 else 0.1)
        return size * normal.sign() if normal.numel() > 1 else size
    if isinstance(owner, nn.Embedding):
        return normal.mul_(shape[1] ** -0.25)  # whether or not it is then multiplied by √d_model
    known = isinstance(owner, nn.Linear | nn.MultiheadAttention | nn.modules.conv._ConvNd)
    return normal.mul_(0.6 / math.sqrt(math.prod(shape[1:]) if known else max(shape[-2:])))


def _is_a_matrix(weight: Tensor) -> bool:
    return sum(size > 1 for size in weight.shape) > 1


def fresh_copy(model: nn.Module) -> Specimen:
    originals = [each for each in model.parameters() if not is_lazy(each)]
    # Weights that will be drawn anew need not be copied first.
    memo: dict[int, Any] = {
        id(each): nn.Parameter(torch.empty(each.shape, dtype=torch.float64))
        for each in originals
        if each.requires_grad and each.is_floating_point() and _is_a_matrix(each)
    }
    with _Detached():
        twin = copy.deepcopy(model, memo)
    copies = list(memo.values())
    unseen = [each for each in copies if isinstance(each, nn.Module)]
    modules = list(dict.fromkeys([*twin.modules(), *unseen]))
    twin.eval()
    for module in modules:
        nn.Module.train(module, False)
        for weight in module.parameters(False):
            if is_lazy(weight) or weight.dtype != torch.float64 or not weight.is_cpu:
                weight.data = _wide(weight.data)
        for name, value in vars(module).items():
            if isinstance(value, FunctionType):
                vars(module)[name] = _rebound(value, memo)
    owned = {id(each) for module in modules for each in module.parameters(False)}
    loose = [each for each in copies if torch.is_tensor(each) and id(each) not in owned]
    trainable = [each for each in loose if each.requires_grad]
    specimen = Specimen(twin, modules, trainable, set(map(storage_of, originals)))
    specimen.draw_weights()
    return specimen


def _rebound(function: FunctionType, memo: dict[int, Any]) -> FunctionType:
    """`deepcopy` leaves `lambda x: self.attention(x, x, x)` pointing at the original."""
    cells = list(function.__closure__ or ())
    for index, cell in enumerate(cells):
        with suppress(ValueError, KeyError):  # an empty cell, or something that was not copied
            cells[index] = CellType(memo[id(cell.cell_contents)])
    defaults = tuple(memo.get(id(each), each) for each in function.__defaults__ or ())
    twin = FunctionType(function.__code__, function.__globals__, None, defaults, tuple(cells))
    twin.__kwdefaults__ = function.__kwdefaults__
    vars(twin).update(vars(function))
    return twin
