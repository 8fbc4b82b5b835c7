"""The public functions: the formulas, with input checks and care for precision."""

import torch
from torch import Tensor

from encoder_lib.model import validate
from encoder_lib.model.dot_product import attend
from encoder_lib.model.norm import normalise
from encoder_lib.model.positions import encode_positions, frequencies, rotation_blocks, split_layout
from encoder_lib.model.precision import widen

Device = torch.device | str | None


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    blocked: Tensor | None = None,
    bias: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Return `(output, weights)` of softmax(scale · q kᵀ + bias) v.

    `q` is (…, queries, d_k), `k` is (…, keys, d_k) and `v` is (…, keys, d_v), with any leading axes
    or none. `scale` is 1/√d_k by default. `blocked` (boolean, True = hidden) and `bias` (float)
    broadcast to (…, queries, keys). A hidden key gets weight 0 exactly, as does one whose bias is
    −∞; a query with nothing to attend to gets zeros.
    """
    shape = _score_shape(q, k, v)
    if scale is not None:
        scale = validate.real_number("scale", scale)
    if blocked is not None:
        validate.mask("blocked", blocked)
    if bias is not None:
        validate.floats("bias", bias)
    for name, value in (("blocked", blocked), ("bias", bias)):
        if value is not None:
            validate.same_device(name, value, "q", q)
            validate.broadcasts_to(name, value, shape, "(…, queries, keys)")
    if bias is not None:
        bias = bias.to(torch.promote_types(q.dtype, torch.float32))
        blocked = bias.isneginf() if blocked is None else blocked | bias.isneginf()
    if blocked is not None:
        # A weight of 0 does not silence a NaN, so clear the rows that take no part.
        blocked = torch.atleast_2d(blocked)
        unseen = blocked.all(dim=-2).unsqueeze(-1)
        k, v = torch.where(unseen, 0.0, k), torch.where(unseen, 0.0, v)
        q = torch.where(blocked.all(dim=-1, keepdim=True), 0.0, q)
    q = q.expand(*shape[:-1], q.shape[-1])
    return attend(q, k, v, blocked=blocked, bias=bias, scale=scale)


def _score_shape(q: Tensor, k: Tensor, v: Tensor) -> tuple[int, ...]:
    for name, value in (("q", q), ("k", k), ("v", v)):
        validate.alike(name, value, "q", q)
        if value.ndim < 2:
            raise ValueError(
                f"{name} has shape {tuple(value.shape)}; it must be (…, tokens, width)"
            )

    def mismatch(rule: str) -> ValueError:
        shapes = f"{tuple(q.shape)}, {tuple(k.shape)} and {tuple(v.shape)}"
        return ValueError(f"q, k and v have shapes {shapes}; {rule}")

    if q.shape[-1] != k.shape[-1] or q.shape[-1] == 0:
        raise mismatch("q and k must have the same width d_k, of at least 1")
    if k.shape[-2] != v.shape[-2]:
        raise mismatch("k and v must have the same number of tokens")
    try:
        leading = torch.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    except RuntimeError:
        raise mismatch("their leading axes must broadcast together") from None
    return (*leading, q.shape[-2], k.shape[-2])


def layer_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """weight · (x − μ) / √(σ² + eps) + bias, over the last axis; σ² divides by n, not n − 1."""
    validate.floats("x", x)
    if x.ndim == 0:
        raise ValueError("x has shape (); it must be (…, d_model)")
    for name, value in (("weight", weight), ("bias", bias)):
        if value is not None:
            validate.floats(name, value)
            validate.same_device(name, value, "x", x)
            if value.shape != x.shape[-1:]:
                raise ValueError(
                    f"{name} has shape {tuple(value.shape)}; for x of shape {tuple(x.shape)} "
                    f"it must be ({x.shape[-1]},)"
                )
    gamma = 1 if weight is None else weight
    beta = 0 if bias is None else bias
    return normalise(widen(x), gamma, beta, validate.real_number("eps", eps, low=0)).to(x.dtype)


def sinusoidal_encoding(
    length: int,
    d_model: int,
    *,
    base: float = 10000,
    layout: str = "interleaved",
    dtype: torch.dtype | None = None,
    device: Device = None,
) -> Tensor:
    """The (length, d_model) table whose row `pos` encodes that position, counted from 0.

    `layout` is "interleaved" (the paper's) or "split" (all sines, then all cosines). Angles are
    taken in float64 and the table is rounded last. It may hold at most 2²⁷ numbers.
    """
    length = validate.whole_number("length", length, least=0)
    d_model = validate.whole_number("d_model", d_model, least=1)
    omega, like = _prepare_table(length, d_model, base, layout, dtype, device)
    pos = torch.arange(length, dtype=omega.dtype, device=omega.device)
    table = encode_positions(pos, omega)[:, :d_model]  # an odd width ends on a sine
    if layout == "split":
        table = split_layout(table)
    return table.to(like.dtype).to(like.device).contiguous()


def shift_matrix(
    k: float,
    d_model: int,
    *,
    base: float = 10000,
    layout: str = "interleaved",
    dtype: torch.dtype | None = None,
    device: Device = None,
) -> Tensor:
    """The (d_model, d_model) matrix M with M @ PE(pos) = PE(pos + k) for every pos.

    The options and the limit are those of `sinusoidal_encoding`; `d_model` must be even.
    """
    k = validate.real_number("k", k)
    d_model = validate.whole_number("d_model", d_model, least=1)
    if d_model % 2:
        raise ValueError(
            f"d_model is {d_model}; it must be even. An odd width ends on a sine with no cosine, "
            "and a sine cannot be shifted without its cosine"
        )
    omega, like = _prepare_table(d_model, d_model, base, layout, dtype, device)
    matrix = rotation_blocks(k, omega)
    if layout == "split":
        matrix = split_layout(split_layout(matrix).T).T  # reorder columns and rows alike
    return matrix.to(like.dtype).to(like.device).contiguous()


def _prepare_table(
    rows: int, d_model: int, base: float, layout: str, dtype: torch.dtype | None, device: Device
) -> tuple[Tensor, Tensor]:
    """Check a table's options. Return its frequencies, and an empty tensor of its kind."""
    validate.one_of("layout", layout, ("interleaved", "split"))
    base = validate.real_number("base", base)
    if base <= 0:
        raise ValueError(f"base is {base:g}; it must be positive")
    if dtype is not None and dtype not in validate.FLOAT_DTYPES:
        raise TypeError(
            f"dtype is {dtype!r}; it must be torch.float64, float32, bfloat16 or float16"
        )
    entries = max(rows, 1) * d_model
    validate.within_limit("The table", entries, validate.MAX_TABLE_ENTRIES, "Ask for less.")
    try:
        like = torch.empty(0, dtype=dtype, device=device)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"device is {device!r}, which cannot be used here: {error}") from None
    has_float64 = like.device.type in ("cpu", "cuda", "meta")
    return frequencies(d_model, base, like.device if has_float64 else torch.device("cpu")), like
