"""Input checks. Each error says what was given and what is needed."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import torch
from torch import Tensor

from encoder_lib.model.precision import autocasting

FLOAT_DTYPES = (torch.float64, torch.float32, torch.bfloat16, torch.float16)
MAX_TABLE_ENTRIES = 2**27
MAX_TRACE_ENTRIES = 2**29


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} is {value!r}; it must be an integer")
    number = value if isinstance(value, int) else int(value)  # int() would fix a symbolic size
    if number < least:
        raise ValueError(f"{name} is {value}; it must be at least {least}")
    return number


def real_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} is {value!r}; it must be a real number")
    number = float(value)
    if not -math.inf < number < math.inf:
        raise ValueError(f"{name} is {value}; it must be finite")
    if not low <= number <= high:
        needed = f"at least {low:g}" if number < low else f"at most {high:g}"
        raise ValueError(f"{name} is {value}; it must be {needed}")
    return number


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")


def within_limit(what: str, entries: int, limit: int, advice: str) -> None:
    if entries > limit:
        raise ValueError(f"{what} would hold {entries:,} numbers; the limit is {limit:,}. {advice}")


def tensor(name: str, value: object) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(
            f"{name} is of type {type(value).__name__}; it must be a torch.Tensor "
            f"(torch.as_tensor({name}) converts arrays and lists)"
        )
    if value.is_nested or value.layout != torch.strided:
        raise TypeError(f"{name} is a nested or sparse tensor; it must be a dense one")
    return value


def floats(name: str, value: object) -> None:
    dtype = tensor(name, value).dtype
    if dtype not in FLOAT_DTYPES:
        raise TypeError(
            f"{name} has dtype {dtype}; it must be float64, float32, bfloat16 or float16"
        )


def mask(name: str, value: object) -> None:
    dtype = tensor(name, value).dtype
    if dtype != torch.bool:
        conversion = (
            f"for an additive mask (−inf = hide) write {name}=(mask == -torch.inf), and "
            if dtype.is_floating_point
            else ""
        )
        raise TypeError(
            f"{name} has dtype {dtype}; it must be boolean, with True meaning hidden. To convert: "
            f"{conversion}for a tokenizer's attention_mask (1 = keep) write "
            f"{name}=(attention_mask == 0)"
        )


def same_device(name: str, value: Tensor, other_name: str, other: Tensor) -> None:
    if value.device != other.device:
        raise ValueError(
            f"{name} is on {value.device} and {other_name} on {other.device}; "
            "they must be on one device"
        )


def alike(name: str, value: Tensor, other_name: str, other: Tensor) -> None:
    """Same device and dtype. Under autocast, which never narrows float64, the others may mix."""
    floats(name, value)
    same_device(name, value, other_name, other)
    mixing = autocasting(value.device) and torch.float64 not in (value.dtype, other.dtype)
    if value.dtype != other.dtype and not mixing:
        raise TypeError(
            f"{name} has dtype {value.dtype} and {other_name} {other.dtype}; they must match"
        )


def broadcasts_to(name: str, value: Tensor, shape: tuple[int, ...], meaning: str) -> None:
    aligned = zip(reversed(value.shape), reversed(shape), strict=False)
    if value.ndim > len(shape) or any(have != need and have != 1 for have, need in aligned):
        raise ValueError(
            f"{name} has shape {tuple(value.shape)}; it must broadcast to {meaning} = {shape}"
        )
