"""What the commands print, and the status that they end with."""

import json
from typing import Any

from encoder_lib.diagnose.files.reasons import NO_MODEL
from encoder_lib.diagnose.render import harmless
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text

STATUS = {"wrong": 1, "unchecked": 3}
VERDICTS = ("correct", "variant", "wrong", "unchecked")
LONGEST_REASON = 160


def as_object(file: str, report: Report) -> dict[str, Any]:
    return {"file": file, **json.loads(report.to_json())}


def row(file: str, width: int, report: Report) -> str:
    state = NO_MODEL if _is_a_helper(report) else report.verdict
    said = ", ".join([*report.causes, *report.hints])
    if state == "unchecked" and report.problem:
        said = " ".join(report.problem.message.split())
        said = said if len(said) <= LONGEST_REASON else f"{said[:LONGEST_REASON]} …"
    line = f"{file:{width}}  {text(f'examine-files.row.{state}')}  {said}"
    return harmless(line.replace("\n", "?")).rstrip()


def summary(reports: list[Report]) -> str:
    verdicts: list[str] = [each.verdict for each in reports if not _is_a_helper(each)]
    counts = {verdict: verdicts.count(verdict) for verdict in VERDICTS}
    return text("examine-files.summary", helpers=len(reports) - len(verdicts), **counts)


def status(reports: list[Report]) -> int:
    """Files with no model count only if there are no others."""
    verdicts = [each.verdict for each in reports if not _is_a_helper(each)] or ["unchecked"]
    return next((code for verdict, code in STATUS.items() if verdict in verdicts), 0)


def _is_a_helper(report: Report) -> bool:
    return report.problem is not None and report.problem.kind == NO_MODEL
