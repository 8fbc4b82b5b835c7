"""The one way in to both interpreters."""

from collections.abc import Callable
from typing import Any

from encoder_lib.proof import opinion
from encoder_lib.proof.deadline import limited
from encoder_lib.proof.tensors import SymbolTensor


def run_on_symbols(function: Callable[..., Any], *inputs: Any) -> Any:
    """Run a torch function on symbols, in exact arithmetic, and return its formula.

    At every size: if an input is a `symbol_tensor`, `symbol_mask`, `symbol_permutation` or
    `formula_tensor`, the result is a tensor whose sizes are symbols too: `y[i, j]` is an entry. A
    symbol that is a size of an input, such as the number of heads, arrives as an integer. A
    positive integer that is passed as a number counts as a fixed size.

    At one size: otherwise the result is a SymPy matrix, and a proof that uses it, or an entry
    of it, records the sizes. A matrix arrives as a float64 tensor with two axes, a list as one with
    one, and an expression as one with none. A result with one axis comes back as a column, and one
    with more than two has its leading axes stacked as rows. Masks and other constants go in the
    function: `lambda q, k, v: attention(q, k, v, blocked=m)`.

    A tuple of tensors gives a tuple. A float in the code must be the rounding of a simple exact
    number, such as 1e-5, √2, 2π or log 10000. An unknown operation, a branch on a symbol's value,
    half precision or a write that overlaps its operand raises `NotProved`. So do integers that
    overflow at a size below 2³⁰, and so may a root or a logarithm of what may be negative: pass ε
    as a positive `Symbol`. The code runs under `torch.no_grad()`, and must not tell sizes or
    tensors apart by `type`, by `is` or by their gradients.

    As a second opinion, torch then runs the function a few more times, on numbers. If it disagrees
    with the formula, that is `NotProved` too, so the function should keep no state.
    """
    if not callable(function):
        raise TypeError(f"function is {function!r}; it must be a function of tensors")
    # These import torch. That takes seconds, which must not count against the limit.
    from encoder_lib.proof.code.confirm import confirm
    from encoder_lib.proof.code.fixed.program import interpret
    from encoder_lib.proof.code.symbolic import trace

    @limited
    def work() -> Any:
        branches: list[tuple] = []
        if any(isinstance(value, SymbolTensor) for value in inputs):
            result = trace(function, inputs, branches)
        else:
            result = interpret(function, inputs)
        if opinion.wanted():
            confirm(function, inputs, result, branches)
        return result

    return work()
