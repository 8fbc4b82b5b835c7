"""Makes one call of the copy, under the recorder."""

import random
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field, is_dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from encoder_lib.diagnose.examination.calls import MAIN, Call, Extra, Key, Mask
from encoder_lib.diagnose.examination.copying import Specimen, storage_of
from encoder_lib.diagnose.examination.recorder import Enough, Pressure, Recorder
from encoder_lib.diagnose.examination.tape import Place, Tape
from encoder_lib.diagnose.formulas import Array
from encoder_lib.diagnose.isolation import Printed
from encoder_lib.diagnose.problems import readers_place


@dataclass
class Run:
    call: Call
    padding: Array | None
    pressure: Pressure
    tape: Tape
    leaf: Tensor  # the input, as it was before the call
    passed: dict[Key, Tensor]
    outputs: list[Tensor] = field(default_factory=list)
    error: BaseException | None = None
    changed_input: bool = False

    @property
    def raised_at(self) -> Place | None:
        return readers_place(traceback.walk_tb(self.error.__traceback__)) if self.error else None

    @property
    def other_inputs(self) -> set[int]:
        """The storages of the arguments that are neither the input nor a mask."""
        slots = self.call.slots
        return {
            storage_of(tensor)
            for key, tensor in self.passed.items()
            if isinstance(slots[key], Extra) and not slots[key].is_mask
        }


def record(
    specimen: Specimen,
    call: Call,
    drawn: Array | None = None,
    *,
    padding: Array | None = None,
    pressure: Pressure = Pressure(),  # noqa: B008
    keeps: Callable[[int], bool] = lambda size: True,
    until: int | None = None,
    gradients: bool = False,
) -> Run:
    """Whatever the model raises is kept in the run."""
    drawn = call.draw(0) if drawn is None else drawn
    if padding is not None and call.pad_id is not None:
        drawn = np.where(padding[(..., *[None] * (drawn.ndim - 2))], call.pad_id, drawn)
    leaf = call.ordered(drawn).to(call.content.dtype)
    recorder = Recorder(pressure, keeps, until)
    if call.projected is not None:
        _lend_projections(specimen, leaf.shape[-1])
    with torch.set_grad_enabled(gradients):
        main = leaf.requires_grad_(gradients and leaf.is_floating_point()).clone()
        flags = call.no_padding() if padding is None else padding
        arguments = {key: _filled(slot, call, main, flags) for key, slot in call.slots.items()}
        passed = {key: value for key, value in arguments.items() if torch.is_tensor(value)}
        before = {key: value.detach().clone() for key, value in passed.items()}
        run = Run(call, padding, pressure, recorder.tape, leaf, passed)
        recorder.take(main)
        _seed()  # a layer that is made during the call gets the same weights each time
        generators = _generators()
        try:
            with redirect_stdout(Printed()), recorder.recording(sys._getframe()):
                run.outputs = _tensors_in(_invoke(specimen, call, arguments, main))
        except (Exception, SystemExit, Enough) as error:
            run.error = error
    run.tape.by_chance |= generators != _generators()
    run.tape.returned = [view for each in run.outputs if (view := recorder.view(each))]
    run.changed_input = any(not torch.equal(passed[key], old) for key, old in before.items())
    return run


def _seed() -> None:
    random.seed(0)
    np.random.seed(0)
    torch.default_generator.manual_seed(0)


def _generators() -> object:
    return random.getstate(), np.random.get_state()[2]  # type: ignore[index]


def _filled(slot: Any, call: Call, main: Tensor, padding: Array) -> Any:
    if isinstance(slot, Mask):
        return slot(padding)
    return main if slot is MAIN else slot.make(call) if isinstance(slot, Extra) else slot


def _invoke(specimen: Specimen, call: Call, arguments: dict[Key, Any], main: Tensor) -> Any:
    heads = call.projected
    if heads is not None:  # three different tensors, which the tape shows to be projections
        keys = [key for key, slot in call.slots.items() if slot is MAIN]
        for key, weight in zip(keys, specimen.lent[main.shape[-1]], strict=False):
            y = main @ weight
            arguments[key] = y.unflatten(-1, (heads, -1)).transpose(-3, -2) if heads else y
    positional = [arguments[key] for key in sorted(k for k in arguments if isinstance(k, int))]
    keywords = {key: value for key, value in arguments.items() if isinstance(key, str)}
    returned = specimen.model(*positional, **keywords)
    if not heads:
        return returned
    shape = arguments[keys[0]].shape
    z = next(each for each in _tensors_in(returned) if each.shape == shape)
    return z.transpose(-3, -2).flatten(-2)


def _lend_projections(specimen: Specimen, width: int) -> None:
    if width not in specimen.lent:
        generator = np.random.default_rng(0)
        drawn = (generator.normal(0, width**-0.5, (width, width)) for _ in "qkv")
        specimen.lent[width] = [torch.from_numpy(each) for each in drawn]
    specimen.registered |= set(map(storage_of, specimen.lent[width]))


def _tensors_in(value: Any) -> list[Tensor]:
    if torch.is_tensor(value):
        return [value]
    if isinstance(value, Mapping):
        value = list(value.values())
    elif is_dataclass(value):
        value = list(vars(value).values())
    return (
        [t for each in value for t in _tensors_in(each)] if isinstance(value, tuple | list) else []
    )
