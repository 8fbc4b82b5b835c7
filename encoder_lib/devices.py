"""Where computations run, and at what precision."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import torch

from encoder_lib.messages import text
from encoder_lib.model.validate import FLOAT_DTYPES
from encoder_lib.versions import versions as versions

KINDS = ("cpu", "cuda", "mps", "xpu")
CPU = torch.device("cpu")


def choose_device(
    name: str | torch.device = "auto", *, dtype: torch.dtype = torch.float32
) -> torch.device:
    """The device so named, or the CPU if that device works but lacks `dtype`.

    "auto" is the device that ENCODER_LIB_DEVICE names, else the accelerator if there is one.
    One that is absent or cannot compute in float32 is a `ValueError`.
    """
    device = _find(str(name))
    return device if dtype in dtypes_of(device) else CPU


def _find(name: str) -> torch.device:
    if name == "auto":
        name = os.environ.get("ENCODER_LIB_DEVICE") or name
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or CPU
    kind, colon, index = name.partition(":")
    present = accelerator is not None and accelerator.type == kind
    if not (present or kind in KINDS) or (colon and not (index.isascii() and index.isdigit())):
        raise ValueError(text("checks.unknown-device", name=name, kinds=", ".join(KINDS)))
    if kind == "cpu":
        return CPU
    if not present or int(index or 0) >= torch.accelerator.device_count():
        raise ValueError(text("checks.absent-device", name=name))
    return torch.device(name)


def device_name(device: torch.device) -> str:
    """Such as "cpu", or "cuda (the card's name)"."""
    describe = getattr(torch.get_device_module(device), "get_device_name", None)
    return f"{device} ({describe(device)})" if describe else str(device)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


@cache
def dtypes_of(device: torch.device) -> tuple[torch.dtype, ...]:
    """The dtypes in which `device` multiplies matrices, widest first; float32 must be one."""
    faults = {dtype: _fault(device, dtype) for dtype in FLOAT_DTYPES}
    if cause := faults[torch.float32]:
        raise ValueError(text("checks.broken-device", name=str(device), cause=cause))
    return tuple(dtype for dtype, fault in faults.items() if not fault)


def _fault(device: torch.device, dtype: torch.dtype) -> str | None:
    try:
        ones = torch.ones(2, 2, dtype=dtype, device=device)
        total = (ones @ ones).sum().item()  # a GPU reports an error only when it is waited for
    except (TypeError, RuntimeError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None if total == 8 else text("checks.wrong-product")


@contextmanager
def seeded(device: torch.device) -> Iterator[None]:
    """Seed the CPU's generator and the device's, then give the caller's states back."""
    cards = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(cards, device_type=device.type):
        torch.default_generator.manual_seed(0)
        for card in cards:
            with torch.accelerator.device_index(card.index):
                torch.get_device_module(card).manual_seed(0)
        yield


@contextmanager
def full_precision() -> Iterator[None]:
    """Switch off TF32 and half-precision sums, then restore the caller's settings.

    This covers products and convolutions: cuDNN takes those in TF32 unless it is told not to.
    torch has older and newer TF32 switches, and refuses to read them once they disagree.
    An older setter moves both, so it goes first, and the newer ones are put back last.
    """
    backends: Any = torch.backends
    matmul, cudnn, mkldnn = backends.cuda.matmul, backends.cudnn, backends.mkldnn
    operations = (matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv)
    switches = [
        *((operation, "fp32_precision", "ieee") for operation in operations),
        (matmul, "allow_fp16_reduced_precision_reduction", False),
        (matmul, "allow_bf16_reduced_precision_reduction", False),
    ]
    with ExitStack() as restore:
        for owner, name, _ in switches:
            restore.callback(setattr, owner, name, getattr(owner, name))
        with suppress(RuntimeError):  # the caller uses the newer switch
            older = torch.get_float32_matmul_precision()
            restore.callback(torch.set_float32_matmul_precision, older)
            torch.set_float32_matmul_precision("highest")
        with suppress(RuntimeError):
            restore.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
            cudnn.allow_tf32 = False
        for owner, name, value in switches:
            setattr(owner, name, value)
        yield
