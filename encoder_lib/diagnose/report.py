"""The result of a diagnosis."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from encoder_lib.diagnose import render
from encoder_lib.diagnose.example import Example
from encoder_lib.diagnose.problems import Line, Problem

Verdict = Literal["correct", "variant", "wrong", "unchecked"]


@dataclass(frozen=True, repr=False)
class Report:
    """What `diagnose` or `examine` found. It displays itself, in a terminal and in a notebook.

    `verdict` is "correct", "variant", "wrong", or "unchecked" if the code could not be run or
    understood; `problem` then says why. `causes` holds the ids of the mistakes and variants found;
    it is empty when the code is correct, or wrong in a way that has no name. `hints` holds further
    mistakes, whose ids may change between releases; `examine` counts them among the causes.
    `warnings` names what is fragile, and leaves the verdict alone. Each of `alternatives` is a less
    likely explanation of the same numbers.

    `description` says what a module computes, and `not_judged` what lies round it. `proved` is
    True if a function was also proved equal to the formula at every size, under `conditions`.
    `arrays` is what the code was judged on: "torch.float64", "torch.float32" or "numpy".
    """

    part: str
    verdict: Verdict
    causes: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    alternatives: list[list[str]] = field(default_factory=list)
    problem: Problem | None = None
    notes: list[str] = field(default_factory=list)
    example: Example | None = None
    printed: str = ""
    arrays: str | None = None
    warnings: list[str] = field(default_factory=list)
    description: str = ""
    not_judged: list[str] = field(default_factory=list)
    proved: bool = False
    conditions: list[str] = field(default_factory=list)
    lines: dict[str, Line] = field(default_factory=dict)  # by id; "" is a fault with no name
    details: dict[str, str] = field(default_factory=dict)  # by id, such as the blocks that have it

    @property
    def unwritten(self) -> bool:
        """Whether the function is still a stub that raises a bare `NotImplementedError`."""
        return self.problem is not None and self.problem.kind == "unwritten"

    def to_json(self) -> str:
        """The fields above, and the report's sentences with their links and lines as `findings`."""
        findings = [asdict(finding) for finding in render.findings(self)]
        return json.dumps(_strict({"format": 1, **asdict(self), "findings": findings}))

    def __repr__(self) -> str:
        return render.as_text(self)

    def _repr_html_(self) -> str:
        return render.as_html(self)


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity: they become the strings "nan", "inf" and "-inf"."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
