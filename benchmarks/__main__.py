"""Time Encoder against torch.nn.TransformerEncoder, and print the tables of docs/benchmark.md."""

import argparse
import os
import statistics
import warnings

import torch

from benchmarks import checker, memory, speed
from benchmarks.work import IMAGE, MIXED, SENTENCES
from encoder_lib.devices import choose_device, device_name
from encoder_lib.model import onednn


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def milliseconds(times: speed.Times) -> str:
    return f"{1000 * statistics.median(times['torch']):,.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--device", default="auto", help="cpu, cuda, mps or xpu (default: auto)")
    parser.add_argument("--rounds", type=int, default=40, help="timed rounds (default: 40)")
    arguments = parser.parse_args()
    if arguments.rounds < 8:
        parser.error("--rounds must be at least 8")
    try:
        device = choose_device(arguments.device)
    except ValueError as error:
        parser.error(str(error))
    warnings.filterwarnings("ignore", "The PyTorch API of nested tensors")
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # the profiler announces every start and stop
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    print(f"{device_name(device)}, {threads} threads, torch {torch.__version__}, float32")
    if device.type == "cpu":
        print(f"oneDNN's product {'wins' if onednn.wins(threads) else 'loses'} its trial here.")

    # First, because Linux counts this process's peak memory into that of a child.
    costs = {name: checker.cost(name) for name in checker.MODELS}

    for work in (SENTENCES, IMAGE, MIXED):
        times = speed.inference(work, arguments.rounds, device)
        names = [name for name in times if name != "torch"]
        if work is SENTENCES:
            heading("inference", "PyTorch", *names)
        row(work.name, milliseconds(times), *(speed.ratio(times, name) for name in names))

    heading("training step", "PyTorch", "fused")
    for work in (SENTENCES, IMAGE, MIXED):
        times = speed.training(work, arguments.rounds // 4, device)
        row(work.name, milliseconds(times), speed.ratio(times, "fused"))

    heading("peak memory, width 256", "PyTorch", "fused", "ratio")
    for tokens in (850, 8500):
        ours, theirs = (size / 2**20 for size in memory.peaks(tokens, device))
        row(f"{tokens:,} tokens", f"{theirs:,.1f} MiB", f"{ours:,.1f} MiB", f"{ours / theirs:.2f}")

    heading("examine, on the CPU", "one call", "examine", "ratio", "peak memory")
    for name, (call, examined, peak) in costs.items():
        cells = f"{1000 * call:,.1f} ms", f"{examined:.1f} s", f"{examined / call:,.0f}"
        row(name, *cells, f"{peak / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
