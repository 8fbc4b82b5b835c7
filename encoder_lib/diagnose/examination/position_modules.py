"""Judges a module that adds the table of positions to its input, or returns the table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from encoder_lib.diagnose.examination.calls import MAIN, Call, Content, Extra
from encoder_lib.diagnose.examination.copying import Specimen
from encoder_lib.diagnose.examination.describing import joined
from encoder_lib.diagnose.examination.findings import Findings, worded
from encoder_lib.diagnose.examination.positions import Table, formula_line, name_table, numbering
from encoder_lib.diagnose.examination.reference import close
from encoder_lib.diagnose.examination.running import Run, record
from encoder_lib.diagnose.examination.searching import not_called
from encoder_lib.diagnose.examination.verdict import report_of, unchecked
from encoder_lib.diagnose.formulas import Array
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text

PART = "positional_encoding"


def judge_position_module(specimen: Specimen) -> Report:
    error, ran = None, False
    for call in _calls(specimen):
        run = record(specimen, call, call.draw(0) * 0 if call.content.kind == "vectors" else None)
        error, ran = error or run.error, ran or bool(run.outputs)
        if run.outputs and (found := _table(specimen, run)):
            return _report(run, *found)
    return unchecked(
        PART, worded("not-understood", "positions", None) if ran else not_called(error)
    )


def _calls(specimen: Specimen) -> Iterator[Call]:
    held = [value for module in specimen.modules for value in vars(module).values()]
    tensors = [
        *specimen.model.parameters(),
        *specimen.model.buffers(),
        *filter(torch.is_tensor, held),
    ]
    sizes = [each.shape[-1] * times for each in tensors if each.ndim for times in (1, 2)]
    sizes += [each for each in held if type(each) is int]
    ids = Content("ids", ids=(2, 3, 4), dtype=torch.int64)
    widths = dict.fromkeys([*(size for size in sizes if 1 < size <= 8192), 16])
    for length in (24, 7, 4):
        for width in widths:
            yield Call({0: MAIN}, Content("vectors", (width,)), length=length)
        yield Call({0: MAIN}, ids, length=length)
        yield Call({0: length}, ids, length=length)
        counting = Extra(lambda call: torch.arange(call.length))
        yield Call({0: counting}, ids, length=length)


def _table(specimen: Specimen, run: Run) -> tuple[Table, bool] | None:
    """The output for zeros, if an input is only scaled and added; and if tokens come first."""
    call, output = run.call, run.outputs[0].detach().double().numpy()
    again = record(specimen, call, drawn := call.draw(1))
    if again.error or output.ndim not in (2, 3):
        return None
    change = again.outputs[0].detach().numpy() - output
    adds = change.shape == drawn.shape and close(change, drawn * np.median(change / drawn))
    if change.any() and not adds:
        return None
    values: Array = output[None] if output.ndim == 2 else output
    if values.shape[0] not in (1, call.batch, call.length) or values.shape[2] < 2:
        return None
    learned = any(specimen.weights[key].ndim > 1 for key in run.tape.read & specimen.weights.keys())
    nodes = [node for node in run.tape.nodes if node.name == "add"]
    origins = [each.origin for node in nodes for each in node.constants]
    made_at = next((each.raised_at for each in origins if each.raised_at), None)
    made_at = made_at or formula_line(specimen.model)
    table = Table(values, learned, False, 0, nodes[-1].place if nodes else made_at, made_at)
    if table.varies(0) and not table.varies(1) and call.length != call.batch:
        longer = record(
            specimen, call.sized(call.length, 2), call.sized(call.length, 2).draw(0) * 0
        )
        if longer.outputs and longer.outputs[0].ndim == 3:
            values = longer.outputs[0].detach().double().numpy()
        return replace(table, values=values.swapaxes(0, 1)), True
    return None if table.varies(0) else (table, False)


def _report(run: Run, table: Table, tokens_first: bool) -> Report:
    findings = Findings()
    if table.varies(1):
        name_table(table, findings)
    elif table.learned or numbering(table.values[0, :1]):
        findings.add("positions-all-alike", table.place)
    else:
        findings.unsure("positions", table.place)
    for place in run.tape.dropouts.values():
        findings.add("dropout-in-eval", place)
    if run.changed_input:
        findings.add("changes-its-input", table.place)
    phrases = [findings.positions, text("examine.say.width", n=table.values.shape[2])]
    phrases += [text("examine.say.order-tb")] * tokens_first
    return report_of(PART, findings, joined(filter(None, phrases)))
