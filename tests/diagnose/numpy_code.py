"""Each part in NumPy, and the edits that make each mistake. Importing this needs no torch."""

import linecache

from encoder_lib.diagnose import diagnose

HEAD = """import numpy as np

def softmax(s, axis=-1):
    e = np.exp(s - s.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)
"""

RIGHT = {
    "attention": """
def attention(q, k, v):
    scores = q @ k.mT / np.sqrt(q.shape[-1])
    weights = softmax(scores)
    return weights @ v
""",
    "masked_attention": """
def masked_attention(q, k, v, padding):
    scores = q @ k.mT / np.sqrt(q.shape[-1])
    scores = np.where(padding[:, None], -np.inf, scores)
    weights = softmax(scores)
    return weights @ v
""",
    "multi_head": """
def multi_head(x, w_q, w_k, w_v, w_o, h):
    b, t, d = x.shape
    q, k, v = x @ w_q, x @ w_k, x @ w_v
    q, k, v = [y.reshape(b, t, h, -1).swapaxes(1, 2) for y in (q, k, v)]
    scores = q @ k.mT / np.sqrt(d // h)
    z = softmax(scores) @ v
    z = z.swapaxes(1, 2).reshape(b, t, d)
    return z @ w_o
""",
    "positional_encoding": """
def positional_encoding(length, d):
    column = np.arange(d)
    exponent = column // 2 * 2 / d
    angles = np.arange(length)[:, None] / 10000**exponent
    return np.where(column % 2, np.cos(angles), np.sin(angles))
""",
    "layer_norm": """
def layer_norm(x, weight, bias, eps):
    mean = x.mean(-1, keepdims=True)
    variance = np.var(x, -1, keepdims=True)
    normalised = (x - mean) / np.sqrt(variance + eps)
    return weight * normalised + bias
""",
    "feed_forward": """
def feed_forward(x, w1, b1, w2, b2):
    hidden = np.maximum(x @ w1 + b1, 0)
    return np.matmul(hidden, w2) + b2
""",
    "encoder_block": """
def encoder_block(x, attend, feed_forward, norm1, norm2):
    y = norm1(x + attend(x))
    return norm2(y + feed_forward(y))
""",
}

SCALE, WEIGHTS = " / np.sqrt(q.shape[-1])", "weights = softmax(scores)"
CAUSAL = f"scores = np.where(np.tri(q.shape[1]), scores, -np.inf)\n    {WEIGHTS}"
HIDE = "np.where(padding[:, None], -np.inf, scores)"
SPLIT, MERGE = "y.reshape(b, t, h, -1).swapaxes(1, 2)", "z.swapaxes(1, 2)"
PROJECT, EXPONENT = "x @ w_q, x @ w_k, x @ w_v", "column // 2 * 2 / d"
FIRST, SECOND = "norm1(x + attend(x))", "norm2(y + feed_forward(y))"
RMS = {"np.var(x,": "np.mean(x**2,", "(x - mean)": "x"}

