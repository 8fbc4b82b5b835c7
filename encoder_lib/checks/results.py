"""What a check or an experiment found. Only what ran in torch loads torch."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from encoder_lib.messages import paragraph, text

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True)
class Comparison:
    """An error beside its tolerance. `apart` asks for a difference that rounding cannot explain."""

    error: float
    tolerance: float
    #: "relative", "absolute", "standard-errors" or "count".
    unit: str = "relative"
    apart: bool = False
    #: The key of the message that says why the tolerance is what it is, and that message's values.
    reason: str = ""
    values: Mapping[str, object] = field(default_factory=dict, compare=False)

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

    def outcome(self) -> str:
        key = "checks.apart" if self.apart else f"checks.unit.{self.unit}"
        return text(key, error=self.error, tolerance=self.tolerance)

    def why(self) -> str:
        """The tolerance's reason in words, or nothing. That of an exact count is understood."""
        exact_count = self.unit == "count" and self.tolerance == 0
        key = self.reason or ("checks.reason.count" if exact_count else "")
        return key and text(key, **self.values)


def mismatches(*facts: object) -> Comparison:
    """How many of `facts` are false, where none may be."""
    return Comparison(sum(not fact for fact in facts), 0, "count")


def by_chance(standard_errors: float) -> Comparison:
    """How many standard errors an estimate is off, where chance explains 5."""
    return Comparison(standard_errors, 5, "standard-errors", reason="checks.reason.standard-errors")


class Place(NamedTuple):
    """Where, and in which dtype, something was computed."""

    device: str
    dtype: str


def place_of(source: "Tensor | nn.Module") -> Place:
    """Read off a tensor that a computation gave, or off the parameters of the model that ran."""
    from torch import nn

    from encoder_lib.devices import device_name, dtype_name

    tensor = next(source.parameters()) if isinstance(source, nn.Module) else source
    return Place(device_name(tensor.device), dtype_name(tensor.dtype))


def _ran(place: Place) -> str:
    import torch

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
    #: The check that ran, whose source a page shows.
    function: Callable[..., object] | None = field(default=None, compare=False, repr=False)

    @property
    def holds(self) -> bool:
        return all(comparison.holds for comparison in self.comparisons)

    @property
    def place(self) -> Place:
        return Place(self.device, self.dtype)

    @property
    def worst(self) -> Comparison:
        """The comparison to report: a failed one, else the agreement nearest to its tolerance."""
        return self.worst_of_each_kind()[0]

    def worst_of_each_kind(self) -> list[Comparison]:
        """For each unit and reason, the comparison to report; the worst of all comes first."""
        kinds: dict[object, Comparison] = {}
        for one in sorted(self.comparisons, key=lambda c: (c.holds, c.apart, -c.strain)):
            kinds.setdefault((one.unit, one.apart, one.reason), one)
        return [*kinds.values()]

    def outcome(self) -> str:
        return self.worst.outcome()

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
    source: InitVar["Tensor | nn.Module | None"] = None
    place: Place | None = field(default=None, init=False)

    def __post_init__(self, source: "Tensor | nn.Module | None") -> None:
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
