"""Turns the one call that a model's owner makes into calls of any size."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from encoder_lib.diagnose.examination import arguments as names
from encoder_lib.diagnose.examination.calls import (
    FORMS,
    MAIN,
    Call,
    Content,
    Extra,
    Key,
    Mask,
    MaskArgument,
    Plan,
    every_convention,
)
from encoder_lib.diagnose.examination.copying import Specimen
from encoder_lib.diagnose.examination.guessing import (
    LARGE_IMAGE,
    ids_below,
    is_bare,
    optional_masks,
)
from encoder_lib.diagnose.formulas import Array

MOST_TOKENS = 4096  # in a call that can be made at no other size


def given_plans(specimen: Specimen, args: tuple, kwargs: dict[str, Any]) -> Iterator[Plan]:
    parameters = names.parameters_of(specimen.model)
    order = [each.name for each in parameters]
    passed: dict[Key, Any] = dict(enumerate(args))
    passed |= sorted(kwargs.items(), key=lambda item: [*order, item[0]].index(item[0]))
    passed = tree_map_only(Tensor, _on_the_cpu, passed)
    name = {key: "".join(order[key : key + 1]) if isinstance(key, int) else key for key in passed}
    tensors = {key: value for key, value in passed.items() if torch.is_tensor(value)}
    inputs = [key for key in tensors if not names.names_a_mask(name[key])]
    if not inputs:
        return
    main = tensors[inputs[0]]
    alike = [
        key
        for key in inputs[:3]
        if (tensors[key].shape, tensors[key].dtype) == (main.shape, main.dtype)
        and not names.suggests(f"{names.NOT_FOR_PADDING}|{names.POSITIONS}", name[key])
    ]
    three = len(alike) == 3 and main.is_floating_point()
    mains = alike if three else [inputs[0], *(k for k in alike if tensors[k].equal(main))]
    left_out = [
        p for p in parameters if p.name not in name.values() or kwargs.get(p.name, 0) is None
    ]
    left_out += [parameters[i] for i, value in enumerate(args[: len(order)]) if value is None]
    unused = [
        replace(each, key=next((key for key in passed if name[key] == each.name), each.key))
        for each in optional_masks(left_out)
        if each.sure
    ]
    calls = list(_calls(specimen, main, bare=three and is_bare(specimen)))
    for resized, original in product((True, False), calls):
        slots, masks = dict(passed) | dict.fromkeys(mains, MAIN), []
        for key in tensors.keys() - mains:
            slots[key], mask = _slot(key, name[key], tensors[key], original)
            masks += [mask] if mask else []
        masks.sort(key=lambda each: (not each.sure, names.mask_rank(each.name)))
        call = replace(original, slots=slots)
        if resized:
            batch = 2 if math.prod(call.content.shape) > LARGE_IMAGE else 3
            yield Plan(call.sized(batch, 7), masks + unused)
        elif call.batch * call.length <= MOST_TOKENS:
            for batch in dict.fromkeys([3 + (call.length == 3), call.batch]):
                yield Plan(call.sized(batch, call.length), masks + unused)


def _on_the_cpu(tensor: Tensor) -> Tensor:
    return tensor.detach().to("cpu", torch.float64 if tensor.is_floating_point() else tensor.dtype)


def _calls(specimen: Specimen, main: Tensor, bare: bool) -> Iterator[Call]:
    """Each way to read the input's axes, at the input's own size."""
    shape, projected = tuple(main.shape), 0 if bare else None
    if bare and main.ndim == 4:
        shape, projected = (shape[0], shape[2], shape[1] * shape[3]), shape[1]
    if not main.is_floating_point():
        tables = [m.num_embeddings for m in specimen.modules if isinstance(m, nn.Embedding)]
        largest = int(main.max()) + 1
        sizes = [*[size for size in tables if size >= largest][:1], max(largest, 3)]
        contents = [ids_below(size, specimen, main.dtype) for size in dict.fromkeys(sizes)]
    elif len(shape) > 3:
        yield Call({}, Content("images", shape[1:]), batch=shape[0], length=0)
        return
    else:
        contents, shape = [Content("vectors", shape[-1:])], shape[:-1]
    for content in contents:
        if len(shape) == 1:
            yield Call({}, content, "t", 1, shape[0], projected=projected)
        elif len(shape) == 2:
            yield Call({}, content, "bt", *shape, projected=projected)
            yield Call({}, content, "tb", *shape[::-1], projected=projected)


def _slot(key: Key, name: str, tensor: Tensor, call: Call) -> tuple[Any, MaskArgument | None]:
    """What to pass in this argument's place, and whether it may be the padding mask."""
    other = Extra(partial(_resized, tensor, call), names.names_a_mask(name))
    if call.content.kind == "images" or names.suggests(names.SEGMENTS, name):
        return other, None
    readings = list(_read_mask(tensor, call))
    named = names.names_a_mask(name)
    if not readings:
        unread = named and not names.suggests(names.NOT_FOR_PADDING, name)
        return (None, MaskArgument(key, name, every_convention, True)) if unread else (other, None)
    mask, padding = readings[0]
    unpadded = Extra(lambda call: mask(call.no_padding()), is_mask=True)
    if names.suggests(names.NOT_FOR_PADDING, name) or (mask.causal and not mask.per_sentence):
        return unpadded, None
    sure = named or (bool(padding.any()) and mask.meaning != "lengths")
    return unpadded, MaskArgument(key, name, lambda *_: [each for each, _ in readings], sure)


