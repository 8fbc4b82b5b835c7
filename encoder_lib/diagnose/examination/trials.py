"""Harder calls: long sentences, large numbers, a batch or sentence of one, and gradients."""

from dataclasses import replace
from itertools import chain

import numpy as np
import torch

from encoder_lib.diagnose.examination.calls import Call, Extra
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
    relu6,
)
from encoder_lib.diagnose.examination.running import Run, record
from encoder_lib.diagnose.examination.states import place_of
from encoder_lib.diagnose.examination.tape import Place, downstream
from encoder_lib.diagnose.formulas import relu
from encoder_lib.messages import text

LENGTHS = (140, 72, 48, 30, 19, 10)  # 72 shows ModernBERT's window of ±64
WIDE = 256  # from this width on, 140 tokens take too long
LOUD_SCORE, LOUD_PROJECTIONS = 300, 8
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
        return [
            step.recipe,
            replace(step.recipe, scale=length**-0.5),
            *chain.from_iterable(limited),
        ]

    followed = follow(reading, run, choices)
    if step := followed.left_at:
        findings.unsure("long", step.place, length=length)
        return
    for step, recipe in followed.recipes.items():
        step.scaled_by_length = recipe.scale != step.recipe.scale
        step.recipe = replace(recipe, scale=step.recipe.scale)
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
    run = call_again(reading, call, None, Pressure(on_scores=LOUD_SCORE / largest))
    if step := _leaves_at(reading, run):
        _name_loud(reading, step, run, findings)
        return
    run = call_again(reading, call, None, Pressure(LOUD_PROJECTIONS, LOUD_PROJECTIONS**-2))
    step = _leaves_at(reading, run)
    if isinstance(step, FeedForward) and step.activation is relu:
        networks = [each for each in reading.branches if isinstance(each, FeedForward)]
        for each in networks:
            each.activation = relu6
        if _leaves_at(reading, run) is None:
            return
        for each in networks:
            each.activation = relu
    if step:
        _name_loud(reading, step, run, findings)


def _leaves_at(reading: Reading, run: Run) -> Step | None:
    clamped = next((each for each in reading.attentions if each.recipe.bounds), None)
    return clamped or (reading.final if run.error else follow(reading, run).left_at)


def _name_loud(reading: Reading, step: Step, run: Run, findings: Findings) -> None:
    if isinstance(step, Attention) and not run.error:
        scored = [node for node in reading.run.tape.nodes if node.scored]
        names = ("clamp", "clamp_max", "hardtanh", "minimum", "eq", "ne")
        findings.wrong("loud", place_of(scored, *names) or step.place)
    else:
        findings.unsure("loud", step.place)


def try_training(reading: Reading, call: Call, findings: Findings) -> None:
    """With dropout dropping nothing, training mode changes no number, unless by chance."""
    modules = reading.states.specimen.modules
    for module in modules:
        module.training = True
    run = call_again(reading, call)
    for module in modules:
        module.training = False
    if not (run.error or run.tape.by_chance) and (step := follow(reading, run).left_at):
        findings.unsure("training", step.place)


def try_ones(reading: Reading, call: Call, findings: Findings, sound: bool) -> None:
    """The numbers are compared only if the model is otherwise `sound`."""
    sizes = [(1, call.length)] + [(call.batch, 1)] * (call.content.kind != "images")
    for size in sizes:
        run = call_again(reading, call.sized(*size))
        attentions = [len(each.tape.products("mixing")) for each in (run, reading.run)]
        others = any(isinstance(slot, Extra) for slot in call.slots.values())
        if run.error and others and attentions[0] == attentions[1]:
            continue  # another argument, such as the places to predict, may no longer fit
        if run.error:
            findings.add("fails-on-one", run.raised_at)
        elif [each.ndim for each in run.outputs] != [each.ndim for each in reading.run.outputs]:
            findings.add("fails-on-one", _squeezing(reading))
        elif sound and (step := follow(reading, run).left_at) and step is not reading.entry:
            findings.add("fails-on-one", step.place)


def _squeezing(reading: Reading) -> Place | None:
    return reading.run.tape.returned[0].node.reshapes[-1][1]


def try_gradients(reading: Reading, findings: Findings) -> None:
    """Follows autograd's graph from the outputs; no gradient is worked out."""
    specimen, base = reading.states.specimen, reading.run
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: None, lambda packed: packed):
        run = record(
            specimen, base.call, padding=base.padding, keeps=lambda _: False, gradients=True
        )
    if run.error or not any(each.is_floating_point() for each in run.outputs):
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
