"""Run ruff on the chapters' code cells, through their conversion to .ipynb."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import jupytext

from booktools.cells import with_code
from booktools.editions import ROOT, sources


def lint(pages: Sequence[Path]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        for page in pages:
            notebook = Path(folder, f"{page.parent.name}-{page.stem}.ipynb")
            jupytext.write(jupytext.reads(with_code(page), "md:myst"), notebook)
        options = ["--config", str(ROOT / "pyproject.toml"), "--no-cache", "."]
        results = [
            subprocess.run([sys.executable, "-m", "ruff", *command, *options], cwd=folder)
            for command in (["check"], ["format", "--diff"])
        ]
    return not any(result.returncode for result in results)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m booktools.lint", description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, metavar="FILE", help="default: every page")
    pages = parser.parse_args(argv).pages or sources("en")
    if missing := [str(page) for page in pages if not page.is_file()]:
        parser.error(f"there is no file {', '.join(missing)}")
    return 0 if lint(pages) else 1


if __name__ == "__main__":
    sys.exit(main())
