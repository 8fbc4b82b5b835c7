"""Holds the reference against another call of the model, step by step.

Each step starts from the model's own numbers, so rounding does not build up, and the first step
that the model's numbers leave is known.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from encoder_lib.diagnose.examination.calls import Call
from encoder_lib.diagnose.examination.limits import TOLERANCE
from encoder_lib.diagnose.examination.reading import Reading, is_returned, with_added_tokens
from encoder_lib.diagnose.examination.recorder import Pressure
from encoder_lib.diagnose.examination.reference import (
    Attention,
    Given,
    Order,
    Recipe,
    Setting,
    Spot,
    Step,
)
from encoder_lib.diagnose.examination.running import Run, record
from encoder_lib.diagnose.examination.states import arranged
from encoder_lib.diagnose.formulas import Array

Choices = Callable[[Attention], list[Recipe]]


@dataclass
class Followed:
    recipes: dict[Attention, Recipe] = field(default_factory=dict)
    left_at: Step | None = None


def call_again(
    reading: Reading,
    call: Call,
    padding: Array | None = None,
    pressure: Pressure = Pressure(),  # noqa: B008
) -> Run:
    """On new numbers, keeping only what can be a value."""
    widths = {values.shape[-1] for values in reading.states.values.values()}
    tokens = call.batch * _length(reading, call)

    def keeps(size: int) -> bool:
        return any(size % width == 0 and size <= tokens * width for width in widths)

    specimen = reading.states.specimen
    return record(specimen, call, call.draw(1), padding=padding, pressure=pressure, keeps=keeps)


def _length(reading: Reading, call: Call) -> int:
    added = reading.shape[not reading.across] - reading.run.call.length
    return call.length + added


class Rows:
    """Every token's vector that a call computed. Packed or split, a batch has the same rows."""

    def __init__(self, run: Run, sizes: tuple[int, ...], orders: set[Order]) -> None:
        self.nodes = [each for each in run.tape.nodes if each.flat.is_floating_point()]
        self.sizes, self.orders = sizes, [each for each in orders if each[2] != 2]
        self.of_width = cache(self._of_width)

    def _of_width(self, width: int) -> tuple[Array, Array, Array]:
        shape = (*self.sizes, width)
        flats = [each.values for each in self.nodes if len(each.flat) % width == 0]
        whole = [each for each in flats if each.size == np.prod(shape)]
        flats += [arranged(each, shape, order) for each in whole for order in self.orders]
        rows = np.concatenate([each.reshape(-1, width) for each in flats])
        ranks = np.argsort(rows[:, 0])
        return rows, ranks, rows[ranks, 0]

    def match(self, expected: Array, tolerance: float, needed: Array) -> tuple[Array, bool] | None:
        """The model's rows for these, and whether even those that are not needed were found."""
        rows, ranks, firsts = self.of_width(expected.shape[-1])
        finite = np.isfinite(expected).all(-1)
        allowed = tolerance * np.abs(expected).max(-1, initial=1)
        low, high = (np.searchsorted(firsts, expected[..., 0] + s * allowed) for s in (-1, 1))
        seen, complete = expected.copy(), True
        for token in np.ndindex(needed.shape):
            if finite[token]:
                near = rows[ranks[low[token] : high[token]]]
                errors = np.fmin(np.abs(near - expected[token]).max(-1), np.inf)  # NaN is far
                if found := errors.min(initial=np.inf) <= allowed[token]:
                    seen[token] = near[errors.argmin()]
            else:
                found = bool(np.isnan(firsts[-1]))
            if needed[token] and not found:
                return None
            complete &= bool(found)
        return seen, complete


def follow(reading: Reading, run: Run, choices: Choices = lambda step: [step.recipe]) -> Followed:
    """Each attention may take any of its `choices`. Rows of padding may hold anything."""
    states, followed = reading.states, Followed()
    sizes = (run.call.batch, _length(reading, run.call))[:: -1 if reading.across else 1]
    padding = None if run.padding is None else with_added_tokens(run.padding, sizes[1])
    real = np.ones(sizes, bool) if padding is None else ~padding
    setting = Setting(padding, run.pressure)
    rows = Rows(run, sizes, {h.order for each in states.holders.values() for h in each})
    sites = {node.operation and node.operation.site: node for node in reversed(run.tape.nodes)}
    values: dict[Step, Array] = {}

    def at(spot: Spot, step: Step) -> Array | None:
        shape, node = (*sizes, states.values[step].shape[-1]), sites.get(spot.site)
        fits = node is not None and len(node.flat) == np.prod(shape)
        return arranged(node.values, shape, spot.order) if node and fits else None

    for step in _needed(reading):
        inputs = [values[each] for each in step.inputs]
        found = None
        if isinstance(step, Given):
            found = at(step.spot, step)
        elif isinstance(step, Attention):
            outcomes = step.outcomes(choices(step), setting, *inputs)
            if best := _best_match(rows, outcomes, real, np.isfinite(inputs[0]).all()):
                followed.recipes[step], found = best
        elif match := rows.match(step(setting, *inputs), TOLERANCE, real):
            found = match[0]
        if found is None:
            followed.left_at = step
            return followed
        values[step] = found
    final = reading.final
    if reading.ends_at_output:
        ends = [each.detach().double().numpy() for each in run.outputs]
    else:
        ends = [end for each in states.holders[final] if (end := at(each.spot, final)) is not None]
    judged = real | np.isnan(values[final]).any(-1)  # NaN that the reference has must be real
    if (ends or reading.ends_at_output) and not any(
        is_returned(e, values[final], judged) for e in ends
    ):
        followed.left_at = final
    return followed


def _best_match(
    rows: Rows, outcomes: Iterator[tuple[Recipe, Array, float]], real: Array, finite: bool
) -> tuple[Recipe, Array] | None:
    """Best is one that gives the rows of padding too. NaN matches too easily, so least of that."""
    matches = []
    for recipe, result, tolerance in outcomes:
        if match := rows.match(result, tolerance, real):
            seen, complete = match
            matches.append(((not complete, (~np.isfinite(seen)).sum()), recipe, seen))
            if complete and (not finite or np.isfinite(seen).all()):
                break
    return min(matches, key=lambda each: each[0])[1:] if matches else None


def _needed(reading: Reading) -> list[Step]:
    needed: set[Step] = {reading.final, *reading.branches}
    for step in reversed(reading.states.values):
        if step in needed:
            needed.update(step.inputs)
    return [step for step in reading.states.values if step in needed]
