"""Where there is no torch, nothing is a tensor, and there is nothing of torch's to set or watch."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from encoder_lib.diagnose.formulas import Array

Take = Callable[[Any, Any], object]  # is handed a function of torch, and its result


class NumPyOnly:
    has_torch = False

    def is_tensor(self, value: object) -> bool:
        return False

    def to_numpy(self, value: Any) -> Any:
        """A tensor as a NumPy array, and anything else as it is."""
        return value

    def copy(self, array: Array, arrays: str) -> Any:
        """A fresh copy, of the kind that `arrays` names."""
        return array.copy()

    def like(self, array: Array, model: Any) -> Any:
        """`array`, as a tensor if `model` is one."""
        return array

    def forward(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """What has the signature of a call of `function`."""
        return function

    def isolated(self) -> AbstractContextManager[object]:
        """torch's generators and settings at known values, and afterwards the caller's again."""
        return nullcontext()

    def watched(self, take: Take) -> AbstractContextManager[object]:
        """Hands on each call of torch and its result, which no variable may ever hold."""
        return nullcontext()

    def unwatched(self) -> AbstractContextManager[object]:
        return nullcontext()
