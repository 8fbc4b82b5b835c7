"""Stops the ways to reach a tensor's values that the interpreter would not see."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from encoder_lib.proof.code.fixed.interpreter import Interpreter, tensors_in
from encoder_lib.proof.code.fixed.memory import key
from encoder_lib.proof.core.errors import NotProved

# fmt: off
READS = (
    "tolist", "item", "__repr__", "__format__", "__bool__", "__int__", "__float__", "__complex__",
    "__index__",
)
EXPOSES = (
    "numpy", "__array__", "__dlpack__", "data_ptr", "const_data_ptr", "storage", "untyped_storage",
    "__reduce_ex__", "__deepcopy__", "apply_", "map_", "map2_", "share_memory_",
)
# fmt: on
BUILDS = ("tensor", "as_tensor", "asarray", "new_tensor", "new", "__getitem__", "__setitem__")


class _NoPeeking(TorchFunctionMode):
    def __init__(self, interpreter: Interpreter) -> None:
        super().__init__()
        self.interpreter = interpreter

    def __torch_function__(self, call: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(call, "__name__", ""), kwargs or {}
        read = tensors_in(args) if name in READS or name in EXPOSES else []
        if name in BUILDS:  # torch reads a list of tensors number by number
            data = (*args, *kwargs.values())
            if name.startswith("__"):
                data = args[1] if isinstance(args[1], tuple) else args[1:2]
            read = tensors_in([item for item in data if isinstance(item, list | tuple)])
        with self.interpreter.looking(), torch._C._DisableTorchDispatch():
            for x in read:
                exposed = name in EXPOSES and x.is_floating_point()
                if exposed or not self.interpreter.memory.is_known(x):
                    raise NotProved(
                        f"The code reads a tensor's values with {name}, "
                        "and run_on_symbols does not know them as numbers"
                    )
        return call(*args, **kwargs)


@contextmanager
def guarded() -> Iterator[Interpreter]:
    """An interpreter at work. Its first refusal is raised at the end, whatever the code did."""
    marked: list[torch.Tensor] = []

    class Watched(torch.Tensor):
        """A mode sees one thread only. A tensor's class goes with it to any other."""

        @classmethod
        def __torch_function__(cls, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if interpreter not in _get_current_dispatch_mode_stack():
                with interpreter.looking():
                    raise NotProved("The code works on another thread, or with torch's modes off")
            with torch._C.DisableTorchFunctionSubclass():
                return call(*args, **(kwargs or {}))

    class Watching(Interpreter):
        def made(self, tensor: torch.Tensor) -> None:
            if type(tensor) is torch.Tensor and key(tensor) in self.memory.twins:
                tensor.__class__ = Watched
                marked.append(tensor)

    interpreter = Watching()
    try:
        with torch.no_grad(), _NoPeeking(interpreter), interpreter:
            yield interpreter
    except Exception as error:
        interpreter.refusal = interpreter.refusal or error
    finally:
        for tensor in marked:
            tensor.__class__ = torch.Tensor
    refusal = interpreter.refusal
    if isinstance(refusal, Exception) and not isinstance(refusal, NotProved):
        raise NotProved(f"The code raised {type(refusal).__name__}: {refusal}") from refusal
    if refusal is not None:
        raise refusal
