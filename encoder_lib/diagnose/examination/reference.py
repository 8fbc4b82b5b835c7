"""An encoder as a list of steps in NumPy, each with the weights and options found in the model.

A value is always (sentences, tokens, width), whatever order the model keeps them in.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import torch

from encoder_lib.diagnose import formulas
from encoder_lib.diagnose.examination.limits import TOLERANCE
from encoder_lib.diagnose.examination.recorder import Pressure
from encoder_lib.diagnose.examination.tape import Place
from encoder_lib.diagnose.formulas import Array, Merge, Split, softmax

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
    formula: formulas.LayerNorm
    roots: frozenset[int]
    distorted: bool  # the gain is the absolute value of the weight
    stray: bool  # its module has weights, and is no part of the model: made in `forward`, say
    idle_weight: bool  # its module has a gain or a bias that nothing reads

    def __call__(self, setting: Setting, *inputs: Array) -> Array:
        return self.formula(inputs[0], self.gain, self.bias, self.eps)


def gelu(x: Array) -> Array:
    """With torch's erf: NumPy has none, and Python's is slow on a model's arrays."""
    return x * (1 + torch.erf(torch.from_numpy(x / 2**0.5)).numpy()) / 2


def relu6(x: Array) -> Array:
    return x.clip(0, 6)


def _leaky_relu(slope: float) -> formulas.Step:
    return lambda x: np.maximum(x, slope * x)


GELUS: dict[formulas.Step, str] = {
    gelu: "GELU",
    formulas.gelu_by_tanh: "GELU (tanh)",
    formulas.gelu_by_sigmoid: "GELU (sigmoid)",
}

# In the order in which they are tried, each with its name in a description.
ACTIVATIONS: dict[formulas.Step, str] = {
    formulas.relu: "ReLU",
    **GELUS,
    formulas.unchanged: "",
    lambda x: x / (1 + np.exp(-x)): "SiLU",
    relu6: "ReLU6",
    lambda x: np.maximum(x, 0) ** 2: "ReLU²",
    lambda x: np.where(x > 0, x, np.expm1(x)): "ELU",
    lambda x: x * np.tanh(np.logaddexp(0, x)): "Mish",
    np.tanh: "tanh",
    lambda x: 1 / (1 + np.exp(-x)): "sigmoid",
    **{_leaky_relu(slope): f"LeakyReLU({slope})" for slope in (0.01, 0.1, 0.2)},
}


@dataclass(eq=False, kw_only=True)
class FeedForward(Step):
    first: Linear
    gate: Linear | None
    activation: formulas.Step
    second: Linear
    afterwards: formulas.Step = formulas.unchanged  # an activation on the result

    def __call__(self, setting: Setting, *inputs: Array) -> Array:
        hidden = self.activation(self.first(inputs[0], setting))
        if self.gate:
            hidden = hidden * self.gate(inputs[0], setting)
        return self.afterwards(self.second(hidden, setting))


def _split_keys_by_reshape(y: Array, heads: int) -> Array:
    return y.reshape(len(y), heads, -1, y.shape[1]).swapaxes(2, 3)


SPLITS: tuple[Split, ...] = (
    formulas.split_and_transpose,
    formulas.split_by_reshape,
    _split_keys_by_reshape,
    formulas.split_across_heads,
)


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


class How(Enum):
    """How a mask is applied."""

    FILL = auto()
    FILL_SAFELY = auto()  # and weights that are NaN become 0
    ADD = auto()
    FILL_WEIGHTS = auto()
    NOTHING = auto()


ON_THE_SCORES = (How.FILL, How.FILL_SAFELY, How.ADD)


def tiled(sentence: Array, head: Array) -> Array:
    """The masks are repeated as a whole, but each sentence's heads lie together."""
    return (sentence * head.size + head) % sentence.size


def interleaved(sentence: Array, head: Array) -> Array:
    """Each mask is repeated in place, but each head's sentences lie together."""
    return (head * sentence.size + sentence) // head.size


@dataclass(frozen=True)
class Masking:
    """What is done about padding. The default is right."""

    how: How = How.FILL
    amount: float = -np.inf
    hides: formulas.Step = formulas.padded_keys
    inverted: bool = False
    misaligned: Callable[[Array, Array], Array] | None = None  # whose mask each head gets

    def hidden(self, padding: Array, heads: int) -> Array:
        sentence, head = np.ogrid[: len(padding), :heads]
        whose = self.misaligned(sentence, head) if self.misaligned else sentence
        return self.hides(padding[whose] ^ self.inverted)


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
        how, amount = self.masking.how if padding is not None else How.NOTHING, self.masking.amount
        if padding is not None:
            hidden = self.masking.hidden(padding, scores.shape[1])
        if how in ON_THE_SCORES:
            scores = np.where(hidden, scores + amount if how is How.ADD else amount, scores)
        if unseen.any():
            scores = np.where(unseen, -np.inf, scores)
        weights = softmax(scores, self.softmax_axes) if self.softmax_axes else scores
        if how is How.FILL_SAFELY:
            weights = np.nan_to_num(weights)
        elif how is How.FILL_WEIGHTS:
            weights = np.where(hidden, amount, weights)
        return times(weights, v) * self.late_scale


@dataclass(eq=False, kw_only=True)
class Attention(Step):
    """Its inputs are those of the values, and of the queries and keys."""

    projections: tuple[Linear, ...]  # queries, keys, values
    heads: int
    splits: tuple[Split, ...]
    rotation: Rotation | None
    recipe: Recipe
    merge: Merge = Merge.TRANSPOSED
    output: Linear | None = None
    scaled_by_length: bool = False  # by the root of the number of tokens
    clamp: tuple[float | None, ...] | None = None  # the model's, on its scores
    numbers: tuple[float, ...] = ()  # the plain numbers that the model applies to its scores

    @property
    def d_k(self) -> int:
        return len(self.projections[0].bias) // self.heads

    @property
    def across_heads(self) -> bool:
        return formulas.split_across_heads in self.splits

    def products(self, setting: Setting, *inputs: Array) -> tuple[Array, Array]:
        """q kᵀ and v, by heads."""
        q, k, v = (
            split(projection(x, setting), self.heads)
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
            z = recipe(products, v, setting.padding).transpose(self.merge.value)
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
