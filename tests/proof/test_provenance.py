"""A value from a run records the run's sizes, and is otherwise the value that it stands for."""

import copy
import pickle

import pytest
import sympy as sp
import torch

from encoder_lib.proof import prove_equal, prove_positive, run_on_symbols, symbol_matrix
from encoder_lib.proof.matrices import origins, traced
from encoder_lib.proof.tensors.making import unwrap

a, b = sp.symbols("a b", real=True)
X = symbol_matrix("x", 2, 3)
BARE = sp.ImmutableMatrix([[sp.sin(a), sp.sin(b) + a], [0, sp.exp(a)]])


@pytest.fixture(scope="module")
def r():
    """`BARE`, from a run on a list of 5 plain symbols and numbers."""
    return run_on_symbols(
        lambda v: torch.stack([v[0].sin(), v[1].sin() + v[0], v[2], v[0].exp()]).view(2, 2),
        [a, b, 0, 0, 0],
    )


TAKEN = {
    "index": lambda m: m[0],
    "pair": lambda m: m[0, 1],
    "zero": lambda m: m[1, 0],
    "slice": lambda m: m[:2][1],
    "iteration": lambda m: next(iter(m)),
    "sum": sum,
    "tolist": lambda m: m.tolist()[1][1],
    "values": lambda m: m.values()[0],
    "dot": lambda m: m[0, :].dot(m[:, 1]),
    "dot, from the right": lambda m: sp.Matrix([1, 2]).dot(m[:, 1]),
    "trace": lambda m: m.trace(),
    "det": lambda m: m.det(),
    "norm": lambda m: m[1, :].norm(),
    "jacobian": lambda m: m[0, :].jacobian([a, b])[1, 1],
    "product": lambda m: (sp.ones(2) * m.T + sp.eye(2))[0],
    "arithmetic": lambda m: 2 ** -m[0] / (b**2 + 1) - a * m[1] ** 2,
    "cancelled": lambda m: m[0] - sp.sin(a),
    "function": lambda m: sp.cos(m[0]),
    "subs": lambda m: m[1].subs(a, 2),
    "xreplace": lambda m: m[1].xreplace({b: a}),
    "diff": lambda m: sp.diff(m[1], b),
    "simplify": lambda m: sp.simplify(m[0] ** 2 + sp.cos(a) ** 2),
    "expand": lambda m: sp.expand(m[1] ** 2),
    "factor": lambda m: sp.factor(m[0] ** 2 - 1),
    "pickle": lambda m: pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(m))[0])),
    "copy": lambda m: copy.deepcopy(m)[0],
}


@pytest.mark.parametrize("take", TAKEN.values(), ids=TAKEN)
def test_an_entry_keeps_its_value_and_the_sizes_of_the_run(r, take):
    assert take(r) == take(BARE)
    assert origins(take(r)) == ((5,),)


@pytest.mark.parametrize("take", TAKEN.values(), ids=TAKEN)
def test_a_proof_about_an_entry_records_the_sizes(r, take):
    assert prove_equal(take(r), take(BARE), intrinsic_size=True).fixed_sizes == ((5,),)
    assert prove_equal(take(BARE), take(BARE)).fixed_sizes == ()


SEEN = {
    "float": lambda m: float(m[1].subs({a: 1, b: 2})),
    "int": lambda m: int(m[3].subs(a, 2)),
    "evalf": lambda m: (m[1].evalf(subs={a: 1, b: 2}), sp.N(m[3].subs(a, 1))),
    "lambdify": lambda m: [sp.lambdify([a, b], m[1], name)(1, 2) for name in ("math", "numpy")],
    "lambdify a matrix": lambda m: sp.lambdify([a, b], m)(1, 2).tolist(),
    "signs": lambda m: (m[3].is_positive, m[0].is_positive, m[2].is_zero, m[3] > 0, bool(m[2])),
    "symbols": lambda m: (m[1].free_symbols, m.free_symbols, m[1].atoms(), m[2].is_number),
    "text": lambda m: (str(m[1]), repr(m), sp.pretty(m[1]), f"{m[1]}", sp.pretty(m)),
    "latex": lambda m: (sp.latex(m[1]), sp.latex(m), m[1]._repr_latex_()),
    "brackets": lambda m: (str(sp.Pow(m[1], 2)), sp.latex(sp.Pow(m[1], 2))),
    "inverse": lambda m: m.inv(),
    "scaled": lambda m: (m[0] * sp.eye(2), sp.eye(2) / m[3], m * m[0]),
    "stacked": lambda m: (sp.Matrix.vstack(m, sp.eye(2)), sp.diag(1, m), sp.Matrix(m)),
    "questions": lambda m: (m.is_upper, (m - BARE).is_zero_matrix, m.rank(), m.has(b)),
}


@pytest.mark.parametrize("see", SEEN.values(), ids=SEEN)
def test_the_mark_does_not_show(r, see):
    assert see(r) == see(BARE)


def test_the_cache_keeps_marked_and_bare_values_apart():
    values = [a, traced(a, [(2,)]), traced(a, [(3,)]), a]
    found = [origins(sp.Add(sp.exp(sp.cos(value)), b)) for value in values]
    assert found == [(), ((2,),), ((3,),), ()]
    for need in (sp.Ne(b, -1), sp.Ne(b, -2)):  # these two have the same hash
        assert unwrap(sp.exp(traced(a, needs=[need])))[2] == (need,)


def test_a_result_cannot_pass_for_all_sizes():
    result = run_on_symbols(torch.sin, sp.Matrix([[a, 2 * a], [0, a]]))
    square = sp.Matrix([[1, 2], [3, 4]])
    for side in (result, square * result, result.T + square, 2 * result[0, :], result.subs(a, 1)):
        assert prove_equal(side, sp.Matrix(side), intrinsic_size=True).fixed_sizes == (side.shape,)
    entry = run_on_symbols(torch.sum, X)[0]
    assert prove_equal(entry, sum(X), intrinsic_size=True).fixed_sizes == ((2, 3),)


def test_a_copy_keeps_its_shape(r):
    for entry in (sp.Matrix(r)[3], r.flat()[3], r.as_mutable()[3]):
        assert prove_positive(entry, intrinsic_size=True).fixed_sizes == ((2, 2),)


def test_a_run_on_numbers_alone_has_the_size_of_its_result():
    assert origins(run_on_symbols(lambda t: t * torch.ones(4), a)[0]) == ((4, 1),)


def test_sizes_pass_through_another_run(r):
    assert origins(run_on_symbols(torch.exp, r[0])[0]) == ((5,),)
    again = run_on_symbols(torch.neg, r)
    assert again == -BARE and origins(again[0]) == ((2, 2), (5,))


def test_an_unrelated_run_changes_no_proof():
    y = symbol_matrix("unused", 2, 2)
    run_on_symbols(torch.sin, y)
    assert prove_equal(y, y, intrinsic_size=True).fixed_sizes == ()


def test_an_entry_needs_the_divisor_that_it_cancelled():
    result = run_on_symbols(lambda t: torch.stack([t / t, 1 / t - 1 / t, t, 1 / t]), a)
    needs = [prove_equal(result[k], value).conditions for k, value in enumerate((1, 0, a))]
    assert needs == [(sp.Ne(a, 0),), (sp.Ne(a, 0),), ()]
    assert unwrap(run_on_symbols(torch.exp, result[0])[0])[2] == (sp.Ne(a, 0),)
    assert unwrap(run_on_symbols(torch.mul, 1 / a, a)[0])[2] == (sp.Ne(a, 0),)
