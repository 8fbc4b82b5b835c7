"""The calls that a model's signature and weights suggest, the likeliest first."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from inspect import Parameter
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.parameter import is_lazy

from encoder_lib.diagnose.examination import arguments as names
from encoder_lib.diagnose.examination.calls import (
    MAIN,
    Call,
    Content,
    Extra,
    Key,
    MaskArgument,
    Plan,
    every_convention,
)
from encoder_lib.diagnose.examination.copying import Specimen

IMAGE_SIZES = (32, 28, 64, 224, 16, 48, 96, 128, 256, 144, 384, 8)
LARGE_IMAGE = 3 * 128**2
LONGEST = 512
BARE_WIDTH, BARE_HEADS = 12, 2

DECODER_INPUT = Extra(lambda call: call.ordered(call.sized(call.batch, call.length).draw(9)))
SEGMENTS = Extra(lambda call: call.ordered(np.zeros((call.batch, call.length), np.int64)))
POSITIONS = Extra(lambda call: call.ordered(call.draw(9)[:1].repeat(call.batch, 0)))


def guess_plans(specimen: Specimen, progress: Counter[Content]) -> Iterator[Plan]:
    """The caller notes in `progress` how far each kind of input has got."""
    parameters = names.parameters_of(specimen.model)
    fillings = list(_fillings(parameters))
    plain = [*_ids(specimen), *(Content("vectors", (width,)) for width in widths(specimen))]
    images = list(_images(specimen))
    has_filters = any(isinstance(each, nn.Conv2d) for each in specimen.modules)

    def plans(content: Content, length: int = 7, with_masks: bool = False) -> Iterator[Plan]:
        orders = ("bt",) if content.kind == "images" else ("bt", "tb", "t")
        for (slots, masks), order in product(fillings, orders):
            if POSITIONS in slots.values() and content.kind != "vectors":
                continue
            batch = 2 if math.prod(content.shape) > LARGE_IMAGE else 3 + (length == 3)
            call = Call(slots, content, order).sized(batch, length)
            calls = [call]
            if list(slots.values()).count(MAIN) == 3 and is_bare(specimen):
                calls = [replace(call, projected=heads) for heads in (0, BARE_HEADS)]
            needed = [each.key for each in masks if each.key in slots]
            for one in calls:
                for mask in every_convention(one, 1)[:37] if with_masks and needed else [None]:
                    yield Plan(one.passing(needed[0], mask) if mask else one, masks)

    for content in images + plain if has_filters else plain + images:
        yield from plans(content)
    furthest = max(plain + images, key=progress.__getitem__)
    yield from plans(furthest, with_masks=True)
    if furthest.kind != "images":
        for length in _lengths(specimen):
            yield from plans(furthest, length)


def is_bare(specimen: Specimen) -> bool:
    return not specimen.lazy and all(each.ndim < 2 for each in specimen.weights.values())


def optional_masks(parameters: list[Parameter]) -> list[MaskArgument]:
    """Among these parameters, those that may take a padding mask."""
    found = [
        MaskArgument(
            each.name, each.name, every_convention, names.names_a_mask(each.name) and usual
        )
        for each in parameters
        if each.default is None or each.default is each.empty
        for usual in [not names.suggests(f"{names.NOT_FOR_PADDING}|{names.SEGMENTS}", each.name)]
        if usual
        or (names.names_a_mask(each.name) and names.suggests(names.OF_A_DECODER, each.name))
    ]
    return sorted(found, key=lambda each: (not each.sure, names.mask_rank(each.name)))


def _fillings(parameters: list[Parameter]) -> Iterator[tuple[dict[Key, Any], list[MaskArgument]]]:
    first, *others = parameters
    choices = [_choices(each, index) for index, each in enumerate(others, 1)]
    for chosen in list(product(*choices))[:8]:
        slots: dict[Key, Any] = {first.name if first.kind is first.KEYWORD_ONLY else 0: MAIN}
        for index, (parameter, slot) in enumerate(zip(others, chosen, strict=True), 1):
            if slot is not parameter.empty:
                slots[index if parameter.kind is first.POSITIONAL_ONLY else parameter.name] = slot
        if list(slots.values()).count(MAIN) <= 4:
            yield slots, optional_masks([p for p in others if slots.get(p.name) is None])


def _choices(parameter: Parameter, index: int) -> list[Any]:
    name, optional = parameter.name, parameter.default is not parameter.empty
    if names.suggests(names.POSITIONS, name) and (not optional or parameter.default is None):
        return [POSITIONS, parameter.empty if optional else None]
    if optional:
        return [parameter.empty]
    if names.names_a_mask(name):
        return [None]
    if names.suggests(names.SEGMENTS, name):
        return [SEGMENTS]
    if names.suggests(names.OF_A_DECODER, name):
        return [DECODER_INPUT]
    # The keys and values of a self-attention are its input again; a second stream is not.
    is_key_or_value = names.suggests(r"^(x_?|pre_|input_?)?[qkv](s|_.*)?$|quer|key|val", name)
    return [MAIN] if is_key_or_value else [None, MAIN, SEGMENTS] if index < 3 else [None, MAIN]


def _ids(specimen: Specimen) -> Iterator[Content]:
    tables = [each for each in specimen.modules if isinstance(each, nn.Embedding)]
    sizes = [each.num_embeddings for each in tables[:3]]
    sizes = sizes or [len(each) for each in specimen.weights.values() if each.ndim == 2][:1]
    for size in dict.fromkeys(size for size in sizes if size > 2):
        yield ids_below(size, specimen)


def ids_below(size: int, specimen: Specimen, dtype: torch.dtype = torch.int64) -> Content:
    """The lowest ids often have a meaning of their own, such as padding."""
    special = {getattr(each, "padding_idx", None) for each in specimen.modules}
    ids = [each for each in range(min(4, size // 2), min(size, 1000)) if each not in special]
    return Content("ids", ids=tuple(ids), dtype=dtype)


def widths(specimen: Specimen) -> list[int]:
    shapes = [each.shape for each in specimen.weights.values()]
    sizes = Counter(size for shape in shapes for size in shape if size > 1)
    for module in specimen.modules:
        if any(map(is_lazy, module.parameters(False))):
            sizes[getattr(module, "out_features", BARE_WIDTH)] += 1
    first = [size for shape in shapes if len(shape) > 1 for size in shape[::-1]][:2]
    common = [size for size, _ in sizes.most_common(4)]
    stated = [n for n in _whole_numbers(specimen) if n > 1 and any(n % s == 0 for s in sizes)]
    if is_bare(specimen):
        return [*common, BARE_WIDTH]
    return list(dict.fromkeys([*first[:1], *common, *first, *stated[:2]]))


def _whole_numbers(specimen: Specimen, pattern: str = "") -> list[int]:
    holders = [*specimen.modules, getattr(specimen.model, "config", None)]
    values = [
        value[0] if isinstance(value, tuple | list) and value else value
        for holder in holders
        for name, value in getattr(holder, "__dict__", {}).items()
        if names.suggests(pattern, name)
    ]
    return list(dict.fromkeys(each for each in values if type(each) is int))


def _images(specimen: Specimen) -> Iterator[Content]:
    filters = [each.in_channels for each in specimen.modules if isinstance(each, nn.Conv2d)]
    sizes = dict.fromkeys([*_whole_numbers(specimen, "^(image|img)_size$"), *IMAGE_SIZES])
    for size, channels in product(sizes, filters[:1] or (3, 1)):
        yield Content("images", (channels, size, size))


def _lengths(specimen: Specimen) -> list[int]:
    tensors = [*specimen.weights.values(), *specimen.model.buffers()]
    codes = [getattr(type(each).forward, "__code__", None) for each in specimen.modules]
    written = [n for code in codes if code for n in code.co_consts if type(n) is int]
    sizes = [*_whole_numbers(specimen), *(n for each in tensors for n in each.shape), *written]
    lengths = dict.fromkeys([6, 5, 4, *sizes, *range(8, 17), 3])
    return [each for each in lengths if 3 <= each <= LONGEST and each != 7]
