"""Write the explorer's data into a new folder: python -m booktools.explore.data FOLDER.

Without the model, say why, and leave no folder.
"""

import logging
import sys
import warnings
from pathlib import Path

from booktools.explore.data import manifest
from encoder_lib.pretrained import ModelUnavailable, load_text_encoder

# The exporter would remark that torchvision is absent, and warn of torch's own use of a class.
logging.getLogger("torch.onnx").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", ".*LeafSpec", FutureWarning)

[folder] = sys.argv[1:]
try:
    model = load_text_encoder()
except ModelUnavailable as error:
    print(f"explore: the explorer is left out. {error}", file=sys.stderr)
else:
    manifest.write(model, Path(folder))
