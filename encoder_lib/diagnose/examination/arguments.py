"""What an argument's name suggests. Names guide the call; the verdict rests on the numbers."""

import inspect
import re
from inspect import Parameter

from torch import nn

OF_A_DECODER = r"tgt|trg|target|dec|memory|cross|^y$|^y_|label"
NOT_FOR_PADDING = OF_A_DECODER + r"|head|future|causal|look|subsequent|pos|encoder_attention|hidden"
SEGMENTS = r"type|seg"
POSITIONS = r"^pos$|^pe$|pos_?emb|position_emb|pos_?enc|object_queries"


def parameters_of(model: nn.Module) -> list[Parameter]:
    try:
        found = list(inspect.signature(model.forward).parameters.values())
    except (TypeError, ValueError):
        found = []
    named = [each for each in found if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    return named or [Parameter("input", Parameter.POSITIONAL_ONLY)]


def suggests(pattern: str, name: str) -> bool:
    return re.search(pattern, name.lower()) is not None


def names_a_mask(name: str) -> bool:
    return suggests(r"mask|pad|lens$|lengths?$|valid", name) and not suggests("idx|_id|index", name)


def mask_rank(name: str) -> int:
    """Of several masks, the one for padding comes first."""
    patterns = ("pad", "len", "src|source|enc|attention_mask", "mask", "")
    return next(rank for rank, pattern in enumerate(patterns) if suggests(pattern, name))
