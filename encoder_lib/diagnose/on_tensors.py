"""What is asked only of a function that has given a tensor. Importing this needs torch."""

import gc
import weakref
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

import torch

from encoder_lib.diagnose.binding import Function
from encoder_lib.diagnose.calling import converted, output_in, result_shape
from encoder_lib.diagnose.isolation import Printed
from encoder_lib.diagnose.libraries import LIBRARY
from encoder_lib.diagnose.probes import sized


def hands_to_numpy(function: Function, arguments: list[Any]) -> bool:
    """Whether it gives a tensor to NumPy, as `np.exp(tensor)` does while it returns a tensor."""
    called: list[Any] = []
    calls = LIBRARY.watched(lambda func, result: called.append(func))
    with suppress(Exception, SystemExit), redirect_stdout(Printed()), calls:
        function(*arguments)
    return torch.Tensor.__array__ in called


def keeps_tensors(function: Function, arguments: Callable[[], list[Any]]) -> bool:
    """Whether a tensor outlives the call that was given it or made it, as one in a cache does."""
    tensors: list[weakref.ref[torch.Tensor]] = []

    def remember(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            tensors.append(weakref.ref(value))
        return value

    with redirect_stdout(Printed()), LIBRARY.watched(lambda func, result: remember(result)):
        function(*map(remember, arguments()))
    if any(tensor() is not None for tensor in tensors):
        gc.collect()
    return any(tensor() is not None for tensor in tensors)


def stops_a_gradient(part: str, function: Function, arrays: str) -> bool:
    probe = sized(part)
    sources: list[torch.Tensor] = []

    def tracked(value: Any) -> Any:
        if callable(value):
            sources.append(gain := torch.tensor(1.5, requires_grad=True))
            return lambda x: gain * x.clone().sin()
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            sources.append(value.requires_grad_())
            return value.clone()  # torch would refuse to change a leaf in place
        return value

    with torch.enable_grad():
        given = [tracked(value) for value in converted(probe.arguments.values(), arrays)]
        if not sources:
            return False
        try:
            output = output_in(function(*given), result_shape(part, probe))
            gradients = torch.autograd.grad(output, sources, torch.randn_like(output))
        except (Exception, SystemExit):  # as it does when a source is not in the graph
            return True
    return not all(gradient.any() for gradient in gradients)
