"""Reads a feed-forward network: two projections, an activation, and perhaps a gate."""

from collections.abc import Iterator

from encoder_lib.diagnose.examination.read_linear import (
    columns_of,
    projections_before,
    read_projection,
    source_of,
)
from encoder_lib.diagnose.examination.reference import ACTIVATIONS, FeedForward, Given, Linear, gelu
from encoder_lib.diagnose.examination.states import NotUnderstood, States
from encoder_lib.diagnose.examination.tape import Node, downstream
from encoder_lib.diagnose.formulas import relu, unchanged


def read_feed_forward(states: States, first: Node) -> FeedForward:
    """Add the network whose first projection this is to the states."""
    failure = NotUnderstood("feed-forward", first.place)
    step, _ = source_of(states, first)
    onward = downstream(first, past_products=False)[1:]
    second = next((node for node in onward if node.product == "projection"), None)
    if second is None or (isinstance(step, Given) and step.inputs):
        raise failure
    inner = []
    for product in projections_before(second.parents[0]):
        source, holder = source_of(states, product)
        projection = read_projection(product, holder)
        if source is not step or projection is None or projection.linear.sliced:
            raise failure
        inner.append(projection.linear)
    x, inner = states.values[step], list({each.fingerprint: each for each in inner}.values())
    for activated, gate in _pairs(inner):
        before, factor = activated(x, states.setting), gate(x, states.setting) if gate else 1
        for activation in ACTIVATIONS:
            for holder in states.find(activation(before) * factor):
                outer = holder.node is second.parents[0] and read_projection(second, holder)
                if outer and not outer.linear.sliced:
                    acts_at = second if activation is unchanged else holder.node
                    network = FeedForward(
                        inputs=(step,),
                        first=activated,
                        gate=gate,
                        activation=activation,
                        second=outer.linear,
                        place=second.place,
                        places={"activation": acts_at.place},
                    )
                    if _complete(states, network):
                        return network
    raise failure


def _pairs(inner: list[Linear]) -> Iterator[tuple[Linear, Linear | None]]:
    """What may go through the activation, and what may then multiply it."""
    if len(inner) == 1:
        yield inner[0], None
        half, odd = divmod(len(inner[0].bias), 2)
        inner = [] if odd else [columns_of(inner[0], slice(i, i + half)) for i in (0, half)]
    if len(inner) == 2:
        yield from ((inner[0], inner[1]), (inner[1], inner[0]))


def _complete(states: States, network: FeedForward) -> bool:
    result = network(states.setting, states.values[network.inputs[0]])
    for activation in (relu, gelu, unchanged):
        if holders := states.find(activation(result)):
            network.afterwards, network.places["afterwards"] = activation, holders[0].node.place
            return states.add(network, holders)
    return False
