"""Say whether Chinese pages are translated from today's English prose, or stamp them as such."""

import argparse
import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path

from booktools.cells import split, without_code
from booktools.editions import ROOT, read, sources


def stamp_of(english: Path) -> str:
    """A Chinese page's front matter: a digest of the English page, but for its code."""
    digest = hashlib.sha256(without_code(read(english)).encode()).hexdigest()
    return f'translated_from: "{digest[:16]}"\n'


def faults(name: str, book: Path = ROOT / "book", stamp: bool = False) -> list[str]:
    english, chinese = files = [book / language / f"{name}.md" for language in ("en", "zh")]
    if missing := [f"{file} is missing" for file in files if not file.is_file()]:
        return missing
    front, body = split(read(chinese))
    if stamp:
        chinese.write_text(f"---\n{stamp_of(english)}---\n{body}", encoding="utf-8", newline="\n")
    elif front != stamp_of(english):
        return [
            "the English page has changed since it was translated; bring the Chinese one up to "
            f"date, then run: python -m booktools.twins --stamp {name}"
        ]
    return []


def every_name() -> list[str]:
    return sorted({source.stem for source in sources("en") + sources("zh")})


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m booktools.twins", description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help="such as scaling; default: all")
    parser.add_argument("--stamp", action="store_true", help="mark these pages as up to date")
    arguments = parser.parse_args(argv)
    if arguments.stamp and not arguments.pages:
        parser.error("--stamp needs the names of the pages that you have brought up to date")
    found = [
        f"{name}: {fault}"
        for name in [Path(page).stem for page in arguments.pages] or every_name()
        for fault in faults(name, stamp=arguments.stamp)
    ]
    print("\n".join(found) or "The translations are up to date.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
