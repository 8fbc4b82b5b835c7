"""What the commands print, and the status that they end with."""

import json
import unicodedata
from typing import Any

from encoder_lib.diagnose.files.reasons import NO_MODEL, place
from encoder_lib.diagnose.files.submissions import Row, state_of
from encoder_lib.diagnose.files.worksheets.tasks import Task
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import paragraph, text

STATUS = {"wrong": 1, "unchecked": 3}
VERDICTS = ("correct", "variant", "wrong", "unchecked")
NOT_READ = ("archive", "not-code", "empty-folder")
LONGEST_REASON = 160
WIDEST_NAME = 48  # a longer one pushes its own row along, and no other


def as_object(row: Row) -> dict[str, Any]:
    exercises = [
        {"exercise": task.label, "number": task.number, "name": task.name, "state": state_of(each)}
        | json.loads(each.to_json())
        for task, each in row.marks.items()
    ]
    whole = {"file": str(row.submission.path), **json.loads(row.report.to_json())}
    whole |= {} if row.student is None else {"student": row.student}
    return whole | ({"exercises": exercises} if exercises else {})


def visible(words: str) -> str:
    r"""On one line, with `\t`, `\x1b` and the like for what is unseen or is not UTF-8."""
    return "".join(map(_shown, words))


def _shown(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:x}"
    is_seen = character.isprintable() or unicodedata.category(character) == "Zs"
    return character if is_seen else ascii(character)[1:-1]


def width_of(words: str) -> int:
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in words)
    return len(words) + wide - sum(bool(unicodedata.combining(each)) for each in words)


def _padded(words: str, width: int) -> str:
    return words + " " * (min(width, WIDEST_NAME) - width_of(words))


def word_for(row: Row) -> str:
    """A file's result in a word or two."""
    kind = row.report.problem and row.report.problem.kind
    if row.marks:
        if row.count("not-attempted") == len(row.marks):
            return text("worksheets.state.not-attempted")
        return text("worksheets.score", correct=row.count("correct"), total=len(row.marks))
    if kind in NOT_READ:
        return text("worksheets.state.not-read")
    return text(f"examine-files.row.{NO_MODEL if kind == NO_MODEL else row.report.verdict}").strip()


def remark(report: Report) -> str:
    """All that a teacher needs of a report: each finding with its line, and the notes."""
    sentences: list[str] = []
    for finding in report.findings:
        if finding.kind == "mistake" and not finding.id:  # its line is only where to start looking
            sentences += filter(None, [text("worksheets.unnamed"), report.details.get("")])
            continue
        if finding.kind != "correct":
            sentences.append(f"[{finding.id}] {finding.message}" if finding.id else finding.message)
        if finding.line:
            where = place(finding.cell, finding.line)
            sentences.append(text("worksheets.line", place=where, source=finding.source))
    return " ".join(paragraph([*sentences, *report.notes]).split())


def _briefly(report: Report) -> str:
    said = ", ".join([*report.causes, *report.hints])
    if report.problem and (report.verdict == "unchecked" or not said):
        said = "" if report.problem.kind == NO_MODEL else " ".join(report.problem.message.split())
    return visible(said if len(said) <= LONGEST_REASON else f"{said[:LONGEST_REASON]} …")


def lines(row: Row, width: int) -> str:
    """A file's line. Under a worksheet's come the exercises that need a look."""
    name = _padded(visible(str(row.submission.path)), width)
    said = "" if row.marks else _briefly(row.report)
    found = [f"{name}  {_padded(word_for(row), 9)}  {said}".rstrip()]
    idle = [task.title for task, each in row.marks.items() if each.unwritten]
    for task, each in row.marks.items():
        if (each.verdict != "correct" or each.warnings) and not each.unwritten:
            found.append(_exercise(task, each))
    if 0 < len(idle) < len(row.marks):
        state = text("worksheets.state.not-attempted")
        found.append(text("examine-files.of-class", name=state, words=", ".join(idle)))
    return "\n    ".join(found)


def _exercise(task: Task, report: Report) -> str:
    state = text(f"worksheets.state.{state_of(report)}")
    said = [", ".join([*report.causes, *report.hints, *report.warnings])]
    if (problem := report.problem) and not report.unwritten:
        said.append(problem.message)
        if line := problem.line:
            where = place(line.cell, line.number)
            said.append(text("worksheets.line", place=where, source=line.source))
    elif report.verdict == "wrong" and not any(said):
        said.append(text("worksheets.unnamed"))
    words = visible(" ".join(" ".join(said).split()))
    return f"{task.title:24}  {_padded(state, 9)}  {words}".rstrip()


def in_full(row: Row) -> str:
    """A file that is examined alone."""
    if not row.marks:
        return str(row.report)
    table = [*(_exercise(*each) for each in row.marks.items()), word_for(row)]
    reports = [
        f"── {task.title} ──\n{report}"
        for task, report in row.marks.items()
        if not report.unwritten and remark(report)
    ]
    return "\n\n".join(["\n".join(table), *reports])


def summary(rows: list[Row]) -> str:
    sheets = [row for row in rows if row.marks]
    reports = [row.report for row in rows if not row.marks and row.submission.is_code]
    verdicts: list[str] = [each.verdict for each in reports if not _has_nothing_to_judge(each)]
    said = []
    if sheets:
        states = (*VERDICTS, "not-attempted")
        counts = {each.replace("-", "_"): sum(row.count(each) for row in sheets) for each in states}
        said.append(text("worksheets.summary", sheets=len(sheets), **counts))
    if reports:
        counts = {verdict: verdicts.count(verdict) for verdict in VERDICTS}
        files = text("examine-files.summary", helpers=len(reports) - len(verdicts), **counts)
        said.append(text("worksheets.other-files", summary=files) if sheets else files)
    return "\n".join(said)


def status(reports: list[Report]) -> int:
    """Files with nothing to judge count only if there are no others."""
    verdicts = [e.verdict for e in reports if not _has_nothing_to_judge(e)] or ["unchecked"]
    return next((code for verdict, code in STATUS.items() if verdict in verdicts), 0)


def _has_nothing_to_judge(report: Report) -> bool:
    kinds = (NO_MODEL, "no-exercises", *NOT_READ)
    return report.problem is not None and report.problem.kind in kinds
