"""DETR, with our `Encoder` between its backbone and its decoder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from encoder_lib.devices import choose_device, full_precision
from encoder_lib.model import validate
from encoder_lib.model.grid import encode_grid
from encoder_lib.pretrained import checkpoint, detr_checkpoint
from encoder_lib.pretrained.hub import CONFIG, DETR_MODEL, PREPROCESSOR, WEIGHTS, Source, fetch
from encoder_lib.pretrained.photos import Photo, Point, check_point, read_photo, resize

MAX_SIZE = 1600


@dataclass(frozen=True)
class PhotoTokens:
    """A batch of photographs as the encoder reads it. The tokens are the cells, row by row."""

    x: Tensor  #: (batch, tokens, d_model)
    padding: Tensor  #: (batch, tokens), True at padding
    position: Tensor  #: (batch, tokens, d_model)
    grid: tuple[int, int]  #: (rows, columns) of the whole batch, padding included
    sizes: list[tuple[int, int]]  #: each photograph's (width, height) before it was scaled
    filled: list[tuple[float, float]]  #: how much of the grid's width and height each one fills

    def to(self, device: torch.device | str) -> "PhotoTokens":
        x, padding, position = (t.to(device) for t in (self.x, self.padding, self.position))
        return replace(self, x=x, padding=padding, position=position)

    def cells(self, photo: int = 0) -> tuple[int, int]:
        """(rows, columns) of one photograph's own cells, which lie at the top left of the grid."""
        if validate.whole_number("photo", photo, least=0) >= len(self.sizes):
            raise ValueError(f"photo is {photo}; the batch holds {len(self.sizes)}, counted from 0")
        real = ~self.padding[photo].view(self.grid)
        return int(real[:, 0].sum()), int(real[0].sum())

    def token_at(self, point: Point, photo: int = 0) -> int:
        """The token under `point`, which is (x, y) in the photograph's pixels from its top left."""
        (rows, columns), (width, height) = self.cells(photo), self.sizes[photo]
        check_point(point, (width, height))
        (x, y), (across, down) = point, self.filled[photo]
        row, column = int(y / height * down * self.grid[0]), int(x / width * across * self.grid[1])
        return min(row, rows - 1) * self.grid[1] + min(column, columns - 1)


class Detection(NamedTuple):
    label: str
    score: float
    #: Left, top, right and bottom, in the photograph's own pixels.
    box: tuple[float, ...]


