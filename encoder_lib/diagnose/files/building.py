"""Evaluates a constructor's call, unless the model would be too large."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

from encoder_lib.diagnose.examination.copying import on_the_cpu
from encoder_lib.diagnose.examination.limits import MOST_PARAMETERS
from encoder_lib.diagnose.files.calls import HELPERS
from encoder_lib.diagnose.files.reasons import NotLoaded, reason

WITHOUT_ASKING = 5_000_000  # numbers; a model that needs more is first built on the meta device
FACTORIES = (torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn, torch.full)


class _OverBudget(BaseException):
    """No `except Exception` of the reader's may swallow it."""


class _Budget(TorchFunctionMode):
    """Counts each new tensor before it is allocated."""

    def __init__(self, numbers: int) -> None:
        super().__init__()
        self.left = numbers

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in FACTORIES:
            self.left -= func(*args, **kwargs | {"device": "meta"}).numel()
        elif func is Tensor.clone:
            self.left -= args[0].numel()
        if self.left < 0:
            raise _OverBudget
        return func(*args, **kwargs)


def build(source: str, module: dict[str, Any], names: dict[str, Any] | None = None) -> Any:
    """The value of the expression, with the module's names and `torch` and `nn`."""
    code = compile(source, "<call>", "eval", dont_inherit=True)
    scope = {"torch": torch, "nn": nn, **HELPERS, **module, **(names or {})}

    def within(numbers: int) -> Any:
        torch.manual_seed(0)
        with on_the_cpu(), _Budget(numbers):
            return eval(code, scope)

    try:
        return within(WITHOUT_ASKING)
    except _OverBudget:
        pass
    most = 2 * MOST_PARAMETERS  # a constructor also makes tables, and tensors that it throws away
    try:
        try:
            with torch.device("meta"):
                size = _size(within(most))
        except Exception:  # it needs real numbers, so only the budget can stop it
            size = 0
        if size <= MOST_PARAMETERS:
            return within(most)
    except _OverBudget:
        pass
    raise NotLoaded(reason("too-large", call=source, most=MOST_PARAMETERS))


def _size(model: Any) -> int:
    weights = model.parameters() if isinstance(model, nn.Module) else ()
    return sum(each.numel() for each in weights if not is_lazy(each))
