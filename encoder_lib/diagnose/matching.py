"""The search for the fewest departures from the paper that give a function's numbers."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from encoder_lib.diagnose.catalogue import HINTS, SECTIONS, VARIANTS
from encoder_lib.diagnose.formulas import Array, angle_rounding
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.probes import Probe

# Relative to a row's largest entry, or to 1. On the probes float32 rounding stays under a tenth of
# this, and a scale that is 1% off comes to over fifty times this. The tests hold both margins.
TOLERANCE = 5e-5
MOST_MISTAKES = 4
MOST_WITH_A_HINT = 2

Results = list[tuple[Probe, Array]]


@dataclass(frozen=True)
class Explanation:
    options: dict[str, Any]
    ids: tuple[str, ...]


@cache
def explanations(part: str) -> list[Explanation]:
    """Every combination of the part's departures within the limits, the likeliest first."""
    order = list(SECTIONS)
    found = [Explanation({}, ())]
    for option, values in PARTS[part].departures.items():
        found += [
            Explanation(base.options | {option: value}, tuple(sorted(ids, key=order.index)))
            for base in found
            for value, names in values.items()
            if _within_limits(ids := {*base.ids, *names.split()})
        ]

    def unlikeliness(each: Explanation) -> tuple[Any, ...]:
        mistakes = {*each.ids} - VARIANTS.keys()
        return len(each.ids), len(each.options), len(mistakes), [*map(order.index, each.ids)]

    return sorted(found, key=unlikeliness)


def _within_limits(ids: set[str]) -> bool:
    return len(ids - VARIANTS.keys()) <= (MOST_WITH_A_HINT if ids & HINTS.keys() else MOST_MISTAKES)


def explain(part: str, results: Results) -> list[tuple[str, ...]]:
    """The smallest sets of ids that give these results, the likeliest first. `[()]` is correct."""
    return [found.ids for found in fitting(part, results)]


def fitting(part: str, results: Results) -> list[Explanation]:
    """What `explain` finds, with the options of each."""
    if not any(np.any(np.isfinite(result) & (result != 0)) for _, result in results):
        return []  # too many things give nothing but zeros and NaN
    # A softmax down the columns cancels a mask that is added to them, but for a trace of rounding.
    blind = part == "masked_attention" and _blind_to_padding(results)
    found: dict[tuple[str, ...], Explanation] = {}
    for candidate in explanations(part):
        if found and len(candidate.ids) > len(next(iter(found))):
            break
        if blind and not any(name.startswith("mask-") for name in candidate.ids):
            continue
        if candidate.ids not in found and all(
            agrees(part, probe, result, candidate.options) for probe, result in results
        ):
            found[candidate.ids] = candidate
    return list(found.values())


def agrees(part: str, probe: Probe, result: Array, options: dict[str, Any]) -> bool:
    return bool(errors(part, probe, result, options).max() <= TOLERANCE)


def _blind_to_padding(results: Results) -> bool:
    """Whether other padding left the real tokens' rows the same to the last bit."""
    (first, before), (second, after) = results[:2]
    real = ~(first.arguments["padding"] | second.arguments["padding"])
    return np.array_equal(before[real], after[real])


def evaluate(part: str, probe: Probe, options: dict[str, Any] | None = None) -> Array:
    return PARTS[part].formula(**probe.arguments, **options or {})


def errors(part: str, probe: Probe, result: Array, options: dict[str, Any]) -> Array:
    """How far each entry of `result` is from the formula with these options."""
    expected = evaluate(part, probe, options)
    error = distance(result, expected)
    if part == "positional_encoding":
        error = np.maximum(error - angle_rounding(**probe.arguments, **options), 0)
    if (padding := probe.arguments.get("padding")) is not None:
        error[_free_rows(padding, options)[..., None] & np.isfinite(result + expected)] = 0
        if not result[padding].any():
            error[padding] = 0
    return error


def _free_rows(padding: Array, options: dict[str, Any]) -> Array:
    """The rows in which any finite numbers will do."""
    if options.get("inverted"):
        # With every key hidden, the weights are made of the rounding of the fill value.
        return (padding.sum(axis=1, keepdims=True) == 0) & ("hides" not in options)
    # Nothing reads a padded query's row. Yet only those rows tell an ignored mask from one on rows.
    return padding & (options.get("masking") != "nothing")


def distance(result: Array, expected: Array) -> Array:
    """The relative error of each entry. NaN and ±∞ are each equal only to themselves."""
    finite = np.isfinite(expected)
    size = np.abs(expected).max(axis=-1, keepdims=True, where=finite, initial=1)
    error = np.abs(result - expected) / size
    error[np.isnan(error)] = np.inf
    error[(result == expected) | (np.isnan(result) & np.isnan(expected))] = 0
    return error
