"""Draw what a trained encoder attends to, in a sentence or from a point of a photograph.

  encoder-lib attend "The animal didn't cross the street because it was too tired."
  encoder-lib attend photo.jpg --at 320,240

Each panel is one layer, averaged over its heads. --layer draws that layer's heads one by one,
and --head draws that head in every layer. The first run downloads the model: MiniLM (91 MB) for
a sentence, DETR (167 MB) for a photograph. Set HF_ENDPOINT to use a mirror.

Limits: as many tokens as the model has positions (512 for MiniLM), 150 megapixels, 6 points.
"""

import argparse
import io
import itertools
import math
import os
import re
import shutil
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from encoder_lib.commands import UsageError, add_device
from encoder_lib.extras import require
from encoder_lib.messages import text

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from torch import Tensor

MAX_POINTS = 6
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_PHOTO_ENDING = re.compile(
    r"\S\.(jpe?g|jfif|jp2|png|webp|avif|tiff?|bmp|gif|p[pg]m|hei[cf]|dng|svg)\s*$", re.IGNORECASE
)
#: As "Open the file a.png": a capital, then small letters, and no digit or slash before the name.
_SENTENCE = re.compile(r"[A-Z][^\s\d/\\]* [a-z][^\d/\\]* \S+\s*")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="SENTENCE_OR_PHOTO", help="text in quotes, or a file")
    parser.add_argument(
        "--at",
        action="append",
        default=[],
        metavar="X,Y",
        help="a point of the photograph, in pixels from its top left; may be repeated",
    )
    parser.add_argument("--layer", type=int, help="draw only this layer, counted from 0")
    parser.add_argument("--head", type=int, help="draw only this head, counted from 0")
    parser.add_argument("--model", help="another model: its name on the hub, or its folder")
    add_device(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="a .png, .svg, .pdf or .jpg (default: attention.png, numbered if that exists)",
    )
    parser.add_argument("--force", action="store_true", help="let -o replace an existing file")


def run(arguments: argparse.Namespace) -> int:
    require("matplotlib", "models")  # name the one extra that brings all the rest
    try:
        output = _choose_output(arguments)
        figure = _draw_photo(arguments) if _is_photo(arguments) else _draw_sentence(arguments)
        picture = _render(figure, output.suffix[1:].lower())
        _write(output, picture, replace=bool(arguments.force and arguments.output))
    except (OSError, TypeError, ValueError) as error:  # the library's ways to refuse an input
        raise UsageError(error) from error
    print(text("attend.wrote", path=output))
    return 0


def _is_photo(arguments: argparse.Namespace) -> bool:
    """Whether the input is a file. One that only looks like a path is refused, not drawn."""
    given, path = arguments.input, os.path.expanduser(arguments.input)
    if arguments.at or os.path.isfile(path):
        return True
    folder, name = os.path.split(path)
    named = _PHOTO_ENDING.search(given)
    if (named and not _SENTENCE.fullmatch(given)) or (os.path.isdir(folder) and " " not in name):
        raise UsageError(text("attend.no-file", path=given))
    if named:
        print(text("attend.as-sentence", path=given), file=sys.stderr)
    return False


def _write(output: Path, picture: bytes, *, replace: bool) -> None:
    """The picture takes its name only once it is whole, so a failure leaves all as it was."""
    target = Path(os.path.realpath(output))  # through a link, as an ordinary write goes
    try:
        with TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(picture)
            target.touch(exist_ok=replace)
            shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise UsageError(text("attend.not-written", path=output, cause=error.strerror)) from error


