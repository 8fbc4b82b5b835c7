"""Run the book's numeric checks, in every dtype that the device has.

Exit status: 0 when all hold, 1 when one fails, 2 on bad usage or a device that does not work.
"""

import argparse
import json
import math
from collections import Counter
from typing import TYPE_CHECKING

from encoder_lib.commands import UsageError, add_device
from encoder_lib.messages import paragraph, text

if TYPE_CHECKING:
    from encoder_lib.checks import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device(parser)
    parser.add_argument(
        "--models", action="store_true", help="also run the checks that download trained models"
    )
    parser.add_argument("--json", action="store_true", help="print a JSON report")


def run(arguments: argparse.Namespace) -> int:
    import torch

    from encoder_lib.checks.registry import all_checks, run_check
    from encoder_lib.devices import choose_device, device_name, versions
    from encoder_lib.pretrained import ModelUnavailable

    try:
        device = choose_device(arguments.device)
    except ValueError as error:
        raise UsageError(error) from None
    checks = all_checks()
    left_out = [id for id, check in checks.items() if check.needs_model and not arguments.models]
    width, results = max(map(len, checks)), []
    for id, check in checks.items():
        for _, dtype in [] if id in left_out else check.places(device):
            try:
                result = run_check(id, device=device, dtype=dtype)
            except ModelUnavailable as error:
                raise UsageError(error) from None
            results.append(result)
            if not arguments.json:
                verdict = text("checks.holds" if result.holds else "checks.fails")
                place = f"{result.device.partition(' ')[0]}  {result.dtype:8}"
                print(f"{verdict}  {id:{width}}  {place}  {result.outcome()}", flush=True)
    held, name = sum(result.holds for result in results), device_name(device)
    if arguments.json:
        report = {"format": 1, "device": name, "torch": str(torch.__version__)}
        report |= {"versions": versions(), "ran_on": Counter(one.device for one in results)}
        print(
            json.dumps(report | {"checks": [*map(_entry, results)], "not_run": left_out}, indent=2)
        )
    else:
        summary = text("checks.summary", held=held, count=len(results))
        print(paragraph([summary, *_where(results, name)]))
        if left_out:
            print(text("checks.left-out", ids=", ".join(left_out)))
    return 0 if held == len(results) else 1


def _where(results: list["Result"], device: str) -> list[str]:
    """How many ran on the device that was asked for, and how many on the CPU in its place."""
    elsewhere = [result.dtype for result in results if result.device != device]
    sentences = [text("checks.ran-on", count=len(results) - len(elsewhere), device=device)]
    if elsewhere:
        lacking = {"dtypes": ", ".join(dict.fromkeys(elsewhere)), "device": device}
        sentences.append(text("checks.ran-on-cpu-instead", count=len(elsewhere), **lacking))
    return sentences


def _entry(result: "Result") -> dict[str, object]:
    worst = result.worst
    return {
        "id": result.id,
        "status": "holds" if result.holds else "fails",
        "device": result.device,
        "dtype": result.dtype,
        "paths": result.paths,
        "error": worst.error if math.isfinite(worst.error) else None,
        "tolerance": worst.tolerance,
        "unit": worst.unit,
        "must_differ": worst.apart,
    }
