"""The shipped code is the paper's formula, with every length, width and head count a symbol."""

import math

import pytest
import sympy as sp
import torch

from encoder_lib import Encoder, EncoderConfig, attention, layer_norm, sinusoidal_encoding
from encoder_lib.model.block import encoder_block, pre_norm_block
from encoder_lib.model.dot_product import attention_scores, masked_softmax
from encoder_lib.model.feed_forward import feed_forward
from encoder_lib.model.fused import fused_attention, fused_feed_forward
from encoder_lib.model.grid import encode_cells, encode_grid
from encoder_lib.model.heads import merge_heads, multi_head_attention, split_heads
from encoder_lib.model.norm import normalise
from encoder_lib.model.packing import AllRows
from encoder_lib.model.positions import encode_positions, frequencies, rotation_blocks, split_layout
from encoder_lib.proof import (
    NotProved,
    for_all,
    formula_tensor,
    prove_equal,
    refute,
    run_on_symbols,
    symbol_mask,
    symbol_permutation,
    symbol_tensor,
    time_limit,
)

b, n, m, h, d, f, p = sp.symbols("b n m h d f p", integer=True, positive=True)
Q, K, V = symbol_tensor("q", n, d), symbol_tensor("k", m, d), symbol_tensor("v", m, f)
X, BATCH = symbol_tensor("x", n, (h, d)), symbol_tensor("x", b, n, (h, d))
WEIGHTS = [symbol_tensor(name, (h, d), (h, d)) for name in "ABCD"]
BIASES = [symbol_tensor(name, (h, d)) for name in ("b_q", "b_k", "b_v", "b_o")]


def over(size, term):
    index = sp.Dummy("t", integer=True, positive=True)
    return sp.Sum(term(index), (index, 1, size))


def weighted(score, value, size, visible=lambda t: 1):
    whole = over(size, lambda t: visible(t) * sp.exp(score(t)))
    return over(size, lambda t: visible(t) * sp.exp(score(t)) / whole * value(t))


def score(i, j):
    return over(d, lambda c: Q[i, c] * K[j, c]) / sp.sqrt(d)


def one_is_visible(hidden):
    (rows, columns), i = hidden.shape, sp.Dummy("i", integer=True, positive=True)
    return [for_all(over(columns, lambda t: 1 - hidden[i, t]) > 0, (i, 1, rows))]


def always(left, right):
    proof = prove_equal(left, right)
    assert proof.fixed_sizes == () and proof.conditions == ()


def test_scores():
    scores = run_on_symbols(attention_scores, Q, K)
    always(scores, formula_tensor(score, n, m))
    assert refute(scores, formula_tensor(lambda i, j: score(i, j) / sp.sqrt(d), n, m))


def test_attention_with_a_bias():
    bias = symbol_tensor("B", n, m)
    output, _ = run_on_symbols(lambda q, k, v, bias: attention(q, k, v, bias=bias), Q, K, V, bias)

    def entry(i, j):
        return weighted(lambda t: score(i, t) + bias[i, t], lambda t: V[t, j], m)

    always(output, formula_tensor(entry, n, f))


def test_masked_softmax():
    s, hidden = symbol_tensor("s", n, m), symbol_mask("M", n, m)

    def entry(i, j):
        whole = over(m, lambda t: (1 - hidden[i, t]) * sp.exp(s[i, t]))
        return (1 - hidden[i, j]) * sp.exp(s[i, j]) / whole

    weights = run_on_symbols(masked_softmax, s, hidden)
    assert weights.needs == ()
    assert not prove_equal(
        weights, formula_tensor(entry, n, m), given=one_is_visible(hidden)
    ).fixed_sizes


def test_attention_with_a_mask():
    hidden = symbol_mask("M", n, m)
    output, _ = run_on_symbols(lambda q, k, v, M: attention(q, k, v, blocked=M), Q, K, V, hidden)

    def entry(i, j):
        return weighted(lambda t: score(i, t), lambda t: V[t, j], m, lambda t: 1 - hidden[i, t])

    assert output.needs == ()
    assert not prove_equal(
        output, formula_tensor(entry, n, f), given=one_is_visible(hidden)
    ).fixed_sizes


def test_causal_attention_is_torchs():
    def ours(x):
        later = torch.ones(x.shape[0], x.shape[0], dtype=torch.bool).triu(1)
        return attention(x, x, x, blocked=later)[0]

    def theirs(x):
        return torch.nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True)

    always(run_on_symbols(ours, Q), run_on_symbols(theirs, Q))


