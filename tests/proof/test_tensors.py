"""Tensors of any size: their entries, each traced operation against torch, and the refusals."""

import math
from itertools import product

import pytest
import sympy as sp
import torch
from torch import nn
from torch.nn import functional as F

from encoder_lib import attention
from encoder_lib.model.dot_product import masked_softmax
from encoder_lib.proof import refute
from encoder_lib.proof.code.symbolic import trace
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.forms import AtLeast, ForAll, Largest, Reordering, Same, Traced
from encoder_lib.proof.tensors import (
    align,
    formula_tensor,
    symbol_mask,
    symbol_permutation,
    symbol_tensor,
)

n, m, h, d, i, j, a, c = sp.symbols("n m h d i j a c", integer=True, positive=True)
INPUTS = {
    "x": symbol_tensor("x", n, d),
    "y": symbol_tensor("y", m, d),
    "s": symbol_tensor("s", n, n),
    "g": symbol_tensor("g", d),
    "wide": symbol_tensor("wide", n, (h, d)),
    "even": symbol_tensor("even", n, 2 * d),
    "cube": symbol_tensor("cube", h, n, d),
    "mask": symbol_mask("mask", n, n),
    "order": symbol_permutation("order", n),
    "h": h,
    "m": m,
}
SIZES = [(1, 1, 1, 1), (3, 2, 2, 4), (2, 3, 3, 1), (1, 2, 1, 3), (4, 1, 2, 2), (3, 3, 1, 3)]
INF, LOWEST = math.inf, torch.finfo(torch.float64).min
PLAIN = {sp.exp: math.exp, sp.log: math.log, sp.sin: math.sin, sp.cos: math.cos, sp.Abs: abs}
PLAIN |= {sp.tanh: math.tanh, sp.erf: math.erf, sp.Max: max, sp.Min: min, sp.Pow: math.pow}
PLAIN |= {AtLeast: lambda x, y: int(x >= y), Same: lambda x, y: int(x == y)}


def inputs_of(function):
    code = function.__code__
    return {name: INPUTS[name] for name in code.co_varnames[: code.co_argcount]}


def run(function):
    return trace(function, list(inputs_of(function).values()))


def loops(node, at):
    """The formula's value, by plain loops. A factor of 0 excuses an entry that does not exist."""
    if node.is_Symbol:
        return at[node]
    if isinstance(node, sp.Indexed):
        place = tuple(round(loops(index, at)) - 1 for index in node.indices)
        if min(place) < 0:
            raise IndexError(place)
        return at[node.base.name][place].item() + isinstance(node.base, Reordering)
    if node.is_Atom:
        return float(node)
    if isinstance(node, sp.Sum | Largest | ForAll):
        ranges = [range(1, round(loops(high, at)) + 1) for _, _, high in node.limits]
        points = (at | dict(zip(node.variables, p, strict=True)) for p in product(*ranges))
        fold = {sp.Sum: sum, Largest: max, ForAll: all}[type(node)]
        return fold(loops(node.function, point) for point in points)
    if node.is_Mul:
        factors = []
        for arg in node.args:
            try:
                factors.append(loops(arg, at))
            except IndexError:
                factors.append(math.nan)
        return 0 if 0 in factors else math.prod(factors)
    values = [loops(arg, at) for arg in node.args]
    if node.is_Relational:
        return bool(node.func(*values))
    return sum(values) if node.is_Add else PLAIN[node.func](*values)


def numbers(given, sizes, generator):
    if given in sizes:
        return sizes[given]
    shape = [int(size.subs(sizes)) for size in given.shape]
    if given.kind == "index":
        return torch.randperm(*shape, generator=generator)
    values = torch.randn(shape, dtype=torch.float64, generator=generator)
    return values > 0.5 if given.kind == "bool" else values


