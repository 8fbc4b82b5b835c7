"""How the fused path lays out a batch: as one matrix with a row for each token."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from encoder_lib.model.dot_product import attend
from encoder_lib.model.heads import merge_heads, split_heads


def attend_sentences(
    qkv: tuple[Tensor, ...],
    shape: tuple[int, int],
    n_heads: int,
    dropout: float,
    visible: Tensor | None = None,
) -> Tensor:
    """Attention within each sentence, for rows that make up `shape` = (sentences, tokens)."""
    q, k, v = (split_heads(rows.unflatten(0, shape), n_heads) for rows in qkv)
    # On MPS, when no gradient is needed, some versions of torch refuse or ignore this dropout.
    if dropout and not (q.is_cpu or q.is_cuda):
        z, _ = attend(q, k, v, blocked=None if visible is None else ~visible, dropout=dropout)
    else:
        z = scaled_dot_product_attention(q, k, v, attn_mask=visible, dropout_p=dropout)
    return merge_heads(z).flatten(0, 1)


class AllRows:
    """Every position gets a row, so no shape depends on the mask's values."""

    def __init__(self, shape: tuple[int, int], padding: Tensor | None = None) -> None:
        self.shape = shape
        self.padding = padding

    @property
    def padded_rows(self) -> Tensor | None:
        return None if self.padding is None else self.padding.flatten()

    def pack(self, x: Tensor) -> Tensor:
        return self._clear_padding(x).flatten(0, 1)

    def unpack(self, rows: Tensor) -> Tensor:
        return self._clear_padding(rows.unflatten(0, self.shape))

    def attend(self, qkv: tuple[Tensor, ...], n_heads: int, dropout: float) -> Tensor:
        visible = None
        if self.padding is not None:
            # True means *keep* here. A sentence of pure padding sees itself, and is cleared later.
            visible = (~self.padding | self.padding.all(dim=1, keepdim=True))[:, None, None, :]
        return attend_sentences(qkv, self.shape, n_heads, dropout, visible)

    def _clear_padding(self, x: Tensor) -> Tensor:
        return x if self.padding is None else x.masked_fill(self.padding[..., None], 0.0)


class RealRows:
    """Only real tokens get a row. Sentences are sorted by length; equal ones attend in one call."""

    padded_rows = None

    def __init__(self, padding: Tensor) -> None:
        self.shape = padding.shape
        lengths, order = (~padding).sum(dim=1).sort(stable=True)
        sentence, token = (~padding[order]).nonzero(as_tuple=True)
        self.index = order[sentence] * padding.shape[1] + token
        distinct, counts = lengths.unique_consecutive(return_counts=True)
        groups = zip(counts.tolist(), distinct.tolist(), strict=True)
        self.groups = [(count, length) for count, length in groups if length]

    def pack(self, x: Tensor) -> Tensor:
        return x.flatten(0, 1).index_select(0, self.index)

    def unpack(self, rows: Tensor) -> Tensor:
        everything = rows.new_zeros(self.shape.numel(), rows.shape[1])
        return everything.index_copy_(0, self.index, rows).unflatten(0, self.shape)

    def attend(self, qkv: tuple[Tensor, ...], n_heads: int, dropout: float) -> Tensor:
        sizes = [count * length for count, length in self.groups]
        pieces = zip(*(rows.split(sizes) for rows in qkv), strict=True)
        return torch.cat(
            [
                attend_sentences(piece, shape, n_heads, dropout)
                for piece, shape in zip(pieces, self.groups, strict=True)
            ]
        )


Packing = AllRows | RealRows


def choose_packing(x: Tensor, padding: Tensor | None) -> Packing:
    """Skip the padding, unless the mask's values cannot be read or there is nothing to gain."""
    shape = (x.shape[0], x.shape[1])
    if padding is None or x.is_meta or torch.compiler.is_compiling():
        return AllRows(shape, padding)
    hidden = int(padding.sum())
    if hidden == 0:
        return AllRows(shape)
    return AllRows(shape, padding) if hidden == padding.numel() else RealRows(padding)
