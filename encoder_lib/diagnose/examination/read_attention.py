"""Reads an attention: its heads, what it does to their scores, and how it joins their results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from encoder_lib.diagnose.examination.read_heads import Operand, read_role
from encoder_lib.diagnose.examination.read_linear import read_projection
from encoder_lib.diagnose.examination.reference import (
    Attention,
    Given,
    How,
    Masking,
    Recipe,
    close,
    interleaved,
    tiled,
    tolerance_at,
)
from encoder_lib.diagnose.examination.states import Holder, NotUnderstood, States, place_of
from encoder_lib.diagnose.examination.tape import (
    Node,
    Place,
    Tape,
    downstream,
    provenance,
    upstream,
)
from encoder_lib.diagnose.formulas import (
    Array,
    Merge,
    padded_either,
    padded_keys,
    padded_queries,
    split_and_transpose,
)

MOVES = {"clone", "cat", "stack", "copy", "to_copy", "mul", "div", "index_put", "masked_fill"}
SOFTMAX = ("softmax", "safe_softmax", "exp")
SOFTMAX_AXES = ((-1,), (-2,), (1,), (0,), (0, 1), ())


@dataclass(frozen=True)
class Group:
    """The products of one attention. A model with a list of heads has a pair for each head."""

    scores: list[Node]
    mixings: list[Node]
    merged: Node

    def operands(self, role: str) -> list[Operand]:
        if role in ("rows", "columns"):
            second = role == "columns"
            return [Operand(node.operands[second], second) for node in self.scores]
        found = []
        for node in self.mixings:
            assert node.operation
            weights, values = node.operands[:2]
            transposed = values.node.scored  # as in (vᵀ pᵀ)ᵀ
            if transposed:
                weights, values = values, weights
            views = {"weights": weights, "values": values, "results": node.operation.results[0]}
            found.append(Operand(views[role], transposed))
        return found


def find_groups(tape: Tape) -> list[Group]:
    """Heads belong together if their results are gathered into one tensor."""
    groups: dict[Node, Group] = {}
    returned = {view.node for view in tape.returned}
    for scores in tape.products("scores"):
        onward = downstream(scores, past_products=False)
        if mixing := next((each for each in onward if each.product == "mixing"), None):
            node = mixing
            while moves := [
                child
                for child in node.children
                if child.name in MOVES and (child.children or child in returned)
            ]:
                node = moves[0]
            group = groups.setdefault(node, Group([], [], node))
            group.scores.append(scores)
            group.mixings.append(mixing)
    return list(groups.values())


def read_attention(states: States, group: Group) -> Attention:
    """Add the attention to the states."""
    roles = [read_role(states, group.operands(role)) for role in ("rows", "columns", "values")]
    rows, columns, values = roles
    between = [
        node
        for node in upstream(*group.mixings[0].parents, past_products=False)
        if node.scored or not node.product
    ]
    between += upstream(*group.scores[0].parents, past_products=False)
    scored = [node for node in between if node.scored]
    softmax = place_of(scored, *SOFTMAX) or group.mixings[0].place
    failure = NotUnderstood("attention", softmax)
    shifted = isinstance(rows.source, Given) and rows.source.inputs == (values.source,)
    if (
        rows.source is not columns.source
        or not (rows.source is values.source or shifted)
        or any(not np.array_equal(each.matrices, rows.matrices) for each in roles)
        or bool(rows.rotation) != bool(columns.rotation)
        or values.rotation
    ):
        raise failure
    scalings = [node for node in between if node.name in ("div", "mul") and len(node.parents) == 1]
    attention = Attention(
        inputs=(values.source, rows.source),
        projections=tuple(each.linear for each in roles),
        heads=rows.heads,
        splits=tuple(each.split for each in roles),
        rotation=rows.rotation,
        recipe=Recipe(1),
        numbers=tuple(n for node in between for n in numbers_in(node)),
        clamp=next(((*n.operands[1:], None)[:2] for n in scored if n.name == "clamp"), None),
        place=softmax,
        places={
            "scores": group.scores[0].place,
            "scale": _scaling(scalings) or group.scores[0].place,
            "mask": place_of(scored, "masked_fill", "where", "add", "index_put", "mul") or softmax,
            "split": next((r.place for r in roles if r.split is not split_and_transpose), None),
            "merge": _merging(group, len(values.linear.bias)),
        },
    )
    where = _results_at(group, rows.matrices)
    weights = np.concatenate([o.shaped(o.view.values) for o in group.operands("weights")])
    if where is None or not _fit(
        states, attention, weights[rows.matrices], group.merged.values[where]
    ):
        raise failure
    learned = {root for node in scalings for each in node.constants for root in each.origin.roots}
    if learned & states.specimen.weights.keys():  # a learned temperature
        raise failure
    _join(states, attention, group.merged, where)
    return attention


def numbers_in(node: Node) -> list[float]:
    plain = [each for each in node.operands[1:] if type(each) in (int, float)]
    lone = [each.tensor.item() for each in node.constants if each.tensor.numel() == 1]
    return plain + lone if node.name in ("masked_fill", "where", "index_put", "div", "mul") else []


def _scaling(nodes: list[Node]) -> Place | None:
    return next((node.place for node in nodes if set(numbers_in(node)) - {1}), None)


def _merging(group: Group, width: int) -> Place | None:
    nodes = upstream(group.merged, past_products=False)
    reshapes = (each for node in nodes for each in node.reshapes)
    return next((place for shape, place in reshapes if shape[-1:] == (width,)), group.merged.place)


def _results_at(group: Group, matrices: Array) -> Array | None:
    """The offsets in the merged node of (sentences, heads, tokens, d_v)."""
    flats, count = {}, 0
    operands = group.operands("results")
    for operand in operands:
        written = operand.shaped(operand.view.offsets)
        flats[operand.view.node] = flat = np.zeros(written.size, np.int64)
        flat[written] = count + np.arange(written.size).reshape(written.shape)
        count += written.size
    labels = provenance(group.merged.whole(), flats).labels
    if not np.array_equal(np.sort(labels), np.arange(count)):
        return None
    return np.argsort(labels).reshape(-1, *written.shape[1:])[matrices]


def _fit(states: States, attention: Attention, weights: Array, seen: Array) -> bool:
    """Find the recipe. Which factor is called the queries is the model's own affair."""
    inputs = [states.values[step] for step in attention.inputs]
    padding = states.setting.padding
    products, v = attention.products(states.setting, *inputs)
    if products.shape[-1] != v.shape[-2] or (padding is not None and attention.across_heads):
        return False
    nudge = 1.01 if padding is None else 1.25  # tokens of padding are much alike
    for recipe, swapped in _recipes(attention, inputs[0].shape[-1], products, weights, padding):
        scores = products.swapaxes(-2, -1) if swapped else products
        tolerance = tolerance_at(scores * recipe.scale)
        if close(seen, recipe(scores, v, padding), tolerance):
            if close(
                seen, replace(recipe, scale=recipe.scale * nudge)(scores, v, padding), tolerance
            ):
                return False  # these numbers cannot tell one recipe from another
            attention.recipe = recipe
            if swapped:
                q, k, values = attention.projections
                attention.projections = k, q, values
                attention.splits = tuple(attention.splits[i] for i in (1, 0, 2))
            return True
    return False


