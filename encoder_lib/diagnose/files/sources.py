"""A file or a notebook as syntax trees, with its lines where tracebacks look for them."""

import ast
import io
import json
import linecache
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from encoder_lib.diagnose.files.decoding import decode
from encoder_lib.diagnose.files.reasons import NotLoaded, reason
from encoder_lib.diagnose.files.targets import is_notebook
from encoder_lib.diagnose.problems import cell_file

PYTHON_CELL_MAGICS = ("time", "capture", "writefile", "file", "prun")
MAGIC = re.compile(r"(\s*)(?:([\w, ]+=)\s*[!%]|[!%?]|[\w.]+\?+\s*$|(?:pip3?|conda|cd|ls) \S)")


def read(path: Path) -> Iterator[tuple[str, ast.Module | SyntaxError]]:
    """Each file name and its tree. A cell's syntax error is yielded; a file's is raised."""
    if not is_notebook(path):
        yield str(path), ast.parse(remembered(str(path), decode(path.read_bytes())), str(path))
        return
    for number, source in _code_cells(path):
        file = cell_file(path, number)
        try:
            yield file, parse_cell(remembered(file, source), file)
        except SyntaxError as error:
            yield file, error


def remembered(file: str, source: str) -> str:
    linecache.cache[file] = (len(source), None, io.StringIO(source).readlines(), file)
    return source


def _code_cells(path: Path) -> list[tuple[int, str]]:
    """Cells are counted from 1, with those that hold text."""
    try:
        cells = json.loads(decode(path.read_bytes()))["cells"]
        return [
            (number, re.sub("\r\n?", "\n", "".join(cell["source"])))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise NotLoaded(reason("notebook", file=path.name)) from None


def parse_cell(source: str, file: str) -> ast.Module:
    """Only a line that Python refuses is taken for a magic: `% 2` may continue an expression."""
    magic = re.match(r"\s*%%(\w+)", source)
    if magic and magic[1] not in PYTHON_CELL_MAGICS:
        return ast.Module([], [])
    lines = textwrap.dedent(source).split("\n")
    while True:
        try:
            return ast.parse("\n".join(lines), file)
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            found = MAGIC.match(lines[at])
            if found is None:
                raise
            continued = lines[at].endswith("\\")
            lines[at] = found[1] + (f"{found[2]} get_ipython()" if found[2] else "pass")
            while continued and (at := at + 1) < len(lines):
                continued, lines[at] = lines[at].endswith("\\"), ""
