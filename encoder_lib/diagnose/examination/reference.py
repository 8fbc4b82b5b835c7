"""An encoder as a list of steps in NumPy, each with the weights and options found in the model.

A value is always (sentences, tokens, width), whatever order the model keeps them in.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch

from encoder_lib.diagnose import formulas
from encoder_lib.diagnose.examination.limits import TOLERANCE
from encoder_lib.diagnose.examination.recorder import Pressure
from encoder_lib.diagnose.examination.tape import Place
from encoder_lib.diagnose.formulas import Array, softmax

Order = tuple[int, ...]  # the axes of a value, from the outermost in memory to the innermost


def times(a: Array, b: Array) -> Array:
    """`a @ b` on torch's threads. NumPy has its own, and each set spins while the other works."""
    return (torch.from_numpy(a) @ torch.from_numpy(b)).numpy()


@dataclass(frozen=True)
class Setting:
    padding: Array | None = None  # (sentences, tokens), True at padding
    pressure: Pressure = Pressure()


@dataclass(frozen=True)
class Spot:
    """Where a value can be found in another call's tape."""

    site: object
    order: Order


@dataclass(frozen=True, eq=False)
class Linear:
    weight: Array
    bias: Array
    roots: frozenset[int]  # the storages that the weight was made from
    place: Place | None
    sliced: bool = False  # each column reads only a part of the input

    @property
    def fingerprint(self) -> bytes:
        """The weights are random, so a row and a column tell one matrix from another."""
        return self.weight[0].tobytes() + self.weight[:, 0].tobytes()

    def __call__(self, x: Array, setting: Setting) -> Array:
        return times(x, self.weight) * setting.pressure.on_projections + self.bias


@dataclass(eq=False, kw_only=True)
class Step:
    inputs: tuple["Step", ...] = ()
    place: Place | None = None
    places: dict[str, Place | None] = field(default_factory=dict)  # of its own stages, by name

    def __call__(self, setting: Setting, *inputs: Array) -> Array:
        raise NotImplementedError


@dataclass(eq=False, kw_only=True)
class Given(Step):
    """The stack's input; or, with an input, that plus a table. It is read from the tape."""

    spot: Spot


@dataclass(eq=False, kw_only=True)
class Sum(Step):
    """Its inputs are a sub-layer's result and the skip path."""

    def __call__(self, setting: Setting, *inputs: Array) -> Array:
        return inputs[0] + inputs[1]


@dataclass(eq=False, kw_only=True)
class Norm(Step):
    gain: Array
    bias: Array
    eps: float
    options: dict[str, Any]  # those of `formulas.layer_norm`
    roots: frozenset[int]
    distorted: bool  # the gain is the absolute value of the weight
    stray: bool  # its module has weights, and is no part of the model: made in `forward`, say
    idle_weight: bool  # its module has a gain or a bias that nothing reads

    def __call__(self, setting: Setting, *inputs: Array) -> Array:
        return formulas.layer_norm(inputs[0], self.gain, self.bias, self.eps, **self.options)


def _erf(x: Array) -> Array:
    return torch.erf(torch.from_numpy(x)).numpy()  # NumPy has none


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "ReLU": formulas.ACTIVATIONS["relu"],
    "GELU": lambda x: x * (1 + _erf(x / 2**0.5)) / 2,
    "GELU (tanh)": formulas.ACTIVATIONS["gelu by tanh"],
    "GELU (sigmoid)": formulas.ACTIVATIONS["gelu by sigmoid"],
    "": lambda x: x,
    "SiLU": lambda x: x / (1 + np.exp(-x)),
    "ReLU6": lambda x: x.clip(0, 6),
    "ReLU²": lambda x: np.maximum(x, 0) ** 2,
    "ELU": lambda x: np.where(x > 0, x, np.expm1(x)),
    "Mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    **{f"LeakyReLU({a})": lambda x, a=a: np.maximum(x, a * x) for a in (0.01, 0.1, 0.2)},
}


@dataclass(eq=False, kw_only=True)
class FeedForward(Step):
    first: Linear
    gate: Linear | None
    activation: str
    second: Linear
    afterwards: str = ""  # an activation on the result

    def __call__(self, setting: Setting, *inputs: Array) -> Array:
        hidden = ACTIVATIONS[self.activation](self.first(inputs[0], setting))
        if self.gate:
            hidden = hidden * self.gate(inputs[0], setting)
        return ACTIVATIONS[self.afterwards](self.second(hidden, setting))


def _across_heads(y: Array, heads: int) -> Array:
    return y.reshape(*y.shape[:2], heads, -1)


SPLITS: dict[str, Callable[[Array, int], Array]] = {
    "transposed": lambda y, heads: _across_heads(y, heads).swapaxes(1, 2),
    "reshaped": lambda y, heads: y.reshape(len(y), heads, y.shape[1], -1),
    "reshaped for keys": lambda y, heads: y.reshape(len(y), heads, -1, y.shape[1]).swapaxes(2, 3),
    "across heads": _across_heads,
}

# The order in which (sentences, heads, tokens, d_v) is read into (sentences, tokens, width).
MERGES: dict[str, Order] = {
    "transposed": (0, 2, 1, 3),
    "interleaved": (0, 2, 3, 1),
    "reshaped": (0, 1, 2, 3),
    "reshaped, heads first": (1, 0, 2, 3),
}


