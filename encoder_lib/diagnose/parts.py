"""The seven parts: for each, its formula, its inputs and the ways to depart from the paper."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from encoder_lib.diagnose import formulas as f
from encoder_lib.diagnose import probes
from encoder_lib.diagnose.formulas import LARGE, LOG_BASE, Hiding, NormAt, add, fill

# A formula with one field that is not the paper's → the catalogue's ids for that.
# One with no id is another way to write the same thing, and shows only beside a mistake.
Departures = dict[f.Formula | f.Mixing, str]


@dataclass(frozen=True)
class Part:
    formula: f.Formula
    probes: Callable[[], list[probes.Probe]]
    section: str
    departures: Departures


MIXING: Departures = {
    f.Mixing(power=0): "no-scale",
    f.Mixing(power=1): "scale-by-d-k",
    f.Mixing(power=-0.5): "scale-multiplied",
    f.Mixing(scale_late=True): "scale-after-softmax",
    f.Mixing(softmax_axis=-2): "softmax-over-queries",
    f.Mixing(softmax_axis=0): "softmax-over-leading-axis",
    f.Mixing(softmax_axis=None): "softmax-missing",
    f.Mixing(swapped=True): "queries-and-keys-swapped",
    f.Mixing(across_batch=True): "attends-across-batch",
    f.Mixing(causal=True): "causal",
}

ATTENTION: Departures = MIXING | {f.Attention(width=f.width_of_values): "scale-by-d-v"}

MASKED: Departures = ATTENTION | {
    f.Attention(inverted=True): "mask-inverted",
    f.Attention(hides=f.padded_queries): "mask-on-queries",
    f.Attention(hides=f.padded_either): "mask-on-queries",
    f.Attention(hiding=Hiding(fill(-LARGE))): "",
    f.Attention(hiding=Hiding(add(-LARGE))): "",
    f.Attention(hiding=Hiding(f.add_in_float32)): "",
    f.Attention(hiding=Hiding(fill(-inf), weights=fill(0))): "",
    f.Attention(hiding=Hiding()): "mask-ignored",
    f.Attention(hiding=Hiding(fill(0))): "mask-fill-zero",
    # A slip for -1e4. Smaller fills are zero within the tolerance.
    f.Attention(hiding=Hiding(fill(-1e-4))): "mask-fill-zero",
    f.Attention(hiding=Hiding(weights=fill(0))): "mask-after-softmax",
    f.Attention(hiding=Hiding(weights=fill(-LARGE))): "mask-after-softmax",
    f.Attention(hiding=Hiding(weights=fill(-inf))): "mask-after-softmax",
    f.Attention(hiding=Hiding(fill(0), weights=fill(0))): "mask-fill-zero mask-after-softmax",
    f.Attention(hiding=Hiding(add(1))): "mask-added",
}

HEADS: Departures = MIXING | {
    f.MultiHead(width=f.width_of_all_heads): "scale-by-d-model",
    f.MultiHead(softmax_axis=1): "softmax-over-leading-axis",
    f.MultiHead(split=f.split_by_reshape): "heads-split-without-transpose",
    f.MultiHead(split=f.split_across_heads): "attends-across-heads",
    f.MultiHead(merge=f.Merge.RESHAPED): "heads-merged-without-transpose",
    f.MultiHead(projected=False): "output-projection-missing",
    f.MultiHead(transposed=True): "weights-transposed",
    **{
        f.MultiHead(matrices=tuple(f.Matrix[name] for name in names)): "projection-reused"
        for names in ("QKK", "QVV", "QQV", "KKV", "QKQ", "VKV", "QQQ", "KKK", "VVV")
    },
    f.MultiHead(cut_first=f.own_blocks): "split-before-projection",
    f.MultiHead(cut_first=f.first_block): "split-before-projection",
}

FLOORS: list[f.Floor] = [
    lambda even, column, d: even // d,
    lambda even, column, d: 2 * even // d,
    lambda even, column, d: 2 * column // d,
    lambda even, column, d: -(-even // d),
    lambda even, column, d: even * (LOG_BASE // d) / LOG_BASE,
    lambda even, column, d: -even * (-LOG_BASE // d) / LOG_BASE,
    lambda even, column, d: -(even * -LOG_BASE // d) / LOG_BASE,
]

POSITIONS: Departures = {
    f.PositionalEncoding(first=1): "positions-from-one",
    f.PositionalEncoding(step=4): "exponent-doubled",
    f.PositionalEncoding(step=1): "exponent-halved",
    f.PositionalEncoding(numerators=f.cosine_ahead(1)): "exponent-per-column",
    f.PositionalEncoding(numerators=f.cosine_ahead(2)): "exponent-per-column",
    f.PositionalEncoding(numerators=f.running_on): "exponent-per-column",
    **{f.PositionalEncoding(floored=floor): "exponent-floored" for floor in FLOORS},
    f.PositionalEncoding(sign=-1): "exponent-sign",
    f.PositionalEncoding(layout=f.Layout.SPLIT): "split-layout",
    f.PositionalEncoding(layout=f.Layout.TENSOR2TENSOR): "split-layout",
    f.PositionalEncoding(swapped=True): "sine-and-cosine-swapped",
}

WRONG_AXES = ((1,), (0,), (0, 1), (1, 2), (0, 2), (0, 1, 2))

NORM: Departures = {
    **{f.LayerNorm(axes=axes): "norm-over-wrong-axis" for axes in WRONG_AXES},
    f.LayerNorm(unbiased=True): "unbiased-variance",
    f.LayerNorm(spread=f.eps_outside_root): "eps-outside-root",
    f.LayerNorm(spread=f.no_root): "root-missing",
    **{f.LayerNorm(fixed_eps=eps): "eps-ignored" for eps in (0, 1e-5, 1e-6, 1e-8)},
    f.LayerNorm(centred=f.Centred.IN_THE_VARIANCE): "mean-not-subtracted",
    f.LayerNorm(centred=f.Centred.NOWHERE): "mean-not-subtracted",
    **{f.LayerNorm(rms=spread): "rms-norm" for spread in (f.root_of_sum, f.eps_outside_root)},
    f.LayerNorm(uses=f.Affine.WEIGHT): "weight-or-bias-unused",
    f.LayerNorm(uses=f.Affine.BIAS): "weight-or-bias-unused",
    f.LayerNorm(uses=f.Affine.NEITHER): "weight-or-bias-unused",
}

FEED_FORWARD: Departures = {
    f.FeedForward(activation=f.gelu): "gelu",
    f.FeedForward(activation=f.gelu_by_tanh): "gelu",
    f.FeedForward(activation=f.gelu_by_sigmoid): "gelu",
    f.FeedForward(activation=f.unchanged): "activation-missing",
    f.FeedForward(acts_on=f.Stage.OUTPUT): "activation-misplaced",
    f.FeedForward(acts_on=f.Stage.HIDDEN | f.Stage.OUTPUT): "activation-misplaced",
    f.FeedForward(acts_on=f.Stage.PRODUCT): "activation-misplaced",
    f.FeedForward(acts_on=f.Stage.INPUT): "activation-misplaced",
    f.FeedForward(biases=f.Biases.FIRST): "bias-missing",
    f.FeedForward(biases=f.Biases.SECOND): "bias-missing",
    f.FeedForward(biases=f.Biases.NEITHER): "bias-missing",
}


def _in_either(place: NormAt, sound: tuple[NormAt, ...], name: str) -> Departures:
    """A misplaced norm in both sub-layers, or in one of them while the other is sound."""
    pairs = (pair for other in (place, *sound) for pair in ((place, other), (other, place)))
    return {f.EncoderBlock(norms_at=pair): name for pair in pairs}


BLOCK: Departures = {
    f.EncoderBlock(norms_at=(NormAt.INPUT, NormAt.INPUT)): "pre-norm",
    **_in_either(NormAt.INPUT_AND_SKIP, (NormAt.INPUT, NormAt.SUM), "residual-from-normalised"),
    **_in_either(NormAt.RESULT, (NormAt.SUM,), "norm-before-sum"),
    **{f.EncoderBlock(norms=norms): "norm-missing" for norms in ((0, 2), (1, 0), (0, 0))},
    f.EncoderBlock(norms=(1, 1)): "norm-shared",
    f.EncoderBlock(norms=(2, 2)): "norm-shared",
    f.EncoderBlock(norms=(2, 1)): "norms-mixed-up",
    f.EncoderBlock(first_skip=f.Skip.NONE): "residual-missing",
    f.EncoderBlock(second_skip=f.Skip.NONE): "residual-missing",
    f.EncoderBlock(second_skip=f.Skip.BLOCK_INPUT): "residual-from-block-input",
}

PARTS = {
    "attention": Part(f.Attention(), probes.attention, "softmax-weights", ATTENTION),
    "masked_attention": Part(f.Attention(), probes.masked_attention, "padding-masks", MASKED),
    "multi_head": Part(f.MultiHead(), probes.multi_head, "splitting-heads", HEADS),
    "positional_encoding": Part(
        f.PositionalEncoding(), probes.positional_encoding, "encoding-formula", POSITIONS
    ),
    "layer_norm": Part(f.LayerNorm(), probes.layer_norm, "layer-norm-formula", NORM),
    "feed_forward": Part(f.FeedForward(), probes.feed_forward, "why-activation", FEED_FORWARD),
    "encoder_block": Part(f.EncoderBlock(), probes.encoder_block, "skip-paths", BLOCK),
}
