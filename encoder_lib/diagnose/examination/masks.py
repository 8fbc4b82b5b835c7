"""Finds the model's convention for padding, and what each block does with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from encoder_lib.diagnose.examination.arguments import names_a_mask
from encoder_lib.diagnose.examination.calls import Call, Mask, MaskArgument, Plan
from encoder_lib.diagnose.examination.copying import storage_of
from encoder_lib.diagnose.examination.findings import Findings
from encoder_lib.diagnose.examination.following import Followed, call_again, follow
from encoder_lib.diagnose.examination.read_attention import maskings, numbers_in
from encoder_lib.diagnose.examination.reading import Reading
from encoder_lib.diagnose.examination.recorder import Pressure
from encoder_lib.diagnose.examination.reference import (
    ON_THE_SCORES,
    Attention,
    How,
    Masking,
    Recipe,
)
from encoder_lib.diagnose.examination.running import Run
from encoder_lib.diagnose.examination.tape import Place
from encoder_lib.diagnose.examination.trials import largest_score
from encoder_lib.diagnose.formulas import padded_either, padded_queries
from encoder_lib.diagnose.problems import summary_of
from encoder_lib.messages import text

UNNAMED = "?"
EXPLAINED, UNEXPLAINED, IGNORED, FAR_FETCHED = range(4)
OF_THE_WIRING = {"mask-ignored", "mask-misaligned"}
# exp(-9) is 1e-4: a fill below this hides, on ordinary scores. Above -0.1 it is as good as zero.
WEAK_FILL, NO_FILL = -9, 0.1
LOWEST_SCORE = -600  # exp() of it is still above zero in float64, and a fill of -1e4 far below


@dataclass(frozen=True)
class Attempt:
    call: Call
    mask: Mask | None  # None if the model makes its own from the ids
    followed: Followed
    place: Place | None  # where the mask first meets the scores
    dropped_at: Place | None  # a call that does not hand it on
    far_fetched: bool = False  # another shape of mask ran before it, or flags did and this is added

    @property
    def ids(self) -> list[set[str]]:
        return [_ids(recipe.masking) for recipe in self.followed.recipes.values()]

    @property
    def rank(self) -> tuple[int, int, int]:
        """Explained is best; but a mask that has an effect, even unexplained, is not ignored."""
        ignored = all(each == {"mask-ignored"} for each in self.ids)
        state = UNEXPLAINED if self.followed.left_at else IGNORED if ignored else EXPLAINED
        names = set().union(*self.ids) - {"mask-fill-small"}
        if self.far_fetched and names - OF_THE_WIRING:
            state = FAR_FETCHED  # a mask not meant for this code can look like any mistake
        return state, len(names), sum(map(bool, self.ids))


def _ids(masking: Masking) -> set[str]:
    how, amount = masking.how, masking.amount
    hides = how in ON_THE_SCORES and amount <= WEAK_FILL
    facts = {
        "mask-ignored": how is How.NOTHING,
        "mask-inverted": masking.inverted,
        "mask-misaligned": bool(masking.misaligned),
        # With -∞, the rows of padding become NaN. With anything else, hiding them too is harmless.
        "mask-on-queries": masking.hides is padded_queries
        or (masking.hides is padded_either and how is How.FILL and amount == -np.inf),
        "mask-after-softmax": how is How.FILL_WEIGHTS,
        "mask-added": how is How.ADD and not hides,
        "mask-fill-zero": how is How.FILL and abs(amount) <= NO_FILL,
        "mask-fill-small": hides and amount > LOWEST_SCORE,
        UNNAMED: how is How.FILL and not hides and abs(amount) > NO_FILL,
    }
    return {name for name, holds in facts.items() if holds}


def _attempt(reading: Reading, mask: Mask | None, run: Run) -> Attempt:
    keys = [key for key, slot in run.call.slots.items() if isinstance(slot, Mask)]
    given = {storage_of(run.passed[key]) for key in keys}
    uses = [
        node
        for node in run.tape.nodes
        if node.scored and any(e.origin.roots & given or e.origin.from_ids for e in node.constants)
    ]
    numbers = {number for node in uses for number in numbers_in(node)}

    def choices(step: Attention) -> list[Recipe]:
        return [replace(step.recipe, masking=each) for each in maskings(step, numbers)]

    dropped = (
        next((caller.place for caller in node.callers if caller.holds & given), None)
        for node in run.tape.products("scores")
        if not node.callers or not node.callers[0].holds & given
    )
    followed, place = follow(reading, run, choices), uses[0].place if uses else None
    return Attempt(run.call, mask, followed, place, next(filter(None, dropped), None))


def judge_mask(reading: Reading, plan: Plan, findings: Findings) -> Call:
    """The result is the call with the mask that the model expects."""
    call = reading.run.call
    if reading.run.padding is not None:  # it could be read in no other way
        mask = next((each for each in call.slots.values() if isinstance(each, Mask)), None)
        _name(_attempt(reading, mask, reading.run), findings)
        return call
    sure = [each for each in plan.masks if each.sure]
    scrambled = any(step.across_heads for step in reading.attentions)
    if call.content.kind == "images" or reading.across or scrambled:
        findings.not_judged += [text("examine.around.mask")] * bool(sure)
        return call
    heads = reading.attentions[0].heads
    call = _unlike(reading, heads)
    failure: tuple[MaskArgument, Run] | None = None
    for argument in sure or plan.masks:
        runs = _runs(reading, call, argument, heads)
        attempt, first = _best(reading, runs)
        if attempt and attempt.rank[0] == IGNORED and _another_works(reading, call, plan, heads):
            findings.unsure("other-mask", None, name=argument.name)
            return call
        if attempt and (argument.sure or attempt.rank[0] == EXPLAINED):
            return _settle(reading, attempt, findings)
        if argument.sure and first and not failure:
            failure = argument, first
    if failure and failure[1].error:
        error = summary_of(failure[1].error)
        findings.unsure("mask-call", failure[1].raised_at, name=failure[0].name, error=error)
    elif own := _best(reading, _own_masks(reading, call))[0]:
        return _settle(reading, own, findings)
    else:
        findings.mask, findings.maskless = text("examine.mask.none"), True
    return call


def _another_works(reading: Reading, call: Call, plan: Plan, heads: int) -> bool:
    """A decoder's layer with no memory ignores the source's mask, and hides by the target's."""
    others = [each for each in plan.masks if not each.sure and names_a_mask(each.name)]
    attempts = (_best(reading, _runs(reading, call, each, heads))[0] for each in others)
    return any(each and each.rank[0] == EXPLAINED for each in attempts)


