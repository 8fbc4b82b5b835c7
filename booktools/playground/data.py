"""The numbers of each kind of panel, from `encoder_lib`."""

import json
import math
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import torch
from matplotlib import colormaps
from PIL import Image

import encoder_lib
from booktools.playground.panels import Panel
from encoder_lib.model.positions import frequencies
from encoder_lib.pretrained import load_detr, load_text_encoder

DRAWS, DRAWS_SHOWN = 1000, 20
COLOURS = 32


def write(panel: Panel, folder: Path) -> None:
    kinds: dict = {"attention": attention, "softmax": softmax, "clocks": clocks, "photo": photo}
    folder.mkdir()
    kinds[panel.kind](folder, **panel.settings)


def save(file: Path, **content: Any) -> None:
    """As a script, because a page opened from disk may not fetch JSON."""
    text = json.dumps({"format": 1, **content}, separators=(",", ":"), allow_nan=False)
    file.write_text(f"document.currentScript.data = {text};\n", encoding="utf-8")


def thousandths(weights: torch.Tensor) -> list:
    """Cut, not rounded: the page rounds to two places, and rounding twice can be one out."""
    return (weights.cpu().double() * 1000).floor().int().tolist()


def attention(
    folder: Path, sentences: Sequence[tuple[str, str, str]], layer: int, head: int
) -> None:
    model = load_text_encoder(device="auto")
    for number, (sentence, query, key) in enumerate(sentences):
        tokens, weights = model.tokens(sentence), model.attention(sentence)
        save(
            folder / f"{number}.js",
            tokens=tokens,
            query=tokens.index(query),
            key=tokens.index(key),
            head=layer * weights.shape[1] + head,
            weights=thousandths(weights),  # (layers, heads, queries, keys)
        )


def random_vectors(keys: int, width: int) -> tuple[torch.Tensor, torch.Tensor]:
    """A query and its keys, for each draw."""
    vectors = torch.randn(DRAWS, 1 + keys, width, generator=torch.Generator().manual_seed(0))
    return vectors[:, :1], vectors[:, 1:]


def weights_by_width(
    q: torch.Tensor, k: torch.Tensor, widths: Sequence[int], power: float
) -> torch.Tensor:
    """(draws, widths, keys), with the scores divided by the width to that power.

    A narrow head takes the first entries of a wide head's vectors.
    """
    heads = [
        encoder_lib.attention(q[..., :d], k[..., :d], k[..., :1], scale=d**-power) for d in widths
    ]
    return torch.cat([weights for _, weights in heads], dim=1)


def typical_first(sides: Iterable[torch.Tensor]) -> list[int]:
    """The draws in order, but led by the one whose largest weights stay nearest their medians."""
    largest = torch.cat([weights.amax(dim=-1) for weights in sides], dim=1)
    typical = int((largest - largest.median(dim=0).values).abs().amax(dim=1).argmin())
    return sorted(range(len(largest)), key=lambda draw: draw != typical)


def softmax(folder: Path, widths: Sequence[int], keys: int) -> None:
    q, k = random_vectors(keys, max(widths))
    powers = {"raw": 0, "scaled": 0.5, "overscaled": 1}
    sides = {side: weights_by_width(q, k, widths, power) for side, power in powers.items()}
    shown = typical_first(sides.values())[:DRAWS_SHOWN]
    numbers = {
        side: {
            "weights": thousandths(weights[shown]),
            "largest": thousandths(weights.amax(dim=-1).mean(dim=0)),
        }
        for side, weights in sides.items()
    }
    save(folder / "numbers.js", draws=DRAWS, **numbers)


def clocks(folder: Path, d_model: int, hands: int) -> None:
    save(folder / "numbers.js", omega=frequencies(d_model)[:hands].tolist())


def photo(
    folder: Path, rows: int, columns: int, layers: int, heads: int, shares: Sequence[float]
) -> None:
    """The photograph, its objects, and the maps of each head and of each layer's mean."""
    model, image = load_detr(device="auto"), Image.fromarray(skimage.data.coffee())
    image.save(folder / "photo.jpg", quality=85)
    tokens = model.embed(image)
    palette = colormaps["inferno"](np.linspace(0, 1, COLOURS), bytes=True)[:, :3]
    objects = [
        {"label": label, "score": score, "box": np.divide(box, 2 * image.size).clip(0, 1).tolist()}
        for label, score, box in model.detect(tokens)[0]
    ]
    save(folder / "numbers.js", palette=palette.tolist(), objects=objects)

    centres = [
        ((column + 0.5) * image.width / columns, (row + 0.5) * image.height / rows)
        for row, column in np.ndindex(rows, columns)
    ]
    weights = model.attention(tokens, centres).cpu().unflatten(0, (rows, columns))
    for layer in range(layers):
        maps = rows * columns * weights[:, :, layer]
        save_maps(folder / f"{layer}", maps.mean(dim=2), shares, palette)
        for head in range(heads):
            save_maps(folder / f"{layer}-{head}", maps[:, :, head], shares, palette)


def save_maps(stem: Path, maps: torch.Tensor, shares: Sequence[float], palette: np.ndarray) -> None:
    """A picture whose tiles are the maps of the cells at their places, and each map's peak.

    `maps` is (query's row, query's column, key's row, key's column), in even shares.
    """
    low, high = shares[0], shares[-1]
    levels = (maps.clamp(low, high) / low).log() / math.log(high / low) * (COLOURS - 1)
    tiles = levels.round().byte().transpose(1, 2).flatten(2).flatten(0, 1)
    sheet = Image.fromarray(tiles.numpy())
    sheet.putpalette(palette.tobytes())
    sheet.save(stem.with_suffix(".png"), compress_type=zlib.Z_FILTERED)  # the smallest, on noise

    largest, favourite = maps.flatten(2).max(dim=-1)
    tenths = (10 * largest).round().int()
    save(stem.with_suffix(".js"), favourite=favourite.tolist(), tenths=tenths.tolist())
