"""Expectations of polynomials in independent variables, from their moments alone."""

from collections.abc import Mapping, Sequence

import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.errors import NotProved

MAX_DEGREE = 24


def expect(value: sp.Expr, moments: Mapping[sp.Symbol, Sequence[sp.Expr]], depth: int) -> sp.Expr:
    """𝔼 is linear, and factors over different variables."""
    constants, factors = [], []
    for factor in t.factors(value):
        base, count = factor.as_base_exp()
        if t.free(factor).isdisjoint(moments):
            constants.append(factor)
        elif count.is_Integer and 0 < count <= MAX_DEGREE:
            factors += [base] * count
        else:
            raise NotProved("An expectation's argument is not a polynomial in the random variables")
    constant = sp.Mul(*constants)
    for place, factor in enumerate(factors):
        rest = sp.Mul(*factors[:place], *factors[place + 1 :])
        if factor.is_Add:
            return constant * sp.Add(*(expect(term * rest, moments, depth) for term in factor.args))
        if isinstance(factor, t.Total):
            term, span = t.opened(factor, depth, rest)
            if not t.free(sp.Tuple(*span)).isdisjoint(moments):
                raise NotProved("The limits of a sum are random")
            return constant * t.closed(expect(term * rest, moments, t.level(span.at)), span)
    draws: dict[sp.Symbol, list[Sequence]] = {}
    for factor in factors:
        variable, *indices = factor.args if type(factor) is t.Item else (factor,)
        if variable not in moments or not t.free(sp.Tuple(*indices)).isdisjoint(moments):
            raise NotProved("An expectation's argument is not a polynomial in the random variables")
        draws.setdefault(variable, []).append(indices)
    return constant * sp.Mul(*(_joint(x, draws[x], moments[x]) for x in draws))


def _joint(variable: sp.Symbol, draws: list[Sequence], moments: Sequence[sp.Expr]) -> sp.Expr:
    """𝔼[x_a x_b ⋯], by the moment-cumulant formula: a cumulant of independent entries is 0."""
    if len(draws) > len(moments):
        raise NotProved(f"This needs the first {len(draws)} moments of {variable}")
    if len(set(map(len, draws))) > 1:
        raise NotProved(f"{variable} is used with different numbers of indices")
    if all(draw == draws[0] for draw in draws):
        return moments[len(draws) - 1]
    cumulants: list[sp.Expr] = []
    for n, moment in enumerate(moments[: len(draws)]):
        lower = (sp.binomial(n, j) * cumulants[j] * moments[n - 1 - j] for j in range(n))
        cumulants.append(moment - sp.Add(*lower))

    def cumulant(group: list[int]) -> sp.Expr:
        pairs = (pair for j in group for pair in zip(draws[group[0]], draws[j], strict=True))
        return cumulants[len(group) - 1] * sp.Mul(*(t.null(a - b) for a, b in pairs))

    return sp.Add(*(sp.Mul(*map(cumulant, groups)) for groups in multiset_partitions(len(draws))))
