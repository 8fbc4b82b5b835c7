"""Reads a projection: which value it takes, and its matrix and bias as in `x @ w + b`."""

from dataclasses import dataclass

import numpy as np

from encoder_lib.diagnose.examination.reference import Given, Linear, Step
from encoder_lib.diagnose.examination.states import (
    ORDERS,
    Holder,
    NotUnderstood,
    States,
    offsets,
)
from encoder_lib.diagnose.examination.tape import Node, View, provenance, replay, upstream
from encoder_lib.diagnose.formulas import Array


@dataclass(frozen=True)
class Projection:
    """Entry i of `node` is column `columns[i]` of the result, for the token `tokens[i]`."""

    linear: Linear
    node: Node
    tokens: Array
    columns: Array


def projections_before(node: Node) -> list[Node]:
    return [each for each in upstream(node, past_products=False) if each.product == "projection"]


def source_of(states: States, product: Node) -> tuple[Step, Holder]:
    """The nearest known value that the product reads, or that value plus a table."""
    node, shifted = product.parents[0], None
    while node not in states.held_by:
        if len(node.parents) != 1 or node.product:
            raise NotUnderstood("between", _first_unknown(states, product.parents[0]).place)
        shifted = node if node.name == "add" and node.constants else shifted
        node = node.parents[0]
    step, holder = states.held_by[node]
    if shifted is None:
        return step, holder
    source = provenance(shifted.whole(), {node: holder.labels()})
    for order in ORDERS if source.labels.size == holder.offsets.size else ():
        moved = Holder(shifted, offsets(holder.offsets.shape, order), order)
        if (
            source.exact
            and np.allclose(source.factor, 1)
            and (moved.labels() == source.labels).all()
        ):
            given = Given(inputs=(step,), spot=moved.spot, place=shifted.place)
            states.add(given, states.find(moved.values))
            return given, moved
    raise NotUnderstood("between", shifted.place)


def _first_unknown(states: States, node: Node) -> Node:
    nodes = upstream(node)
    known = max((each.number for each in nodes if each in states.held_by), default=-1)
    return next((each for each in nodes if each.number > known), node)


def read_projection(product: Node, holder: Holder) -> Projection | None:
    """None unless each row that the product multiplies is made of one token's entries."""
    assert product.operation
    left, right = product.operands[:2]
    rows, constant = (left, right) if isinstance(left, View) else (right, left)
    source = provenance(rows, {holder.node: holder.labels()})
    if not source.exact or source.shift.any() or (source.factor != 1).any():
        return None
    labels, matrices, written = (
        (each if rows is left else each.swapaxes(-2, -1))[(None,) * (3 - each.ndim)]
        for each in (source.labels, constant.tensor.numpy(), product.operation.results[0].offsets)
    )
    width = holder.offsets.shape[-1]
    token, feature = np.divmod(labels, width)
    if (token != token[..., :1]).any():
        return None
    # A product may apply several matrices, or one matrix to several slices of a token.
    kinds = np.stack(np.broadcast_arrays(matrices[:, :1, 0], feature[..., 0]), -1).reshape(-1, 2)
    _, firsts, kind = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
    rank = np.argsort(np.argsort(firsts))[kind].reshape(*token.shape[:2], 1)
    blocks = [
        _spread(matrices[group], feature[group, row], width)
        for group, row in zip(*np.divmod(np.sort(firsts), token.shape[1]), strict=True)
    ]
    weight = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    total, each = weight.shape[1], matrices.shape[-1]
    flat = np.zeros(len(product.flat), np.int64)
    flat[written] = token[..., :1] * total + rank * each + np.arange(each)
    node, bias = _with_bias(product), np.zeros(total)
    if node is not product:
        shift = replay(node.whole(), {product: flat * 0})
        flat = (replay(node.whole(), {product: flat}) - shift).round().astype(np.int64)
        bias[flat % total] = shift
    sliced = labels.shape[-1] < width
    linear = Linear(weight, bias, constant.origin.roots, product.place, sliced)
    return Projection(linear, node, *np.divmod(flat, total))


def _spread(matrix: Array, features: Array, width: int) -> Array:
    if np.array_equal(features, np.arange(width)):
        return matrix
    whole = np.zeros((width, matrix.shape[1]))
    whole[features] = matrix
    return whole


def _with_bias(product: Node) -> Node:
    node = product
    while len(node.children) == 1 and node.children[0].name == "clone":
        node = node.children[0]
    for child in node.children:
        if child.name == "add" and child.constants and len(child.flat) == len(product.flat):
            return child
    return product


def columns_of(linear: Linear, columns: Array | slice) -> Linear:
    weight, bias = linear.weight[:, columns], linear.bias[columns]
    return Linear(weight, bias, linear.roots, linear.place, linear.sliced)
