"""Torch code as a formula that holds at every size.

The code runs on tensors that hold no numbers (`stand_ins`), with sizes that cannot be read
(`sizes`). Each call of torch is answered by a rule in `operations`, or refused. A comparison of
sizes is run both ways (`path`), and the outcomes are joined here.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import sympy as sp
import torch
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from encoder_lib.proof.code.inputs import real_where
from encoder_lib.proof.code.symbolic.arrays import Array, lift
from encoder_lib.proof.code.symbolic.path import Indices, Path, active, opposite, refuse
from encoder_lib.proof.code.symbolic.signs import choose
from encoder_lib.proof.code.symbolic.sizes import aware_of_sizes, number, value_of
from encoder_lib.proof.code.symbolic.stand_ins import StandIn, Storage, Tracing, array_of
from encoder_lib.proof.core.errors import NotProved, plain
from encoder_lib.proof.core.forms import AtLeast, Entries, ForAll, Same
from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.tensors import SymbolTensor
from encoder_lib.proof.tensors.axes import length, limits_of, refine
from encoder_lib.proof.tensors.making import fixed_in, unwrap
from encoder_lib.proof.tensors.tensor import Kind
from encoder_lib.proof.tensors.terms import finished

MAX_PATHS = 64
DTYPES: dict[Kind, torch.dtype] = {"real": torch.float64, "bool": torch.bool, "index": torch.int64}


class Outcome(NamedTuple):
    """What the code returned, as a tensor, None or a tuple of those, and what it needed."""

    result: Any
    needs: tuple[sp.Basic, ...]


def trace(function: Callable[..., Any], inputs: Sequence[Any], branches: list | None = None) -> Any:
    """What `function` returns on `inputs`, as a `SymbolTensor` or a tuple of them.

    If the code branches on sizes, `branches` gets the facts of each path that has a formula.
    """
    checked = {id(value): _real(_input(value)) for value in inputs}
    given = [checked[id(value)] for value in inputs]
    tensors = [value for value in given if isinstance(value, SymbolTensor)]
    leaves = nodes(*(part for t in tensors for part in (t.body, *t.shape)))
    named = (leaf for leaf in leaves if isinstance(leaf, sp.Symbol | sp.IndexedBase))
    indices = Indices({leaf.name for leaf in named if not leaf.is_Dummy})
    runs = iter(range(MAX_PATHS))

    def run(choices: tuple[bool, ...]) -> tuple[list[sp.Rel], Outcome | Exception]:
        if next(runs, None) is None:
            raise NotProved(f"The code's comparisons of sizes give more than {MAX_PATHS} paths")
        path = Path(indices, choices)
        outcome = _follow(path, function, given)
        if branches is not None and path.forks and isinstance(outcome, Outcome):
            branches.append(path.facts())
        return path.forks, outcome

    def explore(choices: tuple[bool, ...], forks: list[sp.Rel], outcome: Any) -> Any:
        """`outcome` is that of saying yes at every fork after `choices`."""
        for turn in reversed(range(len(choices), len(forks))):
            other = (*choices, *[True] * (turn - len(choices)), False)
            others, no = run(other)
            if others[: turn + 1] != forks[: turn + 1]:
                raise NotProved("The code does not do the same each time that it runs")
            outcome = _join(forks[turn], outcome, explore(other, others, no), Path(indices, ()))
        return outcome

    with aware_of_sizes():
        outcome = explore((), *run(()))
    if isinstance(outcome, Exception):
        raise NotProved(f"The code raised {type(outcome).__name__}: {outcome}") from outcome
    sizes = {shape for tensor in tensors for shape in tensor.fixed_sizes}
    numbers = {n for shape in sizes for n in shape}
    declared = {axis for tensor in tensors for axis in tensor.axes if len(axis) > 1}

    def finish(tensor: SymbolTensor) -> SymbolTensor:
        axes = []
        for axis in tensor.axes:  # an axis as long as an input's (h, d) takes (a, c) too
            alike = [known for known in declared if (length(known),) == axis]
            axes.append(alike[0] if len(alike) == 1 else axis)
        made = {(int(n),) for n in tensor.shape if n.is_Integer and n > 1 and n not in numbers}
        fixed = tuple(sorted(sizes | made))
        return replace(tensor, axes=tuple(axes), needs=outcome.needs, fixed_sizes=fixed, ran=True)

    return _rebuild(outcome.result, map(finish, _tensors(outcome.result)))


def _input(given: Any) -> SymbolTensor | None:
    """A number becomes a tensor with no axes; `_hand_over` makes a size of an integer one."""
    if given is None or isinstance(given, SymbolTensor):
        return given
    if isinstance(given, int | float) and not isinstance(given, bool):
        integer, given = isinstance(given, int), value_of(given)
    elif isinstance(given, sp.Expr) and not given.is_Matrix:
        integer = bool(given.is_integer and given.is_polynomial() and not given.has(sp.Indexed))
    else:
        raise NotProved(
            f"An input is of type {type(given).__name__}. Beside a symbol_tensor, each input must "
            "be a tensor of that kind, a number or an expression; constants go in the function"
        )
    body, sizes, needs = unwrap(given)
    if integer and body.is_Integer and body > 0:  # such as a number of heads
        sizes = (*sizes, (int(body),))
    return SymbolTensor((), (), body, "index" if integer else "real", needs, sizes, "number")


def _real(tensor: SymbolTensor | None) -> SymbolTensor | None:
    """The same, with its fixed sizes and all that its entries need to be real numbers."""
    if tensor is None or tensor.ran:
        return tensor
    for part in nodes(tensor.body):
        unknown = isinstance(part, sp.Symbol | sp.Indexed | AppliedUndef | MatrixElement)
        if unknown and not part.is_real:
            raise NotProved(f"{plain(part)} may not be real; declare it with real=True")
        if part in (sp.I, sp.oo, -sp.oo, sp.zoo, sp.nan):
            raise NotProved(f"An input holds {part}; its entries must be real numbers")
    further = real_where(Entries(tensor.body, *limits_of(*tensor.places)), tensor.needs)
    # Beside a formula an axis of 1 only lays it out, but code may work along it.
    sizes = (*tensor.fixed_sizes, *fixed_in([(size,) for size in tensor.shape], least=1))
    return replace(tensor, needs=(*tensor.needs, *further), fixed_sizes=sizes)


def _hand_over(tensor: SymbolTensor | None, memory: Storage) -> Any:
    if tensor is None:
        return None
    for need in tensor.needs:
        memory.path.need(need)
    if tensor.name and not tensor.axes and tensor.kind == "index":
        return number(tensor.body)
    return StandIn.of(Array(tensor.grain, tensor.at, DTYPES[tensor.kind]), memory)


def _follow(path: Path, function: Callable[..., Any], given: list[Any]) -> Outcome | Exception:
    """Run one path. An exception of the code's own is returned, and a refusal is raised."""
    token = active.set(path)
    try:
        memory = {value: Storage(path) for value in given}  # a tensor may be given twice
        arguments = [_hand_over(value, memory[value]) for value in given]
        try:
            with torch.no_grad(), Tracing():
                returned = function(*arguments)
        except Exception as error:
            if isinstance(error, NotProved):
                raise path.refusal or error from None
            path.failure = path.failure or error
        if path.refusal is not None:
            raise path.refusal
        if path.failure is not None:
            return path.failure
        if path.printed:
            refuse("The code turns a size into text, which reads it. Only an error message may")
        return Outcome(_read(returned, path), tuple(map(finished, path.needs)))
    finally:
        active.reset(token)


