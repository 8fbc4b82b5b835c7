"""Check your own code for one part of the encoder, and name the mistake.

This RUNS the file that you give it, as an import would, so give it only code that you trust.
Of a notebook it runs only the imports, definitions and simple constants. Give a function in torch
or NumPy that takes these arguments, or an nn.Module that owns its weights.

  attention            fn(q, k, v)                          each (batch, tokens, width)
  masked_attention     fn(q, k, v, padding)                 (batch, tokens), True = padding
  multi_head           fn(x, w_q, w_k, w_v, w_o, n_heads)   each w is (d, d), used as x @ w
  positional_encoding  fn(length, d_model)                  returns (length, d_model)
  layer_norm           fn(x, weight, bias, eps)             over the last axis
  feed_forward         fn(x, w1, b1, w2, b2)                used as x @ w1
  encoder_block        fn(x, attend, feed_forward, norm1, norm2)   four callables of one tensor

  encoder-lib diagnose attention my_attention.py:attention
  encoder-lib diagnose multi_head model.py:MyAttention            it builds a small one
  encoder-lib diagnose multi_head homework.ipynb:"MyAttention(12, 3)"

The exit status is 0 for correct code or a sound variant, 1 for wrong code, 2 for bad usage and 3
for code that could not be imported or called. Links start with ENCODER_BOOK_URL, if it is set.
"""

import argparse

from encoder_lib.commands.examine import add_options, guarded
from encoder_lib.messages import text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("part", metavar="PART", help="one of the seven parts above")
    parser.add_argument(
        "target",
        metavar="FILE:NAME",
        help="your function, class or call; without :NAME, the function named after the part",
    )
    add_options(parser, seconds=20)


def run(arguments: argparse.Namespace) -> int:
    return guarded(_diagnose, arguments)


def _diagnose(arguments: argparse.Namespace) -> int:
    from encoder_lib.diagnose.files.printing import status
    from encoder_lib.diagnose.files.process import Job, outcome_of
    from encoder_lib.diagnose.files.targets import CannotLoad, check_file, split_target
    from encoder_lib.diagnose.parts import PARTS

    part = arguments.part.replace("-", "_")
    if part not in PARTS:
        parts = ", ".join(PARTS)
        raise CannotLoad(text("diagnose.usage.part", part=repr(arguments.part), parts=parts))
    path, what = split_target(arguments.target)
    check_file(path)
    report = outcome_of(Job(path, what, arguments.timeout, part))
    print(report.to_json() if arguments.json else report)
    return status([report])
