"""Write the data of a page's panel into a new folder: python -m booktools.playground PAGE FOLDER.

Without its model, say why, and leave no folder.
"""

import shutil
import sys
from pathlib import Path

from booktools.playground import data
from booktools.playground.panels import PANELS
from encoder_lib.pretrained import ModelUnavailable

page, folder = sys.argv[1:]
try:
    data.write(PANELS[page], Path(folder))
except ModelUnavailable as error:
    shutil.rmtree(folder)
    print(f"{page}: the interactive figure is left out. {error}", file=sys.stderr)
