"""The everyday identities and bounds of the field, at every size."""

import pytest
import sympy as sp
from sympy import Derivative, Eq, Max, Min, Ne, Piecewise, Sum, exp, log, oo, sqrt
from sympy import KroneckerDelta as delta

from encoder_lib.proof import (
    NotProved,
    expectation,
    for_all,
    formula_tensor,
    largest,
    prove_by_induction,
    prove_equal,
    prove_inequality,
    prove_limit,
    prove_nonnegative,
    prove_positive,
    run_on_symbols,
    smallest,
    symbol_mask,
    symbol_permutation,
    symbol_tensor,
)

n, m, d, h, i, j, r, a = sp.symbols("n m d h i j r a", integer=True, positive=True)
k0 = sp.Symbol("l", integer=True)
x, y, u = sp.symbols("x y u", real=True)
c, eps = sp.symbols("c epsilon", positive=True)
s, v, q, k, w, b = (sp.IndexedBase(name, real=True) for name in "svqkwb")
pi, keep = symbol_permutation("pi", n), symbol_mask("keep", n)
A, B, C = (sp.MatrixSymbol(name, n, n) for name in "ABC")


def total(term, index=j, length=n):
    return Sum(term, (index, 1, length))


def mix(first, last, shift=0):
    powers = Sum(exp(s[j] - shift), (j, first, last))
    return Sum(exp(s[j] - shift) * v[j], (j, first, last)) / powers, powers


def merged(cut, end):
    """FlashAttention's merge of two blocks, each with a maximum of its own."""
    tops = largest(s[j], (j, 1, cut)), largest(s[j], (j, cut + 1, end))
    blocks = mix(1, cut, tops[0]), mix(cut + 1, end, tops[1])
    weights = [
        powers * exp(top - Max(*tops)) for (_, powers), top in zip(blocks, tops, strict=True)
    ]
    return (weights[0] * blocks[0][0] + weights[1] * blocks[1][0]) / sum(weights)


def where(condition, term):
    return Piecewise((term, condition), (0, True))


def sigmoid(x):
    return 1 / (1 + exp(-x))


def relu(x):
    return Max(0, x)


P = exp(s[i]) / total(exp(s[j]))
TOP, Z = largest(s[j], (j, 1, n)), mix(1, n)[0]
MEAN = total(s[j]) / n
SOME_KEPT = total(keep[j]) > 0
MASKED = total(keep[j] * exp(s[j]) * v[j]) / total(keep[j] * exp(s[j]))

