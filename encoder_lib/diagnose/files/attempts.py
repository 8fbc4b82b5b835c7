"""Builds a class and judges it, at other sizes too if ours may be to blame."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch import nn

from encoder_lib.diagnose.catalogue import VARIANTS
from encoder_lib.diagnose.files.building import build
from encoder_lib.diagnose.files.calls import BLANK, Call
from encoder_lib.diagnose.files.names import Names
from encoder_lib.diagnose.files.own_call import own_call
from encoder_lib.diagnose.files.reasons import reason, reason_for
from encoder_lib.diagnose.files.roles import ATTEMPTS
from encoder_lib.diagnose.problems import NoAttention, Problem
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text

Judge = Callable[[Any], Report]
NO_SIZE_HELPS = ("package", "not-run", "statement", "syntax", "unwritten")


@dataclass(frozen=True)
class Attempt:
    report: Report
    model: Any = None  # None if it could not be built


@dataclass(frozen=True)
class Workshop:
    """`command` is what the reader typed before the file's name."""

    module: dict[str, Any]
    path: Path
    command: str = "examine"

    def typed(self, source: str, judge: Judge, names: dict[str, Any] | None = None) -> Attempt:
        try:
            model = build(source, self.module, names)
        except (Exception, SystemExit) as error:
            problem = reason_for(error, "build", call=source)
            return Attempt(Report(source.partition("(")[0], "unchecked", problem=problem))
        return Attempt(self.judged(model, judge), model)

    def judged(self, model: Any, judge: Judge) -> Report:
        """If the code stopped at a name that was not loaded, that is the reason to give."""
        names = self.module.get("__builtins__")
        refusals: list[Problem] = names.refusals if isinstance(names, Names) else []
        refusals.clear()
        report = judge(model)
        if refusals and report.verdict == "unchecked" and report.problem:
            said, last = report.problem.message, refusals[-1]
            if re.search("NotLoaded|ModuleNotFoundError", said):
                return replace(report, problem=last)
        return report

    def automatic(self, maker: Any, judge: Judge) -> Attempt:
        if source := own_call(self.path, maker):
            own = self.typed(source, judge)
            if own.report.verdict != "unchecked":
                notes = [*own.report.notes, text("examine-files.note.built", call=source)]
                return replace(own, report=replace(own.report, notes=notes))
        tried: dict[str, Attempt] = {}
        for sizes in ATTEMPTS:
            call = Call(maker, sizes, self.module)
            if call.source not in tried:
                tried[call.source] = last = self._attempt(maker, call, judge)
                if not _may_be_our_fault(last.report):
                    break
        first, best = next(iter(tried.values())), min(tried.values(), key=_harshness)
        if first.report.verdict == "wrong" and best is not first:
            note = text("examine-files.note.own-sizes", call=next(iter(tried)))
            return replace(best, report=replace(best.report, notes=[*best.report.notes, note]))
        return best

    def what_to_type(self, maker: Any) -> str:
        call = Call(maker, ATTEMPTS[0], self.module).source
        call = call if BLANK in call else re.sub(r"=[\d.]+(?=[,)])", f"={BLANK}", call)
        path = f'"{self.path}"' if re.search(r"[\s()&;']", str(self.path)) else self.path
        return text("examine-files.note.type", command=f'{self.command} {path}:"{call}"')

    def _attempt(self, maker: Any, call: Call, judge: Judge) -> Attempt:
        source = call.source
        if BLANK in source:
            unknown = ", ".join(dict.fromkeys(re.findall(rf"(\w+)={BLANK}", call.source)))
            problem = reason("arguments", name=maker.__name__, unknown=unknown)
            attempt = Attempt(Report(maker.__name__, "unchecked", problem=problem))
            # A setting such as the number of epochs is not needed to build the model or call it.
            fewer = re.sub(rf"\w+={BLANK}(, )?", "", source).replace(", )", ")")
            if (tried := self.typed(fewer, judge, call.names)).report.verdict != "unchecked":
                attempt, source = tried, fewer
        else:
            attempt = self.typed(call.source, judge, call.names)
        report = attempt.report
        if report.verdict == "wrong" and _is_our_doing(report, call, attempt.model):
            report = Report(report.part, "unchecked", problem=reason("guessed", call=call.source))
        notes = [text("examine-files.note.built", call=source)] * (attempt.model is not None)
        was_read = report.problem is not None and report.problem.kind == "not-understood"
        if (
            "=" in source
            and report.verdict == "unchecked"
            and _may_be_our_fault(report)
            and not was_read
        ):
            notes.append(self.what_to_type(maker))
        return replace(attempt, report=replace(report, notes=[*report.notes, *notes]))


def _scale_is_off(report: Report) -> bool:
    return any("scale" in name for name in report.causes)


def _may_be_our_fault(report: Report) -> bool:
    if report.verdict == "unchecked":
        kind = report.problem and report.problem.kind
        return kind not in NO_SIZE_HELPS and not isinstance(report.problem, NoAttention)
    return report.verdict == "wrong" and (_is_unnamed(report) or _scale_is_off(report))


def _is_unnamed(report: Report) -> bool:
    return all(name in VARIANTS for name in (*report.causes, *report.hints))


def _is_our_doing(report: Report, call: Call, model: Any) -> bool:
    """Our embedding has no positions; and without weights, nothing ties the inputs to our d_k."""
    if "embedding" in call.assembled and "positions-missing" in report.causes:
        return True
    weightless = isinstance(model, nn.Module) and next(model.parameters(), None) is None
    sized = re.search(r"=(\d\d+|[1-9]\.)", call.source) is not None
    attends = report.part not in ("positional_encoding", "layer_norm")
    return weightless and sized and attends and (_is_unnamed(report) or _scale_is_off(report))


def _harshness(attempt: Attempt) -> tuple[int, bool, bool]:
    report = attempt.report
    if report.verdict == "unchecked":
        return 2, attempt.model is None, False
    wrong = report.verdict == "wrong"
    return int(wrong), wrong and _is_unnamed(report), wrong and _scale_is_off(report)
