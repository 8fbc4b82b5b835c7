"""From a module to its report."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from encoder_lib.diagnose.catalogue import HINTS as FURTHER_MISTAKES
from encoder_lib.diagnose.catalogue import MISTAKES, SECTIONS, VARIANTS, WARNINGS
from encoder_lib.diagnose.examination import trials
from encoder_lib.diagnose.examination.calls import Content, Plan
from encoder_lib.diagnose.examination.copying import Specimen, fresh_copy
from encoder_lib.diagnose.examination.describing import describe, joined
from encoder_lib.diagnose.examination.findings import Findings, worded
from encoder_lib.diagnose.examination.given import given_plans
from encoder_lib.diagnose.examination.guessing import guess_plans
from encoder_lib.diagnose.examination.limits import MOST_PARAMETERS
from encoder_lib.diagnose.examination.masks import judge_mask
from encoder_lib.diagnose.examination.naming import name_steps
from encoder_lib.diagnose.examination.positions import judge_positions
from encoder_lib.diagnose.examination.searching import Understood, search
from encoder_lib.diagnose.examination.tape import downstream
from encoder_lib.diagnose.isolation import isolated
from encoder_lib.diagnose.problems import Problem, line_of, summary_of
from encoder_lib.diagnose.report import Report, Verdict
from encoder_lib.messages import text

FEW_PARAMETERS = 10_000_000


def guarded(
    name: str, model: nn.Module, judge: Callable[[Callable[[], Specimen]], Report]
) -> Report:
    """Run `judge`, which is given a way to copy the model, apart from the caller's settings."""
    model = getattr(model, "_orig_mod", model)  # of torch.compile
    size = sum(each.numel() for each in model.parameters() if not is_lazy(each))
    if size > MOST_PARAMETERS:
        sizes = {"size": f"{size:,}", "limit": f"{MOST_PARAMETERS:,}"}
        return unchecked(name, worded("not-understood", "too-large", None, **sizes))
    with isolated(), ExitStack() as stack:
        if size < FEW_PARAMETERS:  # torch's idle threads would spin, and hold up NumPy's
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        try:
            return judge(partial(fresh_copy, model))
        except Exception as error:  # such as a model that cannot be copied
            summary = summary_of(error)
            return unchecked(name, worded("not-understood", "failed", None, error=summary))


def unchecked(name: str, problem: Problem) -> Report:
    return Report(name, "unchecked", problem=problem)


def examine_module(model: nn.Module, args: tuple, kwargs: dict[str, Any]) -> Report:
    name = type(getattr(model, "_orig_mod", model)).__name__

    def judge(make: Callable[[], Specimen]) -> Report:
        if args or kwargs:
            found = search(make, lambda specimen, _: given_plans(specimen, args, kwargs))
        else:
            found = understand(make)
        if isinstance(found, Problem):
            return unchecked(name, found)
        return report_on(name, found, findings_in(found))

    return guarded(name, model, judge)


def understand(make: Callable[[], Specimen]) -> Understood | Problem:
    """With no call to go by. A module with no weights may still have been built for one d_k."""
    found = search(make, guess_plans)
    if isinstance(found, Problem) or (call := found.plan.call).projected is None:
        return found
    step = found.reading.attentions[0]
    d_k = round(step.recipe.scale**-2)
    if 1 < d_k <= 1024 and d_k != step.d_k:
        content = Content("vectors", (d_k * step.heads,))
        plan = Plan(replace(call, content=content), found.plan.masks)
        again = search(make, lambda *_: iter([plan]))
        if isinstance(again, Understood):
            scale = again.reading.attentions[0].recipe.scale
            return again if isclose(scale, step.recipe.scale, rel_tol=1e-4) else found
    return found


def findings_in(found: Understood, projected: bool = False) -> Findings:
    reading, wiring, findings = found.reading, found.wiring, Findings()
    call, unpadded = reading.run.call, reading.run.padding is None
    if unpadded:
        trials.try_long(reading, findings)
        trials.try_loud(reading, findings)
    if reading.attentions:
        call = judge_mask(reading, found.plan, findings)
        judge_positions(reading, found.tables, findings)
    if found.doubt:
        findings.unsure(found.doubt, None)
    if reading.across:
        findings.add("attends-across-batch", reading.attentions[0].places["scores"])
    name_steps(reading, wiring, findings, projected)
    if unpadded:
        trials.try_ones(reading, call, findings, sound=not _is_wrong(findings))
    trials.try_gradients(reading, findings)
    if unpadded and not _is_wrong(findings):
        trials.try_training(reading, call, findings)
    if reading.attentions and call.order == "tb":
        findings.notes.append(text("examine.note.tokens-first"))
    around = {"before": not reading.starts_at_input, "after": _has_a_head(found)}
    findings.not_judged[:0] = [text(f"examine.around.{side}") for side in around if around[side]]
    return findings


def report_on(name: str, found: Understood, findings: Findings) -> Report:
    description = describe(found.reading, found.wiring, findings)
    return report_of(name, findings, description, found.wiring.blocks)


def _has_a_head(found: Understood) -> bool:
    states = found.reading.states
    holders = [each.node for each in states.holders[found.reading.final]]
    onward = set(downstream(*holders)).difference(holders)
    return any(view.node in onward for view in states.tape.returned)


def _is_wrong(findings: Findings) -> bool:
    return bool(findings.fault or findings.places.keys() & (MISTAKES | FURTHER_MISTAKES).keys())


def report_of(name: str, findings: Findings, description: str, blocks: int = 0) -> Report:
    ids = [each for each in SECTIONS if each in findings.places]
    causes = [each for each in ids if each not in WARNINGS]
    verdict: Verdict = "variant" if VARIANTS.keys() & causes else "correct"
    problem, notes = findings.fault, findings.notes
    if _is_wrong(findings):
        verdict = "wrong"
        notes += [findings.doubt.message] if findings.doubt else []
    elif findings.doubt:
        verdict, problem, causes = "unchecked", findings.doubt, []
    details = {
        each: text("examine.detail.blocks", blocks=joined(sorted(numbers)), total=blocks)
        for each, numbers in findings.blocks.items()
        if len(numbers) < blocks
    }
    return Report(
        name,
        verdict,
        causes=causes,
        warnings=[each for each in ids if each in WARNINGS],
        alternatives=[
            [other if each == one else each for each in causes]
            for one, other in findings.alternatives.items()
            if one in causes
        ],
        problem=problem,
        notes=list(dict.fromkeys(notes)),
        arrays="torch.float64",
        description=description,
        not_judged=list(dict.fromkeys(findings.not_judged)),
        lines={each: line for each in ids if (line := line_of(findings.places[each]))},
        details=details | findings.details,
    )
