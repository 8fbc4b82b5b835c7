"""Holds a block's class to what its exercise states, where `examine` takes any sizes and mask."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from encoder_lib.diagnose.catalogue import HINTS
from encoder_lib.diagnose.examination.calls import Mask, MaskArgument
from encoder_lib.diagnose.examination.copying import Specimen
from encoder_lib.diagnose.examination.describing import joined
from encoder_lib.diagnose.examination.findings import Findings
from encoder_lib.diagnose.examination.reference import FeedForward
from encoder_lib.diagnose.examination.searching import Understood
from encoder_lib.diagnose.examination.verdict import (
    findings_in,
    guarded,
    report_on,
    unchecked,
    understand,
)
from encoder_lib.diagnose.files.worksheets.answers import refusal
from encoder_lib.diagnose.problems import NoAttention, Problem
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import paragraph, text

PART = "encoder_block"
# (batch, tokens), and 0 hides. The exercise names no type, so it is enough that one of them works.
MASKS = [Mask("bk", "keeps", dtype) for dtype in (torch.bool, torch.int64, torch.float64)]


def judge_block(sizes: list[int], model: Any) -> Report:
    """`sizes` are those that it was built with: d_model, n_heads and d_ff."""
    if not isinstance(model, nn.Module):
        return unchecked(PART, refusal("no-module"))
    report = guarded(PART, model, lambda make: _judged(sizes, model, make))
    causes = [each for each in report.causes if each not in HINTS]
    return replace(report, causes=causes, hints=[each for each in report.causes if each in HINTS])


def _judged(sizes: list[int], model: nn.Module, make: Callable[[], Specimen]) -> Report:
    found = understand(make)
    if isinstance(found, NoAttention):
        return unchecked(PART, refusal("no-attention", needs=text("worksheets.block-needs")))
    if isinstance(found, Problem):
        return unchecked(PART, found)
    reading, findings = found.reading, _with_the_mask(found, model)
    faults = [*filter(None, [findings.fault]), *_faults(found, *sizes)]
    if faults:
        findings.fault = replace(faults[0], message=paragraph(each.message for each in faults))
    if not found.wiring.blocks and not reading.ends_at_output:
        findings.doubt = refusal("after-attention", needs=text("worksheets.block-needs"))
    elif not (reading.starts_at_input and reading.ends_at_output):
        findings.doubt = findings.doubt or refusal("around")
    return report_on(PART, found, findings)


def _with_the_mask(found: Understood, model: nn.Module) -> Findings:
    """The findings with the exercise's mask. Those with the block's own say what it expects."""
    own = findings_in(found)
    axes = joined(text(f"examine.axis.{letter}") for letter in "bk")
    stated = text("examine.mask.keeps", shape=f"({axes})")
    if own.mask in ("", stated) or found.plan.call.order != "bt":  # "": it could not be judged
        return own
    first, *others = inspect.signature(model.forward).parameters.values()
    if not others and first.kind is not first.VAR_POSITIONAL:
        own.fault = own.fault or refusal("no-mask", stated=stated)
        return own
    key = next((each.key for each in found.plan.masks if each.sure), 1)
    argument = MaskArgument(key, "mask", lambda *_: MASKS, sure=True)
    held = findings_in(replace(found, plan=replace(found.plan, masks=[argument])))
    if held.mask == stated or own.maskless:
        if "mask-inverted" in held.places:
            held.details["mask-inverted"] = text("worksheets.zero-hides")
        return held
    own.fault = own.fault or refusal("mask", found=own.mask, stated=stated)
    return own


def _faults(found: Understood, d_model: int, n_heads: int, d_ff: int) -> Iterator[Problem]:
    reading, blocks = found.reading, found.wiring.blocks
    if not blocks and reading.ends_at_output:
        yield refusal("half-a-block", needs=text("worksheets.block-needs"))
    if blocks > 1:
        yield refusal("blocks", count=blocks)
    if found.plan.call.order != "bt":
        yield refusal("batch-first")
    if reading.shape[-1] != d_model:
        yield refusal("width", found=reading.shape[-1], asked=d_model)
    for step in reading.attentions[:1]:
        widths = [len(each.bias) // step.heads for each in step.projections]
        if step.heads != n_heads:
            yield refusal("heads", found=step.heads, asked=n_heads)
        elif others := [each for each in widths if each != d_model // n_heads]:
            yield refusal("head-width", found=others[0], asked=d_model // n_heads)
    for network in reading.branches[:2]:
        if isinstance(network, FeedForward) and (hidden := len(network.first.bias)) != d_ff:
            yield refusal("hidden-width", found=hidden, asked=d_ff)
    shapes = [each.shape for each in reading.run.outputs]
    if found.plan.call.order == "bt" and reading.ends_at_output and shapes != [reading.shape]:
        yield refusal("result")
