"""Holds a function to what its exercise states, where `diagnose` would take it either way."""

import ast
from dataclasses import replace
from typing import Any

from encoder_lib.diagnose import trial
from encoder_lib.diagnose.binding import Bound, Function
from encoder_lib.diagnose.calling import converted, numbers, result_shape, run_on
from encoder_lib.diagnose.files.worksheets.answers import Version, refusal
from encoder_lib.diagnose.files.worksheets.tasks import Task
from encoder_lib.diagnose.isolation import isolated
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.problems import Problem
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text

LOOPS = (ast.For, ast.While, ast.comprehension)


def judge_function(task: Task, version: Version, function: Function) -> Report:
    """Even a module is called as the starter is, and not by conventions of its own."""
    report, bound = trial.try_function(task.part, function)
    if report.verdict not in ("correct", "variant"):
        return report
    assert isinstance(bound, Bound)
    with isolated():
        if fault := _fault(task, version, bound, report):
            return replace(report, verdict="wrong", problem=fault, proved=False)
        return replace(report, notes=[*report.notes, *_remarks(task, version, bound)])


def _is_array_of(shape: tuple[int, ...], returned: Any) -> bool:
    """On its own: not beside the weights, nor with an axis added."""
    try:
        return numbers(returned).shape == shape
    except (TypeError, ValueError):
        return False


def _fault(task: Task, version: Version, bound: Bound, report: Report) -> Problem | None:
    probe = PARTS[task.part].probes()[0]
    if bound.order != sorted(bound.order):
        return refusal("order", version.line, order=", ".join(probe.arguments))
    if task.in_numpy and text("diagnose.note.only-torch") in report.notes:
        return refusal("not-in-numpy", version.line)
    if task.states_its_result and report.arrays:
        returned = bound(*converted(probe.arguments.values(), report.arrays))
        if not _is_array_of(result_shape(task.part, probe), returned):
            return refusal("result", version.line)
    return None


def _remarks(task: Task, version: Version, bound: Bound) -> list[str]:
    """How it is written is for the teacher to weigh."""
    said = []
    if task.in_numpy and run_on(task.part, bound, PARTS[task.part].probes()[:1], "numpy").problem:
        said.append(text("worksheets.note.numpy"))
    nodes = (node for statement in version.code for node in ast.walk(statement.node))
    if sum(isinstance(node, LOOPS) for node in nodes) < task.loops:
        said.append(text("worksheets.note.loops", count=task.loops))
    return said
