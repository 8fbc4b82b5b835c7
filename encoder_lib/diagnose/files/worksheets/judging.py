"""What a worker does with one answer: it runs that answer's code, and no other."""

import ast
from dataclasses import replace
from functools import partial
from pathlib import Path

from encoder_lib.diagnose.examination.copying import on_the_cpu
from encoder_lib.diagnose.files.attempts import Workshop
from encoder_lib.diagnose.files.importing import Project
from encoder_lib.diagnose.files.reasons import place, reason_for
from encoder_lib.diagnose.files.sources import remembered
from encoder_lib.diagnose.files.worksheets.answers import Answer, Version, refusal
from encoder_lib.diagnose.files.worksheets.blocks import judge_block
from encoder_lib.diagnose.files.worksheets.functions import judge_function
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
        if task.sizes:
            report = _built(task, version.name, workshop)
        else:
            report = workshop.judged(value, partial(judge_function, task, version))
    except (Exception, SystemExit) as error:
        report = Report(task.part, "unchecked", problem=reason_for(error, "file"))
    if report.unwritten:
        report = replace(report, problem=refusal("unfinished", version.line, name=version.name))
    elif report.problem and report.problem.kind == "not-run":
        report = replace(report, problem=refusal("not-run", report.problem.line))
    return replace(report, part=task.part, notes=[*version.notes, *report.notes])


def _built(task: Task, name: str, workshop: Workshop) -> Report:
    """At each of the task's sizes, since one set can be written into the code."""
    reports: list[Report] = []
    for sizes in task.sizes:
        call = f"{name}{tuple(sizes)}"
        report = workshop.typed(call, partial(judge_block, sizes)).report
        if report.verdict != "correct":
            return _noted(report, "other-sizes", call=call) if reports else report
        reports.append(report)
    return reports[0]
