"""Times, taken in turns so that a busy moment of the machine hits every contender alike."""

import random
import statistics
import time
from collections.abc import Callable
from unittest.mock import patch

import torch
from torch import Tensor, nn

from benchmarks.exported import in_onnx_runtime
from benchmarks.work import Work
from encoder_lib.model import onednn

Times = dict[str, list[float]]


def interleave(calls: dict[str, Callable[[], object]], rounds: int, device: torch.device) -> Times:
    """Each round runs every call once, in a shuffled order. Two rounds warm up."""
    times: Times = {name: [] for name in calls}
    order = random.Random(0)
    for _ in range(2 + rounds):
        for name in order.sample(list(calls), len(calls)):
            time.sleep(0.02)  # until the threads of the call before have stopped spinning
            torch.get_device_module(device).synchronize()
            start = time.perf_counter()
            calls[name]()
            torch.get_device_module(device).synchronize()
            times[name].append(time.perf_counter() - start)
    return {name: seconds[2:] for name, seconds in times.items()}


def ratio(times: Times, name: str) -> str:
    """The median of the rounds' ratios to PyTorch's time, and their quartiles."""
    ratios = [ours / theirs for ours, theirs in zip(times[name], times["torch"], strict=True)]
    low, median, high = statistics.quantiles(ratios, n=4)
    return f"{median:.2f} ({low:.2f}–{high:.2f})"


def inference(work: Work, rounds: int, device: torch.device) -> Times:
    (ours, theirs), (x, padding) = work.encoders(device), work.inputs(device)
    readable = type(ours)(ours.config, fused=False).to(device).eval()
    calls: dict[str, Callable] = {
        "torch": lambda: theirs(x, src_key_padding_mask=padding),
        "fused": lambda: ours(x, padding=padding),
    }
    if device.type == "cpu":
        if torch.backends.mkldnn.is_available():
            calls["with oneDNN"] = patch.object(onednn, "wins", lambda _: True)(calls["fused"])
        calls["ONNX Runtime"] = in_onnx_runtime(ours, x, padding)
    with torch.inference_mode():
        _require_fast_path(calls["torch"])
        for call in calls.values():
            torch.testing.assert_close(call(), calls["torch"](), rtol=0, atol=1e-4)
        calls["products alone"] = work.products(ours)
        calls["readable"] = lambda: readable(x, padding=padding)
        return interleave(calls, rounds, device)


def training(work: Work, rounds: int, device: torch.device) -> Times:
    """Forward, backward and an SGD step, with dropout 0.1 in PyTorch's four places for both."""
    (ours, theirs), (x, padding) = work.encoders(device), work.inputs(device)

    def step(model: nn.Module, **options: Tensor | None) -> Callable[[], None]:
        optimiser = torch.optim.SGD(model.train().parameters(), lr=1e-3)

        def run() -> None:
            optimiser.zero_grad()
            (model(x, **options) * x).mean().backward()
            optimiser.step()

        return run

    steps: dict[str, Callable] = {
        "torch": step(theirs, src_key_padding_mask=padding),
        "fused": step(ours, padding=padding),
    }
    return interleave(steps, rounds, device)


def _require_fast_path(call: Callable[[], object]) -> None:
    """PyTorch leaves its fast path without a word, which would flatter us."""
    with torch.autograd.profiler.profile() as profile:
        call()
    if not any("transformer_encoder_layer" in event.key for event in profile.key_averages()):
        raise SystemExit("PyTorch's encoder did not take its fast path on this device.")
