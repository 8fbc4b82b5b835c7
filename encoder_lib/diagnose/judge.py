"""The way in: from a part's name and the reader's code to a report."""

from collections.abc import Callable
from typing import Any

from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text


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

    The function is called on test inputs, so "correct" is a check, unless `proved` says that it
    also holds at every size. One that cannot be called, or raises, is "unchecked". Random
    generators and torch's settings are left as they were.
    """
    if not isinstance(part, str) or part not in PARTS:
        raise ValueError(text("diagnose.usage.part", part=repr(part), parts=", ".join(PARTS)))
    if not callable(function):
        raise TypeError(text("diagnose.usage.callable", given=type(function).__name__))
    return judge_function(part, function)


def judge_function(part: str, function: Callable[..., Any]) -> Report:
    # This loads torch, which the command's own process does without.
    from encoder_lib.diagnose.trial import try_function

    return try_function(part, function)[0]
