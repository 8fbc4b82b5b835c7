"""A row for each file that was handed in, whatever it turns out to be."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from encoder_lib.diagnose.files.merging import WORST_FIRST
from encoder_lib.diagnose.files.process import Job, outcomes
from encoder_lib.diagnose.files.reasons import reason_for
from encoder_lib.diagnose.files.targets import (
    CannotLoad,
    check_file,
    files_in,
    is_code,
    others_in,
    split_target,
)
from encoder_lib.diagnose.files.worksheets.answers import answers_in, refusal
from encoder_lib.diagnose.files.worksheets.cells import Worksheet, read_worksheet
from encoder_lib.diagnose.files.worksheets.tasks import Task
from encoder_lib.diagnose.problems import Problem
from encoder_lib.diagnose.report import Report

ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


@dataclass(frozen=True)
class Submission:
    """`name` is for a grade book. Without `is_code`, it is a file that a folder merely holds."""

    path: Path
    name: str
    what: str | None = None
    is_code: bool = True


@dataclass(frozen=True)
class Row:
    """A worksheet has `marks`, and its `report` sums them up."""

    submission: Submission
    report: Report
    marks: dict[Task, Report] = field(default_factory=dict)
    student: str | None = None  # a worksheet's Name field

    def count(self, state: str) -> int:
        return [*map(state_of, self.marks.values())].count(state)


@dataclass(frozen=True)
class Plan:
    """Each of `steps` is a report that is known already, or the job that gives it."""

    submission: Submission
    steps: list[Job | Report]
    sheet: Worksheet | None = None

    @property
    def is_a_worksheet(self) -> bool:
        """A chapter's own notebook is not."""
        return self.sheet is not None and self.sheet.refusal != "solutions"


def state_of(report: Report) -> str:
    return "not-attempted" if report.unwritten else report.verdict


def named_by(targets: list[str], but: Path | None) -> tuple[list[Submission], bool]:
    """What the command line names, `but` for the table; and whether that is not just one file."""
    found, several = [], len(targets) > 1
    for path, what in map(split_target, targets):
        if not os.path.isdir(path):
            check_file(path)
            found.append(Submission(path, str(path), what))
            continue
        several = True
        for file in sorted([*files_in(path), *others_in(path)]):
            name = str(file if len(targets) > 1 else file.relative_to(path))
            if but is None or os.path.realpath(file) != os.path.realpath(but):
                is_source = is_code(file.name) and not os.path.isdir(file)
                found.append(Submission(file, name, is_code=is_source))
    return found, several


def plan(submission: Submission, file_seconds: float, exercise_seconds: float) -> Plan:
    try:
        return _plan(submission, file_seconds, exercise_seconds)
    except Exception as error:  # no file may cost the others their rows
        problem = reason_for(error, "file")
        return Plan(submission, [Report(submission.path.name, "unchecked", problem=problem)])


def outside_a_class(plans: list[Plan], file_seconds: float) -> list[Plan]:
    """A project is full of other files, and a chapter's notebook is then a notebook like any."""
    return [
        Plan(one.submission, [Job(one.submission.path, None, file_seconds)]) if one.sheet else one
        for one in plans
        if one.submission.is_code
    ]


def _plan(submission: Submission, file_seconds: float, exercise_seconds: float) -> Plan:
    path = submission.path
    sheet = None if submission.what else _worksheet(submission)
    if sheet and not sheet.refusal:
        steps: list[Job | Report] = [
            Job(path, None, exercise_seconds, answer=each) if each.versions else each.otherwise
            for each in answers_in(sheet)
        ]
        return Plan(submission, steps, sheet)
    if sheet and sheet.refusal:
        problem = refusal(sheet.refusal)
    elif submission.is_code:
        return Plan(submission, [Job(path, submission.what, file_seconds)])
    else:
        kind = "archive" if path.suffix.lower() in ARCHIVES else "not-code"
        problem = refusal("empty-folder" if path.is_dir() else kind)
    return Plan(submission, [Report(path.name, "unchecked", problem=problem)], sheet)


def _worksheet(submission: Submission) -> Worksheet | None:
    """What keeps a file from being read is left for its job to say."""
    path = submission.path
    was_renamed = not path.suffix or ".ipynb" in path.name  # as a browser's `.ipynb.txt` is
    if not (submission.is_code or was_renamed):
        return None
    try:
        check_file(path)
    except CannotLoad:
        return None
    return read_worksheet(path)


def rows(plans: list[Plan], strict: bool = False) -> Iterator[Row]:
    """In order, as each is done. With `strict`, bad usage is raised and gets no row."""
    jobs = [step for each in plans for step in each.steps if isinstance(step, Job)]
    with closing(outcomes(jobs)) as waiting:

        def done(job: Job) -> Report:
            if isinstance(outcome := next(waiting), Report):
                return outcome
            if strict:
                raise outcome
            return job.unchecked(Problem("usage", str(outcome)))

        for each in plans:
            reports = [done(step) if isinstance(step, Job) else step for step in each.steps]
            if each.sheet and not each.sheet.refusal:
                marks = dict(zip(each.sheet.tasks, reports, strict=True))
                yield Row(each.submission, _summed(marks), marks, each.sheet.student)
            else:
                yield Row(
                    each.submission, reports[0], {}, each.sheet.student if each.sheet else None
                )


def _summed(marks: dict[Task, Report]) -> Report:
    ordered = sorted(marks.values(), key=lambda e: (WORST_FIRST.index(e.verdict), e.unwritten))
    return replace(
        ordered[0],
        part=", ".join(dict.fromkeys(task.chapter for task in marks)),
        causes=list(dict.fromkeys(name for each in ordered for name in each.causes)),
        hints=list(dict.fromkeys(name for each in ordered for name in each.hints)),
        lines={name: line for each in reversed(ordered) for name, line in each.lines.items()},
        example=None,
        proved=all(each.proved for each in ordered),
    )
