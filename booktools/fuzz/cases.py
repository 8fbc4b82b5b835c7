"""One call of the kit, and how the oracle judges what comes back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sympy as sp

from booktools.fuzz import grids
from booktools.fuzz.arithmetic import Undefined, Unsure, differ, is_exact
from booktools.fuzz.oracle import Point, allows
from encoder_lib import proof
from encoder_lib.proof.core.forms import Reordering

POINTS = 24  # that meet the conditions
DRAWS = 120


class Finding(Exception):
    """The kit's answer is wrong."""


@dataclass
class Case:
    """Each judge raises `Finding`, or returns the number of points at which it had a view."""

    text: str
    call: Callable[[], Any]
    judge_proof: Callable[[Any], int]
    judge_refutation: Callable[[Any], int] = lambda _: 0


def calling(name: str, *args: Any, **options: Any) -> tuple[str, Callable[[], Any]]:
    """A call of the kit's function `name`, as text and as a function."""
    options = {key: value for key, value in options.items() if value not in ((), [])}
    shown = [*map(str, args), *(f"{key}={value}" for key, value in options.items())]
    text = " ".join(f"{name}({', '.join(shown)})".split())
    return text, lambda: getattr(proof, name)(*args, **options)


def sample(conditions: Sequence[Any], check: Callable[[Point], None], points: int = POINTS) -> int:
    """Run `check` at points that meet `conditions`. To have no value at one is a finding."""
    seen = 0
    for seed in range(DRAWS):
        point = Point(seed)
        try:
            _aim(point, conditions)
            if point.meets(conditions):
                check(point)
                seen += 1
        except Unsure:
            if point.steps > 1000:  # a few of these take as long as all the rest
                points -= 1
        except Undefined as error:
            raise Finding(f"no value ({error}) at {point}; conditions {conditions}") from None
        if seen >= points:
            break
    return seen


def _aim(point: Point, conditions: Sequence[Any]) -> None:
    """Chance seldom meets an equation, so a symbol that one defines is given that value."""
    for item in conditions:
        if isinstance(item, sp.Eq) and item.lhs.is_Symbol and item.lhs not in point.at:
            with suppress(Undefined):
                if allows(item.lhs, value := point(item.rhs)):
                    point.at[item.lhs] = value


def agree(left: Any, right: Any, conditions: Sequence[Any]) -> int:
    def check(point: Point) -> None:
        if any(differ(*pair) for pair in grids.pairs(point(left), point(right))):
            raise Finding(f"false at {point}; conditions {conditions}")

    return sample(conditions, check)


def point_of(at: Mapping, seed: int = 0) -> Point:
    """The point of a refutation, once its values are seen to be allowed."""
    point = Point(seed)
    for key, value in at.items():
        if isinstance(value, sp.Lambda):
            point.at[key] = value
            continue
        number = Point(0)(value)
        entry = isinstance(key, sp.Indexed)
        if not key.is_Matrix and not allows(key.base if entry else key, number):
            raise Finding(f"the counterexample has {key} = {value}, which its declaration bars")
        point.at[(key.base, *map(int, key.indices)) if entry else key] = number
    for base in {key.base for key in at if isinstance(getattr(key, "base", None), Reordering)}:
        images = [value for key, value in at.items() if getattr(key, "base", None) == base]
        if len(set(images)) < len(images) or max(images) > point.whole(base.shape[0]):
            raise Finding(f"in the counterexample {dict(at)}, {base} is no permutation")
    return point


def judge_counterexample(left: Any, right: Any, given: Sequence[Any], found: Any) -> int:
    where = f"the counterexample {dict(found.at)}"
    try:
        point = point_of(found.at)
        if not point.meets([*given, *found.conditions]):
            raise Finding(f"{where} breaks the conditions {found.conditions}")
        pairs = grids.pairs(point(left), point(right))
        stated = [point(value) for value in found.values]
    except Unsure:
        return 0
    except Undefined as error:
        raise Finding(f"no value ({error}) at {where}") from None
    if all(differ(a, stated[0]) or differ(b, stated[1]) for a, b in pairs):
        raise Finding(f"the sides are not {found.values} at {where}")
    if any(differ(*pair) for pair in pairs):
        return 1
    if point.saturated:
        return 0
    # Floats may differ beyond the oracle's digits, but hardly at every point.
    if not all(is_exact(x) for pair in pairs for x in pair):
        with suppress(Finding):
            if agree(left, right, given) == POINTS and not _saturates(left, right):
                pairs = []
        if pairs:
            return 0
    raise Finding(f"the sides agree at {where}")


def _saturates(*sides: Any) -> bool:
    """Whether a number is written that is too fine for the oracle's floats."""
    return any(number.q > 10**20 for side in sides for number in side.atoms(sp.Rational))


def equation(left: Any, right: Any, given: Sequence[Any] = (), prover: str = "prove_equal") -> Case:
    left, right = sp.sympify(left), sp.sympify(right)
    return Case(
        *calling(prover, left, right, given=list(given)),
        lambda result: agree(left, right, result.conditions),
        lambda found: judge_counterexample(left, right, given, found),
    )


def subterms(value: sp.Basic) -> Iterator[sp.Expr]:
    """The numbers within `value`, in a fixed order."""
    for node in sp.preorder_traversal(value):
        if isinstance(node, sp.Expr) and not isinstance(node, sp.IndexedBase):
            yield node
