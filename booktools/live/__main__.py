"""List the derivations of some pages, and say which are live and what keeps the others from it."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from booktools.editions import ROOT, read, sources
from booktools.live.page import Derivation, derivations

TIME_LIMIT = 900  # seconds for all the cells of a page


def failures(cells: Sequence[tuple[str, str]]) -> list[str]:
    """For each prelude and cell, the error that they end in without torch, or nothing."""
    command = [sys.executable, "-m", "booktools.live.bare"]
    given = json.dumps(cells).encode()
    return json.loads(subprocess.check_output(command, input=given, cwd=ROOT, timeout=TIME_LIMIT))


def verdict(one: Derivation) -> str:
    if one.lacks:
        return f"needs {one.lacks}: {one.cause}"
    return "live, without its library=" if one.partial else "live"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m booktools.live", description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help="such as scaling; default: all")
    parser.add_argument("--run", action="store_true", help="run the live ones without torch")
    parser.add_argument("--show", action="store_true", help="print the live ones' preludes")
    arguments = parser.parse_args(argv)
    known = {source.stem: source for source in sources("en")}
    pages = [Path(page).stem for page in arguments.pages] or [*known]
    if missing := [page for page in pages if page not in known]:
        parser.error(f"book/en has no page {', '.join(missing)}")
    failed = False
    for page in pages:
        found = derivations(page, read(known[page]))
        live = [one for one in found if not one.lacks] if arguments.run else []
        errors = failures([(one.prelude, one.code) for one in live]) if live else []
        ran = dict(zip(live, errors, strict=True))
        for one in found:
            fault = one.fault or ran.get(one, "")
            outcome = f"\n    FAILED: {fault}" if fault else "; it ran" if one in ran else ""
            print(
                f"{page}.md:{one.cell.line}: {one.key.partition('/')[2]}: {verdict(one)}{outcome}"
            )
            if arguments.show and not one.lacks:
                print(*(f"    {line}" for line in one.prelude.splitlines()), "", sep="\n")
            failed |= bool(fault)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
