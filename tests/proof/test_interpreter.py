"""`run_on_symbols` computes what torch computes, or refuses."""

import copy
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import numpy as np
import pytest
import sympy as sp
import torch
from torch.nn import functional

from encoder_lib.proof import (
    NotProved,
    opinion,
    prove_equal,
    refute,
    run_on_symbols,
    symbol_matrix,
    time_limit,
)
from encoder_lib.proof.code.confirm import confirm
from encoder_lib.proof.code.scalars import UNARY, exact
from encoder_lib.proof.matrices import computed
from encoder_lib.proof.tensors import formula_tensor, symbol_mask, symbol_permutation, symbol_tensor

X, Y = symbol_matrix("x", 2, 3), symbol_matrix("y", 3, 3)
MASK = torch.tensor([[True, False, False], [False, True, False]])
BYTES = torch.tensor([1, 0, 1], dtype=torch.uint8)
OUTSIDE = torch.zeros(2, 3, dtype=torch.float64)


@pytest.fixture(params=[opinion.switched_off, nullcontext], ids=["alone", "confirmed"])
def either_way(request):
    with request.param():
        yield


def writes_through_a_view(x, y):
    z = torch.zeros_like(y)
    z[:, 0::2], z[1] = x.T, x[0]
    z.T[0].mul_(2)
    return z + y.relu_() + y


def overwrites_a_constant(x, y):
    return torch.tensor([1.0, 2.0, 3.0], dtype=torch.float64).mul_(2).add_(x[0])


def heads(x):
    return x[None, None]


def changes_a_buffer(x, y):
    buffer = np.ones(3)
    scale = torch.from_numpy(buffer)
    before = x * scale
    buffer[0] = 5
    return before + x * scale


def fills_integers(x, y):
    order = torch.empty(2, dtype=torch.long)
    order[0], order[1] = 2, 0
    return y[order]


def updates_rows(x, y):
    x[0] += x[1]
    x *= x
    x -= x[:, :1].clone()
    return x


def stable_softmax(x):
    powers = (x - x.max(-1, keepdim=True).values).exp()
    return powers / powers.sum(-1, keepdim=True)


def tanh_gelu(x):
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def hide(x):
    return x.masked_fill(MASK, -math.inf)


attend = functional.scaled_dot_product_attention