def _read(returned: Any, path: Path, inside: bool = False) -> Any:
    if isinstance(returned, tuple | list):
        return tuple(_read(member, path, inside=True) for member in returned)
    if returned is None and inside:
        return None
    if not isinstance(returned, torch.Tensor | int | float):
        refuse(f"The code returned a {type(returned).__name__}; it must return tensors")
    array = array_of(returned) if isinstance(returned, torch.Tensor) else lift(returned)
    places = path.free(array.axes)
    kind: Kind = next((kind for kind in DTYPES if DTYPES[kind] == array.dtype), "real")
    axes = tuple(axis or (sp.S.One,) for axis in array.axes)
    return SymbolTensor(axes, places, finished(array(*places).plain), kind)


def _tensors(result: Any) -> list[SymbolTensor]:
    if isinstance(result, tuple):
        return [tensor for member in result for tensor in _tensors(member)]
    return [] if result is None else [result]


def _rebuild(result: Any, tensors: Any) -> Any:
    """`result`, with what the iterator gives in place of each tensor."""
    if isinstance(result, tuple):
        return tuple(_rebuild(member, tensors) for member in result)
    return None if result is None else next(tensors)


def _join(fork: sp.Rel, yes: Any, no: Any, path: Path) -> Outcome | Exception:
    """One outcome for both sides of a fork, or else one side's, with its guard as a need."""
    sides = [(o, g) for o, g in ((yes, fork), (no, opposite(fork))) if isinstance(o, Outcome)]
    if not sides:
        return yes
    bit = AtLeast(*fork.args) if isinstance(fork, sp.Ge) else 1 - Same(*fork.args)
    if len(sides) == 2 and (result := _blend(bit, yes.result, no.result, path)) is not None:
        needs = [need if need in no.needs else _only_if(bit, need) for need in yes.needs]
        needs += [_only_if(1 - bit, need) for need in no.needs if need not in yes.needs]
        return Outcome(result, tuple(needs))

    def numbers(side: tuple[Outcome, sp.Rel]) -> int:
        return sum(n.is_Integer for tensor in _tensors(side[0].result) for n in tensor.shape)

    outcome, guard = min(sides, key=numbers)
    return Outcome(outcome.result, (guard, *outcome.needs))


def _blend(bit: sp.Expr, yes: Any, no: Any, path: Path) -> Any:
    forms = [_rebuild(side, ((t.shape, t.kind) for t in _tensors(side))) for side in (yes, no)]
    if forms[0] != forms[1]:
        return None
    blended = []
    for a, b in zip(_tensors(yes), _tensors(no), strict=True):
        axes: Any = tuple(map(refine, a.grain, b.grain))
        if None in axes:
            return None
        places = path.free(axes)
        body = choose(bit, a.at(*places), b.at(*places))
        blended.append(
            SymbolTensor(tuple(axis or (sp.S.One,) for axis in axes), places, body, a.kind)
        )
    return _rebuild(yes, iter(blended))


def _only_if(bit: sp.Expr, need: sp.Basic) -> sp.Basic:
    """A need that says nothing where `bit` is 0."""
    relation, *limits = need.args if isinstance(need, ForAll) else (need,)
    spare = {"<": -1, ">": 1, "!=": 1}.get(relation.rel_op, 0)
    weakened = relation.func(choose(bit, relation.lhs - relation.rhs, spare), 0, evaluate=False)
    return ForAll(weakened, *limits) if limits else weakened
