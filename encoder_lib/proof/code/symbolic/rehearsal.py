"""Each call is also put to torch itself, at small sizes, on tensors that hold dummy numbers.

So a rule cannot admit what torch rejects, nor be wrong there about a shape, a dtype or a copy.
"""

import math
from collections.abc import Callable
from typing import Any

import sympy as sp
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from encoder_lib.proof.code.samples import reaching, small
from encoder_lib.proof.code.symbolic.arrays import Array
from encoder_lib.proof.code.symbolic.path import here, refuse
from encoder_lib.proof.code.symbolic.sizes import Ratio, Size

MAX_ENTRIES = 2**18  # in one tensor; a call with a larger one rests on its rule alone


class _OutOfReach(Exception):
    """No small sizes are known at which the code makes this call."""


def rehearse(call: Callable[..., Any], name: str, args: Any, kwargs: Any, result: Any) -> Any:
    """Refuse unless torch's result is like the rule's. The arguments hold `Array`s for tensors.

    Returns whether torch gave back the first tensor, and whether it shared memory with any.
    """
    ours = [x for x in tree_leaves(result) if isinstance(x, Array)]
    given: list[Tensor] = []
    try:
        wanted = [(_shape(x), x.dtype) for x in ours]
        args, kwargs = _real(args, given), {k: _real(v, given) for k, v in kwargs.items()}
    except _OutOfReach:
        return None, None
    try:
        theirs = [x for x in tree_leaves(call(*args, **kwargs)) if isinstance(x, Tensor)]
    except Exception as error:
        refuse(f"The code calls {name} in a way that torch rejects: {error}")
    if (found := [(tuple(x.shape), x.dtype) for x in theirs]) != wanted:
        refuse(f"For this call of {name}, torch gives {found}, and the rule {wanted}")
    memory = {x.untyped_storage().data_ptr() for x in given} - {0}
    same = bool(given and theirs) and theirs[0] is given[0]
    return same, any(x.untyped_storage().data_ptr() in memory for x in theirs)


def _at(value: sp.Expr) -> sp.Expr:
    if not value.free_symbols:
        return value
    if (point := reaching(here().facts())) is None:
        raise _OutOfReach
    return value.xreplace({x: point.get(x, small(x)) for x in value.free_symbols})


def _shape(array: Array) -> tuple[int, ...]:
    shape = tuple(int(_at(size)) for size in array.shape)
    if math.prod(shape) > MAX_ENTRIES:
        raise _OutOfReach
    return shape


def _real(value: Any, given: list[Tensor]) -> Any:
    if isinstance(value, Array):  # 0 is an index that every axis has
        given.append(torch.full(_shape(value), value.dtype != torch.int64, dtype=value.dtype))
        return given[-1]
    if isinstance(value, Size | Ratio):
        if not (number := _at(value.value)).is_real:
            raise _OutOfReach
        return int(number) if isinstance(value, Size) else float(number)
    if isinstance(value, slice):
        return slice(*_real((value.start, value.stop, value.step), given))
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(_real(x, given) for x in value)
    return value
