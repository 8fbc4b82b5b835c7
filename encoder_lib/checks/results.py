"""What a check or an experiment found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn

from encoder_lib.devices import device_name, dtype_name
from encoder_lib.messages import paragraph, text


@dataclass(frozen=True)
class Comparison:
    """An error beside its tolerance. `apart` asks for a difference that rounding cannot explain."""

    error: float
    tolerance: float
    #: "relative", "absolute", "standard-errors" or "count".
    unit: str = "relative"
    apart: bool = False

    @property
    def holds(self) -> bool:
        within = self.error <= self.tolerance
        return math.isfinite(self.error) and within != self.apart

    @property
    def strain(self) -> float:
        """How near this is to failing: past 1 it has failed."""
        if not self.holds:
            return math.inf
        over, under = (self.tolerance, self.error) if self.apart else (self.error, self.tolerance)
        return over / under if under else 0.0


def mismatches(*facts: object) -> Comparison:
    """How many of `facts` are false, where none may be."""
    return Comparison(sum(not fact for fact in facts), 0, "count")


class Place(NamedTuple):
    """Where, and in which dtype, something was computed."""

    device: str
    dtype: str


def place_of(source: Tensor | nn.Module) -> Place:
    """Read off a tensor that a computation gave, or off the parameters of the model that ran."""
    tensor = next(source.parameters()) if isinstance(source, nn.Module) else source
    return Place(device_name(tensor.device), dtype_name(tensor.dtype))


def _ran(place: Place) -> str:
    return text("checks.place", **place._asdict(), version=torch.__version__)


@dataclass(frozen=True)
class Result:
    """One check, run on one device in one dtype."""

    id: str
    device: str
    dtype: str
    #: The paths of `Encoder` that it ran on; empty if it used no encoder.
    paths: tuple[str, ...]
    comparisons: tuple[Comparison, ...]

    @property
    def holds(self) -> bool:
        return all(comparison.holds for comparison in self.comparisons)

    @property
    def place(self) -> Place:
        return Place(self.device, self.dtype)

    @property
    def worst(self) -> Comparison:
        """The comparison to report: a failed one, else the agreement nearest to its tolerance."""
        return max(self.comparisons, key=lambda c: (not c.holds, not c.apart, c.strain))

    def outcome(self) -> str:
        worst = self.worst
        key = "checks.apart" if worst.apart else f"checks.unit.{worst.unit}"
        return text(key, error=worst.error, tolerance=worst.tolerance)

    def __str__(self) -> str:
        key = "checks.ran-on-both-paths" if len(self.paths) > 1 else "checks.ran"
        return text(key, place=_ran(self.place), outcome=self.outcome())


@dataclass(frozen=True)
class Measurement:
    """Observations by label, and whether they bear out the statement that is made of them.

    `source` is the model that ran, or a tensor that came out of the computation. The measurement's
    place is read off it, and is unknown without it.
    """

    observations: Mapping[str, Sequence[float]]
    holds: bool
    source: InitVar[Tensor | nn.Module | None] = None
    place: Place | None = field(default=None, init=False)

    def __post_init__(self, source: Tensor | nn.Module | None) -> None:
        if source is not None:
            object.__setattr__(self, "place", place_of(source))
        if not self.observations or any(len(v) == 0 for v in self.observations.values()):
            raise ValueError("a measurement needs at least one observation under each label")

    def __str__(self) -> str:
        parts = []
        for label, values in self.observations.items():
            low, high = float(min(values)), float(max(values))
            key = "single" if len(values) == 1 else "alike" if low == high else "spread"
            parts.append(text(f"checks.{key}", label=label, low=low, high=high, count=len(values)))
        if self.place:
            parts.append(text("checks.measured", place=_ran(self.place)))
        return paragraph(parts)
