"""One report from those of several classes."""

from collections.abc import Iterable
from dataclasses import replace

from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text

WORST_FIRST = ("wrong", "unchecked", "variant", "correct")


def merged(reports: dict[str, Report]) -> Report:
    """`reports` is by class. An id that two classes share gets the first one's line."""
    if len(reports) == 1:
        [(name, report)] = reports.items()
        return report if report.example else replace(report, part=name)
    ordered = sorted(reports.values(), key=lambda report: WORST_FIRST.index(report.verdict))
    worst = ordered[0]
    described = [
        text("examine-files.of-class", name=name, words=report.description or _part(report))
        for name, report in reports.items()
    ]
    return Report(
        ", ".join(reports),
        worst.verdict,
        problem=worst.problem,
        printed=worst.printed,
        arrays=worst.arrays,
        description=text("diagnose.semicolon").join(described),
        causes=_union([*each.causes, *each.hints] for each in ordered),
        warnings=_union(each.warnings for each in ordered),
        notes=_union(each.notes for each in ordered),
        not_judged=_union(each.not_judged for each in ordered),
        lines={name: line for each in reversed(ordered) for name, line in each.lines.items()},
        details={name: more for each in reversed(ordered) for name, more in each.details.items()},
    )


def _part(report: Report) -> str:
    return text(f"examine-files.part.{report.part}")


def _union(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(item for each in lists for item in each))
