"""The result of a diagnosis."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from encoder_lib.diagnose.catalogue import SECTIONS, VARIANTS
from encoder_lib.diagnose.example import Example
from encoder_lib.diagnose.links import link
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.problems import Line, Problem
from encoder_lib.diagnose.render import Finding, Sheet, as_html, as_text
from encoder_lib.messages import paragraph, text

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

    @property
    def findings(self) -> list[Finding]:
        """The report's sentences, each with its line and the `link` to the section to read."""
        return _findings(self)

    def to_json(self) -> str:
        """The fields above, and `findings`."""
        findings = [asdict(finding) for finding in self.findings]
        return json.dumps(_strict({"format": 1, **asdict(self), "findings": findings}))

    def __repr__(self) -> str:
        return as_text(_sheet(self))

    def _repr_html_(self) -> str:
        return as_html(_sheet(self))


def _sheet(report: Report) -> Sheet:
    state = "unwritten" if report.unwritten else report.verdict
    return Sheet(
        state,
        text(f"diagnose.verdict.{state}", part=report.part),
        report.description and text("diagnose.computes", description=report.description),
        _findings(report),
        _remarks(report),
        report.example,
        report.printed if report.verdict in ("wrong", "unchecked") else "",
    )


def _findings(report: Report) -> list[Finding]:
    """Mistakes first, then variants, then warnings."""

    def finding(name: str, kind: str, message: str, label: str | None) -> Finding:
        line = report.lines.get(name) or (report.problem and not name and report.problem.line)
        place = (line.path, line.number, line.cell, line.source) if line else ()
        words = paragraph(filter(None, [message, report.details.get(name)]))
        return Finding(name or None, words, label and link(label), kind, *place)

    def named(name: str, kind: str) -> Finding:
        return finding(name, kind, text(f"diagnose-catalogue.{name}"), SECTIONS[name])

    ids = [*report.causes, *report.hints]
    found = [named(name, "mistake") for name in ids if name not in VARIANTS]
    section = PARTS[report.part].section if report.example else None
    if report.problem:
        found.append(finding("", "problem", report.problem.message, section))
    elif report.verdict == "wrong" and not found:
        found.append(finding("", "mistake", text("diagnose.unnamed"), section))
    elif report.verdict == "correct":
        key = "proved" if report.proved else "agrees" if report.description else "correct"
        found.append(finding("", "correct", text(f"diagnose.{key}"), None))
    found += [named(name, "variant") for name in ids if name in VARIANTS]
    return found + [named(name, "warning") for name in report.warnings]


def _remarks(report: Report) -> list[str]:
    others = [" + ".join(f"`{name}`" for name in ids) for ids in report.alternatives]
    remarks = [text("diagnose.alternative", ids=ids) for ids in others] + report.notes
    for key, items in (("conditions", report.conditions), ("not-judged", report.not_judged)):
        if items:
            remarks.append(text(f"diagnose.{key}", items=text("diagnose.semicolon").join(items)))
    return remarks


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity: they become the strings "nan", "inf" and "-inf"."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
