"""Tries calls until one runs and its tape can be read."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from encoder_lib.diagnose.examination.calls import Content, Plan
from encoder_lib.diagnose.examination.copying import Specimen
from encoder_lib.diagnose.examination.findings import worded
from encoder_lib.diagnose.examination.guessing import POSITIONS
from encoder_lib.diagnose.examination.limits import MOST_OPERATIONS
from encoder_lib.diagnose.examination.masks import pad_id
from encoder_lib.diagnose.examination.positions import Table, find_tables
from encoder_lib.diagnose.examination.read_attention import find_groups
from encoder_lib.diagnose.examination.reading import Reading, read_stack
from encoder_lib.diagnose.examination.recorder import Enough
from encoder_lib.diagnose.examination.running import Run, record
from encoder_lib.diagnose.examination.states import NotUnderstood
from encoder_lib.diagnose.examination.tape import Tape
from encoder_lib.diagnose.examination.wiring import Wiring, read_wiring
from encoder_lib.diagnose.problems import NoAttention, Problem, from_exception, summary_of
from encoder_lib.messages import text

MOST_CALLS = 600
MOST_READINGS = 4  # for each order of the axes
MOST_WORK = 6e9  # numbers read from weights by calls that fail: a large model gets fewer tries
FEWEST_TOKENS = 3
MULTIPLYING, SMALL_GAIN = ("mul", "native_layer_norm"), 0.3

Plans = Callable[[Specimen, Counter[Content]], Iterator[Plan]]


@dataclass
class Understood:
    plan: Plan
    reading: Reading
    wiring: Wiring
    tables: list[Table]
    doubt: str = ""  # a fuller call also ran, and was not understood


def search(make: Callable[[], Specimen], plans: Plans) -> Understood | Problem:
    specimen, progress = make(), Counter[Content]()
    lazy, size = specimen.lazy, sum(each.numel() for each in specimen.weights.values())
    furthest: tuple[int, BaseException] | None = None
    failures: list[NotUnderstood] = []
    work, took_positions, readings = 0, False, Counter[str]()
    for _, plan in zip(range(MOST_CALLS), plans(specimen, progress), strict=False):
        if readings[plan.call.order] == MOST_READINGS:
            continue
        if lazy:  # its first call settles its sizes
            specimen = make()
            record(specimen, plan.call, keeps=lambda size: False)
            specimen.draw_weights()
        run = _without_special_ids(specimen, record(specimen, plan.call))
        if not run.error and _raised_small_gains(specimen, run.tape):
            run = record(specimen, run.call)
        steps = len(run.tape.nodes) - (plan.call.content.kind != "ids")
        progress[plan.call.content] = max(progress[plan.call.content], steps)
        if isinstance(run.error, Enough):
            return worded("not-understood", "too-long", None, limit=MOST_OPERATIONS)
        if run.error:
            if furthest is None or steps > furthest[0]:
                furthest = steps, run.error
            if (work := work + size * (steps > 20)) > MOST_WORK:
                break
            continue
        try:
            found = _understand(specimen, plan, run)
            if took_positions and POSITIONS not in plan.call.slots.values():
                found.doubt = "positions"
            elif plan.call.order == "t" and failures:
                found.doubt = "batch"
            return found
        except NotUnderstood as failure:
            failures.append(failure.with_traceback(None))
            took_positions |= POSITIONS in plan.call.slots.values() and failure.steps > 0
            readings[plan.call.order] += 1
            if failure.what == "no-attention":
                break
    if failures:
        best = max(failures, key=lambda each: each.steps)
        why = worded("not-understood", best.what, best.place)
        return NoAttention(**vars(why)) if best.what == "no-attention" else why
    return not_called(furthest and furthest[1])


def not_called(error: BaseException | None) -> Problem:
    if error is None:
        return worded("not-understood", "no-input", None)
    found = from_exception(error)
    if found.kind != "exception":
        return found
    summary = summary_of(error)
    return Problem("exception", text("examine.not-understood.call", error=summary), found.line)


def _raised_small_gains(specimen: Specimen, tape: Tape) -> bool:
    """A gain that started near 0 was drawn as a bias is, which would leave no scores to measure."""
    factors = [
        node.constants[0] for node in tape.nodes if node.constants and node.name in MULTIPLYING
    ]
    small = [each for each in factors if each.tensor.double().abs().max() < SMALL_GAIN]
    roots = {root for each in small for root in each.origin.roots} & specimen.weights.keys()
    gains = [specimen.weights[root] for root in roots if specimen.weights[root].numel() > 1]
    for gain in gains:
        gain.data /= gain.data.abs().mean()
    return bool(gains)


def _without_special_ids(specimen: Specimen, run: Run) -> Run:
    content = run.call.content
    ids = tuple(each for each in content.ids if each not in run.tape.compared_with)
    if ids == content.ids or len(ids) < 2:
        return run
    return record(specimen, replace(run.call, content=replace(content, ids=ids)))


def _understand(specimen: Specimen, plan: Plan, run: Run) -> Understood:
    groups = find_groups(run.tape)
    if not groups or not run.tape.returned:
        raise NotUnderstood("no-attention")
    call, failures = run.call, []
    rows = groups[0].scores[0].reshapes[0][0][-1]
    for across in sorted((False, True), key=lambda across: across != (rows == call.batch)):
        if across and rows != call.batch:
            continue
        try:
            return _read(specimen, plan, run, across)
        except NotUnderstood as failure:
            failures.append(failure)
    # A mask that is read the wrong way round hides everything, until there is some padding.
    calls = [replace(call, pad_id=pad_id(run))] * (pad_id(run) is not None)
    for argument in plan.masks[:1]:
        if argument.key in call.slots and len(masks := argument.conventions(call, 1)) < 5:
            calls = [call.passing(argument.key, mask) for mask in masks[:1]]
    for each in calls:
        padding = each.padded()
        padding[:, -1] = True
        if not (padded := record(specimen, each, padding=padding)).error:
            try:
                return _read(specimen, plan, padded, False)
            except NotUnderstood:
                pass
    raise max(failures, key=lambda each: each.steps)


def _read(specimen: Specimen, plan: Plan, run: Run, across: bool) -> Understood:
    call = run.call
    until = run.tape.products("scores")[0].number
    other = record(specimen, call, call.changed(call.draw(0)), padding=run.padding, until=until)
    reading = read_stack(specimen, run, other.tape, across)
    if reading.shape[1] < FEWEST_TOKENS or (
        len(reading.branches) < 2 and not reading.starts_at_input
    ):
        raise NotUnderstood("blocks" if reading.shape[1] >= FEWEST_TOKENS else "start")
    tables = find_tables(reading, other.tape)
    if across and not _batch_comes_first(run, tables):
        raise NotUnderstood("start")  # it takes its tokens first, as another plan has them
    try:
        return Understood(plan, reading, read_wiring(reading), tables)
    except NotUnderstood as failure:
        failure.steps = len(reading.states.values)
        raise


def _batch_comes_first(run: Run, tables: list[Table]) -> bool:
    """Images have it first, as has a model that counts positions or pools along the next axis."""
    call, shape = run.call, run.tape.returned[0].shape
    pools = shape[0] == call.batch and call.length not in shape
    counts = any(each.varies(1) and not each.varies(0) and not each.given for each in tables)
    return call.content.kind == "images" or (call.order == "bt" and (pools or counts))
