"""Watches torch's lowest operations during a call, and writes the tape.

Everything runs in float64, whatever the code asks for, and dropout drops nothing.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

from encoder_lib.diagnose.examination.copying import on_the_cpu, storage_of
from encoder_lib.diagnose.examination.limits import MOST_OPERATIONS
from encoder_lib.diagnose.examination.tape import (
    Caller,
    Constant,
    Node,
    Operation,
    Origin,
    Place,
    Product,
    Tape,
    View,
)
from encoder_lib.diagnose.problems import in_library
from encoder_lib.nested import leaves, mapped

aten = torch.ops.aten
PLUMBING = (str(Path(torch.__file__).parent), str(Path(__file__).parents[1]))
LOOKUPS = {"embedding", "index", "index_select", "gather", "mm", "bmm"}
DROPPED = torch.empty(0)


class Enough(BaseException):
    """Ends a call early. The reader's `except Exception` must not catch it."""


@dataclass(frozen=True)
class Pressure:
    """A way to reach large numbers inside a model, whatever its norms do to the input."""

    on_projections: float = 1.0
    on_scores: float | None = None

    def scores(self, products: Any) -> Any:
        """A positive factor also makes every negative score exactly 0; a negative one, all low."""
        if (factor := self.on_scores) is None:
            return products
        return (products.clip(0, None) if factor > 0 else abs(products)) * factor


