"""Each part once, in NumPy, with a field for each thing that people do differently.

With no field given, each is the paper's formula. Nothing here comes from `encoder_lib.model`.
Each hands `note` the values that a reader's code may hold on the way, by which a line is found.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, Flag, auto

import numpy as np

Array = np.ndarray
Step = Callable[[Array], Array]
Note = Callable[..., object]

LARGE = 1e9
LOG_BASE = math.log(10000)
ROUNDING = 2.0**-24  # the relative error of one operation in float32


def _ignore(*values: Array, **named: Array) -> None:
    pass


def unchanged(x: Array) -> Array:
    return x


def softmax(scores: Array, axis: int | tuple[int, ...] = -1) -> Array:
    powers = np.exp(scores - scores.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


# Attention


def width_of_keys(k: Array, v: Array) -> int:
    return k.shape[-1]


def width_of_values(k: Array, v: Array) -> int:
    return v.shape[-1]


def width_of_all_heads(k: Array, v: Array) -> int:
    return k.shape[1] * k.shape[-1]


def padded_keys(padding: Array) -> Array:
    return padding[..., None, :]


def padded_queries(padding: Array) -> Array:
    return padding[..., None]


def padded_either(padding: Array) -> Array:
    return padded_queries(padding) | padded_keys(padding)


Hide = Callable[[Array, Array], Array]  # from the values, and where they are to be hidden


def fill(amount: float) -> Hide:
    return lambda values, hidden: np.where(hidden, amount, values)


def add(amount: float) -> Hide:
    return lambda values, hidden: values + amount * hidden


def add_in_float32(values: Array, hidden: Array) -> Array:
    """Adding −1e4 rounds the hidden scores to three decimals."""
    return (values - 1e4 * hidden).astype(np.float32).astype(np.float64)


def leave(values: Array, hidden: Array) -> Array:
    return values


@dataclass(frozen=True)
class Hiding:
    """What is done about padding, before the softmax and after it."""

    scores: Hide = leave
    weights: Hide = leave


@dataclass(frozen=True)
class Mixing:
    """softmax(q kᵀ / width^power) v: what one head and many have in common."""

    power: float = 0.5
    width: Callable[[Array, Array], int] = width_of_keys
    scale_late: bool = False
    softmax_axis: int | None = -1
    swapped: bool = False
    across_batch: bool = False
    inverted: bool = False
    hides: Step = padded_keys
    hiding: Hiding = Hiding(scores=fill(-np.inf))
    causal: bool = False

    def mix(self, q: Array, k: Array, v: Array, padding: Array | None, note: Note) -> Array:
        if self.swapped:
            q, k = k, q
        divisor, axis = self.width(k, v) ** self.power, self.softmax_axis
        products = q @ k.swapaxes(-2, -1)
        scores = products / (1 if self.scale_late else divisor)
        note(q, k, v, q / divisor, k / divisor, products, scores)
        hidden = None if padding is None else self.hides(padding ^ self.inverted)
        if hidden is not None:
            scores = self.hiding.scores(scores, hidden)
            note(self.hiding.scores(products, hidden))
        if self.causal:
            earlier = np.tri(scores.shape[-1], dtype=bool)
            note(scores, np.where(earlier, products, -np.inf))
            scores = np.where(earlier, scores, -np.inf)
        weights = scores if axis is None else softmax(scores, axis)
        note(weights, scores=scores)
        if axis is not None and note is not _ignore:
            top = scores.max(axis, keepdims=True)
            for powers in (np.exp(scores), np.exp(scores - top)):
                note(top, scores - top, powers, powers.sum(axis, keepdims=True))
        if hidden is not None:
            weights = self.hiding.weights(weights, hidden)
        output = weights @ v / (divisor if self.scale_late else 1)
        note(weights, output)
        return output

    def turned(self, x: Array) -> Array:
        return x.swapaxes(0, 1) if self.across_batch else x


@dataclass(frozen=True)
class Attention(Mixing):
    def __call__(
        self, q: Array, k: Array, v: Array, padding: Array | None = None, note: Note = _ignore
    ) -> Array:
        q, k, v = map(self.turned, (q, k, v))
        padding = None if padding is None else self.turned(padding)
        return self.turned(self.mix(q, k, v, padding, note))


# Heads

Split = Callable[[Array, int], Array]  # from (sentences, tokens, width), and the number of heads


def split_across_heads(y: Array, heads: int) -> Array:
    return y.reshape(*y.shape[:2], heads, -1)


def split_and_transpose(y: Array, heads: int) -> Array:
    return split_across_heads(y, heads).swapaxes(1, 2)


def split_by_reshape(y: Array, heads: int) -> Array:
    return y.reshape(len(y), heads, y.shape[1], -1)


class Merge(Enum):
    """The order in which (sentences, heads, tokens, d_v) becomes (sentences, tokens, width)."""

    TRANSPOSED = (0, 2, 1, 3)
    INTERLEAVED = (0, 2, 3, 1)
    RESHAPED = (0, 1, 2, 3)
    RESHAPED_HEADS_FIRST = (1, 0, 2, 3)


class Matrix(Enum):
    Q, K, V = range(3)


def own_blocks(w: Array, heads: int) -> Array:
    """The matrix of heads that each read their own slice of the input."""
    d_k = len(w) // heads
    return w * np.kron(np.eye(heads), np.ones((d_k, d_k)))


def first_block(w: Array, heads: int) -> Array:
    """The same, if they all share one small matrix."""
    d_k = len(w) // heads
    return np.kron(np.eye(heads), w[:d_k, :d_k])


@dataclass(frozen=True)
class MultiHead(Mixing):
    split: Split = split_and_transpose
    merge: Merge = Merge.TRANSPOSED
    projected: bool = True
    transposed: bool = False
    matrices: tuple[Matrix, ...] = tuple(Matrix)  # which make the queries, the keys and the values
    cut_first: Callable[[Array, int], Array] | None = None

    def __call__(
        self,
        x: Array,
        w_q: Array,
        w_k: Array,
        w_v: Array,
        w_o: Array,
        n_heads: int,
        note: Note = _ignore,
    ) -> Array:
        if self.transposed:
            w_q, w_k, w_v, w_o = w_q.T, w_k.T, w_v.T, w_o.T
        x = self.turned(x)

        def heads(w: Array) -> Array:
            y = x @ (self.cut_first(w, n_heads) if self.cut_first else w)
            note(y)
            if self.split is not split_by_reshape:
                note(split_across_heads(y, n_heads))
            return self.split(y, n_heads)

        q, k, v = (heads((w_q, w_k, w_v)[matrix.value]) for matrix in self.matrices)
        z = self.mix(q, k, v, None, note)
        if self.split is not split_across_heads:
            z = z.transpose(self.merge.value)
        output = z.reshape(x.shape) @ w_o if self.projected else z.reshape(x.shape)
        note(x, z, z.reshape(x.shape), output)
        return self.turned(output)


# Positions


class Layout(Enum):
    INTERLEAVED = auto()
    SPLIT = auto()
    TENSOR2TENSOR = auto()  # split, and the last pair has the exponent 1


# The numerators of the exponents of a sine and a cosine, from their pair, the step and the width.
Numerators = Callable[[Array, int, int], Array]
# An exponent with a `//` in it, from a pair's even column, the column and the width.
Floor = Callable[[Array, Array, int], Array]


def cosine_ahead(amount: int) -> Numerators:
    return lambda pair, step, d_model: step * pair + [0, amount]


def running_on(pair: Array, step: int, d_model: int) -> Array:
    """The exponent runs on from the last sine into the cosines."""
    return step / 2 * (pair + [0, d_model // 2])


@dataclass(frozen=True)
class PositionalEncoding:
    first: int = 0
    step: int = 2  # pair i has the exponent step · i / d_model
    numerators: Numerators = cosine_ahead(0)
    floored: Floor | None = None
    sign: int = 1
    layout: Layout = Layout.INTERLEAVED
    swapped: bool = False

    def __call__(self, length: int, d_model: int, note: Note = _ignore) -> Array:
        exponents, pos = self._exponents(d_model), self._positions(length)
        angles = pos / 10000**exponents
        columns = np.arange(d_model)
        second = columns % 2 == 1 if self.layout is Layout.INTERLEAVED else columns >= d_model // 2
        table = np.where(second ^ self.swapped, np.cos(angles), np.sin(angles))
        for some in (columns, ~second, second) if note is not _ignore else ():
            e = exponents[some]
            note(e, -e, e * LOG_BASE, -e * LOG_BASE, 10000**e, 10000**-e)
            note(pos, angles[:, some], table[:, some])
        return table

    def rounding(self, length: int, d_model: int) -> Array:
        """How far float32 can move each entry's angle, and so the entry.

        A frequency is exp(t). Four roundings of t move it by 4|t| roundings, and four more follow.
        """
        t = -LOG_BASE * self._exponents(d_model)
        return self._positions(length) * np.exp(t) * 4 * (1 + abs(t)) * ROUNDING

    def _positions(self, length: int) -> Array:
        return np.arange(self.first, self.first + length)[:, None]

    def _exponents(self, d_model: int) -> Array:
        pairs = np.arange(d_model // 2, dtype=float)[:, None]
        if self.floored:
            exponents = self.floored(2 * pairs + np.zeros(2), 2 * pairs + np.arange(2), d_model)
        else:
            denominator = d_model - 2 if self.layout is Layout.TENSOR2TENSOR else d_model
            exponents = self.numerators(pairs, self.step, d_model) / denominator
        return self.sign * (exponents if self.layout is Layout.INTERLEAVED else exponents.T).ravel()


# The norm

Spread = Callable[[Array, float], Array]  # the divisor, from the variance and ε


def root_of_sum(variance: Array, eps: float) -> Array:
    return np.sqrt(variance + eps)


def eps_outside_root(variance: Array, eps: float) -> Array:
    return np.sqrt(variance) + eps


def no_root(variance: Array, eps: float) -> Array:
    return variance + eps


class Centred(Enum):
    EVERYWHERE = auto()
    NOWHERE = auto()
    IN_THE_VARIANCE = auto()


class Affine(Flag):
    NEITHER = 0
    WEIGHT = auto()
    BIAS = auto()


@dataclass(frozen=True)
class LayerNorm:
    axes: tuple[int, ...] = (-1,)
    unbiased: bool = False
    spread: Spread = root_of_sum
    fixed_eps: float | None = None
    centred: Centred = Centred.EVERYWHERE
    uses: Affine = Affine.WEIGHT | Affine.BIAS
    rms: Spread | None = None  # RMSNorm, with this divisor: it has neither a mean nor a bias

    def __call__(
        self, x: Array, weight: Array | float, bias: Array | float, eps: float, note: Note = _ignore
    ) -> Array:
        if self.rms:
            uses = self.uses & Affine.WEIGHT
            norm = replace(self, spread=self.rms, centred=Centred.NOWHERE, uses=uses, rms=None)
            return norm(x, weight, bias, eps, note)
        eps = eps if self.fixed_eps is None else self.fixed_eps
        x, variance = self.moments(x, note)
        spread = self.spread(variance, eps)
        normalised = x / spread
        scaled = normalised * (weight if Affine.WEIGHT in self.uses else 1)
        if note is not _ignore:
            note(x, x**2, variance, np.sqrt(variance), variance + eps, spread, 1 / spread)
            note(normalised, scaled)
        return scaled + (bias if Affine.BIAS in self.uses else 0)

    def moments(self, x: Array, note: Note = _ignore) -> tuple[Array, Array]:
        """What is divided, and its variance."""
        variance = x.var(self.axes, ddof=int(self.unbiased), keepdims=True)
        if self.centred is Centred.EVERYWHERE:
            mean = x.mean(self.axes, keepdims=True)
            x = x - mean
            note(mean)
        elif self.centred is Centred.NOWHERE:
            variance = (x**2).mean(self.axes, keepdims=True)
        return x, variance


# The feed-forward network


def relu(x: Array) -> Array:
    return np.maximum(x, 0)


def gelu(x: Array) -> Array:
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def gelu_by_tanh(x: Array) -> Array:
    return x * (1 + np.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2


def gelu_by_sigmoid(x: Array) -> Array:
    return x / (1 + np.exp(-1.702 * x))


class Stage(Flag):
    INPUT = auto()
    PRODUCT = auto()  # the first, before its bias
    HIDDEN = auto()
    OUTPUT = auto()


class Biases(Flag):
    NEITHER = 0
    FIRST = auto()
    SECOND = auto()


@dataclass(frozen=True)
class FeedForward:
    activation: Step = relu
    acts_on: Stage = Stage.HIDDEN
    biases: Biases = Biases.FIRST | Biases.SECOND

    def __call__(
        self, x: Array, w1: Array, b1: Array, w2: Array, b2: Array, note: Note = _ignore
    ) -> Array:
        def act(y: Array, stage: Stage) -> Array:
            acted = self.activation(y) if stage in self.acts_on else y
            note(y, acted)
            return acted

        first = act(act(x, Stage.INPUT) @ w1, Stage.PRODUCT)
        second = act(first + (b1 if Biases.FIRST in self.biases else 0), Stage.HIDDEN) @ w2
        note(second)
        return act(second + (b2 if Biases.SECOND in self.biases else 0), Stage.OUTPUT)


# The block


class NormAt(Enum):
    """Where a sub-layer's norm sits. The value is its key under `examine.norm-at`."""

    SUM = "after-the-sum"
    INPUT = "on-the-input"
    INPUT_AND_SKIP = "before-the-skip"
    RESULT = "on-the-result"
    NOWHERE = "nowhere"


