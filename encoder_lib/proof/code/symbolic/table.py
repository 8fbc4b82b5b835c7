"""Which function of ours stands for which of torch's."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

Rule = TypeVar("Rule", bound=Callable[..., Any])

# How a result lies in memory: apart from its first operand, perhaps shared with it, perhaps shared
# and with one number at several places, or written over it.
Memory = Literal["new", "view", "repeated", "written"]

HOMES = {"torch": torch, "Tensor": Tensor, "F": functional, "init": torch.nn.init}
HOMES |= {"linalg": torch.linalg}


class Operation(NamedTuple):
    rule: Callable[..., Any]
    memory: Memory


OPERATIONS: dict[Any, Operation] = {}


def stands_for(names: str, memory: Memory = "new") -> Callable[[Rule], Rule]:
    """Register a rule, whose parameters are torch's. Any argument that it lacks is refused.

    "F.relu" names one function. "add" names torch.add and Tensor.add, and their forms in place.
    """

    def register(rule: Rule) -> Rule:
        for name in names.split():
            home, _, name = name.rpartition(".")
            for owner in [HOMES[home]] if home else [torch, Tensor]:
                if callable(function := getattr(owner, name, None)):
                    OPERATIONS[function] = Operation(rule, memory)
                if memory == "new" and (function := getattr(owner, name + "_", None)):
                    OPERATIONS[function] = Operation(rule, "written")
        return rule

    return register
