"""What the library's documentation rules out is refused, and what lies just inside is not."""

import json
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import FrozenInstanceError, asdict
from functools import partial
from typing import Any

import numpy as np
import torch

from encoder_lib.checks.registry import check
from encoder_lib.checks.results import Comparison, mismatches
from encoder_lib.checks.target import Target
from encoder_lib.model import (
    Encoder,
    EncoderConfig,
    attention,
    layer_norm,
    shift_matrix,
    sinusoidal_encoding,
)

#: A function, arguments that it takes, and for each argument the values that it must take and
#: those that it must refuse.
Case = tuple[Callable[..., object], dict[str, Any], dict[str, tuple[list[Any], list[Any]]]]

NO_NUMBERS = ["1", True, math.nan, math.inf, -math.inf]
NO_COUNTS = [2.0, "2", True, -1]


def _configs() -> Iterator[Case]:
    sizes = dict.fromkeys(("d_model", "n_heads", "d_ff", "n_layers"), 1)
    rates = ("dropout", "attention_dropout", "activation_dropout")
    yield EncoderConfig, sizes, dict.fromkeys(sizes, ([1], [0, *NO_COUNTS]))
    yield EncoderConfig, {}, dict.fromkeys(rates, ([0, 1], [-0.01, 1.01, *NO_NUMBERS]))
    yield EncoderConfig, {}, dict.fromkeys(("norm_first", "bias", "final_norm"), ([True], [1]))
    yield EncoderConfig, {}, {"d_model": ([8], [12]), "eps": ([0], [-1e-9, *NO_NUMBERS])}
    yield EncoderConfig, {}, {"activation": ([torch.tanh], ["swish", ["relu"]])}
    good = {"config": EncoderConfig(**sizes)}  # type: ignore[arg-type]
    yield Encoder, good, {"config": ([], [sizes]), "fused": ([False], [0])}


def _tables() -> Iterator[Case]:
    options: dict[str, Any] = {
        "base": ([0.5], [0, -1, *NO_NUMBERS]),
        "layout": (["split"], ["halves"]),
        "dtype": ([torch.float16], [torch.int64]),
        "device": (["cpu"], ["nowhere"]),
    }
    sizes: dict[str, Any] = {"length": ([0], NO_COUNTS), "d_model": ([1], [0, *NO_COUNTS])}
    yield sinusoidal_encoding, {"length": 3, "d_model": 4}, {**options, **sizes}
    sizes = {"k": ([-0.5], NO_NUMBERS), "d_model": ([2], [0, 1, 3, *NO_COUNTS])}
    yield shift_matrix, {"k": 1, "d_model": 4}, {**options, **sizes}


def _tensors(on: Target) -> Iterator[Case]:
    new = on.randn

    def unusable(good: torch.Tensor) -> list[object]:
        with warnings.catch_warnings(action="ignore"):  # torch calls nested tensors a prototype
            nested = torch.nested.as_nested_tensor([good.cpu()])
        return [good.tolist(), good.long(), good.cpu().to_sparse(), nested]

    def unlike(good: torch.Tensor) -> list[object]:
        return [*unusable(good), good.to("meta"), good.half()]

    q, k, v, bias = new(2, 3, 4), new(2, 5, 4), new(2, 5, 6), new(3, 5)
    yield attention, {"q": q, "k": k, "v": v}, {
        "q": ([new(3, 4)], [*unusable(q), new(4), new(2, 3, 5), new(3, 3, 4)]),
        "k": ([new(1, 5, 4)], [*unlike(k), new(2, 4, 4), new(3, 5, 4)]),
        "v": ([new(7, 2, 5, 1)], [*unlike(v), new(5), new(3, 5, 6)]),
        "scale": ([0, -1], NO_NUMBERS),
        "bias": ([new(2, 1, 5)], [*unusable(bias), bias.to("meta"), new(5, 3), new(1, 2, 3, 5)]),
        "blocked": ([new(3, 1) > 0], [bias, bias.long(), bias.to("meta") > 0, new(2) > 0]),
    }  # fmt: skip
    yield attention, {"k": new(5, 0), "v": v}, {"q": ([], [new(3, 0)])}
    yield attention, {"k": new(5, 1), "v": v}, {"q": ([new(3, 1)], [])}
    many = [1] * 12
    yield attention, dict.fromkeys("qkv", new(*many, 1, 1)), {"bias": ([], [new(2, *many, 1)])}

    row = new(4)
    rows = ([row], [*unusable(row), row.to("meta"), new(1), new(3, 4)])
    yield layer_norm, {"x": q}, {"weight": rows, "bias": rows, "eps": ([0], [-1e-9, *NO_NUMBERS])}
    yield layer_norm, {}, {"x": ([row], [*unusable(q), new()])}

    encoder, padding = on.encoder(EncoderConfig(4, 2, 4, 1)), new(2, 3) > 0
    for function in (encoder, encoder.trace):
        yield function, {"x": q}, {
            "x": ([new(1, 1, 4)], [*unlike(q), new(3, 4), new(2, 4, 3), new(2, 3, 4, 4)]),
            "padding": ([padding], [padding.float(), padding.to("meta"), padding[:1], padding.T]),
            "position": ([row, new(2, 1, 4)], [*unlike(q), new(2, 4), new(3, 1)]),
        }  # fmt: skip


def _is_refused(call: Callable[[], object], name: str) -> bool:
    """By an error that begins with the argument's name; an error from deep inside does not."""
    try:
        call()
    except (TypeError, ValueError) as error:
        return str(error).startswith((f"{name} ", "q, k and v "))
    return False


@check("bad-input-is-refused", dtypes=[torch.float32])
def bad_input_is_refused(on: Target) -> Iterator[Comparison]:
    for function, usual, arguments in (*_configs(), *_tables(), *_tensors(on)):
        for name, (good, bad) in arguments.items():
            for value in good:
                function(**usual | {name: value})
            calls = [partial(function, **usual | {name: value}) for value in bad]
            yield mismatches(*(_is_refused(call, name) for call in calls))

    # A config keeps the plain numbers that it checked, and they cannot be changed afterwards.
    numbers: Any = {"d_model": np.int64(512), "attention_dropout": np.float32(0)}
    config = EncoderConfig(**numbers)
    yield mismatches(EncoderConfig(**json.loads(json.dumps(asdict(config)))) == config)
    with suppress(FrozenInstanceError):
        config.n_heads = 7  # type: ignore[misc]
    yield mismatches(config.n_heads == 8)

    with torch.autocast("cpu"):  # which lets dtypes mix, but never narrows float64
        q = torch.ones(2, 2)
        yield mismatches(_is_refused(partial(attention, q, q.double(), q), "k"))

    # The limits on size, with nothing allocated: a table within its limit fails on its device.
    table = partial(sinusoidal_encoding, device="nowhere")
    encoder = on.encoder(EncoderConfig(4, 2, 26, 2)).to("meta")
    x = torch.empty(2**18 + 1, 8, 4, dtype=on.dtype, device="meta")
    steps = [one for name, one in encoder.trace(x[1:]).items() if name != "output"]
    yield mismatches(
        sum(one.numel() for one in steps) == 2**29,
        _is_refused(partial(encoder.trace, x), "A trace"),
        _is_refused(partial(table, 2**20, 2**7), "device"),
        _is_refused(partial(table, 1, 2**27), "device"),
        _is_refused(partial(table, 2**27 + 1, 1), "The table"),
        _is_refused(partial(table, 2**20, 2**7 + 1), "The table"),
        _is_refused(partial(table, 0, 2**27 + 1), "The table"),
    )