def _choose_output(arguments: argparse.Namespace) -> Path:
    if arguments.output is None:
        numbered = (f"attention-{number}.png" for number in itertools.count(2))
        names = itertools.chain(["attention.png"], numbered)
        return Path(next(name for name in names if not os.path.lexists(name)))
    path = Path(arguments.output).expanduser()
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise UsageError(text("attend.suffix", path=path, suffixes=", ".join(_SUFFIXES)))
    if not path.parent.is_dir():
        raise UsageError(text("attend.no-folder", folder=path.parent))
    photo = os.path.expanduser(arguments.input)
    if path.exists() and os.path.isfile(photo) and path.samefile(photo):
        raise UsageError(text("attend.is-input", path=path))
    if os.path.lexists(path) and not arguments.force:
        raise UsageError(text("attend.exists", path=path))
    return path


def _draw_sentence(arguments: argparse.Namespace) -> "Figure":
    from encoder_lib.figures.attend import token_maps
    from encoder_lib.pretrained.hub import TEXT_MODEL
    from encoder_lib.pretrained.text import UNKNOWN, check_text, load_text_encoder

    check_text(arguments.input)
    name = arguments.model or TEXT_MODEL
    model = load_text_encoder(name, device=arguments.device)
    panels = _panels(model.attention(arguments.input).cpu(), arguments)
    if count := sum(token in UNKNOWN for token in model.tokens(arguments.input)):
        advice = "" if arguments.model else text("attend.multilingual", name=MULTILINGUAL_MODEL)
        print(text("attend.unknown", count=count, advice=advice), file=sys.stderr)
    return token_maps(model.labels(arguments.input), panels, _title(name, arguments))


def _draw_photo(arguments: argparse.Namespace) -> "Figure":
    points = [_point(given) for given in arguments.at]
    if len(points) > MAX_POINTS:
        raise UsageError(text("attend.many-points", count=len(points), limit=MAX_POINTS))

    import torch

    from encoder_lib.figures.attend import photo_maps
    from encoder_lib.pretrained.detr import load_detr
    from encoder_lib.pretrained.hub import DETR_MODEL
    from encoder_lib.pretrained.photos import check_point, read_photo

    photo = read_photo(os.path.expanduser(arguments.input))
    if not points:
        raise UsageError(text("attend.no-point", x=photo.width // 2, y=photo.height // 2))
    for point in points:
        check_point(point, photo.size)
    name = arguments.model or DETR_MODEL
    model = load_detr(name, device=arguments.device)
    weights = model.attention(model.embed(photo), points).cpu()
    panels = _panels(weights.movedim(0, 2), arguments)
    maps = torch.stack(list(panels.values()), dim=1)
    title, width = _title(name, arguments), max(9, 2.5 * len(points))
    return photo_maps(photo, points, maps, list(panels), title=title, width=width)


def _point(given: str) -> tuple[float, float]:
    try:
        x, y = map(float, re.split("[,，]", given))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise UsageError(text("attend.bad-point", given=given))
    return x, y


def _panels(weights: "Tensor", arguments: argparse.Namespace) -> dict[str, "Tensor"]:
    """What to draw of `weights`, which is (layers, heads, …), by title."""
    layer, head = arguments.layer, arguments.head
    for name, chosen, count in (("layer", layer, len(weights)), ("head", head, weights.shape[1])):
        if chosen is not None and not 0 <= chosen < count:
            raise UsageError(text("attend.out-of-range", name=name, chosen=chosen, last=count - 1))
    if layer is None and head is None:
        return {text("attend.layer", layer=i): w.mean(dim=0) for i, w in enumerate(weights)}
    return {
        text("attend.layer-head", layer=i, head=j): weights[i, j]
        for i, j in itertools.product(*map(range, weights.shape[:2]))
        if layer in (None, i) and head in (None, j)
    }


def _title(model: str, arguments: argparse.Namespace) -> str:
    name, averaged = Path(model).name, arguments.layer is None and arguments.head is None
    return text("attend.averaged", model=name) if averaged else name


def _render(figure: "Figure", format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(record=True, action="always") as caught:
        figure.savefig(buffer, format=format, dpi=130, bbox_inches="tight")
    if any("missing from font" in str(warning.message) for warning in caught):
        print(text("attend.no-glyph"), file=sys.stderr)
    return buffer.getvalue()
