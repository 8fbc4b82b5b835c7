"""Each part as the paper defines it, in sums over sizes that are symbols."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from sympy import Sum, exp, sqrt
from torch import Tensor

from encoder_lib.diagnose.binding import Function
from encoder_lib.proof import for_all, formula_tensor, symbol_mask, symbol_tensor

# A condition that the reader's code adds is shown with these names.
batch, tokens, width, heads, d_k, d_ff, pairs = sp.symbols(
    "batch tokens width heads d_k d_ff pairs", integer=True, positive=True
)
a, c, e, m, s, t = sp.symbols("a c e m s t", integer=True, positive=True)


@dataclass(frozen=True)
class Statement:
    """`code(*inputs)` is a tuple of tensors, equal to `formulas` if `given` holds.

    `premises` are the keys of the words for `given`, and for what the symbols assume.
    """

    code: Function
    inputs: list[Any]
    formulas: list[Any]
    premises: list[str] = field(default_factory=list)
    given: list[Any] = field(default_factory=list)


def _alone(function: Function) -> Function:
    return lambda *inputs: (function(*inputs),)


def _attended(visible: Callable[[Any], Any]) -> tuple[list[Any], Function]:
    q, k, v = (symbol_tensor(name, batch, tokens, width) for name in "qkv")

    def entry(b: Any, i: Any, j: Any) -> Any:
        power = visible(b) * exp(Sum(q[b, i, e] * k[b, t, e], (e, 1, width)) / sqrt(width))
        return Sum(power * v[b, t, j], (t, 1, tokens)) / Sum(power, (t, 1, tokens))

    return [q, k, v], entry


def attention(function: Function) -> Statement:
    inputs, entry = _attended(lambda b: 1)
    return Statement(_alone(function), inputs, [formula_tensor(entry, batch, tokens, width)])


def masked_attention(function: Function) -> Statement:
    padding = symbol_mask("padding", batch, tokens)
    inputs, entry = _attended(lambda b: 1 - padding[b, t])
    real_token = for_all(Sum(1 - padding[s, t], (t, 1, tokens)) > 0, (s, 1, batch))
    formula = formula_tensor(
        lambda b, i, j: (1 - padding[b, i]) * entry(b, i, j), batch, tokens, width
    )

    def code(q: Tensor, k: Tensor, v: Tensor, padded: Tensor) -> tuple[Tensor]:
        real = ~padded[..., None]
        return (function(q, k, v, padded) * real,)

    return Statement(code, [*inputs, padding], [formula], ["real-token", "real-rows"], [real_token])


def multi_head(function: Function) -> Statement:
    x = symbol_tensor("x", batch, tokens, (heads, d_k))
    matrices = [symbol_tensor(f"w_{name}", (heads, d_k), (heads, d_k)) for name in "qkvo"]

    def projected(w: Any, b: Any, i: Any, column: Any) -> Any:
        return Sum(x[b, i, m] * w[m, (a, column)], (m, 1, heads * d_k))

    def entry(b: Any, i: Any, j: Any) -> Any:
        w_q, w_k, w_v, w_o = matrices
        score = Sum(projected(w_q, b, i, e) * projected(w_k, b, t, e), (e, 1, d_k))
        power = exp(score / sqrt(d_k))
        head = Sum(power * projected(w_v, b, t, c), (t, 1, tokens)) / Sum(power, (t, 1, tokens))
        return Sum(head * w_o[(a, c), j], (c, 1, d_k), (a, 1, heads))

    formula = formula_tensor(entry, batch, tokens, heads * d_k)
    return Statement(_alone(function), [x, *matrices, heads], [formula], ["heads"])


def positional_encoding(function: Function) -> Statement:
    def code(like: Tensor) -> tuple[Tensor, ...]:
        table = function(*like.shape)
        return table[:, 0::2], table[:, 1::2]

    def columns(wave: Function) -> Any:
        def entry(row: Any, pair: Any) -> Any:  # both count from 1
            return wave((row - 1) / 10000 ** (2 * (pair - 1) / (2 * pairs)))

        return formula_tensor(entry, tokens, pairs)

    like = symbol_tensor("x", tokens, 2 * pairs)
    return Statement(code, [like], [columns(sp.sin), columns(sp.cos)], ["even"])


def layer_norm(function: Function) -> Statement:
    x, eps = symbol_tensor("x", batch, tokens, width), sp.Symbol("eps", positive=True)
    weight, bias = symbol_tensor("weight", width), symbol_tensor("bias", width)

    def entry(b: Any, i: Any, j: Any) -> Any:
        mean = Sum(x[b, i, m], (m, 1, width)) / width
        variance = Sum((x[b, i, c] - mean) ** 2, (c, 1, width)) / width
        return weight[j] * (x[b, i, j] - mean) / sqrt(variance + eps) + bias[j]

    formula = formula_tensor(entry, batch, tokens, width)
    return Statement(_alone(function), [x, weight, bias, eps], [formula], ["eps"])


def feed_forward(function: Function) -> Statement:
    x = symbol_tensor("x", batch, tokens, width)
    w1, b1 = symbol_tensor("w1", width, d_ff), symbol_tensor("b1", d_ff)
    w2, b2 = symbol_tensor("w2", d_ff, width), symbol_tensor("b2", width)

    def entry(b: Any, i: Any, j: Any) -> Any:
        hidden = sp.Max(0, Sum(x[b, i, m] * w1[m, c], (m, 1, width)) + b1[c])
        return Sum(hidden * w2[c, j], (c, 1, d_ff)) + b2[j]

    formula = formula_tensor(entry, batch, tokens, width)
    return Statement(_alone(function), [x, w1, b1, w2, b2], [formula])


def encoder_block(function: Function) -> Statement:
    """Each sub-layer answers with a tensor of unknowns, which stands for whatever it may compute.

    So the block is the paper's if each is called once, on what the paper gives it.
    """
    names = ("x", "attend", "feed_forward", "norm1", "norm2")
    x, attended, fed, first, second = (symbol_tensor(n, batch, tokens, width) for n in names)

    def code(x: Tensor, *answers: Tensor) -> tuple[Tensor, ...]:
        asked: list[list[Tensor]] = [[] for _ in answers]

        def sublayer(place: int) -> Function:
            def answer(y: Tensor) -> Tensor:
                asked[place].append(y.clone())
                return answers[place].clone()

            return answer

        result = function(x, *map(sublayer, range(len(answers))))
        return *(only for (only,) in asked), result

    def total(one: Any, other: Any) -> Any:
        return formula_tensor(lambda *at: one[at] + other[at], batch, tokens, width)

    formulas = [x, first, total(x, attended), total(first, fed), second]
    return Statement(code, [x, attended, fed, first, second], formulas, ["sublayers"])


STATEMENTS: dict[str, Callable[[Function], Statement]] = {
    "attention": attention,
    "masked_attention": masked_attention,
    "multi_head": multi_head,
    "positional_encoding": positional_encoding,
    "layer_norm": layer_norm,
    "feed_forward": feed_forward,
    "encoder_block": encoder_block,
}
