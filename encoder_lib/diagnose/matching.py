"""The search for the fewest departures from the paper that give a function's numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from encoder_lib.diagnose.catalogue import HINTS, SECTIONS, VARIANTS
from encoder_lib.diagnose.formulas import (
    Array,
    Attention,
    Formula,
    Hiding,
    PositionalEncoding,
    padded_keys,
)
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.probes import Probe

# Relative to a row's largest entry, or to 1. On the probes float32 rounding stays under a tenth of
# this, and a scale that is 1% off comes to over fifty times this. The tests hold both margins.
TOLERANCE = 5e-5
MOST_MISTAKES = 4
MOST_WITH_A_HINT = 2
ORDER = list(SECTIONS)

Results = list[tuple[Probe, Array]]


@dataclass(frozen=True)
class Change:
    """One field of a formula, with a value that is not the paper's."""

    field: str
    value: object
    ids: frozenset[str]


@dataclass(frozen=True)
class Explanation:
    paper: Formula
    changes: tuple[Change, ...] = ()

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(sorted({n for each in self.changes for n in each.ids}, key=ORDER.index))

    @cached_property
    def formula(self) -> Formula:
        values: dict[str, Any] = {each.field: each.value for each in self.changes}
        return replace(self.paper, **values)

    def without(self, name: str) -> "Explanation":
        return replace(self, changes=tuple(each for each in self.changes if name not in each.ids))


def _changes(part: str) -> Iterator[Change]:
    for departure, ids in PARTS[part].departures.items():
        changed = vars(departure).items() - vars(PARTS[part].formula).items()
        if len(changed) != 1:
            raise ValueError(f"the departure for {ids!r} changes {len(changed)} fields, not one")
        yield Change(*changed.pop(), frozenset(ids.split()))


@cache
def explanations(part: str) -> list[Explanation]:
    """Every combination of the part's departures within the limits, the likeliest first."""
    paper, changes = PARTS[part].formula, list(_changes(part))
    found = [Explanation(paper)]
    for field in fields(paper):
        choices = [change for change in changes if change.field == field.name]
        found += [
            Explanation(paper, (*base.changes, change))
            for base in found
            for change in choices
            if _within_limits({*base.ids, *change.ids})
        ]

    def unlikeliness(each: Explanation) -> tuple[Any, ...]:
        mistakes = {*each.ids} - VARIANTS.keys()
        return len(each.ids), len(each.changes), len(mistakes), [*map(ORDER.index, each.ids)]

    return sorted(found, key=unlikeliness)


def _within_limits(ids: set[str]) -> bool:
    rare = ids & HINTS.keys() or "causal" in ids  # which would else double the longest searches
    return len(ids - VARIANTS.keys()) <= (MOST_WITH_A_HINT if rare else MOST_MISTAKES)


def explain(part: str, results: Results) -> list[tuple[str, ...]]:
    """The smallest sets of ids that give these results, the likeliest first. `[()]` is correct."""
    return [found.ids for found in fitting(part, results)]


def fitting(part: str, results: Results) -> list[Explanation]:
    """What `explain` finds, with the formula of each."""
    if not any(np.any(np.isfinite(result) & (result != 0)) for _, result in results):
        return []  # too many things give nothing but zeros and NaN
    # A softmax down the columns cancels a mask that is added to them, but for a trace of rounding.
    blind = part == "masked_attention" and _blind_to_padding(results)
    found: dict[tuple[str, ...], Explanation] = {}
    for candidate in explanations(part):
        if found and len(candidate.ids) > len(next(iter(found))):
            break
        if blind and not any(map(_may_be_blind, candidate.ids)):
            continue
        if candidate.ids not in found and all(
            agrees(candidate.formula, probe, result) for probe, result in results
        ):
            found[candidate.ids] = candidate
    return list(found.values())


def agrees(formula: Formula, probe: Probe, result: Array) -> bool:
    return bool(errors(formula, probe, result).max() <= TOLERANCE)


def _may_be_blind(name: str) -> bool:
    """Under a causal mask no real token sees the padding at a sentence's end."""
    return name.startswith("mask-") or name == "causal"


def _blind_to_padding(results: Results) -> bool:
    """Whether other padding left the real tokens' rows the same to the last bit."""
    (first, before), (second, after) = results[:2]
    real = ~(first.arguments["padding"] | second.arguments["padding"])
    return np.array_equal(before[real], after[real])


def errors(formula: Formula, probe: Probe, result: Array) -> Array:
    """How far each entry of `result` is from the formula's."""
    expected = formula(**probe.arguments)
    error = distance(result, expected)
    if isinstance(formula, PositionalEncoding):
        error = np.maximum(error - formula.rounding(**probe.arguments), 0)
    if isinstance(formula, Attention) and (padding := probe.arguments.get("padding")) is not None:
        error[_free_rows(formula, padding)[..., None] & np.isfinite(result + expected)] = 0
        if not result[padding].any():
            error[padding] = 0
    return error


def _free_rows(formula: Attention, padding: Array) -> Array:
    """The rows in which any finite numbers will do."""
    if formula.inverted:
        # With every key hidden, the weights are made of the rounding of the fill value.
        return (padding.sum(axis=1, keepdims=True) == 0) & (formula.hides is padded_keys)
    # Nothing reads a padded query's row. Yet only those rows tell an ignored mask from one on rows.
    return padding & (formula.hiding != Hiding())


def distance(result: Array, expected: Array) -> Array:
    """The relative error of each entry. NaN and ±∞ are each equal only to themselves."""
    finite = np.isfinite(expected)
    size = np.abs(expected).max(axis=-1, keepdims=True, where=finite, initial=1)
    error = np.abs(result - expected) / size
    error[np.isnan(error)] = np.inf
    error[(result == expected) | (np.isnan(result) & np.isnan(expected))] = 0
    return error
