"""Products that sum over shared axes."""

from collections.abc import Sequence
from typing import Any

import sympy as sp
import torch

from encoder_lib.proof.code.symbolic.arrays import Array, add_up, broadcast, common, promoted
from encoder_lib.proof.code.symbolic.masks import absorbed
from encoder_lib.proof.code.symbolic.operations.arithmetic import add, mul
from encoder_lib.proof.code.symbolic.operations.logic import cast
from encoder_lib.proof.code.symbolic.operations.shapes import listed, stretch, transpose
from encoder_lib.proof.code.symbolic.path import here
from encoder_lib.proof.code.symbolic.table import stands_for
from encoder_lib.proof.tensors.axes import Axis, Place

Labels = Sequence[str | int]


def contract(operands: Sequence[Array], labels: Sequence[Labels], kept: Labels) -> Array:
    """The product of the operands, summed over each label that is not kept."""
    if len({operand.dtype for operand in operands}) > 1 or operands[0].dtype == torch.bool:
        raise TypeError(f"the dtypes are {[operand.dtype for operand in operands]}")
    axes: dict[str | int, Axis] = {}
    for operand, own in zip(operands, labels, strict=True):
        for label, axis in zip(own, operand.axes, strict=True):
            (axes[label],) = broadcast([axes.get(label, ())], [axis])
    bound = {label: here().bound(axis) for label, axis in axes.items() if label not in kept}

    def entry(*at: Place) -> sp.Expr:
        def term(*inner: Place) -> sp.Expr:
            places = dict(zip((*kept, *bound), (*at, *inner), strict=True))
            pairs = zip(operands, labels, strict=True)
            factors = (operand(*map(places.__getitem__, own)).plain for operand, own in pairs)
            return absorbed(sp.Mul(*factors))

        return add_up(term, *bound.values())

    return Array((axes[label] for label in kept), entry, promoted(*operands))


@stands_for("matmul Tensor.__matmul__")
def matmul(input: Array, other: Array) -> Array:
    common(input.axes[-1], other.axes[-min(2, other.ndim)])  # this axis does not broadcast
    rows, columns = ["row"] * (input.ndim > 1), ["column"] * (other.ndim > 1)
    left, right = (list(range(2 - operand.ndim, 0)) for operand in (input, other))
    labels: list[Labels] = [[*left, *rows, "inner"], [*right, "inner", *columns]]
    return contract([input, other], labels, [*max(left, right, key=len), *rows, *columns])


stands_for("Tensor.__rmatmul__")(lambda input, other: matmul(other, input))


def _ranked(a: Array, b: Array, ranks: tuple[int, int]) -> Array:
    if (a.ndim, b.ndim) != ranks:
        raise ValueError(f"the operands must have {ranks[0]} and {ranks[1]} axes")
    if ranks == (3, 3):
        common(a.axes[0], b.axes[0])
    return matmul(a, b)


stands_for("mm")(lambda input, mat2: _ranked(input, mat2, (2, 2)))
stands_for("bmm")(lambda input, mat2: _ranked(input, mat2, (3, 3)))
stands_for("mv")(lambda input, vec: _ranked(input, vec, (2, 1)))
stands_for("dot")(lambda input, tensor: _ranked(input, tensor, (1, 1)))
stands_for("outer")(lambda input, vec2: contract([input, vec2], ["i", "j"], "ij"))


def _plus(input: Array, product: Array, beta: Any, alpha: Any) -> Array:
    for factor in (x for x in (alpha, beta) if x is not None):
        cast(factor, product.dtype)  # torch would round it to an integer
    product = product if alpha is None else mul(product, alpha)
    if type(beta) in (int, float) and beta == 0:  # torch then does not read `input`
        return product
    return add(product, stretch(input, product.shape), alpha=beta)


@stands_for("addmm")
def addmm(input: Array, mat1: Array, mat2: Array, *, beta: Any = None, alpha: Any = None) -> Array:
    return _plus(input, _ranked(mat1, mat2, (2, 2)), beta, alpha)


@stands_for("baddbmm")
def baddbmm(
    input: Array, batch1: Array, batch2: Array, *, beta: Any = None, alpha: Any = None
) -> Array:
    return _plus(input, _ranked(batch1, batch2, (3, 3)), beta, alpha)


@stands_for("F.linear")
def linear(input: Array, weight: Array, bias: Array | None = None) -> Array:
    if weight.ndim != 2:
        raise ValueError("the weight must have two axes")
    product = matmul(input, transpose(weight, 0, 1))
    return product if bias is None else _plus(bias, product, None, None)


@stands_for("torch.einsum", "view")  # of a single operand
def einsum(equation: str, *given: Any) -> Array:
    operands = listed(given)
    inputs, arrow, output = equation.replace(" ", "").partition("->")

    def spelled(term: str, rank: int) -> list[str | int]:
        before, dots, after = term.partition("...")
        if not all(letter.isalpha() for letter in before + after):
            raise ValueError(f"the equation {equation!r} cannot be read")
        return [*before, *range(len(before + after) - rank, 0 if dots else -rank - 1), *after]

    terms = inputs.split(",")
    labels = [spelled(term, operand.ndim) for term, operand in zip(terms, operands, strict=True)]
    spread = sorted({label for own in labels for label in own if isinstance(label, int)})
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    kept = spelled(output, len(output.replace("...", "")) + len(spread))
    if len(set(kept)) < len(kept):
        raise ValueError("the output names an axis twice")
    return contract(operands, labels, kept)
