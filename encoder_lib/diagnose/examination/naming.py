"""Says how the steps that were read differ from the paper's, in the catalogue's ids."""

from itertools import combinations
from math import isclose

import numpy as np
from torch import nn

from encoder_lib.diagnose.examination.copying import storage_of
from encoder_lib.diagnose.examination.findings import Findings
from encoder_lib.diagnose.examination.limits import TOLERANCE
from encoder_lib.diagnose.examination.origins import where_shared, where_unregistered
from encoder_lib.diagnose.examination.reading import Reading
from encoder_lib.diagnose.examination.reference import (
    GELUS,
    Attention,
    FeedForward,
    Given,
    Linear,
    Norm,
    linears,
)
from encoder_lib.diagnose.examination.tape import upstream
from encoder_lib.diagnose.examination.wiring import Sublayer, Wiring
from encoder_lib.diagnose.formulas import (
    Centred,
    Merge,
    NormAt,
    Skip,
    eps_outside_root,
    no_root,
    relu,
    split_and_transpose,
    unchanged,
)
from encoder_lib.messages import text

LARGEST_EPS = 0.099  # beside a variance near 1, a tenth is no longer a safeguard
NORM_POSITIONS = {
    NormAt.INPUT: "pre-norm",
    NormAt.INPUT_AND_SKIP: "residual-from-normalised",
    NormAt.RESULT: "norm-before-sum",
}


def name_steps(reading: Reading, wiring: Wiring, findings: Findings, projected: bool) -> None:
    """With `projected`, an attention on its own must have W^O, which else may be its block's."""
    for sublayer in wiring.sublayers:
        if isinstance(step := sublayer.step, Attention):
            width = reading.states.values[step.inputs[0]].shape[-1]
            _name_scores(step, width, sublayer.block, findings)
            _name_heads(step, sublayer.block, findings)
            if step.output is None and step.heads > 1 and reading.run.call.projected is None:
                if projected or wiring.blocks or _has_idle_matrix(reading, width):
                    findings.add("output-projection-missing", step.places["merge"], sublayer.block)
                else:
                    findings.notes.append(text("examine.note.no-output-projection"))
        else:
            _name_feed_forward(step, sublayer.block, findings)
        _name_joints(reading, wiring, sublayer, findings)
    for norm in norms_of(wiring):
        _name_norm(norm, findings)
    if wiring.last_norms and wiring.blocks:
        findings.add("final-norm", wiring.last_norms[0].place)
    for sublayer in wiring.unchained:
        first, other = (reading.states.first(e.step) for e in (wiring.sublayers[0], sublayer))
        pairs = zip(reversed(first.callers), reversed(other.callers), strict=False)
        shared = [two.place for one, two in pairs if one.module is two.module and two.place]
        findings.add("blocks-not-chained", shared[-1] if shared else other.place)
    if _has_idle_blocks(reading, wiring):
        findings.unsure("idle", reading.final.place)
    _name_sharing(reading.states.specimen.model, wiring, findings)
    _name_housekeeping(reading, wiring, findings)


def norms_of(wiring: Wiring) -> list[Norm]:
    own = [each.norm for each in wiring.sublayers if each.norm]
    return [*own, *wiring.first_norms, *wiring.last_norms]


def scale_ids(step: Attention, width: int) -> list[str]:
    """Each name that the scale fits, the likeliest first. [""] is the paper's."""
    d_k, d_v = step.d_k, len(step.projections[2].bias) // step.heads
    recipe = step.recipe
    scale = recipe.scale * (recipe.late_scale if isclose(recipe.scale, 1, rel_tol=TOLERANCE) else 1)
    known = [
        ("", d_k**-0.5),
        ("no-scale", 1),
        *(("scale-by-d-model", whole**-0.5) for whole in (width, d_k * step.heads)),
        ("scale-by-d-k", 1 / d_k),
        ("scale-by-d-k scale-by-d-model", 1 / width),
        ("scale-multiplied", d_k**0.5),
        ("scale-by-d-v", d_v**-0.5),
    ]
    fitting = list(
        dict.fromkeys(n for n, value in known if isclose(scale, value, rel_tol=TOLERANCE))
    )
    if fitting[:1] == [""]:
        return [""]
    # Where d_k is √d_model, only the divisor's type tells: a root is a float.
    whole_number = any(type(n) is int and n == d_k for n in step.numbers)
    return sorted(fitting, key=lambda name: name != "scale-by-d-k" or not whole_number)


