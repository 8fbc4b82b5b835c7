"""Derivatives. `translate` sees to it that no root or logarithm is taken near a jump."""

import sympy as sp

from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.trees import remember

_SLOPES = {
    t.Group: lambda u: t.ONE,
    t.Exp: t.Exp,
    t.Log: lambda u: t.power(u, -1),
    t.Sin: t.Cos,
    t.Cos: lambda u: -t.Sin(u),
    t.Tanh: lambda u: 1 - t.Tanh(u) ** 2,
    t.Atan: lambda u: t.power(1 + u**2, -1),
    t.Erf: lambda u: 2 * t.Exp(-(u**2)) / sp.sqrt(sp.pi),
}


def name_of(x: sp.Expr) -> sp.Symbol:
    return x if x.is_Symbol else x.args[0]


@remember
def derivative(value: sp.Expr, x: sp.Expr, depth: int) -> sp.Expr:
    """By a symbol, or by one entry of an array."""
    if name_of(x) not in t.free(value):
        return t.ZERO
    if value.is_Symbol:
        return t.ONE
    if isinstance(value, t.Item) and not any(name_of(x) in t.free(i) for i in value.args[1:]):
        if len(value.args) != len(x.args):
            return t.ZERO
        return sp.Mul(*(t.null(i - j) for i, j in zip(value.args[1:], x.args[1:], strict=True)))
    if isinstance(value, t.Total) and name_of(x) not in t.free(sp.Tuple(*value.args[2:])):
        term, span = t.opened(value, depth, x)
        return t.closed(derivative(term, x, t.level(span.at)), span)
    args = value.args[2:] if isinstance(value, t.Call) else value.args
    varying = (i for i, arg in enumerate(args) if name_of(x) in t.free(arg))
    return sp.Add(*(_partial(value, i) * derivative(args[i], x, depth) for i in varying))


def _partial(value: sp.Expr, i: int) -> sp.Expr:
    """The derivative by argument i."""
    if value.is_Add:
        return t.ONE
    if value.is_Mul:
        return sp.Mul(*value.args[:i], *value.args[i + 1 :])
    if value.is_Pow or isinstance(value, t.Power):
        base, exponent = value.args
        return value * t.Log(base) if i else exponent * t.power(base, exponent - 1)
    if isinstance(value, t.Call):
        name, orders, *args = value.args
        return t.Call(name, sp.Tuple(*orders[:i], orders[i] + 1, *orders[i + 1 :]), *args)
    if type(value) in _SLOPES:
        return _SLOPES[type(value)](*value.args)
    raise NotProved(
        "The statement may have no derivative: the variable is in a maximum, an absolute value, "
        "a condition, an index, or an inverse or determinant of symbolic size"
    )


def is_smooth(value: sp.Expr, x: sp.Symbol) -> bool:
    """Whether it is built from x without a root, a divisor or a corner."""
    if x not in t.free(value) or value == x:
        return True
    whole = value.is_Pow and value.exp.is_Integer and value.exp > 0
    kinds = (sp.Add, sp.Mul, t.Exp, t.Sin, t.Cos, t.Erf, t.Call, t.Total)
    return (whole or isinstance(value, kinds)) and all(is_smooth(arg, x) for arg in value.args)