PROGRAMS = {
    "arithmetic": lambda x, y: torch.add(1 - x, -x * x, alpha=3) / (2 + x**2) - 2**x,
    "functions": lambda x, y: x.exp().log() + x.sin() * x.cos() + x.tanh() + x.abs().sqrt(),
    "reciprocals": lambda x, y: (1 + x * x).rsqrt() + 1 / x.exp(),
    "activations": lambda x, y: functional.gelu(x) + x.relu(),
    "products": lambda x, y: torch.addmm(y[0], x, y, beta=2, alpha=3) + y @ x[0] + x[0] @ x[1],
    "linear": lambda x, y: functional.linear(x[None], y, y[0]) + torch.einsum("ij,kj->ik", x, y),
    "reductions": lambda x, y: x.sum(0) + x.mean(1, keepdim=True) + y.sum() + x.cumsum(1),
    "variances": lambda x, y: y.var(0) + y.std(1, correction=0) + y.var(),
    "softmax": lambda x, y: x.softmax(0) + x.masked_fill(MASK, -math.inf).softmax(1),
    "layer norm": lambda x, y: functional.layer_norm(x, (3,), y[0], y[1], eps=1e-3),
    "attention": lambda x, y: functional.scaled_dot_product_attention(
        heads(x), heads(y), heads(y.T.contiguous()), attn_mask=~MASK, scale=0.3
    ),
    "joins": lambda x, y: torch.cat([x, torch.stack([y[2], y[0]]), x.repeat(2, 1).flip(0)]),
    "views": lambda x, y: x.T.reshape(2, 3) + y.diagonal() + y.chunk(3, 1)[1].expand(3, 3)[1:],
    "indexing": lambda x, y: torch.where(MASK, y[[2, 0]], y.index_select(0, torch.tensor([1]))),
    "constants": lambda x, y: x * torch.arange(1, 7, 2.0) @ torch.eye(3).double() * math.pi + MASK,
    "blocks": lambda x, y: torch.block_diag(x, y[0], torch.full((1, 1), 0.5)),
    "in place": writes_through_a_view,
    "in place, constant": overwrites_a_constant,
    "in place, apart": updates_rows,
    "bytes are a mask": lambda x, y: y[BYTES],
    "bytes overflow": lambda x, y: x * (BYTES * 200 + 100) + (BYTES - 2),
    "booleans add as or": lambda x, y: x * (MASK + MASK) + MASK.sum(0, dtype=torch.float64),
    "large integers": lambda x, y: x + torch.full((4,), 2**62).sum(dtype=torch.float64) / 2.0**64,
    "integers filled in": fills_integers,
    "numpy buffer": changes_a_buffer,
    "sign of infinity": lambda x, y: x * ((x * x + 1) * -math.inf).isneginf() + hide(x).sigmoid(),
    "additive mask": lambda x, y: (x + (~MASK).double().log()).softmax(1),
    "beta is zero": lambda x, y: torch.addmm(x * math.inf, x, y, beta=0),
    "zero to the zero": lambda x, y: (0 * x) ** 0 + torch.zeros(3) ** torch.zeros(3) + x**0,
    "all axes": lambda x, y: x + y.sum(()) + y.mean(None) + y.amax() + y.min() + y.var(None),
    "no axes": lambda x, y: x + x[0, 0].sum(0) + x[0, 1].softmax(-1) + x[1, 1].cumsum(0),
    "no entries": lambda x, y: torch.cat([torch.tensor([]), x]) + y[:0].sum() + x[:, :0] @ y[:0],
    "extremes": lambda x, y: x.max(0).values + y.amin(1) + torch.max(x, y[0]) + x.minimum(y[1]),
    "clamps": lambda x, y: x.clamp(-1, 0.5) + x.clamp(1, -1) + x.clamp(max=y[0]) + x.clamp_min(0),
    "logarithms": lambda x, y: x.log_softmax(0) + hide(x).logsumexp(0) + x.exp().log1p(),
    "gates": lambda x, y: x.sigmoid() + functional.silu(x) + x.erf() + x.expm1(),
    "tanh gelu": lambda x, y: functional.gelu(x, approximate="tanh") + tanh_gelu(x),
    "stable softmax": lambda x, y: stable_softmax(x) + stable_softmax(hide(x)),
    "triangles": lambda x, y: y.tril() + y.triu(1) * 2 + y.roll(1, 0).tril_(-1),
    "causal masks": lambda x, y: (
        y.masked_fill(torch.ones(3, 3).tril() == 0, -math.inf).softmax(1)
        + y * torch.ones(3, 3).triu(1).bool()
    ),
    "causal": lambda x, y: attend(heads(x), heads(y), heads(y), is_causal=True),
    "causal, unfused": lambda x, y: attend(x, y, y, is_causal=True),
    "all masked": lambda x, y: attend(heads(x), heads(y), heads(y), MASK & MASK[0]),
    "lookups": lambda x, y: functional.embedding(MASK[0].long(), y)[1:] + x.gather(1, MASK.long()),
    "frequencies": lambda x, y: x * (torch.arange(3.0).double() * (-math.log(1e4) / 6)).exp(),
    "inference mode": lambda x, y: torch.inference_mode()(lambda: x @ y + x.var(False))(),
    "fault under a mask": lambda x, y: torch.where(MASK | True, x, x.log()),
}


@pytest.mark.filterwarnings("ignore:indexing with dtype torch.uint8")
@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_result_is_torchs(program, either_way):
    numbers = (torch.randperm(15, generator=torch.Generator().manual_seed(0)).double() - 6.5) / 4
    point = dict(zip([*X, *Y], (sp.Float(v, 30) for v in numbers.tolist()), strict=True))
    found = run_on_symbols(program, X, Y).xreplace(point)
    expected = program(numbers[:6].view(2, 3), numbers[6:].view(3, 3))
    assert found.rows == (len(expected) if expected.ndim == 1 else expected[..., 0].numel())
    # A few dozen float64 operations on numbers near 1.
    assert list(map(float, found)) == pytest.approx(expected.flatten().tolist(), abs=1e-12)