def _name_scores(step: Attention, width: int, block: int, findings: Findings) -> None:
    recipe = step.recipe
    if step.scaled_by_length:
        findings.wrong("scale-by-length", step.places["scale"], d_k=step.d_k)
    elif ids := scale_ids(step, width):
        findings.add(ids[0], step.places["scale"], block)
        if len(ids) > 1 and " " not in ids[1]:
            findings.alternatives[ids[0]] = ids[1]
    else:
        divisor = f"{1 / recipe.scale:.4g}"
        findings.wrong("scale", step.places["scale"], divisor=divisor, d_k=step.d_k)
    if recipe.late_scale != 1:
        findings.add("scale-after-softmax", step.places["scale"], block)
    if recipe.softmax_axes != (-1,):
        names = {(-2,): "softmax-over-queries", (): "softmax-missing"}
        findings.add(names.get(recipe.softmax_axes, "softmax-over-leading-axis"), step.place, block)
    shifted = step.inputs[1]
    variants = {
        "causal": recipe.causal,
        "local-attention": recipe.window is not None,
        "rope": step.rotation,
        "positions-in-queries-and-keys": isinstance(shifted, Given) and shifted.inputs,
    }
    places = step.places["mask"], step.places["mask"], step.places["scores"], shifted.place
    for (name, holds), place in zip(variants.items(), places, strict=True):
        if holds:
            findings.add(name, place, block)


def _name_heads(step: Attention, block: int, findings: Findings) -> None:
    if step.across_heads:
        findings.add("attends-across-heads", step.places["split"], block)
    elif set(step.splits) != {split_and_transpose}:
        findings.add("heads-split-without-transpose", step.places["split"], block)
    if step.merge in (Merge.RESHAPED, Merge.RESHAPED_HEADS_FIRST) and not step.across_heads:
        findings.add("heads-merged-without-transpose", step.places["merge"], block)
    if sliced := next((each for each in step.projections if each.sliced), None):
        findings.add("split-before-projection", sliced.place, block)
    queries, keys, values = (
        len(np.unique(each.weight.T.reshape(step.heads, -1, len(each.weight))[:, 0], axis=0))
        for each in step.projections
    )
    if queries == keys == values < step.heads:
        findings.add("layers-shared", step.projections[0].place, block)
    elif keys == values < queries == step.heads:
        findings.add("grouped-queries", step.projections[1].place, block)
    elif min(queries, keys, values) < step.heads:
        findings.unsure("heads", step.projections[0].place)


def _has_idle_matrix(reading: Reading, width: int) -> bool:
    weights = reading.states.specimen.weights
    return any(
        weights[key].shape == (width, width) for key in weights.keys() - reading.run.tape.read
    )


def _has_idle_blocks(reading: Reading, wiring: Wiring) -> bool:
    """Blocks in one list with those that ran; or the rest of a block whose attention alone ran."""
    specimen, read = reading.states.specimen, reading.run.tape.read
    if not wiring.blocks:
        idle = any(each.ndim > 1 and key not in read for key, each in specimen.weights.items())
        joined = any(each.total for each in wiring.sublayers)
        return joined and (idle or bool(wiring.last_norms))
    ran = {each.module for step in reading.branches for each in reading.states.first(step).callers}
    rows = [
        list(each) for each in specimen.modules if isinstance(each, nn.ModuleList | nn.Sequential)
    ]
    return any(
        type(other) is type(block) and not any(storage_of(w) in read for w in other.parameters())
        for row in rows
        for block in ran.intersection(row)
        for other in row
        if list(other.parameters())
    )


def _name_feed_forward(step: FeedForward, block: int, findings: Findings) -> None:
    place = step.places["activation"]
    if step.afterwards is not unchanged:
        findings.add("activation-misplaced", step.places["afterwards"], block)
    if step.gate:
        findings.add("gated-feed-forward", place, block)
    if step.activation in GELUS:
        findings.add("gelu", place, block)
    elif step.activation not in (unchanged, relu) and not step.gate:
        findings.add("other-activation", place, block)
    elif step.activation is step.afterwards is unchanged and not step.gate:
        findings.add("activation-missing", place, block)


