"""The seven parts: for each, its formula, its inputs and the ways to depart from the paper."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from encoder_lib.diagnose import formulas, probes

# option of the formula → a value other than the paper's → the catalogue's ids for it.
# A value with no id is another way to write the same thing, and shows only beside a mistake.
Departures = dict[str, dict[Any, str]]


@dataclass(frozen=True)
class Part:
    formula: Callable[..., formulas.Array]
    probes: Callable[[], list[probes.Probe]]
    section: str
    departures: Departures


ATTENTION: Departures = {
    "power": {0: "no-scale", 1: "scale-by-d-k", -0.5: "scale-multiplied"},
    "width_of": {"values": "scale-by-d-v"},
    "scale_late": {True: "scale-after-softmax"},
    "softmax_axis": {
        -2: "softmax-over-queries",
        0: "softmax-over-leading-axis",
        None: "softmax-missing",
    },
    "swapped": {True: "queries-and-keys-swapped"},
    "across_batch": {True: "attends-across-batch"},
}

MASK: Departures = {
    "inverted": {True: "mask-inverted"},
    "hides": {"queries": "mask-on-queries", "both": "mask-on-queries"},
    "masking": {
        "-large": "",
        "add -large": "",
        "add -1e4 in float32": "",
        "-inf, then zero": "",
        "nothing": "mask-ignored",
        "zero": "mask-fill-zero",
        "-1e-4": "mask-fill-zero",  # a slip for -1e4; smaller fills are zero within the tolerance
        "then zero": "mask-after-softmax",
        "then -large": "mask-after-softmax",
        "then -inf": "mask-after-softmax",
        "zero, then zero": "mask-fill-zero mask-after-softmax",
        "add 1": "mask-added",
    },
}

HEADS: Departures = {
    "softmax_axis": ATTENTION["softmax_axis"] | {1: "softmax-over-leading-axis"},
    "width_of": {"all heads": "scale-by-d-model"},
    "split": {"reshape": "heads-split-without-transpose", "none": "attends-across-heads"},
    "merge": {"reshape": "heads-merged-without-transpose"},
    "projected": {False: "output-projection-missing"},
    "transposed": {True: "weights-transposed"},
    "matrices": dict.fromkeys(
        ("qkk", "qvv", "qqv", "kkv", "qkq", "vkv", "qqq", "kkk", "vvv"), "projection-reused"
    ),
    "cut_first": dict.fromkeys(
        ("each with its own block", "all with the first block"), "split-before-projection"
    ),
}

POSITIONS: Departures = {
    "first": {1: "positions-from-one"},
    "step": {4: "exponent-doubled", 1: "exponent-halved"},
    "cosine_ahead": dict.fromkeys((1, 2, "half"), "exponent-per-column"),
    "floored": dict.fromkeys(formulas.FLOORS, "exponent-floored"),
    "sign": {-1: "exponent-sign"},
    "layout": dict.fromkeys(("split", "tensor2tensor"), "split-layout"),
    "swapped": {True: "sine-and-cosine-swapped"},
}

NORM: Departures = {
    "axes": dict.fromkeys(((1,), (0,), (0, 1), (1, 2), (0, 2), (0, 1, 2)), "norm-over-wrong-axis"),
    "unbiased": {True: "unbiased-variance"},
    "root": {"of the variance": "eps-outside-root", "none": "root-missing"},
    "fixed_eps": dict.fromkeys((0, 1e-5, 1e-6, 1e-8), "eps-ignored"),
    "centred": dict.fromkeys(("in the variance", "nowhere"), "mean-not-subtracted"),
    "uses": dict.fromkeys(("weight", "bias", "neither"), "weight-or-bias-unused"),
}

FEED_FORWARD: Departures = {
    "activation": dict.fromkeys(("gelu", "gelu by tanh", "gelu by sigmoid"), "gelu")
    | {"none": "activation-missing"},
    "acts_on": dict.fromkeys(
        ("output", "hidden and output", "product", "input"), "activation-misplaced"
    ),
    "biases": dict.fromkeys(("b1", "b2", "neither"), "bias-missing"),
}


def _in_either(place: str, sound: tuple[str, ...], name: str) -> dict[Any, str]:
    """A misplaced norm in both sub-layers, or in one of them while the other is sound."""
    return {pair: name for other in (place, *sound) for pair in ((place, other), (other, place))}


BLOCK: Departures = {
    "norms_at": {("input", "input"): "pre-norm"}
    | _in_either("input and skip", ("input", "sum"), "residual-from-normalised")
    | _in_either("branch", ("sum",), "norm-before-sum"),
    "norms": dict.fromkeys(((0, 2), (1, 0), (0, 0)), "norm-missing")
    | {(1, 1): "norm-shared", (2, 2): "norm-shared", (2, 1): "norms-mixed-up"},
    "first_skip": {"none": "residual-missing"},
    "second_skip": {"none": "residual-missing", "block input": "residual-from-block-input"},
}

PARTS = {
    "attention": Part(formulas.attention, probes.attention, "softmax-weights", ATTENTION),
    "masked_attention": Part(
        formulas.attention, probes.masked_attention, "padding-masks", ATTENTION | MASK
    ),
    "multi_head": Part(
        formulas.multi_head, probes.multi_head, "splitting-heads", ATTENTION | HEADS
    ),
    "positional_encoding": Part(
        formulas.positional_encoding, probes.positional_encoding, "encoding-formula", POSITIONS
    ),
    "layer_norm": Part(formulas.layer_norm, probes.layer_norm, "layer-norm-formula", NORM),
    "feed_forward": Part(
        formulas.feed_forward, probes.feed_forward, "why-activation", FEED_FORWARD
    ),
    "encoder_block": Part(formulas.encoder_block, probes.encoder_block, "skip-paths", BLOCK),
}
