"""What a worker does with one answer: it runs that answer's code, and no other."""

import ast
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from encoder_lib.diagnose import diagnose, examine
from encoder_lib.diagnose.examination.copying import on_the_cpu
from encoder_lib.diagnose.files.attempts import Workshop
from encoder_lib.diagnose.files.importing import Project
from encoder_lib.diagnose.files.reasons import place, reason_for
from encoder_lib.diagnose.files.sources import remembered
from encoder_lib.diagnose.files.worksheets.answers import Answer, Version, refusal
from encoder_lib.diagnose.files.worksheets.tasks import Task
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text


def judge_answer(answer: Answer, path: Path) -> Report:
    """The last definition counts, unless it is the experiment that the exercise asks for."""
    for file, source in answer.sources.items():
        remembered(file, source)
    task, last, found = answer.task, None, answer.otherwise
    for version in answer.versions:
        report = _judged(task, version, path)
        if report.verdict == "correct":
            if last is None:
                return report
            if version.line == last.line:
                return _noted(report, "later-helpers")
            where = place(version.line.cell, version.line.number)
            if last.name != task.name or _is_the_experiment(task, found):
                return _noted(report, "chosen", place=where)
            return _noted(found, "other", place=where)
        if last is None and version.is_sure:
            last, found = version, report
    return _noted(found, "experiment") if _is_the_experiment(task, found) else found


def _is_the_experiment(task: Task, report: Report) -> bool:
    ids = {*report.causes, *report.hints}
    return bool(ids) and ids <= set(task.tried)


def _noted(report: Report, key: str, **values: object) -> Report:
    return replace(report, notes=[*report.notes, text(f"worksheets.note.{key}", **values)])


def _judged(task: Task, version: Version, path: Path) -> Report:
    if version.problem:
        return Report(task.part, "unchecked", problem=version.problem)
    trees = [(each.cell.file, ast.Module([each.node], [])) for each in version.code]
    # The chapter's own statements may train or download, so of those only simple ones are run.
    trusted = {(e.cell.file, e.node.lineno) for e in version.code if e.cell.exercise is not None}
    try:
        with on_the_cpu():
            module = Project(path).load_part(path.resolve(), trees, trusted)
        value, workshop = getattr(module, version.name), Workshop(vars(module), path)
        if task.call:
            report = workshop.typed(version.name + task.call, partial(_module, task.part)).report
        else:
            report = workshop.judged(value, partial(diagnose, task.part))
    except (Exception, SystemExit) as error:
        report = Report(task.part, "unchecked", problem=reason_for(error, "file"))
    if report.unwritten:
        report = replace(report, problem=refusal("unfinished", version.line, name=version.name))
    return replace(report, part=task.part, notes=[*version.notes, *report.notes])


def _module(part: str, model: Any) -> Report:
    """`examine` would also call an attention on its own correct."""
    report = diagnose(part, model)
    if report.verdict == "unchecked" and isinstance(model, nn.Module):
        whole = examine(model)
        return whole if whole.verdict == "wrong" else report
    return report
