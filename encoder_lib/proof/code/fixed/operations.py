"""What each torch operation means in exact arithmetic, on NumPy arrays of cells.

The arguments have the names and the order of torch's schema, so that an option which is not listed
here is an error. A reduction keeps its axes; the interpreter drops them where torch does.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from encoder_lib.proof.code.fixed import cells
from encoder_lib.proof.code.fixed.cells import Cell, cell, undefined
from encoder_lib.proof.code.scalars import UNARY

# These only move entries, or put zeros beside them. Torch itself works out where each one goes.
# fmt: off
MOVES = (
    "cat", "stack", "block_diag", "diag_embed", "flip", "roll", "repeat", "tril", "triu", "index",
    "index_select", "gather", "embedding", "where", "masked_fill", "clone", "_to_copy", "copy",
)
# fmt: on
EMPTY = ("empty", "empty_like", "new_empty", "empty_strided", "new_empty_strided")


def each(function: Callable[..., Any], arity: int = 1) -> Callable[..., np.ndarray]:
    return lambda *arrays: np.asarray(np.frompyfunc(function, arity, 1)(*arrays), dtype=object)


_unary = {name: each(partial(cells.unary, name=name)) for name in UNARY}
_add, _multiply, _divide = each(cells.add, 2), each(cells.multiply, 2), each(cells.divide, 2)
_largest, _smallest = partial(cells.extreme, kind=sp.Max), partial(cells.extreme, kind=sp.Min)
_maximum, _minimum, _power = each(_largest, 2), each(_smallest, 2), each(cells.power, 2)


def _subtract(a: Any, b: Any, alpha: Any = 1) -> np.ndarray:
    return _add(a, _multiply(b, cell(alpha) * -1))


def _reduction(combine: Callable[..., Any]) -> Callable[..., np.ndarray]:
    def reduce(x: np.ndarray, dim: Any = None, keepdim: bool = False) -> np.ndarray:
        x = np.atleast_1d(x)
        axes = {d % x.ndim for d in np.ravel([] if dim is None else dim)} or set(range(x.ndim))
        result = np.empty([1 if axis in axes else n for axis, n in enumerate(x.shape)], object)
        for place in np.ndindex(result.shape):
            line = tuple(slice(None) if axis in axes else i for axis, i in enumerate(place))
            result[place] = combine(*x[line].flat)
        return result

    return reduce


_sum, _amax, _amin = _reduction(cells.add), _reduction(_largest), _reduction(_smallest)
_count = _reduction(lambda *line: len(line))


def _mean(x: np.ndarray, dim: Any = None, keepdim: bool = False) -> np.ndarray:
    return _divide(_sum(x, dim), _count(x, dim))


def _variance(x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    freedom = _maximum(0, _subtract(_count(x, dim), 1 if correction is None else correction))
    return _divide(_sum(_power(_subtract(x, _mean(x, dim)), 2), dim), freedom)


def _softmax(x: np.ndarray, dim: int, half_to_float: bool = False) -> np.ndarray:
    powers = _unary["exp"](_below_infinity(x))
    return _divide(powers, _sum(powers, dim))


def _below_infinity(x: np.ndarray) -> np.ndarray:
    """Torch subtracts a row's largest score, so that one ∞ spoils the whole row."""
    return each(lambda score: undefined() if score.value is sp.oo else score)(x)


def _safe_softmax(x: np.ndarray, dim: int) -> np.ndarray:
    """A row of nothing but −∞ gives zeros."""
    hidden = _reduction(lambda *row: all(s.value == -sp.oo for s in row))(x, dim).astype(bool)
    return np.where(hidden, _unary["exp"](x), _softmax(x, dim))


def _logsumexp(x: np.ndarray, dim: Any, keepdim: bool = False) -> np.ndarray:
    return _unary["log"](_sum(_unary["exp"](x), dim))


def _log_softmax(x: np.ndarray, dim: int, half_to_float: bool = False) -> np.ndarray:
    return _subtract(x, _logsumexp(_below_infinity(x), dim))