def agrees_with_torch(function):
    result, compared = run(function), 0
    generator = torch.Generator().manual_seed(0)
    for chosen in SIZES:
        sizes = dict(zip((n, m, h, d), chosen, strict=True))
        given = {name: numbers(x, sizes, generator) for name, x in inputs_of(function).items()}
        at = sizes | given
        if not all(loops(need, at) for need in result.needs):
            continue
        expected = function(*(x.clone() if torch.is_tensor(x) else x for x in given.values()))
        assert expected.shape == tuple(size.subs(sizes) for size in result.shape)
        entries = align(result)[0].args[0]
        limits = [tuple(limit) for limit in entries.args[:0:-1]]
        places = product(*(range(1, int(size.subs(sizes)) + 1) for *_, size in limits))
        indices = [index for index, *_ in limits]
        found = [loops(entries.args[0], at | dict(zip(indices, p, strict=True))) for p in places]
        # The formula is evaluated in float64, so only torch's own dtype limits the agreement.
        tolerance = 1e-5 if expected.dtype == torch.float32 else 1e-10
        wanted = expected.double().flatten().tolist()
        assert found == pytest.approx(wanted, rel=tolerance, abs=tolerance)
        compared += 1
    assert compared
    return result


def table(even):
    rows, width = even.shape
    pe = torch.zeros(rows, width)
    position = torch.arange(0, rows).unsqueeze(1)
    div_term = torch.exp(torch.arange(0, width, 2) * -(math.log(10000.0) / width))
    pe[:, 0::2] = torch.sin(position * div_term)
    pe[:, 1::2] = torch.cos(position * div_term)
    return pe