def _resized(tensor: Tensor, original: Call, call: Call) -> Tensor:
    """Axes of the batch's or the sentence's size follow the call, by repeating or cutting."""
    old, new = (
        {"bt": [c.batch, c.length], "tb": [c.length, c.batch], "t": [c.length]}[c.order]
        for c in (original, call)
    )
    is_vectors = tensor.is_floating_point() and tensor.ndim > 1
    counts_up = not is_vectors and tensor.ndim > 0 and bool((tensor.diff() == 1).all())
    for axis, size in enumerate(tensor.shape[: tensor.ndim - is_vectors]):
        if size in old:
            target = new[axis if old[axis : axis + 1] == [size] else old.index(size)]
            if counts_up and axis == tensor.ndim - 1:  # such as position ids
                return tensor[..., :1] + torch.arange(target)
            tensor = tensor.index_select(axis, torch.arange(target) % size)
    return tensor.clone()


def _read_mask(tensor: Tensor, call: Call) -> Iterator[tuple[Mask, Array]]:
    """Each convention that makes exactly this tensor, with the padding that it then stands for."""
    values, (batch, length) = tensor.numpy(), (call.batch, call.length)
    if tensor.shape == (batch,) and ((values >= 1) & (values <= length) & (values % 1 == 0)).all():
        yield Mask("b", "lengths", tensor.dtype), np.arange(length) >= values[:, None]
    if not 0 < tensor.ndim < 5 or len(np.unique(values)) > 2:
        return
    hidden = {"keeps": values == 0, "hides": values == 1, "added": values < 0}
    amount = float(values.min()) if values.min() < 0 else -np.inf
    for (axes, heads), (meaning, flags) in product(_labellings(tensor.shape, call), hidden.items()):
        if meaning == "added" and not tensor.is_floating_point():
            continue
        letters = axes.replace("f", "bh").replace("1", "")
        sizes = [{"b": batch, "h": heads}.get(each, length) for each in letters]
        kept = "bk" if "b" in letters else "k"
        seen = np.einsum(f"{letters}->{kept}", (~flags).reshape(sizes).astype(int))
        padding = np.broadcast_to(seen == 0, (batch, length))
        # A full sentence shows which value means a real token. Else the first token is taken to.
        if padding.all(1).any() or (padding[:, 0].any() and padding.any(1).all()):
            continue
        for both, causal in product((False, True), repeat=2) if "q" in axes else [(False, False)]:
            mask = Mask(axes, meaning, tensor.dtype, heads, both, causal, amount)
            if mask(padding).equal(tensor):
                yield mask, padding
                break


def _labellings(shape: tuple[int, ...], call: Call) -> list[tuple[str, int]]:
    def letters(size: int) -> str:
        found = "b" * (size == call.batch) + "qk" * (size == call.length) + "1" * (size == 1)
        return found + "h" * (size > 1) + "f" * (size > call.batch and size % call.batch == 0)

    found = []
    for axes in map("".join, product(*map(letters, shape))):
        spelt = axes.replace("f", "bh").replace("1", "")
        if "k" in spelt and len(set(spelt)) == len(spelt) and ("h" not in axes or axes[1:2] == "h"):
            sizes = dict(zip(axes, shape, strict=True))
            found.append((axes, sizes.get("h") or sizes.get("f", call.batch) // call.batch))
    return sorted(found, key=lambda each: [*FORMS, each[0]].index(each[0]))
