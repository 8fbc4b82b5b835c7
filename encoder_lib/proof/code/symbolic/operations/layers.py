"""torch's fused layers, by their documented meaning."""

import math
from collections.abc import Sequence
from typing import Any

import sympy as sp
import torch

from encoder_lib.proof.code.scalars import MIXED_MASK
from encoder_lib.proof.code.symbolic.arrays import Array, common, each, select
from encoder_lib.proof.code.symbolic.operations.arithmetic import add, div, maximum, mul, sub, unary
from encoder_lib.proof.code.symbolic.operations.logic import tril, where
from encoder_lib.proof.code.symbolic.operations.products import matmul
from encoder_lib.proof.code.symbolic.operations.reductions import mean, softmax, vector_norm
from encoder_lib.proof.code.symbolic.operations.shapes import repeat_interleave, stretch, transpose
from encoder_lib.proof.code.symbolic.signs import ONE, POSITIVE, at_least, sign
from encoder_lib.proof.code.symbolic.sizes import floor_divide, number, size_of, value_of
from encoder_lib.proof.code.symbolic.table import stands_for
from encoder_lib.proof.tensors.axes import whole


@stands_for("F.dropout", "view")
def dropout(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Array:
    if not value_of(p).is_number:
        raise ValueError("a rate made from sizes may leave the range that torch accepts")
    if training and p != 0:
        raise ValueError("dropout is random in training. Call .eval(), or set its rate to 0")
    return input


stands_for("torch.dropout", "view")(lambda input, p, train: dropout(input, p, train))


def _normalised(
    input: Array, shape: Sequence[int], weight: Array | None, eps: Any, centre: bool
) -> Array:
    dims = list(range(-len(shape), 0))
    for tensor in (input, weight):
        for dim, size in zip(dims, shape, strict=True):
            common((tensor or input).axes[dim], whole(size_of(size)))
    centred = sub(input, mean(input, dims, True)) if centre else input
    spread = unary("sqrt", add(mean(unary("square", centred), dims, True), eps))
    return div(centred if weight is None else mul(weight, centred), spread)


@stands_for("F.layer_norm torch.layer_norm")
def layer_norm(
    input: Array,
    normalized_shape: Sequence[int],
    weight: Array | None = None,
    bias: Array | None = None,
    eps: Any = 1e-5,
) -> Array:
    scaled = _normalised(input, normalized_shape, weight, eps, centre=True)
    return scaled if bias is None else add(scaled, stretch(bias, scaled.shape))


@stands_for("F.rms_norm torch.rms_norm")
def rms_norm(
    input: Array, normalized_shape: Sequence[int], weight: Array | None = None, eps: Any = None
) -> Array:
    eps = torch.finfo(input.dtype).eps if eps is None else eps
    return _normalised(input, normalized_shape, weight, eps, centre=False)


@stands_for("F.normalize")
def normalize(input: Array, p: Any = 2, dim: Any = 1, eps: Any = 1e-12, out: None = None) -> Array:
    if out is not None:
        raise ValueError("out= is not followed")
    return div(input, maximum(vector_norm(input, p, dim, True), eps))


@stands_for("F.softplus")
def softplus(input: Array, beta: Any = 1, threshold: Any = 20) -> Array:
    """Above the threshold torch returns its input, which is near the logarithm but not equal."""
    scaled = mul(input, beta)
    smooth = div(unary("log1p", unary("exp", scaled)), beta)
    if threshold == math.inf:
        return smooth

    def rule(x: Any, product: Any, log: Any, limit: Any) -> Any:
        return select(at_least(limit.plain, product.plain), lambda: log, lambda: x)

    return each(rule, input, scaled, smooth, threshold)


@stands_for("F.leaky_relu")
def leaky_relu(input: Array, negative_slope: Any = 0.01, inplace: bool = False) -> Array:
    below = unary("relu", unary("neg", input))
    return sub(unary("relu", input), mul(below, negative_slope))


@stands_for("F.scaled_dot_product_attention")
def scaled_dot_product_attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Array:
    if enable_gqa:
        key, value = (
            repeat_interleave(x, number(floor_divide(query.shape[-3], x.shape[-3])), -3)
            for x in (key, value)
        )
    scale = number(1 / sp.sqrt(query.shape[-1]), integer=False) if scale is None else scale
    scores = mul(matmul(query, transpose(key, -2, -1)), scale)
    if is_causal:
        if attn_mask is not None:
            raise ValueError("it takes attn_mask or is_causal, not both")
        if sign(value_of(scale)) != POSITIVE:
            raise ValueError("with is_causal, torch may give NaN unless the scale is positive")
        attn_mask = tril(Array(scores.axes[-2:], lambda i, j: ONE, torch.bool))
    if attn_mask is not None:
        if attn_mask.dtype not in (torch.bool, query.dtype):
            raise TypeError(MIXED_MASK)
        mask = stretch(attn_mask, scores.shape)
        scores = where(mask, scores, -math.inf) if mask.dtype == torch.bool else add(scores, mask)
    return matmul(dropout(softmax(scores, -1), dropout_p), value)
