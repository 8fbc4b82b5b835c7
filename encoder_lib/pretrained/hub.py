"""A model's files: from a folder, the Hugging Face cache, or the hub, in that order."""

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from types import ModuleType

from encoder_lib.extras import require
from encoder_lib.messages import text
from encoder_lib.pretrained.pins import REVISIONS, matches

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DETR_MODEL = "facebook/detr-resnet-50"

CONFIG, WEIGHTS = "config.json", "model.safetensors"
TOKENIZER, PREPROCESSOR = "tokenizer.json", "preprocessor_config.json"

Source = str | os.PathLike[str]

#: Seconds for the hub's first sign of life, unless ENCODER_LIB_HUB_WAIT says otherwise.
FIRST_ANSWER = 6.0
#: Seconds for an answer about a file. A mirror may have to fetch that file itself first.
LATER_ANSWERS = 300.0
#: Seconds between tries at a file's content, while the server reports an error of its own.
PAUSES = (1, 2, 4, 8)

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


class ModelUnavailable(OSError):
    """A model's files are neither on this machine nor to be had from the hub."""


def fetch(source: Source, *files: str) -> Path:
    """A folder that holds `files` of the model `source`, which is a folder or a name on the hub."""
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"the model is {source!r}; it must be a name on the hub or a folder")
    folder = Path(source).expanduser()
    if source and os.path.isdir(folder):
        for file in files:
            if not (folder / file).is_file():
                raise ModelUnavailable(_lacks(source, file))
        return folder
    if not isinstance(source, str) or not _HUB_NAME.fullmatch(source) or os.path.exists(source):
        raise ModelUnavailable(text("pretrained.no_folder", source=source))

    hub = require("huggingface_hub", "models")
    try:
        paths = [_cached(hub, source, file) for file in files]
    except ValueError as error:  # the hub has further rules for names
        raise ModelUnavailable(text("pretrained.no_folder", source=source)) from error
    cached = {file: path for file, path in zip(files, paths, strict=True) if path}
    damaged = [file for file, path in cached.items() if not matches(source, file, path)]
    if all(paths) and not damaged:
        return cached[files[0]].parent

    for file in damaged:
        print(text("pretrained.mismatch", name=source, file=file), file=sys.stderr)
    if hub.constants.HF_HUB_OFFLINE:
        raise _unavailable(source, text("pretrained.offline"))
    if not _answers(hub, _patience()):
        raise _unavailable(source, text("pretrained.silent"))
    # Ask for the cached files too: a model that is not pinned may have moved on.
    return [_get(hub, source, file) for file in files][0].parent


def _cached(hub: ModuleType, name: str, file: str) -> Path | None:
    path = hub.try_to_load_from_cache(name, file, revision=REVISIONS.get(name))
    return Path(path) if isinstance(path, str) else None


def _get(hub: ModuleType, name: str, file: str) -> Path:
    try:
        url = hub.hf_hub_url(name, file, revision=REVISIONS.get(name))
        about = hub.get_hf_file_metadata(url, timeout=LATER_ANSWERS, retry_on_errors=True)
        if (about.size or 0) >= 1e6 and not _cached(hub, name, file):
            notice = text(
                "pretrained.downloading", name=name, file=file, megabytes=about.size / 1e6
            )
            print(notice, file=sys.stderr)
        for _ in range(2):  # the first may be a damaged copy from the cache
            path = _download(hub, name, file)
            if matches(name, file, path, about.etag or ""):
                return path
            path.resolve().unlink()  # with the link alone gone, the cache would link to it again
            path.unlink(missing_ok=True)
    except Exception as error:  # the HTTP client's errors share no base with the hub's or the OS's
        status = _status(error)
        if status in (401, 403, 404):
            raise ModelUnavailable(
                text("pretrained.refused", lacks=_lacks(name, file), status=status)
            ) from error
        cause = f"HTTP {status}" if status else f"{type(error).__name__}: {error}"
        raise _unavailable(name, text("pretrained.failed", file=file, cause=cause)) from error
    raise _unavailable(name, text("pretrained.wrong_content", file=file))


def _download(hub: ModuleType, name: str, file: str, pauses: tuple[int, ...] = PAUSES) -> Path:
    """`hf_hub_download` locks, resumes and retries, but not when its GET meets a 5xx."""
    try:
        revision = REVISIONS.get(name)
        return Path(hub.hf_hub_download(name, file, revision=revision, etag_timeout=LATER_ANSWERS))
    except hub.errors.HfHubHTTPError as error:
        if _status(error) < 500 or not pauses:
            raise
    time.sleep(pauses[0])
    return _download(hub, name, file, pauses[1:])


def _answers(hub: ModuleType, seconds: float) -> bool:
    """Whether anything speaks HTTP at the hub's address. If not, the retries would take minutes."""
    answered = Event()

    def knock() -> None:
        with suppress(Exception):
            hub.get_session().head(hub.constants.ENDPOINT, timeout=seconds, follow_redirects=False)
            answered.set()

    # A thread, because no socket timeout covers a name lookup that hangs.
    thread = Thread(target=knock, daemon=True)
    thread.start()
    thread.join(seconds)
    return answered.is_set()


def _patience() -> float:
    given = os.environ.get("ENCODER_LIB_HUB_WAIT") or FIRST_ANSWER
    with suppress(ValueError):
        if 0 < float(given) <= 3600:
            return float(given)
    raise ValueError(text("pretrained.bad_wait", given=given))


def _status(error: Exception) -> int:
    return getattr(getattr(error, "response", None), "status_code", 0)


def _unavailable(name: str, reason: str) -> ModelUnavailable:
    return ModelUnavailable(text("pretrained.unavailable", name=name, reason=reason))


def _lacks(source: Source, file: str) -> str:
    key = "pretrained.lacks_weights" if file == WEIGHTS else "pretrained.lacks"
    return text(key, source=source, file=file)