def caught(x):
    with suppress(Exception):
        if x.sum() > 0:
            return x
    return -x


def on_another_thread(work):
    def program(x):
        with ThreadPoolExecutor(1) as pool, suppress(Exception):
            return x * pool.submit(work, x).result()
        return x

    return program


def copied_in(x):
    buffer = torch.zeros(2, 3, dtype=torch.float64)
    buffer[0] = x[0]
    return x * on_another_thread(lambda _: buffer > 0)(x)


REFUSED = {
    "unknown operation": (lambda x: x.floor(), "does not know"),
    "unknown in place": (lambda x: x.floor_(), "does not know"),
    "unknown option": (lambda x: torch.div(x, 2, rounding_mode="floor"), "does not know"),
    "branch": (lambda x: x if x.sum() > 0 else -x, "does not know"),
    "item": (lambda x: x * x[0, 0].item(), "does not know"),
    "tolist": (lambda x: x if x.tolist()[0][0] > 0 else -x, "reads"),
    "numpy": (lambda x: x * int(x.numpy()[0, 0] > 0), "reads"),
    "rounding to integers": (lambda x: x.long() * 1.0, "turns real numbers"),
    "rounding to truth": (lambda x: x.bool() * 1.0, "turns real numbers"),
    "dropout": (lambda x: functional.dropout(x, 0.5), "random"),
    "inexact float": (lambda x: x * math.sin(1), "no simple exact form"),
    "cancelled divisor": (lambda x: x / x, "cancelled"),
    "cancelled later": (lambda x: x[0] / x[1] * x[1], "cancelled"),
    "root of a negative": (lambda x: x.sqrt() ** 2, "may be negative"),
    "logarithm of a negative": (lambda x: x.log().exp(), "may be negative"),
    "all masked": (lambda x: (x - math.inf).softmax(1), "finite"),
    "uninitialised": (lambda x: torch.empty_like(x), "finite"),
    "no tensor": (lambda x: None, "not a tensor"),
    "an exception": (lambda x: {}[0], "raised KeyError"),
    "shapes": (lambda x: x @ x, "raised RuntimeError"),
    "overlap, column": (lambda x: x.sub_(x[:, :1]), "overlaps"),
    "overlap, row": (lambda x: x.div_(x.exp_()[0].expand(2, 3)), "overlaps"),
    "overlap, shifted": (lambda x: x[:, 1:].copy_(x[:, :2]), "overlaps"),
    "overlap, transposed": (lambda x: x[:, :2].add_(x[:, :2].T), "overlaps"),
    "overlap, product": (lambda x: x[:, :2].addmm_(x[:, :2], x[:, :2]), "overlaps"),
    "overlap, value": (lambda x: x.masked_fill_(MASK, x[0, 0]), "overlaps"),
    "overlap, windows": (lambda x: x[0].unfold(0, 2, 1).mul_(2), "overlaps"),
    "overlap, expanded": (lambda x: x[0].expand(2, 3).add_(x), "overlaps"),
    "out": (lambda x: torch.add(x, 1, out=torch.empty_like(x)), "options"),
    "state": (lambda x: OUTSIDE.add_(x), "did not make"),
    "state in integers": (lambda x: x * BYTES.add_(1), "did not make"),
    "write to numpy": (lambda x: torch.from_numpy(np.ones(3)).add_(x[0]), "NumPy"),
    "length of a range": (lambda x: torch.arange(1, 1.1, 0.1), "shape"),
    "infinity of either sign": (lambda x: (x * -math.inf).isneginf(), "cannot be told"),
    "infinity times zero": (lambda x: (x * x * -math.inf).exp(), "finite"),
    "infinity by division": (lambda x: (-1 / x.abs()).isneginf(), "cannot be told"),
    "infinity in a product": (lambda x: (hide(x) @ torch.eye(3).double()).exp(), "finite"),
    "infinity in a softmax": (lambda x: (-hide(x)).softmax(1)[0, 1:], "finite"),
    "infinities cancel": (lambda x: (hide(x) - hide(x)).exp(), "finite"),
    "wave at infinity": (lambda x: hide(x).sin() * 0, "finite"),
    "division by zero": (lambda x: 1 / (x / 0), "finite"),
    "no freedom": (lambda x: x.var(0, correction=3), "finite"),
    "half": (lambda x: x.half().double(), "rounds to"),
    "half by copy": (lambda x: torch.zeros(2, 3, dtype=torch.bfloat16).copy_(x), "rounds to"),
    "half constants": (lambda x: x * (torch.ones(3).half() * 2048 + 1), "rounds to"),
    "float32 overflows": (lambda x: x * (torch.full((3,), 1e30) * 1e30), "range"),
    "float32 underflows": (lambda x: x * torch.full((3,), 1e-60), "range"),
    "complex": (lambda x: (x * 1j).real, "complex"),
    "lazy sign": (lambda x: torch._neg_view(x), "real ones"),
    "bits": (lambda x: x.view(torch.int64) * 1.0, "does not know"),
    "bits of integers": (lambda x: x * torch.ones(3, dtype=int).view(torch.float64), "not know"),
    "place of a maximum": (lambda x: x[:, x.max(1).indices], "depend on symbols"),
    "place, as a list": (lambda x: x * x.max(1).indices.tolist()[0], "reads"),
    "place, as a result": (lambda x: x.min(1), "by-product"),
    "unset mask": (lambda x: x.masked_fill(torch.empty(3, dtype=torch.bool), 0), "not set"),
    "random order": (lambda x: x[torch.randperm(2)], "random"),
    "text": (lambda x: x * ("nan" in repr(x)), "reads"),
    "format": (lambda x: x * len(f"{x[0, 0]:.1f}"), "reads"),
    "address": (lambda x: x * bool(x.data_ptr()), "reads"),
    "storage": (lambda x: x * x.untyped_storage()[7], "reads"),
    "pickle": (lambda x: x * (pickle.loads(pickle.dumps(x)) > 0), "reads"),
    "deep copy": (copy.deepcopy, "reads"),
    "callback": (lambda x: x.apply_(abs), "reads"),
    "list of tensors": (lambda x: x * torch.tensor([x[0, 0]], dtype=torch.bool), "reads"),
    "caught": (caught, "does not know"),
    "read on a thread": (on_another_thread(lambda x: x > 0), "another thread"),
    "written on a thread": (on_another_thread(lambda x: x.zero_().numel()), "another thread"),
    "copied, then on a thread": (copied_in, "another thread"),
}


