"""Decides whether what a run made may be used again: only if nothing that it used has changed."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from encoder_lib.messages import read_folder

RECORDER = Path(__file__).with_name("recorder")


def files_in(*folders: Path) -> list[Path]:
    found = (file for folder in folders for file in folder.rglob("*"))
    return sorted(file for file in found if file.is_file() and "__pycache__" not in file.parts)


def digest(files: Iterable[Path], root: Path, *more: object) -> str:
    content = hashlib.sha256(repr(more).encode())
    for file in files:
        content.update(f"\0{file.relative_to(root).as_posix()}\0".encode() + file.read_bytes())
    return content.hexdigest()[:16]


class Project:
    """The project's code and messages, as they are when a build starts."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.started = self._times()
        self.messages = read_folder(self.root / "encoder_lib" / "messages")
        self.everything = digest(self.started, self.root)

    def _times(self) -> dict[Path, int]:
        files = files_in(self.root / "encoder_lib", self.root / "booktools")
        return {file: file.stat().st_mtime_ns for file in files}

    def surroundings(self) -> str:
        """A digest of what any run may depend on, though the recorder cannot see it used."""
        from encoder_lib.devices import choose_device, device_name  # imports torch

        # Compiled code opens a file of data unseen.
        data = [f for f in files_in(self.root / "encoder_lib") if f.suffix not in (".py", ".toml")]
        return digest(
            [*data, *files_in(self.root / "booktools" / "reuse")],
            self.root,
            sys.version,
            sorted({f"{package.name} {package.version}" for package in distributions()}),
            sorted(item for item in os.environ.items() if item[0].startswith("ENCODER_")),
            device_name(choose_device()),
        )

    def state(self, kind: str, *what: str) -> object:
        """What a use that the recorder logged would find now."""
        if kind == "message":
            key, language = what
            return self.messages.get(key, {}).get(language)
        if kind == "everything":
            return self.everything
        path = self.root / what[0]
        if kind == "folder":
            return sorted(set(os.listdir(path)) - {"__pycache__"}) if path.is_dir() else None
        return digest([path], self.root) if path.is_file() else None

    def keep(self, log: Path, record: Path) -> None:
        """Turn a run's log into its record, unless a file was saved since the build started."""
        uses = map(json.loads, sorted(set(log.read_text(encoding="ascii").splitlines())))
        states = [[use, self.state(*use)] for use in uses]
        if self._times() == self.started:
            record.parent.mkdir(parents=True, exist_ok=True)
            log.write_text(json.dumps(states), encoding="ascii")
            log.replace(record)

    def matches(self, record: Path) -> bool:
        """Whether a run has a record, and all that it used is as it was. If not, it has no more."""
        if record.is_file():
            states = json.loads(record.read_text(encoding="ascii"))
            if all(self.state(*use) == state for use, state in states):
                return True
            record.unlink()
        return False
