"""A normal form in which equal terms cancel: a sum of products, with factors in normal form too.

Wherever the facts hold and a term has a value, its normal form has the same value.
"""

from collections.abc import Callable
from functools import reduce

import sympy as sp

from encoder_lib.proof.core import sums
from encoder_lib.proof.core import terms as t
from encoder_lib.proof.core.errors import TooLarge
from encoder_lib.proof.core.facts import NIL, NONNEGATIVE, NONZERO, POSITIVE, REAL, Facts
from encoder_lib.proof.core.signs import defined, has, in_range, signs
from encoder_lib.proof.core.terms import ONE, ZERO, Exp, factors, terms
from encoder_lib.proof.core.trees import remember, size

MAX_PRODUCTS = 20_000

_DEFINITIONS = {
    t.Group: lambda u: u,
    t.Sin: lambda u: (Exp(sp.I * u) - Exp(-sp.I * u)) / (2 * sp.I),
    t.Cos: lambda u: (Exp(sp.I * u) + Exp(-sp.I * u)) / 2,
    t.Tanh: lambda u: 1 - 2 / (Exp(2 * u) + 1),
}


@remember
def normal(value: sp.Expr, facts: Facts) -> sp.Expr:
    kind = type(value)
    if not value.args or kind is sp.Tuple:
        return value
    if kind in _DEFINITIONS:
        return normal(_DEFINITIONS[kind](*value.args), facts)
    if kind is t.Modulus and has(value.args[0], REAL, facts):
        return normal(t.biggest(value.args[0], -value.args[0]), facts)
    if isinstance(value, t.BITS) and (known := signs(value, facts)) in (NIL, POSITIVE):
        return sp.Integer(known == POSITIVE)
    if isinstance(value, t.Over):
        term, (index, low, high) = t.opened(value, facts.depth)
        span = t.Range(index, normal(low, facts), normal(high, facts))
        return (_total if kind is t.Total else _top)(term, span, facts)
    if kind is t.Power and has(value.args[0], NONZERO, facts):
        return normal(Exp(value.args[1] * t.Log(value.args[0])), facts)
    args = [normal(arg, facts) for arg in value.args]
    if value.is_Mul:
        return multiply(args, facts)
    if kind is Exp:
        return multiply([_exp(term, facts) for term in terms(args[0])], facts)
    if kind in (t.Atan, t.Erf):  # odd functions
        sign = _leading_sign(args[0])
        return ZERO if args[0] == 0 else sign * kind(sign * args[0])
    return _RULES[kind](*args, facts=facts) if kind in _RULES else t.rebuilt(value, args)


def multiply(values: list[sp.Expr], facts: Facts) -> sp.Expr:
    """The product of normal forms."""

    def two(a: sp.Expr, b: sp.Expr) -> sp.Expr:
        if len(terms(a)) * len(terms(b)) > MAX_PRODUCTS:
            raise TooLarge(f"Could not decide: a bracket has over {MAX_PRODUCTS:,} terms")
        return sp.Add(*(_tidy(x * y, facts) for x in terms(a) for y in terms(b)))

    return reduce(two, sorted(values, key=lambda value: len(terms(value)))) if values else ONE


def _tidy(product: sp.Expr, facts: Facts) -> sp.Expr:
    """Finish what SymPy's multiplication began: √u √u, eᵃ e²ᵃ, and b² where b is 0 or 1."""
    if product.is_Add:
        return sp.Add(*(_tidy(term, facts) for term in product.args))
    kept, changed = [], []
    exponents: dict[sp.Expr, list] = {}
    for factor in factors(product):
        base, count = factor.as_base_exp()
        if isinstance(base, Exp) and count.is_Integer:
            number, rest = base.args[0].as_coeff_Mul()
            exponents.setdefault(rest, []).append((number, count, factor))
        elif isinstance(base, t.BITS) and count != 1:
            changed.append(base)  # a divisor is not 0, so then it is 1, and so is its reciprocal
        elif (
            (base.is_Add or isinstance(base, t.Group))
            and count >= 1
            or isinstance(base, t.Group)
            and count.is_Integer
        ):
            changed.append(_power(normal(base, facts), count, facts))
        else:
            kept.append(factor)
    for rest, found in exponents.items():
        if len(found) == 1 and found[0][1] == 1:
            kept.append(found[0][2])
        else:
            changed.append(_exp(sum(number * count for number, count, _ in found) * rest, facts))
    return multiply([sp.Mul(*kept), *changed], facts) if changed else product


def _exp(term: sp.Expr, facts: Facts) -> sp.Expr:
    number, rest = term.as_coeff_Mul()
    if isinstance(rest, t.Log):
        return _power(rest.args[0], number, facts)
    for bit in (factor for factor in factors(rest) if isinstance(factor, t.BITS)):
        return 1 - bit + multiply([bit, _exp(term / bit, facts)], facts)
    if t.is_integer(turns := rest / (sp.I * sp.pi)):
        number %= 2
        if turns == 1 and (12 * number).is_Integer:
            return sp.expand(sp.cos(number * sp.pi) + sp.I * sp.sin(number * sp.pi))
    return Exp(number * rest) if number else ONE


