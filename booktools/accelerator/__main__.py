"""Run a module with the simulated accelerator, which is no GPU, as torch's accelerator.

python -m booktools.accelerator encoder_lib verify
python -m booktools.accelerator --float64 booktools.preview book/en/residual.md
"""

import argparse
import runpy
import sys

from booktools.accelerator import install

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--float64", action="store_true", help="give the device float64")
parser.add_argument("module")
parser.add_argument("arguments", nargs=argparse.REMAINDER)
given = parser.parse_args()
install(float64=given.float64)
sys.argv[1:] = given.arguments
runpy.run_module(given.module, run_name="__main__", alter_sys=True)
