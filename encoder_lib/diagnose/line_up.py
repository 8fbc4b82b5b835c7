"""Chooses the functions that run the trained model in the last chapter, and says whose they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from encoder_lib.diagnose.binding import Function
from encoder_lib.diagnose.calling import call
from encoder_lib.diagnose.isolation import isolated
from encoder_lib.diagnose.libraries import LIBRARY
from encoder_lib.diagnose.report import Report
from encoder_lib.diagnose.trial import try_function
from encoder_lib.messages import text


@dataclass(frozen=True)
class Entry:
    """One part. Called, it takes and gives float32 tensors, however its function is written."""

    function: Function
    report: Report
    own: bool

    def __call__(self, x: Tensor, *others: Any) -> Tensor:
        assert self.report.arrays, "a function that gave the checker no numbers cannot be run"
        with isolated():
            result = call(self.function, map(_for_numpy, (x, *others)), self.report.arrays, x.shape)
        return _float32(result)

    def summary(self) -> list[str]:
        """Whose function this is, and the checker's verdict."""
        names = ", ".join(self.report.causes + self.report.hints)
        verdict = text(f"diagnose-chapter.{self.report.verdict}")
        whose = text(f"diagnose-chapter.{'own' if self.own else 'solution'}")
        return [whose, f"{verdict} ({names})" if names else verdict]


def line_up(parts: Sequence[str], names: Mapping[str, Any]) -> dict[str, Entry]:
    """For each part `names[part]`, right or wrong; if that is unwritten, `solution_<part>`."""
    entries = {}
    for part in parts:
        if part in names and not (entry := _entry(part, names[part], own=True)).report.unwritten:
            entries[part] = entry
        elif solution := names.get(f"solution_{part}"):
            entries[part] = _entry(part, solution, own=False)
        else:
            raise NameError(text("diagnose-chapter.neither", part=part))
    return entries


def _entry(part: str, function: Function, own: bool) -> Entry:
    report, as_called = try_function(part, function)
    return Entry(as_called, report, own)


def _for_numpy(value: Any) -> Any:
    if callable(value):
        return lambda x: _for_numpy(value(_float32(x)))
    return LIBRARY.to_numpy(value)


def _float32(array: Any) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)
