"""What a constructor's parameter is for, going by its name, and the value that it then gets."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

_WIDE = "(dims?|dimensions?|size|width|features|units|channels|d)"
_COUNT = "(n|num|nb|no|number|count|of)"
# The first pattern to match wins. Each is matched against a whole name, without underscores.
PATTERNS = {
    "flag": "(use|is|has|with|no|add|return|apply|do|share|tie|need)_.*",  # this one keeps them
    "path_drop": ".*(droppath|layerdrop|stochasticdepth).*",
    "dropout": ".*drop.*|p|dp|rate",
    "pad": "(src|tgt|trg|source|target)?pad(ding)?(token)?(idx|index|id|ix)|(src|tgt|trg)?pad",
    "special": "(src|tgt|trg)?(sos|bos|eos|cls|sep|unk)(token)?(idx|index|id)",
    "eps": ".*eps(ilon)?",
    "segments": f"typevocabsize|{_COUNT}*(segments?|tokentypes?)(size)?",
    "vocabulary": f".*(vocab|voc(size|len)).*|{_COUNT}+(tokens?|words?|embeddings)|v",
    "classes": f"{_COUNT}+(class(es)?|labels?|outputs?|tags)|(class|label)(es|s)?(num|count|size)",
    "patches": f"{_COUNT}+patch(es)?",
    "patch": "patch(size|height|width|h|w|len|res)?",
    "image": "(image|img|im)(size|height|width|h|w|res)|inputresolution",
    "channels": f"({_COUNT}+|in|input|img|image)?(channels?|chans?|ch)|inc|cin",
    "length": ".*max.*(len|length|pos|positions?|seq|tokens|steps).*|.*(seq|sequence|context|ctx|"
    f"sentence|src|tgt)(len|length|size|window)|blocksize|padsize|{_COUNT}+(positions?|ctx|steps)",
    "head_width": f"(attention|attn)?head{_WIDE}|{_WIDE}(per)?head|sizeperhead|"
    "(d|dim)(k|v|q|kv|qk|qkv|keys?|values?|query|queries)|(k|v|q|qk|key|value|query)dim",
    "heads": f"{_COUNT}*(attention|attn|att|kv|keyvalue|query|q|enc|encoder|dec|decoder)?"
    f"heads?{_COUNT}?|h|nh",
    "layers": f"{_COUNT}*(enc|encoder|dec|decoder|hidden|transformer|trans|attention)?{_COUNT}?"
    f"(layers?|blocks?|blks|stacks?|depth){_COUNT}?|{_COUNT}+(en|de)coders?|n|nx",
    "ratio": ".*(expansion|ratio|mult|multiplier).*|(ff|ffn|mlp)(factor|scale)",
    "inner": f"(d|dim|{_COUNT}|hidden)*(ff|ffn|pf|pwff|feedforward|mlp|inner|intermediate|"
    f"filter|fc|dense|linear)(num)?(hid|hiddens?|inner)?(layer)?{_WIDE}?",
    "width": f"(d|dim|{_COUNT})?(model|emb|embd|embed|embedding|wordvec){_WIDE}?|dim|d|width",
    "hidden": f"(d|dim|{_COUNT})?(hid|hiddens?|h){_WIDE}?",
    "other_width": f"(d|dim|{_COUNT}|ffnnum)?(in|inputs?|inp|out|outputs?|features?|feat|state|"
    f"key|query|value|attn|attention|token|latent|proj|projection|encoder|enc)?{_WIDE}?|k|"
    "(norm|normalized|parameters?)shape",
    "device": "device",
    "dtype": "dtype",
    "activation": ".*(activation|act)(fn|func|function|name|type|layer)?",
    "temperature": "temperature",
    "learning_rate": "lr|learningrate",
    "spread": "init(ializer)?(range|std)",
    "image_shape": "chw|(image|img)shape",
}
# A value that the reader has chosen for one of these is part of the design.
KEPT = {"flag", "path_drop", "eps", "ratio", "activation", "temperature", "dtype", "learning_rate"}
KEPT |= {"segments", "channels", "spread"}
# Even at the class's own sizes, these are ours.
ALWAYS = ("layers", "dropout", "device")
FIXED: dict[str, Any] = {
    "path_drop": 0.0,
    "dropout": 0.1,
    "pad": 0,
    "special": 1,
    "eps": 1e-5,
    "segments": 2,
    "vocabulary": 50,
    "classes": 10,
    "patches": 16,
    "patch": 8,
    "image": 32,
    "channels": 3,
    "length": 200,
    "layers": 2,
    "ratio": 4,
    "device": "cpu",
    "dtype": None,
    "activation": "relu",
    "learning_rate": 1e-3,
    "spread": 0.02,
    "image_shape": (3, 28, 28),
}


@dataclass(frozen=True)
class Sizes:
    """With `own`, the reader's defaults come first. `flag` is for a switch that has no default."""

    width: int
    heads: int
    inner: int
    own: bool = False
    flag: bool = False

    def value(self, role: str) -> Any:
        head_width = self.width // self.heads
        derived = {"head_width": head_width, "temperature": head_width**0.5}
        return (FIXED | vars(self) | derived)[role]

    def replaces(self, role: str, default: object) -> bool:
        """Whether our value goes in place of a default. None and booleans are choices."""
        if role == "device":
            return default is not None
        if role == "vocabulary" and default in (None, 0, -1):  # left to be set later
            return True
        if role in KEPT or isinstance(default, bool) or not isinstance(default, int | float):
            return False
        if (default <= 0 and role not in ("dropout", "pad")) or (
            role == "layers" and default > 1e6
        ):
            return False
        return role in ALWAYS or not self.own


SMALL = Sizes(48, 4, 80)
ATTEMPTS = (SMALL, Sizes(512, 8, 2048, own=True, flag=True), Sizes(512, 8, 2048))


def role_of(name: str, beside: Collection[str] = ()) -> str | None:
    """`hidden_dim` is the feed-forward width only `beside` a d_model, and with no d_ff."""
    role = _role(name)
    if role == "hidden":
        others = set(map(_role, beside))
        return "inner" if "width" in others and "inner" not in others else "width"
    return "width" if role == "other_width" else role


def _role(name: str) -> str | None:
    bare = name.lower().replace("_", "")
    for role, pattern in PATTERNS.items():
        if bare and re.fullmatch(pattern, name.lower() if role == "flag" else bare):
            return role
    return None