def _layer_norm(x: Any, shape: Sequence[int], weight: Any, bias: Any, eps: Cell) -> np.ndarray:
    dim = range(-len(shape), 0)
    centred = _subtract(x, _mean(x, dim))
    spread = _unary["sqrt"](_add(_mean(_power(centred, 2), dim), eps))
    scaled = _divide(centred if weight is None else _multiply(weight, centred), spread)
    return scaled if bias is None else _add(scaled, bias)


def _attention(
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    dropout_p: Any = 0,
    is_causal: bool = False,
    *,
    attn_mask: Any = None,
    scale: Any = None,
) -> Any:
    if cell(dropout_p).value != 0:
        return undefined("The code draws random numbers (dropout in attention)")
    scale = cell(1 / sp.sqrt(q.shape[-1]) if scale is None else scale)
    scores = _multiply(q @ k.swapaxes(-2, -1), scale)
    if is_causal and not scale.value.is_positive:
        return undefined("With is_causal, torch may give NaN unless the scale is positive")
    if is_causal:  # added, so that a fault under the mask still shows
        scores = _add(scores, np.where(np.tri(*scores.shape[-2:]), sp.S.Zero, -sp.oo))
    return _safe_softmax(scores if attn_mask is None else _add(scores, attn_mask), -1) @ v


def _add_product(bias: Any, a: Any, b: Any, *, beta: Any = 1, alpha: Any = 1) -> np.ndarray:
    product = _multiply(a @ b, alpha)
    return product if cell(beta).value == 0 else _add(_multiply(bias, beta), product)


def _clamp(x: np.ndarray, min: Any = None, max: Any = None) -> np.ndarray:
    x = x if min is None else _maximum(x, min)
    return x if max is None else _minimum(x, max)


def _arange(*limits: Any) -> list[sp.Expr]:
    whole = {1: (0, *limits, 1), 2: (*limits, 1), 3: limits}[len(limits)]
    start, end, step = (cell(limit).value for limit in whole)
    return [start + i * step for i in range(sp.ceiling((end - start) / step))]


def _gelu(x: np.ndarray, *, approximate: str = "none") -> np.ndarray:
    return _unary[{"none": "gelu", "tanh": "gelu_tanh"}[approximate]](x)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **_unary,
    "gelu": _gelu,
    "add": lambda a, b, alpha=1: _add(a, _multiply(b, alpha)),
    "sub": _subtract,
    "rsub": lambda a, b, alpha=1: _subtract(b, a, alpha),
    "mul": _multiply,
    "div": _divide,
    "pow": _power,
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), lambda a, b: a @ b),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), _add_product),
    "sum": _sum,
    "mean": _mean,
    "var": _variance,
    "std": lambda *args, **kwargs: _unary["sqrt"](_variance(*args, **kwargs)),
    "cumsum": lambda x, dim: np.cumsum(np.atleast_1d(x), dim),
    **dict.fromkeys(("max", "amax"), _amax),
    **dict.fromkeys(("min", "amin"), _amin),
    **dict.fromkeys(("maximum", "clamp_min"), _maximum),
    **dict.fromkeys(("minimum", "clamp_max"), _minimum),
    "clamp": _clamp,
    "logsumexp": _logsumexp,
    "_softmax": _softmax,
    "_safe_softmax": _safe_softmax,
    "_log_softmax": _log_softmax,
    "native_layer_norm": _layer_norm,
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "arange": _arange,
    "scalar_tensor": cell,
    "eye": lambda *shape: np.eye(*shape, dtype=int),
    **dict.fromkeys(("full", "full_like", "new_full", "fill"), lambda *args: _one(args[-1])),
    **dict.fromkeys(("zeros", "zeros_like", "new_zeros", "zero"), lambda *_: cell(0)),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), lambda *_: cell(1)),
    **dict.fromkeys(EMPTY, lambda *_: undefined()),  # until it is written
}


def _one(value: Any) -> Cell:
    return cell(np.asarray(value, dtype=object).item())
