"""The inputs on which a function is judged.

The first of each part is small and round, to be shown in a report. No two axes of an input have the
same size, and sizes change from input to input, so that no mistake hides behind a coincidence.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from encoder_lib.diagnose import formulas
from encoder_lib.diagnose.formulas import Array, Step

SHAPES = ((2, 3, 4), (3, 5, 6), (2, 7, 12))  # (batch, tokens, width)


@dataclass(frozen=True)
class Probe:
    """Arguments by name. A function may refuse an `optional` probe, but not get it wrong.

    `trait` is what makes it hard, as a key under `diagnose.trait` in the messages.
    """

    arguments: dict[str, Any]
    optional: bool = False
    trait: str = ""

    def but(self, trait: str = "", **arguments: Any) -> "Probe":
        return Probe(self.arguments | arguments, self.optional, trait or self.trait)

    def sizes(self) -> str:
        return ", ".join(
            f"{name} {value.shape}" if isinstance(value, np.ndarray) else f"{name} = {value}"
            for name, value in self.arguments.items()
            if not callable(value)
        )


@dataclass(frozen=True)
class Sublayer:
    """A callable argument, and the same in torch's notation for the report."""

    function: Step = field(repr=False)
    notation: str

    def __call__(self, x: Array) -> Array:
        return self.function(x)


class Draw:
    """Normal numbers from a private generator, with few decimals so that they can be retyped."""

    def __init__(self, decimals: int = 1) -> None:
        self.generator, self.decimals = np.random.default_rng(0), decimals

    def __call__(self, *shape: int, spread: float = 1.0) -> Array:
        numbers = self.generator.normal(0, spread, shape).round(self.decimals)
        return numbers + 0.0  # −0.0 becomes 0.0


def attention() -> list[Probe]:
    draw = Draw()
    probes = [Probe({name: draw(*shape, spread=1.2) for name in "qkv"}) for shape in SHAPES]
    # The formula lets v have a width of its own, which shows a scale taken from v.
    narrow_values = {"q": draw(3, 4, 7), "k": draw(3, 4, 7), "v": draw(3, 4, 5)}
    return [*probes, Probe(narrow_values, optional=True)]


def masked_attention() -> list[Probe]:
    """The first two differ in their padding alone, which shows whether the mask is read at all."""
    # Some mistakes turn every padded sentence into NaN, and others every unpadded one.
    sentences = ("..# ...", ".## ..#", "...## ..... .####", "......# ##.....", "..## ...# ....")
    paddings = [np.array([[c == "#" for c in row] for row in rows.split()]) for rows in sentences]
    unmasked = attention()
    return [
        Probe(probe.arguments | {"padding": padding}, probe.optional)
        for probe, padding in zip([unmasked[0], *unmasked], paddings, strict=True)
    ]


def multi_head() -> list[Probe]:
    draw = Draw()
    return [
        Probe(
            {"x": draw(batch, tokens, d)}
            | {f"w_{name}": draw(d, d, spread=1.2 / d**0.5) for name in "qkvo"}
            | {"n_heads": n_heads}
        )
        for batch, tokens, d, n_heads in ((2, 3, 4, 2), (2, 5, 12, 3), (3, 4, 10, 2))
    ]


def positional_encoding() -> list[Probe]:
    sizes = ((3, 4), (9, 6), (40, 16))
    return [Probe({"length": length, "d_model": d_model}) for length, d_model in sizes]


def layer_norm() -> list[Probe]:
    draw, probes = Draw(), []
    for (batch, tokens, d), eps in zip(SHAPES, (1e-5, 1e-3, 1e-6), strict=True):
        x = draw(batch, tokens, d, spread=2)
        x[0, 1] = (x[0, 1] / 1000).round(4)  # only a row of tiny variance shows where ε is
        probes.append(Probe({"x": x, "weight": 1 + abs(draw(d)), "bias": draw(d), "eps": eps}))
    return probes


def feed_forward() -> list[Probe]:
    draw = Draw()
    return [
        Probe(
            {"x": draw(batch, tokens, d), "w1": draw(d, d_ff), "b1": draw(d_ff)}
            | {"w2": draw(d_ff, d), "b2": draw(d)}
        )
        for (batch, tokens, d), d_ff in zip(SHAPES, (5, 9, 16), strict=True)
    ]


def encoder_block() -> list[Probe]:
    """The four callables all differ, and none commutes with another or undoes it."""
    draw = Draw()

    def norm(x: Array) -> Array:
        return formulas.LayerNorm()(x, 1, 0, 1e-5)

    sublayers = {
        "attend": Sublayer(lambda x: np.tanh(np.roll(x, 1, -2)), "x.roll(1, -2).tanh()"),
        "feed_forward": Sublayer(lambda x: np.maximum(np.flip(x, -1), 0), "x.flip(-1).relu()"),
        "norm1": Sublayer(
            lambda x: norm(x) * np.arange(1, x.shape[-1] + 1) / 2, "norm(x) * [0.5, 1, 1.5, …]"
        ),
        "norm2": Sublayer(lambda x: norm(x) + np.arange(x.shape[-1]), "norm(x) + [0, 1, 2, …]"),
    }
    return [Probe({"x": draw(*shape, spread=2)} | sublayers) for shape in SHAPES]


def sized(
    part: str,
    batch: int = 2,
    tokens: int = 5,
    width: int = 6,
    heads: int = 2,
    d_ff: int = 7,
    decimals: int = 2,
) -> Probe:
    """An input of any size. `width` is rounded up to what the part can take.

    Scores stay near 0, so that neither a small fill nor an ε in the softmax's sum comes to matter.
    """
    draw = Draw(decimals)
    width += -width % {"multi_head": heads, "positional_encoding": 2}.get(part, 1)
    if part == "positional_encoding":
        return Probe({"length": tokens, "d_model": width})
    x, gain = draw(batch, tokens, width, spread=0.8), width**-0.5
    if part == "multi_head":
        matrices = {f"w_{name}": draw(width, width, spread=gain) for name in "qkvo"}
        return Probe({"x": x} | matrices | {"n_heads": heads})
    if part == "layer_norm":
        return Probe({"x": x, "weight": 1 + abs(draw(width)), "bias": draw(width), "eps": 0.01})
    if part == "feed_forward":
        first = {"w1": draw(width, d_ff, spread=gain), "b1": draw(d_ff)}
        second = {"w2": draw(d_ff, width, spread=d_ff**-0.5), "b2": draw(width)}
        return Probe({"x": x} | first | second)
    if part == "encoder_block":
        return encoder_block()[0].but(x=x)
    probe = Probe({"q": x, "k": draw(*x.shape, spread=0.8), "v": draw(*x.shape)})
    if part == "attention":
        return probe
    padded = (1 + np.arange(batch)[:, None] % 2) * ((tokens + 1) // 4)
    return probe.but(padding=np.arange(tokens) >= tokens - padded)
