"""Run one chapter without Sphinx: print its outputs, and save its figures as PNG files.

python -m booktools.preview book/en/scaling.md [--figures FOLDER] [--lang zh]
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import jupytext
from IPython.core.interactiveshell import InteractiveShell

from booktools.cells import with_code
from encoder_lib.figures import export


def code_cells(chapter: Path) -> list[str]:
    notebook = jupytext.reads(with_code(chapter), fmt="md:myst")
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapter", type=Path)
    parser.add_argument("--figures", type=Path, default=Path("_build/preview"))
    parser.add_argument("--lang", help="draw in this language, whichever the chapter names")
    arguments = parser.parse_args()
    arguments.figures.mkdir(parents=True, exist_ok=True)
    to_svg = export.to_svg
    saved: list[Path] = []

    def save_too(figure: Any) -> str:
        saved.append(arguments.figures / f"{arguments.chapter.stem}-{len(saved) + 1}.png")
        figure.savefig(saved[-1], dpi=120, bbox_inches="tight")
        print(saved[-1])
        return to_svg(figure)

    export.to_svg = save_too
    shell = InteractiveShell.instance(colors="nocolor", xmode="Plain")
    for number, source in enumerate(code_cells(arguments.chapter), start=1):
        if arguments.lang:
            source = source.replace('setup("en")', f"setup({arguments.lang!r})")
        start = time.process_time()
        if not shell.run_cell(source).success:
            print(f"Cell {number} failed:\n{source}", file=sys.stderr)
            return 1
        print(f"-- cell {number}: {time.process_time() - start:.1f} s of CPU time")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
