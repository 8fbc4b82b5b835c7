"""The steps that have been read from a tape so far, and where the tape holds their values."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import permutations

import numpy as np
import torch

from encoder_lib.diagnose.examination.copying import Specimen
from encoder_lib.diagnose.examination.limits import TOLERANCE
from encoder_lib.diagnose.examination.reference import Order, Setting, Spot, Step, close
from encoder_lib.diagnose.examination.tape import Node, Place, Tape
from encoder_lib.diagnose.formulas import Array

ORDERS: list[Order] = sorted(permutations(range(3)), key=lambda order: order[2] != 2)


class NotUnderstood(Exception):
    """`what` is a key under `examine.not-understood` in the message catalogue."""

    def __init__(self, what: str, place: Place | None = None) -> None:
        super().__init__(what, place)
        self.what, self.place = what, place
        self.steps = 0  # how many had been read


def arranged(flat: Array, shape: tuple[int, ...], order: Order) -> Array:
    return flat.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))


@lru_cache(32)
def offsets(shape: tuple[int, ...], order: Order) -> Array:
    return arranged(np.arange(np.prod(shape)), shape, order)


@dataclass(frozen=True, eq=False)
class Holder:
    """A node that holds a value: entry (b, t, j) is at `offsets[b, t, j]`."""

    node: Node
    offsets: Array
    order: Order = ()

    @property
    def values(self) -> Array:
        return self.node.values[self.offsets]

    @property
    def spot(self) -> Spot:
        return Spot(self.node.operation and self.node.operation.site, self.order)

    def holding(self, values: Array) -> Array:
        flat = np.zeros(len(self.node.flat), values.dtype)
        flat[self.offsets] = values
        return flat

    def labels(self) -> Array:
        return self.holding(np.arange(self.offsets.size).reshape(self.offsets.shape))


@dataclass
class States:
    tape: Tape
    specimen: Specimen
    setting: Setting
    holders: dict[Step, list[Holder]] = field(default_factory=dict)
    values: dict[Step, Array] = field(default_factory=dict)
    held_by: dict[Node, tuple[Step, Holder]] = field(default_factory=dict)

    @cached_property
    def _numeric(self) -> list[Node]:
        return [node for node in self.tape.nodes if node.flat.dtype == torch.float64]

    def find(self, values: Array, tolerance: float = TOLERANCE) -> list[Holder]:
        """Every node that holds these values, with its axes in any order."""
        found, corner = [], values.flat[0]  # which comes first in every order
        allowed = tolerance * max(1.0, np.abs(values).max())
        for node in self._numeric:
            if len(node.flat) == values.size and abs(node.values[0] - corner) <= allowed:
                for order in ORDERS:
                    if close(arranged(node.values, values.shape, order), values, tolerance):
                        found.append(Holder(node, offsets(values.shape, order), order))
                        break
        return found

    def add(self, step: Step, holders: list[Holder]) -> bool:
        """Keep the step, unless the tape does not hold its value or it is known already."""
        holders = [each for each in holders if each.node not in self.held_by]
        if holders:
            self.holders[step], self.values[step] = holders, holders[0].values
            self.held_by |= {each.node: (step, each) for each in holders}
        return bool(holders)

    def first(self, step: Step) -> Node:
        return self.holders[step][0].node


def place_of(nodes: list[Node], *names: str) -> Place | None:
    """The line of the first of these nodes that was made by an operation with such a name."""
    return next((node.place for node in nodes if node.name in names and node.place), None)
