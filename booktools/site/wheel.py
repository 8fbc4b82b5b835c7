"""The site carries the library as a wheel, under a version that names its exact contents."""

import shutil
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from booktools.editions import read
from booktools.reuse import digest, files_in
from booktools.site.pages import makes_shared_files, write

FOLDER = "wheels"  # in the site


def contents(root: Path) -> list[Path]:
    described = [root / name for name in ("pyproject.toml", "README.md", "LICENSE")]
    return described + files_in(root / "encoder_lib")


@cache
def version(root: Path) -> str:
    """Such as 0.1.0+h12ab. PyPI admits no version with a +, so pip cannot take a stranger's."""
    release = tomllib.loads(read(root / "pyproject.toml"))["project"]["version"]
    return f"{release}+h{digest(contents(root), root)[:10]}"


def file_name(root: Path) -> str:
    return f"encoder_lib-{version(root)}-py3-none-any.whl"


def build(root: Path, folder: Path) -> None:
    """From a copy, as setuptools leaves files behind, and would pack them again next time."""
    with TemporaryDirectory() as copy:
        for file in contents(root):
            (target := Path(copy, file.relative_to(root))).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)
        tag = version(root).partition("+")[2]
        write(Path(copy, "setup.cfg"), f"[egg_info]\ntag_build = +{tag}\n")
        code = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
        command = [sys.executable, "-c", code, str(folder)]
        run = subprocess.run(command, cwd=copy, capture_output=True, text=True)
    if run.returncode:
        raise ExtensionError(f"the wheel could not be built:\n{run.stderr}")


def add_to_site(app: Sphinx, exception: Exception | None) -> None:
    if exception or not makes_shared_files(app.config):
        return
    root, folder = Path(app.srcdir), Path(app.outdir, FOLDER)
    shutil.rmtree(folder, ignore_errors=True)
    build(root, folder)
    name = file_name(root)
    write(folder / "index.html", f'<!DOCTYPE html>\n<a href="{name}">{name}</a>\n')  # for pip


def setup(app: Sphinx) -> None:
    app.connect("build-finished", add_to_site)
