"""oneDNN's matrix product, for inference on a CPU on which it beats torch's default.

Which of the two is faster depends on the CPU, so a process times them once.
"""

import statistics
from functools import cache, partial
from time import perf_counter, process_time
from timeit import timeit
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.forward_ad import unpack_dual

#: With fewer rows or columns, the cost of a call counts, and the trial says nothing about it.
SHORTEST_SIDE = 128


def affine(rows: Tensor, w: Tensor, b: Tensor | None) -> Tensor:
    """rows @ w + b. The transpose is a view, so there is no copy of `w` to go stale."""
    return torch.ops.mkldnn._linear_pointwise(rows, w.T, b, "none", [], "")


def suits(rows: Tensor, w: Tensor, b: Tensor | None) -> bool:
    """Whether `affine` can stand in for torch's product here, and is faster."""
    tensors = (rows, w) if b is None else (rows, w, b)
    return (
        _unobserved(tensors)
        and rows.ndim == 2
        and min(*rows.shape, *w.shape) >= SHORTEST_SIDE
        and (b is None or b.shape == w.shape[1:])
        and all(map(_ordinary, tensors))
        and _allowed()
        and wins(torch.get_num_threads())
    )


@cache
def wins(threads: int) -> bool:
    """Whether oneDNN's middling time beats the default's best, so that noise favours the default.

    `threads` is torch's present number of them: each number gets a trial of its own.
    """
    rows, w = torch.ones(2, 512, 512, dtype=torch.float32)
    calls = partial(torch.addmm, w[0], rows, w), partial(affine, rows, w, w[0])
    start, worked = perf_counter(), process_time()
    try:
        rounds = [[timeit(call, number=1) for call in calls] for _ in range(9)]
    except (AttributeError, RuntimeError):  # torch was built without it, or it cannot run here
        return False
    if process_time() - worked < 0.75 * threads * (perf_counter() - start):
        return False  # the threads had to queue for their cores, and that is what was timed
    default, onednn = zip(*rounds, strict=True)
    return statistics.median(onednn) < min(default)


def _unobserved(tensors: tuple[Tensor, ...]) -> bool:
    """Whatever records, rewrites or batches operations expects torch's public ones."""
    return not (
        torch.compiler.is_compiling()
        or torch.overrides.has_torch_function(tensors)
        or torch.jit.is_tracing()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
    )


def _ordinary(x: Tensor) -> bool:
    """Dense float32 on the CPU, of which no derivative is wanted: the operation has none."""
    return (
        type(x) in (Tensor, nn.Parameter)
        and (x.device.type, x.dtype, x.layout) == ("cpu", torch.float32, torch.strided)
        and x.is_contiguous()
        and not (x.requires_grad and torch.is_grad_enabled())
        and unpack_dual(x).tangent is None
    )


def _allowed() -> bool:
    """The caller has asked for no other precision, nor for the same bits in every process."""
    settings: Any = torch.backends.mkldnn  # torch swaps this module for an object of its own
    return (
        settings.enabled
        and settings.matmul.fp32_precision in ("none", "ieee")
        and not torch.is_autocast_enabled("cpu")
        and not torch.are_deterministic_algorithms_enabled()
    )
