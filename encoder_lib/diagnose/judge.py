"""The way in: from the reader's code to a report."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeGuard

from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text

if TYPE_CHECKING:
    from torch import nn


def diagnose(part: str, function: Callable[..., Any]) -> Report:
    """Judge `function`, written in torch or NumPy, as one part of the encoder.

    For each `part`, `function` takes:

    - `"attention"`: `q, k, v`, each (batch, tokens, width)
    - `"masked_attention"`: `q, k, v, padding`; True marks padding
    - `"multi_head"`: `x, w_q, w_k, w_v, w_o, n_heads`, as in `x @ w`
    - `"positional_encoding"`: `length, d_model`
    - `"layer_norm"`: `x, weight, bias, eps`
    - `"feed_forward"`: `x, w1, b1, w2, b2`
    - `"encoder_block"`: `x, attend, feed_forward, norm1, norm2`

    `function` may also be an `nn.Module` that owns its weights, with arguments and a mask of its
    own, as in `diagnose("multi_head", MyAttention(12, 3))`. It is then judged as by `examine`.

    A function is called on test inputs, so "correct" is a check, unless `proved` says that it
    also holds at every size. One that cannot be called, or raises, is "unchecked". Random
    generators and torch's settings are left as they were.

    Where torch is not installed, as in a browser, a function is given only NumPy arrays, and one
    that needs torch is "unchecked".
    """
    if not isinstance(part, str) or part not in PARTS:
        raise ValueError(text("diagnose.usage.part", part=repr(part), parts=", ".join(PARTS)))
    if not callable(function):
        raise TypeError(text("diagnose.usage.callable", given=type(function).__name__))
    # These load torch, which the command's own process does without.
    if _is_a_module(function):
        from encoder_lib.diagnose.examination.parts import diagnose_module

        return diagnose_module(part, function)
    from encoder_lib.diagnose.trial import try_function

    return try_function(part, function)[0]


def examine(model: Any, /, *args: Any, **kwargs: Any) -> Report:
    """Say what a PyTorch encoder computes, and name each mistake with its file and line.

    `model` is any `nn.Module` with attention in it: one attention, a block, a stack, or a whole
    model that takes token ids or images. The other arguments are one call as you make it, as in
    `examine(model, ids, mask)`. Without them, the call is worked out from the signature.

    A copy with fresh random weights is called, on the CPU, so the model is left as it was. A
    verdict is given only if a reference built from the report's description gives the copy's
    numbers. Otherwise the model is "unchecked", as is one of over 200 million parameters.
    """
    if not _is_a_module(model):
        raise TypeError(text("examine.usage.module", given=type(model).__name__))
    from encoder_lib.diagnose.examination.verdict import examine_module

    return examine_module(model, args, kwargs)


def _is_a_module(value: object) -> TypeGuard["nn.Module"]:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)
