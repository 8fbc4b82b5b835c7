"""The description of the parts, and the search through it."""

import math
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import encoder_lib
from encoder_lib.diagnose.catalogue import HINTS, PAGES, SECTIONS, WARNINGS
from encoder_lib.diagnose.formulas import PositionalEncoding
from encoder_lib.diagnose.harder import harder_probes
from encoder_lib.diagnose.matching import TOLERANCE, distance, explain, explanations
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.messages import catalogue
from encoder_lib.model.block import encoder_block
from encoder_lib.model.feed_forward import feed_forward
from encoder_lib.model.heads import multi_head_attention


def on_tensors(step):
    return lambda x: torch.tensor(step(x.numpy()))


LIBRARY = {
    "attention": lambda *qkv: encoder_lib.attention(*qkv)[0],
    "masked_attention": lambda q, k, v, p: encoder_lib.attention(q, k, v, blocked=p[:, None])[0],
    "multi_head": multi_head_attention,
    "positional_encoding": lambda n, d: encoder_lib.sinusoidal_encoding(n, d, dtype=torch.float64),
    "layer_norm": encoder_lib.layer_norm,
    "feed_forward": feed_forward,
    "encoder_block": lambda x, *steps: encoder_block(x, *map(on_tensors, steps)),
}


def torch_multi_head(x, w_q, w_k, w_v, w_o, n_heads):
    layer = torch.nn.MultiheadAttention(len(w_q), n_heads, bias=False, batch_first=True)
    weights = {"in_proj_weight": torch.cat([w_q.T, w_k.T, w_v.T]), "out_proj.weight": w_o.T}
    layer.to(x.dtype).load_state_dict(weights)
    return layer(x, x, x)[0].detach()


TORCH = {
    "attention": F.scaled_dot_product_attention,
    "masked_attention": lambda q, k, v, p: F.scaled_dot_product_attention(q, k, v, ~p[:, None]),
    "multi_head": torch_multi_head,
    "layer_norm": lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b, eps),
    "feed_forward": lambda x, w1, b1, w2, b2: F.linear(F.linear(x, w1.T, b1).relu(), w2.T, b2),
}


def largest_error(part, function, dtype=torch.float64, probes=None):
    def tensor(value):
        return torch.tensor(value, dtype=torch.bool if value.dtype == bool else dtype)

    errors = []
    for probe in probes or PARTS[part].probes():
        given = [tensor(a) if isinstance(a, np.ndarray) else a for a in probe.arguments.values()]
        expected = PARTS[part].formula(**probe.arguments)
        errors.append(distance(np.asarray(function(*given)), expected).max())
    return max(errors)


@pytest.mark.parametrize(("part", "reference"), [*LIBRARY.items(), *TORCH.items()])
def test_each_formula_is_the_librarys_and_torchs(part, reference):
    assert largest_error(part, reference) < 1e-12


@pytest.mark.parametrize("part", TORCH)
def test_float32_rounding_is_far_below_the_tolerance(part):
    assert 0 < largest_error(part, TORCH[part], torch.float32) < TOLERANCE / 10


@pytest.mark.parametrize("part", TORCH)
def test_float32_rounding_is_far_below_it_on_the_harder_inputs_too(part):
    assert largest_error(part, TORCH[part], torch.float32, harder_probes(part)) < TOLERANCE / 10


def test_a_long_table_in_float32_needs_its_allowance_and_stays_well_within_it():
    rates = torch.exp(torch.arange(0, 512, 2) * (-math.log(10000.0) / 512))
    angles = torch.arange(5000)[:, None] * rates
    table = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1).numpy()
    error = abs(table - PositionalEncoding()(5000, 512))
    assert error.max() > TOLERANCE
    assert (error < PositionalEncoding().rounding(5000, 512) / 2 + TOLERANCE / 10).all()


@pytest.mark.parametrize("part", ["attention", "masked_attention", "multi_head"])
def test_a_scale_one_percent_off_is_far_above_the_tolerance(part):
    def off(first, second, *rest):  # the second argument is k, or W^Q
        return TORCH[part](first, second * 1.01, *rest)

    assert largest_error(part, off) > 50 * TOLERANCE


def results_of(part, formula, factor=1):
    return [(probe, formula(**probe.arguments) * factor) for probe in PARTS[part].probes()]


@pytest.mark.parametrize("part", PARTS)
@np.errstate(all="ignore")
def test_causes_are_found_again_alone_and_in_pairs(part):
    named = [made for made in explanations(part) if not HINTS.keys() & made.ids]
    pairs = [made for made in named if len(made.ids) == 2]
    pairs = random.Random(0).sample(pairs, min(len(pairs), 60))
    for made in [made for made in named if len(made.ids) < 2] + pairs:
        found = explain(part, results_of(part, made.formula))
        if made.ids in found[:1]:
            continue
        # One mistake can hide another, or leave nothing but NaN.
        assert len(made.ids) == 2 or "mask-on-queries" in made.ids, made
        assert not found or len(found[0]) < len(made.ids) or made.ids in found, (made, found)


@pytest.mark.parametrize("part", PARTS)
@np.errstate(all="ignore")
def test_a_known_mistake_with_an_unknown_one_on_top_gets_no_name(part):
    for made in random.Random(0).sample(explanations(part), 8):
        assert explain(part, results_of(part, made.formula, factor=1.01)) == [], made


ONLY_IN_MODELS = {
    *("mask-misaligned", "positions-all-alike", "positions-by-batch", "positions-missing"),
    *("layers-shared", "blocks-not-chained", "parameters-unregistered", "dropout-in-eval"),
    *("final-norm", "learned-positions", "positions-renumbered", "positions-in-queries-and-keys"),
    *("rope", "gated-feed-forward", "other-activation", "local-attention", "grouped-queries"),
}


def test_the_catalogue_the_parts_and_the_messages_hold_the_same_ids():
    used = {name for part in PARTS for made in explanations(part) for name in made.ids}
    worded = {key.partition(".")[2] for key in catalogue() if key.startswith("diagnose-catalogue.")}
    assert worded == SECTIONS.keys()
    assert used == SECTIONS.keys() - WARNINGS.keys() - ONLY_IN_MODELS
    assert set(SECTIONS.values()) == PAGES.keys()
