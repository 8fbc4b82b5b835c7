"""Import the model with a bug in it, or with a record of the lines that run. No file changes."""

import ast
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from booktools.editions import read
from booktools.mutants.bugs import Bug

PACKAGE = "encoder_lib.model."

Line = tuple[str, int]
#: Gives the tree to import for a file of the model, or None for the file as it is.
Rewrite = Callable[[Path], ast.Module | None]


@cache
def compiled(path: Path) -> CodeType:
    """Filled before the fork, this spares each trial the compiling, even with no __pycache__."""
    return compile(read(path), path, "exec")


def plant(bug: Bug) -> None:
    _install(lambda path: ast.parse(bug.source) if path.stem == bug.file else None, set())


def watch() -> set[Line]:
    """From now on, each statement of the model's functions adds its line to the set returned.

    `sys.settrace` would slow the proofs down, and miss the threads that they run on.
    """
    ran: set[Line] = set()
    _install(_with_marks, ran)
    return ran


def _with_marks(path: Path) -> ast.Module:
    file, tree = path.stem, ast.parse(read(path))
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    for node in {inner for function in functions for inner in ast.walk(function)}:
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list):
                marks = [ast.parse(f"_ran.add(({file!r}, {one.lineno}))").body[0] for one in block]
                block[:] = [one for pair in zip(marks, block, strict=True) for one in pair]
    return tree


def _install(rewrite: Rewrite, ran: set[Line]) -> None:
    if any(name.startswith(PACKAGE) for name in sys.modules):
        raise RuntimeError("the model is imported already, so it can no longer be changed")

    class Loader(SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType | None:
            path = Path(self.path)
            tree = rewrite(path) if fullname.startswith(PACKAGE) else None
            return compile(tree, path, "exec") if tree else compiled(path)

        def exec_module(self, module: ModuleType) -> None:
            vars(module)["_ran"] = ran
            super().exec_module(module)

    class Finder:
        def find_spec(
            self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
        ) -> ModuleSpec | None:
            spec = PathFinder.find_spec(name, path) if name.startswith("encoder_lib.") else None
            if spec and spec.origin:
                spec.loader = Loader(name, spec.origin)
            return spec

    sys.meta_path.insert(0, Finder())
