"""Asks the proof kit whether a torch function is the paper's formula at every size.

The kit's arithmetic is exact, so it also refutes sound code, such as a fill of −1e9. What it finds
is therefore only a suspicion, to be tried on numbers.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import sympy as sp

from encoder_lib.diagnose import statements
from encoder_lib.diagnose.binding import Function
from encoder_lib.diagnose.calling import converted, output_only
from encoder_lib.diagnose.formulas import Array
from encoder_lib.diagnose.harder import has_size
from encoder_lib.diagnose.isolation import Printed
from encoder_lib.diagnose.on_tensors import keeps_tensors
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.probes import Probe, sized
from encoder_lib.messages import text
from encoder_lib.proof import NotProved, prove_equal, run_on_symbols, time_limit
from encoder_lib.proof.code.symbolic import trace
from encoder_lib.proof.core.errors import plain
from encoder_lib.proof.core.forms import AtLeast, Same
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.deadline import limited

MOST_SUSPECTS = 8
MOST_ENTRIES = 2e7  # in any one array on the way: 160 MB
# Past these, a finite fill, an ε in the softmax's sum or a guard against overflow would show.
FAIR_SCORE, FAIR_ENTRY = 3, 1e4

SIZE_NAMES = {
    statements.batch: "batch",
    statements.tokens: "tokens",
    statements.width: "width",
    statements.pairs: "width",
    statements.d_k: "width",
    statements.heads: "heads",
    statements.d_ff: "d_ff",
}


@dataclass(frozen=True)
class Outcome:
    proved: bool = False
    conditions: list[str] = field(default_factory=list)
    suspects: list[Probe] = field(default_factory=list)


def prove(part: str, function: Function, arrays: str, seconds: float) -> Outcome:
    """Whatever goes wrong in the attempt leaves the function unproved."""
    unseen = sized(part, tokens=11, width=14).arguments.values()  # a cache has no entry for it yet
    try:
        # It would keep a symbolic tensor too, and be broken from then on.
        if keeps_tensors(function, lambda: converted(unseen, arrays)):
            return Outcome()
        with redirect_stdout(Printed()):
            output = output_only(part, function, sized(part), arrays)
            return _prove(part, output, time.monotonic() + seconds)
    except (Exception, SystemExit):
        return Outcome()


def _prove(part: str, function: Function, deadline: float) -> Outcome:
    def in_time() -> AbstractContextManager[None]:
        return time_limit(max(deadline - time.monotonic(), 1e-3))

    with in_time():
        statement = statements.STATEMENTS[part](function)
    # `run_on_symbols` also confirms the formula, which is slow past a large threshold.
    with in_time():
        unconfirmed = limited(trace)(statement.code, statement.inputs)
    proofs = []
    try:
        with in_time():
            returned = run_on_symbols(statement.code, *statement.inputs)
        for code, formula in zip(returned, statement.formulas, strict=True):
            with in_time():
                proofs.append(prove_equal(code, formula, given=statement.given))
    except NotProved as refusal:
        suspects = list(islice(_past_thresholds(part, unconfirmed), MOST_SUSPECTS))
        if refusal.counterexample:
            suspects += _at_counterexample(part, statement, refusal.counterexample.at)
        return Outcome(suspects=suspects)
    if any(proof.fixed_sizes for proof in proofs):
        return Outcome()
    carried = dict.fromkeys(each for proof in proofs for each in proof.conditions)
    conditions = [text(f"diagnose.condition.{key}") for key in statement.premises] + [
        text("diagnose.condition.other", formula=plain(each))
        for each in carried
        if each not in statement.given
    ]
    return Outcome(True, conditions)


def _past_thresholds(part: str, returned: tuple[Any, ...]) -> Iterator[Probe]:
    """Inputs at and past each number with which the code compares a size or an index."""
    tests = AtLeast | Same | sp.Rel | sp.KroneckerDelta
    sizes: set[tuple[int, str]] = set()
    for test in nodes(*(tensor.body for tensor in returned)):
        if isinstance(test, tests) and not test.has(sp.Indexed):
            names = [SIZE_NAMES[s] for s in test.free_symbols if s in SIZE_NAMES]
            # An index does not say which axis it runs along. A pair or a head is half the width.
            factor = 2 if test.has(statements.pairs, statements.d_k) else 1
            for number in (abs(int(n)) * factor for n in test.atoms(sp.Integer) if abs(n) > 2):
                for name in names or SIZE_NAMES.values():
                    sizes |= {(number, name), (number + number // 16 + 2, name)}
    for size, name in sorted(sizes):
        squared = (name == "tokens" and part.endswith(("attention", "head"))) or (
            part == "multi_head" and name in ("width", "heads")
        )
        if has_size(part, name) and (size * size * 2 if squared else size * 70) <= MOST_ENTRIES:
            yield sized(part, **{"width": 4, name: size}).but("size")


def _at_counterexample(part: str, statement: statements.Statement, at: Mapping) -> list[Probe]:
    """The kit's own point, unless it is one at which sound code may fail."""
    if part in ("positional_encoding", "encoder_block"):  # their symbols are not their arguments
        return []
    sizes = {symbol: at.get(symbol, 2) for symbol in SIZE_NAMES}
    arguments: dict[str, Any] = {}
    for name, given in zip(sized(part).arguments, statement.inputs, strict=True):
        if isinstance(given, sp.Symbol):
            arguments[name] = (int if given.is_integer else float)(at.get(given, 1))
            continue
        shape = [int(size.subs(sizes)) for size in given.shape]
        arguments[name] = array = np.zeros(shape, bool if given.kind == "bool" else float)
        for key, value in at.items():
            if isinstance(key, sp.Indexed) and key.base.name == given.name:
                array[tuple(int(index) - 1 for index in key.indices)] = float(value)
    probe = Probe(arguments, optional=True, trait="refuted")
    return [probe] if _is_fair(part, probe) else []


def _is_fair(part: str, probe: Probe) -> bool:
    fair = all(np.abs(value).max() <= FAIR_ENTRY for value in probe.arguments.values())

    def note(*values: Array, scores: Array | None = None) -> None:
        nonlocal fair
        fair &= scores is None or bool(np.abs(scores).max() <= FAIR_SCORE)

    unmasked = probe.but(padding=None) if part == "masked_attention" else probe
    PARTS[part].formula(**unmasked.arguments, note=note)
    return fair
