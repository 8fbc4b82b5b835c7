"""Our encoder, exported as in docs/export.md and run by ONNX Runtime on the CPU."""

import logging
import warnings
from collections.abc import Callable

import onnxruntime
import torch
from torch import Tensor

from encoder_lib import Encoder


def in_onnx_runtime(encoder: Encoder, x: Tensor, padding: Tensor | None) -> Callable[[], Tensor]:
    """A call of `encoder` on these inputs, with as many threads as torch has."""
    given = {"x": x} if padding is None else {"x": x, "padding": padding}
    axes = {name: {0: "batch", 1: "tokens"} for name in given}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it remarks on torchvision
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(encoder, (), kwargs=given, dynamic_shapes=axes, verbose=False)
    assert program is not None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Its threads would go on spinning after a call, on the cores of the next contender.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString(), options)
    inputs = {name: value.numpy() for name, value in given.items()}
    return lambda: torch.from_numpy(session.run(None, inputs)[0])
