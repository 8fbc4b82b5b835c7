"""What a worker does with one file."""

import ast
import re
from dataclasses import replace
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from torch import nn

from encoder_lib.diagnose import diagnose
from encoder_lib.diagnose.examination.copying import on_the_cpu
from encoder_lib.diagnose.files.attempts import Workshop
from encoder_lib.diagnose.files.calls import HELPERS
from encoder_lib.diagnose.files.importing import Project
from encoder_lib.diagnose.files.outline import dotted, is_module_class, is_the_readers
from encoder_lib.diagnose.files.process import Job
from encoder_lib.diagnose.files.reasons import NotLoaded, reason_for
from encoder_lib.diagnose.files.survey import Survey, examine_model
from encoder_lib.diagnose.files.targets import CannotLoad, check_file, is_notebook
from encoder_lib.diagnose.files.whole import import_file
from encoder_lib.diagnose.files.worksheets.judging import judge_answer
from encoder_lib.diagnose.problems import from_exception
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text


def do(job: Job) -> Report:
    """Raises nothing but `CannotLoad`."""
    try:
        if job.answer:
            return judge_answer(job.answer, job.path)
        return _diagnose(job, job.part) if job.part else _examine(job)
    except CannotLoad:
        raise
    except BaseException as error:
        return job.unchecked(reason_for(error, "file"))


def _examine(job: Job) -> Report:
    check_file(job.path)
    project = Project(job.path)
    module = _filtered(project)
    workshop = Workshop(vars(module), job.path)
    if job.what is None:
        return Survey(workshop, project.classes).report()
    value = _named(module, job.what, job)
    if is_module_class(value) or isinstance(value, FunctionType):
        return workshop.automatic(value, examine_model).report
    return workshop.typed(job.what, examine_model).report


def _diagnose(job: Job, part: str) -> Report:
    if is_notebook(job.path):
        return _diagnose_in(_filtered(Project(job.path)), job, part)
    try:
        module = import_file(job.path)
    except BaseException as error:
        missing = isinstance(error, ModuleNotFoundError)
        problem = reason_for(error, "file") if missing else from_exception(error, "import")
        try:
            report = _diagnose_in(_filtered(Project(job.path)), job, part)
        except (CannotLoad, NotLoaded, SyntaxError):
            return job.unchecked(problem)
        note = text("examine-files.note.filtered", why=problem.message)
        return replace(report, notes=[*report.notes, note])
    return _diagnose_in(module, job, part)


def _diagnose_in(module: ModuleType, job: Job, part: str) -> Report:
    what = job.what or part
    workshop = Workshop(vars(module), job.path, f"diagnose {part}")
    judge = partial(diagnose, part)
    value = _named(module, what, job)
    if value is None:
        called = _named(module, what.removesuffix("()"), job)
        if isinstance(called, FunctionType):  # `attention()` means the function
            return workshop.judged(called, judge)
        return replace(workshop.typed(what, judge).report, part=part)
    if is_module_class(value):
        return replace(workshop.automatic(value, judge).report, part=part)
    if not callable(value):
        raise _absent(module, what, job)
    return workshop.judged(value, judge)


def _filtered(project: Project) -> ModuleType:
    with on_the_cpu():
        return project.load()


def _named(module: ModuleType, what: str, job: Job) -> Any:
    """The value of a name such as `model.attention`, or None for any other expression."""
    try:
        tree = ast.parse(what, mode="eval").body
    except (SyntaxError, ValueError):
        raise CannotLoad(text("examine-files.usage.expression", given=what)) from None
    name = dotted(tree.func if isinstance(tree, ast.Call) else tree)
    if name is None:
        return None
    value: Any = module
    for attribute in name.split("."):
        value = getattr(value, attribute, None)
    if value is None and not re.match(rf"(torch|nn|{'|'.join(HELPERS)})\b", name):
        raise _absent(module, name, job)
    return None if isinstance(tree, ast.Call) else value


def _absent(module: ModuleType, name: str, job: Job) -> CannotLoad:
    wanted = callable if job.part else is_module_class
    names = ", ".join(
        each
        for each, value in vars(module).items()
        if wanted(value) and not each.startswith("__")
        if is_the_readers(type(value) if isinstance(value, nn.Module) else value)
    )
    keys = ("examine-files.usage.no-class", "examine-files.usage.no-classes")
    if job.part:
        keys = ("diagnose.usage.no-function", "diagnose.usage.no-functions")
    return CannotLoad(text(keys[not names], path=job.path, name=name, names=names))