EQUAL = {
    "swap": (total(total(s[i, j], i, m)), total(total(s[i, j]), i, m)),
    "linear attention": (
        total(total(q[i, r] * k[j, r], r, d) * v[j, a]),
        total(q[i, r] * total(k[j, r] * v[j, a]), r, d),
    ),
    "a product of sums": (total(s[j]) * total(v[j]), total(total(s[i] * v[j]), i)),
    "trace": (total(total(q[i, j] * k[j, i]), i), total(total(k[i, j] * q[j, i]), i)),
    "split": (total(s[j], j, n + m), total(s[j]) + Sum(s[j], (j, n + 1, n + m))),
    "split and shift": (total(s[j], j, n + m), total(s[j]) + total(s[n + j], j, m)),
    "split inside": (total(s[j]), total(s[j], j, m) + Sum(s[j], (j, m + 1, n)), m <= n),
    "first term": (total(s[j]), s[1] + Sum(s[j], (j, 2, n))),
    "from zero": (Sum(s[k0 + 1], (k0, 0, n - 1)), total(s[j])),
    "telescope": (total(s[j + 1] - s[j]), s[n + 1] - s[1]),
    "reverse": (total(s[n + 1 - j]), total(s[j])),
    "convolution": (total(s[n + 1 - j] * v[j]), total(s[j] * v[n + 1 - j])),
    "reverse a fraction": (total(1 / (n + 1 - j)), total(1 / j)),
    "reverse a wave": (total(sp.sin(x * (n + 1 - j))), total(sp.sin(x * j))),
    "even and odd": (total(s[j], j, 2 * n), total(s[2 * j] + s[2 * j - 1])),
    "heads": (total(total(s[(a - 1) * d + j], j, d), a, h), total(s[j], j, h * d)),
    "reorder": (total(exp(s[pi[j]]) * v[pi[j]]) / total(exp(s[pi[j]])), Z),
    "reorder a maximum": (largest(s[pi[j]], (j, 1, n)), TOP),
    "flash": (merged(n, n + m), mix(1, n + m)[0]),
    "flash, any cut": (merged(m, n), Z, m < n),
    "causal": (
        total(where(j <= i, exp(s[j]) * v[j])) / total(where(j <= i, exp(s[j]))),
        mix(1, i)[0],
        i <= n,
    ),
    "complement": (total(where(j <= i, s[j])) + total(where(j > i, s[j])), total(s[j])),
    "padding": (total(where(j <= n, s[j]), j, n + m), total(s[j])),
    "a mask twice": (total(keep[j] ** 2 * s[j]), total(keep[j] * s[j])),
    "a mask as cases": (total(where(Eq(keep[j], 1), s[j])), total(keep[j] * s[j])),
    "hidden values": (
        total(keep[j] * exp(s[j] + (1 - keep[j]) * w[j])),
        total(keep[j] * exp(s[j])),
    ),
    "masked weights": (total(keep[i] * exp(s[i]) / total(keep[j] * exp(s[j])), i), 1, SOME_KEPT),
    "a mask by hypothesis": (
        total(b[j] ** 3 * s[j]),
        total(b[j] * s[j]),
        for_all(Eq(b[j] ** 2, b[j]), (j, 1, n)),
    ),
    "rows sum to one": (total(total(w[i, j]), i), n, for_all(Eq(total(w[i, j]), 1), (i, 1, n))),
    "a safe reciprocal": (x * where(Ne(x, 0), 1 / x), where(Ne(x, 0), 1)),
    "relu scales": (relu(c * x), c * relu(x)),
    "relu's halves": (relu(x) - relu(-x), x),
    "relu twice": (relu(relu(x) + relu(y)), relu(x) + relu(y)),
    "relu in a layer": (
        total(relu(c * s[j] + c * b[j]) * w[j]),
        c * total(relu(s[j] + b[j]) * w[j]),
    ),
    "relu's halves in a sum": (total(relu(s[j]) - relu(-s[j])), total(s[j])),
    "abs": (relu(x) + relu(-x), abs(x)),
    "max and min": (Max(x, y) + Min(x, y), x + y),
    "max shifts": (Max(x + u, y + u, u), Max(x, y, 0) + u),
    "clamp": (Min(Max(x, 0), 1), relu(x) - relu(x - 1)),
    "stable softmax": (exp(s[i] - TOP) / total(exp(s[j] - TOP)), P),
    "logsumexp": (TOP + log(total(exp(s[j] - TOP))), log(total(exp(s[j])))),
    "log softmax": (log(P), s[i] - log(total(exp(s[j])))),
    "largest shifts": (largest(c * s[j] + x, (j, 1, n)), c * TOP + x),
    "cross-entropy's slope": (Derivative(-log(P), s[r]), P.subs(i, r) - delta(i, r), r <= n),
    "sigmoid": (total(sigmoid(s[j]) + sigmoid(-s[j])), n),
    "sigmoid's slope": (Derivative(sigmoid(x), x), sigmoid(x) * (1 - sigmoid(x))),
    "tanh": (sp.tanh(x), 2 * sigmoid(2 * x) - 1),
    "softplus": (log(1 + exp(x)) - log(1 + exp(-x)), x),
    "stable softplus": (relu(x) + log(1 + exp(-abs(x))), log(1 + exp(x))),
    "gelu's halves": (x * (1 + sp.erf(x)) / 2 + x * (1 + sp.erf(-x)) / 2, x),
    "variance": (total((s[i] - MEAN) ** 2, i) / n, total(s[j] ** 2) / n - MEAN**2),
    "rms": (
        c * s[i] / sqrt(total((c * s[j]) ** 2) / n + c**2 * eps),
        s[i] / sqrt(total(s[j] ** 2) / n + eps),
    ),
    "frequencies": (10000 ** (-2 * i / d), exp(-2 * i * log(10000) / d)),
    "matrices associate": (sp.MatMul(sp.MatMul(A, B), C), sp.MatMul(A, sp.MatMul(B, C))),
    "orthogonal": ((A * B).T * (A * C), B.T * C, Eq(A.T * A, sp.Identity(n))),
    "two turns": (sp.Determinant(A * A), 1, Eq(A.T * A, sp.Identity(n))),
    "an entry of a product": ((A * B)[0, 0], Sum(A[0, k0] * B[k0, 0], (k0, 0, n - 1))),
}


@pytest.mark.parametrize("case", EQUAL.values(), ids=EQUAL)
def test_an_identity(case):
    left, right, *given = case
    proof = prove_equal(left, right, given=given)
    assert (proof.fixed_sizes, proof.conditions) == ((), tuple(given))


