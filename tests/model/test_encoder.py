"""`Encoder`, on both of its paths."""

import copy
import dataclasses
import io
import itertools
import json
import math
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from encoder_lib import Encoder, EncoderConfig, attention, shift_matrix, sinusoidal_encoding
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target
from encoder_lib.model import packing

SMALL = EncoderConfig(8, 2, 12, 2)
PADDING = torch.tensor([[0, 0, 0, 0], [0, 0, 1, 1], [1, 1, 1, 1]]).bool()


@pytest.fixture(params=[False, True], ids=["readable", "fused"])
def on(request):
    return Target(torch.device("cpu"), torch.float64, fused=request.param)


def assert_close(ours, expected):
    torch.testing.assert_close(ours, expected, rtol=1e-10, atol=1e-10)


def test_the_default_is_the_papers_base_model_on_the_fused_path():
    with torch.device("meta"):
        encoder = Encoder(EncoderConfig())
    assert encoder.fused and sum(p.numel() for p in encoder.parameters()) == 6 * 3_152_384


def test_a_sentence_of_pure_padding_harms_nothing(on):
    encoder, x = on.encoder(SMALL), on.randn(3, 4, 8).requires_grad_()
    output = encoder(x, padding=PADDING)
    output.square().sum().backward()
    assert not output[PADDING].any()
    assert not encoder.trace(x, padding=PADDING)["layers.0.weights"][2].any()
    assert all(t.grad.isfinite().all() for t in (x, *encoder.parameters()))
    assert_close(output[:2], encoder(x[:2], padding=PADDING[:2]))


@pytest.mark.parametrize("junk", [math.nan, math.inf, 1e300])
def test_what_lies_under_padding_has_no_effect(on, junk):
    encoder, x, position = on.encoder(SMALL), on.randn(3, 4, 8), on.randn(3, 4, 8)
    dirty = [t.masked_fill(PADDING[..., None], junk) for t in (x, position)]
    output = encoder(dirty[0], padding=PADDING, position=dirty[1])
    output.sum().backward()
    assert torch.equal(output, encoder(x, padding=PADDING, position=position))
    assert all(p.grad.isfinite().all() for p in encoder.parameters())


@pytest.mark.parametrize(
    "options",
    [
        {"eps": 0, "norm_first": True},
        {"eps": 0, "bias": False},
        {"eps": 0, "final_norm": True},
        {"eps": 1e-50, "norm_first": True},  # 0 in float32
        {"eps": 1e-30, "norm_first": True},  # its power −3/2 overflows in a gradient
        {"final_norm": torch.nn.RMSNorm(8, eps=0), "bias": False},
    ],
    ids=str,
)
@pytest.mark.parametrize("path", ["readable", "fused", "fused, keeping every row"])
@pytest.mark.parametrize("sentences", [slice(3), slice(2, 3)], ids=["mixed", "only padding"])
def test_padding_makes_no_nan_in_a_norm_without_eps(options, path, sentences, monkeypatch):
    on = Target(torch.device("cpu"), torch.float32, fused=path != "readable")
    if path == "fused, keeping every row":  # as when compiled or exported
        monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    encoder, padding = on.encoder(dataclasses.replace(SMALL, **options)), PADDING[sentences]
    x, upstream = on.randn(2, *padding.shape, 8)
    inputs = x.requires_grad_(), *encoder.parameters()
    output, alone = encoder(x, padding=padding), torch.zeros_like(x)
    for i, real in enumerate(~padding):
        alone[i, real] = encoder(x[i, real][None])[0]
    ours, expected = (
        torch.cat([t.flatten() for t in (y, *torch.autograd.grad(y, inputs, upstream))]).detach()
        for y in (output, alone)
    )
    assert on.close(ours, expected, steps=4 * STEPS_PER_BLOCK, terms=12).holds
    assert all(t.isfinite().all() for t in encoder.trace(x, padding=padding).values())


