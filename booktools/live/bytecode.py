"""Run inside Pyodide by the build: repack the archives in /archives so that they load quickly.

Compiling SymPy would take most of a first run's time, so the modules that a start imports become
bytecode. The rest stay source, which is smaller. Tests and type stubs are left out.
"""

import importlib.util
import marshal
import re
import shutil
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile, ZipInfo

UNUSED = re.compile(r"(^|/)(tests|benchmarks|include|f2py|[^/]+\.data)/|\.(pyi|pxd|a)$|_tests\.")
#: What the runtime, the proof kit and the checker import, at once or in their first calls.
IMPORTED = (
    "concurrent.futures dataclasses encodings.cp437 encodings.utf_8_sig html importlib.metadata "
    "importlib.readers importlib.resources json pprint tomllib unittest.mock zipfile "
    "numpy numpy.ma numpy.random "
    "sympy sympy.assumptions.wrapper sympy.physics.units sympy.sets.setexpr sympy.tensor.tensor"
)
HEADER = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)  # no source to check


def repack(archive: Path, home: str, loaded: set[str]) -> None:
    """Uncompressed, as gzip does better on the whole. `home` is where tracebacks say it lies."""
    with ZipFile(archive) as old:
        files = {name: old.read(name) for name in old.namelist() if not UNUSED.search(name)}
    with ZipFile(archive, "w") as new:
        for name, content in files.items():
            if name in loaded:
                code = compile(content, f"{home}/{name}", "exec", dont_inherit=True)
                name, content = f"{name}c", HEADER + marshal.dumps(code)
            new.writestr(ZipInfo(name), content)


def main() -> None:
    archives, packages = sorted(Path("/archives").iterdir()), sysconfig.get_path("purelib")
    for wheel in (archive for archive in archives if archive.suffix == ".whl"):
        shutil.unpack_archive(wheel, packages, "zip")
    for module in IMPORTED.split():
        importlib.import_module(module)
    files = (getattr(module, "__file__", None) or "" for module in sys.modules.values())
    loaded = {re.split(r"\.zip/|site-packages/", file)[-1] for file in files if file[-3:] == ".py"}
    for archive in archives:
        home = packages if archive.suffix == ".whl" else sysconfig.get_path("stdlib")
        repack(archive, home, loaded)


if __name__ == "__main__":
    main()
