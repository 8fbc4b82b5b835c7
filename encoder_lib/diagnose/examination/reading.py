"""Reads a whole tape: where the stack starts, each sub-layer, and what joins them."""

from dataclasses import dataclass

import numpy as np

from encoder_lib.diagnose.examination.copying import Specimen
from encoder_lib.diagnose.examination.read_attention import Group, find_groups, read_attention
from encoder_lib.diagnose.examination.read_feed_forward import read_feed_forward
from encoder_lib.diagnose.examination.read_linear import projections_before
from encoder_lib.diagnose.examination.read_norm import read_norms
from encoder_lib.diagnose.examination.reference import (
    Attention,
    FeedForward,
    Given,
    Norm,
    Setting,
    Step,
    Sum,
    close,
)
from encoder_lib.diagnose.examination.running import Run
from encoder_lib.diagnose.examination.states import (
    ORDERS,
    Holder,
    NotUnderstood,
    States,
    offsets,
)
from encoder_lib.diagnose.examination.tape import Node, Tape, downstream, upstream
from encoder_lib.diagnose.formulas import Array, Centred

NORM_OPERATIONS = 30  # more than any norm takes, written out by hand


@dataclass
class Reading:
    """With `across`, tokens attend along the call's batch axis, and values have it second."""

    run: Run
    states: States
    entry: Given
    branches: list[Attention | FeedForward]
    final: Step
    across: bool = False

    @property
    def attentions(self) -> list[Attention]:
        return [each for each in self.branches if isinstance(each, Attention)]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.states.values[self.entry].shape

    @property
    def starts_at_input(self) -> bool:
        return self.states.first(self.entry).operation is None

    @property
    def ends_at_output(self) -> bool:
        values = self.states.values[self.final]
        return any(is_returned(view.values, values) for view in self.run.tape.returned)


def is_returned(output: Array, values: Array, real: Array | slice = slice(None)) -> bool:
    """Whether an output is these values: batch first, tokens first, or without a batch of 1."""
    options = [output, output[None], *([output.swapaxes(0, 1)] if output.ndim == 3 else [])]
    return any(
        each.shape == values.shape and close(*np.nan_to_num([each[real], values[real]], nan=1e3))
        for each in options
    )


def holder_in(node: Node, other: Tape, batch: int) -> Holder | None:
    """The node as (sentences, tokens, width). In `other`, only the first sentence is different."""
    if node.number >= len(other.nodes) or other.nodes[node.number].flat.shape != node.flat.shape:
        return None
    moved = other.nodes[node.number].values != node.values
    logical = node.operation.results[0] if node.operation else None
    width = node.reshapes[0][0][-1]
    index = logical.offsets if logical and logical.node is node else np.arange(len(node.flat))
    if index.size != len(node.flat) or index.size % (batch * width) or not moved.any():
        return None
    for where in (index.reshape(batch, -1, width), index.reshape(-1, batch, width).swapaxes(0, 1)):
        order = next((o for o in ORDERS if np.array_equal(offsets(where.shape, o), where)), None)
        if order and not moved[where[1:]].any():
            return Holder(node, where, order)
    return None


def read_stack(specimen: Specimen, run: Run, other: Tape, across: bool) -> Reading:
    tape = run.tape
    groups = find_groups(tape)
    start = _start(groups[0], other, run.call.batch)
    shape = start.offsets.shape
    if across:
        order = tuple({0: 1, 1: 0}.get(axis, axis) for axis in start.order)
        start = Holder(start.node, start.offsets.swapaxes(0, 1), order)
    padding = None if run.padding is None else with_added_tokens(run.padding, shape[1])
    states = States(tape, specimen, Setting(padding))
    entry = _enter(states, start)
    try:
        branches = _read_branches(states, run, groups)
        return _finish(Reading(run, states, entry, branches, tip(states, branches[-1]), across))
    except NotUnderstood as failure:
        failure.steps = len(states.values)
        raise


def _read_branches(states: States, run: Run, groups: list[Group]) -> list[Attention | FeedForward]:
    branches: list[Attention | FeedForward] = []
    for index, group in enumerate(groups):
        if index and _is_beyond(run, group, groups[0]):
            break
        branches.append(attention := read_attention(states, group))
        _grow(states, attention)
        later = {
            product
            for each in groups[index + 1 :]
            for node in each.scores + each.mixings
            for parent in node.parents
            for product in projections_before(parent)
        }
        onward = downstream(states.first(attention), past_products=False)[1:]
        first = next((n for n in onward if n.product == "projection" and n not in later), None)
        if first:
            branches.append(network := read_feed_forward(states, first))
            _grow(states, network)
    return branches


