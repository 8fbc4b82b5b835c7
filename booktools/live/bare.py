"""Run live cells, given as JSON on standard input, in a Python with no torch and no Matplotlib."""

import contextlib
import io
import json
import sys
import traceback
from importlib.abc import MetaPathFinder
from typing import Any

ABSENT = ("torch", "matplotlib", "scipy")


class Refuse(MetaPathFinder):
    def find_spec(self, name: str, *where: Any) -> None:
        if name in ABSENT:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def failure(prelude: str, code: str) -> str:
    """The error that a cell ends in, if any, after the line of the cell that led to it."""
    names: dict[str, object] = {"__name__": "__main__"}
    for part, source in (("prelude", prelude), ("cell", code)):
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                exec(compile(source, part, "exec"), names)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            number = next((frame.lineno for frame in frames if frame.filename == part), None) or 1
            line = source.splitlines()[number - 1].strip()
            return f"{type(error).__name__}: {error} (in the {part}, at `{line}`)"
    return ""


if __name__ == "__main__":
    sys.meta_path.insert(0, Refuse())
    json.dump([failure(*cell) for cell in json.load(sys.stdin)], sys.stdout)
