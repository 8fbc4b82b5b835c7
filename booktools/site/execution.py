"""Run the chapters, and reuse a chapter's outputs only when nothing that made them has changed.

jupyter-cache looks at a notebook's code alone. So an entry is dropped unless `booktools.reuse` has
a record of its run that still matches, and every page is read anew in every build.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

import nbformat
from docutils import nodes
from jupyter_cache import get_cache
from jupyter_client import KernelManager
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment

from booktools.reuse import RECORDER, Project
from booktools.site.pages import html_outputs


@cache
def project(app: Sphinx) -> Project:
    return Project(Path(app.srcdir))


def record_of(app: Sphinx, run: str) -> Path:
    return Path(app.config.nb_execution_cache_path, "records", f"{run}.json")


def new_log(app: Sphinx) -> Path:
    """A name for BOOK_USES. The file exists once a process has run under the recorder."""
    return Path(app.config.nb_execution_cache_path, "logs", uuid4().hex)


def kept_folder(app: Sphinx, name: str, module: str, *arguments: str) -> Path | None:
    """What `python -m MODULE ARGUMENTS FOLDER` writes, if it writes anything.

    The folder is kept as a chapter's outputs are, so it is made in a process under the recorder.
    """
    folder, record = Path(app.config.nb_execution_cache_path, name), record_of(app, name)
    if not project(app).matches(record):
        shutil.rmtree(folder, ignore_errors=True)
        log = new_log(app)
        command = [sys.executable, "-m", module, *arguments, str(folder)]
        subprocess.run(command, env=os.environ | {"BOOK_USES": str(log)}, check=True)
        if not folder.is_dir():
            return None
        project(app).keep(log, record)
    return folder


def version(app: Sphinx) -> str:
    """For the address of such a folder's files, so that no browser keeps an old one."""
    return project(app).everything + Path(app.config.nb_execution_cache_path).name


def prepare(app: Sphinx, config: Config) -> None:
    # The kernels inherit these. They import the library beside the book, whatever is installed.
    paths = [str(RECORDER), str(project(app).root), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.environ["ENCODER_BOOK_URL"] = "../.."  # the site's root, seen from a page
    KernelManager.transport_encryption.default_value = "auto"  # or each kernel prints a warning

    folder = Path(app.outdir).parent / ".jupyter_cache" / project(app).surroundings()
    shutil.rmtree(folder / "logs" if folder.exists() else folder.parent, ignore_errors=True)
    (folder / "logs").mkdir(parents=True)
    config.nb_execution_cache_path = str(folder)
    outputs = get_cache(folder)
    for entry in outputs.list_cache_records():
        if not project(app).matches(record_of(app, entry.hashkey)):
            outputs.remove_cache(entry.pk)


def every_page(app: Sphinx, env: BuildEnvironment, *changes: set[str]) -> set[str]:
    return env.found_docs


def start_page(app: Sphinx, docname: str, source: list[str]) -> None:
    os.environ["BOOK_USES"] = str(new_log(app))
    if app.quiet:
        print(docname, flush=True)


def executed_notebook(app: Sphinx, docname: str) -> nbformat.NotebookNode | None:
    """A page with its outputs, if it is a notebook."""
    if "kernelspec" not in app.env.metadata[docname]:
        return None
    notebook = nbformat.read(Path(app.outdir).parent / "jupyter_execute" / f"{docname}.ipynb", 4)
    outputs = get_cache(app.config.nb_execution_cache_path)
    with suppress(KeyError):  # MyST-NB saves no outputs for a page that came from the cache
        _, notebook = outputs.merge_match_into_notebook(notebook)
    return notebook


def finish_page(app: Sphinx, doctree: nodes.document) -> None:
    """Record the page's run, if it had one. A page that lacked a model is to be tried again."""
    log, page = Path(os.environ.pop("BOOK_USES")), app.env.docname
    if any("not-run" in output.astext() for output in html_outputs(doctree)):
        print(f"{page}: parts were not run; the page says which and why.", file=sys.stderr)
    elif log.exists():
        outputs = get_cache(app.config.nb_execution_cache_path)
        entry = outputs.match_cache_notebook(executed_notebook(app, page))
        project(app).keep(log, record_of(app, entry.hashkey))


def setup(app: Sphinx) -> None:
    app.connect("config-inited", prepare)
    app.connect("env-get-outdated", every_page)
    app.connect("source-read", start_page)
    app.connect("doctree-read", finish_page)
