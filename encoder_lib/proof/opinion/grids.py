"""Matrices of numbers, by plain loops."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from encoder_lib.proof.opinion.arithmetic import Arithmetic, Number, Undefined, Unsure


@dataclass(eq=False)
class Grid:
    shape: tuple[int, int]
    entries: dict[tuple[int, int], Number]  # counted from 0, row by row


class Grids:
    def __init__(self, arithmetic: Arithmetic, spend: Callable[[int], None]) -> None:
        self.do, self.spend = arithmetic, spend

    def make(self, rows: int, columns: int, entry: Callable[[int, int], Number]) -> Grid:
        if min(rows, columns) < 0:
            raise Unsure("a size is negative")
        self.spend(max(rows * columns, rows))
        places = ((i, j) for i in range(rows) for j in range(columns))
        return Grid((rows, columns), {place: entry(*place) for place in places})

    def identity(self, n: int) -> Grid:
        return self.make(n, n, lambda i, j: int(i == j))

    def transpose(self, a: Grid) -> Grid:
        return self.make(a.shape[1], a.shape[0], lambda i, j: a.entries[j, i])

    def add(self, *terms: Grid) -> Grid:
        if len({term.shape for term in terms}) > 1:
            raise Undefined("it adds matrices of different shapes")
        return self.make(*terms[0].shape, lambda i, j: self.do.add(t.entries[i, j] for t in terms))

    def mul(self, a: Grid | Number, b: Grid | Number) -> Grid | Number:
        if not isinstance(b, Grid):
            return self.mul(b, a) if isinstance(a, Grid) else self.do.mul(a, b)
        if not isinstance(a, Grid):
            return self.make(*b.shape, lambda i, j: self.do.mul(a, b.entries[i, j]))
        (rows, inner), (height, columns) = a.shape, b.shape
        if inner != height:
            raise Undefined("it multiplies matrices whose shapes do not fit")
        self.spend(rows * inner * columns // 4)

        def entry(i: int, j: int) -> Number:
            return self.do.add(self.do.mul(a.entries[i, k], b.entries[k, j]) for k in range(inner))

        return self.make(rows, columns, entry)

    def adjugate(self, a: Grid) -> tuple[Grid, Number]:
        """And the determinant, by Faddeev and LeVerrier's method, which needs no pivot."""
        n = a.shape[0]
        product, last = self.make(n, n, lambda i, j: 0), 1
        shifted = product
        for k in range(1, n + 1):
            shifted = self.add(product, self.mul(last, self.identity(n)))
            product = self.mul(a, shifted)
            trace = self.do.add(product.entries[i, i] for i in range(n))
            last = self.do.mul(Fraction(-1, k), trace)
        return self.mul(-((-1) ** n), shifted), self.do.mul((-1) ** n, last)

    def power(self, a: Grid, exponent: int) -> Grid:
        if exponent < 0:
            adjugate, determinant = self.adjugate(a)
            a = self.mul(self.do.power(determinant, -1), adjugate) if a.entries else a
        result = self.identity(a.shape[0])
        for bit in bin(abs(exponent))[2:]:
            result = self.mul(result, result)
            result = self.mul(result, a) if bit == "1" else result
        return result

    def blocks(self, blocks: Grid) -> Grid:
        parts = blocks.entries
        heights = [parts[i, 0].shape[0] for i in range(blocks.shape[0])]
        widths = [parts[0, j].shape[1] for j in range(blocks.shape[1])]
        if any(part.shape != (heights[i], widths[j]) for (i, j), part in parts.items()):
            raise Undefined("its blocks do not fit together")
        rows, columns = (
            [(block, at) for block, count in enumerate(counts) for at in range(count)]
            for counts in (heights, widths)
        )

        def entry(i: int, j: int) -> Number:
            return parts[rows[i][0], columns[j][0]].entries[rows[i][1], columns[j][1]]

        return self.make(len(rows), len(columns), entry)