def _unlike(reading: Reading, heads: int) -> Call:
    """With as many sentences as heads, a mask of the wrong shape would broadcast."""
    call = reading.run.call
    if call.batch == heads > 1:
        other = call.sized(heads + 1, call.length)
        return call if call_again(reading, other).error else other
    return call


def _runs(
    reading: Reading, call: Call, argument: MaskArgument, heads: int
) -> Iterator[tuple[Mask | None, Run]]:
    for mask in argument.conventions(call, heads):
        trial = replace(call.passing(argument.key, mask), pad_id=pad_id(reading.run))
        run = call_again(reading, trial, trial.padded())
        if storage_of(run.passed[argument.key]) in run.tape.looked_up:
            return  # such as the numbers of segments
        yield mask, run


def pad_id(run: Run) -> int | None:
    return next(iter(_sought(run)), None)


def _sought(run: Run) -> list[int]:
    """The ids that the model looks for; or 0, if it makes a mask of its own from the vectors."""
    if run.call.content.kind == "ids":
        return list(dict.fromkeys(each for each in run.tape.compared_with if each >= 0))
    others = (p for node in run.tape.nodes if node.scored for p in node.parents if not p.scored)
    tests = any(each.flat.dtype == torch.bool for each in others)
    return [0] * (tests and run.call.content.kind == "vectors")


