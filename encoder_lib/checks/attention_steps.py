"""The running example's numbers, from its 512-wide input to head 0's output."""

import math
from collections.abc import Iterator

import torch

from encoder_lib.checks.reference import Reference
from encoder_lib.checks.registry import check
from encoder_lib.checks.results import Comparison
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target, exact
from encoder_lib.example import thinking_machines
from encoder_lib.model import attention


# Half precision rounds a score of 14 by up to 0.03, which leaves no digits of the weights to check.
@check("worked-example", dtypes=(torch.float64, torch.float32))
def worked_example(on: Target) -> Iterator[Comparison]:
    example, d_k, d_model = thinking_machines(), 64, 512
    matrices = [w[:, :d_k] for w in (example.w_q, example.w_k, example.w_v)]
    q, k, v = (on.put(example.x) @ on.put(w) for w in matrices)
    yield on.close(q @ k.T, [[112, 96], [64, 72]], steps=3, terms=d_model)

    first = [1 / (1 + math.exp(12 - 14)), 1 / (1 + math.exp(9 - 8))]
    weights = exact([[weight, 1 - weight] for weight in first])
    z = weights @ example.x @ matrices[2]
    # The exponential turns a score's absolute error into a relative one: up to 14 times larger.
    steps = 14**2 * 4
    for pair in zip(attention(q, k, v), (z, weights), strict=True):
        yield on.close(*pair, steps=steps, terms=d_model)

    encoder, x = on.use(example.encoder.to(on.dtype).to(on.device)), on.put(example.x)[None]
    trace = encoder.trace(x)
    yield on.close(trace["layers.0.scores"][0, 0], [[14, 12], [8, 9]], steps=4, terms=d_model)
    yield on.close(trace["layers.0.weights"][0, 0], weights, steps=steps, terms=d_model)
    yield on.close(trace["layers.0.heads"][0, 0], z, steps=steps, terms=d_model)
    # The fused path keeps no intermediates, so it answers for the block's output.
    yield on.close(encoder(x), Reference(encoder)(x), steps=steps + STEPS_PER_BLOCK, terms=d_model)