# part → the ids expected ("?" is wrong with no name) → the edits
EDITS = {
    "attention": {
        "no-scale": {SCALE: ""},
        "scale-by-d-k": {SCALE: " / q.shape[-1]"},
        "scale-multiplied": {" / np.sqrt": " * np.sqrt"},
        "scale-by-d-v": {"q.shape": "v.shape"},
        "scale-after-softmax": {SCALE: "", WEIGHTS: WEIGHTS + SCALE},
        "softmax-over-queries": {"(scores)": "(scores, 1)"},
        "softmax-over-leading-axis": {"(scores)": "(scores, 0)"},
        "softmax-missing": {"softmax(scores)": "scores"},
        "queries-and-keys-swapped": {"q @ k.mT": "k @ q.mT"},
        "attends-across-batch": {
            "q @ k.mT": 'np.einsum("atd,btd->tab", q, k)',
            "weights @ v": 'np.einsum("tab,btd->atd", weights, v)',
        },
        "causal": {WEIGHTS: CAUSAL},
        "softmax-overflows": {"s - s.max(axis, keepdims=True)": "s"},
        "softmax-shift-shared": {"s.max(axis, keepdims=True)": "s.max()"},
        "changes-its-input": {SCALE: "", "scores = ": "q /= np.sqrt(q.shape[-1])\n    scores = "},
        "fails-on-one": {"weights @ v": "np.squeeze(weights @ v)"},
        "?": {"(scores)": "(np.clip(scores, -6, 6))"},
    },
    "masked_attention": {
        "mask-inverted": {"(padding": "(~padding"},
        "mask-on-queries": {"[:, None]": "[:, :, None]"},
        "mask-ignored": {HIDE: "scores"},
        "mask-fill-zero": {"-np.inf": "0"},
        "mask-after-softmax": {HIDE: "scores", WEIGHTS: f"{WEIGHTS} * ~padding[:, None]"},
        "mask-added": {HIDE: "scores + padding[:, None]"},
        "mask-fill-small": {"-np.inf": "-100"},
        "causal": {WEIGHTS: CAUSAL},
        "mask-ignored causal": {HIDE: "scores", WEIGHTS: CAUSAL},
    },
    "multi_head": {
        "scale-by-d-model": {"d // h": "d"},
        "heads-split-without-transpose": {SPLIT: "y.reshape(b, h, t, -1)"},
        "heads-merged-without-transpose": {MERGE: "z"},
        "attends-across-heads": {SPLIT: "y.reshape(b, t, h, -1)", MERGE: "z"},
        "output-projection-missing": {"z @ w_o": "z"},
        "projection-reused": {"x @ w_v": "x @ w_k"},
        "weights-transposed": {PROJECT: "x @ w_q.T, x @ w_k.T, x @ w_v.T", "@ w_o": "@ w_o.T"},
        "split-before-projection": {
            PROJECT: "[x.reshape(b, t, h, -1) @ w[: d // h, : d // h] for w in (w_q, w_k, w_v)]"
        },
        "causal": {"(scores)": "(scores - 1e9 * np.triu(np.ones((t, t)), 1))"},
    },
    "positional_encoding": {
        "exponent-doubled": {"* 2 /": "* 4 /"},
        "exponent-halved": {"* 2 /": "/"},
        "exponent-per-column": {EXPONENT: "column / d"},
        "exponent-floored": {"/ d": "// d"},
        "exponent-sign": {"/ 10000": "* 10000"},
        "sine-and-cosine-swapped": {"column % 2": "column % 2 == 0"},
        "split-layout": {"column // 2": "column % (d // 2)", "column % 2": "column >= d // 2"},
        "positions-from-one": {"(length)": "(1, length + 1)"},
        "?": {"10000": "1000"},
    },
    "layer_norm": {
        "eps-outside-root": {"np.sqrt(variance + eps)": "(np.sqrt(variance) + eps)"},
        "unbiased-variance": {"(x, -1,": "(x, -1, ddof=1,"},
        "norm-over-wrong-axis": {"-1,": "1,"},
        "eps-ignored": {"+ eps": "+ 1e-5"},
        "root-missing": {"np.sqrt": ""},
        "mean-not-subtracted": RMS,
        "weight-or-bias-unused": {" + bias": ""},
        "rms-norm": RMS | {" + bias": ""},
    },
    "feed_forward": {
        "activation-missing": {", 0)": ", -np.inf)"},
        "activation-misplaced": {" + b1, 0)": ", 0) + b1"},
        "bias-missing": {" + b2": ""},
        "gelu": {"np.maximum(x @ w1 + b1, 0)": "(y := x @ w1 + b1) / (1 + np.exp(-1.702 * y))"},
    },
    "encoder_block": {
        "residual-missing": {"x + attend": "attend"},
        "residual-from-block-input": {"y + feed": "x + feed"},
        "residual-from-normalised": {SECOND: "norm2(y) + feed_forward(norm2(y))"},
        "norm-shared": {"norm2(y": "norm1(y"},
        "norm-missing": {"norm2(y": "(y"},
        "norms-mixed-up": {"norm2(y": "norm1(y", "norm1(x": "norm2(x"},
        "norm-before-sum": {FIRST: "x + norm1(attend(x))"},
        "pre-norm": {FIRST: "x + attend(norm1(x))", SECOND: "y + feed_forward(norm2(y))"},
    },
}
CASES = [(part, ids) for part in EDITS for ids in ("", *EDITS[part])]


def report_on(part, edits):
    """As in a browser, the source is in `linecache` and in no file."""
    source = HEAD + RIGHT[part]
    for old, new in edits.items():
        assert old in source, old
        source = source.replace(old, new)
    linecache.cache["<cell>"] = (len(source), None, source.splitlines(keepends=True), "<cell>")
    exec(compile(source, "<cell>", "exec"), names := {})
    return diagnose(part, names[part])


def summary(part, ids):
    """What must not depend on whether torch is installed."""
    report = report_on(part, EDITS[part].get(ids, {}))
    return {
        "verdict": report.verdict,
        "ids": report.causes + report.hints + report.warnings,
        "alternatives": report.alternatives,
        "lines": {name: [line.number, line.source] for name, line in report.lines.items()},
        "differs": report.example and report.example.differs,
    }
