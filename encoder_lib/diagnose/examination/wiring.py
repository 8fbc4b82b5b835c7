"""Says of each sub-layer where its skip path starts and which norm is its own."""

from dataclasses import dataclass

from encoder_lib.diagnose.examination.reading import Reading, before_norms, tip
from encoder_lib.diagnose.examination.reference import Attention, FeedForward, Norm, Step, Sum
from encoder_lib.diagnose.examination.states import NotUnderstood
from encoder_lib.diagnose.examination.tape import downstream, upstream
from encoder_lib.diagnose.formulas import NormAt, Skip

POOLING = {"mean", "sum", "amax", "max", "clone", "index", "gather"}


@dataclass
class Sublayer:
    step: Attention | FeedForward
    block: int
    total: Sum | None = None
    skip: Skip = Skip.NONE
    norm: Norm | None = None
    norm_at: NormAt = NormAt.NOWHERE


@dataclass
class Wiring:
    sublayers: list[Sublayer]
    first_norms: list[Norm]
    last_norms: list[Norm]
    unchained: list[Sublayer]  # those that read the stack's input, and should not

    @property
    def blocks(self) -> int:
        """0 for a sub-layer alone."""
        return len(self.sublayers) // 2


def read_wiring(reading: Reading) -> Wiring:
    branches = reading.branches
    kinds = [isinstance(each, Attention) for each in branches]
    if len(branches) > 1 and kinds != [True, False] * (len(branches) // 2):
        raise NotUnderstood("blocks", branches[-1].place)
    for branch in branches[1::2]:
        if reading.states.values[branch].shape != reading.shape:  # such as two layers of three
            raise NotUnderstood("feed-forward", branch.place)
    chains: list[list[Sublayer]] = []
    for index, branch in enumerate(branches):
        if isinstance(branch, Attention) and before_norms(branch.inputs[0])[0] is reading.entry:
            chains.append([])
        chains = chains or [[]]
        chains[-1].append(Sublayer(branch, index // 2 + 1))
    if not chains:
        return Wiring([], [], before_norms(reading.final)[1], [])
    used = set(upstream(reading.run.tape.returned[0].node))
    for chain in chains[:-1]:
        if reading.states.first(chain[-1].step) in used:  # side by side on purpose, perhaps
            raise NotUnderstood("wiring", chain[-1].step.place)
    spare = [_read_chain(reading, chain) for chain in chains][-1]
    sublayers = [each for chain in chains for each in chain]
    last = sublayers[-1]
    if spare[1] and _is_a_decoders(reading, spare[1][0], last):
        reading.final, spare = spare[1][0].inputs[0], (spare[0], [])
    unfinished = last.norm is None or (last.total is None and last.norm_at is not NormAt.SUM)
    if (
        len(sublayers) > 1
        and unfinished
        and not (reading.ends_at_output or _is_only_pooled(reading))
    ):
        earlier = sublayers[-3:-2]  # else the missing piece may be there in a form that is unknown
        if [(e.norm_at, e.skip) for e in earlier] != [(last.norm_at, last.skip)]:
            raise NotUnderstood("after", last.step.place)
    return Wiring(sublayers, *spare, [chain[0] for chain in chains[1:]])


def _is_a_decoders(reading: Reading, norm: Norm, last: Sublayer) -> bool:
    """A decoder may normalise what it is given. The encoder's norm is in a module of its blocks."""
    node, others = reading.states.first(norm), reading.run.other_inputs
    decodes = any(each.origin.roots & others for n in downstream(node) for each in n.constants)
    around = [each.module for each in reading.states.first(last.step).callers[:-1]]
    return decodes and not any(each.module in around for each in node.callers)


def _is_only_pooled(reading: Reading) -> bool:
    """Whether what follows the stack can hold no norm, skip path or further layer of its block."""
    holders = [each.node for each in reading.states.holders[reading.final]]
    onward = downstream(*holders, past_products=False)
    size = reading.states.values[reading.entry].size
    goes_on = any(
        n.product and len(n.flat) == size for n in downstream(*holders) if n not in holders
    )
    return not goes_on and all(n in holders or n.product or n.name in POOLING for n in onward)


def _read_chain(reading: Reading, chain: list[Sublayer]) -> tuple[list[Norm], list[Norm]]:
    """Fill in the sub-layers. The result is the spare norms before them and after them."""
    end = tip(reading.states, chain[-1].step)
    consumers = [each.step.inputs[0] for each in chain[1:]] + [end]
    gaps: list[list[Norm]] = []  # the norms on the main path before each sub-layer
    previous: Step | None = None
    for sublayer, consumer in zip(chain, consumers, strict=True):
        source, norms = before_norms(sublayer.step.inputs[0])
        result = before_norms(consumer)[0]
        failure = NotUnderstood("wiring", result.place)
        skip = None
        if isinstance(result, Sum):
            sublayer.total, skip = result, result.inputs[1]
            result, on_result = before_norms(result.inputs[0])
            start, on_skip = before_norms(skip)
            if start is source and on_skip in (norms, norms[:-1]):
                sublayer.skip = Skip.OWN_INPUT
                if on_skip != norms:
                    sublayer.norm, sublayer.norm_at = norms.pop(), NormAt.INPUT
            elif isinstance(sublayer.step, FeedForward) and skip is previous:
                sublayer.skip = Skip.BLOCK_INPUT
            else:
                raise failure
            if on_result:
                if sublayer.norm or len(on_result) > 1:
                    raise failure
                sublayer.norm, sublayer.norm_at = on_result[0], NormAt.RESULT
        if result is not sublayer.step:
            raise failure
        gaps.append(norms)
        previous = skip or sublayer.step.inputs[0]
    gaps.append(before_norms(end)[1])
    ways = [_share_out(chain, gaps, backwards) for backwards in (False, True)]
    places, spare = min(ways, key=lambda way: (any(way[1][1:-1]), len(_faults(way[0]))))
    if stray := [norm for gap in spare[1:-1] for norm in gap]:
        raise NotUnderstood("wiring", stray[0].place)
    for sublayer, (norm, position) in zip(chain, places, strict=True):
        sublayer.norm, sublayer.norm_at = norm, position
    return spare[0], spare[-1]


def _share_out(
    chain: list[Sublayer], gaps: list[list[Norm]], backwards: bool
) -> tuple[list[tuple[Norm | None, NormAt]], list[list[Norm]]]:
    """A sub-layer with no norm takes the next one; or failing that, if allowed, the one before."""
    gaps = [list(gap) for gap in gaps]
    places = [(each.norm, each.norm_at) for each in chain]
    for index, sublayer in reversed(list(enumerate(chain))):
        if sublayer.norm:
            continue
        if gaps[index + 1]:
            places[index] = gaps[index + 1].pop(0), NormAt.SUM
        elif backwards and gaps[index]:
            own = sublayer.skip is Skip.OWN_INPUT
            places[index] = gaps[index].pop(), NormAt.INPUT_AND_SKIP if own else NormAt.INPUT
    return places, gaps


def _faults(places: list[tuple[Norm | None, NormAt]]) -> list[NormAt]:
    positions = {position for _, position in places}
    return [*(positions & {NormAt.NOWHERE})] * 2 + [*(positions & {NormAt.INPUT_AND_SKIP})]
