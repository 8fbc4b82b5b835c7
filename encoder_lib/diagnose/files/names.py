"""The names of a reader's module that have no value yet, or never will.

A function looks a name up in its module and then in the builtins. `Names` stands in for those, so
an import is run only when its name is first used, and a name that was left out says why.
"""

import builtins
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from encoder_lib.diagnose.files.reasons import NotLoaded
from encoder_lib.diagnose.problems import Problem


@dataclass(frozen=True)
class Deferred:
    """`run` gives the name its value. `foreign` means that it may import a large library."""

    run: Callable[[], Any]
    foreign: bool


class Names(dict[str, Any]):
    def __init__(self, values: dict[str, Any], refusals: list[Problem]) -> None:
        super().__init__(vars(builtins))
        self.bound = values
        self.refusals = refusals
        self.deferred: dict[str, Deferred] = {}
        self.lost: dict[str, Problem] = {}
        self.unknown: Problem | None = None  # a `*` import failed, so any name may be missing

    def knows(self, name: str) -> bool:
        return name in self.bound or name in self.deferred or name in self.lost

    def forget(self, name: str) -> None:
        for table in (self, self.bound, self.deferred, self.lost):
            table.pop(name, None)

    def defer(self, name: str, deferred: Deferred) -> None:
        self.forget(name)
        self.deferred[name] = deferred

    def lose(self, name: str, problem: Problem) -> None:
        self.forget(name)
        self.lost[name] = problem

    def refuse(self, problem: Problem) -> NoReturn:
        self.refusals.append(problem)
        raise NotLoaded(problem)

    def __missing__(self, name: str) -> Any:
        if name in self.bound:  # a deferred statement runs in a copy of the module's names
            return self.bound[name]
        if deferred := self.deferred.pop(name, None):
            try:
                with torch.device("cpu"):  # the first use may be on the meta device
                    self.bound[name] = deferred.run()
                return self.bound[name]
            except NotLoaded as error:
                self.lost[name] = error.problem
        if problem := self.lost.get(name, self.unknown):
            self.refuse(problem)
        raise KeyError(name)


class Unset:
    """Stands for a default or a class attribute that was not worked out. Any use is refused."""

    def __init__(self, names: Names, problem: Problem) -> None:
        self._names, self._problem = names, problem

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        self._names.refuse(self._problem)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    def __deepcopy__(self, memo: object) -> "Unset":
        return self

    __bool__ = __call__ = __index__ = __float__ = __len__ = __iter__ = __getitem__ = _refuse
    __add__ = __radd__ = __mul__ = __rmul__ = __floordiv__ = __rfloordiv__ = _refuse
    __truediv__ = __rtruediv__ = __pow__ = __mod__ = __rmod__ = __lt__ = __gt__ = _refuse


def peek(values: dict[str, Any], dotted: str) -> Any:
    """The value of `a.b.c` in a module, or None. It imports the reader's files, but no library."""
    first, *rest = dotted.split(".")
    names = values.get("__builtins__")
    value = values.get(first, vars(builtins).get(first))
    if first not in values and isinstance(names, Names) and names.knows(first):
        value = None
        if first in names.deferred and not names.deferred[first].foreign:
            with suppress(NotLoaded):
                value = names[first]
    for name in rest:
        inner = getattr(value, "__dict__", {})
        if isinstance(inner.get("__builtins__"), Names) and inner["__builtins__"].knows(name):
            value = peek(inner, name)
            continue
        try:
            value = getattr(value, name)
        except Exception:
            return None
    return value