class Recorder(TorchDispatchMode):
    def __init__(self, pressure: Pressure, keeps: Callable[[int], bool], until: int | None) -> None:
        """Only storages of a size that it `keeps` stay in memory. It stops after node `until`."""
        super().__init__()
        self.tape = Tape()
        self.pressure, self.keeps, self.until = pressure, keeps, until
        self.live: dict[int, Node] = {}
        self.origins: dict[int, Origin] = {}
        self.noted: dict[int, list[Constant]] = defaultdict(list)
        self.visits: Counter[object] = Counter()
        self.bottom: FrameType | None = None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # else the first operation imports torch's compiler, which takes seconds

    def take(self, tensor: Tensor) -> None:
        """Mark the model's input: vectors, pixels or token ids."""
        if tensor.is_floating_point():
            self._new_node(tensor, None)
        else:
            self.origins[storage_of(tensor)] = Origin(from_ids=True)

    def view(self, tensor: Tensor) -> View | None:
        node = self.live.get(storage_of(tensor))
        if node is None:
            return None
        offset = int(tensor.storage_offset())
        return View(node, tuple(tensor.shape), tensor.stride(), offset, tensor.is_complex())

    @contextmanager
    def recording(self, bottom: FrameType) -> Iterator[None]:
        """Fused kernels would hide the steps. Frames from `bottom` down are not the model's."""
        self.bottom = bottom
        fast = torch.backends.mha.get_fastpath_enabled()
        with ExitStack() as stack:
            stack.callback(torch.backends.mha.set_fastpath_enabled, fast)
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.backends.mha.set_fastpath_enabled(False)
            torch.set_default_dtype(torch.float64)
            for context in (sdpa_kernel(SDPBackend.MATH), on_the_cpu(), self):
                stack.enter_context(context)
            yield

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        with self:
            result = _in_plain_steps(func, args, kwargs)
        if result is not NotImplemented:
            return result
        if func is aten.lift_fresh.default:  # a tensor just made from Python's or NumPy's numbers
            self._new_constant(args[0], Origin())
        if func.is_view or func is aten._unsafe_view.default or _reshapes_in_place(func):
            result = func(*args, **kwargs)
            if torch.is_tensor(result) and (node := self.live.get(storage_of(result))):
                node.reshapes.append((tuple(result.shape), self._place()))
            return result
        if func is aten.bernoulli_.float or func is aten.bernoulli.p:
            return self._keep_everything(*args)
        return self._compute(func, args, kwargs)

    def _keep_everything(self, noise: Tensor, share: float = 0.5) -> Tensor:
        """Dropout divides its noise by the share kept, which leaves a factor of exactly 1."""
        self._new_constant(noise.fill_(share), Origin(frozenset([-len(self.tape.dropouts) - 1])))
        self.tape.dropouts[-len(self.tape.dropouts) - 1] = self._place()
        return noise

    def _compute(self, func: Any, args: Any, kwargs: Any) -> Any:
        name = func.overloadpacket.__name__.strip("_")
        written = kwargs.get("out", args[0]) if func._schema.is_mutable else None
        args, kwargs = mapped(lambda a: a if a is written else self._widened(a), (args, kwargs))
        shape_only = name.endswith("_like") or name.startswith("new_")
        tensors = [] if shape_only else list(filter(torch.is_tensor, leaves((args, kwargs))))
        nodes = [node for each in tensors if (node := self.live.get(storage_of(each)))]
        origin = self._origin_of([t for t in tensors if storage_of(t) not in self.live], name)
        self._notice(name, args, origin)
        self.tape.by_chance |= torch.Tag.nondeterministic_seeded in func.tags
        if torch.is_tensor(written):
            self._preserve(written)
        embeds = origin.from_ids and name in LOOKUPS and any(t.is_floating_point() for t in tensors)
        if not nodes and not embeds:
            result = func(*args, **kwargs)
            for each in filter(torch.is_tensor, leaves(result)):
                self._new_constant(each, origin)
            return result
        operation = self._operation(func, args, kwargs, written, _product(name, args, self.live))
        result = self._pressed(func(*args, **kwargs), operation.product)
        scored = (
            operation.product == "scores" if operation.product else any(n.scored for n in nodes)
        )
        for each in filter(torch.is_tensor, leaves(result)):
            self._new_node(each, operation).scored = scored
            operation.results.append(self.view(each))  # type: ignore[arg-type]
        if len(self.tape.nodes) > (MOST_OPERATIONS if self.until is None else self.until):
            raise Enough
        return result

    def _operation(
        self, func: Any, args: Any, kwargs: Any, written: Any, product: Product | None
    ) -> Operation:
        overwritten = None

        def operand(value: Any) -> Any:
            nonlocal overwritten
            if not torch.is_tensor(value):
                return value
            noted = self.view(value) or self._constant(value, copied=value is written)
            if value is written and overwritten is None:
                overwritten = noted
            return noted

        arguments = mapped(operand, (args, kwargs))
        frames = list(self._frames())
        stack = tuple((frame.f_code, frame.f_lasti) for frame in frames)
        self.visits[stack, func] += 1
        site = stack, func, self.visits[stack, func]
        callers = self._callers(frames, with_locals=product == "scores")
        return Operation(func, arguments, overwritten, product, _place_among(frames), site, callers)

    def _pressed(self, result: Any, product: Product | None) -> Any:
        if product == "projection" and self.pressure.on_projections != 1:
            return result * self.pressure.on_projections
        return self.pressure.scores(result) if product == "scores" else result

    def _notice(self, name: str, args: Any, origin: Origin) -> None:
        self.tape.read |= origin.roots
        if name == "embedding":
            self.tape.looked_up |= self._origin_of([args[1]], name).roots
        elif name in ("eq", "ne", "gt") and origin.from_ids and not args[0].is_floating_point():
            sought = torch.as_tensor(args[1])
            if args[0].dtype != torch.bool and sought.numel() == 1:
                self.tape.compared_with.append(int(sought))

    def _origin_of(self, tensors: list[Tensor], name: str) -> Origin:
        keys = map(storage_of, tensors)
        origins = [self.origins.get(key) or Origin(frozenset([key])) for key in keys]
        raised_at = next((each.raised_at for each in origins if each.raised_at), None)
        if raised_at is None and name in ("pow", "exp"):
            raised_at = self._place()
        roots = frozenset().union(*(each.roots for each in origins))
        return Origin(roots, any(each.from_ids for each in origins), raised_at)

    def _widened(self, value: Any) -> Any:
        if isinstance(value, torch.dtype) and value.is_floating_point:
            return torch.float64
        if torch.is_tensor(value) and value.is_floating_point() and value.dtype != torch.float64:
            return self._compute(aten._to_copy.default, (_Exempt(value),), {"dtype": torch.float64})
        return value.tensor if isinstance(value, _Exempt) else value

    def _constant(self, tensor: Tensor, copied: bool) -> Constant:
        origin = self._origin_of([tensor], "")
        constant = Constant(tensor.detach().clone() if copied else tensor.detach(), origin)
        self.noted[storage_of(constant.tensor)].append(constant)
        return constant

    def _preserve(self, tensor: Tensor) -> None:
        """The tape refers to the model's own memory, until the model is about to overwrite it."""
        if storage_of(tensor) not in self.tape.writes:
            self.tape.writes[storage_of(tensor)] = self._place()
        if node := self.live.get(storage_of(tensor)):
            node.flat = node.flat.clone()
        for constant in self.noted.pop(storage_of(tensor), []):
            constant.tensor = constant.tensor.clone()

    def _new_constant(self, tensor: Tensor, origin: Origin) -> None:
        self.live.pop(storage_of(tensor), None)
        self.origins[storage_of(tensor)] = origin

    def _new_node(self, tensor: Tensor, operation: Operation | None) -> Node:
        size = tensor.untyped_storage().nbytes() // tensor.element_size()
        flat = tensor.detach().as_strided((size,), (1,), 0) if self.keeps(size) else DROPPED
        node = Node(len(self.tape.nodes), flat, operation)
        node.reshapes.append((tuple(tensor.shape), node.place))
        for parent in node.parents:
            parent.children.append(node)
        self.tape.nodes.append(node)
        self.live[storage_of(tensor)] = node
        return node

    def _frames(self) -> Iterator[FrameType]:
        """The model's, from the innermost."""
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame is not self.bottom:
            if _rank(frame.f_code.co_filename) or frame.f_code.co_name == "forward":
                yield frame
            frame = frame.f_back

    def _place(self) -> Place | None:
        return _place_among(self._frames())

    def _callers(self, frames: list[FrameType], with_locals: bool) -> list[Caller]:
        callers = []
        for frame in frames:
            if frame.f_code.co_name == "forward":
                held = filter(torch.is_tensor, frame.f_locals.values()) if with_locals else ()
                roots = self._origin_of(
                    [t for t in held if storage_of(t) not in self.live], ""
                ).roots
                callers.append(Caller(_module_of(frame), _place_of(frame), roots))
        return callers