class Detr(nn.Module):
    """Our `encoder`, and transformers' backbone and decoder. The weights are frozen, in eval mode.

    `photos` is one photograph or a list of them: files, Pillow images or NumPy arrays. Each is
    scaled so that its shorter side is `size` pixels (by default the checkpoint's, 800), or less
    if the longer side would pass the checkpoint's limit (1333 at 800).
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.preparation = detr_checkpoint.read_preparation(
            checkpoint.read_settings(folder / PREPROCESSOR)
        )
        self._detector, self.encoder = detr_checkpoint.read_model(
            checkpoint.read_settings(folder / CONFIG), checkpoint.read_weights(folder / WEIGHTS)
        )
        self.eval()

    def pixels(
        self, photos: "Photo | Sequence[Photo]", size: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """The backbone's input, (batch, 3, height, width), and where in it the padding is."""
        wanted = self.preparation
        size = wanted.shortest if size is None else validate.whole_number("size", size, least=32)
        validate.real_number("size", size, high=MAX_SIZE)
        images = [resize(image, size, wanted.longest_for(size)) for image in _read_all(photos)]
        height, width = max(i.height for i in images), max(i.width for i in images)
        pixels = torch.zeros(len(images), height, width, 3)
        padding = torch.ones(len(images), height, width, dtype=torch.bool)
        for i, image in enumerate(images):
            colours = (np.asarray(image) / 255 - wanted.mean) / wanted.std
            pixels[i, : image.height, : image.width] = torch.from_numpy(colours)
            padding[i, : image.height, : image.width] = False
        pixels = pixels.permute(0, 3, 1, 2).to(next(self.encoder.parameters()))
        return pixels, padding.to(pixels.device)

    def embed(self, photos: "Photo | Sequence[Photo]", size: int | None = None) -> PhotoTokens:
        """Run the backbone: the tokens, the padding and the 2-D positions."""
        images = _read_all(photos)
        pixels, pixel_padding = self.pixels(images, size)
        with full_precision():
            features, real = self._detector.model.backbone(pixels, ~pixel_padding)[-1]
            x = self._detector.model.input_projection(features)  # (batch, d_model, rows, columns)
        position = encode_grid(~real.cpu(), x.shape[1]).to(x.dtype)  # some GPUs have no float64
        return PhotoTokens(
            x=x.flatten(2).transpose(1, 2),
            padding=~real.flatten(1),
            position=position.flatten(1, 2).to(x.device),
            grid=(x.shape[2], x.shape[3]),
            sizes=[image.size for image in images],
            filled=[(_share(one[0]), _share(one[:, 0])) for one in ~pixel_padding],
        )

    def forward(self, tokens: PhotoTokens) -> Tensor:
        """Our encoder's output, (batch, tokens, d_model)."""
        _check_tokens(tokens)
        return self.encoder(tokens.x, padding=tokens.padding, position=tokens.position)

    def attention(self, tokens: PhotoTokens, points: Sequence[Point], photo: int = 0) -> Tensor:
        """What each (x, y) of `points` attends to: (points, layers, heads, rows, columns).

        The cells are those of photograph number `photo` of the batch, and each map sums to 1.
        """
        _check_tokens(tokens)
        queries = [tokens.token_at(point, photo) for point in points]
        padding, maps = tokens.padding[photo], []

        def keep(weights: Tensor | None = None, **others: Tensor) -> None:
            if weights is not None:  # a whole trace of 1,000 tokens would take 600 MB
                maps.append(weights[:, queries][..., ~padding].transpose(0, 1))

        x = tokens.x[photo]
        for block in self.encoder.layers:
            x = block(x, blocked=padding, position=tokens.position[photo], keep=keep)
        return torch.stack(maps, dim=1).unflatten(-1, tokens.cells(photo))

    def decode(self, tokens: PhotoTokens) -> tuple[Tensor, Tensor]:
        """Run our encoder, then DETR's decoder: the logits and the box of every object query."""
        detector = self._detector
        queries = detector.model.query_position_embeddings.weight.expand(len(tokens.x), -1, -1)
        objects = detector.model.decoder(
            inputs_embeds=torch.zeros_like(queries),
            object_queries_position_embeddings=queries,
            encoder_hidden_states=self(tokens),
            encoder_attention_mask=~tokens.padding,
            spatial_position_embeddings=tokens.position,
        ).last_hidden_state
        return detector.class_labels_classifier(objects), detector.bbox_predictor(objects).sigmoid()

    def detect(self, tokens: PhotoTokens, threshold: float = 0.9) -> list[list[Detection]]:
        """For each photograph, the objects whose score is above `threshold`, the surest first."""
        _check_tokens(tokens)
        validate.real_number("threshold", threshold, low=0, high=1)
        logits, boxes = self.decode(tokens)
        scores, classes = logits.softmax(dim=-1)[..., :-1].max(dim=-1)  # the last is "no object"
        centre, half = boxes[..., :2], boxes[..., 2:] / 2  # as fractions of the photograph
        corners = torch.cat([centre - half, centre + half], dim=-1)
        corners = corners * corners.new_tensor(tokens.sizes).repeat(1, 2)[:, None]
        labels = self._detector.config.id2label
        return [
            [
                Detection(labels[number], score, tuple(box))
                for score, number, box in sorted(zip(*photo, strict=True), reverse=True)
                if score > threshold
            ]
            for photo in zip(scores.tolist(), classes.tolist(), corners.tolist(), strict=True)
        ]

    def reference(self) -> Any:
        """transformers' `DetrForObjectDetection`, with its own encoder and positions."""
        return self._detector


def load_detr(name_or_folder: Source = DETR_MODEL, *, device: str | torch.device = "cpu") -> Detr:
    """Load a DETR detector with a ResNet backbone, and put its encoder's weights into ours.

    Raises `ModelUnavailable` if its files cannot be had, and `ValueError`, naming the cause, if
    our encoder would not reproduce it. Only safetensors are read, and no code of the model's runs.
    `device` may be "auto", for the accelerator if there is one.
    """
    device = choose_device(device)
    # Refuse a model before its weights are downloaded.
    detr_checkpoint.read_config(checkpoint.read_settings(fetch(name_or_folder, CONFIG) / CONFIG))
    return Detr(fetch(name_or_folder, CONFIG, PREPROCESSOR, WEIGHTS)).to(device)


def _read_all(photos: "Photo | Sequence[Photo]") -> list[Any]:
    if isinstance(photos, str | bytes) or not isinstance(photos, Sequence):
        return [read_photo(photos)]
    if not photos:
        raise ValueError("photos is empty; it must hold at least one photograph")
    return [read_photo(photo) for photo in photos]


def _share(line: Tensor) -> float:
    return int(line.sum()) / len(line)


def _check_tokens(tokens: object) -> None:
    if not isinstance(tokens, PhotoTokens):
        raise TypeError(
            f"tokens is of type {type(tokens).__name__}; it must be the result of embed(photos)"
        )
