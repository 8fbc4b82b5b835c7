"""The files that a command line names."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from encoder_lib.diagnose.files.decoding import decode
from encoder_lib.messages import text

LARGEST_FILE_MB = 5
LARGEST_NOTEBOOK_MB = 100
MOST_FILES = 2000
NOT_THE_READERS = ("__pycache__", "__MACOSX", "site-packages", "node_modules")
CLUTTER = ("Thumbs.db", "desktop.ini")


class CannotLoad(Exception):
    """Bad usage: there is no such file, class or function."""


def split_target(target: str) -> tuple[Path, str | None]:
    r"""`file.py:what` as its two halves. Either may hold colons, as `C:\file.py` does."""
    cuts = [(target[: cut.start()], target[cut.end() :]) for cut in re.finditer("[:：]+", target)]
    cuts.append((target, ""))
    there = [cut for cut in cuts if os.path.isfile(os.path.expanduser(cut[0]))]
    named = [cut for cut in cuts if is_code(cut[0])]
    path, what = (there or named or cuts[-1:])[0]
    what = re.sub(r"""^["'“‘](.*)["'”’]$""", r"\1", what.strip())  # quotes that the shell left
    return Path(os.path.expanduser(path)), what.strip() or None


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def is_code(name: str) -> bool:
    return name.lower().endswith((".py", ".ipynb"))


def check_file(path: Path) -> None:
    limit = LARGEST_NOTEBOOK_MB if is_notebook(path) else LARGEST_FILE_MB
    try:
        if not path.is_file():
            raise CannotLoad(text("examine-files.usage.no-file", path=path))
        if path.stat().st_size > limit * 10**6:
            raise CannotLoad(text("diagnose.usage.too-large", path=path, limit=limit))
        if "\0" in decode(path.read_bytes()):
            raise CannotLoad(text("diagnose.usage.not-source", path=path))
    except OSError as error:
        reason = error.strerror
        raise CannotLoad(text("diagnose.usage.unreadable", path=path, reason=reason)) from None


def files_in(folder: Path) -> list[Path]:
    """Every source file and notebook below `folder`, but for hidden ones and environments."""
    found: list[Path] = []
    for parent, _, names in _walk(folder):
        found += [parent / name for name in names if is_code(name)]
        if len(found) > MOST_FILES:
            raise CannotLoad(text("examine-files.usage.too-many", path=folder, most=MOST_FILES))
    if not found:
        raise CannotLoad(text("examine-files.usage.empty", path=folder))
    return sorted(found)


def others_in(folder: Path) -> list[Path]:
    """What else was handed in: other files, and folders in which nothing is to be seen."""
    found = []
    for parent, folders, names in _walk(folder):
        found += [parent / name for name in names if not is_code(name)]
        found += [parent / name for name in folders if (parent / name).is_symlink()]
        found += [parent] * (not folders and not names)
    return found


def _walk(folder: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if _is_the_readers(Path(parent, name))]
        seen = [name for name in names if not name.startswith(".") and name not in CLUTTER]
        yield Path(parent), folders, seen


def _is_the_readers(folder: Path) -> bool:
    environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return not (environment or folder.name.startswith(".") or folder.name in NOT_THE_READERS)
