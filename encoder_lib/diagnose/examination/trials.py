"""Harder calls: long sentences, large numbers, a batch or sentence of one, and gradients."""

import traceback
from dataclasses import replace
from itertools import chain

import numpy as np
import torch

from encoder_lib.diagnose.examination.calls import Call
from encoder_lib.diagnose.examination.copying import storage_of
from encoder_lib.diagnose.examination.findings import Findings
from encoder_lib.diagnose.examination.following import call_again, follow
from encoder_lib.diagnose.examination.reading import Reading
from encoder_lib.diagnose.examination.recorder import Pressure
from encoder_lib.diagnose.examination.reference import (
    Attention,
    FeedForward,
    Norm,
    Recipe,
    Step,
    linears,
)
from encoder_lib.diagnose.examination.running import record
from encoder_lib.diagnose.examination.states import place_of
from encoder_lib.diagnose.examination.tape import Place, downstream
from encoder_lib.diagnose.problems import in_library
from encoder_lib.messages import text

LENGTHS = (140, 72, 48, 30, 19, 10)  # 72 shows ModernBERT's window of ±64
WIDE = 256  # from this width on, 140 tokens take too long
LOUD_SCORE, LOUD_PROJECTIONS = 40, 8
OVERFLOWING_SCORE = 5000  # float64's exp overflows at 710


def largest_score(reading: Reading) -> float:
    states = reading.states
    products = (
        step.products(states.setting, *map(states.values.__getitem__, step.inputs))[0]
        * step.recipe.scale
        for step in reading.attentions
    )
    return max((float(np.abs(each).max()) for each in products), default=1.0)


def try_long(reading: Reading, findings: Findings) -> None:
    """A window or a chunk shows only on a sentence that is longer."""
    call = reading.run.call
    if call.content.kind == "images" or reading.across:
        return
    lengths = [n for n in LENGTHS[reading.shape[-1] >= WIDE :] if n > call.length]
    for length in [*lengths, call.length - 1]:
        run = call_again(reading, call.sized(2, length))
        if not run.error:
            break
    else:
        findings.notes.append(text("examine.note.one-length", length=call.length))
        return

    def choices(step: Attention) -> list[Recipe]:
        reach = sorted(range(call.length - 1, length), key=lambda n: -(n & -n))  # 64, 32, 16, …
        limited = ((replace(step.recipe, window=n), replace(step.recipe, chunk=n)) for n in reach)
        return [step.recipe, *chain.from_iterable(limited)]

    followed = follow(reading, run, choices)
    if step := followed.left_at:
        findings.unsure("long", step.place, length=length)
        return
    for step, recipe in followed.recipes.items():
        step.recipe = recipe
        if recipe.chunk:
            findings.wrong("chunks", step.place, size=recipe.chunk)
    if length < max(lengths, default=0):
        findings.notes.append(text("examine.note.longest", length=max(length, call.length)))


def try_loud(reading: Reading, findings: Findings) -> None:
    """Large scores, scores of exactly 0, and a large hidden layer."""
    call, largest = reading.run.call, largest_score(reading)
    exponential = place_of([n for n in reading.run.tape.nodes if n.scored], "exp")
    if exponential:
        run = call_again(reading, call, None, Pressure(on_scores=OVERFLOWING_SCORE / largest))
        if not run.error and any(each.isnan().any() for each in run.outputs):
            findings.add("softmax-overflows", exponential)
    factor = LOUD_SCORE / largest / LOUD_PROJECTIONS**2
    run = call_again(reading, call, None, Pressure(LOUD_PROJECTIONS, factor))
    step: Step | None = reading.final if run.error else follow(reading, run).left_at
    if isinstance(step, FeedForward) and step.activation == "ReLU":
        networks = [each for each in reading.branches if isinstance(each, FeedForward)]
        for each in networks:
            each.activation = "ReLU6"
        if follow(reading, run).left_at is None:
            return
        for each in networks:
            each.activation = "ReLU"
    if isinstance(step, Attention) and step.recipe.causal and _has_a_weak_fill(step):
        findings.add("mask-fill-small", step.places["mask"])
    elif step := next((each for each in reading.attentions if each.recipe.bounds), step):
        _name_loud(reading, step, bool(run.error), findings)


def _name_loud(reading: Reading, step: Step, raised: bool, findings: Findings) -> None:
    if isinstance(step, Attention) and not raised:
        scored = [node for node in reading.run.tape.nodes if node.scored]
        names = ("clamp", "clamp_max", "hardtanh", "minimum", "eq", "ne")
        findings.wrong("loud", place_of(scored, *names) or step.place)
    else:
        findings.unsure("loud", step.place)


def _has_a_weak_fill(step: Attention) -> bool:
    return any(-2 * LOUD_SCORE < number < -1 for number in step.numbers)


def try_ones(reading: Reading, call: Call, findings: Findings, sound: bool) -> None:
    """The numbers are compared only if the model is otherwise `sound`."""
    sizes = [(1, call.length)] + [(call.batch, 1)] * (call.content.kind != "images")
    for size in sizes:
        run = call_again(reading, call.sized(*size))
        if run.error:
            findings.add("fails-on-one", _raised_at(run.error))
        elif [each.ndim for each in run.outputs] != [each.ndim for each in reading.run.outputs]:
            findings.add("fails-on-one", _squeezing(reading))
        elif sound and (step := follow(reading, run).left_at) and step is not reading.entry:
            findings.add("fails-on-one", step.place)


def _raised_at(error: BaseException) -> Place | None:
    frames = traceback.extract_tb(error.__traceback__)
    own = [(each.filename, each.lineno or 0) for each in frames if not in_library(each.filename)]
    return own[-1] if own else None


def _squeezing(reading: Reading) -> Place | None:
    return reading.run.tape.returned[0].node.reshapes[-1][1]


def try_gradients(reading: Reading, findings: Findings) -> None:
    """Follows autograd's graph from the outputs; no gradient is worked out."""
    specimen, base = reading.states.specimen, reading.run
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: None, lambda packed: packed):
        run = record(
            specimen, base.call, padding=base.padding, keeps=lambda _: False, gradients=True
        )
    if run.error:
        return
    seen, waiting = set(), [each.grad_fn for each in run.outputs]
    while waiting:
        if (function := waiting.pop()) and function not in seen:
            seen.add(function)
            waiting += [earlier for earlier, _ in function.next_functions]
    reached = {storage_of(each.variable) for each in seen if hasattr(each, "variable")}
    returned = {view.node for view in base.tape.returned}
    missed: list[Step] = []
    for step in reading.states.values:
        roots = (
            step.roots if isinstance(step, Norm) else {r for e in linears(step) for r in e.roots}
        )
        if roots & specimen.weights.keys() - reached:
            missed += [step] * bool(returned.intersection(downstream(reading.states.first(step))))
    if missed:
        findings.add("no-gradient", missed[-1].place)
    elif run.leaf.requires_grad and storage_of(run.leaf) not in reached:
        findings.add("no-gradient", base.tape.nodes[1].place)
