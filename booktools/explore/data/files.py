"""The format of the explorer's files. `web/explore/engine/files.js` reads it."""

import hashlib
import json
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from torch import Tensor

GZIP = 16 + zlib.MAX_WBITS


class File(TypedDict):
    name: str
    bytes: int


def save(folder: Path, stem: str, content: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> File:
    """Write `content` with gzip, under a name that changes when it does."""
    compressor = zlib.compressobj(wbits=GZIP, strategy=strategy)
    packed = compressor.compress(content) + compressor.flush()
    name = f"{stem}.{hashlib.sha256(packed).hexdigest()[:10]}.gzip"
    return {"name": name, "bytes": (folder / name).write_bytes(packed)}


def save_tensors(
    folder: Path, stem: str, tensors: Mapping[str, Tensor], step: float, **notes: Any
) -> File:
    """The length of a JSON header, that header, and the numbers of all tensors, in order.

    Each number is rounded to a multiple of `step`. The multiples 0, −1, 1, −2, … are stored as
    0, 1, 2, 3, …: first the lowest byte of every number, then the next. So the high bytes, which
    are mostly zero, cost almost nothing.
    """
    numbers = np.concatenate([tensor.numpy().ravel() for tensor in tensors.values()])
    if not np.abs(numbers).max() < 2**30 * step:
        raise ValueError(f"{stem} holds a number that is too large to store, or NaN")
    whole = np.rint(numbers / step).astype("<i4")
    codes = (whole << 1) ^ (whole >> 31)
    width = (int(codes.max()).bit_length() + 7) // 8
    planes = codes.view(np.uint8).reshape(-1, 4)[:, :width].T.tobytes()
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    header = json.dumps({"step": step, "shapes": shapes, "notes": notes}).encode()
    # Bytes of numbers repeat only in runs, and looking for no more is several times as quick.
    return save(folder, stem, struct.pack("<I", len(header)) + header + planes, zlib.Z_RLE)
