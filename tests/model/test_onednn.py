"""oneDNN's product: that it is the same function, and that it runs only where it may."""

import itertools
from contextlib import contextmanager
from unittest.mock import Mock

import pytest
import torch
from torch.autograd import forward_ad
from torch.utils.flop_counter import FlopCounterMode

from encoder_lib import EncoderConfig
from encoder_lib.checks.reference import Reference
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target
from encoder_lib.model import onednn
from encoder_lib.model.fused import affine

N = onednn.SHORTEST_SIDE


@pytest.fixture
def on():
    return Target(torch.device("cpu"), torch.float32, fused=True)


@pytest.fixture
def product(monkeypatch):
    """oneDNN's product, watched, on a CPU on which it has won the trial."""
    monkeypatch.setattr(onednn, "wins", lambda threads: True)
    monkeypatch.setattr(onednn, "affine", Mock(wraps=onednn.affine))
    return onednn.affine


@pytest.fixture
def operands(on):
    return on.randn(N, N), on.randn(N, N), on.randn(N)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_computes_the_encoder_from_its_present_weights(on, product, bias, mode):
    config = EncoderConfig(N, 4, N + 3, 1, bias=bias)
    encoder, x, padding = on.encoder(config), on.randn(3, N, N), on.randn(3, N) > 0
    for change in (
        lambda: encoder.layers[0].feed_forward.w1.data.neg_(),
        lambda: encoder.load_state_dict(on.encoder(config).state_dict()),
        lambda: encoder.half().float(),
    ):
        change()
        with mode():
            output = encoder(x, padding=padding)
        assert on.close(
            output, Reference(encoder)(x, padding), steps=STEPS_PER_BLOCK, terms=N
        ).holds
    assert product.call_count == 3 * 4


def test_a_nan_stays_in_its_row(product, operands):
    operands[0][1, 0] = torch.nan
    assert torch.equal(affine(*operands).isnan(), torch.addmm(operands[2], *operands[:2]).isnan())
    assert product.called


@contextmanager
def switched(owner, name, value):
    before = getattr(owner, name)  # monkeypatch cannot restore torch's precision settings
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


SETTINGS = {
    "autocast": lambda: torch.autocast("cpu"),
    "a function mode": torch.overrides.BaseTorchFunctionMode,
    "a dispatch mode": lambda: FlopCounterMode(display=False),
    "switched off": lambda: switched(torch.backends.mkldnn, "enabled", False),
    "less precision": lambda: switched(torch.backends.mkldnn.matmul, "fp32_precision", "bf16"),
    "deterministic": deterministic,
    "the trial lost": lambda: switched(onednn, "wins", lambda threads: False),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_setting_keeps_the_default_product(product, operands, setting):
    with SETTINGS[setting]():
        assert torch.equal(affine(*operands), torch.addmm(operands[2], *operands[:2]))
    assert not product.called
    assert onednn.suits(*operands)


class Subclass(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


OPERANDS = {
    "float64": lambda *tensors: (t.double() for t in tensors),
    "meta": lambda *tensors: (t.to("meta") for t in tensors),
    "few rows": lambda rows, w, b: (rows[1:], w, b),
    "no rows": lambda rows, w, b: (rows[:0], w, b),
    "a batch of rows": lambda rows, w, b: (rows.repeat(N, 1, 1), w, None),
    "sparse rows": lambda rows, w, b: (rows.to_sparse(), w, b),
    "a slice of the columns": lambda rows, w, b: (rows, w.repeat(1, 2)[:, :N], b),
    "a bias that broadcasts": lambda rows, w, b: (rows, w, b[:1]),
    "a subclass": lambda rows, w, b: (rows, w.as_subclass(Subclass), b),
    "a gradient of the rows": lambda rows, w, b: (rows.requires_grad_(), w, b),
    "a gradient of the bias": lambda rows, w, b: (rows, w, b.requires_grad_()),
}


@pytest.mark.parametrize("kind", OPERANDS)
def test_other_operands_keep_the_default_product(product, operands, kind):
    rows, w, b = OPERANDS[kind](*operands)
    assert affine(rows, w, b).shape == rows.shape
    assert not product.called


def with_a_tangent(rows, w, b):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(affine(forward_ad.make_dual(rows, rows), w, b)).primal


TRANSFORMS = {
    "compile": lambda *inputs: torch.compile(affine, backend="eager", fullgraph=True)(*inputs),
    "jit.trace": lambda *inputs: torch.jit.trace(affine, inputs, check_trace=False)(*inputs),
    "vmap": lambda rows, w, b: torch.vmap(affine, (0, None, None))(rows[None], w, b)[0],
    "forward mode": with_a_tangent,
}


@pytest.mark.filterwarnings("ignore:`torch.jit")
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_transform_sees_the_default_product(on, product, operands, transform):
    rows, w, b = operands
    with torch.no_grad():
        assert on.close(TRANSFORMS[transform](*operands), rows @ w + b, steps=2, terms=N).holds
    assert not product.called


def test_an_export_holds_the_default_product(on, product):
    encoder = on.encoder(EncoderConfig(N, 4, N, 1))
    with torch.no_grad():
        graph = str(torch.export.export(encoder, (on.randn(1, N, N),)).graph)
    assert "addmm" in graph and not product.called


@pytest.mark.parametrize(
    ("default", "rival", "cores", "wins"),
    [
        pytest.param([10, 11], [9], 2, True, id="faster"),
        pytest.param([10], [90, 9, 9], 2, True, id="a slow start"),
        pytest.param([10], [11], 2, False, id="slower"),
        pytest.param([30, 30, 10], [12], 2, False, id="noise"),
        pytest.param([10], [9], 1, False, id="a busy machine"),
    ],
)
def test_the_trial_goes_by_the_clock(default, rival, cores, wins, monkeypatch):
    times = {torch.addmm: itertools.cycle(default), onednn.affine: itertools.cycle(rival)}
    monkeypatch.setattr(onednn, "timeit", lambda call, number: next(times[call.func]))
    monkeypatch.setattr(onednn, "perf_counter", itertools.count().__next__)
    monkeypatch.setattr(onednn, "process_time", itertools.count(step=cores).__next__)
    assert onednn.wins.__wrapped__(threads=2) is wins


def test_the_trial_runs_the_product_and_draws_no_random_number(monkeypatch):
    monkeypatch.setattr(onednn, "affine", Mock(wraps=onednn.affine))
    state = torch.get_rng_state()
    onednn.wins.__wrapped__(1)
    assert onednn.affine.call_count == 9 and torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("library", [None, Mock(**{"_linear_pointwise.side_effect": RuntimeError})])
def test_a_missing_or_failing_product_loses_the_trial(library, monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", library)
    assert not onednn.wins.__wrapped__(1)
