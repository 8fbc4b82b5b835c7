"""The versions that a computation ran with."""

import platform
import sys


def versions() -> dict[str, str]:
    """Of Python, and of each library that computes for a claim and has been imported."""
    libraries = filter(None, map(sys.modules.get, ("torch", "numpy", "transformers")))
    found = {library.__name__: str(library.__version__) for library in libraries}
    return {"python": platform.python_version(), **found}