@pytest.mark.filterwarnings("ignore:var")
@pytest.mark.parametrize("program, reason", REFUSED.values(), ids=REFUSED)
def test_what_has_no_exact_meaning_is_refused(program, reason):
    with opinion.switched_off(), pytest.raises(NotProved, match=reason):
        run_on_symbols(program, X)
    assert not OUTSIDE.any() and BYTES.tolist() == [1, 0, 1]


@pytest.mark.parametrize("value", [0.5, sp.oo, sp.I, "x", sp.MatrixSymbol("A", 2, 2)])
def test_an_input_is_real_and_exact(value):
    with pytest.raises(NotProved, match="float|finite|real|input|explicit"):
        run_on_symbols(torch.sin, value)


def test_an_input_may_be_any_real_expression():
    i, t = sp.Symbol("i", integer=True), sp.Symbol("t", negative=True)
    inputs = [sp.IndexedBase("s", positive=True)[i], sp.Function("f", positive=True)(t), -t, i**2]
    assert list(run_on_symbols(torch.sqrt, inputs)) == list(map(sp.sqrt, inputs))


def test_a_tensor_kept_from_an_earlier_run_is_no_constant(either_way):
    kept = []
    run_on_symbols(lambda x: kept.append(x) or x, X)
    assert type(kept[0]) is torch.Tensor
    for program in (lambda x: x + kept[0], lambda x: x * (kept[0] > 0)):
        with pytest.raises(NotProved):
            run_on_symbols(program, X)


