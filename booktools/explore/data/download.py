"""All that a browser fetches to run the reader's own sentence."""

import json
from pathlib import Path

from booktools.explore.data import characters, layer
from booktools.explore.data.files import File, save, save_tensors
from booktools.web.packages import MODULES
from encoder_lib.pretrained.text import TextEncoder

RUNTIME = MODULES / "onnxruntime-web" / "dist" / "ort-wasm-simd-threaded.wasm"
#: With the scaling off, every layer magnifies an error: 2⁻¹⁶ moves some attention weights by 0.02.
STEP = 2.0**-20


def write(model: TextEncoder, folder: Path, max_tokens: int) -> dict[str, File]:
    tokenizer = {
        "settings": json.loads(model.tokenizer.to_str()),
        "characters": characters.table(model.tokenizer),
    }
    tables = model.embeddings.state_dict()
    tables["positions"] = tables["positions"][:max_tokens]
    # In two files, as some hosts take none of over 25 MB.
    halves = {f"words-{i}": {"words": half} for i, half in enumerate(tables.pop("words").chunk(2))}
    blocks = {f"layer-{i}": block.state_dict() for i, block in enumerate(model.encoder.layers)}
    contents = {
        "tokenizer": json.dumps(tokenizer, ensure_ascii=False).encode(),
        "runtime": RUNTIME.read_bytes(),
        "graph": layer.export(model.encoder.config, dict(blocks["layer-0"]), max_tokens),
    }
    tensors = {"embeddings": tables, **halves, **blocks}
    return {
        **{name: save(folder, name, content) for name, content in contents.items()},
        **{name: save_tensors(folder, name, content, STEP) for name, content in tensors.items()},
    }
