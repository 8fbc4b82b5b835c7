"""What every test runs under, and the fixtures for tests of the built site."""

import gc
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from urllib.parse import parse_qs, unquote

import pytest
from hypothesis import settings
from jaxtyping import install_import_hook

from booktools.editions import ROOT, SITE, read
from booktools.web import packages

# While testing, the shapes in these modules' annotations are checked at every call.
FORMULAS = ("dot_product", "heads", "positions", "norm", "feed_forward", "block")
CHECKER = "beartype.beartype(conf=beartype.BeartypeConf(is_pep484_tower=True))"  # 0 is a float too
install_import_hook([f"encoder_lib.model.{name}" for name in FORMULAS], CHECKER)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The notebooks go first, so that no core waits for a long one at the end."""
    items.sort(key=lambda item: item.path.suffix != ".ipynb")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all that the tests imported


def pytest_sessionfinish(session):
    """With NO_SKIPS set, as in CI, a run that skipped anything fails."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nNO_SKIPS is set, so the skipped tests fail this run.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def site():
    if not (SITE / "claims.json").is_file():
        pytest.skip("the site is not built; run make book")
    return SITE


@pytest.fixture(scope="session")
def lands(site):
    """Whether a path within the site names a file, and its #fragment an element of that file."""
    ids = cache(lambda file: set(re.findall(r'\sid="([^"]+)"', read(file))))

    def lands(link):
        path, _, fragment = unquote(link).partition("#")
        if path.endswith("/explore.html") and "=" in fragment:  # a state, which names its step
            step = parse_qs(fragment)["step"][0]
            return f'data-step="{step}"' in read(site / path)
        return (site / path).is_file() and (not fragment or fragment in ids(site / path))

    return lands


class Checkout:
    """A copy of the project that a test may break."""

    def __init__(self, root, whole):
        self.root = root
        if not whole:
            return
        for name in ("book", "booktools", "encoder_lib", "web"):
            shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("_config.yml", "_toc.yml", "pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, root)

    def run(self, *arguments, **environment):
        """Run Python in the copy, with none of the settings that CI gives the site or nbval."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("BOOK_", "IPYTHON"))}
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self.root,
            env=inherited | {"PYTHONUTF8": "1"} | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )


@pytest.fixture(scope="session")
def new_checkout(tmp_path_factory):
    return lambda whole=True: Checkout(tmp_path_factory.mktemp("checkout"), whole)


@pytest.fixture(scope="session")
def needs_packages():
    if not packages.present():
        pytest.skip("the packages of web/ are not fetched; run make book")


@pytest.fixture(scope="session")
def trained():
    """`trained("load_detr")` gives what that loader of `encoder_lib.pretrained` does, or skips."""
    from encoder_lib import pretrained  # after the hook above, as it imports the model

    def trained(loader):
        try:
            return getattr(pretrained, loader)()
        except pretrained.ModelUnavailable as error:
            pytest.skip(str(error))

    return trained
