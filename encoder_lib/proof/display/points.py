"""A counterexample: the sizes, the other values, the arrays, and the two numbers that differ."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_DOWN, Context

import mpmath
import sympy as sp

from encoder_lib.proof.core.forms import Reordering
from encoder_lib.proof.core.trees import size
from encoder_lib.proof.display.layout import COMMA, wrap
from encoder_lib.proof.display.spelling import array_name
from encoder_lib.proof.display.statements import tex
from encoder_lib.proof.matrices import Entry
from encoder_lib.proof.opinion.intervals import enclose

Cells = dict[tuple[int, ...], str]


def counterexample(
    at: Mapping, values: Sequence[sp.Expr], entry: tuple | None, sign: str = r"\neq"
) -> list[str]:
    """The point, then the two values that differ there. `entry` is counted from 0.

    The indices of a tensor's entry are in `at`. They have no letters of their own, so they are
    shown as the entry.
    """
    if indices := entry_indices(at):
        entry = tuple(at[x] - 1 for x in indices)
        at = {x: value for x, value in at.items() if x not in indices}
    for digits in (4, 8, 16, 32, 64, 100):
        left, right = (_decimal(value, digits) for value in values)
        if left != right:
            break
    where = ",".join(str(index + 1) for index in entry or ())
    place = rf"[\,\cdot\,]_{{{where}}}\colon\; " if entry else ""
    outcome = wrap([r"\Rightarrow\; " * bool(at) + place + left, f"{sign} {right}"], " ")
    return wrap([*wrap(_point(at), COMMA), *outcome], r" \;\; ")


def entry_indices(at: Mapping) -> list[sp.Dummy]:
    """The indices in a point that say which entry of a tensor differs, outermost first."""
    return sorted((x for x in at if x.is_Dummy and x.is_integer), key=lambda x: x.dummy_index)


def _point(at: Mapping) -> Iterator[str]:
    arrays: dict[str, Cells] = {}
    single = []
    for x, value in at.items():
        if isinstance(x, Entry):
            name, *place = x.place
            arrays.setdefault(name, {})[tuple(place)] = tex(value)
        elif x.is_Indexed and _fills_an_array(x.base, at):
            arrays.setdefault(array_name(x.base.name), {})[tuple(map(int, x.indices))] = tex(value)
        else:
            single.append(x)
    for x in sorted(single, key=lambda x: not (x.is_Symbol and x.is_integer)):
        yield f"{tex(x) if isinstance(x, sp.Basic) else sp.latex(x)} = {tex(at[x])}"
    for name, cells in arrays.items():
        for lead in sorted({place[:-2] for place in cells}):  # a matrix for each leading index
            layer = {place[-2:]: cell for place, cell in cells.items() if place[:-2] == lead}
            mark = f"_{{{','.join(map(str, lead))},:,:}}" if lead else ""
            yield f"{name}{mark} = {_matrix(layer)}"


def _fills_an_array(base: sp.IndexedBase, at: Mapping) -> bool:
    """Whether its entries are counted from 1, and near enough together to be laid out."""
    places = [x.indices for x in at if x.is_Indexed and x.base == base]
    if isinstance(base, Reordering) or len({*map(len, places)}) > 1:
        return False
    if not all(index.is_Integer and index >= 1 for place in places for index in place):
        return False
    return len(places) > 1 and sp.prod(map(max, zip(*places, strict=True))) <= 3 * len(places)


def _matrix(cells: Cells) -> str:
    cells = {(1, *place)[-2:]: cell for place, cell in cells.items()}
    rows, columns = map(max, zip(*cells, strict=True))
    body = r" \\ ".join(
        " & ".join(cells.get((i + 1, j + 1), r"\cdot") for j in range(columns)) for i in range(rows)
    )
    kind = "matrix" if rows == 1 and columns <= 6 else "smallmatrix"
    return rf"\left[\begin{{{kind}}}{body}\end{{{kind}}}\right]"


def _decimal(value: sp.Expr, digits: int) -> str:
    """A short number exactly, and of a long one the first digits."""
    if size(value) <= 8 and len(tex(value)) < 60:
        return tex(value)
    try:
        middle = mpmath.nstr(mpmath.mpf(enclose(value).mid._mpi_[0], prec=400), 110)
    except ArithmeticError:  # a complex number, for one
        return tex(value.evalf(digits))
    first = Context(prec=digits, rounding=ROUND_DOWN, Emin=MIN_EMIN, Emax=MAX_EMAX).create_decimal(
        middle
    )
    mantissa, _, power = f"{first:g}".partition("e")
    return mantissa + r"\ldots" + (rf" \times 10^{{{int(power)}}}" if power else "")
