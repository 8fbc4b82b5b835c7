"""The book's figures. They draw what they are given and compute nothing.

`style`, `styled`, `diagram` and `export` are shared; every other module draws for one topic.
"""

from encoder_lib.extras import require

require("matplotlib", "figures")