BOUNDS = {
    "a weight is at most 1": (P <= 1, i <= n),
    "a weight is below 1": (P < 1, i <= n, n >= 2),
    "at most the largest value": (largest(v[j], (j, 1, n)) >= Z,),
    "at least the smallest value": (smallest(v[j], (j, 1, n)) <= Z,),
    "at most a bound": (x >= Z, for_all(v[j] <= x, (j, 1, n))),
    "masked, at most a bound": (x >= MASKED, SOME_KEPT, for_all(v[j] <= x, (j, 1, n))),
    "a mean": (MEAN <= TOP,),
    "no overflow": (exp(s[i] - TOP) <= 1, i <= n),
    "no underflow to 0": (total(s[j]) > 0, for_all(s[j] > 0, (j, 1, n))),
    "sigmoid": (sp.Lt(sigmoid(x), 1, evaluate=False),),
    "fractions": (sp.Gt(1 / c, 1 / (c + eps), evaluate=False),),
    "normalised variance": (total(s[j] ** 2) / (total(s[j] ** 2) + eps) < 1,),
    "two squares": (x**2 + y**2 >= 2 * x * y,),
    "a parabola": (x**2 + 2 > 2 * x,),
    "relu": (sp.Le(relu(x + y), relu(x) + relu(y), evaluate=False),),
    "exp": (exp(x) >= 1 + x,),
    "exp grows": (exp(x) < exp(y), x < y),
    "transitive": (x < u, x < y, y <= u),
    "pi": (sp.Lt(sp.pi, sp.Rational(22, 7), evaluate=False),),
}


@pytest.mark.parametrize("case", BOUNDS.values(), ids=BOUNDS)
def test_a_bound(case):
    relation, *given = case
    proof = prove_inequality(relation, given=given)
    assert (proof.fixed_sizes, proof.conditions) == ((), tuple(given))


def test_signs_after_combining_fractions():
    assert prove_positive(1 - P, given=[i <= n, n > 1]).fixed_sizes == ()
    assert prove_nonnegative(P * (1 - P), given=i <= n).fixed_sizes == ()
    with pytest.raises(NotProved, match="is false at .*n = 1"):
        prove_positive(1 - P, given=i <= n)


def test_the_softmax_saturates_at_every_length():
    def weight(at):
        return exp(s[at] + x * delta(at, 1)) / total(exp(s[j] + x * delta(j, 1)))

    assert prove_limit(weight(i), x, oo, delta(i, 1)).conditions == ()
    assert prove_limit(weight(i) * (delta(i, r) - weight(r)), x, oo, 0).fixed_sizes == ()


def test_a_falling_score_is_a_mask():
    power = exp(keep[j] * s[j] + (1 - keep[j]) * x)
    weight = keep[i] * exp(s[i]) / total(keep[j] * exp(s[j]))
    assert prove_limit(power.subs(j, i) / total(power), x, -oo, weight, given=SOME_KEPT)
    proof = prove_limit(total(power * v[j]) / total(power), x, -oo, MASKED, given=SOME_KEPT)
    assert (proof.fixed_sizes, proof.conditions) == ((), (SOME_KEPT,))


def test_an_entry_of_a_tensor_is_in_range_only_where_the_proof_needs_it():
    t = symbol_tensor("t", n)
    assert prove_equal(t[i] + t[i], 2 * t[i]).conditions == ()
    assert prove_equal(Derivative(total(t[j] ** 2), t[i]), 2 * t[i]).conditions == (i <= n,)
    both = total(symbol_tensor("u", m)[i], i, m) * total(t[j])  # the bound i is another index
    assert prove_equal(Derivative(both, t[i]), both / total(t[j])).conditions == (i <= n,)


def test_induction_on_powers():
    assert prove_by_induction((x - 1) * total(x**j), x ** (n + 1) - x, n).fixed_sizes == ()
    shear = sp.MatPow(sp.ImmutableMatrix([[1, x], [0, 1]]), n)
    assert prove_by_induction(shear, sp.Matrix([[1, n * x], [0, 1]]), n).fixed_sizes


def test_an_expectation_has_a_value():
    assert expectation(total(s[j]) ** 2, {s: (1, 2)}).doit() == n**2 + n


def test_tensors_are_compared_at_every_entry():
    scores, values = symbol_tensor("t", n, m), symbol_tensor("u", m, d)
    weights = run_on_symbols(lambda t: t.softmax(-1), scores)
    assert prove_inequality(weights <= 1).conditions == ()
    mixed = run_on_symbols(lambda p, v: p @ v, weights, values)
    assert prove_inequality(mixed <= x, given=values <= x).fixed_sizes == ()
    with pytest.raises(NotProved, match="is false") as refusal:
        prove_inequality(weights < 1)
    assert refusal.value.counterexample.latex().count(r"\geq 1") == 1


def test_pairs_are_no_fixed_size():
    assert formula_tensor(lambda at: s[at[0]] * at[1], (n, 2)).fixed_sizes == ()
    assert formula_tensor(lambda i, j: s[i] * j, n, 2).fixed_sizes == ((2,),)