def test_a_sentence_is_the_same_alone_and_anywhere_in_a_batch(on):
    encoder, x = on.encoder(SMALL), on.randn(3, 4, 8)
    for place in range(3):
        assert_close(encoder(x.roll(place, 0))[place], encoder(x[:1])[0])


def test_scores_are_divided_by_the_root_of_one_heads_width(on):
    encoder = on.use(Encoder(EncoderConfig(8, 2, 4, 1, bias=False)).double().eval())
    block, outputs = encoder.layers[0], []
    with torch.no_grad():
        block.attention.w_qkv.copy_(torch.eye(8).repeat(1, 3))
        block.attention.w_o.copy_(torch.eye(8))
    block.attention.register_forward_hook(lambda *call: outputs.append(call[-1].clone()))
    x = torch.zeros(1, 2, 8, dtype=torch.float64)
    x[0, 0, :2] = 1  # raw scores 2 and 0; the output's first entry is the first weight
    encoder(x)
    assert outputs[0].flatten()[0].item() == pytest.approx(0.731, abs=5e-4)


@pytest.mark.parametrize("place", ["dropout", "attention_dropout", "activation_dropout"])
def test_dropout_acts_in_training_alone(on, place):
    encoder = on.encoder(dataclasses.replace(SMALL, **{"dropout": 0.0, place: 0.5}))
    x = on.randn(2, 4, 8)
    assert torch.equal(encoder(x), encoder(x))
    assert not torch.equal(encoder.train()(x), encoder(x))


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("padding", [None, PADDING], ids=["full", "padded"])
@pytest.mark.parametrize("every_row", [False, True])
def test_attention_dropout_is_the_same_on_a_device_that_lacks_it(
    frozen, padding, every_row, monkeypatch
):
    on = Target(torch.device("cpu"), torch.float64, fused=True)
    encoder = on.encoder(dataclasses.replace(SMALL, dropout=0.0, attention_dropout=0.5))
    x, upstream = on.randn(2, 3, 4, 8)
    parameters = list(encoder.train().requires_grad_(not frozen).parameters())

    def step():
        torch.manual_seed(0)
        output = encoder(x, padding=padding)
        return output, () if frozen else torch.autograd.grad(output, parameters, upstream)

    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: every_row)
    expected = step()
    refusing = Mock(side_effect=NotImplementedError("MPS does not support dropout"))
    monkeypatch.setattr(packing, "scaled_dot_product_attention", refusing)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    assert_close(step(), expected)


def test_the_layers_of_a_fresh_stack_differ():
    first, second = Encoder(SMALL).layers
    pairs = zip(first.parameters(), second.parameters(), strict=True)
    assert all(not torch.equal(a, b) for a, b in pairs if a.ndim == 2)


def test_position_reaches_the_queries_and_keys_of_every_layer_but_no_value(on):
    encoder, x, position = on.encoder(SMALL), on.randn(1, 3, 8), on.randn(3, 8)
    trace = encoder.trace(x, position=position)
    for i, block in enumerate(encoder.layers):
        rows, w, b = trace[f"layers.{i}.input"][0], block.attention.w_qkv, block.attention.b_qkv
        located, plain = (rows + position) @ w + b, rows @ w + b
        head_0 = attention(located[:, :4], located[:, 8:12], plain[:, 16:20])[0]
        assert_close(trace[f"layers.{i}.heads"][0, 0], head_0)
    assert_close(encoder(x, position=position), trace["output"])


