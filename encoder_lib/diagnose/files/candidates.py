"""A file's classes and factory functions, and what each looks like.

Looks decide only what is tried, and whether a failure may be passed over.
"""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from torch import nn

from encoder_lib.diagnose.files.names import Names
from encoder_lib.diagnose.files.outline import functions_of, is_module_class, reach, words
from encoder_lib.diagnose.problems import Problem

ATTENDS = re.compile(r"\bsoftmax|attention|attn|transformer|\bbert")
MAY_ATTEND = re.compile(rf"{ATTENDS.pattern}|matmul|bmm|einsum|\bmm\b")
ENCODER = re.compile(r"(?i)encoder|bert|vit|transformer|block")
FACTORY = re.compile(r"(make|build|create|get|init)_?\w*(model|transformer|encoder|bert|vit)")
NOT_A_FACTORY = re.compile(r"load|pretrained|backward|\bfit\b|\btrain|\bopen\b")
SECOND_SEQUENCE = re.compile(r"memory|(tgt|trg|target|dec|decoder)(_?(seq|ids|in|inputs?|tokens))?")
NO_SEQUENCE = re.compile(r"mask|len|pos|cache|past|return|output_|target|label|causal|args")
FROM_AN_ENCODER = re.compile(r"memory|(e|enc|encoder)_(out|outputs?|src|states?)")


@dataclass(frozen=True, eq=False)
class Candidate:
    """`maker` is None for a class whose statement failed, and `problem` then says why."""

    name: str
    maker: Any
    uses: frozenset[Any]  # the reader's classes and functions that it leads to
    words: str  # every name that those mention
    problem: Problem | None = None

    @property
    def is_factory(self) -> bool:
        return isinstance(self.maker, FunctionType)

    @property
    def attends(self) -> bool:
        return bool(ATTENDS.search(self.words))

    @property
    def may_attend(self) -> bool:
        return bool(MAY_ATTEND.search(self.words))

    @property
    def looks_like_an_encoder(self) -> bool:
        return bool(ENCODER.search(self.name)) and not self.is_positions

    @property
    def is_positions(self) -> bool:
        sines = {"sin", "cos"} <= set(self.words.split()) and not self.attends
        return sines and not re.search("(?i)rope|rotary|time|2d|3d|fourier", self.name)

    @property
    def is_decoder(self) -> bool:
        named = re.search("(?i)^(?!.*encoder).*(decod|cross)", self.name)
        required = _inputs(self.maker, required=True)[1:]
        return bool(named) or any(map(FROM_AN_ENCODER.fullmatch, required))

    @property
    def needs_an_encoder(self) -> bool:
        """A decoder that takes one sequence alone can be judged as a causal encoder."""
        others = [name for name in _inputs(self.maker)[1:] if not NO_SEQUENCE.search(name)]
        return self.is_decoder and bool(others)

    @property
    def has_a_decoder(self) -> bool:
        if re.search("(?i)encoder.*decoder|seq2seq$", self.name):
            return True
        second = any(
            SECOND_SEQUENCE.fullmatch(name) for name in _inputs(self.maker, required=True)[1:]
        )
        said = self.words if self.is_factory else self.own_words
        holds = re.search(r"(?<!\w)(transformer)?_?decoder_?(layer|block|stack)?s?\b", said)
        has_both = bool(holds) and self._has_decoding_part and "encode" in self.words
        return not self.is_decoder and (has_both or (second and "decode" in self.words))

    @property
    def _has_decoding_part(self) -> bool:
        """`self.decoder = nn.Linear(…)` is only a head."""
        kinds = " ".join(each.__name__.lower() for each in self.uses if each is not self.maker)
        return (
            "decoder" in kinds or "transformerdecoder" in self.words or "decode" in dir(self.maker)
        )

    @property
    def own_words(self) -> str:
        return words(reach([self.maker])[self.maker]) if self.maker else self.words


def candidates(module: dict[str, Any], classes: dict[str, set[str]]) -> list[Candidate]:
    """Those that lead to the most others come first."""
    names: Names = module["__builtins__"]
    found = []
    for name, mentioned in classes.items():
        if is_module_class(module.get(name)):
            found.append(_candidate(name, module[name]))
        elif name in names.lost and "forward" in mentioned:
            inner = [module[each] for each in mentioned if is_module_class(module.get(each))]
            reached = reach(inner)
            said = " ".join(each.rpartition(".")[2].lower() for each in mentioned)
            said += " " + words(tree for trees in reached.values() for tree in trees)
            found.append(Candidate(name, None, frozenset(reached), said, names.lost[name]))
    own = {each.maker for each in found}
    for name, value in list(module.items()):
        if isinstance(value, FunctionType) and value.__globals__ is module and FACTORY.match(name):
            factory = _candidate(name, value)
            if factory.uses & own and not NOT_A_FACTORY.search(factory.own_words):
                found.append(factory)
    return sorted(reversed(found), key=lambda each: -len(each.uses))


def parts_of(model: nn.Module) -> Iterator[nn.Module]:
    """The model's modules, with those that it keeps in plain lists."""
    seen, waiting = set(), [model]
    while waiting:
        if id(module := waiting.pop()) not in seen:
            seen.add(id(module))
            yield module
            lists = [each for each in vars(module).values() if isinstance(each, list | tuple)]
            waiting += module.children()
            waiting += [each for items in lists for each in items if isinstance(each, nn.Module)]


def is_a_stack(model: nn.Module) -> bool:
    """Whether it has a row of blocks. A row of heads has no norms."""
    for module in parts_of(model):
        rows = [each for each in vars(module).values() if isinstance(each, list | tuple)]
        if isinstance(module, nn.ModuleList | nn.Sequential):
            rows.append(list(module))
        if any(sum(map(_is_a_block, row)) > 1 for row in rows):
            return True
    return False


def _is_a_block(module: object) -> bool:
    if not isinstance(module, nn.Module):
        return False
    kinds = " ".join(type(each).__name__.lower() for each in parts_of(module))
    return "norm" in kinds and ("att" in kinds or "head" in kinds)


def _candidate(name: str, maker: Any) -> Candidate:
    reached = reach([maker])
    said = words(tree for trees in reached.values() for tree in trees)
    bases = [base.__name__.lower() for base in getattr(maker, "__mro__", [])[1:]]
    return Candidate(name, maker, frozenset(reached), " ".join([said, *bases]))


def _inputs(maker: Any, required: bool = False) -> list[str]:
    if not (is_module_class(maker) and functions_of(maker.forward)):
        return []
    inputs = list(inspect.signature(maker.forward).parameters.values())[1:]
    return [each.name for each in inputs if each.default is each.empty or not required]
