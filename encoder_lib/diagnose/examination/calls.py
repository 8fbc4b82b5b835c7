"""A way of calling a model, which can be made at any size and with any padding."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from encoder_lib.diagnose.formulas import Array

Key = int | str  # an argument's position or keyword
MAIN = object()  # stands for the input: for queries, keys and values alike


@dataclass(frozen=True)
class Content:
    kind: Literal["ids", "vectors", "images"]
    shape: tuple[int, ...] = ()  # of one token, or of one image
    ids: tuple[int, ...] = ()
    dtype: torch.dtype = torch.float64


@dataclass(frozen=True)
class Mask:
    """`axes` has a letter for each axis: b(atch), h(eads), f for those two folded, q, k or 1."""

    axes: str
    meaning: Literal["keeps", "hides", "added", "lengths"]  # what True or 1 does
    dtype: torch.dtype = torch.bool
    heads: int = 1
    hides_queries: bool = False
    causal: bool = False
    amount: float = -np.inf

    @property
    def per_sentence(self) -> bool:
        return "b" in self.axes or "f" in self.axes

    def __call__(self, padding: Array) -> Tensor:
        if self.meaning == "lengths":
            return torch.tensor((~padding).sum(1), dtype=self.dtype)
        batch, length = padding.shape
        hidden = padding[:, None, :] | (padding[:, :, None] & self.hides_queries)
        hidden = hidden | (~np.tri(length, dtype=bool) & self.causal)
        flags = np.broadcast_to(hidden[:, None], (batch, self.heads, length, length))
        letters = self.axes.replace("f", "bh").replace("1", "")
        flags = flags[tuple(slice(None) if each in letters else 0 for each in "bhqk")]
        flags = np.einsum(f"{''.join(sorted(letters, key='bhqk'.index))}->{letters}", flags)
        sizes = {"b": batch, "h": self.heads, "f": batch * self.heads, "1": 1}
        flags = flags.reshape([sizes.get(letter, length) for letter in self.axes])
        values = {"keeps": ~flags, "hides": flags, "added": np.where(flags, self.amount, 0)}
        return torch.tensor(np.array(values[self.meaning]), dtype=self.dtype)


@dataclass(frozen=True)
class Extra:
    """Any other tensor, such as a decoder's input. It is made to fit the call."""

    make: Callable[["Call"], Any]
    is_mask: bool = False


@dataclass(frozen=True)
class Call:
    slots: dict[Key, Any]  # MAIN, a Mask, an Extra, or a value to pass as it is
    content: Content
    order: Literal["bt", "tb", "t"] = "bt"  # batch first, tokens first, or no batch
    batch: int = 3
    length: int = 7
    pad_id: int | None = None
    # If the module takes ready-made queries, keys and values: their heads, or 0 for no such axis.
    projected: int | None = None

    def sized(self, batch: int, length: int) -> "Call":
        return replace(self, batch=1 if self.order == "t" else batch, length=length)

    def passing(self, key: Key, slot: Any) -> "Call":
        return replace(self, slots=self.slots | {key: slot})

    def ordered(self, array: Array) -> Tensor:
        """A (sentences, tokens, …) array as the model takes it."""
        array = {"bt": array, "tb": array.swapaxes(0, 1), "t": array[0]}[self.order]
        return torch.tensor(np.ascontiguousarray(array))

    def draw(self, seed: int) -> Array:
        generator, content = np.random.default_rng(seed), self.content
        if content.kind == "ids":
            repeats = self.batch * self.length > len(content.ids)
            return generator.choice(content.ids, (self.batch, self.length), replace=repeats)
        tokens = (self.length,) if content.kind == "vectors" else ()
        return generator.normal(size=(self.batch, *tokens, *content.shape))

    def changed(self, drawn: Array) -> Array:
        """The same, but for every token of the first sentence."""
        result, ids = drawn.copy(), np.array(self.content.ids)
        result[0] = ids[np.searchsorted(ids, drawn[0]) - 1] if len(ids) else -drawn[0] / 2
        return result

    def no_padding(self) -> Array:
        return np.zeros((self.batch, self.length), bool)

    def padded(self) -> Array:
        """One sentence is full, if there are several, and one has a single token."""
        lengths = np.resize([self.length * 2 // 3, self.length, 1, self.length - 1], self.batch)
        if any(isinstance(s, Mask) and not s.per_sentence for s in self.slots.values()):
            lengths[:] = lengths[0]
        return np.arange(self.length) >= lengths[:, None]


@dataclass(frozen=True)
class MaskArgument:
    """An argument that may be the padding mask. If it is `sure` to be, it must have an effect."""

    key: Key
    name: str
    conventions: Callable[[Call, int], list[Mask]]  # given the call and the number of heads
    sure: bool


@dataclass(frozen=True)
class Plan:
    call: Call
    masks: list[MaskArgument] = field(default_factory=list)


FORMS = ("bk", "b11k", "b1k", "b1qk", "bqk", "qkb", "1kb", "kb", "fqk", "bhqk", "f1k", "qk")
MEANINGS: tuple[tuple[Any, torch.dtype], ...] = (
    ("keeps", torch.bool),
    ("hides", torch.bool),
    ("added", torch.float64),
    ("keeps", torch.float64),
    ("hides", torch.float64),
    ("keeps", torch.int64),
)


def every_convention(call: Call, heads: int) -> list[Mask]:
    forms = ("k", "1k", "qk", "1qk") if call.order == "t" else FORMS
    masks = [Mask(axes, meaning, dtype, heads) for axes in forms for meaning, dtype in MEANINGS]
    return [*masks[:12], Mask("b", "lengths", torch.int64), *masks[12:]]
