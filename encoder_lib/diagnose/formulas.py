"""Each part once, in NumPy, with a keyword for each thing that people do differently.

With no keyword given, each is the paper's formula. Nothing here comes from `encoder_lib.model`.
Each hands `note` the values that a reader's code may hold on the way, by which a line is found.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray
Step = Callable[[Array], Array]
Note = Callable[..., object]

LARGE = 1e9
LOG_BASE = math.log(10000)
ROUNDING = 2.0**-24  # the relative error of one operation in float32


def _ignore(*values: Array, **named: Array) -> None:
    pass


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
    note: Note = _ignore,
) -> Array:
    """softmax(q kᵀ / width^power) v. `masking` lists the steps taken to hide the padding."""
    if across_batch:
        q, k, v = (x.swapaxes(0, 1) for x in (q, k, v))
    if swapped:
        q, k = k, q
    d_k = q.shape[-1]
    divisor = {"keys": d_k, "values": v.shape[-1], "all heads": q.shape[1] * d_k}[width_of] ** power
    products = q @ k.swapaxes(-2, -1)
    scores = products / (1 if scale_late else divisor)
    note(q, k, v, q / divisor, k / divisor, products, scores)
    hidden = None
    if padding is not None:
        flags = (padding.T if across_batch else padding) ^ inverted
        rows, columns = flags[:, :, None], flags[:, None, :]
        hidden = {"keys": columns, "queries": rows, "both": rows | columns}[hides]
    steps = masking.split(", ")
    if hidden is not None:
        scores = _hide_scores(scores, hidden, steps)
        note(_hide_scores(products, hidden, steps))
    weights = scores if softmax_axis is None else softmax(scores, softmax_axis)
    note(weights, scores=scores)
    if softmax_axis is not None and note is not _ignore:
        top = scores.max(softmax_axis, keepdims=True)
        for powers in (np.exp(scores), np.exp(scores - top)):
            note(top, scores - top, powers, powers.sum(softmax_axis, keepdims=True))
    if hidden is not None:
        weights = _hide_weights(weights, hidden, steps)
    output = weights @ v / (divisor if scale_late else 1)
    note(weights, output)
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
    matrices: str = "qkv",
    cut_first: str | None = None,
    note: Note = _ignore,
    **options: Any,
) -> Array:
    """`matrices` says which matrix makes the queries, the keys and the values."""
    if transposed:
        w_q, w_k, w_v, w_o = w_q.T, w_k.T, w_v.T, w_o.T
    if across_batch:
        x = x.swapaxes(0, 1)
    batch, tokens, d_model = x.shape
    d_k = d_model // n_heads

    def heads(w: Array) -> Array:
        if cut_first == "each with its own block":
            w = w * np.kron(np.eye(n_heads), np.ones((d_k, d_k)))
        elif cut_first == "all with the first block":
            w = np.kron(np.eye(n_heads), w[:d_k, :d_k])
        y = x @ w
        note(y)
        if split == "reshape":
            return y.reshape(batch, n_heads, tokens, d_k)
        y = y.reshape(batch, tokens, n_heads, d_k)
        note(y)
        return y.swapaxes(1, 2) if split == "transpose" else y

    q, k, v = (heads({"q": w_q, "k": w_k, "v": w_v}[name]) for name in matrices)
    z = attention(q, k, v, note=note, **options)
    if merge == "transpose" and split != "none":
        z = z.swapaxes(1, 2)
    output = z.reshape(x.shape) @ w_o if projected else z.reshape(x.shape)
    note(x, z, z.reshape(x.shape), output)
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
    length: int,
    d_model: int,
    *,
    first: int = 0,
    swapped: bool = False,
    note: Note = _ignore,
    **options: Any,
) -> Array:
    exponents, pos = _exponents(d_model, **options), np.arange(first, first + length)[:, None]
    angles = pos / 10000**exponents
    columns = np.arange(d_model)
    interleaved = options.get("layout", "interleaved") == "interleaved"
    second = columns % 2 == 1 if interleaved else columns >= d_model // 2
    table = np.where(second ^ swapped, np.cos(angles), np.sin(angles))
    for some in (columns, ~second, second) if note is not _ignore else ():
        e = exponents[some]
        note(e, -e, e * LOG_BASE, -e * LOG_BASE, 10000**e, 10000**-e)
        note(pos, angles[:, some], table[:, some])
    return table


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
    note: Note = _ignore,
) -> Array:
    eps = eps if fixed_eps is None else fixed_eps
    variance = x.var(axes, ddof=int(unbiased), keepdims=True)
    if centred == "everywhere":
        mean = x.mean(axes, keepdims=True)
        x = x - mean
        note(mean)
    elif centred == "nowhere":
        variance = (x**2).mean(axes, keepdims=True)
    spread = {
        "of the sum": np.sqrt(variance + eps),
        "of the variance": np.sqrt(variance) + eps,
        "none": variance + eps,
    }[root]
    normalised = x / spread
    scaled = normalised * (weight if "weight" in uses else 1)
    if note is not _ignore:
        note(x, x**2, variance, np.sqrt(variance), variance + eps, spread, 1 / spread)
        note(normalised, scaled)
    return scaled + (bias if "bias" in uses else 0)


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
    note: Note = _ignore,
) -> Array:
    def act(y: Array, place: str) -> Array:
        acted = ACTIVATIONS[activation](y) if place in acts_on else y
        note(y, acted)
        return acted

    hidden = act(act(act(x, "input") @ w1, "product") + (b1 if "b1" in biases else 0), "hidden")
    product = hidden @ w2
    note(product)
    return act(product + (b2 if "b2" in biases else 0), "output")


def encoder_block(
    x: Array,
    attend: Step,
    feed_forward: Step,
    norm1: Step,
    norm2: Step,
    *,
    norms_at: tuple[str, str] = ("sum", "sum"),
    norms: tuple[int, int] = (1, 2),
    first_skip: str = "own input",
    second_skip: str = "own input",
    note: Note = _ignore,
) -> Array:
    """`norms` says which norm each sub-layer uses; 0 is none."""
    block_input = x
    steps: tuple[Step, ...] = (lambda y: y, norm1, norm2)
    for sublayer, which, norm_at, skip in zip(
        (attend, feed_forward), norms, norms_at, (first_skip, second_skip), strict=True
    ):
        norm = steps[which]
        read = norm(x) if norm_at.startswith("input") else x
        own = read if norm_at == "input and skip" else x
        written = sublayer(read)
        branch = norm(written) if norm_at == "branch" else written
        total = branch + {"own input": own, "block input": block_input, "none": 0}[skip]
        x = norm(total) if norm_at == "sum" else total
        note(read, written, branch, total, x)
    return x
