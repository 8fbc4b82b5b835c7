"""Attention written as loops in NumPy: the reference for the checks of chapters 5 to 7."""

import numpy as np
from torch import Tensor

from encoder_lib.checks.target import exact
from encoder_lib.model import Encoder

#: Operations that round in one attention sub-layer: three projections, two products, the scale,
#: the softmax and W^O.
STEPS_PER_ATTENTION = 8


def word_by_word(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    """One sentence through one head, a query at a time."""
    rows = []
    for query in q:
        scores = np.array([np.dot(query, key) for key in k]) / len(query) ** 0.5
        weights = np.exp(scores) / np.exp(scores).sum()
        rows.append(sum(weight * value for weight, value in zip(weights, v, strict=True)))
    return np.array(rows)


def head_by_head(encoder: Encoder, sentence: Tensor) -> np.ndarray:
    """Σ Zᵢ W^Oᵢ + b^O for the first block's parameters, with no reshaping and no concatenation."""
    w_qkv, b_qkv, w_o, total = (
        exact(encoder.get_parameter(f"layers.0.attention.{name}")).numpy()
        for name in ("w_qkv", "b_qkv", "w_o", "b_o")
    )
    x, d_model = exact(sentence).numpy(), encoder.config.d_model
    for own in np.split(np.arange(d_model), encoder.config.n_heads):
        q, k, v = (x @ w_qkv[:, own + i * d_model] + b_qkv[own + i * d_model] for i in range(3))
        total = total + word_by_word(q, k, v) @ w_o[own]
    return total


def first_sublayer(
    encoder: Encoder, name: str, x: Tensor, padding: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """What a sub-layer of the first block takes and returns in an ordinary call, on either path.

    Each is a matrix with a row for each token. The fused path leaves out the rows of padding.
    """
    seen: list[Tensor] = []

    def look(module: object, inputs: tuple, output: Tensor) -> None:
        seen.extend(rows.flatten(0, -2).clone() for rows in (inputs[0], output))

    with encoder.get_submodule(f"layers.0.{name}").register_forward_hook(look):
        encoder(x, padding=padding)
    return seen[0], seen[1]


def first_attention(encoder: Encoder, x: Tensor) -> Tensor:
    return first_sublayer(encoder, "attention", x)[1].reshape(x.shape)
