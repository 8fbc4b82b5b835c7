"""Reads which columns of which projections become each head's queries, keys and values."""

from dataclasses import dataclass

import numpy as np

from encoder_lib.diagnose.examination.read_linear import (
    columns_of,
    projections_before,
    read_projection,
    source_of,
)
from encoder_lib.diagnose.examination.reference import SPLITS, Linear, Rotation, Step, close
from encoder_lib.diagnose.examination.states import NotUnderstood, States
from encoder_lib.diagnose.examination.tape import Node, Place, View, provenance, upstream
from encoder_lib.diagnose.formulas import Array, Split, split_across_heads, split_and_transpose


@dataclass(frozen=True)
class Operand:
    """A factor of a matrix product, as (matrices, tokens, width)."""

    view: View
    transposed: bool

    def shaped(self, array: Array) -> Array:
        array = array.swapaxes(-2, -1) if self.transposed else array
        return array[(None,) * (3 - array.ndim)]


@dataclass(frozen=True)
class Role:
    """The queries, the keys or the values."""

    source: Step
    linear: Linear
    split: Split
    heads: int
    matrices: Array  # (sentences, heads): the number of each one's matrix among the operands'
    rotation: Rotation | None
    place: Place | None  # where the heads are cut


def read_role(states: States, operands: list[Operand]) -> Role:
    products = {each: None for one in operands for each in projections_before(one.view.node)}
    failure = NotUnderstood("heads", operands[0].view.node.place)
    sources = [source_of(states, each) for each in products]
    found = [read_projection(p, holder) for p, (_, holder) in zip(products, sources, strict=True)]
    projections = [each for each in found if each]
    if len(projections) < len(found) or len({step for step, _ in sources}) != 1:
        raise failure
    source = sources[0][0]
    batch, length, _ = states.values[source].shape
    # A loop over sentences applies the same matrix again and again.
    distinct = {each.linear.fingerprint: each.linear for each in projections}
    pool = _side_by_side(list(distinct.values()))
    widths = [len(each.bias) for each in distinct.values()]
    total, starts = sum(widths), dict(zip(distinct, np.cumsum([0, *widths]), strict=False))
    flats = {
        each.node: each.tokens * total + starts[each.linear.fingerprint] + each.columns
        for each in projections
    }
    traced = [provenance(one.view, flats) for one in operands]

    def stacked(arrays: list[Array]) -> Array:
        shaped = [one.shaped(array) for one, array in zip(operands, arrays, strict=True)]
        if len({each.shape[1:] for each in shaped}) > 1:
            raise failure
        return np.concatenate(shaped)

    labels, rotated = stacked([t.labels for t in traced]), not all(t.exact for t in traced)
    if rotated:  # a rotation leaves the first token as it is
        labels = labels[:, :1] + np.arange(labels.shape[1])[:, None] * total
    sentence = labels[:, 0, 0] // total // length
    if labels.min() < 0 or not np.array_equal(np.bincount(sentence), [len(labels) / batch] * batch):
        raise failure
    matrices = np.argsort(sentence, kind="stable").reshape(batch, -1)
    labels = labels[matrices]
    tokens = np.arange(batch * length).reshape(batch, length, 1)
    for split in SPLITS:
        heads = labels.shape[2 if split is split_across_heads else 1]
        sound = split is split_and_transpose
        columns = labels[0, :, 0].ravel() if sound else np.unique(labels % total)
        whole = tokens * total + columns
        fits = (
            whole.size == labels.size
            and columns.max() < total
            and len(columns) == heads * labels.shape[3]
        )
        if fits and np.array_equal(split(whole, heads), labels):
            break
    else:
        raise failure
    linear, rotation = columns_of(pool, _as_slice(columns)), None
    if rotated:
        seen = stacked([one.view.values for one in operands])[matrices]
        seen = seen / stacked([each.factor for each in traced])[0, 0, 0]
        before = split(linear(states.values[source], states.setting), heads)
        if not (rotation := _read_rotation(before, seen)):
            raise failure
    place = _cutting(operands[0].view.node, labels.shape[-1])
    return Role(source, linear, split, heads, matrices, rotation, place)


def _side_by_side(linears: list[Linear]) -> Linear:
    if len(linears) == 1:
        return linears[0]
    return Linear(
        np.hstack([each.weight for each in linears]),
        np.hstack([each.bias for each in linears]),
        frozenset().union(*(each.roots for each in linears)),
        linears[0].place,
        any(each.sliced for each in linears),
    )


def _as_slice(columns: Array) -> Array | slice:
    """A slice takes no copy of the matrix."""
    return slice(columns[0], columns[-1] + 1) if (np.diff(columns) == 1).all() else columns


def _cutting(node: Node, d_k: int) -> Place | None:
    nodes = upstream(node, past_products=False)
    reshapes = (reshape for each in nodes for reshape in each.reshapes)
    return next((place for shape, place in reshapes if d_k in shape[-2:] and len(shape) > 2), None)


def _read_rotation(before: Array, after: Array) -> Rotation | None:
    """The frequencies must be RoPE's: 1 first, and falling by a constant ratio."""
    moved = np.flatnonzero(np.abs(after - before).max((0, 1, 2)) > 1e-9)
    if len(moved) < 2 or len(moved) % 2 or before.shape[2] < 2:
        return None
    for pairs in (moved.reshape(2, -1), moved.reshape(-1, 2).T):
        old, new = (x[0, 0, 1, pairs[0]] + 1j * x[0, 0, 1, pairs[1]] for x in (before, after))
        rotation = Rotation(pairs, np.angle(new / old))
        steps = np.diff(np.log(np.abs(rotation.frequencies)))
        falling = np.allclose(steps, steps[:1], atol=1e-3) and (steps < -1e-3).all()
        starts_at_one = np.isclose(abs(rotation.frequencies[0]), 1)
        if starts_at_one and falling and close(after, rotation(before)):
            return rotation
    return None
