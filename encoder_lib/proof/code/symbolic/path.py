"""One run of the code: which way each comparison of sizes went, and what the run needs."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, NoReturn

import sympy as sp

from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.trees import nodes, remember
from encoder_lib.proof.tensors.axes import Axis, Place, evident
from encoder_lib.proof.tensors.terms import names, new_index

MAX_FORKS = 12  # on one path


class Indices:
    """The indices of one trace. Every path draws the same ones, so equal results look equal."""

    def __init__(self, taken: set[str]) -> None:
        self.sizes: dict[sp.Symbol, sp.Expr] = {}
        self._made: dict[tuple[str, int, sp.Expr], sp.Dummy] = {}
        self._names = {"free": names("ijlrst", taken), "bound": names("macuvwefg", taken)}
        self._named: dict[tuple[str, int], str] = {}

    def get(self, role: str, number: int, size: sp.Expr) -> sp.Dummy:
        if (role, number) not in self._named:
            self._named[role, number] = next(self._names[role])
        if (role, number, size) not in self._made:
            index = self._made[role, number, size] = new_index(self._named[role, number])
            self.sizes[index] = size
        return self._made[role, number, size]


class Path:
    """It follows `choices` at the first undecided comparisons, and says yes to the later ones."""

    def __init__(self, indices: Indices, choices: tuple[bool, ...]) -> None:
        self.indices, self.choices = indices, choices
        self.forks: list[sp.Rel] = []
        self.needs: dict[sp.Basic, None] = {}
        self.refusal: NotProved | None = None  # kept here, in case the code catches it
        self.failure: Exception | None = None  # likewise, but it rules out this path alone
        self.volumes: set[sp.Expr] = set()  # how many entries each tensor so far has had
        self.printed = False  # whether the code turned a size into text
        self._gaps: list[sp.Expr] = [sp.S.Zero]  # each is at least 0
        self._nonzero: set[sp.Expr] = set()
        self._bound = 0

    def free(self, axes: tuple[Axis, ...]) -> tuple[Place, ...]:
        numbers = iter(range(sum(map(len, axes))))
        return tuple(
            tuple((self.indices.get("free", next(numbers), size), size) for size in axis)
            for axis in axes
        )

    def bound(self, axis: Axis) -> Place:
        """Indices for one operation to sum over. `Array` sees that it never lies inside itself."""
        self._bound += len(axis)
        numbered = enumerate(axis, self._bound - len(axis))
        return tuple((self.indices.get("bound", k, size), size) for k, size in numbered)

    def knows(self, gap: sp.Expr) -> bool:
        """Whether an integer is at least 0 on this path, at every index."""
        return any(self.always(gap - known) for known in self._gaps)

    def always(self, gap: sp.Expr) -> bool:
        """Whether a polynomial in sizes and indices is at least 0, whatever the path."""
        if gap.is_Number:
            return bool(gap >= 0)
        if not is_counting(gap):
            return False
        ranges = self.indices.sizes
        limits = tuple((i, sp.S.One, ranges[i]) for i in nodes(gap) if i in ranges)
        return _evident(gap, limits)

    def knows_equal(self, a: sp.Expr, b: sp.Expr) -> bool:
        return a == b or (self.knows(a - b) and self.knows(b - a))

    def at_least(self, a: sp.Expr, b: sp.Expr) -> bool:
        if self.knows(a - b) or self.knows(b - a - 1):
            return self.knows(a - b)
        return self._fork(sp.Ge(a, b, evaluate=False))

    def equal(self, a: sp.Expr, b: sp.Expr) -> bool:
        if self.knows_equal(a, b):
            return True
        if self.knows(a - b - 1) or self.knows(b - a - 1) or sp.expand(a - b) in self._nonzero:
            return False
        return not self._fork(sp.Ne(a, b, evaluate=False))

    def _fork(self, relation: sp.Rel) -> bool:
        turn = len(self.forks)
        if turn == MAX_FORKS:
            refuse(f"The code compares sizes more than {MAX_FORKS} times; is a loop counting one?")
        self.forks.append(relation)
        choice = self.choices[turn] if turn < len(self.choices) else True
        self._learn(relation if choice else opposite(relation))
        return choice

    def need(self, relation: sp.Basic) -> None:
        self.needs[relation] = None
        if relation.is_Relational and is_counting(relation.lhs - relation.rhs):
            self._learn(relation)

    def need_at_least(self, a: sp.Expr, b: sp.Expr, otherwise: str) -> None:
        if self.knows(b - a - 1):
            raise ValueError(otherwise)
        if not self.knows(a - b):
            self.need(sp.Ge(a, b, evaluate=False))

    def facts(self) -> tuple[sp.Rel, ...]:
        """What the sizes must satisfy for the code to come this way."""
        gaps = (sp.Ge(gap, 0, evaluate=False) for gap in self._gaps[1:])
        return (*gaps, *(sp.Ne(gap, 0, evaluate=False) for gap in self._nonzero))

    def _learn(self, relation: sp.Rel) -> None:
        gap = sp.expand(relation.lhs - relation.rhs)
        if isinstance(relation, sp.Eq):
            self._gaps += [gap, -gap]
        elif isinstance(relation, sp.Ne):
            self._nonzero |= {gap, -gap}
            self._gaps += [side - 1 for side in (gap, -gap) if self.knows(side)]
        else:
            self._gaps.append(relation.gts - relation.lts - int(relation.rel_op in ("<", ">")))


def opposite(relation: sp.Rel) -> sp.Rel:
    """Of a fork, which is a ≥ b or a ≠ b between integers."""
    if isinstance(relation, sp.Ne):
        return sp.Eq(*relation.args, evaluate=False)
    return sp.Le(relation.lhs, relation.rhs - 1, evaluate=False)


@remember
def is_counting(value: sp.Expr) -> bool:
    """Whether it is a polynomial in integer symbols, with integer coefficients."""
    if value.is_Pow:
        return bool(value.exp.is_Integer and value.exp > 0 and is_counting(value.base))
    if value.is_Add or value.is_Mul:
        return all(map(is_counting, value.args))
    return bool(value.is_Integer or (isinstance(value, sp.Symbol) and value.is_integer))


_evident = remember(evident)
active: ContextVar[Path | None] = ContextVar("path", default=None)


def here() -> Path:
    if (path := active.get()) is None:
        raise NotProved("A symbolic tensor or size was used outside its run, or on another thread")
    return path


def refuse(reason: str) -> NoReturn:
    """End the trace, even if the code catches this."""
    error = NotProved(reason)
    if (path := active.get()) is not None and path.refusal is None:
        path.refusal = error
    raise error


def uncatchable(function: Callable[..., Any]) -> Callable[..., Any]:
    """Its errors rule out the path even if the code catches them: numbers might have gone on."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except NotProved as error:
            refuse(str(error))
        except Exception as error:
            here().failure = here().failure or error
            raise

    return call
