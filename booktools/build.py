"""Build the site, both editions side by side, with warnings as errors.

Given names of pages, build a draft of those alone, in which references to other pages stay
unresolved.
"""

import argparse
import gc
import os
import shutil
import sys
import time
from collections.abc import Sequence
from multiprocessing import Process
from pathlib import Path

import yaml
from jupyter_book.sphinx import build_sphinx

from booktools.editions import LOCALES, ROOT, read, sources, words

TIME_LIMIT = 1800  # seconds for the whole build
MEMORY_LIMIT = 8 * 2**30  # bytes for a process


def contents(language: str, pages: Sequence[str]) -> dict:
    """`_toc.yml`, for this edition. A draft's root is the index, or else its first page."""
    toc = yaml.safe_load(read(ROOT / "_toc.yml").replace("book/en/", f"book/{language}/"))
    if pages and "index" not in pages:
        toc["root"] = f"book/{language}/{pages[0]}"
    for part in toc["parts"]:
        part["caption"] = words(language)[part["caption"]]
        part["chapters"] = [
            chapter
            for chapter in part["chapters"]
            if chapter["file"] != toc["root"] and (not pages or Path(chapter["file"]).name in pages)
        ]
    toc["parts"] = [part for part in toc["parts"] if part["chapters"]]
    return toc if toc["parts"] else {"root": toc["root"]}


def build_edition(language: str, pages: Sequence[str], with_twin: bool, folder: Path) -> None:
    """Build one edition into `folder`/html, and exit. Sphinx allows one build to a process."""
    gc.set_threshold(100_000)  # or the collector walks torch's objects again for each page parsed
    shutil.rmtree(folder / "html", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    toc = folder / "_toc.yml"
    toc.write_text(yaml.safe_dump(contents(language, pages)), encoding="utf-8")
    config = ROOT / "_config.yml"
    overrides = {
        "html_title": words(language)[yaml.safe_load(read(config))["title"]],
        "language": LOCALES[language],
        "include_patterns": [f"book/{language}/{page}.md" for page in pages or ["*"]],
        "external_toc_path": toc.as_posix(),
        "book_has_twin": with_twin,
        "latex_individualpages": False,  # Jupyter Book insists on a value
    }
    if pages:
        overrides["suppress_warnings"] = ["ref", "myst.xref_missing", "myst.domains"]
    strict = {"freshenv": True, "warningiserror": True, "keep_going": True, "quiet": True}
    failure = build_sphinx(
        ROOT, folder / "html", noconfig=True, path_config=config, confoverrides=overrides, **strict
    )
    sys.exit(1 if failure else 0)


def run_side_by_side(builds: Sequence[Process]) -> None:
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // len(builds))))
    for build in builds:
        build.start()
    deadline = time.monotonic() + TIME_LIMIT
    for build in builds:
        build.join(max(0, deadline - time.monotonic()))
        if build.is_alive():
            build.terminate()
            print(f"The {build.name} edition was stopped after {TIME_LIMIT} s.", file=sys.stderr)


def limit_memory() -> None:
    """Cap this process and its children. A cap on address space instead would break CUDA."""
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, hard))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m booktools.build", description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help="such as scaling; default: all")
    parser.add_argument("--lang", choices=list(LOCALES), help="one edition only")
    parser.add_argument("--out", type=Path, help="default: _build, or _build/draft for a draft")
    arguments = parser.parse_args(argv)
    pages = [Path(page).stem for page in arguments.pages]
    languages = [arguments.lang] if arguments.lang else list(LOCALES)
    for language in languages:
        if missing := sorted(set(pages) - {source.stem for source in sources(language)}):
            parser.error(f"book/{language} has no page {', '.join(missing)}")
    out = (arguments.out or ROOT / "_build" / ("draft" if pages else "")).resolve()
    site = out / "html"

    limit_memory()
    shutil.rmtree(site, ignore_errors=True)  # a failed build leaves no site that looks good
    builds = [
        Process(None, build_edition, name, (name, pages, len(languages) > 1, out / name))
        for name in languages
    ]
    run_side_by_side(builds)
    if failed := [build.name for build in builds if build.exitcode != 0]:
        print(f"The build failed ({', '.join(failed)}); the cause is above.", file=sys.stderr)
        return 1
    for language in reversed(languages):  # of a file that both make, the English one is kept
        shutil.copytree(out / language / "html", site, dirs_exist_ok=True)
    print(f"The book is at {site / 'index.html'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
