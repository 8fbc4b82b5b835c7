"""The ways in which a function's parameters can take a part's arguments.

Names only suggest a way to call. The numbers that come back decide between the ways.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from encoder_lib.diagnose.libraries import LIBRARY
from encoder_lib.diagnose.problems import Problem, problem, shorten

Function = Callable[..., Any]

_Q, _K, _V = "(q|query|queries)", "(k|keys?)", "(v|values?)"
# What people call each argument, in lower case and with no underscores.
NAMES = {
    "q": _Q,
    "k": _K,
    "v": _V,
    "padding": ".*mask|.*pad(ding|ded)?",
    "x": "x|inputs?",
    **{f"w_{n[1]}": f"w{n}|{n}w(eight)?" for n in (_Q, _K, _V, "(o|out|output)")},
    "n_heads": "h|(n|num)?heads?",
    "length": "(max)?(seq|sequence)?len(gth)?|(n|num|max)?(positions?|tokens)",
    "d_model": "d|dmodel|(model|embed|embedding|emb|hidden)?(dim|size)|width|depth",
    "weight": "weight|gamma|gain",
    "bias": "bias|beta",
    "eps": "eps(ilon)?",
    **{f"{name[0]}{n}": f"({name[0]}|{name}){n}" for name in ("weight", "bias") for n in "12"},
    "attend": "attend|(self)?(attn|attention)|mha",
    "feed_forward": "feedforward|ffn?|mlp",
    **{f"norm{n}": f"(norm|ln|layernorm){n}" for n in "12"},
}
SETTINGS = ".*drop.*|scale|temperature|training|(is)?causal|base|dtype|device|axis|(return|need).*"


@dataclass(frozen=True)
class Bound:
    """`function`, made to take a part's arguments in the part's order."""

    function: Function
    positional: tuple[int | Parameter, ...]  # an argument's place, or a parameter left at default
    keywords: dict[str, int]

    def __call__(self, *arguments: Any) -> Any:
        given = (arguments[p] if isinstance(p, int) else p.default for p in self.positional)
        return self.function(*given, **{name: arguments[p] for name, p in self.keywords.items()})

    @property
    def order(self) -> list[int]:
        return [p for p in self.positional if isinstance(p, int)] + [*self.keywords.values()]


def bindings(function: Function, names: list[str]) -> list[Bound] | Problem:
    """The ways to give `function` the arguments `names`, the likeliest first."""
    if inspect.isclass(function):
        return problem("class", name=function.__name__)
    in_order = Bound(function, tuple(range(len(names))), {})
    try:
        target = LIBRARY.forward(function)
        signature = inspect.signature(target, follow_wrapped=False)
    except (TypeError, ValueError):  # built-in functions have none to read
        return [in_order]
    found = []
    for reading in (_of_wrapped(target) or signature, signature):
        for by_name in (True, False):
            bound = _bind(function, reading, names, by_name)
            if bound and _fits(bound, signature) and bound not in found:
                found.append(bound)
    if not found:
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        given = shorten(", ".join(map(str, bare)))
        return problem("signature", given=given, needed=", ".join(names))
    swapped = Bound(function, (1, 0), {})
    if names == ["length", "d_model"] and found == [in_order]:
        found.append(swapped)
    return found


def _of_wrapped(function: Function) -> inspect.Signature | None:
    """A decorator such as `torch.no_grad()` hides the names behind `*args`."""
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def _bind(
    function: Function, signature: inspect.Signature, names: list[str], by_name: bool
) -> Bound | None:
    every = list(signature.parameters.values())
    parameters = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    places: dict[str, int] = {}
    for place, name in enumerate(names if by_name else ()):
        alike = [p for p in parameters if _is_called(p, NAMES[name]) and p.name not in places]
        if alike:
            # Of `attn_mask` and `key_padding_mask`, the second is ours.
            best = min(alike, key=lambda p: (p.default is not p.empty, name not in p.name))
            places[best.name] = place
    left = [place for place in range(len(names)) if place not in places.values()]
    takes_more = any(p.kind is p.VAR_POSITIONAL for p in every)
    free = [
        p
        for p in parameters
        if p.name not in places
        and (p.default is p.empty or not (p.kind is p.KEYWORD_ONLY or _is_called(p, SETTINGS)))
    ]
    for parameter in sorted(free, key=lambda p: p.default is not p.empty)[: len(left)]:
        places[parameter.name] = left.pop(0)
    if any(p.default is p.empty and p.name not in places for p in parameters):
        return None
    if left and not takes_more:
        return None
    positional = [places.get(p.name, p) for p in parameters if p.kind is not p.KEYWORD_ONLY] + left
    while positional and isinstance(positional[-1], Parameter):
        positional.pop()
    named = (p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.name in places)
    return Bound(function, tuple(positional), {name: places[name] for name in named})


def _is_called(parameter: Parameter, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, parameter.name.lower().replace("_", "")))


def _fits(bound: Bound, signature: inspect.Signature) -> bool:
    try:
        signature.bind(*bound.positional, **bound.keywords)
    except TypeError:
        return False
    return True
