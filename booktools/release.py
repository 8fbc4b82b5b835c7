"""Put the code cells of a release's chapters into tests/released, where nbval runs them."""

import argparse
import shutil
import subprocess
from pathlib import Path

import jupytext
import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from booktools.editions import ROOT

FOLDER = ROOT / "tests" / "released"


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, encoding="utf-8-sig")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m booktools.release", description=__doc__)
    parser.add_argument("commit")
    commit = git("rev-parse", "--verify", "--short", parser.parse_args().commit).strip()
    pages = git("grep", "-lF", "{code-cell}", commit, "--", "book/en").split()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    for page in pages:
        chapter = jupytext.reads(git("show", page), "md:myst")
        sources = [cell.source for cell in chapter.cells if cell.cell_type == "code"]
        cells = [new_code_cell(source, id=f"cell-{i}") for i, source in enumerate(sources)]
        metadata = {"kernelspec": chapter.metadata.kernelspec, "release": commit}
        notebook = new_notebook(cells=cells, metadata=metadata)
        nbformat.write(notebook, FOLDER / f"{Path(page).stem}.ipynb")


if __name__ == "__main__":
    main()
