"""Log what a Python process uses of the project, if BOOK_USES names a file to log it in.

Python imports this module as it starts, when the folder is on PYTHONPATH. So a kernel's child
processes log too. Each use is written at once, as a process may be killed.

Logging or not, it spares the process most garbage collection, so `make test` uses it too.
"""

import atexit
import gc
import json
import os
import re
import sys
from collections.abc import Sequence
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

LOG = os.environ.get("BOOK_USES", "")
ROOT = Path(__file__).resolve().parents[3]
WATCHED = tuple(f"{ROOT / folder}{os.sep}" for folder in ("encoder_lib", "booktools"))
CATALOGUE = str(ROOT / "encoder_lib" / "messages" / "__init__.py")
ISOLATING = re.compile(r"-[a-zA-Z]*[IES][a-zA-Z]*")  # Python's flags that leave this module out
#: Programs that libraries run to ask about the machine. Any other may read all of the project.
HARMLESS = {"uname", "ldconfig", "sysctl", "fc-list", "nvidia-smi"}

logged: set[tuple[str, ...]] = set()


def log(*use: str) -> None:
    if use not in logged:
        with open(LOG, "a", encoding="ascii") as file:
            file.write(json.dumps(use) + "\n")
        logged.add(use)


def reading_the_catalogue() -> bool:
    """It reads every file of messages, but tells us which messages are used."""
    frame: Any = sys._getframe()
    while frame and (frame.f_code.co_filename, frame.f_code.co_name) != (CATALOGUE, "read_folder"):
        frame = frame.f_back
    return frame is not None


def log_path(kind: str, path: object) -> None:
    if not isinstance(path, str | bytes | os.PathLike):
        return
    name = os.path.realpath(os.fsdecode(path))
    if "__pycache__" in name:
        if not name.endswith(".pyc"):
            return
        name = source_from_cache(name)
    if (name + os.sep).startswith(WATCHED) and not reading_the_catalogue():
        log(kind, Path(name).relative_to(ROOT).as_posix())


def hides_nothing(command: Sequence[Any], environment: Any) -> bool:
    """Whether a program is harmless, or is this Python, started so that it imports this module."""
    environment = os.environ if environment is None else environment
    return os.path.basename(command[0]) in HARMLESS or (
        command[0] == sys.executable
        and not any(ISOLATING.fullmatch(str(word)) for word in command)
        and environment.get("BOOK_USES") == LOG
        and environment.get("PYTHONPATH") == PYTHONPATH
    )


def hear(event: str, details: tuple[Any, ...]) -> None:
    if event not in EVENTS:
        return
    if event == "encoder_lib.message":
        log("message", *details)
    elif event == "open":
        log_path("file", details[0])
    elif event in ("os.listdir", "os.scandir"):
        # An import lists a package's folder, but depends only on the names that `Imports` logs.
        if not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
            log_path("folder", details[0])
    elif not (event == "subprocess.Popen" and hides_nothing(details[1], details[3])):
        log("everything", event, repr(details[:2]))


class Imports:
    """Logs each file that an import could be of, whether it is there or not."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name.startswith(("encoder_lib.", "booktools.")):
            for ending in (".py", "/__init__.py"):
                log("file", name.replace(".", "/") + ending)


EVENTS = {"open", "os.listdir", "os.scandir", "encoder_lib.message", "encoder_lib.catalogue"}
EVENTS |= {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.forkpty", "os.posix_spawn"}
PYTHONPATH = os.environ.get("PYTHONPATH")

# Or the collector walks the objects of torch and SymPy again and again, and once more at the exit.
gc.set_threshold(1_000_000)
atexit.register(gc.freeze)

if LOG:
    Path(LOG).touch()
    sys.meta_path.insert(0, Imports)
    sys.addaudithook(hear)