def _powers(product: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The factors that are no numbers, as base and exponent. e^(3u) counts as (eᵘ)³."""
    found: dict[sp.Expr, sp.Expr] = {}
    for factor in factors(product):
        base, count = factor.as_base_exp()
        if isinstance(base, Exp):
            count, rest = (count * base.args[0]).as_coeff_Mul()
            base = Exp(rest)
        if not (base.is_Rational or base is sp.I):
            found[base] = found.get(base, 0) + count
    return found


def common_factor(value: sp.Expr, allowed: int, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """(c, rest), whose product is the value. Each factor of c has a sign that is `allowed`."""
    if value == 0:
        return ONE, value
    common = abs(value.primitive()[0] if value.is_Add else value.as_coeff_Mul()[0])
    inverse, found = 1 / common, [_powers(term) for term in terms(value)]
    for base in {base for each in found for base in each}:
        least = min(each.get(base, ZERO) for each in found)
        if least and isinstance(base, Exp):  # e^(u/2) need not be positive where eᵘ is
            if has(factor := Exp(least * base.args[0]), allowed, facts):
                common, inverse = common * factor, inverse * Exp(-factor.args[0])
        elif least and has(base, allowed, facts):
            common, inverse = common * base**least, inverse * base**-least
    return common, sp.Add(*(_tidy(term * inverse, facts) for term in terms(value)))


def _leading_sign(value: sp.Expr) -> int:
    first = min(terms(value), key=lambda term: t.named_key(term.as_coeff_Mul()[1]))
    return -1 if first.as_coeff_Mul()[0] < 0 else 1


def _power(base: sp.Expr, exponent: sp.Expr, facts: Facts) -> sp.Expr:
    if not exponent.is_Rational:  # and the base may be 0, so the exponent is not negative
        parts = [term.as_coeff_Mul() for term in terms(exponent)]
        if not all(k.is_Integer and k > 0 and has(e, NONNEGATIVE, facts) for k, e in parts):
            return t.Power(base, exponent)
        raised = [_power(base if e == 1 else t.Power(base, e), k, facts) for k, e in parts]
        return multiply(raised, facts)
    if base == 0 or exponent in (0, 1):
        return t.power(base, exponent)
    if exponent > 1 and (base.is_Add or not exponent.is_Integer):
        half = sp.floor(exponent / 2) or ONE
        return multiply([_power(base, part, facts) for part in (half, exponent - half)], facts)
    if not exponent.is_Integer:
        return _root(base, exponent, facts)
    if not base.is_Add:
        return _tidy(t.power(base, exponent), facts)
    common, rest = common_factor(base, ~0, facts)
    sign = _leading_sign(rest)
    inverse = (
        t.power(sign * rest, exponent) if rest.is_Add else _power(sign * rest, exponent, facts)
    )
    return multiply([_power(sign * common, exponent, facts), inverse], facts)


def _root(base: sp.Expr, exponent: sp.Rational, facts: Facts) -> sp.Expr:
    """Only what is not negative may leave a root."""
    common, rest = common_factor(base, POSITIVE, facts) if base.is_Add else (base, ONE)
    number, common = common.as_coeff_Mul()
    outside, rest = [t.power(abs(number), exponent)], rest * sp.sign(number)
    for factor in factors(common):
        inner, count = factor.as_base_exp()
        if isinstance(factor, Exp) and has(factor.args[0], REAL, facts):
            outside.append(_exp(factor.args[0] * exponent, facts))
        elif has(inner, NONNEGATIVE, facts) and not isinstance(inner, Exp):
            outside.append(_tidy(t.power(inner, count * exponent), facts))
        elif count.is_even and has(inner, REAL, facts):
            outside.append(_power(normal(t.Modulus(inner), facts), count * exponent, facts))
        else:
            rest *= factor
    whole = t.power(rest, exponent)
    return multiply([*outside, _tidy(whole, facts)], facts)


def _log(value: sp.Expr, facts: Facts) -> sp.Expr:
    """Only what is positive may leave a logarithm."""
    if value == 0:
        raise t.Undefined("The statement takes the logarithm of zero")
    common, rest = common_factor(value, POSITIVE, facts) if value.is_Add else (value, ONE)
    outside = []
    for factor in factors(common):
        base, count = factor.as_base_exp() if factor.is_Pow else (factor, ONE)
        if base.is_Rational and (base > 0 or count == 1):
            primes = {abs(base): 1} if t.is_huge(base) else sp.factorrat(abs(base), limit=1000)
            outside += [count * times * t.Log(sp.S(prime)) for prime, times in primes.items()]
            rest *= sp.sign(base)
        elif isinstance(factor, Exp) and has(factor.args[0], REAL, facts):
            outside.append(factor.args[0])
        elif has(base, NONNEGATIVE, facts):
            outside.append(count * (_log(base, facts) if base.is_Add else t.Log(base)))
        else:
            rest *= factor
    return sp.Add(*outside, {ONE: ZERO, -ONE: sp.I * sp.pi}.get(rest, t.Log(rest)))


def _null(gap: sp.Expr, facts: Facts) -> sp.Expr:
    places = [term.as_coeff_Mul()[1] for term in terms(gap)]
    if len(places) == 2 and all(isinstance(place, t.Place) for place in places):
        (name, i, n), (other, j, m) = (place.args for place in places)
        if gap - places[0] + places[1] == 0 or gap + places[0] - places[1] == 0:
            one_to_one = (name, n) == (other, m) and all(
                in_range(at, ONE, n, facts) for at in (i, j)
            )
            gap = i - j if one_to_one else gap
    if not t.is_integer(gap):
        gap = common_factor(gap, NONZERO, facts)[1]
    else:
        constant, rest = gap.as_coeff_Add()
        if rest != 0 and constant % rest.primitive()[0]:  # an even number is not an odd one
            return ZERO
    found = t.null(gap.primitive()[1] if gap.is_Add else gap)
    return {NIL: ZERO, POSITIVE: ONE}.get(signs(found, facts), found)


def _step(gap: sp.Expr, facts: Facts) -> sp.Expr:
    """Of a condition and its opposite, the same one is always kept."""
    gap = common_factor(gap, POSITIVE, facts)[1]
    if (known := signs(t.step(gap), facts)) in (NIL, POSITIVE):
        return sp.Integer(known == POSITIVE)
    if t.is_integer(gap):
        return 1 - t.step(-gap - 1) if gap.as_coeff_Add()[0] < 0 else t.step(gap)
    return 1 - t.step(-gap) + _null(gap, facts) if _leading_sign(gap) < 0 else t.step(gap)


def _biggest(*values: sp.Expr, facts: Facts) -> sp.Expr:
    kept: list[sp.Expr] = []
    for value in (x for v in values for x in (v.args if isinstance(v, t.Biggest) else [v])):
        if not any(has(other - value, NONNEGATIVE, facts) for other in kept):
            kept = [other for other in kept if not has(value - other, NONNEGATIVE, facts)] + [value]

    def by_cases(a: sp.Expr, b: sp.Expr) -> sp.Expr:
        if _leading_sign(common_factor(a - b, POSITIVE, facts)[1]) < 0:
            a, b = b, a
        return b + multiply([_step(a - b, facts), a - b], facts)

    return reduce(by_cases, kept) if facts.unfold == "maxima" else t.biggest(*kept)


_RULES: dict[type, Callable[..., sp.Expr]] = {
    sp.Pow: _power, t.Power: _power, t.Log: _log, t.Null: _null, t.Step: _step, t.Biggest: _biggest,
}  # fmt: skip


def _total(term: sp.Expr, span: t.Range, facts: Facts) -> sp.Expr:
    if sums.is_short(span):
        return normal(sp.Add(*sums.each(term, span)), facts)
    if has(span.length, NIL, facts):
        return ZERO
    term = normal(term, facts.over(span))
    if (parts := sums.cut(term, span, facts)) is not None:
        return normal(parts, facts)
    found = []
    for part in terms(term):
        constant, varying = t.apart(factors(part), span.at, sp.Mul)
        if not (has(span.length, POSITIVE, facts) or defined(constant, facts)):
            found.append(t.closed(part, span))  # the empty sum of 1/n is not n/n
        else:
            found.append(multiply([constant, _product_total(varying, span, facts)], facts))
    return sp.Add(*found)


@remember
def _product_total(term: sp.Expr, span: t.Range, facts: Facts) -> sp.Expr:
    if term == 1:
        return span.length
    term, ranges = sums.flattened(term, span, facts)
    found = sums.simplified(term, ranges, facts)
    return sums.ordered(term, ranges) if found is None else normal(found, facts)


def _top(term: sp.Expr, span: t.Range, facts: Facts) -> sp.Expr:
    if sums.is_short(span):
        return normal(t.biggest(*sums.each(term, span)), facts)
    term = normal(term, facts.over(span))
    constant, varying = t.apart(terms(term), span.at, sp.Add)
    if varying == 0:
        return constant
    if not has(constant, REAL, facts):
        constant, varying = ZERO, term
    scale = t.apart(factors(common_factor(varying, POSITIVE, facts)[0]), span.at, sp.Mul)[0]
    varying = multiply([_power(scale, -ONE, facts), varying], facts.over(span))
    top = sums.reordered(varying, span, facts, t.Top) or t.closed(varying, span, kind=t.Top)
    return constant + multiply([scale, top], facts)


def fraction(value: sp.Expr, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """(top, bottom) of a normal form. The top has no divisor, and the bottom is not zero."""
    bottom = ONE
    while True:
        below = {f for term in terms(value) for f in factors(term) if f.is_Pow and f.exp < 0}
        if not below:
            return value, bottom
        base, count = max(below, key=lambda f: (size(f.base), -f.exp, t.named_key(f))).args
        by = base ** sp.ceiling(-count)
        value, bottom = sp.Add(*(_raised(term, by, facts) for term in terms(value))), bottom * by


def _raised(term: sp.Expr, by: sp.Expr, facts: Facts) -> sp.Expr:
    number, rest = term.as_coeff_Mul()  # SymPy would multiply a number into the bracket
    return number * _tidy(rest * by, facts)
