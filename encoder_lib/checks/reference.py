"""The whole encoder, written out in NumPy and float64: what the checks compare the library with.

It reads an encoder's parameters and options, and calls none of the library's code.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor, nn

from encoder_lib.checks.target import exact
from encoder_lib.model import Encoder

Array = np.ndarray

ACTIVATIONS: dict[Any, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(0, x),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
}


def array(values: Tensor | Array) -> Array:
    """A copy in float64."""
    return exact(values).numpy().copy()


def normalised(x: Array, eps: float) -> Array:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)


def softmax(scores: Array, hidden: Array | bool = False) -> Array:
    """Over the keys that are not hidden; zeros where there are none."""
    scores = np.where(hidden, -np.inf, scores)
    top = scores.max(-1, keepdims=True)
    powers = np.exp(scores - np.where(np.isneginf(top), 0, top))
    return powers / np.maximum(powers.sum(-1, keepdims=True), 1)  # the top score gives 1


class Reference:
    """`encoder` as it is now, without dropout. An absent bias counts as 0."""

    def __init__(self, encoder: Encoder) -> None:
        self.config = encoder.config
        self.values: dict[str, Array] = {}
        #: The intermediates of the latest call, by their names in `Encoder.trace`.
        self.trace: dict[str, Array] = {}
        self.read(encoder)

    def read(self, module: nn.Module, prefix: str = "") -> None:
        """Take the present values of `module`, which is the part of the encoder at `prefix`."""
        self.values |= {prefix + name: array(one) for name, one in module.state_dict().items()}

    def __call__(
        self, x: Tensor | Array, padding: Tensor | None = None, position: Tensor | None = None
    ) -> Array:
        padded = np.zeros(x.shape[:2], bool) if padding is None else array(padding) == 1

        def clear(rows: Array) -> Array:
            return np.where(padded[..., None], 0, rows)

        x, located = clear(array(x)), 0 if position is None else clear(array(position))
        hidden = padded[:, None, None, :] | padded[:, None, :, None]
        for layer in range(self.config.n_layers):
            self._keep(layer, input=x)
            x = clear(self.block(x, layer, hidden, located))
            self._keep(layer, output=x)
        self.trace["output"] = clear(self.norm("final_norm", x)) if self.config.final_norm else x
        return self.trace["output"]

    def block(self, x: Array, layer: int, hidden: Array, position: Array | int) -> Array:
        first, second = f"layers.{layer}.norm1", f"layers.{layer}.norm2"
        if self.config.norm_first:
            m = x + self.attention(self.norm(first, x), layer, hidden, position)
            r = m + self.feed_forward(self.norm(second, m), layer)
        else:
            m = self.norm(first, x + self.attention(x, layer, hidden, position))
            r = self.norm(second, m + self.feed_forward(m, layer))
        self._keep(layer, middle=m)
        return r

    def norm(self, name: str, x: Array) -> Array:
        gamma, beta = self.values[f"{name}.weight"], self.values.get(f"{name}.bias", 0)
        return gamma * normalised(x, self.config.eps) + beta

    def attention(
        self, x: Array, layer: int = 0, hidden: Array | bool = False, position: Array | int = 0
    ) -> Array:
        """`x` is (batch, tokens, d_model); `hidden` broadcasts to (batch, heads, queries, keys)."""
        part = f"layers.{layer}.attention"
        queries, keys, _ = np.split(self._affine(x + position, part, "_qkv"), 3, axis=-1)
        *_, values = np.split(self._affine(x, part, "_qkv"), 3, axis=-1)
        q, k, v = (
            np.stack(np.split(columns, self.config.n_heads, axis=-1), axis=1)
            for columns in (queries, keys, values)
        )
        scores = q @ k.swapaxes(-2, -1) / math.sqrt(q.shape[-1])
        weights = softmax(scores, hidden)
        heads = weights @ v
        z = self._affine(np.concatenate(list(heads.swapaxes(0, 1)), axis=-1), part, "_o")
        self._keep(layer, q=q, k=k, v=v, scores=scores, weights=weights, heads=heads)
        self._keep(layer, attention_input=x, attention_output=z)
        return z

    def feed_forward(self, x: Array, layer: int = 0) -> Array:
        part = f"layers.{layer}.feed_forward"
        before = self._affine(x, part, "1")
        if isinstance(self.config.activation, nn.PReLU):  # an activation with a learned slope
            hidden = np.where(before > 0, before, self.values[f"{part}.activation.weight"] * before)
        else:
            hidden = ACTIVATIONS[self.config.activation](before)
        y = self._affine(hidden, part, "2")
        self._keep(layer, pre_activation=before, hidden=hidden)
        self._keep(layer, feed_forward_input=x, feed_forward_output=y)
        return y

    def _affine(self, x: Array, part: str, suffix: str) -> Array:
        return x @ self.values[f"{part}.w{suffix}"] + self.values.get(f"{part}.b{suffix}", 0)

    def _keep(self, layer: int, **intermediates: Array) -> None:
        self.trace |= {f"layers.{layer}.{name}": one for name, one in intermediates.items()}


def sinusoids(
    positions: Any, d_model: int, layout: str = "interleaved", base: int = 10000
) -> Array:
    """The paper's two formulas: a row for each position."""
    columns = np.arange(d_model)
    if layout == "split":
        columns = np.array(sorted(columns, key=lambda column: column % 2))
    angles = np.asarray(positions)[..., None] / base ** (2 * (columns // 2) / d_model)
    return np.where(columns % 2 == 0, np.sin(angles), np.cos(angles))