def test_code_that_never_ends_is_stopped():
    def program(x):
        while True:
            x = x.T

    with time_limit(0.2), pytest.raises(NotProved, match="within"):
        run_on_symbols(program, X)


@pytest.mark.parametrize("name", UNARY)
def test_each_function_of_one_number_is_torchs(name):
    call = tanh_gelu if name == "gelu_tanh" else getattr(torch, name, None)
    for x in map(sp.Rational, ("-3/2", "-1", "0", "3/4")):
        number = (call or getattr(functional, name))(torch.tensor(float(x), dtype=torch.float64))
        assert all(need.func(*need.args) for need in UNARY[name].needs(x)) == number.isfinite()
        if number.isfinite():  # a few roundings of numbers near 1
            assert float(UNARY[name].meaning(x)) == pytest.approx(number.item(), abs=1e-14)


EVERYDAY = {
    "stable softmax": (stable_softmax, lambda x: x.softmax(-1)),
    "masked": (lambda x: stable_softmax(hide(x)), lambda x: hide(x).softmax(-1)),
    "log softmax": (lambda x: x.log_softmax(-1), lambda x: x - x.logsumexp(-1, keepdim=True)),
    "tanh gelu": (tanh_gelu, lambda x: functional.gelu(x, approximate="tanh")),
    "silu": (functional.silu, lambda x: x * x.sigmoid()),
    "clamp": (lambda x: x.clamp(min=0), torch.relu),
    "causal": (
        lambda x: attend(heads(x), heads(x), heads(x), is_causal=True),
        lambda x: attend(x, x, x, torch.ones(2, 2).tril().bool()),
    ),
}


@pytest.mark.parametrize("programs", EVERYDAY.values(), ids=EVERYDAY)
def test_everyday_identities(programs):
    left, right = (run_on_symbols(program, X) for program in programs)
    assert prove_equal(left, right).conditions == ()
    assert refute(left, run_on_symbols(functional.gelu, X))


def test_floats_are_read_as_the_numbers_that_they_round():
    assert exact(1e-5) == sp.Rational(1, 10**5)
    assert exact(1 / 3) == sp.Rational(1, 3)
    assert exact(2 * math.pi) == 2 * sp.pi
    for d in range(1, 40):
        assert exact(math.sqrt(d)) == sp.sqrt(d) == 1 / exact(1 / math.sqrt(d))
    assert exact(1.41421) != sp.sqrt(2)
    with pytest.raises(NotProved):
        exact(math.sqrt(2) + 1e-15)


def test_more_floats_are_read():
    assert exact(math.sqrt(2 / math.pi)) == sp.sqrt(2 / sp.pi)
    assert exact(math.log(10000)) == sp.log(10000) and exact(math.log(50257)) == sp.log(50257)
    assert sp.exp(6 * exact(-math.log(10000) / 6)) == sp.Rational(1, 10000)
    assert exact(8**-0.25) ** -4 == 8
    assert exact(2.0**-40) == sp.Rational(1, 2**40)
    assert exact(0.5 + 2**-24, double=False) == sp.Rational(2**23 + 1, 2**24)


def test_a_float_that_is_only_near_a_simple_number_is_refused():
    draw = random.Random(0)
    near = [1 + 2**-52, 0.1 + 0.2, math.nextafter(1 / 3, 1), math.exp(20), math.e]
    for number in (*near, *(draw.uniform(1, 1000) for _ in range(30))):
        with pytest.raises(NotProved, match="no simple exact form"):
            exact(number)


WRONG = {
    "value": (lambda x: x * (1 + 1e-6), "torch gives"),
    "order": (lambda x: x.flip(0), "torch gives"),
    "shape": (lambda x: x.flatten(), "shape"),
    "nan": (lambda x: x * math.nan, "gives nan"),
    "exception": (lambda x: x[9], "raised IndexError"),
    "count": (lambda x: (x, x), "something else"),
}


