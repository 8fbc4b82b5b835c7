"""Walks the arguments or results of one of torch's lowest operations.

They nest only in tuples, lists and dicts. torch's `pytree`, made for any container, takes longer
over them than most operations do.
"""

from collections.abc import Callable
from typing import Any


def leaves(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (tuple, list)):
        return [leaf for each in value for leaf in leaves(each)]
    return [value]


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """The same nesting, with each leaf changed."""
    if isinstance(value, dict):
        return {key: mapped(change, each) for key, each in value.items()}
    if isinstance(value, (tuple, list)):
        return type(value)([mapped(change, each) for each in value])
    return change(value)
