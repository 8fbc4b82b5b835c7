"""Fetch the packages that run in the reader's browser: python -m booktools.web."""

import sys

from booktools.live import python
from booktools.web import packages

try:
    packages.fetch()
except packages.Unavailable as error:
    sys.exit(
        f"{error}\n\nThe packages pinned in web/ could not be fetched. The book builds without "
        "them, but its live cells and its explorer will not run, and will say so."
    )
python.files()  # now, or the build would wait for it at its end, with a core idle
