"""Open the chapters' notebooks and worksheets in JupyterLab. Arguments go on to `jupyter lab`.

They are copied to notebooks/, where a reader's changes are never overwritten.
"""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from booktools.browser import serve
from booktools.editions import ROOT, SITE


def copy_if_new(source: str, target: str) -> None:
    if not Path(target).exists():
        shutil.copyfile(source, target)


def main() -> int:
    if not (SITE / "notebooks").is_dir():
        sys.exit("The book is not built; run make book.")
    folder = ROOT / "notebooks"
    scripts = shutil.ignore_patterns("*.js")  # the copies that a page opened from disk saves
    for kind in ("notebooks", "worksheets"):
        shutil.copytree(
            SITE / kind, folder, ignore=scripts, copy_function=copy_if_new, dirs_exist_ok=True
        )
    with serve(SITE) as url:  # for the checker's links
        command = [sys.executable, "-m", "jupyterlab", *sys.argv[1:]]
        lab = subprocess.Popen(command, cwd=folder, env={"ENCODER_BOOK_URL": url, **os.environ})
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for JupyterLab to answer
        return lab.wait()


if __name__ == "__main__":
    sys.exit(main())