@dataclass(frozen=True, eq=False)
class Rotation:
    """Rotary positions: column pair i turns by its frequency times the token's position."""

    pairs: Array  # (2, number of pairs): the columns
    frequencies: Array

    def __call__(self, x: Array) -> Array:
        turns = np.exp(1j * np.arange(x.shape[-2])[:, None] * self.frequencies)
        turned = (x[..., self.pairs[0]] + 1j * x[..., self.pairs[1]]) * turns
        result = x.copy()
        result[..., self.pairs[0]], result[..., self.pairs[1]] = turned.real, turned.imag
        return result


@dataclass(frozen=True)
class Masking:
    """What is done about padding. The default is right."""

    how: Literal["fill", "add", "fill safely", "fill weights", "nothing"] = "fill"
    amount: float = -np.inf
    hides: Literal["keys", "queries", "both"] = "keys"
    inverted: bool = False
    misaligned: Literal["", "tiled", "interleaved"] = ""

    def hidden(self, padding: Array, heads: int) -> Array:
        batch = len(padding)
        sentence, head = np.ogrid[:batch, :heads]
        whose = {
            "": sentence,
            "tiled": (sentence * heads + head) % batch,
            "interleaved": (head * batch + sentence) // heads,
        }[self.misaligned]
        flags = padding[whose] ^ self.inverted
        rows, columns = flags[..., None], flags[..., None, :]
        return {"keys": columns, "queries": rows, "both": rows | columns}[self.hides]


@dataclass(frozen=True)
class Recipe:
    """From queries, keys and values to the heads' results."""

    scale: float
    late_scale: float = 1.0
    softmax_axes: tuple[int, ...] = (-1,)
    causal: bool = False
    window: int | None = None
    chunk: int | None = None
    masking: Masking = Masking()
    bounds: tuple[float | None, ...] | None = None  # to which the scores are clamped

    def __call__(self, products: Array, v: Array, padding: Array | None) -> Array:
        scores = products * self.scale
        if self.bounds:
            scores = scores.clip(self.bounds[0], self.bounds[1])
        query, key = np.ogrid[: scores.shape[-2], : scores.shape[-1]]
        unseen = (key > query) & self.causal
        if self.window is not None:
            unseen |= abs(key - query) > self.window
        if self.chunk is not None:
            unseen |= key // self.chunk != query // self.chunk
        how, amount = self.masking.how if padding is not None else "nothing", self.masking.amount
        if padding is not None:
            hidden = self.masking.hidden(padding, scores.shape[1])
        if how in ("fill", "fill safely", "add"):
            scores = np.where(hidden, scores + amount if how == "add" else amount, scores)
        if unseen.any():
            scores = np.where(unseen, -np.inf, scores)
        weights = softmax(scores, self.softmax_axes) if self.softmax_axes else scores  # type: ignore[arg-type]
        if how == "fill safely":
            weights = np.nan_to_num(weights)
        elif how == "fill weights":
            weights = np.where(hidden, amount, weights)
        return times(weights, v) * self.late_scale


@dataclass(eq=False, kw_only=True)
class Attention(Step):
    """Its inputs are those of the values, and of the queries and keys."""

    projections: tuple[Linear, ...]  # queries, keys, values
    heads: int
    splits: tuple[str, ...]
    rotation: Rotation | None
    recipe: Recipe
    merge: str = "transposed"
    output: Linear | None = None
    scaled_by_length: bool = False  # by the root of the number of tokens
    clamp: tuple[float | None, ...] | None = None  # the model's, on its scores
    numbers: tuple[float, ...] = ()  # the plain numbers that the model applies to its scores

    @property
    def d_k(self) -> int:
        return len(self.projections[0].bias) // self.heads

    def products(self, setting: Setting, *inputs: Array) -> tuple[Array, Array]:
        """q kᵀ and v, by heads."""
        q, k, v = (
            SPLITS[split](projection(x, setting), self.heads)
            for projection, split, x in zip(
                self.projections, self.splits, (inputs[1], inputs[1], inputs[0]), strict=True
            )
        )
        if self.rotation:
            q, k = self.rotation(q), self.rotation(k)
        return setting.pressure.scores(times(q, k.swapaxes(-2, -1))), v

    def outcomes(
        self, recipes: Iterable[Recipe], setting: Setting, *inputs: Array
    ) -> Iterator[tuple[Recipe, Array, float]]:
        """Each recipe with its result, and the tolerance for that."""
        products, v = self.products(setting, *inputs)
        for recipe in recipes:
            z = recipe(products, v, setting.padding).transpose(MERGES[self.merge])
            z = z.reshape(*inputs[0].shape[:2], -1)
            result = self.output(z, setting) if self.output else z
            yield recipe, result, tolerance_at(products * recipe.scale)

    def __call__(self, setting: Setting, *inputs: Array) -> Array:
        return next(self.outcomes([self.recipe], setting, *inputs))[1]


def tolerance_at(scores: Array) -> float:
    """A rounded scale or angle moves a score, and so a weight, in proportion to the score."""
    return TOLERANCE * max(1.0, np.abs(scores).max(initial=0, where=np.isfinite(scores)) / 40)


def close(seen: Array, expected: Array, tolerance: float = TOLERANCE) -> bool:
    """Each row is measured by its own size, so that one huge row excuses no other."""
    allowed = tolerance * np.abs(expected).max(-1, keepdims=True, initial=1)
    return bool(np.isfinite(allowed).all() and (np.abs(seen - expected) <= allowed).all())


def linears(step: Step) -> list[Linear]:
    found: list[Linear | None] = []
    if isinstance(step, Attention):
        found = [*step.projections, step.output]
    elif isinstance(step, FeedForward):
        found = [step.first, step.gate, step.second]
    return [each for each in found if each]