@settings(max_examples=60)
@given(
    config=st.builds(
        EncoderConfig,
        st.sampled_from([6, 12]),
        st.sampled_from([1, 2, 3, 6]),
        st.integers(1, 7),
        st.integers(1, 2),
        activation=st.sampled_from(["relu", "gelu", "gelu_tanh", torch.tanh]),
        norm_first=st.booleans(),
        final_norm=st.booleans(),
        bias=st.booleans(),
    ),
    shape=st.tuples(st.integers(0, 4), st.integers(0, 5)),
    threshold=st.sampled_from([None, -9.0, -0.5, 0.5, 9.0]),
    position_axes=st.integers(0, 3),
)
def test_the_two_paths_agree_with_their_gradients(config, shape, threshold, position_axes):
    on = Target(torch.device("cpu"), torch.float64)
    encoder, shape = on.encoder(config), (*shape, config.d_model)
    x, upstream = on.randn(*shape).requires_grad_(), on.randn(*shape)
    padding = None if threshold is None else on.randn(*shape[:2]) > threshold
    position = on.randn(*shape[-position_axes:]).requires_grad_() if position_axes else None
    inputs = [t for t in (x, position, *encoder.parameters()) if t is not None]
    before, results = x.detach().clone(), []
    for encoder.fused in (False, True):
        output = encoder(x, padding=padding, position=position)
        gradients = torch.autograd.grad(output, inputs, upstream, materialize_grads=True)
        with torch.no_grad():
            results.append([output, encoder(x, padding=padding, position=position), *gradients])
    assert results[0][0].shape == shape and torch.equal(x, before)
    assert_close(results[1], results[0])


def test_large_float16_activations_do_not_overflow(on):
    half = Target(on.device, torch.float16)
    encoder, x = on.use(half.encoder(SMALL)), 1000 * half.randn(3, 4, 8)
    output = encoder(x, padding=PADDING)
    expected = encoder.double()(x.double(), padding=PADDING)
    assert half.close(output, expected, steps=2 * STEPS_PER_BLOCK, terms=12).holds


def test_no_tensor_is_made_on_the_wrong_device(on):
    encoder, x = on.encoder(SMALL).to("meta"), on.randn(3, 4, 8).to("meta")
    position = sinusoidal_encoding(4, 8, dtype=x.dtype, device="meta")
    options = {"padding": PADDING.to("meta"), "position": position}
    outputs = [encoder(x, **options), *encoder.trace(x, **options).values()]
    outputs += [*attention(x, x, x, blocked=x[..., :4] > 0), shift_matrix(1, 8, device="meta")]
    assert all(output.is_meta for output in outputs)


def test_a_default_device_elsewhere_changes_nothing(on):
    encoder, x = on.encoder(SMALL), on.randn(3, 4, 8)
    with torch.device("meta"):
        output = encoder(x, padding=PADDING)
    assert torch.equal(output, encoder(x, padding=PADDING))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("gradients", [False, True])
def test_autocast(on, dtype, norm_first, gradients):
    encoder = on.encoder(dataclasses.replace(SMALL, norm_first=norm_first)).float()
    x = on.randn(3, 4, 8).float()
    with torch.autocast("cpu", dtype), torch.set_grad_enabled(gradients):
        output = encoder(x, padding=PADDING, position=x[0])
    expected = encoder(x, padding=PADDING, position=x[0])
    assert output.dtype == torch.float32
    assert Target(on.device, dtype).close(output, expected, steps=2 * STEPS_PER_BLOCK).holds


