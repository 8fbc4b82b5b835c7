"""The export to ONNX, run in ONNX Runtime and held against the encoder."""

import re
from pathlib import Path

import onnxruntime
import pytest
import torch

from encoder_lib import EncoderConfig
from encoder_lib.checks.target import STEPS_PER_BLOCK, Target

PAGE = Path(__file__).parents[2] / "docs" / "export.md"

pytestmark = pytest.mark.filterwarnings("ignore:.*(LeafSpec|The axis name)")  # the exporter's own


@pytest.fixture
def on(monkeypatch):
    monkeypatch.setattr("jaxtyping.config.jaxtyping_disable", True)  # the tests' own shape checks
    return Target(torch.device("cpu"), torch.float32, fused=True)


def agree(on, exported, expected):
    return on.close(exported, expected, steps=2 * STEPS_PER_BLOCK, terms=32).holds


def test_the_page_exports_the_encoder_and_its_trace(on, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    page = {}
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)), page)
    trace = page["encoder"].trace(page["x"], padding=page["padding"])
    assert agree(on, page["output"], trace["output"])
    assert agree(on, page["weights"], trace["layers.0.weights"])
    outputs = onnxruntime.InferenceSession("trace.onnx").run(list(trace), page["inputs"])
    assert all(agree(on, *pair) for pair in zip(outputs, trace.values(), strict=True))


@pytest.mark.parametrize(
    ("fused", "options", "names"),
    [
        (True, {"activation": "gelu", "bias": False}, ["x"]),
        (True, {"norm_first": True, "final_norm": True, "eps": 0}, ["x", "padding", "position"]),
        (False, {"activation": "gelu_tanh", "final_norm": True}, ["x", "padding", "position"]),
    ],
)
def test_one_file_serves_every_batch_length_and_mask(on, fused, options, names):
    def inputs(batch, tokens):
        x, position = on.randn(2, batch, tokens, 8)
        padding = on.randn(batch, tokens) > 0.5
        padding[2:3] = True
        if "padding" in names:
            x[padding] = position[padding] = torch.nan
        given = {"x": x, "padding": padding, "position": position}
        return {name: given[name] for name in names}

    encoder = on.encoder(EncoderConfig(8, 2, 12, 2, **options))
    encoder.fused = fused
    example = {name: torch.zeros_like(value) for name, value in inputs(2, 5).items()}
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    program = torch.onnx.export(encoder, (), kwargs=example, dynamic_shapes=axes)
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    for shape in ((1, 1), (1, 6), (4, 1), (5, 40)):
        given = inputs(*shape)
        [output] = session.run(None, {name: value.numpy() for name, value in given.items()})
        assert agree(on, output, encoder(**given))
        assert "padding" not in given or not output[given["padding"].numpy()].any()