def _own_masks(reading: Reading, call: Call) -> Iterator[tuple[Mask | None, Run]]:
    """An id that the model looks for may be that of padding; one such as [CLS] is not."""
    tables = {getattr(each, "padding_idx", None) for each in reading.states.specimen.modules}
    for sought in _sought(reading.run):
        trial = replace(call, pad_id=sought)
        run = call_again(reading, trial, trial.padded())
        has_effect = not run.error and follow(reading, replace(run, padding=None)).left_at
        if has_effect or sought in tables | {0, 1}:
            yield None, run


def _best(
    reading: Reading, runs: Iterator[tuple[Mask | None, Run]]
) -> tuple[Attempt | None, Run | None]:
    """The kindest account of any convention that runs, and the first run that failed."""
    attempts: list[Attempt] = []
    failed, results = None, set()
    for mask, run in runs:
        if run.error:
            failed = failed or run
            continue
        result = b"".join(each.detach().numpy().tobytes() for each in run.outputs[:1])
        if result not in results:
            results.add(result)
            first = attempts[0].mask if attempts else None
            if mask and first and first.per_sentence > mask.per_sentence and _is_puzzling(attempts):
                continue  # with all sentences padded alike, mixing up their masks would not show
            far = bool(mask and first and (mask.axes != first.axes or mask.meaning == "added"))
            attempts.append(replace(_attempt(reading, mask, run), far_fetched=far))
            if attempts[-1].rank[:2] == (EXPLAINED, 0):
                break
    if len({each.mask and each.mask.meaning for each in attempts}) > 1:  # the meaning was a guess
        upright = [e for e in attempts if not (e.ids and all("mask-inverted" in i for i in e.ids))]
        attempts = upright or attempts
    return min(attempts, key=lambda each: each.rank, default=None), failed


def _is_puzzling(attempts: list[Attempt]) -> bool:
    return any(each.followed.left_at for each in attempts)


def _settle(reading: Reading, attempt: Attempt, findings: Findings) -> Call:
    if attempt.rank[0] in (UNEXPLAINED, FAR_FETCHED):
        findings.unsure("mask", attempt.place or reading.attentions[0].place)
        return reading.run.call
    _name(attempt, findings)
    if not any(attempt.ids):
        _press(reading, attempt, findings)
    return attempt.call


def _name(attempt: Attempt, findings: Findings) -> None:
    mask = attempt.mask
    if mask is None:
        findings.mask = text(
            f"examine.mask.own-{attempt.call.content.kind}", id=attempt.call.pad_id
        )
    else:
        axes = ", ".join(text(f"examine.axis.{letter}") for letter in mask.axes)
        findings.mask = text(f"examine.mask.{mask.meaning}", shape=f"({axes})")
    for block, (step, recipe) in enumerate(attempt.followed.recipes.items(), 1):
        for name in _ids(recipe.masking):
            if name == UNNAMED:
                findings.wrong(
                    "fill", attempt.place or step.place, fill=f"{recipe.masking.amount:g}"
                )
            else:
                place = attempt.dropped_at if name == "mask-ignored" else attempt.place
                findings.add(name, place or step.place, block)


def _press(reading: Reading, attempt: Attempt, findings: Findings) -> None:
    """Padding in the middle of a sentence, and real scores that are very low."""
    call, mask = attempt.call, attempt.mask

    def found(step: Attention) -> list[Recipe]:
        return [attempt.followed.recipes[step]]

    if mask is None or mask.meaning != "lengths":
        holes = call.padded()
        holes[:, [1, -1]] = holes[:, [-1, 1]]
        run = call_again(reading, call, holes)
        step = None if run.error else follow(reading, run, found).left_at
        if isinstance(step, Attention):
            findings.wrong("holes", attempt.place or step.place)
        elif step:
            findings.unsure("mask", attempt.place or step.place)
    low = Pressure(on_scores=LOWEST_SCORE / largest_score(reading))
    run = call_again(reading, call, call.padded(), low)
    if not run.error and (step := follow(reading, run, found).left_at):
        control = call_again(reading, call, None, low)
        if not control.error and not follow(reading, control).left_at:
            findings.add("mask-fill-small", attempt.place or step.place)