def read_part(specimen: Specimen, run: Run) -> Reading:
    """A norm or a feed-forward network alone."""
    states = States(run.tape, specimen, Setting())
    shape = run.call.batch, run.call.length, *run.call.content.shape
    entry = _begin(states, Holder(run.tape.nodes[0], offsets(shape, ORDERS[0]), ORDERS[0]))
    branches: list[Attention | FeedForward] = []
    if products := run.tape.products("projection"):
        branches.append(network := read_feed_forward(states, products[0]))
        _grow(states, network)
    return _finish(Reading(run, states, entry, branches, tip(states, [entry, *branches][-1])))


def with_added_tokens(padding: Array, length: int) -> Array:
    """Tokens that the model adds, such as [CLS], are taken to come first."""
    return np.pad(padding, ((0, 0), (max(0, length - padding.shape[1]), 0)))


def _start(group: Group, other: Tape, batch: int) -> Holder:
    """What the first values are projected from."""
    products = projections_before(group.operands("values")[0].view.node)
    node = products[0].parents[0] if products and products[0].parents else None
    while node and node.name in ("clone", "to_copy") and node.parents:
        node = node.parents[0]
    if not node or not (holder := holder_in(node, other, batch)):
        raise NotUnderstood("start", group.scores[0].place)
    return holder


def _begin(states: States, holder: Holder) -> Given:
    holders = states.find(holder.values) or [holder]
    entry = Given(spot=holders[0].spot)
    states.add(entry, holders)
    _grow(states, entry)
    return entry


def _enter(states: States, start: Holder) -> Given:
    """Begin before the norm, if one made this value. A centred value passes for RMSNorm's input."""
    earlier = upstream(start.node, past_products=False)[-NORM_OPERATIONS:-1]
    found = []
    for node in reversed(earlier):
        for order in dict.fromkeys([start.order, *ORDERS[:2]]):
            if len(node.flat) != len(start.node.flat) or not node.flat.is_floating_point():
                break
            trial = States(states.tape, states.specimen, states.setting)
            holder = Holder(node, offsets(start.offsets.shape, order), order)
            trial.add(given := Given(spot=holder.spot), [holder])
            for norm in read_norms(trial, given, only=start.node):
                if close(norm(states.setting, holder.values), start.values):
                    if norm.formula.centred is Centred.EVERYWHERE:
                        return _begin(states, holder)
                    found.append(holder)
    return _begin(states, [*found, start][0])


def _grow(states: States, step: Step) -> None:
    """Add the norms of a value, its sums with earlier values, and so on."""
    values = states.values[step]
    for norm in list(read_norms(states, step)):
        if states.add(norm, states.find(norm(states.setting, values))):
            _grow(states, norm)
    if not isinstance(before_norms(step)[0], Attention | FeedForward):
        return
    for skip in reversed([each for each in states.values if each is not step]):
        if states.values[skip].shape == values.shape:
            total = Sum(inputs=(step, skip))
            if states.add(total, states.find(values + states.values[skip])):
                total.place = states.first(total).place
                _grow(states, total)


def before_norms(step: Step) -> tuple[Step, list[Norm]]:
    """The value that this one is a norm of, and the norms between them in order."""
    norms: list[Norm] = []
    while isinstance(step, Norm):
        norms.insert(0, step)
        step = step.inputs[0]
    return step, norms


def tip(states: States, branch: Step) -> Step:
    """The last value that norms and sums make of this one; one that is used, if any is."""
    family = [branch]
    for step in states.values:
        if isinstance(step, Norm | Sum) and step.inputs[0] in family:
            family.append(step)
    used = set(upstream(*(view.node for view in states.tape.returned)))
    return max(
        family,
        key=lambda step: (
            any(h.node in used for h in states.holders[step]),
            states.first(step).number,
        ),
    )


def _is_beyond(run: Run, group: Group, first: Group) -> bool:
    """Pooling has one query. A decoder needs an argument that the first attention does not."""
    if 1 in group.scores[0].reshapes[0][0][-2:]:
        return True
    others = run.other_inputs

    def needs(one: Group) -> set[int]:
        nodes = upstream(*one.scores)
        return {root for n in nodes for each in n.constants for root in each.origin.roots} & others

    return bool(needs(group) - needs(first))


def _finish(reading: Reading) -> Reading:
    """What follows the last value must be a head, and not an unread piece of the last block."""
    states, tape = reading.states, reading.run.tape
    holders = [each.node for each in states.holders[reading.final]]
    onward = downstream(*holders)
    if not any(view.node in onward for view in tape.returned):
        raise NotUnderstood("unused", holders[0].place)
    if not reading.ends_at_output:
        near = downstream(*holders, past_products=False)
        ends = [view for view in tape.returned if view.node in near and not view.node.product]
        whole = [view for view in ends if view.values.size == states.values[reading.final].size]
        if whole or len(reading.branches) < 2:
            beyond = [node for node in onward if node not in holders]
            raise NotUnderstood("after", (beyond or holders)[0].place)
    return reading
