"""What one call computed from its input, operation by operation. Any stretch can be run again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from encoder_lib.diagnose.formulas import Array
from encoder_lib.nested import leaves, mapped

Place = tuple[str, int]  # a file and a line number
Product = Literal["projection", "scores", "mixing"]  # x W, q kᵀ, and the weights times v


@dataclass(frozen=True)
class Origin:
    """What a tensor that does not depend on the input vectors was made from."""

    roots: frozenset[int] = frozenset()  # the storages that were there before the call
    from_ids: bool = False
    raised_at: Place | None = None  # the first power or exponential, as in a table of positions


@dataclass(frozen=True)
class Caller:
    """A module's `forward` that is under way, its line, and the roots of its local tensors."""

    module: torch.nn.Module | None
    place: Place | None
    holds: frozenset[int]


@dataclass(eq=False)
class Constant:
    tensor: Tensor
    origin: Origin


@dataclass(eq=False)
class Node:
    """A storage's numbers, from the operation that wrote them until the next one that does."""

    number: int
    flat: Tensor
    operation: "Operation | None" = None
    scored: bool = False  # made of attention scores, with no matrix product since
    children: list["Node"] = field(default_factory=list)
    reshapes: list[tuple[tuple[int, ...], Place | None]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.operation.name if self.operation else "input"

    @property
    def product(self) -> Product | None:
        return self.operation.product if self.operation else None

    @property
    def place(self) -> Place | None:
        return self.operation.place if self.operation else None

    @property
    def callers(self) -> list[Caller]:
        return self.operation.callers if self.operation else []

    @property
    def owner(self) -> torch.nn.Module | None:
        return self.callers[0].module if self.callers else None

    @property
    def operands(self) -> list[Any]:
        return self.operation.operands if self.operation else []

    @cached_property
    def parents(self) -> list["Node"]:
        return list(dict.fromkeys(each.node for each in self.operands if isinstance(each, View)))

    @property
    def constants(self) -> list[Constant]:
        return [each for each in self.operands if isinstance(each, Constant)]

    @property
    def values(self) -> Array:
        return self.flat.numpy()

    def whole(self) -> "View":
        return View(self, (len(self.flat),), (1,), 0, self.flat.is_complex())


@dataclass(frozen=True)
class View:
    """A tensor, as a way of reading a node."""

    node: Node
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    complex: bool = False  # RoPE is often written on pairs of entries, read as complex numbers

    def of(self, flat: Tensor) -> Tensor:
        if flat.is_complex() and not self.complex:
            flat = torch.view_as_real(flat).flatten()
        elif self.complex and flat.is_floating_point():
            flat = torch.view_as_complex(flat.view(-1, 2))
        return flat.as_strided(self.shape, self.strides, self.offset)

    @property
    def values(self) -> Array:
        return self.of(self.node.flat).numpy()

    @property
    def offsets(self) -> Array:
        return self.of(
            torch.arange(len(self.node.flat) * (1 + self.node.flat.is_complex()))
        ).numpy()


@dataclass(eq=False)
class Operation:
    function: Any
    arguments: tuple[Any, Any]  # positional and keyword, with a View or Constant for each tensor
    overwritten: View | Constant | None
    product: Product | None
    place: Place | None
    site: object  # the same for the same point of the program, in every call
    callers: list[Caller]  # from the innermost
    results: list[View] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.function.overloadpacket.__name__.strip("_")

    @cached_property
    def operands(self) -> list[Any]:
        return leaves(self.arguments)

    def run(self, flats: dict[Node, Tensor]) -> None:
        """Add the results to `flats`. An operand that is not there keeps its recorded numbers."""

        def tensor(operand: Any) -> Any:
            if isinstance(operand, View):
                value = operand.of(flats.get(operand.node, operand.node.flat))
            elif isinstance(operand, Constant):
                value = operand.tensor
            else:
                return operand
            return value.clone() if operand is self.overwritten else value

        positional, keywords = mapped(tensor, self.arguments)
        returned = leaves(self.function(*positional, **keywords))
        for view, value in zip(self.results, filter(torch.is_tensor, returned), strict=True):
            before = self.overwritten.node if isinstance(self.overwritten, View) else view.node
            flat = flats.get(before, before.flat).clone()
            view.of(flat).copy_(value)
            flats.setdefault(view.node, flat)


@dataclass
class Tape:
    nodes: list[Node] = field(default_factory=list)
    returned: list[View] = field(default_factory=list)
    compared_with: list[int] = field(default_factory=list)  # the ids that the model looked for
    looked_up: set[int] = field(default_factory=set)  # the storages that indexed an embedding
    read: set[int] = field(default_factory=set)  # the storages from before the call that it used
    dropouts: dict[int, Place | None] = field(default_factory=dict)  # by the noise's storage
    by_chance: bool = False  # it drew random numbers, other than for dropout
    writes: dict[int, Place | None] = field(default_factory=dict)  # the first to each storage

    def products(self, kind: Product) -> list[Node]:
        return [node for node in self.nodes if node.product == kind]


def _reach(start: Iterable[Node], onward: Callable[[Node], Iterable[Node]]) -> list[Node]:
    found, waiting = set(), list(start)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting.extend(onward(node))
    return sorted(found, key=lambda node: node.number)


def upstream(*nodes: Node, past_products: bool = True, after: int = -1) -> list[Node]:
    """These nodes and what they were made from, in order, back to the number `after`."""
    return _reach(
        nodes,
        lambda n: () if n.number <= after or (n.product and not past_products) else n.parents,
    )


def downstream(*nodes: Node, past_products: bool = True) -> list[Node]:
    return _reach(
        nodes, lambda n: n.children if past_products or not n.product or n in nodes else ()
    )


def made_of(*sources: Node) -> Iterator[Node]:
    """What was made of these nodes and constants alone, with no matrix product."""
    inside = set(sources)
    for node in downstream(*sources, past_products=False):
        if node not in inside and not node.product and inside.issuperset(node.parents):
            inside.add(node)
            yield node


def replay(target: View, sources: dict[Node, Array]) -> Array:
    """The numbers of `target`, had those of the `sources` been these."""
    flats = {node: torch.tensor(flat, dtype=node.flat.dtype) for node, flat in sources.items()}
    for node in upstream(target.node, after=min(node.number for node in sources)):
        if node.operation and node not in flats and any(each in flats for each in node.parents):
            node.operation.run(flats)
    return target.of(flats.get(target.node, target.node.flat)).numpy()


@dataclass(frozen=True)
class Provenance:
    """Each entry is `factor` times the source entry labelled `labels`, plus `shift`, if `exact`."""

    labels: Array
    factor: Array
    shift: Array
    exact: bool


def provenance(target: View, labels: dict[Node, Array]) -> Provenance:
    """Where the entries of `target` came from, given a whole number for each source entry."""

    def through(function: Callable[[Array], Array]) -> Array:
        return replay(target, {node: function(flat * 1.0) for node, flat in labels.items()})

    shift = through(np.zeros_like)
    factor = through(np.ones_like) - shift
    found = np.nan_to_num((through(lambda x: x) - shift) / factor, posinf=0, neginf=0).round()
    exact = np.allclose(through(np.cos), factor * np.cos(found) + shift, rtol=1e-9, atol=1e-9)
    return Provenance(found.astype(np.int64), factor, shift, bool(exact and factor.all()))