def _module_of(frame: FrameType) -> torch.nn.Module | None:
    first = frame.f_locals.get("".join(frame.f_code.co_varnames[:1]))
    return first if isinstance(first, torch.nn.Module) else None


def _place_among(frames: Iterable[FrameType]) -> Place | None:
    """The reader's line, or else a library's other than torch."""
    frame = max(frames, key=lambda each: _rank(each.f_code.co_filename), default=None)
    return frame and _place_of(frame)


def _place_of(frame: FrameType) -> Place | None:
    return (frame.f_code.co_filename, frame.f_lineno) if _rank(frame.f_code.co_filename) else None


@dataclass(frozen=True)
class _Exempt:
    """A tensor on its way to float64, which must not be sent there again."""

    tensor: Tensor


@cache
def _rank(file: str) -> int:
    return 0 if file.startswith(PLUMBING) else 1 if in_library(file) else 2


def _reshapes_in_place(func: Any) -> bool:
    return torch.Tag.inplace_view in func.tags


def _product(name: str, args: Any, live: dict[int, Node]) -> Product | None:
    if name not in ("mm", "bmm"):
        return None
    first, second = (live.get(storage_of(each)) for each in args[:2])
    if first is None or second is None:
        return "projection"
    return "mixing" if first.scored or second.scored else "scores"


def _in_plain_steps(func: Any, args: Any, kwargs: Any) -> Any:
    """Every matrix product as `mm` or `bmm`, with what is added to it as a step of its own."""
    if func in (aten.addmm.default, aten.baddbmm.default):
        added, left, right = args
        product = (aten.mm if func is aten.addmm.default else aten.bmm).default(left, right)
        alpha, beta = kwargs.get("alpha", 1), kwargs.get("beta", 1)
        product = product if alpha == 1 else product * alpha
        return product if beta == 0 else product + (added if beta == 1 else added * beta)
    if func is aten.convolution.default:
        x, weight, bias, stride, padding, _, transposed, _, groups = args
        if (weight.shape[2:], stride, padding, transposed, groups) == ((1,), [1], [0], False, 1):
            rows = _swapped(x).view(-1, x.shape[1])
            product = aten.mm.default(rows, weight.squeeze(2).t())
            product = product if bias is None else product + bias
            return _swapped(product.view(len(x), x.shape[2], -1))
    if torch.is_inference_mode_enabled():  # in which torch does not take its operations apart
        return func.decompose(*args, **kwargs)
    return NotImplemented


def _swapped(x: Tensor) -> Tensor:
    """Here `contiguous` would pass for a view, and its copy would go unrecorded."""
    return x.transpose(1, 2).clone(memory_format=torch.contiguous_format)
