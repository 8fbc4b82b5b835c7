"""The ready-made sentences, whose numbers the page shows with no model."""

from copy import deepcopy
from itertools import product
from pathlib import Path

import torch

from booktools.explore.data.files import File, save_tensors
from booktools.explore.data.layer import Layer
from encoder_lib import layer_norm
from encoder_lib.pretrained.text import TextEncoder

#: Far below the third decimal, which the page prints.
STEP = 2.0**-16
SENTENCES = (
    "The animal didn't cross the street because it was too tired",
    "The animal didn't cross the street because it was too wide",
    "The dog chased the cat",
    "The cat chased the dog",
    "Transformers tokenize unbelievably well",
)
SWITCH = (True, False)


def write_runs(model: TextEncoder, folder: Path) -> dict[str, File]:
    """A run for each sentence and setting. "2-10" is sentence 2, with positions and no scaling."""
    model, layer = deepcopy(model).double(), Layer(model.encoder.config)
    runs = {}
    for (number, text), positions, scaling in product(enumerate(SENTENCES), SWITCH, SWITCH):
        key = f"{number}-{positions:d}{scaling:d}"
        runs[key] = write_run(model, layer, folder, key, text, positions, scaling)
    return runs


def write_run(
    model: TextEncoder,
    layer: Layer,
    folder: Path,
    key: str,
    text: str,
    positions: bool,
    scaling: bool,
) -> File:
    """A file for each layer, and one that names them and holds what the page shows first."""
    tables, [ids] = model.embeddings, model.ids(text)[0]
    assert tables.segments is not None
    parts = {
        "words": tables.words[ids],
        "positions": tables.positions[: len(ids)] * positions,
        "segment": tables.segments[0],
    }
    total = parts["words"] + parts["segment"] + parts["positions"]
    parts["input"] = x = layer_norm(total, tables.gamma, tables.beta, tables.eps)
    layers = []
    for i, block in enumerate(model.encoder.layers):
        trace = layer(x, torch.tensor(scaling), block.state_dict())
        parts[f"weights.{i}"] = trace.pop("weights")
        layers.append(save_tensors(folder, f"run-{key}-layer-{i}", {"input": x, **trace}, STEP))
        x = trace["output"]
    notes = {"tokens": model.tokens(text), "ids": ids.tolist(), "layers": layers}
    return save_tensors(folder, f"run-{key}", parts | {"output": x}, STEP, **notes)


def write_norms(model: TextEncoder, folder: Path) -> File:
    """Every LayerNorm's γ and β, under the names that a `state_dict` gives them."""
    norms = {name: value for name, value in model.encoder.state_dict().items() if ".norm" in name}
    first = {"embeddings.weight": model.embeddings.gamma, "embeddings.bias": model.embeddings.beta}
    return save_tensors(folder, "norms", first | norms, STEP)