@pytest.mark.parametrize("narrow", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("padding", [None, PADDING], ids=["full", "padded"])
def test_under_autocast_the_output_has_the_dtype_of_x(on, narrow, norm_first, padding):
    config = dataclasses.replace(SMALL, n_layers=1, norm_first=norm_first, bias=not norm_first)
    dtypes = torch.float32, torch.bfloat16, torch.float16
    for of_encoder, of_x, of_position in itertools.product(dtypes, repeat=3):
        encoder, x = on.encoder(config).to(of_encoder), on.randn(3, 4, 8).to(of_x).requires_grad_()
        options = {"padding": padding, "position": on.randn(4, 8).to(of_position)}
        with torch.autocast("cpu", narrow):
            output, traced = encoder(x, **options), encoder.trace(x, **options)["output"]
        output.square().sum().backward()
        assert output.dtype == traced.dtype == of_x
        assert all(t.grad.isfinite().all() for t in (x, *encoder.parameters()))
        coarsest = Target(on.device, torch.bfloat16)
        assert coarsest.close(output, traced, steps=STEPS_PER_BLOCK).holds


def test_it_compiles_to_one_graph(on, monkeypatch):
    monkeypatch.setattr("jaxtyping.config.jaxtyping_disable", True)  # the tests' own shape checks
    encoder, x = on.encoder(dataclasses.replace(SMALL, n_layers=1)), on.randn(3, 4, 8)
    compiled = torch.compile(encoder, backend="aot_eager", fullgraph=True)  # needs no C++ compiler
    assert_close(compiled(x, padding=PADDING), encoder(x, padding=PADDING))


def test_a_deep_copy_is_equal_and_separate(on):
    encoder, x = on.encoder(SMALL), on.randn(2, 4, 8)
    twin, expected = copy.deepcopy(encoder), encoder(x)
    on.randomise(encoder)
    assert torch.equal(twin(x), expected) and not torch.equal(encoder(x), expected)


def test_a_config_and_a_state_dict_survive_a_round_trip(on):
    encoder, x, file = on.encoder(SMALL), on.randn(2, 4, 8), io.BytesIO()
    torch.save(encoder.state_dict(), file)
    file.seek(0)
    restored = on.encoder(EncoderConfig(**json.loads(json.dumps(dataclasses.asdict(SMALL)))))
    restored.load_state_dict(torch.load(file))
    assert torch.equal(restored(x), encoder(x))


def test_what_format_1_stored_still_opens(on):
    stored = json.loads((Path(__file__).parent / "stored-1.json").read_text(encoding="utf-8"))
    encoder = on.encoder(EncoderConfig(**stored["config"]))
    x, output = (torch.tensor(stored[name], dtype=torch.float64) for name in ("x", "output"))
    state = {name: torch.tensor(value, dtype=x.dtype) for name, value in stored["state"].items()}
    encoder.load_state_dict(state)
    assert_close(encoder(x), output)


X = torch.ones(3, 4, 8)


@pytest.mark.parametrize(
    ("x", "options", "error", "cause"),
    [
        (X, {"padding": PADDING.long()}, TypeError, r"padding=\(attention_mask == 0\)"),
        (X, {"padding": PADDING.float()}, TypeError, "must be boolean"),
        (X, {"padding": PADDING.T}, ValueError, r"\(4, 3\).*\(3, 4\)"),
        (X, {"padding": PADDING[:, :2]}, ValueError, r"\(3, 2\).*\(3, 4\)"),
        (X, {"position": X[:, :2]}, ValueError, r"position has shape \(3, 2, 8\)"),
        (X, {"position": X[..., :1]}, ValueError, "last axis must be d_model = 8"),
        (X[0], {}, ValueError, r"x has shape \(4, 8\)"),
        (X[..., :6], {}, ValueError, "d_model = 8"),
        (X.double(), {}, TypeError, "float64 and the encoder torch.float32"),
        (X.tolist(), {}, TypeError, "x is of type list"),
    ],
)
@pytest.mark.parametrize("method", ["forward", "trace"])
def test_bad_input_names_its_cause(method, x, options, error, cause):
    with pytest.raises(error, match=cause):
        getattr(Encoder(SMALL), method)(x, **options)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"n_heads": 7}, ValueError, "multiple of n_heads"),
        ({"n_layers": 0}, ValueError, "n_layers is 0"),
        ({"d_ff": 2.5}, TypeError, "d_ff is 2.5"),
        ({"dropout": 1.5}, ValueError, "at most 1"),
        ({"activation": "swish"}, ValueError, "'relu', 'gelu'"),
        ({"norm_first": "no"}, TypeError, "True or False"),
    ],
)
def test_a_bad_option_names_its_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        EncoderConfig(**options)


def test_a_trace_past_the_limit_is_refused_before_it_is_allocated():
    x = torch.ones(1, 1, 8).expand(1, 10**6, 8)
    with pytest.raises(ValueError, match="the limit is 536,870,912"):
        Encoder(SMALL).trace(x)
