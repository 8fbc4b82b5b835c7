"""What `examine` costs, beside one call of the model. Each model gets a fresh process."""

import sys
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch

from encoder_lib.diagnose import examine

MODELS = {
    "BERT with 2 blocks of width 48": {
        "hidden_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "intermediate_size": 80,
        "vocab_size": 1000,
    },
    "BERT-base": {},
}


def cost(name: str) -> tuple[float, float, int]:
    """Seconds for a call on 128 tokens and for `examine`, and the process's peak bytes."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, name).result()


def _measure(name: str) -> tuple[float, float, int]:
    from transformers import BertConfig, BertModel

    model, ids = BertModel(BertConfig(**MODELS[name])).eval(), torch.randint(1000, (1, 128))
    with torch.no_grad():
        call = min(timeit.repeat(lambda: model(ids), number=1, repeat=5))
    start = timeit.default_timer()
    report = examine(model)
    seconds = timeit.default_timer() - start
    if report.verdict != "variant":
        raise SystemExit(str(report))
    return call, seconds, _peak_bytes()


def _peak_bytes() -> int:
    if sys.platform == "win32":  # which has no `resource`
        return 0
    from resource import RUSAGE_SELF, getrusage

    return getrusage(RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