def _name_joints(reading: Reading, wiring: Wiring, sublayer: Sublayer, findings: Findings) -> None:
    """A sub-layer on its own may leave its skip path and its norm to the block."""
    total, norm, block = sublayer.total, sublayer.norm, sublayer.block
    position = sublayer.norm_at
    if not wiring.blocks and not total:
        if norm and position is NormAt.SUM:
            findings.unsure("wiring", norm.place)
        elif norm:
            findings.add("pre-norm", norm.place)
        return
    if position is NormAt.INPUT_AND_SKIP and _starts_on_normalised_embeddings(
        reading, wiring, sublayer
    ):
        position = sublayer.norm_at = NormAt.INPUT
    if name := NORM_POSITIONS.get(position):
        joint = total if position is NormAt.INPUT_AND_SKIP else norm
        findings.add(name, (joint or sublayer.step).place, block)
    elif norm is None and wiring.blocks:
        findings.add("norm-missing", (total or sublayer.step).place, block)
    if total is None:
        after = norm if position is NormAt.SUM else None
        end = reading.states.first(sublayer.step)
        findings.add("residual-missing", after.place if after else end.place, block)
    elif sublayer.skip is Skip.BLOCK_INPUT:
        findings.add("residual-from-block-input", total.place, block)


def _starts_on_normalised_embeddings(reading: Reading, wiring: Wiring, sublayer: Sublayer) -> bool:
    """ModernBERT's first block has no norm of its own, since the embeddings have just had one."""
    first, *others = wiring.sublayers
    embeds = reading.run.call.content.kind != "vectors"
    return embeds and sublayer is first and all(each.norm_at is NormAt.INPUT for each in others)


def _name_norm(norm: Norm, findings: Findings) -> None:
    formula, is_rms = norm.formula, norm.formula.centred is Centred.NOWHERE
    facts = {
        "norm-over-wrong-axis": (formula.axes != (-1,), "axis"),
        "unbiased-variance": (formula.unbiased, "variance"),
        "eps-outside-root": (formula.spread is eps_outside_root and not is_rms, "eps"),
        "root-missing": (formula.spread is no_root, "eps"),
        "eps-ignored": (norm.eps == 0, "end"),
        "mean-not-subtracted": (formula.centred is Centred.IN_THE_VARIANCE, "end"),
        "rms-norm": (is_rms, "axis"),
        "weight-or-bias-unused": (norm.idle_weight and not (is_rms and norm.roots), "end"),
    }
    for name, (holds, stage) in facts.items():
        if holds:
            findings.add(name, norm.places[stage] or norm.places["end"])
    if norm.eps >= LARGEST_EPS:
        findings.wrong("eps", norm.places["eps"] or norm.places["end"], eps=f"{norm.eps:.3g}")
    if norm.distorted:
        findings.wrong("gain", norm.places["end"])


def _name_sharing(model: nn.Module, wiring: Wiring, findings: Findings) -> None:
    for first, second in combinations(wiring.sublayers, 2):
        if first.norm and second.norm and first.norm.roots & second.norm.roots:
            same_kind = type(first.step) is type(second.step)
            made = where_shared(model, second.norm.roots) if same_kind else None
            findings.add("layers-shared" if same_kind else "norm-shared", made or second.norm.place)
    uses: dict[bytes, tuple[int, Linear]] = {}
    for sublayer in wiring.sublayers:
        for linear in linears(sublayer.step):
            block, earlier = uses.setdefault(linear.fingerprint, (sublayer.block, linear))
            if block != sublayer.block:
                findings.add("layers-shared", where_shared(model, linear.roots) or linear.place)
            elif earlier is not linear:
                later = max(filter(None, (earlier.place, linear.place)), default=None)
                findings.add("projection-reused", later)
    own = {root for each in wiring.sublayers if each.norm for root in each.norm.roots}
    for norm in wiring.first_norms + wiring.last_norms:
        if norm.roots & own:
            findings.add("norm-shared", norm.place)


def _name_housekeeping(reading: Reading, wiring: Wiring, findings: Findings) -> None:
    specimen, tape = reading.states.specimen, reading.run.tape
    weighted: list[Linear | Norm] = [each for step in reading.branches for each in linears(step)]
    weighted += [norm for norm in norms_of(wiring) if norm.roots]
    for each in weighted:
        if each.roots & specimen.foreign:
            findings.unsure("foreign", each.place)
        elif not each.roots & specimen.registered:
            made = where_unregistered(specimen.model, each.roots)
            findings.add("parameters-unregistered", made or each.place)
    for norm in norms_of(wiring):
        if norm.stray:
            findings.add("parameters-unregistered", norm.place)
    nodes = upstream(*(view.node for view in tape.returned))
    roots = {root for node in nodes for each in node.constants for root in each.origin.roots}
    for noise in sorted(roots & tape.dropouts.keys(), reverse=True):
        findings.add("dropout-in-eval", tape.dropouts[noise])
    if reading.run.changed_input:
        inputs = set(map(storage_of, reading.run.passed.values()))
        findings.add(
            "changes-its-input", next((tape.writes[k] for k in inputs & tape.writes.keys()), None)
        )
