"""Runs code in a Python that has only what a browser has: SymPy, mpmath and NumPy."""

import subprocess
import sys

from booktools.editions import ROOT

PRELUDE = """
import site
import sys

site.getusersitepackages = lambda: None  # as in Pyodide
HERE = {*sys.stdlib_module_names, "encoder_lib", "mpmath", "numpy", "sympy", "tests"}

class Only:
    def __init__(self, finder):
        self.finder = finder

    def find_spec(self, name, *where):
        ours = name.partition(".")[0] in HERE or name.startswith("_sysconfigdata")
        return self.finder.find_spec(name, *where) if ours else None

sys.meta_path[:] = map(Only, sys.meta_path)
"""


def run_bare(code):
    """What `code` prints."""
    command = [sys.executable, "-X", "utf8", "-c", PRELUDE + code]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout
