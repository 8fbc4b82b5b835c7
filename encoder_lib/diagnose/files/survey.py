"""Picks the classes of a file to judge: the outermost that can be understood."""

import copy
import re
from dataclasses import replace
from functools import partial
from typing import Any

from torch import nn

from encoder_lib.diagnose import diagnose, examine
from encoder_lib.diagnose.files.attempts import Attempt, Workshop
from encoder_lib.diagnose.files.calls import Call
from encoder_lib.diagnose.files.candidates import Candidate, candidates, is_a_stack, parts_of
from encoder_lib.diagnose.files.merging import merged
from encoder_lib.diagnose.files.reasons import NO_MODEL, reason
from encoder_lib.diagnose.files.roles import SMALL
from encoder_lib.diagnose.problems import NoAttention
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text

LONE_PARTS = {"layer_norm": "(?i)(layer|rms)_?norm|^norm$", "feed_forward": "(?i)feed.?forward|ffn"}


def examine_model(model: Any) -> Report:
    """Of an encoder–decoder, only `encode` is run."""
    if not isinstance(model, nn.Module):
        problem = reason("not-a-module", given=type(model).__name__)
        return Report(type(model).__name__, "unchecked", problem=problem)
    kind = type(model)
    if not (callable(getattr(kind, "encode", None)) and hasattr(model, "decode")):
        return examine(model)
    half = copy.copy(model)
    half.__class__ = type(kind.__name__, (kind,), {"forward": kind.encode})  # type: ignore[attr-defined]
    report = examine(half)
    return replace(report, notes=[*report.notes, text("examine-files.note.encode")])


class Survey:
    def __init__(self, workshop: Workshop, classes: dict[str, set[str]]) -> None:
        self.workshop = workshop
        self.all = candidates(workshop.module, classes)
        self.understood: dict[Candidate, Attempt] = {}
        self.failed: dict[Candidate, Attempt] = {}
        self.covered: set[Any] = set()

    def report(self) -> Report:
        """Whole encoder–decoders come last: their encoder alone is surer ground."""
        has_encoder = any("encoder" in each.name.lower() for each in self.all)
        wanted = [each for each in self.all if not (each.is_decoder and has_encoder)]
        wanted = [each for each in wanted if self._is_worth_trying(each)]
        later = [each for each in wanted if each.has_a_decoder and not self._can_encode(each)]
        for candidate in wanted:
            if candidate not in later:
                self._try(candidate)
        if not self._stacks():
            for candidate in later:
                self._try(candidate)
        outermost = {each: got for each, got in self.understood.items() if self._counts(each)}
        reports = {self._name(each): got.report for each, got in outermost.items()}
        reports |= self._lone_parts()
        blocking = [each for each in self.failed if self._blocks(each)]
        if not reports:
            return self._nothing(blocking)
        report = merged(reports)
        judged = self.covered | {each.maker for each in self.all if each.name in reports}
        others = [
            each.name for each in self.all if each.maker not in judged and not each.is_factory
        ]
        if others:
            listed = text("examine-files.classes", names=", ".join(sorted(others)))
            report = replace(report, not_judged=[*report.not_judged, listed])
        blocking = blocking or ([] if self.understood else self._may_hold_attention())
        return self._despite(report, blocking[0]) if blocking else report

    def _is_worth_trying(self, candidate: Candidate) -> bool:
        """A factory knows how ready-made parts go together, and of a decoder's we know nothing."""
        if candidate.is_factory:
            built = [each for each in self.all if each.name.lower() in candidate.own_words.split()]
            return any(map(self._takes_parts, built))
        if candidate.needs_an_encoder or (candidate.has_a_decoder and self._takes_parts(candidate)):
            return False
        if candidate.maker and candidate.maker.forward is nn.Module.forward:
            return self._can_encode(candidate)
        named = candidate.looks_like_an_encoder or "att" in candidate.name.lower()
        return candidate.may_attend or named or self._takes_parts(candidate)

    def _takes_parts(self, candidate: Candidate) -> bool:
        module = self.workshop.module
        return bool(candidate.maker) and Call(candidate.maker, SMALL, module).takes_parts

    def _can_encode(self, candidate: Candidate) -> bool:
        kinds = candidate.uses if candidate.is_factory else [candidate.maker]
        return any(hasattr(kind, "encode") and hasattr(kind, "decode") for kind in kinds)

    def _try(self, candidate: Candidate) -> None:
        if candidate.maker in self.covered:
            return
        if candidate.maker is None:
            attempt = Attempt(Report(candidate.name, "unchecked", problem=candidate.problem))
        else:
            attempt = self.workshop.automatic(candidate.maker, examine_model)
        if attempt.report.verdict == "unchecked":
            self.failed[candidate] = attempt
        else:
            self.understood[candidate] = attempt
            self.covered |= self._kinds(candidate, attempt)

    def _kinds(self, candidate: Candidate, attempt: Attempt) -> set[Any]:
        """The classes that it holds, or would if it could be built."""
        if not isinstance(attempt.model, nn.Module):
            return set(candidate.uses)
        held = {base for each in parts_of(attempt.model) for base in type(each).__mro__}
        made_on_the_way = [each for each in self.all if each.maker in candidate.uses - held]
        return held | {each.maker for each in made_on_the_way if not self._has_state(each)}

    def _has_state(self, candidate: Candidate) -> bool:
        """A class without weights may be made anew at each call, and so be in no model."""
        stateful = re.search(r"linear|parameter|conv|embedding|buffer|norm", candidate.words)
        return bool(stateful) or self._takes_parts(candidate) or candidate.is_positions

    def _counts(self, candidate: Candidate) -> bool:
        """It may have been tried before a class that turned out to hold it."""
        own = type(self.understood[candidate].model)
        others = [got.model for each, got in self.understood.items() if each is not candidate]
        return not any(type(part) is own for other in others for part in list(parts_of(other))[1:])

    def _name(self, candidate: Candidate) -> str:
        return type(self.understood[candidate].model).__name__

    def _stacks(self) -> list[nn.Module]:
        return [got.model for got in self.understood.values() if is_a_stack(got.model)]

    def _lone_parts(self) -> dict[str, Report]:
        """Those that no model holds. Beside a model, a norm or network counts only if wrong."""
        reports = {}
        for each in self.all:
            if each.maker is None or each.is_factory or each.maker in self.covered:
                continue
            parts = [part for part, names in LONE_PARTS.items() if re.search(names, each.name)]
            if each.is_positions:
                parts = ["positional_encoding"]
            elif each.attends:
                continue
            for part in parts[:1]:
                attempt = self.workshop.automatic(each.maker, partial(diagnose, part))
                spare = bool(self.understood) and not each.is_positions
                if _is_sure(attempt) and (attempt.report.verdict == "wrong" or not spare):
                    reports[each.name] = attempt.report
                    self.covered |= self._kinds(each, attempt)
        return reports

    def _blocks(self, candidate: Candidate) -> bool:
        """Whether calling the file correct would pass over what may be its encoder."""
        attempt = self.failed[candidate]
        if candidate.maker in self.covered or (candidate.is_decoder and self.understood):
            return False
        if attempt.report.description:  # its blocks were read, and its mask or positions were not
            return True
        kinds = self._kinds(candidate, attempt)
        stacks = [stack for stack in self._stacks() if type(stack) in kinds]
        if candidate.is_factory or candidate.has_a_decoder:
            return not self._stacks()
        if stacks:  # a head round the encoder is no matter; its embeddings and positions are
            whole = any(isinstance(each, nn.Embedding) for s in stacks for each in parts_of(s))
            return not whole and bool(re.search("(?i)encoder|bert|vit|visiontr", candidate.name))
        if any(type(got.model) in kinds for got in self.understood.values()):
            return candidate.looks_like_an_encoder or not self._stacks()
        held = " ".join(getattr(kind, "__name__", "").lower() for kind in kinds)
        unknown = attempt.model is None and "encoder" in candidate.name.lower()
        attends = candidate.attends or "attention" in held or unknown
        if isinstance(attempt.report.problem, NoAttention):
            attends = "attention" in held
        return attends and candidate.looks_like_an_encoder

    def _may_hold_attention(self) -> list[Candidate]:
        """A softmax alone may be a classifier's, unless the class is named for attention."""
        return [
            each
            for each, attempt in self.failed.items()
            if "att" in each.name.lower()
            or (each.attends and not isinstance(attempt.report.problem, NoAttention))
        ]

    def _despite(self, report: Report, candidate: Candidate) -> Report:
        failure = self.failed[candidate].report
        why = failure.problem.message if failure.problem else ""
        if report.verdict == "wrong":
            note = text("examine-files.note.also-unchecked", name=candidate.name, why=why)
            return replace(report, notes=[*report.notes, note, *failure.notes])
        line = failure.problem.line if failure.problem else None
        problem = reason("only-inner", line, inner=report.part, name=candidate.name, why=why)
        notes = [*report.notes, *failure.notes]
        return replace(report, verdict="unchecked", problem=problem, notes=notes, example=None)

    def _nothing(self, blocking: list[Candidate]) -> Report:
        for candidate in [*blocking, *self._may_hold_attention()]:
            return self.failed[candidate].report
        names = self.workshop.module["__builtins__"]
        problem = names.unknown or reason(NO_MODEL)
        return Report(self.workshop.path.name, "unchecked", problem=problem)


def _is_sure(attempt: Attempt) -> bool:
    """A fault with no name may only mean that the class is not the part that we took it for."""
    report = attempt.report
    if report.verdict == "wrong" and not (report.causes or report.hints):
        weightless = next(attempt.model.parameters(), None) is None
        return weightless and report.part == "positional_encoding" and not report.problem
    return report.verdict != "unchecked"
