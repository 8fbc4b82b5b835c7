import json
import textwrap

import pytest

HEADER = "import math\nimport torch\nfrom torch import nn\n"
BLOCK = """
class Attention(nn.Module):
    def __init__(self, heads, d_model):
        super().__init__()
        self.heads = heads
        self.q, self.k, self.v, self.o = (nn.Linear(d_model, d_model) for _ in range(4))

    def forward(self, x):
        q, k, v = (
            f(x).unflatten(-1, (self.heads, -1)).transpose(1, 2) for f in (self.q, self.k, self.v)
        )
        scores = q @ k.mT / math.sqrt(q.shape[-1])
        return self.o((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))

class Block(nn.Module):
    def __init__(self, d_model, n_heads, d_ff):
        super().__init__()
        self.attention = Attention(n_heads, d_model)
        self.ff = nn.Sequential(nn.Linear(d_model, d_ff), nn.ReLU(), nn.Linear(d_ff, d_model))
        self.norm1, self.norm2 = nn.LayerNorm(d_model), nn.LayerNorm(d_model)

    def forward(self, x):
        x = self.norm1(x + self.attention(x))
        return self.norm2(x + self.ff(x))
"""


@pytest.fixture
def write(tmp_path):
    """Saves a file in a repository; given a list of cells, a notebook."""
    (tmp_path / ".git").mkdir()

    def write(name, source, header=HEADER):
        if isinstance(source, list):
            cells = [{"cell_type": "code", "source": cell.splitlines(True)} for cell in source]
            words = {"cell_type": "markdown", "source": "# Homework"}
            source = "\ufeff" + json.dumps({"cells": [words, *cells]})
        else:
            source = header + textwrap.dedent(source)
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, encoding="utf-8")
        return path

    return write


@pytest.fixture
def block():
    """The source of a correct attention module and a correct block."""
    return BLOCK