def gpt_attention(wide, h):
    x = wide[None]
    batch, tokens, width = x.size()
    qkv = torch.cat([x, x.sin(), x.cos()], -1).split(width, dim=2)
    q, k, v = (t.view(batch, tokens, h, width // h).transpose(1, 2) for t in qkv)
    att = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(k.size(-1)))
    seen = torch.tril(torch.ones(tokens, tokens)).view(1, 1, tokens, tokens)
    att = F.softmax(att.masked_fill(seen == 0, float("-inf")), dim=-1)
    return (nn.Dropout(0.1).eval()(att) @ v).transpose(1, 2).contiguous().view(batch, tokens, width)


def in_place(x, y):
    scores = x @ y.T
    scores /= x.shape[1] ** 0.5
    scores -= scores.max(dim=-1, keepdim=True).values
    return scores.exp_().div_(scores.sum(-1, keepdim=True))


def written(s, x):
    s[0] = 2.0
    s[:, -1] = x[:, 0]
    return s


def modules(x, s, g):
    norm, layer = nn.LayerNorm(x.shape[1]), nn.Linear(x.shape[1], x.shape[0], bias=False)
    normed = torch.func.functional_call(norm, {"weight": g, "bias": -g}, (x,))
    return torch.func.functional_call(layer, {"weight": x}, (normed,)) + s


UNCONDITIONAL = [
    table,
    gpt_attention,
    in_place,
    written,
    modules,
    lambda s, mask: masked_softmax(s, mask),
    lambda x, s, mask: attention(x, x.sin(), s, blocked=mask | mask.T, bias=s)[0],
    lambda x, s, mask: attention(x, x.sin(), s, blocked=mask)[0],
    lambda x, mask: attention(x, x.sin(), x, blocked=mask[0])[0],
    lambda s, mask: torch.where(mask, 0.0, s + mask.all(0) + 2 * mask.all(1) + 4 * mask.any(0)),
    lambda x, g: 2 - x * g / 3 + torch.add(x, g, alpha=2) - (-x) ** 3 + 2**x,
    lambda x: x.sigmoid() + F.silu(x) + F.relu(x) + x.tanh() + x.erf() + x.abs() + x.expm1(),
    lambda x: F.gelu(x) - 2 * F.gelu(x, approximate="tanh") + F.leaky_relu(x, 0.2),
    lambda x, g: x.clamp(-0.5, 0.5) + torch.maximum(x, g) + torch.min(x, g) + x.clamp(max=0),
    lambda x: F.softplus(x, 2, 1) + F.normalize(x, dim=-1),
    lambda x, y: torch.einsum("id,jd->ij", x, y) + F.linear(x, y, y[:, 0]) + x.mm(y.t()),
    lambda cube, y: torch.einsum("...id,jd", cube, y) + cube @ y.mT,
    lambda cube, g: torch.bmm(cube, cube.mT) @ (cube @ g)[..., None],
    lambda x, s, g: torch.addmm(g, s, x, beta=2, alpha=3) + torch.outer(s.diagonal(), g),
    lambda cube: cube.permute(1, 0, 2).flatten(1).flip(1) + cube.movedim(0, 1).flatten(-2),
    lambda cube: cube.reshape(-1, cube.shape[-1]).cumsum(0),
    lambda cube: cube.flatten(0, 1)[-1] + cube.flatten()[0],
    lambda x, g: g.expand_as(x) + g[None].expand(x.shape[0], -1) + g.repeat(x.shape[0], 1),
    lambda x, h: x.repeat(2, h).sum(0) + x.repeat_interleave(h, 0).sum(),
    lambda even: torch.cat([-even.chunk(2, -1)[1], even.chunk(2, -1)[0]], -1),
    lambda even: torch.stack([even[:, 1::2], even[:, ::2]], -1).flatten(1)[:, 1::2],
    lambda even: sum(even.unflatten(1, (-1, 2)).unbind(-1)),
    lambda x, y: torch.cat([x, y, x[:1]]),
    lambda x, y: torch.cat([x, y])[x.shape[0] :] + torch.cat([y, x])[: y.shape[0]],
    lambda x: x[-1] + x[0, ...] + x[[0, -1]] + x[-1:] + x.narrow(0, 0, 1),
    lambda x, s, order: s[order][:, order] @ x.index_select(0, order),
    lambda cube, order: cube.transpose(1, 2)[0, :, order],
    lambda mask, order: mask[order][:, order] ^ mask,
    lambda s, order: s.gather(1, order.expand_as(s)) + order,
    lambda x: x.sum() + x.mean(0) + x.var(-1, unbiased=False, keepdim=True) + x.norm(dim=0),
    lambda cube: cube.amax((0, 2)) + cube.amin(0).min(1).values + cube.max(),
    lambda x: x.logsumexp(0) + x.log_softmax(1) + F.softmax(x, 0),
    lambda s: s.tril() + 2 * s.triu(1) + 3 * s.tril(-1) + torch.eye(s.shape[0]),
    lambda s: (s + torch.full_like(s, -INF).triu(1)).softmax(-1),
    lambda s: s.masked_fill(torch.ones_like(s).triu(1).bool(), -INF).amax(-1),
    lambda s, mask: torch.where(mask & (s > 0) | (s <= s.T) & ~mask.T, s, 1.0),
    lambda mask: mask.all(0) + mask.any(1),
    lambda mask: mask.sum(0) + (mask == 0).long().cumsum(1) + (mask.sum(1) > 1),
    lambda s, mask: (s.masked_fill(mask, -INF) * 2).isneginf(),
    lambda s, mask: s.masked_fill(mask, -INF).exp() + s.masked_fill(mask, -INF).clamp(min=-1),
    lambda g: torch.diag_embed(g) + g.diag() + torch.arange(g.shape[0], 0, -1),
    lambda x, g: F.layer_norm(x, x.shape[-1:], g, g, 0.1) + F.rms_norm(x, x.shape[-1:], g, 0.1),
    lambda x, y: F.scaled_dot_product_attention(x, y, y.sin(), is_causal=True, scale=0.5),
    lambda x, s: F.scaled_dot_product_attention(x, x, x, attn_mask=s),
    lambda x: x[..., None] * torch.tensor([1.0, -2.0, 0.5]) / torch.sym_sqrt(x.shape[0]),
    lambda x: x * 2 if x.shape[0] > 2 else x if x.shape[1] == 1 else -x,
    lambda x: x[:2].sum(0) + x[-2:].sum(0),
    lambda s, mask: s.masked_fill(mask.all(-1).sum() > 0, -INF).exp(),
    lambda s, mask: s.masked_fill(mask, LOWEST).masked_fill(mask.T, LOWEST).clamp(min=0) * 0,
    lambda order: (order[:, None] - torch.arange(order.shape[0])) ** 2,
    lambda x, s: torch.einsum("ij,jk->ik", s, x).mul_(2) + s @ x,
    lambda cube: (cube[None] * 2).view(-1) + cube.mT.contiguous().mT.reshape(-1),
    lambda wide, h: wide.t().view(h, -1, wide.shape[0]),
    lambda x: x * (x.to(x.dtype) is x) + x * (x.contiguous() is x) + x * (x.float() is x),
]
CONDITIONAL = [
    lambda x: x / x,
    lambda x: x.abs().log() + x.var(0) + x.std(),
    lambda x: x[1:] - x[:-1],
    lambda x: x[:2],
    lambda x: x[2],
    lambda x, m: x[:m] * x[m:].sum(),
    lambda x: x.squeeze(0),
    lambda s, mask: s.masked_fill(mask, -INF).softmax(-1),
    lambda s, mask: s.masked_fill(mask, -INF).amax(-1) + s.masked_fill(mask, -INF).logsumexp(-1),
    lambda x, mask: F.scaled_dot_product_attention(x, x, x, attn_mask=mask),
    lambda x, y: x + y if x.shape[0] == y.shape[0] else 1 / 0,
    lambda x: 1 / x if x.shape[0] > 2 else x,
]


def label(function):
    return f"line {function.__code__.co_firstlineno}"


@pytest.mark.parametrize("function", UNCONDITIONAL, ids=label)
def test_a_formula_is_torch_at_every_size(function):
    result = agrees_with_torch(function)
    assert result.needs == ()
    assert result.fixed_sizes == tuple((k,) for k in result.shape if k.is_Integer and k > 1)


@pytest.mark.parametrize("function", CONDITIONAL, ids=label)
def test_a_formula_is_torch_where_its_needs_hold(function):
    assert agrees_with_torch(function).needs


def swallowed(x):
    try:
        return x / len(x)
    except Exception:
        return x


def stale(x):
    other = x.t().contiguous()
    x += 1
    return other


REFUSED = [
    (lambda x: x / float(x.shape[0]), "Python number"),
    (lambda x: sum(x[k] for k in range(x.shape[0])), "Python number"),
    (lambda x: x * (x.shape[0] in {1024}), "Python number"),
    (lambda x: x * len(str(x.shape[0])), "text"),
    (swallowed, "Python number"),
    (lambda x: sum(x), "tensors"),
    (lambda x: x * x.sum().item(), "value"),
    (lambda x: x if x.sum() > 0 else -x, "value"),
    (lambda x: x.numpy(), "numpy"),
    (lambda x: x.data, "data"),
    (lambda x: repr(x), "prints"),
    (lambda wide, h: wide.view(h, wide.shape[0], -1), "transpose"),
    (lambda x: x.chunk(2)[0], "remainder"),
    (lambda x, y: x + y, "must be equal"),
    (lambda x: x.sub_(x[:, :1]), "in place"),
    (lambda x, g: g.expand_as(x).add_(x), "in place"),
    (stale, "in place"),
    (lambda x: x.half(), "half"),
    (lambda x: x.to(torch.bfloat16), "bfloat16"),
    (lambda x: x.long(), "rounds"),
    (lambda x: torch.exp(x, out=x), "out"),
    (lambda x: x.div(2, rounding_mode="floor"), "rounded"),
    (lambda x: F.dropout(x, 0.1), "random"),
    (lambda x: x * (torch.rand(1) < 2), "random"),
    (lambda x: x.max(0).indices, "position"),
    (lambda s, mask: s.masked_fill(mask, -INF), "−∞"),
    (lambda s, mask: (mask * -INF).isneginf(), "−∞"),
    (lambda s, mask: s[mask], "boolean index"),
    (lambda x: x / 0, "divides by 0"),
    (lambda g: g / 2 ** torch.arange(g.shape[0]), "overflow int64"),
    (lambda g: torch.arange(g.shape[0]) ** 5, "overflow int64"),
    (lambda g: torch.arange(g.shape[0]).mul_(10**15), "overflow int64"),
    (lambda s, mask: s.masked_fill(mask, LOWEST) + mask.T.double() * LOWEST, "overflows"),
    (lambda s, mask: s.masked_fill(mask, LOWEST).float(), "overflows"),
    (lambda s: (torch.einsum("ii->i", s).zero_(), s)[1], "in place"),
    (lambda x: (torch.as_tensor(data=x).mul_(2), x)[1], "in place"),
    (lambda x: x.t().view(-1), "contiguous"),
    (lambda x: x.t().exp().view(-1), "contiguous"),
    (lambda even: even[:, : even.shape[1] // 2].view(-1), "contiguous"),
    (lambda cube: cube.t(), "two axes"),
    (lambda x: x.expand(-1, -1, -1), "broadcast"),
    (lambda x: x.logsumexp(()), "no axis"),
    (lambda mask: mask.clamp(max=True), "boolean"),
    (lambda mask: torch.add(mask, mask, alpha=2), "alpha"),
    (lambda order: F.gelu(order), "floats"),
    (lambda x: torch.arange(2, dtype=torch.bool), "booleans"),
    (lambda x: x * getattr(x.shape[0], "denominator", 2), "Python number"),
    (lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True, scale=0.0), "NaN"),
]


@pytest.mark.parametrize("function, reason", REFUSED, ids=[label(f) for f, _ in REFUSED])
def test_what_has_no_formula_is_refused(function, reason):
    with pytest.raises(NotProved, match=reason):
        run(function)


@pytest.mark.parametrize(
    "function",
    [lambda x: x * 0 if x.shape[0] > 1024 else x, lambda x: x[:1024].sum(0) * 0 + x[:12]],
    ids=label,
)
def test_a_limit_on_a_size_never_gives_the_plain_formula(function):
    result = run(function)
    assert result.needs or result[i, j] != INPUTS["x"][i, j]


def test_math_is_left_as_it_was():
    before = math.sqrt, torch.broadcast_shapes
    run(lambda x: x / math.sqrt(x.shape[0]))
    assert (math.sqrt, torch.broadcast_shapes) == before


def test_an_unknown_is_stored_flat():
    base = sp.IndexedBase("wide", shape=(n, h * d), real=True)
    assert INPUTS["wide"][i, j] == base[i, j]
    assert INPUTS["wide"][i, (a, c)] == base[i, (a - 1) * d + c]
    assert run(lambda wide: 2 * wide)[i, (a, c)] == 2 * base[i, (a - 1) * d + c]


def test_indices_on_a_merged_axis():
    cube, x = INPUTS["cube"], INPUTS["x"]
    merged = run(lambda cube: cube.transpose(0, 1).flatten(1))
    assert merged[i, (a, c)] == cube[a, i, c]
    assert merged[i, (a - 1) * d + c] == cube[a, i, c]
    pairs = run(lambda x: torch.stack([x, -x], -1).flatten(1))
    assert (pairs[i, 2 * j - 1], pairs[i, 2 * j]) == (x[i, j], -x[i, j])
    for tensor, index in ((merged, j), (pairs, j), (x, 0), (x, d + 1), (pairs, (j, 3))):
        with pytest.raises(IndexError):
            tensor[i, index]


def test_an_entry_past_the_axis_has_a_need():
    ones = run(lambda g: torch.ones_like(g))
    assert ones[i] == 1
    assert tuple(ones[i + 1].args[2]) == (i + 1 <= d,)
    assert formula_tensor(lambda i: ones[i], d).needs == ()
    assert formula_tensor(lambda i: ones[i], d + 1).needs


def test_an_index_past_the_axis_refutes_nothing():
    sums = run(lambda s: torch.eye(s.shape[0]).sum(0))
    with pytest.raises(NotProved, match="No counterexample"):
        refute(sums[i], 1)
    assert tuple(run(lambda s: s.sum(0))[i].args[2]) == (i <= n,)


def test_a_formula_does_not_capture_an_index():
    s = INPUTS["s"]
    sums = formula_tensor(lambda i: sp.Sum(s[i, j], (j, 1, n)), n)
    entry = sums[j].args[0]
    assert entry.function.indices[0] == j != entry.variables[0]


def test_numbers_among_the_sizes_are_recorded_and_passed_on():
    assert symbol_tensor("x", 1, 2 * d).fixed_sizes == ((1,),)
    assert symbol_tensor("x", 1, 1).fixed_sizes == ((1, 1),)
    once = trace(lambda x: 1 / x.sum(1), [symbol_tensor("x", n, (2, d))])
    twice = trace(lambda x: -x, [once])
    assert twice.fixed_sizes == ((2,),) and twice.needs == once.needs != ()
    assert isinstance(twice[i], Traced)
    assert formula_tensor(lambda i: twice[i], n).fixed_sizes == ((2,),)


@pytest.mark.parametrize("size", [0, 2.0, True, "n", n - 1, n / 2, sp.Symbol("k"), ()])
def test_a_size_is_a_positive_integer(size):
    with pytest.raises(ValueError, match="positive integer"):
        symbol_tensor("x", size)


def test_align_needs_one_shape():
    left, right = align(INPUTS["x"], 1)
    assert left.args[0].limits == right.args[0].limits and right.args[0].function == 1
    with pytest.raises(NotProved, match="shapes differ"):
        align(INPUTS["x"], INPUTS["y"])


def test_a_tensor_shows_its_formula():
    result = run(lambda x: x.softmax(-1))
    assert r"\sum" in result._repr_latex_() and "shape (n, d)" in repr(result)