def _recipes(
    attention: Attention, width: int, products: Array, weights: Array, padding: Array | None
) -> Iterator[tuple[Recipe, bool]]:
    """The likeliest first. Scale and reach are measured on the weights."""
    d_k = attention.d_k
    query, key = np.nonzero(np.abs(np.nan_to_num(weights)).max((0, 1)) > 1e-7)
    causal, reach = bool((key <= query).all()), int(np.abs(key - query).max(initial=0))
    patterns = [(False, None), (causal, None), (causal, reach)]
    hiding = [Masking()] if padding is None else maskings(attention)
    for late, axes, swapped in product(
        (1.0, d_k**-0.5, 1 / d_k, width**-0.5), SOFTMAX_AXES, (False, True)
    ):
        scores = products.swapaxes(-2, -1) if swapped else products
        plain = late == 1 or axes == (-1,)
        scales = [d_k**-0.5, _slope(scores, weights, axes)] if plain else []
        for scale, (back, window), masking in product(scales, dict.fromkeys(patterns), hiding):
            if np.isfinite(scale):
                for bounds in dict.fromkeys([None, attention.clamp]):
                    yield Recipe(scale, late, axes, back, window, None, masking, bounds), swapped


def _slope(scores: Array, weights: Array, axes: tuple[int, ...]) -> float:
    """Along a softmax's axis, the logarithm of a weight rises with the score by the scale."""
    if not axes:
        return float(np.nanmedian(weights / scores))
    usable = np.where(weights > 1e-200, weights, np.nan)
    slopes = np.diff(np.log(usable), axis=axes[0]) / np.diff(scores, axis=axes[0])
    return float(np.nanmedian(np.where(np.isfinite(slopes) & (slopes != 0), slopes, np.nan)))


def maskings(attention: Attention, numbers: Iterable[float] = ()) -> list[Masking]:
    """What this attention may do about padding, the likeliest first."""
    fills = {
        n * scale for n in (*attention.numbers, *numbers) for scale in (1, attention.recipe.scale)
    }
    hiding = [Masking(), Masking(How.FILL, -1e9), Masking(How.ADD, -1e9), Masking(How.FILL_SAFELY)]
    failing = [Masking(How.FILL, 0), *(Masking(How.FILL_WEIGHTS, n) for n in (0, -1e9, -np.inf))]
    failing += [Masking(How.ADD, 1), Masking(How.ADD, -1)]
    ways = [
        replace(each, hides=hides, inverted=inverted)
        for inverted, hides in product((False, True), (padded_keys, padded_either, padded_queries))
        for each in hiding + failing
    ]
    misaligned = [Masking(misaligned=tiled), Masking(misaligned=interleaved)]
    return [ways[0], Masking(How.NOTHING), *ways[1:], *misaligned] + [
        Masking(How.FILL, n) for n in sorted(fills)
    ]


def _join(states: States, attention: Attention, merged: Node, where: Array) -> None:
    inputs = [states.values[step] for step in attention.inputs]
    output = next((child for child in merged.children if child.product == "projection"), None)
    for attention.merge in Merge:
        if output:
            order = attention.merge.value
            holder = Holder(merged, where.transpose(order).reshape(*inputs[0].shape[:2], -1))
            projection = read_projection(output, holder)
            if projection is None or projection.linear.sliced:
                continue
            attention.output = projection.linear
        ((_, result, tolerance),) = attention.outcomes([attention.recipe], states.setting, *inputs)
        if states.add(attention, states.find(result, tolerance)):
            return
    raise NotUnderstood("merge", attention.places["merge"])