@pytest.mark.parametrize("program, reason", WRONG.values(), ids=WRONG)
def test_torch_refuses_a_wrong_formula(program, reason):
    x = symbol_tensor("x", *sp.symbols("n d", integer=True, positive=True))
    for given, formula in ((X, computed(X)), (x, x)):
        confirm(torch.clone, [given], formula)
        with pytest.raises(NotProved, match=reason):
            confirm(program, [given], formula)


def test_torch_tries_sizes_masks_and_orders():
    n, d = sp.symbols("n d", integer=True, positive=True)
    x, mask, order = symbol_tensor("x", n, d), symbol_mask("m", n, d), symbol_permutation("p", n)
    formula = formula_tensor(lambda i, j: x[order[i], j] * mask[i, j] / d, n, d)
    inputs = [x, mask, order, d]
    confirm(lambda x, mask, order, d: x[order] * mask / d, inputs, formula)
    for wrong in (
        lambda x, mask, order, d: x * mask / d,
        lambda x, mask, order, d: x[order] / d,
        lambda x, mask, order, d: x[order] * mask / len(x),
        lambda x, mask, order, d: (x[order] * mask / d).squeeze(),
    ):
        with pytest.raises(NotProved, match="On numbers, at d = "):
            confirm(wrong, inputs, formula)


@pytest.mark.parametrize("x", [X, symbol_tensor("x", 2, 3)], ids=["matrix", "tensor"])
def test_a_write_to_an_input_that_is_given_twice_is_refused(x, either_way):
    run_on_symbols(torch.add, x, x)
    with pytest.raises(NotProved, match="in place"):
        run_on_symbols(lambda a, b: a.mul_(2) + b, x, x)


@pytest.mark.parametrize("scale", [0.0, -1.0])
def test_causal_attention_needs_a_positive_scale(scale, either_way):
    with pytest.raises(NotProved, match="NaN"):
        run_on_symbols(lambda x: attend(*[heads(x)] * 3, is_causal=True, scale=scale), X)


def test_torch_tries_a_branch_that_only_long_inputs_take():
    def code(x):
        weight = torch.arange(x.shape[1]) if x.shape[0] > 512 else None
        return functional.layer_norm(x, x.shape[1:], weight)

    x = symbol_tensor("x", *sp.symbols("n d", integer=True, positive=True))
    with pytest.raises(NotProved, match="layer_norm in a way that torch rejects"):
        run_on_symbols(code, x)


@pytest.mark.parametrize(
    "gated",
    [
        lambda f, x: f(x) if x.shape[0] > 40 else x,
        lambda f, x: torch.where(torch.arange(x.shape[0]) >= 40, f(x), x),
    ],
    ids=["branch", "threshold"],
)
def test_torch_overrules_a_wrong_rule_that_only_long_inputs_meet(gated, monkeypatch):
    x = symbol_tensor("x", sp.Symbol("n", integer=True, positive=True))
    assert run_on_symbols(lambda x: gated(torch.sin, x), x).shape == x.shape
    monkeypatch.setitem(UNARY, "sin", UNARY["cos"])
    with pytest.raises(NotProved, match="n = 4., torch gives"):
        run_on_symbols(lambda x: gated(torch.sin, x), x)


def test_torch_confirms_pieces_of_unequal_length():
    n, m = sp.symbols("n m", integer=True, positive=True)
    inputs = symbol_tensor("x", n), symbol_tensor("y", m)
    joined = run_on_symbols(lambda x, y: torch.cat([x, y]), *inputs)
    with pytest.raises(NotProved, match="torch gives"):
        confirm(lambda x, y: torch.cat([y, x]), inputs, joined)


def test_torch_notices_state_in_python():
    calls = []
    with pytest.raises(NotProved, match="keep state"):
        run_on_symbols(lambda x: calls.append(0) or x * len(calls), X)


def test_a_run_leaves_the_callers_state_alone():
    before = random.getstate(), torch.get_rng_state()
    with torch.autocast("cpu"), torch.inference_mode():
        assert run_on_symbols(lambda x, y: x @ y, X, Y) == X * Y
    assert random.getstate() == before[0] and torch.equal(torch.get_rng_state(), before[1])
    assert torch.is_grad_enabled()
