"""Reads the norms that are applied to a value, by running their operations on other numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from encoder_lib.diagnose.examination.copying import storage_of
from encoder_lib.diagnose.examination.reference import Norm, Step, close
from encoder_lib.diagnose.examination.states import ORDERS, States, arranged, place_of
from encoder_lib.diagnose.examination.tape import Node, made_of, replay, upstream
from encoder_lib.diagnose.formulas import (
    Array,
    Centred,
    LayerNorm,
    Spread,
    eps_outside_root,
    no_root,
    root_of_sum,
)
from encoder_lib.diagnose.parts import WRONG_AXES

# What can be told apart where ε does not show. Its place is found afterwards, by `_with_eps`.
FORMS = [
    LayerNorm(axes=axes, spread=spread, centred=centred, unbiased=unbiased)
    for axes, spread, centred, unbiased in product(
        ((-1,), *WRONG_AXES), (root_of_sum, no_root), Centred, (False, True)
    )
]
LARGE, SMALL = 1e7, 1e-7  # inputs of such sizes hide ε, and show it
REDUCTIONS = ("var", "std", "var_mean", "std_mean", "native_layer_norm", "linalg_vector_norm")


@dataclass(frozen=True, eq=False)
class Weight:
    values: Array
    root: int | None = None
    distorted: bool = False


def read_norms(states: States, step: Step, only: Node | None = None) -> Iterator[Norm]:
    """Each norm of the step's value, or `only` one that is complete at this node."""
    holders, shape = states.holders[step], states.values[step].shape
    inside = list(made_of(*(each.node for each in holders)))
    x = np.random.default_rng(0).normal(size=shape)

    @cache
    def normalised(form: int) -> Array:
        return FORMS[form](x * LARGE, 1, 0, 0)

    explained: set[Node] = set()
    for end in reversed([node for node in inside if only in (None, node)]):
        if end in explained or end.values.size != x.size or not end.flat.is_floating_point():
            continue
        nodes = [node for node in upstream(end, past_products=False) if node in inside]

        def run(values: Array, end: Node = end) -> Array:
            return replay(end.whole(), {each.node: each.holding(values) for each in holders})

        if norm := _fit(states, nodes, run, x, normalised):
            norm.inputs = (step,)
            explained.update(nodes)
            yield norm


def _fit(
    states: States,
    nodes: list[Node],
    run: Callable[[Array], Array],
    x: Array,
    normalised: Callable[[int], Array],
) -> Norm | None:
    roots = {root for node in nodes for each in node.constants for root in each.origin.roots}
    weights = [
        Weight(values, root)
        for root in roots & states.specimen.weights.keys()
        for values in _as_a_value(states.specimen.weights[root].detach().numpy(), x.shape)
    ]
    gains = [Weight(np.ones(1)), *weights]
    gains += [Weight(1 + each.values, each.root) for each in weights]
    gains += [Weight(abs(each.values), each.root, distorted=True) for each in weights]
    up, down = run(x * LARGE), run(-x * LARGE)
    for order in ORDERS:
        middle = arranged(up + down, x.shape, order) / 2  # without its bias, a norm is odd
        bias = next((b for b in [Weight(np.zeros(1)), *weights] if close(middle, b.values)), None)
        if bias is None:
            continue
        seen = arranged(up, x.shape, order) - bias.values
        for form, gain in product(range(len(FORMS)), gains):
            # Without its root the result is tiny, so compare by the result's own size.
            size = np.abs(normalised(form)[0, 0]).max()
            if not close(seen[0, 0] / size, (normalised(form)[:1] * gain.values)[0, 0] / size):
                continue

            def plain(
                values: Array, order: tuple = order, b: Weight = bias, g: Weight = gain
            ) -> Array:
                return (arranged(run(values), x.shape, order) - b.values) / g.values

            if found := _with_eps(plain, x, FORMS[form]):
                return _norm(states, nodes, gain, bias, *found)
    return None


def _as_a_value(weight: Array, shape: tuple[int, ...]) -> list[Array]:
    _, tokens, width = shape
    shapes = [(1,), (width,), (tokens, width), (tokens, 1)]
    return [weight.reshape(each) for each in shapes if np.prod(each) == weight.size]


def _with_eps(
    plain: Callable[[Array], Array], x: Array, form: LayerNorm
) -> tuple[float, LayerNorm] | None:
    """ε is measured on small numbers, and its place settled on tokens of every size."""
    small = x * SMALL
    top = np.unravel_index(np.abs(x).argmax(), x.shape)
    without_eps = form(small, 1, 0, 0)[top]
    ratio = without_eps / plain(small)[top]
    divisor = form.moments(small)[0][top] / without_eps
    guesses: dict[Spread, float] = {no_root: divisor * (ratio - 1)}
    if form.spread is not no_root:
        guesses = {
            root_of_sum: divisor**2 * (ratio**2 - 1),
            eps_outside_root: divisor * (ratio - 1),
        }
    graded = x * np.logspace(1, -13, x[..., 0].size).reshape(*x.shape[:2], 1)
    seen = plain(graded)
    for spread, guess in guesses.items():
        eps = float(guess) if abs(ratio - 1) > 1e-10 else 0.0
        formula = replace(form, spread=spread)
        if eps >= 0 and close(seen, formula(graded, 1, 0, eps)):
            return eps, formula
    return None


def _norm(
    states: States,
    nodes: list[Node],
    gain: Weight,
    bias: Weight,
    eps: float,
    formula: LayerNorm,
) -> Norm:
    end = nodes[-1]
    own = list(end.owner.parameters()) if end.owner else []
    is_a_module = len(end.callers) > 1 and all(each.ndim < 2 for each in own)
    own = own if all(each.ndim < 2 for each in own) else []
    idle = (set(map(storage_of, own)) & states.specimen.weights.keys()) - states.tape.read
    roots = frozenset(each.root for each in (gain, bias) if each.root is not None)
    adds = [node for node in nodes if len(node.flat) < len(end.flat)]
    return Norm(
        gain=gain.values,
        bias=bias.values,
        eps=eps,
        formula=formula,
        roots=roots,
        distorted=gain.distorted,
        stray=bool(own) and end.owner not in states.specimen.modules,
        idle_weight=bool(idle) and len(roots) < 2,
        place=(is_a_module and end.callers[1].place) or end.place,  # where it is applied
        places={
            "end": end.place,
            "variance": place_of(nodes, *REDUCTIONS) or place_of(adds[::-1], "div", "mean", "sum"),
            "axis": place_of(nodes, "mean", "sum", *REDUCTIONS),
            "eps": place_of(adds, "add"),
        },
    )
