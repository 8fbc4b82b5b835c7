"""Imports all of a reader's file, as Python would, however it was saved."""

import sys
from importlib import machinery, util
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from encoder_lib.diagnose.files.decoding import decode
from encoder_lib.diagnose.files.importing import search_folders
from encoder_lib.diagnose.files.sources import remembered
from encoder_lib.diagnose.problems import in_library

PACKAGE = "readers_code"


class Loader(machinery.SourceFileLoader):
    """Python's own loader takes only UTF-8, unless the file has a coding line."""

    def get_code(self, fullname: str) -> CodeType:
        source = remembered(self.path, decode(self.get_data(self.path)))
        return compile(source, self.path, "exec", dont_inherit=True)


def import_file(path: Path) -> ModuleType:
    """Run the file as a module that can import its neighbours. This changes `sys` for good."""
    path = path.resolve()
    finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (Loader, machinery.SOURCE_SUFFIXES),
    )

    def hook(folder: str) -> Any:
        if in_library(folder):
            raise ImportError("libraries keep Python's loader, and their compiled files")
        return finder(folder)

    sys.path_hooks.insert(0, hook)
    for folder in (Path.cwd(), path.parent):
        sys.path.insert(0, str(folder))
        sys.path_importer_cache.pop(str(folder), None)
    sys.path += map(str, search_folders(path))
    sys.argv = [str(path)]
    name, folders = PACKAGE, [path.parent]
    while (folders[0] / "__init__.py").exists() and folders[0] != folders[0].parent:
        folders.insert(0, folders[0].parent)
    for folder, inner in zip(folders, [*folders[1:], path], strict=True):
        package = sys.modules[name] = ModuleType(name)  # for `from ..neighbour import …`
        package.__path__ = [str(folder)]
        name += f".{inner.stem.replace('.', '_')}"
    loader = Loader(name, str(path))
    spec = machinery.ModuleSpec(name, loader, origin=str(path))
    spec.has_location = True
    module = sys.modules[name] = util.module_from_spec(spec)
    loader.exec_module(module)
    return module
