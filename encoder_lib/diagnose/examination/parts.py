"""`diagnose` for a module that owns its weights: it must be the part that it is given as."""

from collections.abc import Callable
from dataclasses import replace

from torch import nn

from encoder_lib.diagnose.catalogue import HINTS
from encoder_lib.diagnose.examination.calls import MAIN, Call, Content, Plan
from encoder_lib.diagnose.examination.copying import Specimen
from encoder_lib.diagnose.examination.findings import worded
from encoder_lib.diagnose.examination.guessing import widths
from encoder_lib.diagnose.examination.position_modules import judge_position_module
from encoder_lib.diagnose.examination.reading import read_part
from encoder_lib.diagnose.examination.running import record
from encoder_lib.diagnose.examination.searching import Understood, not_called
from encoder_lib.diagnose.examination.states import NotUnderstood
from encoder_lib.diagnose.examination.verdict import (
    findings_in,
    guarded,
    report_on,
    unchecked,
    understand,
)
from encoder_lib.diagnose.examination.wiring import read_wiring
from encoder_lib.diagnose.problems import Problem
from encoder_lib.diagnose.report import Report
from encoder_lib.diagnose.trial import try_function


def diagnose_module(part: str, module: nn.Module) -> Report:
    return guarded(part, module, lambda make: _either_way(part, make))


def _either_way(part: str, make: Callable[[], Specimen]) -> Report:
    """A module with no weights may have the signature of a function, or conventions of its own."""
    specimen, plain = make(), None
    if not specimen.lazy and all(each.numel() == 1 for each in specimen.weights.values()):
        plain = try_function(part, specimen.model)[0]
        ids = {*plain.causes, *plain.hints} - {"attends-across-batch"}
        # No other convention mends these, nor a fault that only a hard input shows.
        if plain.verdict in ("correct", "variant") or "" in plain.details:
            return plain
        if ids and part != "masked_attention" and not any("scale" in each for each in ids):
            return plain
    report = _judge(part, make)
    if plain and report.verdict == "unchecked" and part != "masked_attention":
        return plain if plain.verdict == "wrong" or plain.unwritten else report
    causes = [each for each in report.causes if each not in HINTS]
    return replace(report, causes=causes, hints=[each for each in report.causes if each in HINTS])


def _judge(part: str, make: Callable[[], Specimen]) -> Report:
    if part == "positional_encoding":
        return judge_position_module(make())
    found = _token_wise(make) if part in ("layer_norm", "feed_forward") else understand(make)
    if isinstance(found, Problem):
        return unchecked(part, found)
    reading, wiring = found.reading, found.wiring
    is_the_part = {
        "encoder_block": wiring.blocks > 0,
        "layer_norm": not reading.branches and len(wiring.last_norms) == 1,
    }.get(part, len(reading.branches) == 1)
    if not is_the_part:
        return unchecked(part, worded("not-understood", "other-part", None, part=part))
    findings = findings_in(found, projected=part == "multi_head")
    report = report_on(part, found, findings)
    if part == "masked_attention" and findings.maskless and report.verdict != "wrong":
        return unchecked(part, worded("not-understood", "no-mask", None))
    return report


def _token_wise(make: Callable[[], Specimen]) -> Understood | Problem:
    error = None
    for width in widths(make()):
        call, specimen = Call({0: MAIN}, Content("vectors", (width,))), make()
        if specimen.lazy:
            record(specimen, call)
            specimen.draw_weights()
        run = record(specimen, call)
        if run.error is None and run.tape.returned:
            try:
                reading = read_part(specimen, run)
                return Understood(Plan(call), reading, read_wiring(reading), [])
            except NotUnderstood as failure:
                return worded("not-understood", "part", failure.place)
        error = error or run.error
    return not_called(error)
