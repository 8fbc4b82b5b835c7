"""Each part once, in NumPy, with a keyword for each thing that people do differently.

With no keyword given, each is the paper's formula. Nothing here comes from `encoder_lib.model`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray
Step = Callable[[Array], Array]

LARGE = 1e9
LOG_BASE = math.log(10000)
ROUNDING = 2.0**-24  # the relative error of one operation in float32


def softmax(scores: Array, axis: int = -1) -> Array:
    powers = np.exp(scores - scores.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def attention(
    q: Array,
    k: Array,
    v: Array,
    padding: Array | None = None,
    *,
    power: float = 0.5,
    width_of: str = "keys",
    scale_late: bool = False,
    softmax_axis: int | None = -1,
    swapped: bool = False,
    across_batch: bool = False,
    inverted: bool = False,
    hides: str = "keys",
    masking: str = "-inf",
) -> Array:
    """softmax(q kᵀ / width^power) v. `masking` lists the steps taken to hide the padding."""
    if across_batch:
        q, k, v = (x.swapaxes(0, 1) for x in (q, k, v))
    if swapped:
        q, k = k, q
    d_k = q.shape[-1]
    divisor = {"keys": d_k, "values": v.shape[-1], "all heads": q.shape[1] * d_k}[width_of] ** power
    scores = q @ k.swapaxes(-2, -1) / (1 if scale_late else divisor)
    hidden = None
    if padding is not None:
        flags = (padding.T if across_batch else padding) ^ inverted
        rows, columns = flags[:, :, None], flags[:, None, :]
        hidden = {"keys": columns, "queries": rows, "both": rows | columns}[hides]
    steps = masking.split(", ")
    if hidden is not None:
        scores = _hide_scores(scores, hidden, steps)
    weights = scores if softmax_axis is None else softmax(scores, softmax_axis)
    if hidden is not None:
        weights = _hide_weights(weights, hidden, steps)
    output = weights @ v / (divisor if scale_late else 1)
    return output.swapaxes(0, 1) if across_batch else output


def _hide_scores(scores: Array, hidden: Array, steps: list[str]) -> Array:
    for step, fill in (("-inf", -np.inf), ("-large", -LARGE), ("zero", 0.0), ("-1e-4", -1e-4)):
        if step in steps:
            return np.where(hidden, fill, scores)
    for step, amount in (("add -large", -LARGE), ("add 1", 1.0)):
        if step in steps:
            return scores + amount * hidden
    if "add -1e4 in float32" in steps:  # which rounds the hidden scores to three decimals
        return (scores - 1e4 * hidden).astype(np.float32).astype(np.float64)
    return scores


def _hide_weights(weights: Array, hidden: Array, steps: list[str]) -> Array:
    for step, fill in (("then zero", 0.0), ("then -large", -LARGE), ("then -inf", -np.inf)):
        if step in steps:
            return np.where(hidden, fill, weights)
    return weights


def multi_head(
    x: Array,
    w_q: Array,
    w_k: Array,
    w_v: Array,
    w_o: Array,
    n_heads: int,
    *,
    split: str = "transpose",
    merge: str = "transpose",
    projected: bool = True,
    transposed: bool = False,
    across_batch: bool = False,
    **options: Any,
) -> Array:
    if transposed:
        w_q, w_k, w_v, w_o = w_q.T, w_k.T, w_v.T, w_o.T
    if across_batch:
        x = x.swapaxes(0, 1)
    batch, tokens, _ = x.shape

    def heads(y: Array) -> Array:
        if split == "reshape":
            return y.reshape(batch, n_heads, tokens, -1)
        y = y.reshape(batch, tokens, n_heads, -1)
        return y.swapaxes(1, 2) if split == "transpose" else y

    z = attention(heads(x @ w_q), heads(x @ w_k), heads(x @ w_v), **options)
    if merge == "transpose" and split != "none":
        z = z.swapaxes(1, 2)
    output = z.reshape(x.shape) @ w_o if projected else z.reshape(x.shape)
    return output.swapaxes(0, 1) if across_batch else output


# Each place for a `//`: the exponent of 10000, from a pair's even column, the column and the width.
FLOORS: dict[str, Callable[[Array, Array, int], Array]] = {
    "2i // d": lambda even, column, d: even // d,
    "4i // d": lambda even, column, d: 2 * even // d,
    "2j // d": lambda even, column, d: 2 * column // d,
    "-2i // d": lambda even, column, d: -(-even // d),
    "2i * (log // d)": lambda even, column, d: even * (LOG_BASE // d) / LOG_BASE,
    "2i * (-log // d)": lambda even, column, d: -even * (-LOG_BASE // d) / LOG_BASE,
    "2i * -log // d": lambda even, column, d: -(even * -LOG_BASE // d) / LOG_BASE,
}


def _exponents(
    d_model: int,
    *,
    step: int = 2,
    cosine_ahead: float | str = 0,
    floored: str | None = None,
    sign: int = 1,
    layout: str = "interleaved",
) -> Array:
    """Pair i has the exponent step · i / d_model; its cosine's numerator is `cosine_ahead` more."""
    pairs, second = np.arange(d_model // 2, dtype=float)[:, None], np.arange(2)
    denominator = d_model - 2 if layout == "tensor2tensor" else d_model
    if floored:
        exponents = FLOORS[floored](2 * pairs + 0 * second, 2 * pairs + second, d_model)
    elif cosine_ahead == "half":  # the exponent runs on from the last sine into the cosines
        exponents = step / 2 * (pairs + second * (d_model // 2)) / denominator
    else:
        exponents = (step * pairs + second * float(cosine_ahead)) / denominator
    return sign * (exponents if layout == "interleaved" else exponents.T).ravel()


def positional_encoding(
    length: int, d_model: int, *, first: int = 0, swapped: bool = False, **options: Any
) -> Array:
    angles = np.arange(first, first + length)[:, None] / 10000 ** _exponents(d_model, **options)
    columns = np.arange(d_model)
    second = columns >= d_model // 2 if _is_split(options) else columns % 2 == 1
    return np.where(second ^ swapped, np.cos(angles), np.sin(angles))


def _is_split(options: dict[str, Any]) -> bool:
    return options.get("layout", "interleaved") != "interleaved"


def angle_rounding(
    length: int, d_model: int, *, first: int = 0, swapped: bool = False, **options: Any
) -> Array:
    """How far float32 can move each entry's angle, and so the entry.

    A frequency is exp(t). Four roundings of t move it by 4|t| roundings, and four more follow.
    """
    t = -LOG_BASE * _exponents(d_model, **options)
    return np.arange(first, first + length)[:, None] * np.exp(t) * 4 * (1 + abs(t)) * ROUNDING


def layer_norm(
    x: Array,
    weight: Array | float,
    bias: Array | float,
    eps: float,
    *,
    axes: tuple[int, ...] = (-1,),
    unbiased: bool = False,
    root: str = "of the sum",
    fixed_eps: float | None = None,
    centred: str = "everywhere",
    uses: str = "weight and bias",
) -> Array:
    eps = eps if fixed_eps is None else fixed_eps
    variance = x.var(axes, ddof=int(unbiased), keepdims=True)
    if centred == "everywhere":
        x = x - x.mean(axes, keepdims=True)
    elif centred == "nowhere":
        variance = (x**2).mean(axes, keepdims=True)
    spread = {
        "of the sum": np.sqrt(variance + eps),
        "of the variance": np.sqrt(variance) + eps,
        "none": variance + eps,
    }[root]
    return x / spread * (weight if "weight" in uses else 1) + (bias if "bias" in uses else 0)


ACTIVATIONS: dict[str, Step] = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu by tanh": lambda x: x * (1 + np.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
    "gelu by sigmoid": lambda x: x / (1 + np.exp(-1.702 * x)),
    "none": lambda x: x,
}


def feed_forward(
    x: Array,
    w1: Array,
    b1: Array,
    w2: Array,
    b2: Array,
    *,
    activation: str = "relu",
    acts_on: str = "hidden",
    biases: str = "b1 and b2",
) -> Array:
    def act(y: Array, place: str) -> Array:
        return ACTIVATIONS[activation](y) if place in acts_on else y

    hidden = act(act(act(x, "input") @ w1, "product") + (b1 if "b1" in biases else 0), "hidden")
    return act(hidden @ w2 + (b2 if "b2" in biases else 0), "output")


def encoder_block(
    x: Array,
    attend: Step,
    feed_forward: Step,
    norm1: Step,
    norm2: Step,
    *,
    norm_at: str = "sum",
    norms: tuple[int, int] = (1, 2),
    first_skip: str = "own input",
    second_skip: str = "own input",
) -> Array:
    """`norms` says which norm each sub-layer uses; 0 is none."""
    block_input = x
    steps: tuple[Step, ...] = (lambda y: y, norm1, norm2)
    for sublayer, which, skip in zip(
        (attend, feed_forward), norms, (first_skip, second_skip), strict=True
    ):
        norm = steps[which]
        if norm_at == "input and skip":
            x = norm(x)
        branch = sublayer(norm(x) if norm_at == "input" else x)
        if norm_at == "branch":
            branch = norm(branch)
        x = branch + {"own input": x, "block input": block_input, "none": 0}[skip]
        if norm_at == "sum":
            x = norm(x)
    return x
