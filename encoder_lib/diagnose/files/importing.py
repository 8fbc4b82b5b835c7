"""Finds and loads the modules that a reader's file imports.

The reader's modules get an `__import__` of their own and are known by their paths. So `sys.path`
is left alone, and a `utils.py` or a `torch.py` clashes with nothing.
"""

import ast
import builtins
import itertools
import sys
from collections.abc import Container, Sequence
from contextlib import suppress
from importlib import util
from pathlib import Path
from types import ModuleType
from typing import Any

from encoder_lib.diagnose.files import sources
from encoder_lib.diagnose.files.names import Names
from encoder_lib.diagnose.files.reasons import NotLoaded, reason, reason_for
from encoder_lib.diagnose.files.sieve import Sieve
from encoder_lib.diagnose.problems import Problem, in_library, line_at

ROOT_MARKS = (".git", "pyproject.toml", "setup.py")
LEVELS_WITHOUT_A_ROOT = 2
_numbers = itertools.count()


class Project:
    """One file and what it imports. `refusals` grows whenever code uses what was not loaded."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.modules: dict[Path, ModuleType] = {}
        self.refusals: list[Problem] = []
        self.added: list[Path] = []
        self.classes: dict[str, set[str]] = {}

    def load(self, path: Path | None = None) -> ModuleType:
        """The module of a file or of a package's folder."""
        path = path or self.path
        file = path / "__init__.py" if path.is_dir() else path
        if file in self.modules:
            return self.modules[file]
        return self.load_part(file, list(sources.read(file)) if file.is_file() else [])

    def load_part(
        self,
        file: Path,
        trees: Sequence[tuple[str, ast.Module | SyntaxError]],
        trusted: Container[tuple[str, int]] = (),
    ) -> ModuleType:
        """A module of only these statements of a file."""
        module = self.modules[file] = ModuleType(f"readers_code_{next(_numbers)}")
        sys.modules[module.__name__] = module
        imports = Imports(self, file)
        names = Names(vars(module), self.refusals)
        names["__import__"] = imports
        stem = file.parent.stem if file.name == "__init__.py" else file.stem

        def attribute(name: str) -> Any:
            if names.knows(name):
                return names[name]
            if file.name == "__init__.py" and (inner := _at(file.parent, [name])):
                return self.load(inner)
            raise AttributeError(f"module {stem!r} has no attribute {name!r}")

        vars(module).update(__file__=str(file), __builtins__=names, __getattr__=attribute)
        sieve = Sieve(module, names, imports, main=file == self.path)
        sieve.trusted = trusted
        for name, tree in trees:
            sieve.run(name, tree)
        if file == self.path:
            self.classes = sieve.classes
        return module


class Imports:
    """The `__import__` of one of the reader's files."""

    def __init__(self, project: Project, file: Path) -> None:
        self.project, self.file = project, file
        self.folders = [*search_folders(file), *search_folders(project.path)]

    def __call__(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        try:
            if path := self.find(name, level):
                for _ in range(0 if fromlist else name.count(".")):
                    path = path.parent
                return self.project.load(path)
            if level:
                raise ModuleNotFoundError(name="." * level + name)
            return builtins.__import__(name, fromlist=fromlist or ())
        except ModuleNotFoundError as error:
            caller = sys._getframe(1)
            line = line_at(caller.f_code.co_filename, caller.f_lineno)
            self.project.refusals.append(reason("package", line, package=error.name or name))
            raise

    def load(self, name: str, level: int) -> ModuleType:
        try:
            return self.project.load(self.find(name, level))
        except (SyntaxError, OSError) as error:
            raise NotLoaded(reason_for(error, "statement")) from None

    def add_folder(self, folder: str) -> None:
        self.project.added.append((self.file.parent / folder).resolve())

    def is_basic(self, name: str) -> bool:
        """Whether the name means a library even if the reader has a file of that name."""
        return name.partition(".")[0] in (*sys.stdlib_module_names, "torch", "numpy", "encoder_lib")

    def find(self, name: str, level: int) -> Path | None:
        """The reader's file or folder of that name, or None if it must be a library's."""
        parts = name.split(".") if name else []
        if level:
            return _at(self.file.parents[min(level, len(self.file.parents)) - 1], parts)
        if self.is_basic(name):
            return None
        named_after = [above.parent for above in self.file.parents if above.name == parts[0]]
        folders = [*self.folders, *self.project.added, *named_after]
        places = [(folder, path) for folder in folders if (path := _at(folder, parts))]
        for folder, path in sorted(places, key=lambda place: _is_bare_folder(place[1])):
            beside = folder == self.file.parent and not (folder / "__init__.py").exists()
            surely = (beside and not _is_bare_folder(path)) or folder in named_after
            if path != self.file and (surely or not _is_installed(parts[0])):
                return path
        return None


def search_folders(file: Path) -> list[Path]:
    """The file's folder, and those above it as far as its repository's root."""
    above = list(file.parents)
    for count, folder in enumerate(above, 1):
        if any((folder / mark).exists() for mark in ROOT_MARKS):
            return [*above[:count], folder / "src"]
    packages = len(list(itertools.takewhile(lambda each: (each / "__init__.py").exists(), above)))
    return [*above[: max(packages, LEVELS_WITHOUT_A_ROOT) + 1], Path.cwd()]


def _at(folder: Path, parts: list[str]) -> Path | None:
    path = folder.joinpath(*parts)
    with suppress(OSError):
        if parts and not (path / "__init__.py").is_file() and Path(f"{path}.py").is_file():
            return Path(f"{path}.py")
        if path.is_dir():
            return path
    return None


def _is_bare_folder(path: Path) -> bool:
    return path.is_dir() and not (path / "__init__.py").exists()


def _is_installed(name: str) -> bool:
    try:
        spec = util.find_spec(name)
    except (ImportError, ValueError):
        return False
    return bool(spec and spec.origin and in_library(spec.origin))