class Skip(Enum):
    """Where a sub-layer's skip path starts."""

    OWN_INPUT = auto()
    BLOCK_INPUT = auto()
    NONE = auto()


@dataclass(frozen=True)
class EncoderBlock:
    norms_at: tuple[NormAt, NormAt] = (NormAt.SUM, NormAt.SUM)
    norms: tuple[int, int] = (1, 2)  # which norm each sub-layer uses; 0 is none
    first_skip: Skip = Skip.OWN_INPUT
    second_skip: Skip = Skip.OWN_INPUT

    def __call__(
        self,
        x: Array,
        attend: Step,
        feed_forward: Step,
        norm1: Step,
        norm2: Step,
        note: Note = _ignore,
    ) -> Array:
        block_input, skips = x, (self.first_skip, self.second_skip)
        steps: tuple[Step, ...] = (unchanged, norm1, norm2)
        for sublayer, which, norm_at, skip in zip(
            (attend, feed_forward), self.norms, self.norms_at, skips, strict=True
        ):
            norm = steps[which]
            read = norm(x) if norm_at in (NormAt.INPUT, NormAt.INPUT_AND_SKIP) else x
            own = read if norm_at is NormAt.INPUT_AND_SKIP else x
            written = sublayer(read)
            branch = norm(written) if norm_at is NormAt.RESULT else written
            starts = {Skip.OWN_INPUT: own, Skip.BLOCK_INPUT: block_input, Skip.NONE: 0}
            total = branch + starts[skip]
            x = norm(total) if norm_at is NormAt.SUM else total
            note(read, written, branch, total, x)
        return x


Formula = Attention | MultiHead | PositionalEncoding | LayerNorm | FeedForward | EncoderBlock
