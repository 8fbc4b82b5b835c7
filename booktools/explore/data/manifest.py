"""All of the explorer's files, and `manifest.json`, which names them."""

import json
from pathlib import Path

from booktools.explore.data import download, ready
from booktools.web import packages
from encoder_lib.pretrained.hub import TEXT_MODEL
from encoder_lib.pretrained.text import TextEncoder

MAX_TOKENS = 64
#: A longer text is refused uncounted: ten times as many can take the tokenizer seconds.
MAX_CHARACTERS = 10_000


def write(model: TextEncoder, folder: Path) -> None:
    folder.mkdir()
    config = model.encoder.config
    files = download.write(model, folder, MAX_TOKENS) if packages.present() else {}
    manifest = {
        "model": TEXT_MODEL,
        "layers": config.n_layers,
        "heads": config.n_heads,
        "dModel": config.d_model,
        "dK": config.d_model // config.n_heads,
        "dFF": config.d_ff,
        "eps": config.eps,
        "maxTokens": MAX_TOKENS,
        "maxCharacters": MAX_CHARACTERS,
        "ready": ready.SENTENCES,
        "runs": ready.write_runs(model, folder),
        "norms": ready.write_norms(model, folder),
        "download": files or None,
        "bytes": sum(file["bytes"] for file in files.values()),
    }
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
