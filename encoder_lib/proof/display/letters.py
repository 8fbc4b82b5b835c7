"""Letters for indices and parts: the customary ones, and never one that is in use."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count

import sympy as sp

from encoder_lib.proof.core.trees import nodes
from encoder_lib.proof.display.matching import Line
from encoder_lib.proof.display.parts import mean, softmax
from encoder_lib.proof.display.printer import Printer
from encoder_lib.proof.display.spelling import stem
from encoder_lib.proof.display.terms import BINDERS, Index, Scope, Use, free, walk

GREEK = (r"\alpha", r"\beta", r"\kappa", r"\lambda", r"\nu", r"\rho", r"\tau")
SPARE = (*"mlrtjkcpqsuvwabgf", *GREEK)
PARTS = (*"ufgwzyhvt", r"\phi", r"\psi", r"\xi", r"\eta", r"\zeta", r"\omega", r"\chi")


class Letters:
    """Chooses the LaTeX of each label and index of a display."""

    def __init__(self, scope: Scope, lines: Sequence[Line], given: Mapping[sp.Basic, str]) -> None:
        self.scope, self.labels = scope, dict(given)
        everything = nodes(*(line.body for line in lines))
        symbols = (x.label if isinstance(x, sp.IndexedBase) else x for x in everything)
        self.taken = {stem(name) for name in given.values()}
        self.taken |= {stem(sp.latex(x)) for x in symbols if x.is_Symbol and not x.is_Dummy}
        self.taken |= {x.name for x in everything if isinstance(x, sp.core.function.AppliedUndef)}
        self.kept = {sp.latex(sp.Symbol(name)) for name in scope.name.values() if name}
        # In (a − 1) d + c, a counts groups such as heads, and c the places within one.
        self.groups, self.widths = set(), set()
        subscripts = [x for node in everything if node.is_Indexed for x in node.indices]
        for place in chain(subscripts, lines[0].indices):
            for term in sp.Add.make_args(place):
                indices = [x for x in free(term) if isinstance(x, Index)]
                if term.is_Mul and len(indices) == 1 and len(free(term)) > 1:
                    self.groups.add(scope.length[indices[0]])
                elif place.is_Add and isinstance(term, Index) and len(free(place)) > 2:
                    self.widths.add(scope.length[term])
        plain = [scope.length[x] for x in lines[0].indices if x in scope.length]
        plain = [length for length in plain if length not in self.groups | self.widths]
        self.batches = set(plain[:-2]) - set(plain[-2:])
        exponents = {x.args[0] for x in everything if isinstance(x, sp.exp)}
        self.scores = {x.args[0] for x in exponents if isinstance(x, Use)}
        for line in reversed(lines):
            if line.label is not None and line.label not in self.labels:
                self.labels[line.label] = self._label(line)
        self.taken |= {stem(name) for name in self.labels.values()}

    def _label(self, line: Line) -> str:
        body, used = line.body, self.taken | self.kept | set(self.labels.values())
        wishes: Iterable[str] = PARTS
        if body.is_Mul and (average := mean(body)) and len(average.args) == len(body.args):
            term = average.args[-1].args[0]
            spread = term.is_Pow and term.exp == 2 and term.base.is_Add
            letter, power = (r"\sigma", "^2") if spread else (r"\mu", "")
            if letter not in self.taken and (spread or not term.is_Pow):
                wishes = (letter + "'" * primes + power for primes in range(3))
        elif body.is_Mul and softmax(body):
            wishes = ("p", r"\alpha", "p'")
        elif line.label in self.scores:
            wishes = ("s", "s'")
        elif marks := _marks(body):
            wishes = marks
        elif any(self.labels.get(x.args[0]) == "p" for x in walk(body) if isinstance(x, Use)):
            wishes = ("z",)
        return _first(chain(wishes, PARTS), used, "u^{{({})}}")

    def printer(self, line: Line, shared: Mapping[sp.Basic, str] | None = None) -> Printer:
        """A printer for one line, in which no two indices have the same letter."""
        names = dict(shared or {})
        length = self.scope.length
        own = [x for x in free(sp.Tuple(*line.indices)) if x in length]
        plain = [x for x in own if length[x] not in self.groups | self.widths]
        rows = [x for x in plain if length[x] not in self.batches][-2:]
        summed = {node.args[1][0]: node for node in walk(line.body) if isinstance(node, BINDERS)}
        loose = [x for x in free(line.body) if x.is_Dummy]
        for index in chain(own, summed, loose):
            if index in names:
                continue
            used = self.taken | self.kept | set(names.values())
            if name := self.scope.name.get(index):  # the author's letter, wherever it is clear
                rivals = free(summed[index]) if index in summed else names
                letter = sp.latex(sp.Symbol(name))
                if letter not in self.taken | {names.get(x) for x in rivals}:
                    names[index] = letter
                    continue
            if length.get(index) in self.groups:
                wishes = list("abg")
            elif length.get(index) in self.widths:
                wishes = list("cr")
            elif index in plain:
                wishes = list("ij" if index in rows else "bt")
            else:
                wishes = list("ijlk" if not rows or length.get(index) == length[rows[0]] else "m")
            names[index] = _first([*wishes, *SPARE], used, "i_{{{}}}")
        # x W reads in the order of the rows and columns, whichever head it belongs to.
        names = dict(sorted(names.items(), key=lambda item: length.get(item[0]) in self.groups))
        return Printer(self.labels | names, self.groups)


def _marks(body: sp.Basic) -> list[str]:
    """The letter of a projection, which is its matrix's: x W_Q is q."""
    arrays = {node.base.name for node in walk(body) if node.is_Indexed}
    marks = {m[1].lower() for name in arrays if (m := re.search(r"[_^]\{?([QKVqkv])\}?$", name))}
    return list(marks) if len(marks) == 1 else []


def _first(wishes: Iterable[str], used: set, last_resort: str) -> str:
    numbered: Iterator[str] = map(last_resort.format, count(1))
    return next(name for name in chain(wishes, numbered) if name not in used)