def test_the_stable_softmax():
    def stable(x):
        powers = (x - x.amax(-1, keepdim=True)).exp()
        return powers / powers.sum(-1, keepdim=True)

    always(run_on_symbols(stable, Q), run_on_symbols(masked_softmax, Q))


def test_heads_split_and_merge():
    heads = run_on_symbols(split_heads, X, h)
    always(heads, formula_tensor(lambda a, i, c: X[i, (a, c)], h, n, d))
    always(run_on_symbols(merge_heads, heads), X)


def papers_heads(width):
    def projected(w, i, a, c):
        return over(h * d, lambda t: X[i, t] * WEIGHTS[w][t, (a, c)])

    def head(a, i, c):
        def scaled(t):
            dot = over(d, lambda e: projected(0, i, a, e) * projected(1, t, a, e))
            return dot / sp.sqrt(width)

        return weighted(scaled, lambda t: projected(2, t, a, c), n)

    def entry(i, j):
        return over(h, lambda a: over(d, lambda c: head(a, i, c) * WEIGHTS[3][(a, c), j]))

    return formula_tensor(entry, n, h * d)


def test_multi_head_attention():
    output = run_on_symbols(multi_head_attention, X, *WEIGHTS, h)
    always(output, papers_heads(d))
    assert refute(output, papers_heads(h * d))


def test_multi_head_attention_is_equivariant():
    order = symbol_permutation("order", n)

    def before(order, x, *rest):
        return multi_head_attention(x[order], *rest)

    def after(order, x, *rest):
        return multi_head_attention(x, *rest)[order]

    always(*(run_on_symbols(code, order, X, *WEIGHTS, h) for code in (before, after)))


@pytest.mark.parametrize("padding", [None, symbol_mask("P", b, n)], ids=["full", "padded"])
def test_fused_attention_is_the_readable_one(padding):
    def readable(x, position, padding, h, *rest):
        blocked = None if padding is None else padding[:, None, None, :]
        options = {"biases": rest[4:], "blocked": blocked, "position": position}
        y = multi_head_attention(x, *rest[:4], h, **options)
        return y if padding is None else y.masked_fill(padding[..., None], 0.0)

    def fused(x, position, padding, h, *rest):
        packing = AllRows(x.shape[:2], padding)
        parameters = torch.cat(rest[:3], 1), torch.cat(rest[4:7]), rest[3], rest[7]
        rows = fused_attention(x.flatten(0, 1), *parameters, h, packing, position.flatten(0, 1))
        return packing.unpack(rows)

    inputs = BATCH, symbol_tensor("e", b, n, (h, d)), padding, h, *WEIGHTS, *BIASES
    sides = (run_on_symbols(code, *inputs) for code in (fused, readable))
    with time_limit(120):
        proof = prove_equal(*sides, given=one_is_visible(padding) if padding else [])
    assert proof.fixed_sizes == ()


def paper_table(position):
    def entry(i, column):
        pair, which = column
        return (sp.sin, sp.cos)[which - 1](position(i) / 10000 ** ((pair - 1) / p))

    return formula_tensor(entry, n, (p, 2))


def test_the_positional_table():
    pos = symbol_tensor("pos", n)
    table = run_on_symbols(lambda pos, width: encode_positions(pos, frequencies(width)), pos, 2 * p)
    assert table.fixed_sizes == table.needs == ()
    assert prove_equal(table, paper_table(lambda i: pos[i])).conditions == ()


def test_the_public_table_states_its_limit():
    table = run_on_symbols(
        lambda x: sinusoidal_encoding(*x.shape, dtype=x.dtype), symbol_tensor("x", n, 2 * p)
    )
    assert table.needs == (2 * n * p <= 2**27,)
    assert prove_equal(table, paper_table(lambda i: i - 1)).conditions


def test_a_shift_is_a_rotation():
    inputs = symbol_tensor("pos", n), symbol_tensor("omega", p), sp.Symbol("k", real=True)
    turned = run_on_symbols(
        lambda pos, omega, k: encode_positions(pos, omega) @ rotation_blocks(k, omega).T, *inputs
    )
    always(turned, run_on_symbols(lambda pos, omega, k: encode_positions(pos + k, omega), *inputs))


def test_the_split_layout():
    def halves(pos, omega):
        return torch.cat([(pos[:, None] * omega).sin(), (pos[:, None] * omega).cos()], 1)

    inputs = symbol_tensor("pos", n), symbol_tensor("omega", p)
    table = run_on_symbols(split_layout, run_on_symbols(encode_positions, *inputs))
    always(table, run_on_symbols(halves, *inputs))


