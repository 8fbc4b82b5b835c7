"""Where there is torch, a function may take tensors as well as NumPy arrays."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from encoder_lib.diagnose.formulas import Array
from encoder_lib.diagnose.libraries.numpy_only import NumPyOnly, Take

DTYPES = {"torch.float64": torch.float64, "torch.float32": torch.float32}


class WithTorch(NumPyOnly):
    has_torch = True

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def to_numpy(self, value: Any) -> Any:
        if not self.is_tensor(value):
            return value
        return (value.double() if value.is_floating_point() else value).numpy(force=True)

    def copy(self, array: Array, arrays: str) -> Any:
        if arrays == "numpy":
            return super().copy(array, arrays)
        return torch.tensor(array, dtype=torch.bool if array.dtype == bool else DTYPES[arrays])

    def like(self, array: Array, model: Any) -> Any:
        if not self.is_tensor(model):
            return array
        return torch.tensor(array, dtype=model.dtype, device=model.device)

    def forward(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function.forward if isinstance(function, torch.nn.Module) else function

    @contextmanager
    def isolated(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            started = torch.cuda.is_initialized()  # asking an idle GPU for its state would start it
            stack.enter_context(torch.random.fork_rng(range(torch.cuda.device_count() * started)))
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.no_grad())
            stack.enter_context(torch.autocast("cpu", enabled=False))
            if torch.get_default_device().type != "cpu":
                stack.enter_context(torch.device("cpu"))
            torch.set_default_dtype(torch.float32)
            torch.default_generator.manual_seed(0)
            yield

    def watched(self, take: Take) -> AbstractContextManager[object]:
        return _Results(take)

    def unwatched(self) -> AbstractContextManager[object]:
        return torch._C.DisableTorchFunction()


class _Results(TorchFunctionMode):
    def __init__(self, take: Take) -> None:
        super().__init__()
        self.take = take

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        self.take(func, result)
        return result