def test_a_grid_with_no_padding():
    def by_hand(x, width):
        rows, columns = (torch.arange(1, size + 1, dtype=x.dtype) for size in x.shape[1:])
        steps = (2 * math.pi / (line[-1] + 1e-6) for line in (rows, columns))
        y, x = rows[:, None].expand_as(x), columns.expand_as(x)
        return encode_cells(y, x, *steps, frequencies(width // 2))

    def shipped(x, width):
        return encode_grid(torch.zeros_like(x, dtype=torch.bool), width)

    inputs = symbol_tensor("x", b, n, m), 4 * p
    always(run_on_symbols(shipped, *inputs), run_on_symbols(by_hand, *inputs))


def test_layer_norm():
    gamma, beta = symbol_tensor("gamma", d), symbol_tensor("beta", d)

    def paper(eps):
        def entry(i, j):
            mean = over(d, lambda c: Q[i, c]) / d
            variance = over(d, lambda c: (Q[i, c] - mean) ** 2) / d
            return gamma[j] * (Q[i, j] - mean) / sp.sqrt(variance + eps) + beta[j]

        return formula_tensor(entry, n, d)

    eps = sp.Symbol("epsilon", positive=True)
    always(run_on_symbols(normalise, Q, gamma, beta, eps), paper(eps))
    always(run_on_symbols(layer_norm, Q, gamma, beta), paper(sp.Rational(1, 10**5)))


@pytest.mark.parametrize("code", [feed_forward, fused_feed_forward])
def test_feed_forward(code):
    w1, b1 = symbol_tensor("W1", d, f), symbol_tensor("b1", f)
    w2, b2 = symbol_tensor("W2", f, d), symbol_tensor("b2", d)

    def hidden(i, t):
        return sp.Max(0, over(d, lambda c: Q[i, c] * w1[c, t]) + b1[t])

    paper = formula_tensor(lambda i, j: over(f, lambda t: hidden(i, t) * w2[t, j]) + b2[j], n, d)
    always(run_on_symbols(code, Q, w1, b1, w2, b2), paper)


def one_layer(fused, norm_first):
    """A module is built inside the run, at the symbolic sizes, and then given its parameters."""
    width = h * d
    shapes = {
        "attention.w_qkv": (width, 3 * width),
        "attention.b_qkv": (3 * width,),
        "attention.w_o": (width, width),
        "feed_forward.w1": (width, f),
        "feed_forward.b1": (f,),
        "feed_forward.w2": (f, width),
    }
    vectors = "attention.b_o feed_forward.b2 norm1.weight norm1.bias norm2.weight norm2.bias"
    shapes |= dict.fromkeys(vectors.split(), (width,))

    def encode(x, n_heads, d_ff, *values):
        config = EncoderConfig(x.shape[-1], n_heads, d_ff, n_layers=1, norm_first=norm_first)
        parameters = {f"layers.0.{name}": value for name, value in zip(shapes, values, strict=True)}
        encoder = Encoder(config, fused=fused).eval()
        return torch.func.functional_call(encoder, parameters, (x,), strict=True)

    parameters = (symbol_tensor(name, *shape) for name, shape in shapes.items())
    return run_on_symbols(encode, BATCH, h, f, *parameters)


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_fused_encoder_is_the_readable_one(norm_first):
    with time_limit(120):  # each side has thousands of leaves, and the machine may be busy
        always(one_layer(True, norm_first), one_layer(False, norm_first))


def test_how_a_block_joins_its_steps():
    def attended(x):
        return formula_tensor(lambda i, j: x[i, j] + over(n, lambda t: x[t, j]), n, d)

    steps = (lambda x: x.sum(0)), torch.exp, torch.sin, torch.cos
    middle = formula_tensor(lambda i, j: sp.sin(attended(Q)[i, j]), n, d)
    paper = formula_tensor(lambda i, j: sp.cos(middle[i, j] + sp.exp(middle[i, j])), n, d)
    always(run_on_symbols(lambda x: encoder_block(x, *steps), Q), paper)
    assert refute(run_on_symbols(lambda x: pre_norm_block(x, *steps), Q), paper)


@pytest.mark.parametrize(
    "capped",
    [
        lambda q, k, v: attention(q, k[:1024], v[:1024])[0],
        lambda q, k, v: attention(q, k, v)[0] * (1 if k.shape[0] <= 1024 else 0),
    ],
)
def test_a_limit_on_the_keys_is_not_attention(capped):
    try:
        proof = prove_equal(run_on_symbols(capped, Q, K, V), run_on_symbols(attention, Q, K, V)[0])
    except NotProved:
        return
    assert any(condition.has(m) for condition in proof.conditions)
